/* Solves "index = element" for a read, one dimension after another. Each equation fixes an axis of the read's
 * space in terms of the element and of the axes that are left, and those are summed over. So the reverse of a
 * sliding window is a sliding window. */
#include "passes/gradient/gradient.h"

#include "ir/linear.h"

#include <stdlib.h>

struct solver {
    struct context *cx;
    struct vars open;     /* the axes that no equation has fixed */
    struct exprs indices; /* these two in terms of those, and of the element's axes */
    struct flow flow;
};

static void require(struct solver *s, struct expr *condition)
{
    s->flow.guard = make_binary(s->cx, OP_AND, s->flow.guard, simplify(s->cx, condition));
}

/* Puts `value` in the place of `axis`, and `parts` in its place among the open axes. */
static void replace_axis(struct solver *s, struct var *axis, struct expr *value, struct vars parts)
{
    struct context *cx = s->cx;
    struct vars open = {0};
    EACH (var, other, s->open)
        vars_append(cx, &open, other == axis ? parts : one_var(cx, other));
    s->open = open;
    struct rewriter rewriter = new_simplifying_rewriter(cx);
    value = simplify(cx, value);
    bind_var(&rewriter, axis, value);
    s->indices = rewrite_exprs(&rewriter, s->indices);
    s->flow = (struct flow){rewrite_expr(&rewriter, s->flow.guard), rewrite_expr(&rewriter, s->flow.value)};
    require(s, in_bounds(cx, shape_of_axes(cx, one_var(cx, axis)), one_expr(cx, value)));
}

static bool is_open_axis(const struct solver *s, const struct expr *atom)
{
    return atom->kind == EXPR_VAR && vars_has(s->open, atom->var);
}

/* Cuts an axis where an index divides it, as groups and reshapes do. That makes the index affine. */
static bool split_divided_axis(struct solver *s)
{
    struct context *cx = s->cx;
    struct exprs nodes = expr_nodes(cx, s->indices);
    EACH (expr, e, nodes) {
        if (!(is_op(e, OP_DIV) || is_op(e, OP_MOD)) || e->type != TYPE_I32 ||
            e->args.at[1]->kind != EXPR_CONST)
            continue;
        struct linear sum = linear_of(cx, e->args.at[0]);
        for (int i = 0; i < sum.count; i++) {
            int64_t divisor = e->args.at[1]->value.i;
            int64_t period = divisor / gcd(divisor, sum.at[i].scale);
            struct var *axis = sum.at[i].atom->var;
            if (!is_open_axis(s, sum.at[i].atom) || period < 2 || period >= extent_of(axis))
                continue;
            struct vars parts =
                one_var(cx, new_axis(cx, axis->name, ceil_div(extent_of(axis), period), ROLE_SERIAL));
            PUSH(cx, parts, new_axis(cx, axis->name, period, ROLE_SERIAL));
            replace_axis(s, axis, point_number(cx, parts), parts);
            return true;
        }
    }
    return false;
}

/* One axis of an index, and the rest of that index. */
struct pivot {
    struct var *axis;
    int64_t scale;
    struct expr *rest;
    bool is_digit; /* the rest spans less than one of its steps, so a division tells the two apart */
};

/* A digit if there is one, and else the longest axis, which leaves the least to sum over. */
static struct pivot choose_pivot(const struct solver *s, struct expr *index)
{
    struct pivot best = {0};
    struct linear sum = linear_of(s->cx, index);
    for (int i = 0; i < sum.count; i++) {
        if (!is_open_axis(s, sum.at[i].atom))
            continue;
        struct linear others = linear_of(s->cx, index);
        linear_add(s->cx, &others, sum.at[i].atom, -sum.at[i].scale);
        struct pivot pivot = {sum.at[i].atom->var, sum.at[i].scale, linear_expr(s->cx, others)};
        pivot.is_digit = pivot.rest->range.hi - pivot.rest->range.lo < llabs(pivot.scale);
        if (!expr_uses(pivot.rest, pivot.axis) &&
            (!best.axis || pivot.is_digit > best.is_digit ||
             (!best.is_digit && extent_of(pivot.axis) > extent_of(best.axis))))
            best = pivot;
    }
    return best;
}

static void solve(struct solver *s, struct expr *index, struct expr *element)
{
    struct context *cx = s->cx;
    struct pivot pivot = choose_pivot(s, index);
    if (!pivot.axis) {
        require(s, make_binary(cx, OP_EQ, element, index));
        return;
    }
    struct expr *known = pivot.is_digit ? make_index(cx, pivot.rest->range.lo) : pivot.rest;
    struct expr *distance = simplify(cx, make_binary(cx, OP_SUB, element, known));
    struct expr *steps = make_binary_int(cx, OP_DIV, distance, llabs(pivot.scale));
    struct expr *remainder = simplify(cx, make_binary_int(cx, OP_MOD, distance, llabs(pivot.scale)));
    replace_axis(s, pivot.axis, pivot.scale < 0 ? make_unary(cx, OP_NEG, steps) : steps, (struct vars){0});
    solve(s, simplify(cx, make_binary(cx, OP_SUB, pivot.rest, known)), remainder);
}

bool invert_indices(struct context *cx, struct vars space, struct expr *read, struct flow flow,
                    struct inverse *inverse)
{
    struct solver s = {cx, space, read_indices(read), flow};
    EACH (expr, index, s.indices)
        if (!is_index_math(index))
            return false;
    while (split_divided_axis(&s)) {
    }
    struct vars axes = axes_over(cx, read->var->shape);
    for (int d = 0; d < axes.count; d++) {
        struct expr *index = s.indices.at[d];
        if (expr_uses_any(index, s.open) && !choose_pivot(&s, index).axis)
            return false;
        solve(&s, index, make_var(cx, axes.at[d]));
    }
    *inverse = (struct inverse){axes, s.open, s.flow};
    return true;
}
