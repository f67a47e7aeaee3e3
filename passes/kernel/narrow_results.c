/* Shortens a GPU's way from an f32 to a narrow result, which stays the same. What can be done in halves is
 * done two at a time, and a sum's own rounding gives a byte.
 * Runs after `watch-overflow`, which must see a value as the program narrows it, after its clamp. */
#include "passes/passes.h"

#include "passes/analysis/halves.h"

#include <math.h>

/* Rounding keeps the order of values, so it may come before a clamp. And f32 is so much wider than a half
 * that it does not change how the sum of two rounds. */
static struct expr *as_half(struct context *cx, struct expr *e)
{
    if (is_widened_half(e))
        return e->args.at[0];
    bool clamps = e->kind == EXPR_APPLY && is_extreme(e->op) && e->args.at[1]->kind == EXPR_CONST;
    if (!clamps && !(is_op(e, OP_ADD) && is_widened_half(e->args.at[0]) && is_widened_half(e->args.at[1])))
        return make_convert(cx, TYPE_F16, e);
    struct expr *first = as_half(cx, e->args.at[0]);
    return make_binary(cx, e->op, first, as_half(cx, e->args.at[1]));
}

/* If `*e` is `op` of something and a small whole number, leaves the something. */
static bool take_whole_number(struct expr **e, enum opcode op, int64_t *number)
{
    const struct expr *operand = is_op(*e, op) ? (*e)->args.at[1] : NULL;
    if (!operand || operand->kind != EXPR_CONST || !(fabs(operand->value.f) <= UINT16_MAX) ||
        operand->value.f != floor(operand->value.f))
        return false;
    *number = (int64_t)operand->value.f;
    *e = (*e)->args.at[0];
    return true;
}

/* Adding 1.5 * 2^23 rounds a small value into the low bits. An odd number in that sum would turn its ties. */
static struct expr *as_byte(struct context *cx, struct expr *conversion)
{
    enum { ROUNDER = 3 << 22 };
    struct expr *e = conversion->args.at[0];
    struct interval limits;
    int64_t zero = 0;
    if (!take_whole_number(&e, OP_MIN, &limits.hi) || !take_whole_number(&e, OP_MAX, &limits.lo) ||
        limits.lo > limits.hi || !interval_within(limits, scalar_range(conversion->type)))
        return conversion;
    take_whole_number(&e, OP_ADD, &zero);
    if (!is_op(e, OP_ROUND))
        return conversion;
    e = make_binary_int(cx, OP_MAX, e->args.at[0], limits.lo - zero);
    e = make_binary_int(cx, OP_MIN, e, limits.hi - zero);
    e = make_bitcast(cx, TYPE_I32, make_binary_int(cx, OP_ADD, e, ROUNDER + zero - floor_mod(zero, 2)));
    return make_convert(cx, conversion->type, make_binary_int(cx, OP_ADD, e, floor_mod(zero, 2)));
}

static struct expr *narrow(struct rewriter *rewriter, struct expr *e)
{
    const struct kernel *kernel = rewriter->data;
    if (!is_op(e, OP_CONVERT) || e->args.at[0]->type != TYPE_F32)
        return e;
    if (e->type == TYPE_F16 && kernel->has_half_registers)
        return as_half(rewriter->cx, e->args.at[0]);
    return e->type == TYPE_I8 || e->type == TYPE_U8 ? as_byte(rewriter->cx, e) : e;
}

void pass_narrow_results(struct compilation *c, struct kernel *kernel)
{
    if (c->options.target.machine->computes_in_lanes)
        return;
    struct rewriter rewriter = new_visitor(c->cx, narrow, kernel);
    kernel->body = rewrite_steps(&rewriter, kernel->body);
}
