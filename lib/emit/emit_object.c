#include "lib/driver/compiler.h"

#include "codegen/c/c_writer.h"

struct request {
    const char *name;
    const char *header;
    struct text object;
};

static void emit_object(clconv_compiler *compiler, void *argument)
{
    struct context *cx = &compiler->cx;
    struct request *request = argument;
    const char *function = object_function(cx, request->name);
    require_native(compiler);
    const char *plan = write_bare_plan(compiler).bytes;
    struct object_file file = native_object_of(&compile_once(compiler)->module, plan, function);
    request->header = write_object_header(cx, request->name, plan,
                                          (struct object_needs){file.arena_bytes, file.stack_bytes});
    request->object = file.bytes;
}

clconvrt_status clconv_emit_object(clconv_compiler *compiler, const char *name, const char **header,
                                   const void **object, size_t *size, clconvrt_error *error)
{
    struct request request = {name};
    clconvrt_status status = compiler_run_passes(compiler, emit_object, &request, error);
    *header = request.header;
    *object = request.object.bytes;
    *size = request.object.size;
    return status;
}
