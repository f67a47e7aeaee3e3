/* Kernels as OpenCL functions, and the program that holds them. */
#include "codegen/opencl/opencl.h"

#include "codegen/opencl/gpu.h"
#include "codegen/opencl/rounding.h"
#include "codegen/opencl/steps.h"
#include "codegen/opencl/types.h"
#include "runtime/plan_format.h"

#include <inttypes.h>

static bool is_updated_atomically(struct steps all, const struct var *array)
{
    EACH (step, step, all)
        if (step->kind == STEP_ATOMIC && step->var == array)
            return true;
    return false;
}

/* A function's parameters, and the arguments that hand them on to another. */
struct parameters {
    struct text declared;
    struct text passed;
};

/* Arrays that are live in one launch never overlap, so they are `restrict` even within one buffer. The
 * exceptions are those through which items hear from each other. `opening` gets what moves each pointer to
 * its array. */
static struct parameters emit_parameters(struct emitter *em, struct text *opening)
{
    struct vars buffers = kernel_buffers(em->cx, em->kernel);
    struct vars written = written_by(em->cx, em->kernel->body);
    struct steps all = all_steps(em->cx, em->kernel->body);
    struct parameters parameters = {{em->cx}, {em->cx}};
    for (int i = 0; i < buffers.count; i++) {
        const struct var *array = buffers.at[i];
        const char *name = var_name(em, array);
        const char *type = format(em->cx, "%sglobal %s *", vars_has(written, array) ? "" : "const ",
                                  element_type(em, array->type));
        bool shared = is_updated_atomically(all, array) ||
                      (em->kernel->group_size > 1 && vars_has(em->kernel->group_scratch, array));
        type = is_image(em, array) ? format(em->cx, "%s ", image_type(em, array))
                                   : format(em->cx, "%s%s", type, shared ? "" : "restrict ");
        text_printf(&parameters.declared, "%s\n    %s%s, uint %s_at", i ? "," : "", type, name, name);
        text_printf(&parameters.passed, "%s, %s_at, ", name, name);
        const char *start =
            format(em->cx, "(size_t)%s_at * %d", name, PLAN_BLOCK / scalar_bytes(array->type));
        table_put(&em->arguments, array, name);
        if (em->kernel->has_short_offsets)
            table_put(&em->names, array, format(em->cx, "(%s + %s)", name, start));
        else
            text_line(opening, 1, "%s += %s;", name, start);
    }
    return parameters;
}

static const char *own_element_type(struct emitter *em, const struct var *array)
{
    return format(em->cx, "%s%s", array->memory == MEMORY_LOCAL ? "local " : "",
                  array->type == TYPE_F16 ? "ushort" : element_type(em, array->type));
}

/* Those in local memory go to `local`, and the private ones to `own`. */
static void emit_own_arrays(struct emitter *em, struct text *local, struct text *own)
{
    EACH (var, array, em->kernel->arrays)
        if (array->memory != MEMORY_GLOBAL)
            text_line(array->memory == MEMORY_LOCAL ? local : own, 1,
                      "%s %s[%" PRId64 "] __attribute__((aligned(%d)));", own_element_type(em, array),
                      var_name(em, array), shape_elements(array->shape), PLAN_BLOCK);
}

/* A kernel's text, apart from its names. */
struct function {
    struct parameters parameters;
    struct text local_arrays; /* of a kernel that has one item; else they are in the body */
    struct text body;
};

static struct function emit_function(struct emitter *em, const struct kernel *kernel)
{
    struct function f = {.local_arrays = {em->cx}, .body = {em->cx}};
    em->kernel = kernel;
    em->names = (struct table){em->cx};
    em->arguments = (struct table){em->cx};
    em->name_count = 0;
    em->forbids_contraction = could_contract(em->cx, kernel);
    table_put(&em->names, kernel->group_id, kernel->has_one_item ? "group" : "((int)get_group_id(0))");
    table_put(&em->names, kernel->item_id, kernel->has_one_item ? "0" : "((int)get_local_id(0))");
    text_printf(&f.body, "%s", em->forbids_contraction ? "  #pragma OPENCL FP_CONTRACT OFF\n" : "");
    f.parameters = emit_parameters(em, &f.body);
    emit_own_arrays(em, kernel->has_one_item ? &f.local_arrays : &f.body, &f.body);
    emit_steps(em, &f.body, 1, kernel->body);
    return f;
}

/* PoCL optimises a kernel several times over, and then compiles three copies of it. It leaves alone a
 * function that knows nothing of items and is not inlined, so that is where the work goes. Unless told,
 * Clang would halve that function's widest vectors, which then do not fit the registers. */
static void write_apart(struct emitter *em, const char *name, struct function f)
{
    const char *declared = text_string(&f.parameters.declared);
    text_printf(&em->kernels, "__attribute__((noinline, min_vector_width(512)))\nvoid group_of_%s(%s%s", name,
                declared, *declared ? ", " : "");
    EACH (var, array, em->kernel->arrays)
        if (array->memory == MEMORY_LOCAL) {
            text_printf(&em->kernels, "%s *restrict %s, ", own_element_type(em, array), var_name(em, array));
            text_printf(&f.parameters.passed, "%s, ", var_name(em, array));
        }
    text_printf(&em->kernels, "int group) {\n%s}\n\nkernel void %s(%s) {\n%s", text_string(&f.body), name,
                declared, text_string(&f.local_arrays));
    text_line(&em->kernels, 1, "if (!get_local_id(0)) group_of_%s(%sget_group_id(0));\n}", name,
              text_string(&f.parameters.passed));
}

static const char *write_kernel(struct kernel_writer *self, struct context *scratch,
                                const struct kernel *kernel, int launch)
{
    struct emitter *em = (struct emitter *)self;
    struct context *cx = em->kernels.cx;
    em->cx = scratch;
    struct function f = emit_function(em, kernel);
    const char *code = format(scratch, "%s) {\n%s%s}\n", text_string(&f.parameters.declared),
                              text_string(&f.local_arrays), text_string(&f.body));
    if (table_get(&em->functions, code))
        return table_get(&em->functions, code);
    const char *name =
        format(cx, "k%d_%s", launch, identifier_from(scratch, kernel->origin->results.at[0]->name));
    table_put(&em->functions, format(cx, "%s", code), name);
    text_printf(&em->kernels, "%s", em->kernels.size ? "\n" : "");
    if (kernel->has_one_item)
        write_apart(em, name, f);
    else
        text_printf(&em->kernels, "kernel void %s(%s", name, code);
    return name;
}

static void require_extension(struct text *pragmas, struct text *extensions, const char *name)
{
    text_printf(pragmas, "#pragma OPENCL EXTENSION %s : enable\n\n", name);
    text_printf(extensions, "%s%s", extensions->size ? " " : "", name);
}

static struct written_code finish(struct kernel_writer *writer)
{
    const struct emitter *em = (const struct emitter *)writer;
    struct context *cx = em->kernels.cx;
    struct text pragmas = {cx};
    struct text extensions = {cx};
    if (em->uses_f64)
        require_extension(&pragmas, &extensions, "cl_khr_fp64");
    if (em->uses_long_atomics) {
        require_extension(&pragmas, &extensions, "cl_khr_int64_base_atomics");
        require_extension(&pragmas, &extensions, "cl_khr_int64_extended_atomics");
    }
    if (em->uses_vnni)
        text_printf(&extensions, "%sx86_avx512vnni", extensions.size ? " " : "");
    struct written_code code = {{cx}, text_string(&extensions)};
    text_printf(&code.bytes, "%s%s%s", text_string(&pragmas), text_string(&em->helpers),
                text_string(&em->kernels));
    return code;
}

struct kernel_writer *new_opencl_writer(struct context *cx)
{
    struct emitter *em = NEW(cx, struct emitter);
    *em = (struct emitter){{write_kernel, finish}, {cx}, {cx}, {cx, .by_text = true}, {cx, .by_text = true}};
    return &em->writer;
}
