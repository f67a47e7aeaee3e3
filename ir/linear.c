#include "ir/linear.h"

#include <stdlib.h>

/* Scales stay below this, so that the arithmetic on them cannot overflow. */
#define SCALE_LIMIT ((int64_t)1 << 31)

static void add_term(struct context *cx, struct linear *sum, struct expr *atom, int64_t scale)
{
    for (int i = 0; i < sum->count; i++)
        if (sum->at[i].atom == atom) {
            sum->at[i].scale += scale;
            if (!sum->at[i].scale)
                sum->at[i] = sum->at[--sum->count];
            return;
        }
    if (scale)
        PUSH(cx, *sum, (struct term){atom, scale});
}

static bool is_exact(const struct expr *e, enum opcode op)
{
    return is_op(e, op) && !e->wraps;
}

static bool is_small_factor(const struct expr *e, int64_t scale)
{
    return e->kind == EXPR_CONST && llabs(saturating_mul(e->value.i, scale)) < SCALE_LIMIT;
}

void linear_add(struct context *cx, struct linear *sum, struct expr *e, int64_t scale)
{
    struct expr **args = e->args.at;
    if (e->kind == EXPR_CONST) {
        sum->constant += scale * e->value.i;
    } else if (is_exact(e, OP_ADD) || is_exact(e, OP_SUB)) {
        linear_add(cx, sum, args[0], scale);
        linear_add(cx, sum, args[1], e->op == OP_ADD ? scale : -scale);
    } else if (is_exact(e, OP_NEG)) {
        linear_add(cx, sum, args[0], -scale);
    } else if (is_exact(e, OP_MUL) && is_small_factor(args[1], scale)) {
        linear_add(cx, sum, args[0], scale * args[1]->value.i);
    } else if (is_exact(e, OP_MUL) && is_small_factor(args[0], scale)) {
        linear_add(cx, sum, args[1], scale * args[0]->value.i);
    } else {
        add_term(cx, sum, e, scale);
    }
}

/* The oldest atom comes first. Axes are made from the outside in, so a prefix is often loop invariant. */
static uint64_t age_of(const struct expr *atom)
{
    uint64_t newest_var = atom->uses.count ? atom->uses.at[atom->uses.count - 1]->id : 0;
    return newest_var << 32 | atom->id;
}

static int compare_terms(const void *a, const void *b)
{
    uint64_t first = age_of(((const struct term *)a)->atom);
    uint64_t second = age_of(((const struct term *)b)->atom);
    return (first > second) - (first < second);
}

static void sort_terms(struct linear *sum)
{
    if (sum->count > 1)
        qsort(sum->at, (size_t)sum->count, sizeof *sum->at, compare_terms);
}

struct linear linear_of(struct context *cx, struct expr *e)
{
    struct linear sum = {0};
    linear_add(cx, &sum, e, 1);
    sort_terms(&sum);
    return sum;
}

struct expr *linear_expr(struct context *cx, struct linear sum)
{
    sort_terms(&sum);
    struct expr *e = NULL;
    for (int i = 0; i < sum.count; i++) {
        int64_t scale = sum.at[i].scale;
        struct expr *term = make_binary_int(cx, OP_MUL, sum.at[i].atom, e ? llabs(scale) : scale);
        e = e ? make_binary(cx, scale < 0 ? OP_SUB : OP_ADD, e, term) : term;
    }
    if (!e)
        return make_index(cx, sum.constant);
    return make_binary_int(cx, sum.constant < 0 ? OP_SUB : OP_ADD, e, llabs(sum.constant));
}

struct expr *split_constant(struct context *cx, struct expr *e, int64_t *constant)
{
    struct linear sum = linear_of(cx, e);
    *constant = sum.constant;
    sum.constant = 0;
    struct expr *rest = linear_expr(cx, sum);
    /* Without its constant the sum might wrap, and the two would no longer add up exactly. */
    if (rest->wraps && !e->wraps) {
        *constant = 0;
        return e;
    }
    return rest;
}

bool stride_along(struct context *cx, struct expr *e, const struct var *axis, int64_t *stride)
{
    *stride = 0;
    if (!expr_uses(e, axis))
        return true;
    struct linear sum = linear_of(cx, e);
    for (int i = 0; i < sum.count; i++)
        if (sum.at[i].atom->kind == EXPR_VAR && sum.at[i].atom->var == axis)
            *stride = sum.at[i].scale;
        else if (expr_uses(sum.at[i].atom, axis))
            return false;
    return true;
}
