/* The interval of an integer expression, from those of its arguments. */
#include "ir/expr.h"

static struct interval hull(struct interval a, struct interval b)
{
    return (struct interval){min64(a.lo, b.lo), max64(a.hi, b.hi)};
}

/* False if the exact result does not fit 64 bits. */
static bool exact(enum opcode op, int64_t a, int64_t b, int64_t *result)
{
    switch (op) {
    case OP_ADD: return !__builtin_add_overflow(a, b, result);
    case OP_SUB: return !__builtin_sub_overflow(a, b, result);
    case OP_MUL: return !__builtin_mul_overflow(a, b, result);
    case OP_DIV: *result = floor_div(a, b); return a != INT64_MIN || b != -1;
    default: *result = a >> b; return true;
    }
}

/* For an operation that is monotonic in each argument, whose extremes therefore lie at the corners. */
static bool corners(enum opcode op, struct interval a, struct interval b, struct interval *range)
{
    for (int corner = 0; corner < 4; corner++) {
        int64_t value;
        if (!exact(op, corner & 1 ? a.hi : a.lo, corner & 2 ? b.hi : b.lo, &value))
            return false;
        struct interval point = {value, value};
        *range = corner ? hull(*range, point) : point;
    }
    return true;
}

static bool quotient(struct interval a, struct interval b, struct interval *range)
{
    if (b.lo > 0 || b.hi < 0)
        return corners(OP_DIV, a, b, range);
    struct interval below = {0, 0};
    struct interval above = {0, 0};
    if (b.lo < 0 && !corners(OP_DIV, a, (struct interval){b.lo, -1}, &below))
        return false;
    if (b.hi > 0)
        corners(OP_DIV, a, (struct interval){1, b.hi}, &above);
    *range = hull(hull(below, above), (struct interval){0, 0});
    return true;
}

static struct interval remainder_range(struct interval a, struct interval b)
{
    if (b.lo > 0 && b.lo == b.hi && floor_div(a.lo, b.lo) == floor_div(a.hi, b.lo))
        return (struct interval){floor_mod(a.lo, b.lo), floor_mod(a.hi, b.lo)};
    struct interval range = {b.lo < 0 ? b.lo + 1 : 0, b.hi > 0 ? b.hi - 1 : 0};
    if (a.lo >= 0)
        range.hi = min64(range.hi, a.hi);
    return range;
}

static struct interval masked(struct interval a, struct interval b, struct interval whole)
{
    if (a.lo < 0 && b.lo < 0)
        return whole;
    return (struct interval){0, min64(a.lo >= 0 ? a.hi : INT64_MAX, b.lo >= 0 ? b.hi : INT64_MAX)};
}

static bool magnitude(struct interval a, struct interval *range)
{
    if (a.lo == INT64_MIN)
        return false;
    *range = (struct interval){max64(0, max64(a.lo, -a.hi)), max64(a.hi, -a.lo)};
    return true;
}

/* Narrows `range`, which starts as the type's, to the exact results. False if they overflow 64 bits. */
static bool applied_range(const struct expr *e, struct interval *range)
{
    struct interval a = e->args.at[0]->range;
    struct interval b = e->args.at[e->args.count > 1]->range;
    struct interval counts = {0, 8 * scalar_bytes(e->type) - 1};
    switch (e->op) {
    case OP_ADD:
    case OP_SUB:
    case OP_MUL: return corners(e->op, a, b, range);
    case OP_DOT: return corners(OP_MUL, a, b, range);
    case OP_NEG: return corners(OP_SUB, (struct interval){0, 0}, a, range);
    case OP_DIV: return quotient(a, b, range);
    case OP_SHR: return corners(OP_SHR, a, interval_within(b, counts) ? b : counts, range);
    case OP_ABS: return magnitude(a, range);
    case OP_SHL: return false;
    case OP_MOD: *range = remainder_range(a, b); break;
    case OP_AND: *range = masked(a, b, *range); break;
    case OP_MIN: *range = (struct interval){min64(a.lo, b.lo), min64(a.hi, b.hi)}; break;
    case OP_MAX: *range = (struct interval){max64(a.lo, b.lo), max64(a.hi, b.hi)}; break;
    case OP_SELECT: *range = hull(b, e->args.at[2]->range); break;
    case OP_CONVERT:
    case OP_BROADCAST:
    case OP_SWIZZLE:
        if (!is_float(e->args.at[0]->type))
            *range = a;
        break;
    default: break;
    }
    return true;
}

void derive_interval(struct expr *e)
{
    struct interval whole = scalar_range(e->type);
    e->range = whole;
    e->wraps = false;
    if (e->kind == EXPR_CONST && !is_float(e->type))
        e->range = (struct interval){e->value.i, e->value.i};
    else if (e->kind == EXPR_VAR)
        e->range = e->var->range;
    else if (e->kind == EXPR_APPLY && is_integer(e->type))
        e->wraps = !applied_range(e, &e->range) || !interval_within(e->range, whole);
    if (e->wraps)
        e->range = whole;
}
