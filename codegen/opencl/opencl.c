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

/* Arrays that are live in one launch never overlap, so they are `restrict` even within one buffer. The
 * exceptions are those through which items hear from each other. */
static void emit_parameters(struct emitter *em, struct text *out, struct vars buffers)
{
    struct vars written = written_by(em->cx, em->kernel->body);
    struct steps all = all_steps(em->cx, em->kernel->body);
    struct text pointers = {em->cx};
    for (int i = 0; i < buffers.count; i++) {
        const struct var *array = buffers.at[i];
        const char *name = var_name(em, array);
        const char *type = format(em->cx, "%sglobal %s *", vars_has(written, array) ? "" : "const ",
                                  element_type(em, array->type));
        bool shared = is_updated_atomically(all, array) ||
                      (em->kernel->group_size > 1 && vars_has(em->kernel->group_scratch, array));
        type = is_image(em, array) ? format(em->cx, "%s ", image_type(em, array))
                                   : format(em->cx, "%s%s", type, shared ? "" : "restrict ");
        text_printf(out, "%s\n    %s%s, uint %s_at", i ? "," : "", type, name, name);
        const char *start =
            format(em->cx, "(size_t)%s_at * %d", name, PLAN_BLOCK / scalar_bytes(array->type));
        table_put(&em->arguments, array, name);
        if (em->kernel->has_short_offsets)
            table_put(&em->names, array, format(em->cx, "(%s + %s)", name, start));
        else
            text_line(&pointers, 1, "%s += %s;", name, start);
    }
    text_printf(out, ") {\n%s%s", em->forbids_contraction ? "  #pragma OPENCL FP_CONTRACT OFF\n" : "",
                text_string(&pointers));
}

static void emit_own_arrays(struct emitter *em, struct text *out)
{
    EACH (var, array, em->kernel->arrays)
        if (array->memory != MEMORY_GLOBAL)
            text_line(out, 1, "%s%s %s[%" PRId64 "] __attribute__((aligned(%d)));",
                      array->memory == MEMORY_LOCAL ? "local " : "",
                      array->type == TYPE_F16 ? "ushort" : element_type(em, array->type), var_name(em, array),
                      shape_elements(array->shape), PLAN_BLOCK);
}

/* Everything after the function's name. */
static const char *emit_kernel(struct emitter *em, const struct kernel *kernel, struct vars buffers)
{
    struct text out = {em->cx};
    em->kernel = kernel;
    em->names = (struct table){em->cx};
    em->arguments = (struct table){em->cx};
    em->name_count = 0;
    em->forbids_contraction = could_contract(em->cx, kernel);
    table_put(&em->names, kernel->group_id, "((int)get_group_id(0))");
    table_put(&em->names, kernel->item_id, "((int)get_local_id(0))");
    emit_parameters(em, &out, buffers);
    emit_own_arrays(em, &out);
    /* PoCL 7 puts barriers in the loops that it sees every item run, and aborts on
     * some. */
    if (kernel->has_one_item)
        text_line(&out, 1, "if (get_local_id(0)) return;");
    emit_steps(em, &out, 1, kernel->body);
    text_printf(&out, "}\n");
    return out.bytes;
}

static const char *write_kernel(struct kernel_writer *self, struct context *scratch,
                                const struct kernel *kernel, int launch)
{
    struct emitter *em = (struct emitter *)self;
    struct context *cx = em->kernels.cx;
    em->cx = scratch;
    const char *code = emit_kernel(em, kernel, kernel_buffers(scratch, kernel));
    if (!table_get(&em->functions, code)) {
        const char *name =
            format(cx, "k%d_%s", launch, identifier_from(scratch, kernel->origin->results.at[0]->name));
        table_put(&em->functions, format(cx, "%s", code), name);
        text_printf(&em->kernels, "%skernel void %s(%s", em->kernels.size ? "\n" : "", name, code);
    }
    return table_get(&em->functions, code);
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
