/* Kernels and their statements in OpenCL C. */
#include "codegen/opencl/opencl.h"

#include "codegen/opencl/emitter.h"
#include "codegen/opencl/gpu.h"
#include "codegen/opencl/rounding.h"
#include "runtime/plan_format.h"

#include <inttypes.h>

static void emit_steps(struct emitter *em, struct text *out, int depth, struct steps steps);

const char *var_name(struct emitter *em, const struct var *var)
{
    const char *name = table_get(&em->names, var);
    if (name)
        return name;
    /* The prefix keeps a user's name for an axis from being a keyword or a macro. */
    if (var->kind == VAR_INDEX)
        name = format(em->cx, "i%d_%s", em->name_count++, identifier_from(em->cx, var->name));
    else
        name = format(em->cx, "%s%d", var->kind == VAR_REGISTER ? var->name : "a", em->name_count++);
    table_put(&em->names, var, name);
    return name;
}

static void emit_loop(struct emitter *em, struct text *out, int depth, const struct step *loop)
{
    const char *counter = var_name(em, loop->var);
    int64_t extent = extent_of(loop->var);
    begin_walk(em, out, depth, loop);
    /* The schedule has unrolled what should be; more only costs registers and build time. */
    text_line(out, depth, "#pragma unroll 1");
    if (loop->var->role == ROLE_ITEM)
        text_line(out, depth, "for (int %s = get_local_id(0); %s < %" PRId64 "; %s += get_local_size(0)) {",
                  counter, counter, extent, counter);
    else if (em->kernel->for_gpu && !inner_loop_of(loop))
        text_line(out, depth, "for (int %s = %s - 1; %s < %" PRId64 "; %s++) {", counter, opaque(em, 1),
                  counter, extent, counter);
    else
        text_line(out, depth, "for (int %s = 0; %s < %" PRId64 "; %s++) {", counter, counter, extent,
                  counter);
    emit_steps(em, out, depth + 1, loop->body);
    end_round(em, out, depth + 1, loop);
    text_line(out, depth, "}");
}

static void emit_if(struct emitter *em, struct text *out, int depth, const struct step *branch)
{
    text_line(out, depth, "if (%s) {", emit_expr(em, branch->args.at[0]));
    emit_steps(em, out, depth + 1, branch->body);
    if (branch->otherwise.count)
        text_line(out, depth, "} else {");
    emit_steps(em, out, depth + 1, branch->otherwise);
    text_line(out, depth, "}");
}

static void emit_atomic(struct emitter *em, struct text *out, int depth, const struct step *step)
{
    struct expr *const *args = step->args.at;
    enum scalar word = args[ATOMIC_VALUE]->type;
    struct text call = {em->cx};
    em->uses_long_atomics = em->uses_long_atomics || word == TYPE_I64;
    if (step->old)
        text_printf(&call, "%s = ", var_name(em, step->old));
    text_printf(&call, "%s_%s((volatile %s %s *)%s", word == TYPE_I64 ? "atom" : "atomic",
                atomic_name(step->atomic), step->var->memory == MEMORY_LOCAL ? "local" : "global",
                element_type(em, word), var_name(em, step->var));
    text_printf(&call, " + %s", emit_expr(em, args[ATOMIC_OFFSET]));
    for (int i = step->args.count - 1; i >= ATOMIC_VALUE; i--)
        text_printf(&call, ", %s", emit_expr(em, args[i]));
    text_line(out, depth, "%s);", call.bytes);
}

/* Such a store does not first fetch the line that it replaces. It needs Clang, and an aligned address. */
static const char *streaming_store(struct emitter *em, const struct step *step)
{
    struct context *cx = em->cx;
    struct expr *value = step->args.at[STORE_VALUE];
    const char *type = register_type(em, value->type, value->lanes);
    const char *name = format(cx, "stream_%s", type);
    if (table_visit(&em->defined_helpers, name))
        text_printf(&em->helpers,
                    "static inline void %s(%s value, global %s *to) {\n"
                    "#ifdef __clang__\n"
                    "  if ((size_t)to %% sizeof value == 0)\n"
                    "    __builtin_nontemporal_store(value, (global %s *)to);\n"
                    "  else\n"
                    "#endif\n"
                    "    vstore%d(value, 0, to);\n"
                    "}\n\n",
                    name, type, element_type(em, value->type), type, value->lanes);
    const char *stored = emit_expr(em, value);
    return format(cx, "%s(%s, %s + %s)", name, stored, var_name(em, step->var),
                  emit_expr(em, step->args.at[STORE_OFFSET]));
}

static void emit_guarded_store(struct emitter *em, struct text *out, int depth, const struct step *step)
{
    struct expr *const *args = step->args.at;
    bool streams = em->kernel->streams && step->var->memory == MEMORY_GLOBAL &&
                   args[STORE_VALUE]->lanes > 1 && scalar_bytes(step->var->type) >= 4 &&
                   !vars_has(em->kernel->arrays, step->var);
    const char *store = streams ? streaming_store(em, step)
                                : emit_store(em, step->var, args[STORE_OFFSET], args[STORE_VALUE]);
    if (is_value(args[STORE_GUARD], 1))
        text_line(out, depth, "%s;", store);
    else
        text_line(out, depth, "if (%s) %s;", emit_expr(em, args[STORE_GUARD]), store);
}

static void emit_assignment(struct emitter *em, struct text *out, int depth, const struct step *step)
{
    const char *name = var_name(em, step->var);
    struct expr *product = em->forbids_contraction ? accumulated_product(step) : NULL;
    if (!product) {
        text_line(out, depth, "%s = %s;", name, emit_expr(em, step->args.at[0]));
        return;
    }
    const char *helper = use_helper(em, HELPER_MULTIPLY_ADD, product->type, product->type, product->lanes);
    const char *factor = emit_expr(em, product->args.at[0]);
    text_line(out, depth, "%s = %s(%s, %s, %s);", name, helper, name, factor,
              emit_expr(em, product->args.at[1]));
}

static const char *fence_flags(bool with_global)
{
    return with_global ? "CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE" : "CLK_LOCAL_MEM_FENCE";
}

static void emit_step(struct emitter *em, struct text *out, int depth, const struct step *step)
{
    struct expr *const *args = step->args.at;
    switch (step->kind) {
    case STEP_LOOP: emit_loop(em, out, depth, step); break;
    case STEP_IF: emit_if(em, out, depth, step); break;
    case STEP_DECLARE:
        text_line(out, depth, "%s %s = %s;", register_type(em, step->var->type, step->var->lanes),
                  var_name(em, step->var), emit_expr(em, args[0]));
        break;
    case STEP_ASSIGN: emit_assignment(em, out, depth, step); break;
    case STEP_STORE: emit_guarded_store(em, out, depth, step); break;
    case STEP_WHILE:
        text_line(out, depth, "while (%s) {", emit_expr(em, args[0]));
        emit_steps(em, out, depth + 1, step->body);
        text_line(out, depth, "}");
        break;
    case STEP_UPDATE: fail(em->cx, FAULT_BUG, "internal error: an update reached the OpenCL writer");
    case STEP_ATOMIC: emit_atomic(em, out, depth, step); break;
    case STEP_PREFETCH: text_line(out, depth, "%s;", emit_prefetch(em, step->var, args[0])); break;
    case STEP_FENCE: text_line(out, depth, "mem_fence(%s);", fence_flags(true)); break;
    case STEP_BARRIER:
        text_line(out, depth, "barrier(%s); /* orders the uses of %s */",
                  fence_flags(em->kernel->group_scratch.count), var_name(em, step->var));
        break;
    }
}

static void emit_steps(struct emitter *em, struct text *out, int depth, struct steps steps)
{
    EACH (step, step, steps)
        emit_step(em, out, depth, step);
}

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
        text_printf(out, "%s\n    %s%s%s, uint %s_at", i ? "," : "", type, shared ? "" : "restrict ", name,
                    name);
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
    /* A CPU's group is one item. PoCL 7 puts barriers in the loops that it sees every item run, and aborts on
     * some. */
    if (!kernel->for_gpu)
        text_line(&out, 1, "if (get_local_id(0)) return;");
    emit_steps(em, &out, 1, kernel->body);
    text_printf(&out, "}\n");
    return out.bytes;
}

static void require_extension(struct text *pragmas, struct text *extensions, const char *name)
{
    text_printf(pragmas, "#pragma OPENCL EXTENSION %s : enable\n\n", name);
    text_printf(extensions, "%s%s", extensions->size ? " " : "", name);
}

struct opencl_program generate_opencl(struct context *cx, struct kernels kernels)
{
    struct emitter em = {cx, {cx}, {cx, .by_text = true}};
    struct opencl_launch *launches = NEW_ARRAY(cx, struct opencl_launch, kernels.count);
    struct table functions = {cx, .by_text = true};
    struct text text = {cx};
    for (int i = 0; i < kernels.count; i++) {
        launches[i].buffers = kernel_buffers(cx, kernels.at[i]);
        const char *code = emit_kernel(&em, kernels.at[i], launches[i].buffers);
        if (!table_get(&functions, code)) {
            const char *name =
                format(cx, "k%d_%s", i, identifier_from(cx, kernels.at[i]->origin->results.at[0]->name));
            table_put(&functions, code, name);
            text_printf(&text, "%skernel void %s(%s", text.size ? "\n" : "", name, code);
        }
        launches[i].function = table_get(&functions, code);
    }
    struct text pragmas = {cx};
    struct text extensions = {cx};
    if (em.uses_f64)
        require_extension(&pragmas, &extensions, "cl_khr_fp64");
    if (em.uses_long_atomics) {
        require_extension(&pragmas, &extensions, "cl_khr_int64_base_atomics");
        require_extension(&pragmas, &extensions, "cl_khr_int64_extended_atomics");
    }
    if (em.uses_vnni)
        text_printf(&extensions, "%sx86_avx512vnni", extensions.size ? " " : "");
    return (struct opencl_program){
        format(cx, "%s%s%s", text_string(&pragmas), text_string(&em.helpers), text_string(&text)),
        text_string(&extensions), launches};
}
