/* The index simplifier. It decides the speed of a kernel: a division that it leaves is paid for in a loop. */
#include "ir/linear.h"

#include <stdlib.h>

/* The divisor of `e` if it is `x op n` for a constant n > 0, else 0. */
static int64_t divisor_of(const struct expr *e, enum opcode op)
{
    return is_op(e, op) && e->args.at[1]->kind == EXPR_CONST ? max64(0, e->args.at[1]->value.i) : 0;
}

/* False if the sum may leave i32, and so cannot be written as an exact expression. */
static bool linear_range(struct linear sum, struct interval *range)
{
    *range = (struct interval){sum.constant, sum.constant};
    for (int i = 0; i < sum.count; i++) {
        int64_t scale = sum.at[i].scale;
        struct interval atom = sum.at[i].atom->range;
        if (llabs(scale) > INT32_MAX || !interval_within(*range, (struct interval){-(1LL << 40), 1LL << 40}))
            return false;
        range->lo += scale * (scale > 0 ? atom.lo : atom.hi);
        range->hi += scale * (scale > 0 ? atom.hi : atom.lo);
    }
    return interval_within(*range, scalar_range(TYPE_I32));
}

/* Writes `sum` as `n * whole + rest`, with the constant of `rest` in 0..n-1. */
static void divide_terms(struct context *cx, struct linear sum, int64_t n, struct linear *whole,
                         struct linear *rest)
{
    *whole = (struct linear){.constant = floor_div(sum.constant, n)};
    *rest = (struct linear){.constant = floor_mod(sum.constant, n)};
    for (int i = 0; i < sum.count; i++)
        if (sum.at[i].scale % n)
            PUSH(cx, *rest, sum.at[i]);
        else
            PUSH(cx, *whole, (struct term){sum.at[i].atom, sum.at[i].scale / n});
}

/* Looks for a factor g of n such that `sum` is `g * whole + rest` with `rest` in 0..g-1. Returns g, or 0. */
static int64_t find_digit(struct context *cx, struct linear sum, int64_t n, struct linear *whole,
                          struct linear *rest)
{
    for (int i = -1; i < sum.count; i++) {
        int64_t factor = i < 0 ? n : gcd(n, sum.at[i].scale);
        struct interval range;
        divide_terms(cx, sum, factor, whole, rest);
        if (factor == 1 || !linear_range(*rest, &range) ||
            floor_div(range.lo, factor) != floor_div(range.hi, factor))
            continue;
        whole->constant += floor_div(range.lo, factor);
        rest->constant -= floor_div(range.lo, factor) * factor;
        if (linear_range(*whole, &range))
            return factor;
    }
    return 0;
}

/* `sum / n`, with an inner quotient taken out: `(x / a + y) / n` is `(x + a * y) / (a * n)`. */
static struct expr *divide_once(struct context *cx, struct linear sum, int64_t n)
{
    struct expr *numerator = linear_expr(cx, sum);
    for (int i = 0; i < sum.count; i++) {
        struct expr *quotient = sum.at[i].atom;
        int64_t inner = divisor_of(quotient, OP_DIV);
        if (sum.at[i].scale != 1 || !inner || inner > INT32_MAX / n)
            continue;
        struct linear scaled = {0};
        struct interval range;
        linear_add(cx, &scaled, numerator, inner);
        linear_add(cx, &scaled, quotient, -inner);
        bool taken_out = scaled.count == sum.count - 1;
        linear_add(cx, &scaled, quotient->args.at[0], 1);
        if (taken_out && linear_range(scaled, &range))
            return simplify(cx, make_binary_int(cx, OP_DIV, linear_expr(cx, scaled), inner * n));
    }
    return make_binary_int(cx, OP_DIV, numerator, n);
}

static struct expr *simplify_quotient(struct context *cx, struct expr *e, int64_t n)
{
    struct linear sum = linear_of(cx, e->args.at[0]);
    struct linear whole;
    struct linear rest;
    struct interval range;
    int64_t factor = find_digit(cx, sum, n, &whole, &rest);
    if (factor)
        return simplify(cx, make_binary_int(cx, OP_DIV, linear_expr(cx, whole), n / factor));
    divide_terms(cx, sum, n, &whole, &rest);
    if (!linear_range(rest, &range))
        return e;
    linear_add(cx, &whole, divide_once(cx, rest, n), 1);
    return linear_expr(cx, whole);
}

static struct expr *simplify_remainder(struct context *cx, struct expr *e, int64_t n)
{
    struct linear sum = linear_of(cx, e->args.at[0]);
    struct linear whole;
    struct linear rest;
    struct interval range;
    int64_t factor = find_digit(cx, sum, n, &whole, &rest);
    if (factor) {
        linear_add(cx, &rest, simplify(cx, make_binary_int(cx, OP_MOD, linear_expr(cx, whole), n / factor)),
                   factor);
        return linear_expr(cx, rest);
    }
    divide_terms(cx, sum, n, &whole, &rest);
    if (!linear_range(rest, &range))
        return e;
    struct expr *numerator = linear_expr(cx, rest);
    int64_t inner = divisor_of(numerator, OP_MOD);
    if (inner && inner % n == 0)
        return simplify(cx, make_binary_int(cx, OP_MOD, numerator->args.at[0], n));
    return make_binary_int(cx, OP_MOD, numerator, n);
}

static int count_divisions(struct linear sum)
{
    int count = 0;
    for (int i = 0; i < sum.count; i++)
        count += is_op(sum.at[i].atom, OP_DIV) || is_op(sum.at[i].atom, OP_MOD);
    return count;
}

/* Puts back together the digits of a number, as after a reshape: `x / n * n + x % n` is `x`. */
static bool rejoin_digits(struct context *cx, struct linear *sum)
{
    for (int i = 0; i < sum->count && count_divisions(*sum) > 1; i++) {
        struct term term = sum->at[i];
        int64_t n = divisor_of(term.atom, OP_MOD);
        if (!n || llabs(term.scale) > INT32_MAX / n)
            continue;
        struct expr *whole = term.atom->args.at[0];
        struct linear joined = {arena_copy(cx, sum->at, (size_t)sum->count, sizeof *sum->at), sum->count,
                                .constant = sum->constant};
        linear_add(cx, &joined, term.atom, -term.scale);
        linear_add(cx, &joined, whole, term.scale);
        linear_add(cx, &joined, simplify(cx, make_binary_int(cx, OP_DIV, whole, n)), -term.scale * n);
        if (count_divisions(joined) < count_divisions(*sum)) {
            *sum = joined;
            return true;
        }
    }
    return false;
}

static struct expr *simplify_sum(struct context *cx, struct expr *e)
{
    struct linear sum = linear_of(cx, e);
    struct expr *plain = linear_expr(cx, sum);
    bool joined = false;
    while (rejoin_digits(cx, &sum))
        joined = true;
    struct expr *best = joined ? linear_expr(cx, sum) : plain;
    return interval_within(best->range, e->range) ? best : plain;
}

static struct linear difference(struct context *cx, struct expr *a, struct expr *b)
{
    struct linear sum = {0};
    linear_add(cx, &sum, a, 1);
    linear_add(cx, &sum, b, -1);
    return sum;
}

static struct expr *simplify_extreme(struct context *cx, struct expr *e)
{
    struct interval range;
    if (!linear_range(difference(cx, e->args.at[0], e->args.at[1]), &range) || (range.lo < 0 && range.hi > 0))
        return e;
    return e->args.at[(range.hi <= 0) != (e->op == OP_MIN)];
}

static struct expr *simplify_order(struct context *cx, struct expr *e)
{
    struct linear sum = difference(cx, e->args.at[0], e->args.at[1]);
    bool at_least = e->op == OP_GE || e->op == OP_GT;
    int64_t bound = (e->op == OP_GT || e->op == OP_LE) - sum.constant;
    struct interval range;
    sum.constant = 0;
    if (!linear_range(sum, &range))
        return e;
    struct expr *left = linear_expr(cx, sum);
    if (sum.count && sum.at[0].scale < 0 && range.lo > INT32_MIN) {
        left = simplify(cx, make_unary(cx, OP_NEG, left));
        at_least = !at_least;
        bound = 1 - bound;
    }
    if (!interval_within((struct interval){bound, bound}, scalar_range(TYPE_I32)))
        return e;
    return make_binary_int(cx, at_least ? OP_GE : OP_LT, left, bound);
}

static struct expr *simplify_node(struct context *cx, struct expr *e)
{
    if (e->kind != EXPR_APPLY || e->lanes > 1 || e->args.at[0]->type != TYPE_I32)
        return e;
    switch (e->op) {
    case OP_ADD:
    case OP_SUB:
    case OP_NEG:
    case OP_MUL: return simplify_sum(cx, e);
    case OP_DIV: return divisor_of(e, OP_DIV) ? simplify_quotient(cx, e, divisor_of(e, OP_DIV)) : e;
    case OP_MOD: return divisor_of(e, OP_MOD) ? simplify_remainder(cx, e, divisor_of(e, OP_MOD)) : e;
    case OP_MIN:
    case OP_MAX: return simplify_extreme(cx, e);
    case OP_LT:
    case OP_LE:
    case OP_GT:
    case OP_GE: return simplify_order(cx, e);
    default: return e;
    }
}

static struct expr *remember(struct context *cx, struct expr *e, struct expr *simplified)
{
    if (e->id <= cx->outer_exprs)
        forget_on_close(cx, &e->simplified);
    return e->simplified = simplified;
}

struct expr *simplify(struct context *cx, struct expr *e)
{
    if (!e->args.count)
        return e;
    if (e->simplified)
        return e->simplified;
    struct expr **args = NEW_ARRAY(cx, struct expr *, e->args.count);
    for (int i = 0; i < e->args.count; i++)
        args[i] = simplify(cx, e->args.at[i]);
    struct expr *rebuilt = remake_expr(cx, e, args);
    struct expr *result = simplify_node(cx, rebuilt);
    /* A read that was proved safe must stay provably so. */
    if (!interval_within(result->range, rebuilt->range))
        result = rebuilt;
    if (!result->simplified)
        remember(cx, result, result);
    return remember(cx, e, result);
}
