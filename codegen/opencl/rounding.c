#include "codegen/opencl/rounding.h"

#include "codegen/opencl/values.h"

/* Whether `e` may be a product that has only been moved or negated. `holders` are the variables that hold
 * one. */
static bool may_be_product(const struct table *holders, const struct expr *e)
{
    if (!is_float(e->type) || e->kind != EXPR_APPLY)
        return e->var && table_number(holders, e->var);
    bool moves = e->op == OP_NEG || e->op == OP_SELECT || e->op == OP_CONVERT ||
                 opcode_info(e->op)->notation == NOTATION_KERNEL;
    for (int i = 0; moves && i < e->args.count; i++)
        if (may_be_product(holders, e->args.at[i]))
            return true;
    return e->op == OP_MUL;
}

bool could_contract(struct context *cx, const struct kernel *kernel)
{
    struct table holders = {cx};
    struct exprs roots = {0};
    struct steps steps = all_steps(cx, kernel->body);
    EACH (step, step, steps) {
        struct expr *term = accumulated_term(step);
        exprs_append(cx, &roots, term ? one_expr(cx, term) : step->args);
        EACH (expr, arg, step->args)
            if (step->var && may_be_product(&holders, arg))
                table_visit(&holders, step->var);
    }
    struct exprs nodes = expr_nodes(cx, roots);
    EACH (expr, e, nodes)
        if ((is_op(e, OP_ADD) || is_op(e, OP_SUB)) &&
            (may_be_product(&holders, e->args.at[0]) || may_be_product(&holders, e->args.at[1])))
            return true;
    return false;
}

bool needs_correction(struct emitter *em, struct expr *e)
{
    if (held_as(e->type) != TYPE_F32 || is_half_register(em, e->type))
        return false;
    struct exprs nodes = expr_nodes(em->cx, e->args);
    EACH (expr, node, nodes)
        if (node->kind == EXPR_APPLY && is_approximated(node->op))
            return false;
    return true;
}
