/* Everything that can be made from a loaded source. */
#include "lib/emit/explain.h"

static const char *code_text(clconv_compiler *compiler, bool as_assembly)
{
    if (as_assembly)
        require_native(compiler);
    else if (wants_native(compiler))
        fail(&compiler->cx, FAULT_INPUT,
             "the device 'native' gets no OpenCL C: emit asm, or name another device");
    struct kernel_writer *writer = compile_once(compiler)->module.writer;
    return as_assembly ? native_assembly_of(writer) : writer->finish(writer).bytes.bytes;
}

static void write_text(clconv_compiler *compiler, clconv_product product, struct text *text)
{
    struct context *cx = &compiler->cx;
    const struct program *program = require_source(compiler);
    switch (product) {
    case CLCONV_OPENCL:
    case CLCONV_ASSEMBLY: text_printf(text, "%s", code_text(compiler, product == CLCONV_ASSEMBLY)); return;
    case CLCONV_IR: print_program(text, program); return;
    case CLCONV_LLVM: load_reference(cx)->print(text, program->body); return;
    case CLCONV_DUMP: *text = compile_once(compiler)->dump; return;
    case CLCONV_EXPLAIN:
    case CLCONV_EXPLAIN_JSON: explain(text, compiler, product == CLCONV_EXPLAIN_JSON); return;
    case CLCONV_PLAN: break;
    }
    fail(cx, FAULT_INPUT, "unknown product %d", (int)product);
}

struct request {
    clconv_product product;
    const void *bytes;
    size_t size;
};

static void emit(clconv_compiler *compiler, void *argument)
{
    struct request *request = argument;
    if (request->product == CLCONV_PLAN) {
        if (!compiler->plan)
            make_plan(compiler);
        *request = (struct request){CLCONV_PLAN, compiler->plan, compiler->plan_size};
        return;
    }
    struct text text = {&compiler->cx};
    write_text(compiler, request->product, &text);
    request->bytes = text_string(&text);
    request->size = text.size;
}

clconvrt_status clconv_emit(clconv_compiler *compiler, clconv_product product, const void **bytes,
                            size_t *size, clconvrt_error *error)
{
    struct request request = {product};
    clconvrt_status status = compiler_run_passes(compiler, emit, &request, error);
    *bytes = request.bytes;
    *size = request.size;
    return status;
}
