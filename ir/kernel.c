#include "ir/kernel.h"

#include <math.h>

struct step *copy_step(struct context *cx, struct step step)
{
    return arena_copy(cx, &step, 1, sizeof step);
}

struct step *loop_step(struct context *cx, struct var *counter, struct steps body)
{
    return copy_step(cx, (struct step){STEP_LOOP, counter, .body = body});
}

struct step *if_step(struct context *cx, struct expr *condition, struct steps body, struct steps otherwise)
{
    return copy_step(cx, (struct step){STEP_IF, NULL, one_expr(cx, condition), body, otherwise});
}

struct step *declare_step(struct context *cx, struct var *var, struct expr *value)
{
    return copy_step(cx, (struct step){STEP_DECLARE, var, one_expr(cx, value)});
}

struct step *assign_step(struct context *cx, struct var *var, struct expr *value)
{
    return copy_step(cx, (struct step){STEP_ASSIGN, var, one_expr(cx, value)});
}

struct step *store_step(struct context *cx, struct var *array, struct expr *offset, struct expr *value,
                        struct expr *guard)
{
    struct expr *args[] = {offset, value, guard ? guard : make_bool(cx, true)};
    return copy_step(cx, (struct step){STEP_STORE, array, {arena_copy(cx, args, 3, sizeof *args), 3}});
}

struct steps steps_if(struct context *cx, struct expr *condition, struct steps body)
{
    return is_value(condition, 1) ? body : one_step(cx, if_step(cx, condition, body, (struct steps){0}));
}

const char *atomic_name(enum atomic atomic)
{
    static const char *const names[] = {"add", "min", "max", "and", "or", "xor", "xchg", "cmpxchg"};
    return names[atomic];
}

struct var *declare_register(struct context *cx, struct steps *steps, const char *name, struct expr *value)
{
    struct var *var = new_var(cx, VAR_REGISTER, name, value->type);
    var->lanes = value->lanes;
    var->lane = lane_axis_of(value);
    PUSH(cx, *steps, declare_step(cx, var, value));
    return var;
}

struct steps one_step(struct context *cx, struct step *step)
{
    return (struct steps){arena_copy(cx, &step, 1, sizeof step), 1};
}

void steps_append(struct context *cx, struct steps *steps, struct steps more)
{
    EACH (step, step, more)
        PUSH(cx, *steps, step);
}

struct steps steps_slice(struct steps steps, int first, int end)
{
    return (struct steps){first < end ? steps.at + first : NULL, end - first};
}

static void collect_steps(struct context *cx, struct steps steps, struct steps *all)
{
    EACH (step, step, steps) {
        PUSH(cx, *all, step);
        collect_steps(cx, step->body, all);
        collect_steps(cx, step->otherwise, all);
    }
}

struct steps all_steps(struct context *cx, struct steps steps)
{
    struct steps all = {0};
    collect_steps(cx, steps, &all);
    return all;
}

struct exprs step_nodes(struct context *cx, struct steps steps)
{
    struct exprs roots = {0};
    struct steps all = all_steps(cx, steps);
    EACH (step, step, all)
        exprs_append(cx, &roots, step->args);
    return expr_nodes(cx, roots);
}

const struct step *inner_loop_of(const struct step *loop)
{
    EACH (step, step, loop->body)
        if (step->kind == STEP_LOOP)
            return step;
    return NULL;
}

bool is_summing_loop(const struct step *step)
{
    if (step->kind != STEP_LOOP || step->var->role != ROLE_SERIAL)
        return false;
    const struct step *inner = inner_loop_of(step);
    EACH (step, each, step->body)
        if (each->kind != STEP_DECLARE && each->kind != STEP_ASSIGN && each != inner)
            return false;
    return !inner || is_summing_loop(inner);
}

int64_t most_items(struct context *cx, struct steps steps)
{
    int64_t most = 0;
    struct steps all = all_steps(cx, steps);
    EACH (step, step, all)
        if (is_item_loop(step))
            most = max64(most, extent_of(step->var));
    return most;
}

/* Declarations alone have no effect outside their block. */
static bool has_effect(struct steps steps)
{
    EACH (step, step, steps)
        if (step->kind != STEP_DECLARE)
            return true;
    return false;
}

static bool does_nothing(const struct step *step)
{
    switch (step->kind) {
    case STEP_LOOP:
    case STEP_IF: return !has_effect(step->body) && !has_effect(step->otherwise);
    case STEP_ASSIGN: return step->args.at[0]->kind == EXPR_VAR && step->args.at[0]->var == step->var;
    case STEP_STORE: return is_value(step->args.at[STORE_GUARD], 0);
    case STEP_DECLARE:
    case STEP_WHILE:
    case STEP_UPDATE:
    case STEP_ATOMIC:
    case STEP_PREFETCH:
    case STEP_FENCE:
    case STEP_BARRIER: return false;
    }
    return false;
}

struct steps rewrite_steps(struct rewriter *rewriter, struct steps steps)
{
    struct context *cx = rewriter->cx;
    struct steps rewritten = {0};
    EACH (step, step, steps) {
        struct step *copy = copy_step(cx, *step);
        copy->var = step->var ? rewrite_array(rewriter, step->var) : NULL;
        copy->args = rewrite_exprs(rewriter, step->args);
        if (copy->kind == STEP_IF && copy->args.at[0]->kind == EXPR_CONST) {
            steps_append(cx, &rewritten,
                         rewrite_steps(rewriter, copy->args.at[0]->value.i ? step->body : step->otherwise));
            continue;
        }
        copy->body = rewrite_steps(rewriter, step->body);
        copy->otherwise = rewrite_steps(rewriter, step->otherwise);
        if (!does_nothing(copy))
            PUSH(cx, rewritten, copy);
    }
    return rewritten;
}

bool is_never_nan(const struct expr *e)
{
    if (!is_float(e->type) || e->kind == EXPR_CONST)
        return !is_float(e->type) || !isnan(e->value.f);
    if (is_op(e, OP_MIN) || is_op(e, OP_MAX))
        return is_never_nan(e->args.at[0]) || is_never_nan(e->args.at[1]);
    if (is_op(e, OP_MINIMUM) || is_op(e, OP_MAXIMUM))
        return is_never_nan(e->args.at[0]) && is_never_nan(e->args.at[1]);
    if (is_op(e, OP_CONVERT) || is_op(e, OP_BROADCAST))
        return is_never_nan(e->args.at[0]);
    if (e->kind == EXPR_LOAD && e->args.count > 1)
        return false;
    return e->kind != EXPR_APPLY && e->var->never_nan;
}

static bool is_number_within(const struct expr *e, struct interval range)
{
    e = is_op(e, OP_BROADCAST) ? e->args.at[0] : e;
    return e->kind == EXPR_CONST && e->value.f >= (double)range.lo && e->value.f <= (double)range.hi;
}

/* The operand of `e`, if that is `op` of it and a number within the range. Else NULL. */
static const struct expr *limited_by(const struct expr *e, enum opcode op, struct interval range)
{
    return e && is_op(e, op) && is_number_within(e->args.at[1], range) ? e->args.at[0] : NULL;
}

bool is_clamped_to(const struct expr *e, enum scalar type)
{
    struct interval range = scalar_range(type);
    return scalar_bytes(type) < 4 && (limited_by(limited_by(e, OP_MIN, range), OP_MAX, range) ||
                                      limited_by(limited_by(e, OP_MAX, range), OP_MIN, range));
}

struct expr *accumulated_term(const struct step *step)
{
    const struct expr *sum = step->kind == STEP_ASSIGN ? step->args.at[0] : NULL;
    bool accumulates = sum && is_op(sum, OP_ADD) && is_float(sum->type) &&
                       sum->args.at[0]->kind == EXPR_VAR && sum->args.at[0]->var == step->var;
    return accumulates ? sum->args.at[1] : NULL;
}

struct expr *accumulated_product(const struct step *step)
{
    struct expr *term = accumulated_term(step);
    return term && is_op(term, OP_MUL) ? term : NULL;
}

bool passes_caches(const struct kernel *kernel, const struct step *store)
{
    const struct var *array = store->var;
    return kernel->origin->notes.streams && array->memory == MEMORY_GLOBAL &&
           store->args.at[STORE_VALUE]->lanes > 1 && scalar_bytes(array->type) >= 4 &&
           !vars_has(kernel->arrays, array);
}

struct var *lane_axis_of(const struct expr *e)
{
    EACH (var, var, e->uses)
        if (var->lane || (var->kind == VAR_INDEX && var->role == ROLE_VECTOR))
            return var->lane ? var->lane : var;
    return NULL;
}

static void note_buffer(struct context *cx, struct vars *buffers, struct var *var)
{
    if (var && is_array(var) && var->memory == MEMORY_GLOBAL)
        vars_add_once(cx, buffers, var);
}

struct vars kernel_buffers(struct context *cx, const struct kernel *kernel)
{
    struct vars buffers = {0};
    struct exprs nodes = step_nodes(cx, kernel->body);
    struct vars written = written_by(cx, kernel->body);
    EACH (expr, e, nodes)
        note_buffer(cx, &buffers, e->var);
    EACH (var, var, written)
        note_buffer(cx, &buffers, var);
    return buffers;
}

struct vars written_by(struct context *cx, struct steps steps)
{
    struct vars written = {0};
    struct table seen = {cx};
    struct steps all = all_steps(cx, steps);
    EACH (step, step, all) {
        bool writes = step->kind == STEP_ASSIGN || step->kind == STEP_STORE || step->kind == STEP_ATOMIC;
        if (writes && table_visit(&seen, step->var))
            PUSH(cx, written, step->var);
        if (step->old && table_visit(&seen, step->old))
            PUSH(cx, written, step->old);
    }
    return written;
}
