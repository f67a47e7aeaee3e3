#include "lib/ops/sequential/fixed_functions.h"

#include <math.h>

/* The reciprocal is worked out with two whole bits. */
enum { RECIPROCAL_BITS = 2, NEWTON_STEPS = 3 };

struct expr *shifted_down(struct context *cx, struct expr *x, int bits)
{
    struct expr *is_negative = make_convert(cx, TYPE_I32, make_binary_int(cx, OP_LT, x, 0));
    struct expr *nudged =
        make_binary(cx, OP_SUB, make_binary_int(cx, OP_ADD, x, 1 << (bits - 1)), is_negative);
    return make_binary_int(cx, OP_SHR, nudged, bits);
}

struct expr *saturated(struct context *cx, struct expr *x)
{
    return make_clamp(cx, x, make_index(cx, INT16_MIN), make_index(cx, INT16_MAX));
}

static struct expr *shifted_up(struct context *cx, struct expr *x, int bits)
{
    return saturated(cx, make_binary_int(cx, OP_MUL, x, 1 << bits));
}

static struct expr *number(struct context *cx, double value, int whole_bits)
{
    return make_index(cx, min64(INT16_MAX, llround(ldexp(value, FRACTION_BITS - whole_bits))));
}

/* It has the whole bits of both. Halves go up. */
static struct expr *times(struct context *cx, struct expr *a, struct expr *b)
{
    struct expr *nudged =
        make_binary_int(cx, OP_ADD, make_binary(cx, OP_MUL, a, b), 1 << (FRACTION_BITS - 1));
    return make_binary_int(cx, OP_SHR, nudged, FRACTION_BITS);
}

static struct expr *plus(struct context *cx, struct expr *a, struct expr *b)
{
    return make_binary(cx, OP_ADD, a, b);
}

/* From -1/4 up to 0, by four terms of the series about the middle. */
static struct expr *exp_near_zero(struct context *cx, struct expr *x)
{
    struct expr *gap = plus(cx, x, number(cx, 1.0 / 8, 0));
    struct expr *square = times(cx, gap, gap);
    struct expr *higher = plus(cx, shifted_down(cx, times(cx, square, square), 2), times(cx, square, gap));
    struct expr *curve = shifted_down(cx, plus(cx, times(cx, higher, number(cx, 1.0 / 3, 0)), square), 1);
    struct expr *middle = number(cx, exp(-1.0 / 8), 0);
    return saturated(cx, plus(cx, middle, times(cx, middle, plus(cx, gap, curve))));
}

/* Of minus the size of `x`, which is not 0. Each bit of its whole quarters stands for one factor. */
static struct expr *falling_exp(struct context *cx, struct expr *x, int whole_bits)
{
    enum { QUARTER = -2 };
    int fraction = FRACTION_BITS - whole_bits;
    int64_t quarter = 1 << (fraction + QUARTER);
    x = make_unary(cx, OP_NEG, make_unary(cx, OP_ABS, x));
    struct expr *near = make_binary_int(cx, OP_SUB, make_binary_int(cx, OP_AND, x, quarter - 1), quarter);
    struct expr *quarters = make_binary(cx, OP_SUB, near, x);
    struct expr *power = exp_near_zero(cx, shifted_up(cx, near, whole_bits));
    for (int bit = QUARTER; bit < whole_bits; bit++) {
        struct expr *is_set =
            make_binary_int(cx, OP_NE, make_binary_int(cx, OP_AND, quarters, 1 << (fraction + bit)), 0);
        power = make_select(cx, is_set, times(cx, power, number(cx, exp(-ldexp(1, bit)), 0)), power);
    }
    return power;
}

/* 2 / (1 + x), by Newton's method. */
static struct expr *twice_reciprocal(struct context *cx, struct expr *x)
{
    struct expr *half = make_binary_int(cx, OP_SHR, make_binary_int(cx, OP_ADD, x, 1 << FRACTION_BITS), 1);
    struct expr *guess = plus(cx, number(cx, 48.0 / 17, RECIPROCAL_BITS),
                              times(cx, half, number(cx, -32.0 / 17, RECIPROCAL_BITS)));
    for (int step = 0; step < NEWTON_STEPS; step++) {
        struct expr *error = make_binary(cx, OP_SUB, number(cx, 1, RECIPROCAL_BITS), times(cx, half, guess));
        guess = plus(cx, guess, shifted_up(cx, times(cx, guess, error), RECIPROCAL_BITS));
    }
    return guess;
}

static struct expr *by_sign(struct context *cx, struct expr *x, struct expr *below, double at_zero,
                            struct expr *above)
{
    return make_select(cx, make_binary_int(cx, OP_EQ, x, 0), number(cx, at_zero, 0),
                       make_select(cx, make_binary_int(cx, OP_LT, x, 0), below, above));
}

struct expr *fixed_logistic(struct context *cx, struct expr *x, int whole_bits)
{
    struct expr *upper =
        shifted_up(cx, twice_reciprocal(cx, falling_exp(cx, x, whole_bits)), RECIPROCAL_BITS - 1);
    return by_sign(cx, x, make_binary(cx, OP_SUB, number(cx, 1, 0), upper), 0.5, upper);
}

/* One more whole bit doubles `x`. */
struct expr *fixed_tanh(struct context *cx, struct expr *x, int whole_bits)
{
    struct expr *twice = twice_reciprocal(cx, falling_exp(cx, x, whole_bits + 1));
    struct expr *upper =
        shifted_up(cx, make_binary(cx, OP_SUB, twice, number(cx, 1, RECIPROCAL_BITS)), RECIPROCAL_BITS);
    return by_sign(cx, x, make_unary(cx, OP_NEG, upper), 0, upper);
}
