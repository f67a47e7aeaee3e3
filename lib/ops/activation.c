#include "lib/ops/activation.h"

#include <math.h>

/* Above this, 1 is lost beside a square, even in f64. */
static const double LARGE = 0x1p28;

struct expr *with_number(struct context *cx, enum opcode op, struct expr *x, double number)
{
    return make_binary(cx, op, x, make_float(cx, x->type, number));
}

static struct expr *from_number(struct context *cx, enum opcode op, double number, struct expr *x)
{
    return make_binary(cx, op, make_float(cx, x->type, number), x);
}

static struct expr *squared(struct context *cx, struct expr *x)
{
    return make_binary(cx, OP_MUL, x, x);
}

static struct expr *if_below(struct context *cx, struct expr *x, double bound, struct expr *yes,
                             struct expr *no)
{
    return make_select(cx, with_number(cx, OP_LT, x, bound), yes, no);
}

static struct expr *clamped(struct context *cx, struct expr *x, double least, double most)
{
    if (least > -INFINITY)
        x = with_number(cx, OP_MAXIMUM, x, least);
    return most < INFINITY ? with_number(cx, OP_MINIMUM, x, most) : x;
}

struct expr *leaky(struct context *cx, struct expr *x, struct expr *slope)
{
    return if_below(cx, x, 0, make_binary(cx, OP_MUL, x, slope), x);
}

static struct expr *sigmoid(struct context *cx, struct expr *x)
{
    struct expr *power = make_unary(cx, OP_EXP, make_unary(cx, OP_NEG, x));
    return from_number(cx, OP_DIV, 1, with_number(cx, OP_ADD, power, 1));
}

static struct expr *hard_sigmoid(struct context *cx, struct expr *x, double slope, double offset)
{
    return clamped(cx, with_number(cx, OP_ADD, with_number(cx, OP_MUL, x, slope), offset), 0, 1);
}

/* `x`, or `height * (exp(x / width) - 1)` below 0. */
static struct expr *exponential_unit(struct context *cx, struct expr *x, double height, double width)
{
    struct expr *power = make_unary(cx, OP_EXP, with_number(cx, OP_DIV, x, width));
    return if_below(cx, x, 0, with_number(cx, OP_MUL, with_number(cx, OP_SUB, power, 1), height), x);
}

/* `value` if `x` is above `bound`, else `otherwise`. */
static struct expr *if_above(struct context *cx, struct expr *x, double bound, struct expr *value,
                             struct expr *otherwise)
{
    return make_select(cx, with_number(cx, OP_GT, x, bound), value, otherwise);
}

static struct expr *shrunk(struct context *cx, struct expr *x, double band, double step)
{
    struct expr *upper = if_above(cx, x, band, with_number(cx, OP_SUB, x, step), make_int(cx, x->type, 0));
    return if_below(cx, x, -band, with_number(cx, OP_ADD, x, step), upper);
}

static struct expr *sign(struct context *cx, struct expr *x)
{
    return if_below(cx, x, 0, make_int(cx, x->type, -1), if_above(cx, x, 0, make_int(cx, x->type, 1), x));
}

/* `x * a / b`, where `a / b` tends to 1 as `x` vanishes, and then `near_one` is exactly 1. Both `a` and `b`
 * are made from `near_one`, so its rounding cancels. Far from 0 there is nothing to correct, and it is `a`.
 */
static struct expr *corrected(struct context *cx, struct expr *x, struct expr *near_one, struct expr *a,
                              struct expr *b)
{
    struct expr *scaled = make_binary(cx, OP_MUL, a, make_binary(cx, OP_DIV, x, b));
    struct expr *small = make_select(cx, with_number(cx, OP_EQ, near_one, 1), x, scaled);
    return if_below(cx, make_unary(cx, OP_ABS, x), 1, small, a);
}

static struct expr *exp_less_one(struct context *cx, struct expr *x)
{
    struct expr *u = make_unary(cx, OP_EXP, x);
    return corrected(cx, x, u, with_number(cx, OP_SUB, u, 1), make_unary(cx, OP_LOG, u));
}

static struct expr *log_of_one_more(struct context *cx, struct expr *x)
{
    struct expr *u = with_number(cx, OP_ADD, x, 1);
    return corrected(cx, x, u, make_unary(cx, OP_LOG, u), with_number(cx, OP_SUB, u, 1));
}

static struct expr *softplus(struct context *cx, struct expr *x)
{
    struct expr *tail = make_unary(cx, OP_EXP, make_unary(cx, OP_NEG, make_unary(cx, OP_ABS, x)));
    return make_binary(cx, OP_ADD, with_number(cx, OP_MAX, x, 0), log_of_one_more(cx, tail));
}

static struct expr *softsign(struct context *cx, struct expr *x)
{
    return make_binary(cx, OP_DIV, x, with_number(cx, OP_ADD, make_unary(cx, OP_ABS, x), 1));
}

/* The odd function that is `positive` above 0. */
static struct expr *odd(struct context *cx, struct expr *x,
                        struct expr *(*positive)(struct context *cx, struct expr *x))
{
    struct expr *size = positive(cx, make_unary(cx, OP_ABS, x));
    return if_below(cx, x, 0, make_unary(cx, OP_NEG, size), size);
}

/* The Taylor series, to the last bit for an angle of up to pi / 8. */
static struct expr *small_atan(struct context *cx, struct expr *x)
{
    struct expr *sum = make_int(cx, x->type, 0);
    for (int term = x->type == TYPE_F64 ? 20 : 9; term >= 0; term--)
        sum = from_number(cx, OP_SUB, 1.0 / (2 * term + 1), make_binary(cx, OP_MUL, sum, squared(cx, x)));
    return make_binary(cx, OP_MUL, x, sum);
}

/* Measures the angle from the nearest of 0, pi / 4 and pi / 2. */
static struct expr *positive_atan(struct context *cx, struct expr *x)
{
    double low = M_SQRT2 - 1;
    double high = M_SQRT2 + 1;
    struct expr *middle =
        make_binary(cx, OP_DIV, with_number(cx, OP_SUB, x, 1), with_number(cx, OP_ADD, x, 1));
    struct expr *rest =
        if_below(cx, x, low, x, if_below(cx, x, high, middle, from_number(cx, OP_DIV, -1, x)));
    struct expr *base =
        if_below(cx, x, high, make_float(cx, x->type, M_PI_4), make_float(cx, x->type, M_PI_2));
    return make_binary(cx, OP_ADD, if_below(cx, x, low, make_int(cx, x->type, 0), base),
                       small_atan(cx, rest));
}

/* `sqrt((1 - x) op (1 + x))` */
static struct expr *root_of_gaps(struct context *cx, enum opcode op, struct expr *x)
{
    return make_unary(cx, OP_SQRT,
                      make_binary(cx, op, from_number(cx, OP_SUB, 1, x), with_number(cx, OP_ADD, x, 1)));
}

static struct expr *positive_asin(struct context *cx, struct expr *x)
{
    return positive_atan(cx, make_binary(cx, OP_DIV, x, root_of_gaps(cx, OP_MUL, x)));
}

/* `(exp(x) op exp(-x)) / 2`, from the root of exp(x), which overflows later than the result. */
static struct expr *mean_of_powers(struct context *cx, enum opcode op, struct expr *x)
{
    struct expr *root = make_unary(cx, OP_EXP, with_number(cx, OP_MUL, x, 0.5));
    struct expr *half = make_binary(cx, OP_MUL, with_number(cx, OP_MUL, root, 0.5), root);
    return make_binary(cx, op, half, from_number(cx, OP_DIV, 0.25, half));
}

static struct expr *positive_sinh(struct context *cx, struct expr *x)
{
    struct expr *t = exp_less_one(cx, x);
    struct expr *twice =
        make_binary(cx, OP_ADD, t, make_binary(cx, OP_DIV, t, with_number(cx, OP_ADD, t, 1)));
    return if_below(cx, x, 1, with_number(cx, OP_MUL, twice, 0.5), mean_of_powers(cx, OP_SUB, x));
}

/* `log(1 + excess)`, where `1 + excess` tends to `2 * x`. */
static struct expr *hyperbolic_angle(struct context *cx, struct expr *x, struct expr *excess)
{
    return if_below(cx, x, LARGE, log_of_one_more(cx, excess),
                    with_number(cx, OP_ADD, make_unary(cx, OP_LOG, x), M_LN2));
}

static struct expr *positive_asinh(struct context *cx, struct expr *x)
{
    struct expr *root = make_unary(cx, OP_SQRT, with_number(cx, OP_ADD, squared(cx, x), 1));
    struct expr *root_less_one = make_binary(cx, OP_DIV, squared(cx, x), with_number(cx, OP_ADD, root, 1));
    return hyperbolic_angle(cx, x, make_binary(cx, OP_ADD, x, root_less_one));
}

static struct expr *inverse_cosh(struct context *cx, struct expr *x)
{
    struct expr *above = with_number(cx, OP_SUB, x, 1);
    struct expr *root = make_binary(cx, OP_MUL, make_unary(cx, OP_SQRT, above),
                                    make_unary(cx, OP_SQRT, with_number(cx, OP_ADD, x, 1)));
    return hyperbolic_angle(cx, x, make_binary(cx, OP_ADD, above, root));
}

static struct expr *positive_atanh(struct context *cx, struct expr *x)
{
    struct expr *excess =
        make_binary(cx, OP_DIV, with_number(cx, OP_MUL, x, 2), from_number(cx, OP_SUB, 1, x));
    return with_number(cx, OP_MUL, log_of_one_more(cx, excess), 0.5);
}

struct expr *activated(struct context *cx, struct expr *x, struct activation activation)
{
    double a = activation.a;
    double b = activation.b;
    switch (activation.kind) {
    case ACTIVATION_CLAMP: return clamped(cx, x, a, b);
    case ACTIVATION_LEAKY: return leaky(cx, x, make_float(cx, x->type, a));
    case ACTIVATION_SIGMOID: return sigmoid(cx, x);
    case ACTIVATION_HARD_SIGMOID: return hard_sigmoid(cx, x, a, b);
    case ACTIVATION_HARD_SWISH: return make_binary(cx, OP_MUL, x, hard_sigmoid(cx, x, 1.0 / 6, 0.5));
    case ACTIVATION_RECIPROCAL: return from_number(cx, OP_DIV, 1, x);
    case ACTIVATION_CEIL: return make_unary(cx, OP_NEG, make_unary(cx, OP_FLOOR, make_unary(cx, OP_NEG, x)));
    case ACTIVATION_ELU: return with_number(cx, OP_MUL, exponential_unit(cx, x, a, 1), b);
    case ACTIVATION_CELU: return exponential_unit(cx, x, a, a);
    case ACTIVATION_SOFTPLUS: return softplus(cx, x);
    case ACTIVATION_SOFTSIGN: return softsign(cx, x);
    case ACTIVATION_THRESHOLD: return if_above(cx, x, a, x, make_int(cx, x->type, 0));
    case ACTIVATION_SHRINK: return shrunk(cx, x, a, b);
    case ACTIVATION_SIGN: return sign(cx, x);
    case ACTIVATION_EXPM1: return exp_less_one(cx, x);
    case ACTIVATION_LOG1P: return log_of_one_more(cx, x);
    case ACTIVATION_TAN: return make_binary(cx, OP_DIV, make_unary(cx, OP_SIN, x), make_unary(cx, OP_COS, x));
    case ACTIVATION_ASIN: return odd(cx, x, positive_asin);
    case ACTIVATION_ACOS: return with_number(cx, OP_MUL, positive_atan(cx, root_of_gaps(cx, OP_DIV, x)), 2);
    case ACTIVATION_ATAN: return odd(cx, x, positive_atan);
    case ACTIVATION_SINH: return odd(cx, x, positive_sinh);
    case ACTIVATION_COSH: return mean_of_powers(cx, OP_ADD, make_unary(cx, OP_ABS, x));
    case ACTIVATION_ASINH: return odd(cx, x, positive_asinh);
    case ACTIVATION_ACOSH: return inverse_cosh(cx, x);
    case ACTIVATION_ATANH: return odd(cx, x, positive_atanh);
    }
    return x;
}
