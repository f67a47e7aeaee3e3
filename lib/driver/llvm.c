/* Loads the LLVM module, and runs sources on its reference. */
#include "lib/driver/compiler.h"

#include <dlfcn.h>
#include <string.h>

/* The module lies beside this library in a build tree, and in a folder of its own once installed. It stays
 * loaded, because LLVM cannot be unloaded safely. */
static const void *load_entry(struct context *cx, const char *symbol)
{
    static const char *const folders[] = {"", "clconv/"};
    Dl_info self;
    const char *slash = dladdr(folders, &self) ? strrchr(self.dli_fname, '/') : NULL;
    int length = slash ? (int)(slash + 1 - self.dli_fname) : 0;
    struct text causes = {cx};
    for (int i = 0; i < COUNT_OF(folders); i++) {
        const char *path = format(cx, "%.*s%s" LLVM_MODULE, length, slash ? self.dli_fname : "", folders[i]);
        void *module = dlopen(path, RTLD_NOW | RTLD_LOCAL);
        const void *entry = module ? dlsym(module, symbol) : NULL;
        if (entry)
            return entry;
        text_printf(&causes, "\n  %s", dlerror());
    }
    fail(cx, FAULT_DEVICE, "cannot load the LLVM module:%s", causes.bytes);
}

const struct reference *load_reference(struct context *cx)
{
    return load_entry(cx, REFERENCE_SYMBOL);
}

const struct backend *load_backend(struct context *cx)
{
    return load_entry(cx, BACKEND_SYMBOL);
}

static void evaluate(clconv_compiler *compiler, void *argument)
{
    struct context *cx = &compiler->cx;
    const struct program *program = require_source(compiler);
    void *const *outputs = argument;
    struct table memory = {cx};
    EACH (var, input, compiler->size->inputs)
        if (!input->data)
            fail(cx, FAULT_INPUT, "input '%s', %s, has no value", input->name, array_text(cx, input));
    if (compiler->options.half_precision && compiler->device && !strcmp(compiler->device, "reference"))
        warn(compiler, "the reference has no half precision: it computes in the source's own types");
    for (int i = 0; i < program->outputs.count; i++)
        table_put(&memory, program->outputs.at[i],
                  program->outputs.at[i]->empty_shape ? NEW(cx, int64_t) : outputs[i]);
    load_reference(cx)->evaluate(cx, program->body, &memory);
}

clconvrt_status clconv_evaluate(clconv_compiler *compiler, void *const *outputs, clconvrt_error *error)
{
    return compiler_run(compiler, evaluate, (void *)outputs, error);
}

void evaluate_constants(struct context *cx, struct stmts body, const struct table *memory)
{
    load_reference(cx)->evaluate(cx, body, memory);
}
