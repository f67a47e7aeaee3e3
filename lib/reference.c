/* Loads the LLVM reference, runs sources on it, and holds results against it. */
#include "lib/compiler.h"

#include <dlfcn.h>
#include <math.h>
#include <string.h>

/* The module lies beside this library in a build tree, and in a folder of its own once installed. It stays
 * loaded, because LLVM cannot be unloaded safely. */
const struct reference *load_reference(struct context *cx)
{
    static const char *const folders[] = {"", "clconv/"};
    Dl_info self;
    const char *slash = dladdr(folders, &self) ? strrchr(self.dli_fname, '/') : NULL;
    int length = slash ? (int)(slash + 1 - self.dli_fname) : 0;
    struct text causes = {cx};
    for (int i = 0; i < COUNT_OF(folders); i++) {
        const char *path =
            format(cx, "%.*s%s" REFERENCE_MODULE, length, slash ? self.dli_fname : "", folders[i]);
        void *module = dlopen(path, RTLD_NOW | RTLD_LOCAL);
        const struct reference *reference = module ? dlsym(module, REFERENCE_SYMBOL) : NULL;
        if (reference)
            return reference;
        text_printf(&causes, "\n  %s", dlerror());
    }
    fail(cx, FAULT_DEVICE, "cannot load the LLVM reference:%s", causes.bytes);
}

static void evaluate(clconv_compiler *compiler, void *argument)
{
    struct context *cx = &compiler->cx;
    const struct program *program = require_source(compiler);
    void *const *outputs = argument;
    struct table memory = {cx};
    EACH (var, input, compiler->inputs)
        if (!input->data)
            fail(cx, FAULT_INPUT, "input '%s', %s, has no value", input->name,
                 type_text(cx, input->type, input->shape));
    for (int i = 0; i < program->outputs.count; i++)
        table_put(&memory, program->outputs.at[i], outputs[i]);
    load_reference(cx)->evaluate(cx, program->body, &memory);
}

clconvrt_status clconv_evaluate(clconv_compiler *compiler, void *const *outputs, clconvrt_error *error)
{
    return compiler_run(compiler, evaluate, (void *)outputs, error);
}

static double as_double(enum scalar type, union number value)
{
    return is_float(type) ? value.f : (double)value.i;
}

static double allowed_error(const clconv_compiler *compiler, const struct var *array, const void *wanted)
{
    double largest = 0;
    for (int64_t i = 0, count = shape_elements(array->shape); i < count && is_float(array->type); i++) {
        double size = fabs(load_number(array->type, wanted, i).f);
        largest = isfinite(size) ? fmax(largest, size) : largest;
    }
    bool in_halves = array->type == TYPE_F16 || compiler->options.half_precision;
    return largest * (in_halves ? 1e-2 : compiler->is_network ? 1e-3 : 1e-4);
}

static double gap_between(enum scalar type, union number a, union number b)
{
    if (!is_float(type))
        return a.i == b.i ? 0 : fmax(1, fabs((double)a.i - (double)b.i));
    if (a.f == b.f || (isnan(a.f) && isnan(b.f)))
        return 0;
    return isnan(a.f - b.f) ? INFINITY : fabs(a.f - b.f);
}

clconv_difference clconv_compare(const clconv_compiler *compiler, int output, const void *got,
                                 const void *wanted)
{
    const struct var *array = compiler->program->outputs.at[output];
    clconv_difference difference = {.first = -1, .allowed = allowed_error(compiler, array, wanted)};
    for (int64_t i = 0, count = shape_elements(array->shape); i < count; i++) {
        union number a = load_number(array->type, got, i);
        union number b = load_number(array->type, wanted, i);
        double gap = gap_between(array->type, a, b);
        difference.largest = fmax(difference.largest, gap);
        if (gap > difference.allowed && !difference.count++) {
            difference.first = i;
            difference.got = as_double(array->type, a);
            difference.wanted = as_double(array->type, b);
        }
    }
    return difference;
}
