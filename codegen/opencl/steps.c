#include "codegen/opencl/steps.h"

#include "codegen/opencl/expr.h"
#include "codegen/opencl/gpu.h"
#include "codegen/opencl/helpers.h"
#include "codegen/opencl/memory.h"
#include "codegen/opencl/rounding.h"
#include "codegen/opencl/values.h"

#include <inttypes.h>

static void emit_round(struct emitter *em, struct text *out, int depth, const struct step *loop)
{
    if (!em->walk) {
        emit_steps(em, out, depth, loop->body);
        return;
    }
    int level = em->walked_loops++;
    emit_steps(em, out, depth, loop->body);
    EACH (stream, stream, *em->walk)
        if (stream->leader == stream && stream->advances[level])
            text_line(out, depth, "%s += %" PRId32 ";", (const char *)table_get(&em->names, stream),
                      (int32_t)stream->advances[level]);
    if (!--em->walked_loops)
        em->walk = NULL;
}

static void emit_loop(struct emitter *em, struct text *out, int depth, const struct step *loop)
{
    const char *counter = var_name(em, loop->var);
    int64_t extent = extent_of(loop->var);
    if (loop->walk) {
        EACH (stream, stream, *loop->walk)
            begin_stream(em, out, depth, stream);
        em->walk = loop->walk;
    }
    /* The schedule has unrolled what should be; more only costs registers and build time. */
    text_line(out, depth, "#pragma unroll 1");
    if (loop->var->role == ROLE_ITEM)
        text_line(out, depth, "for (int %s = get_local_id(0); %s < %" PRId64 "; %s += get_local_size(0)) {",
                  counter, counter, extent, counter);
    else if (em->kernel->hides_trip_counts && (!inner_loop_of(loop) || extent == 2))
        text_line(out, depth, "for (int %s = %s - 1; %s < %" PRId64 "; %s++) {", counter, opaque(em, 1),
                  counter, extent, counter);
    else
        text_line(out, depth, "for (int %s = 0; %s < %" PRId64 "; %s++) {", counter, counter, extent,
                  counter);
    emit_round(em, out, depth + 1, loop);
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

static const char *emit_store(struct emitter *em, const struct step *store)
{
    const struct var *array = store->var;
    struct expr *offset = store->args.at[STORE_OFFSET];
    struct expr *value = store->args.at[STORE_VALUE];
    if (passes_caches(em->kernel, store)) {
        const char *stored = emit_expr(em, value);
        return streaming_store(em, store, emit_expr(em, offset), stored);
    }
    const char *address = table_get(&em->links, store);
    address = address ? address : emit_address(em, array, offset);
    /* Storing a half rounds it anyway. */
    if (array->type == TYPE_F16 && is_op(value, OP_CONVERT) && is_float(value->args.at[0]->type))
        value = value->args.at[0];
    if (array->type == TYPE_BOOL)
        value = make_convert(em->cx, TYPE_U8, value);
    return store_to(em, store, address,
                    array->type == TYPE_F16 ? half_bits(em, value) : emit_expr(em, value));
}

static void emit_guarded_store(struct emitter *em, struct text *out, int depth, const struct step *step)
{
    const char *store = emit_store(em, step);
    if (is_value(step->args.at[STORE_GUARD], 1))
        text_line(out, depth, "%s;", store);
    else
        text_line(out, depth, "if (%s) %s;", emit_expr(em, step->args.at[STORE_GUARD]), store);
}

/* A function may be contracted where its caller may not. `fma` is slow on a device that lacks it. */
static const char *multiply_add(struct emitter *em, const char *type)
{
    const char *name = format(em->cx, "multiply_add_%s", type);
    if (is_new_helper(em, name))
        text_printf(&em->helpers, "static inline %s %s(%s sum, %s a, %s b) {\n  return sum + a * b;\n}\n\n",
                    type, name, type, type, type);
    return name;
}

static void emit_assignment(struct emitter *em, struct text *out, int depth, const struct step *step)
{
    const char *name = var_name(em, step->var);
    struct expr *product = em->forbids_contraction ? accumulated_product(step) : NULL;
    if (!product) {
        text_line(out, depth, "%s = %s;", name, emit_expr(em, step->args.at[0]));
        return;
    }
    const char *helper = multiply_add(em, type_of(em, product));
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
    emit_links(em, out, depth, step);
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
    case STEP_PREFETCH: text_line(out, depth, "%s;", emit_prefetch(em, step, emit_expr(em, args[0]))); break;
    case STEP_FENCE: text_line(out, depth, "mem_fence(%s);", fence_flags(true)); break;
    case STEP_BARRIER:
        text_line(out, depth, "barrier(%s); /* orders the uses of %s */",
                  fence_flags(em->kernel->group_scratch.count), var_name(em, step->var));
        break;
    }
}

void emit_steps(struct emitter *em, struct text *out, int depth, struct steps steps)
{
    EACH (step, step, steps)
        emit_step(em, out, depth, step);
}
