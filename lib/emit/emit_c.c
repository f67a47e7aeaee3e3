#include "lib/driver/compiler.h"

#include "codegen/c/c_writer.h"

struct request {
    const char *name;
    struct c_files files;
};

static void emit_c(clconv_compiler *compiler, void *argument)
{
    struct request *request = argument;
    request->files = write_c_files(&compiler->cx, request->name, compiler->plan);
}

clconvrt_status clconv_emit_c(clconv_compiler *compiler, const char *name, const char **header,
                              const char **source, clconvrt_error *error)
{
    struct request request = {name};
    const void *plan;
    size_t size;
    clconvrt_status status = clconv_emit(compiler, CLCONV_PLAN, &plan, &size, error);
    if (!status)
        status = compiler_run(compiler, emit_c, &request, error);
    *header = request.files.header;
    *source = request.files.source;
    return status;
}
