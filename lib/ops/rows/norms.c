#include "lib/ops/rows/norms.h"

#include "lib/ops/pointwise.h"
#include "lib/ops/view.h"

#include <math.h>

/* An integer is exact only in f64. */
static struct var *as_real(const struct layer *layer, struct var *input)
{
    require_types(layer, input, ON_NUMBER);
    return build_cast(layer, input, is_float(input->type) ? working_type(input->type) : TYPE_F64);
}

struct var *build_absolute_power(const struct layer *layer, struct var *input, int64_t p)
{
    struct context *cx = layer->cx;
    require_types(layer, input, p > 2 ? ON_FLOAT : ON_NUMBER);
    struct point point = begin_point(layer, ARRAYS(input));
    struct expr *x = point.operands[0];
    struct expr *size = make_unary(cx, OP_ABS, x);
    return add_map(layer, point.axes,
                   p == 1   ? size
                   : p == 2 ? make_binary(cx, OP_MUL, x, x)
                            : make_binary_int(cx, OP_POW, size, p));
}

struct var *build_root(const struct layer *layer, struct var *input, int64_t p)
{
    if (p == 1)
        return input;
    struct point point = begin_point(layer, ARRAYS(as_real(layer, input)));
    return end_point(layer, point,
                     p == 2 ? make_unary(layer->cx, OP_SQRT, point.operands[0])
                            : with_number(layer->cx, OP_POW, point.operands[0], 1 / (double)p));
}

struct var *build_sum_of_squares(const struct layer *layer, struct var *input, struct reduced reduced)
{
    struct var *squares = build_absolute_power(layer, input, 2);
    return build_cast(layer, build_reduce(layer, OP_ADD, squares, reduced), input->type);
}

static struct var *wide_norm(const struct layer *layer, struct var *input, struct reduced reduced, int64_t p)
{
    struct var *powers = build_absolute_power(layer, p > 1 ? as_real(layer, input) : input, p);
    return build_root(layer, build_reduce(layer, OP_ADD, powers, reduced), p);
}

struct var *build_norm(const struct layer *layer, struct var *input, struct reduced reduced, int64_t p)
{
    return build_cast(layer, wide_norm(layer, input, reduced, p), input->type);
}

struct var *build_log_sum(const struct layer *layer, struct var *input, struct reduced reduced)
{
    struct var *sums = build_reduce(layer, OP_ADD, as_real(layer, input), reduced);
    return build_cast(layer, build_unary(layer, OP_LOG, sums), input->type);
}

/* The largest element of each row, which is taken off before `exp`. An infinite one would leave NaN. */
static struct var *finite_peaks(const struct layer *layer, struct var *real, struct reduced reduced)
{
    struct context *cx = layer->cx;
    struct point point = begin_point(layer, ARRAYS(build_reduce(layer, OP_MAX, real, reduced)));
    struct expr *peak = point.operands[0];
    struct expr *is_finite = with_number(cx, OP_LT, make_unary(cx, OP_ABS, peak), INFINITY);
    return end_point(layer, point, make_select(cx, is_finite, peak, make_int(cx, peak->type, 0)));
}

/* The sum of `exp(real - peaks)` over the elements that are their row's peak, or over the others. */
static struct var *sum_of_powers(const struct layer *layer, struct var *real, struct var *peaks,
                                 uint32_t axes, bool of_peaks)
{
    struct context *cx = layer->cx;
    struct point point = begin_point(layer, ARRAYS(real, peaks));
    struct expr *gap = make_binary(cx, OP_SUB, point.operands[0], point.operands[1]);
    struct expr *is_peak = with_number(cx, OP_EQ, gap, 0);
    struct expr *power =
        of_peaks ? is_peak
                 : make_select(cx, is_peak, make_int(cx, gap->type, 0), make_unary(cx, OP_EXP, gap));
    return build_reduce(layer, OP_ADD, end_point(layer, point, power), (struct reduced){axes, true});
}

/* `log(sum(exp(real - peaks)))`. A peak's own 1 stays out of the sum, where it would swamp small terms. */
static struct var *log_sum_below(const struct layer *layer, struct var *real, struct var *peaks,
                                 uint32_t axes)
{
    struct context *cx = layer->cx;
    struct var *ties = sum_of_powers(layer, real, peaks, axes, true);
    struct point point = begin_point(layer, ARRAYS(ties, sum_of_powers(layer, real, peaks, axes, false)));
    struct expr *excess =
        make_binary(cx, OP_ADD, with_number(cx, OP_SUB, point.operands[0], 1), point.operands[1]);
    return end_point(layer, point, activated(cx, excess, (struct activation){ACTIVATION_LOG1P}));
}

struct var *build_log_sum_exp(const struct layer *layer, struct var *input, struct reduced reduced)
{
    struct var *real = as_real(layer, input);
    struct reduced kept = {reduced.axes, true};
    struct var *peaks = finite_peaks(layer, real, kept);
    struct var *sums =
        build_binary(layer, OP_ADD, ARRAYS(peaks, log_sum_below(layer, real, peaks, kept.axes)));
    return build_cast(layer, build_reshape(layer, sums, reduced_shape(layer->cx, input->shape, reduced)),
                      input->type);
}

struct var *build_log_softmax(const struct layer *layer, struct var *input, uint32_t axes)
{
    require_types(layer, input, ON_FLOAT);
    struct var *real = as_real(layer, input);
    struct var *peaks = build_reduce(layer, OP_MAX, real, (struct reduced){axes, true});
    struct var *logs =
        build_binary(layer, OP_SUB, ARRAYS(real, peaks, log_sum_below(layer, real, peaks, axes)));
    return build_cast(layer, logs, input->type);
}

struct var *build_lp_normalised(const struct layer *layer, struct var *input, uint32_t axes, int64_t p,
                                double least_norm)
{
    struct context *cx = layer->cx;
    require_types(layer, input, ON_FLOAT);
    struct point point = begin_point(layer, ARRAYS(wide_norm(layer, input, (struct reduced){axes, true}, p)));
    struct expr *norm = point.operands[0];
    norm = least_norm > 0
               ? with_number(cx, OP_MAXIMUM, norm, least_norm)
               : make_select(cx, with_number(cx, OP_EQ, norm, 0), make_int(cx, norm->type, 1), norm);
    struct var *gains =
        end_point(layer, point, activated(cx, norm, (struct activation){ACTIVATION_RECIPROCAL}));
    point = begin_point(layer, ARRAYS(input, gains));
    return end_point(layer, point, make_binary(cx, OP_MUL, point.operands[0], point.operands[1]));
}

struct var *build_hardmax(const struct layer *layer, struct var *input, int axis)
{
    require_types(layer, input, ON_FLOAT);
    struct var *first = build_arg_extreme(layer, OP_MAX, input, (struct reduced){1U << axis, true}, false);
    struct point point = begin_point(layer, ARRAYS(input, first));
    return end_point(
        layer, point,
        make_binary(layer->cx, OP_EQ, make_var(layer->cx, point.axes.at[axis]), point.operands[1]));
}

struct var *build_local_response_norm(const struct layer *layer, struct var *input,
                                      struct local_response norm)
{
    struct context *cx = layer->cx;
    require_types(layer, input, ON_FLOAT);
    if (min64(norm.before, norm.after) < 0)
        refuse_layer(layer, "its window has a negative size");
    struct point point = begin_point(layer, ARRAYS(input));
    int64_t last = input->shape.at[norm.axis] - 1;
    int64_t before = min64(norm.before, last);
    struct var *tap = new_axis(cx, "r", before + 1 + min64(norm.after, last), ROLE_SERIAL);
    struct exprs at = make_vars(cx, point.axes);
    at.at[norm.axis] =
        make_binary(cx, OP_ADD, make_binary_int(cx, OP_SUB, at.at[norm.axis], before), make_var(cx, tap));
    struct expr *neighbour = widened(cx, make_read(cx, input, at, NULL));
    struct stmts body = {0};
    struct expr *sum =
        add_fold(cx, &body, OP_ADD, one_var(cx, tap), make_binary(cx, OP_MUL, neighbour, neighbour));
    struct expr *base = with_number(cx, OP_ADD, with_number(cx, OP_MUL, sum, norm.alpha), norm.bias);
    struct expr *value =
        make_binary(cx, OP_MUL, point.operands[0], with_number(cx, OP_POW, base, -norm.beta));
    return add_nest(layer, point.axes, body, make_convert(cx, input->type, value));
}
