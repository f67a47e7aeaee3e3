/* The verifier of kernel IR. */
#include "ir/kernel.h"
#include "ir/source.h"

struct verifier {
    struct context *cx;
    const struct kernel *kernel;
    const char *culprit;
    struct table in_scope;
    struct table varying; /* variables that may differ between the items of a group */
};

static void ensure(struct verifier *v, bool holds, const char *fault)
{
    if (!holds)
        fail(v->cx, FAULT_BUG, "internal error: invalid kernel IR after '%s', in the kernel for '%s': %s",
             v->culprit, v->kernel->origin->results.at[0]->name, fault);
}

static void ensure_in_scope(struct verifier *v, const struct var *var)
{
    bool in_scope = table_number(&v->in_scope, var);
    if (is_array(var))
        in_scope = var->memory == MEMORY_GLOBAL || vars_has(v->kernel->arrays, var);
    else if (var->kind == VAR_INDEX && var->role == ROLE_VECTOR)
        in_scope = true;
    if (!in_scope)
        ensure(v, false, format(v->cx, "'%s' is not in scope", var->name));
}

static bool is_one(const struct expr *e, enum scalar type)
{
    return e->type == type && e->lanes == 1;
}

static bool is_well_typed(const struct step *step)
{
    struct expr *const *args = step->args.at;
    switch (step->kind) {
    case STEP_LOOP: return step->var->kind == VAR_INDEX && step->var->range.lo == 0;
    case STEP_WHILE:
    case STEP_IF: return is_one(args[0], TYPE_BOOL) && !lane_axis_of(args[0]);
    case STEP_DECLARE:
    case STEP_ASSIGN:
        return args[0]->type == step->var->type && args[0]->lanes == step->var->lanes &&
               (!lane_axis_of(args[0]) || lane_axis_of(args[0]) == step->var->lane) &&
               (step->kind == STEP_DECLARE || step->var->kind == VAR_REGISTER);
    case STEP_STORE:
        return is_one(args[STORE_OFFSET], TYPE_I32) && args[STORE_VALUE]->type == step->var->type &&
               is_one(args[STORE_GUARD], TYPE_BOOL) && !step->var->constant;
    case STEP_ATOMIC:
        return is_one(args[ATOMIC_OFFSET], TYPE_I32) && is_integer(args[ATOMIC_VALUE]->type) &&
               scalar_bytes(args[ATOMIC_VALUE]->type) >= 4 && step->var->memory != MEMORY_PRIVATE &&
               step->args.count == 2 + (step->atomic == ATOMIC_CMPXCHG) &&
               (!step->old || is_one(args[ATOMIC_VALUE], step->old->type));
    case STEP_UPDATE: return step->args.count == 1 + step->combiner->values.count;
    case STEP_PREFETCH: return is_one(args[0], TYPE_I32) && !lane_axis_of(args[0]);
    case STEP_FENCE:
    case STEP_BARRIER: return true;
    }
    return false;
}

static void verify_steps(struct verifier *v, struct steps steps)
{
    EACH (step, step, steps) {
        ensure(v, is_well_typed(step), "an ill-typed step");
        EACH (expr, arg, step->args)
            EACH (var, var, arg->uses)
                ensure_in_scope(v, var);
        if (step->kind == STEP_LOOP || step->kind == STEP_DECLARE)
            ensure(v, table_add(&v->in_scope, step->var, 1) == 1, "a variable is defined twice");
        else if (step->var)
            ensure_in_scope(v, step->var);
        if (step->old)
            ensure_in_scope(v, step->old);
        verify_steps(v, step->body);
        verify_steps(v, step->otherwise);
        if (step->kind == STEP_LOOP)
            table_add(&v->in_scope, step->var, -1);
    }
    EACH (step, step, steps)
        if (step->kind == STEP_DECLARE)
            table_add(&v->in_scope, step->var, -1);
}

static bool varies(const struct verifier *v, const struct step *step)
{
    EACH (expr, arg, step->args)
        EACH (var, var, arg->uses)
            if (table_number(&v->varying, var))
                return true;
    return is_item_loop(step) || step->kind == STEP_ATOMIC;
}

/* `diverged` says that some items of a group may not be running these steps. */
static void verify_barriers(struct verifier *v, struct steps steps, bool diverged)
{
    EACH (step, step, steps) {
        bool differs = diverged || varies(v, step);
        bool defines = step->kind == STEP_DECLARE || step->kind == STEP_ASSIGN ||
                       (step->kind == STEP_STORE && step->var->memory == MEMORY_PRIVATE);
        ensure(v, !diverged || step->kind != STEP_BARRIER,
               "a barrier under a condition that varies in the group");
        if (differs && (defines || step->old))
            table_visit(&v->varying, defines ? step->var : step->old);
        verify_barriers(v, step->body, differs);
        verify_barriers(v, step->otherwise, differs);
    }
}

void verify_kernel(struct context *cx, const struct kernel *kernel, const char *culprit)
{
    cx = open_scratch(cx);
    struct verifier v = {cx, kernel, culprit, {cx}, {cx}};
    if (kernel->group_id) {
        table_add(&v.in_scope, kernel->group_id, 1);
        table_add(&v.in_scope, kernel->item_id, 1);
        table_visit(&v.varying, kernel->item_id);
    }
    verify_steps(&v, kernel->body);
    /* Twice, for what a loop carries from its end to its start. */
    for (int round = 0; round < 2; round++)
        verify_barriers(&v, kernel->body, false);
    struct exprs nodes = step_nodes(cx, kernel->body);
    EACH (expr, e, nodes) {
        const char *fault = e->kind == EXPR_READ ? "a read that was not lowered" : node_fault(e);
        if (fault)
            ensure(&v, false, format(cx, "%s: %s", fault, expr_text(cx, e)));
    }
    close_scratch(cx);
}
