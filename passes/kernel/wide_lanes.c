#include "passes/kernel/wide_lanes.h"

#include "ir/table.h"

struct half {
    struct context *cx;
    bool odd;
    struct table done;
};

static struct expr *half_of(struct half *h, struct expr *e);

static struct expr *every_other_lane(const struct half *h, struct expr *e)
{
    int sources[MAX_LANES];
    for (int lane = 0; lane < e->lanes / 2; lane++)
        sources[lane] = 2 * lane + h->odd;
    return make_swizzle(h->cx, e, e->lanes / 2, sources);
}

static struct expr *widened_half(const struct half *h, struct expr *narrow)
{
    if (narrow->kind == EXPR_CONST || is_op(narrow, OP_BROADCAST))
        return make_convert(h->cx, TYPE_I64, every_other_lane(h, narrow));
    struct expr *pairs = make_bitcast(h->cx, TYPE_I64, narrow);
    return make_binary_int(h->cx, OP_SHR, h->odd ? pairs : make_binary_int(h->cx, OP_SHL, pairs, 32), 32);
}

static struct expr *compute_half(struct half *h, struct expr *e)
{
    if (e->type == TYPE_I32)
        return widened_half(h, e);
    if (is_op(e, OP_CONVERT) && e->args.at[0]->type == TYPE_I32)
        return half_of(h, e->args.at[0]);
    if (e->type != TYPE_I64 || e->kind != EXPR_APPLY || e->args.count != 2 ||
        opcode_info(e->op)->notation == NOTATION_KERNEL)
        return every_other_lane(h, e);
    struct expr *left = half_of(h, e->args.at[0]);
    return make_binary(h->cx, e->op, left, half_of(h, e->args.at[1]));
}

/* An i32, such as a shift's count, comes back widened. */
static struct expr *half_of(struct half *h, struct expr *e)
{
    if (!table_get(&h->done, e))
        table_put(&h->done, e, compute_half(h, e));
    return table_get(&h->done, e);
}

struct expr *narrow_by_parity(struct context *cx, struct expr *wide)
{
    struct expr *even = half_of(&(struct half){cx, false, {cx}}, wide);
    struct expr *odd = half_of(&(struct half){cx, true, {cx}}, wide);
    struct expr *pairs = make_binary(cx, OP_OR, make_binary_int(cx, OP_AND, even, UINT32_MAX),
                                     make_binary_int(cx, OP_SHL, odd, 32));
    return pairs->kind == EXPR_CONST ? make_convert(cx, TYPE_I32, wide) : make_bitcast(cx, TYPE_I32, pairs);
}
