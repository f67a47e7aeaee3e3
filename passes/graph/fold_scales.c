/* Where a sum of products with constant weights is then scaled and shifted by constants, as a batch norm
 * does, moves the scale into the weights and leaves one bias. Both become constant statements.
 * Needs: fused epilogues. */
#include "passes/passes.h"

#include "passes/analysis/readers.h"
#include "passes/rewrite/nest.h"

/* `scale * sum + bias`, where both are constant. */
struct affine {
    struct expr *scale;
    struct expr *bias; /* NULL for none */
};

static bool is_constant_over(const struct expr *e, struct vars axes)
{
    EACH (var, var, e->uses)
        if (var->kind == VAR_INDEX ? !vars_has(axes, var) : !var->constant)
            return false;
    return true;
}

/* What `e` is, if its operand at `side` is `form` and the other is constant. False if it is not affine. */
static bool extend_form(struct context *cx, const struct expr *e, int side, struct affine *form)
{
    struct expr *other = e->args.at[!side];
    if (side && (e->op == OP_DIV || e->op == OP_SUB))
        return false;
    if (e->op == OP_MUL || e->op == OP_DIV) {
        form->scale = make_binary(cx, e->op, form->scale, other);
        form->bias = form->bias ? make_binary(cx, e->op, form->bias, other) : NULL;
        return true;
    }
    if (e->op != OP_ADD && e->op != OP_SUB)
        return false;
    form->bias = make_binary(cx, e->op, form->bias ? form->bias : make_int(cx, e->type, 0), other);
    return true;
}

/* Climbs from `sum` while each node has one user, and that is affine. Returns the last such node. */
static struct expr *climb_epilogue(struct context *cx, const struct stmt *map, struct expr *sum,
                                   struct vars axes, struct affine *form)
{
    struct exprs nodes = expr_nodes(cx, map->values);
    struct table users = {cx};
    EACH (expr, e, nodes)
        EACH (expr, arg, e->args)
            table_add(&users, arg, 1);
    struct expr *top = sum;
    *form = (struct affine){make_int(cx, sum->type, 1)};
    EACH (expr, e, nodes) {
        if (e->kind != EXPR_APPLY || e->args.count != 2 || table_number(&users, top) != 1)
            continue;
        int side = e->args.at[1] == top;
        if (e->args.at[side] == top && is_constant_over(e->args.at[!side], axes) &&
            extend_form(cx, e, side, form))
            top = e;
    }
    return top;
}

/* Adds a constant map of `e` over the axes that it uses, and returns the read that stands for it. */
static struct expr *precompute(struct context *cx, struct stmts *body, const char *name, struct vars space,
                               struct expr *e)
{
    if (e->kind != EXPR_APPLY)
        return e;
    struct nesting table = tabulate(cx, name, e, e, vars_used_by(cx, e, space));
    table.tile->results.at[0]->constant = true;
    PUSH(cx, *body, table.tile);
    return table.replacement;
}

/* The constant factor of a lone sum of products. Narrower weights would lose their size or their precision.
 */
static struct expr *weight_of(const struct stmt *map)
{
    const struct stmt *sum = is_plain_map(map) && map->body.count == 1 ? map->body.at[0] : NULL;
    if (!sum || sum->kind != STMT_REDUCE || sum->values.count != 1 || sum->start.count || sum->body.count ||
        !combiner_part_is(sum->combiner, 0, OP_ADD) || !is_value(sum->combiner->neutral.at[0], 0) ||
        !is_op(sum->values.at[0], OP_MUL))
        return NULL;
    EACH (expr, factor, sum->values.at[0]->args)
        if (factor->kind == EXPR_READ && factor->var->constant &&
            (factor->type == TYPE_F32 || factor->type == TYPE_F64))
            return factor;
    return NULL;
}

static void fold_scale(struct compilation *c, struct stmt *map, struct stmts *body)
{
    struct context *cx = c->cx;
    struct expr *weight = weight_of(map);
    if (!weight)
        return;
    struct stmt *sum = map->body.at[0];
    struct vars space = stmt_space(cx, map);
    vars_append(cx, &space, sum->folded);
    struct vars axes = vars_used_by(cx, weight, space);
    if (!is_constant_over(weight, axes) || point_count(axes) > shape_elements(weight->var->shape))
        return;
    struct affine form;
    struct expr *value = make_scalar_read(cx, sum->results.at[0]);
    struct expr *top = climb_epilogue(cx, map, value, axes, &form);
    if (is_value(form.scale, 1))
        return;
    struct expr *scaled = make_binary(cx, OP_MUL, weight, precompute(cx, body, "scale", axes, form.scale));
    struct exprs factors = sum->values.at[0]->args;
    sum->values = one_expr(cx, make_binary(cx, OP_MUL, factors.at[factors.at[0] == weight],
                                           precompute(cx, body, weight->var->name, axes, scaled)));
    if (form.bias)
        value = make_binary(cx, OP_ADD, value, precompute(cx, body, "bias", axes, form.bias));
    map->values = replace_in(cx, map->values, top, value);
}

void pass_fold_scales(struct compilation *c)
{
    visit_layers(c, fold_scale);
}
