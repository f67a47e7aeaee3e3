#include "lib/ops/sampling/taps.h"

#include "lib/ops/activation.h"

enum { FARTHEST = 1 << 30, MAX_READS = 256 };

/* Keys' kernel with a slope of -0.75, for a `distance` of up to 1, or else from 1 to 2. */
static struct expr *cubic_weight(struct context *cx, struct expr *distance, bool is_near)
{
    static const double coefficients[2][4] = {{-0.75, 3.75, -6, 3}, {1.25, -2.25, 0, 1}};
    struct expr *sum = make_int(cx, distance->type, 0);
    for (int i = 0; i < 4; i++)
        sum = with_number(cx, OP_ADD, make_binary(cx, OP_MUL, sum, distance), coefficients[is_near][i]);
    return sum;
}

struct taps taps_around(struct context *cx, struct expr *position, enum interpolation interpolation)
{
    struct expr *one = make_int(cx, position->type, 1);
    position = with_number(cx, OP_MIN, with_number(cx, OP_MAX, position, -FARTHEST), FARTHEST);
    struct expr *whole = make_unary(cx, interpolation == INTERPOLATE_NEAREST ? OP_ROUND : OP_FLOOR, position);
    /* A conversion has no interval, and without one the sums below could wrap. */
    struct expr *base = make_clamp(cx, make_convert(cx, TYPE_I32, whole), make_index(cx, -FARTHEST),
                                   make_index(cx, FARTHEST));
    struct expr *past = make_binary(cx, OP_SUB, position, whole);
    struct expr *short_of = make_binary(cx, OP_SUB, one, past);
    struct taps taps = {interpolation,
                        .weights = {interpolation == INTERPOLATE_NEAREST ? one : short_of, past}};
    if (interpolation == INTERPOLATE_CUBIC) {
        taps.weights[0] = cubic_weight(cx, make_binary(cx, OP_ADD, past, one), false);
        taps.weights[1] = cubic_weight(cx, past, true);
        taps.weights[2] = cubic_weight(cx, short_of, true);
        taps.weights[3] = cubic_weight(cx, make_binary(cx, OP_ADD, short_of, one), false);
    }
    for (int i = 0; i < taps.count; i++)
        taps.at[i] = make_binary_int(cx, OP_ADD, base, i - (taps.count - 1) / 2);
    return taps;
}

struct expr *interpolated(const struct layer *layer, enum opcode op, struct var *input, struct expr *batch,
                          struct expr *channel, const struct taps *taps)
{
    struct context *cx = layer->cx;
    int rank = input->shape.count - 2;
    int64_t reads = 1;
    for (int d = 0; d < rank; d++)
        reads *= taps[d].count;
    if (reads > MAX_READS)
        fail_layer(layer, FAULT_UNSUPPORTED, "a sample is over the limit of %d elements", MAX_READS);
    struct expr *total = NULL;
    for (int read = 0; read < reads; read++) {
        struct exprs indices = one_expr(cx, batch);
        PUSH(cx, indices, channel);
        struct expr *weight = make_int(cx, taps->weights[0]->type, 1);
        for (int d = 0, rest = read; d < rank; rest /= taps[d++].count) {
            PUSH(cx, indices, taps[d].at[rest % taps[d].count]);
            weight = make_binary(cx, OP_MUL, weight, taps[d].weights[rest % taps[d].count]);
        }
        struct expr *element = widened(cx, make_read(cx, input, indices, NULL));
        struct expr *term = make_binary(cx, OP_MUL, element, make_convert(cx, element->type, weight));
        total = total ? make_binary(cx, op, total, term) : term;
    }
    return total;
}
