/* `--requantise float`: multiplies in f32 wherever a fixed-point scaling ends in a byte. Each such result is
 * within 1 of the exact one. This changes what the source means, so the reference follows it too. */
#include "passes/passes.h"

#include "passes/analysis/rescale.h"

#include <math.h>

static struct expr *scaled(struct context *cx, const struct rescale *rescale, struct expr *real)
{
    union number *scales = NEW_ARRAY(cx, union number, rescale->count);
    for (int64_t i = 0; i < rescale->count; i++)
        scales[i].f = (float)ldexp((double)rescale->factors[i].multiplier, -31 - rescale->factors[i].shift);
    return make_binary(cx, OP_MUL, real, for_channel(cx, rescale, "scale", TYPE_F32, scales));
}

/* Whether an error in the last bits of the largest i32 is still a small part of one step. */
static bool hides_roundings(const struct rescale *rescale)
{
    enum { LEAST_SHIFT = 12 };
    for (int64_t i = 0; i < rescale->count; i++)
        if (rescale->factors[i].shift < LEAST_SHIFT)
            return false;
    return true;
}

/* A sum of two tensors first scales each of them. */
static struct expr *real_operand(struct context *cx, const struct rescale *rescale)
{
    struct expr *x = rescale->x;
    struct rescale parts[2];
    if ((!is_op(x, OP_ADD) && !is_op(x, OP_SUB)) || x->wraps || !hides_roundings(rescale) ||
        !find_bare_rescale(cx, x->args.at[0], &parts[0]) || !find_bare_rescale(cx, x->args.at[1], &parts[1]))
        return make_convert(cx, TYPE_F32, x);
    struct expr *first = scaled(cx, &parts[0], make_convert(cx, TYPE_F32, parts[0].x));
    return make_binary(cx, x->op, first, scaled(cx, &parts[1], make_convert(cx, TYPE_F32, parts[1].x)));
}

static struct expr *float_rescale(struct rewriter *rewriter, struct expr *e)
{
    struct context *cx = rewriter->cx;
    struct rescale rescale;
    if (!find_rescale(cx, e, &rescale))
        return e;
    struct expr *steps = make_unary(cx, OP_ROUND, scaled(cx, &rescale, real_operand(cx, &rescale)));
    steps = make_binary_int(cx, OP_MAX, make_binary_int(cx, OP_ADD, steps, rescale.zero), rescale.limits.lo);
    return make_convert(cx, e->type, make_binary_int(cx, OP_MIN, steps, rescale.limits.hi));
}

void requantise_in_floats(struct context *cx, struct program *program)
{
    struct rewriter rewriter = new_visitor(cx, float_rescale, NULL);
    EACH (stmt, stmt, program->body)
        rewrite_stmt(&rewriter, stmt);
}
