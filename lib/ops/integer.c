#include "lib/ops/integer.h"

#include "lib/ops/pointwise.h"

#include <math.h>

static int64_t within(struct interval limits, double value)
{
    return (int64_t)fmin(fmax(value, (double)limits.lo), (double)limits.hi);
}

struct coding limited(struct coding coding, double least, double most)
{
    coding.limits =
        (struct interval){within(coding.limits, coding.zero + round((double)((float)least / coding.scale))),
                          within(coding.limits, coding.zero + round((double)((float)most / coding.scale)))};
    return coding;
}

static struct expr *steps_of(struct context *cx, struct expr *value, struct coding coding)
{
    return make_binary_int(cx, OP_SUB, make_convert(cx, TYPE_I32, value), coding.zero);
}

static struct expr *bounded(struct context *cx, struct expr *value, struct interval limits)
{
    return make_clamp(cx, value, make_int(cx, value->type, limits.lo), make_int(cx, value->type, limits.hi));
}

static struct var *end_in_steps(const struct layer *layer, struct point point, struct expr *steps,
                                struct coding output)
{
    point.type = output.type;
    return end_point(
        layer, point,
        bounded(layer->cx, make_binary_int(layer->cx, OP_ADD, steps, output.zero), output.limits));
}

static struct expr *times(struct context *cx, struct expr *x, double factor)
{
    return multiply_fixed(cx, x, fixed_point_of(cx, factor));
}

static struct expr *by_sign(struct context *cx, struct expr *x, struct expr *negative, struct expr *otherwise)
{
    return make_select(cx, make_binary_int(cx, OP_LT, x, 0), negative, otherwise);
}

struct var *build_decode(const struct layer *layer, struct coded input)
{
    struct context *cx = layer->cx;
    struct point point = begin_point(layer, ARRAYS(input.array));
    struct expr *steps = make_convert(cx, TYPE_F32, steps_of(cx, point.operands[0], input.coding));
    return add_map(layer, point.axes,
                   make_binary(cx, OP_MUL, steps, make_float(cx, TYPE_F32, input.coding.scale)));
}

struct var *build_encode(const struct layer *layer, struct var *input, struct coding output)
{
    struct context *cx = layer->cx;
    struct point point = begin_point(layer, ARRAYS(input));
    struct expr *real = make_binary(cx, OP_DIV, make_convert(cx, TYPE_F32, point.operands[0]),
                                    make_float(cx, TYPE_F32, output.scale));
    /* Twice the size, truncated, is odd just where the size must round up. Adding a half would round too. */
    struct expr *size = make_binary_int(cx, OP_MIN, make_unary(cx, OP_ABS, real), 1 << 20);
    struct expr *halves = make_convert(cx, TYPE_I32, make_binary_int(cx, OP_MUL, size, 2));
    size = make_binary_int(cx, OP_SHR, make_binary_int(cx, OP_ADD, halves, 1), 1);
    return end_in_steps(layer, point, by_sign(cx, real, make_unary(cx, OP_NEG, size), size), output);
}

struct var *build_rescale(const struct layer *layer, struct coded input, double factor,
                          double negative_factor, struct coding output)
{
    struct context *cx = layer->cx;
    struct point point = begin_point(layer, ARRAYS(input.array));
    struct expr *steps = steps_of(cx, point.operands[0], input.coding);
    if (factor == 1 && negative_factor == 1)
        return end_in_steps(layer, point, steps, output);
    struct expr *negative =
        times(cx, negative_factor < 0 ? make_unary(cx, OP_NEG, steps) : steps, fabs(negative_factor));
    return end_in_steps(layer, point, by_sign(cx, steps, negative, times(cx, steps, factor)), output);
}

/* Brings both operands to steps of the returned size. */
static double share_steps(struct context *cx, struct point point, struct coded a, struct coded b, int bits)
{
    double common = 2.0 * fmaxf(a.coding.scale, b.coding.scale);
    for (int i = 0; i < 2; i++) {
        struct coding coding = i ? b.coding : a.coding;
        struct expr *fine = make_binary_int(cx, OP_MUL, steps_of(cx, point.operands[i], coding), 1 << bits);
        /* The larger scale is halved, which rounds nothing. */
        point.operands[i] = 2.0 * coding.scale == common ? make_binary_int(cx, OP_SHR, fine, 1)
                                                         : times(cx, fine, coding.scale / common);
    }
    return ldexp(common, -bits);
}

struct var *build_coded_binary(const struct layer *layer, enum opcode op, struct coded a, struct coded b,
                               struct coding output)
{
    struct context *cx = layer->cx;
    struct point point = begin_point(layer, ARRAYS(a.array, b.array));
    double factor = a.coding.scale * b.coding.scale / output.scale;
    if (op == OP_MUL) {
        point.operands[0] = steps_of(cx, point.operands[0], a.coding);
        point.operands[1] = steps_of(cx, point.operands[1], b.coding);
    } else {
        factor = share_steps(cx, point, a, b, 20) / output.scale;
    }
    return end_in_steps(layer, point,
                        times(cx, make_binary(cx, op, point.operands[0], point.operands[1]), factor), output);
}

struct var *build_coded_squared_difference(const struct layer *layer, struct coded a, struct coded b,
                                           struct coding output)
{
    struct context *cx = layer->cx;
    struct point point = begin_point(layer, ARRAYS(a.array, b.array));
    double step = share_steps(cx, point, a, b, 7);
    struct expr *gap = make_binary(cx, OP_SUB, point.operands[0], point.operands[1]);
    return end_in_steps(layer, point,
                        times(cx, make_binary(cx, OP_MUL, gap, gap), step * step / output.scale), output);
}

struct var *build_coded_comparison(const struct layer *layer, enum opcode op, struct coded a, struct coded b)
{
    struct context *cx = layer->cx;
    struct point point = begin_point(layer, ARRAYS(a.array, b.array));
    for (int i = 0; i < 2; i++) {
        struct coding coding = i ? b.coding : a.coding;
        point.operands[i] = times(
            cx, make_binary_int(cx, OP_MUL, steps_of(cx, point.operands[i], coding), 256), coding.scale);
    }
    return add_map(layer, point.axes, make_binary(cx, op, point.operands[0], point.operands[1]));
}

struct var *build_coded_prelu(const struct layer *layer, struct coded input, struct coded slope,
                              struct coding output)
{
    struct context *cx = layer->cx;
    struct point point = begin_point(layer, ARRAYS(input.array, slope.array));
    struct expr *steps = steps_of(cx, point.operands[0], input.coding);
    struct expr *sloped = make_binary(cx, OP_MUL, steps, steps_of(cx, point.operands[1], slope.coding));
    struct expr *negative = times(cx, sloped, input.coding.scale * slope.coding.scale / output.scale);
    return end_in_steps(layer, point,
                        by_sign(cx, steps, negative, times(cx, steps, input.coding.scale / output.scale)),
                        output);
}

static struct expr *rounded_shift(struct context *cx, struct expr *x, int bits)
{
    if (!bits)
        return x;
    struct expr *nudge =
        make_binary_int(cx, OP_ADD, make_binary_int(cx, OP_SHR, x, 31), (int64_t)1 << (bits - 1));
    return make_binary_int(cx, OP_SHR, make_binary(cx, OP_ADD, x, nudge), bits);
}

/* The rounded high half of a product with the top 16 bits of the multiplier. */
static struct expr *times_short(struct context *cx, struct expr *x, struct fixed_point factor)
{
    int64_t multiplier = min64(INT16_MAX, ((int64_t)factor.multiplier + (1 << 15)) >> 16);
    return make_binary_int(
        cx, OP_SHR, make_binary_int(cx, OP_ADD, make_binary_int(cx, OP_MUL, x, multiplier), 1 << 14), 15);
}

static struct expr *saturating_shift(struct context *cx, struct expr *x, int bits)
{
    return bounded(cx, make_binary_int(cx, OP_MUL, x, (int64_t)1 << min64(bits, 15)), scalar_range(TYPE_I16));
}

/* In 16-bit fixed point: the input on the output's scale, times a gate that runs from 0 at -3 to 1 at 3. */
struct var *build_coded_hard_swish(const struct layer *layer, struct coded input, struct coding output)
{
    struct context *cx = layer->cx;
    float fine_scale = input.coding.scale / 128;
    struct fixed_point to_output = fixed_point_of(cx, fine_scale / output.scale);
    struct fixed_point to_gate = fixed_point_of(cx, fine_scale / (3.0F / 32768));
    if (to_output.shift > 0)
        refuse_layer(layer, "the output's scale, %g, is too small for the input's, %g", output.scale,
                     input.coding.scale);
    struct point point = begin_point(layer, ARRAYS(input.array));
    struct expr *fine = make_binary_int(cx, OP_MUL, steps_of(cx, point.operands[0], input.coding), 128);
    struct expr *gate =
        to_gate.shift > 0
            ? saturating_shift(cx, times_short(cx, saturating_shift(cx, fine, to_gate.shift - 1), to_gate), 1)
            : rounded_shift(cx, times_short(cx, fine, to_gate), -to_gate.shift);
    gate = make_binary_int(cx, OP_SHR, make_binary_int(cx, OP_ADD, gate, 1 << 15), 1);
    struct expr *product = make_binary(cx, OP_MUL, gate, times_short(cx, fine, to_output));
    struct expr *nudge = make_binary_int(cx, OP_AND, make_binary_int(cx, OP_SHR, product, 31), INT16_MAX);
    product = make_binary_int(cx, OP_SHR, make_binary(cx, OP_ADD, product, nudge), 15);
    return end_in_steps(layer, point, rounded_shift(cx, product, -to_output.shift), output);
}

struct var *build_coded_sum(const struct layer *layer, struct coded input, struct reduced reduced,
                            bool averages, struct coding output)
{
    struct context *cx = layer->cx;
    int64_t count = reduced_count(input.array->shape, reduced.axes);
    struct fixed_point factor = fixed_point_of(cx, (double)input.coding.scale / output.scale);
    if (averages && count) {
        int bits = (int)min64(ilogb((double)count), 31 + factor.shift);
        factor = (struct fixed_point){(int32_t)(((int64_t)factor.multiplier << bits) / count),
                                      factor.shift - bits};
    }
    struct var *sums = build_reduce(layer, OP_ADD, build_cast(layer, input.array, TYPE_I32), reduced);
    struct point point = begin_point(layer, ARRAYS(sums));
    struct expr *steps = make_binary_int(cx, OP_SUB, point.operands[0], count * input.coding.zero);
    return end_in_steps(layer, point, multiply_fixed(cx, steps, factor), output);
}

enum { BYTE_VALUES = 256 };

/* `steps` holds the output, before rounding, for each value of the input from the least. */
static struct var *build_table(const struct layer *layer, struct var *input, const float *steps,
                               struct coding output)
{
    struct context *cx = layer->cx;
    void *values = arena_alloc(cx, BYTE_VALUES, (size_t)scalar_bytes(output.type));
    for (int i = 0; i < BYTE_VALUES; i++)
        store_number(output.type, values, i,
                     (union number){.i = within(output.limits, (double)roundf(steps[i]) + output.zero)});
    struct var *table = add_constant(layer, output.type, SHAPE(cx, BYTE_VALUES), values);
    struct point point = begin_point(layer, ARRAYS(input));
    struct expr *index = make_binary_int(cx, OP_SUB, make_convert(cx, TYPE_I32, point.operands[0]),
                                         scalar_range(input->type).lo);
    return add_map(layer, point.axes, make_read(cx, table, one_expr(cx, index), NULL));
}

struct var *build_coded_function(const struct layer *layer, struct coded input, float (*function)(float),
                                 struct coding output)
{
    float steps[BYTE_VALUES];
    int64_t least = scalar_range(input.array->type).lo - input.coding.zero;
    for (int i = 0; i < BYTE_VALUES; i++)
        steps[i] = function(input.coding.scale * (float)(least + i)) * (1 / output.scale);
    return build_table(layer, input.array, steps, output);
}

/* The rounded product of two i64, one with 31 bits after the point. */
static struct expr *fraction_product(struct context *cx, struct expr *a, struct expr *b)
{
    return make_binary_int(cx, OP_SHR, make_binary_int(cx, OP_ADD, make_binary(cx, OP_MUL, a, b), 1 << 30),
                           31);
}

/* The number `multiplier * 2^-(31 + right)`. */
struct fraction {
    struct expr *multiplier; /* i64 */
    struct expr *right;      /* i32, and not negative */
};

/* The power of 4 that brings an i64 from 2 to 2^31 between 2^27 and 2^29. */
static struct expr *quadruplings(struct context *cx, struct expr *value)
{
    struct expr *count = make_index(cx, -1);
    for (int bits = 29; bits > 1; bits -= 2)
        count = make_binary(cx, OP_ADD, count,
                            make_convert(cx, TYPE_I32, make_binary_int(cx, OP_LT, value, 1 << bits)));
    return count;
}

/* `1 / sqrt(value)`, by five rounds of Newton's method with 28 bits after the point. It is 1 below 2. */
static struct fraction inverse_root(struct context *cx, struct expr *value)
{
    const int64_t one = 1 << 28;
    const int64_t root_of_half = 1518500250;
    struct expr *is_small = make_binary_int(cx, OP_LT, value, 2);
    value = make_convert(cx, TYPE_I64, make_binary_int(cx, OP_MAX, value, 2));
    struct expr *count = quadruplings(cx, value);
    struct expr *bits = make_binary_int(cx, OP_ADD, make_binary_int(cx, OP_MUL, count, 2), 2);
    struct expr *whole = make_binary_int(cx, OP_SHR, make_binary(cx, OP_SHL, value, bits), 3);
    struct expr *half = make_binary_int(cx, OP_SHR, make_binary_int(cx, OP_ADD, whole, 1), 1);
    struct expr *x = make_int(cx, TYPE_I64, one);
    for (int round = 0; round < 5; round++) {
        struct expr *cube =
            make_binary_int(cx, OP_MUL, fraction_product(cx, fraction_product(cx, x, x), x), 64);
        struct expr *raised = fraction_product(cx, make_int(cx, TYPE_I64, one + one / 2), x);
        x = make_binary_int(cx, OP_MUL, make_binary(cx, OP_SUB, raised, fraction_product(cx, half, cube)), 8);
    }
    struct expr *right = make_binary(cx, OP_SUB, make_index(cx, 11), count);
    x = make_binary(cx, OP_SHL, fraction_product(cx, x, make_int(cx, TYPE_I64, root_of_half)),
                    make_binary_int(cx, OP_MAX, make_unary(cx, OP_NEG, right), 0));
    return (struct fraction){make_select(cx, is_small, make_int(cx, TYPE_I64, INT32_MAX), x),
                             make_binary_int(cx, OP_MAX, right, 0)};
}

/* `x * 2^left * factor`, rounded twice as by `multiply_fixed`. */
static struct expr *times_fraction(struct context *cx, struct expr *x, int left, struct fraction factor)
{
    struct expr *right = make_binary_int(cx, OP_SUB, factor.right, left);
    x = make_binary(cx, OP_SHL, x, make_binary_int(cx, OP_MAX, make_unary(cx, OP_NEG, right), 0));
    x = make_convert(cx, TYPE_I32, fraction_product(cx, make_convert(cx, TYPE_I64, x), factor.multiplier));
    right = make_binary_int(cx, OP_MAX, right, 0);
    struct expr *half = make_binary_int(cx, OP_SHR, make_binary(cx, OP_SHL, make_index(cx, 1), right), 1);
    struct expr *size =
        make_binary(cx, OP_SHR, make_binary(cx, OP_ADD, make_unary(cx, OP_ABS, x), half), right);
    return by_sign(cx, x, make_unary(cx, OP_NEG, size), size);
}

struct var *build_coded_l2_normalised(const struct layer *layer, struct coded input, uint32_t axes,
                                      struct coding output)
{
    enum { UNIT_BITS = 7 };
    struct context *cx = layer->cx;
    if (output.scale != 1.0F / (1 << UNIT_BITS))
        refuse_layer(layer, "the output's scale is %g, expected 1/128", output.scale);
    struct point point = begin_point(layer, ARRAYS(input.array));
    struct var *steps = add_map(layer, point.axes, steps_of(cx, point.operands[0], input.coding));
    struct var *sums = build_reduce(layer, OP_ADD, build_binary(layer, OP_MUL, ARRAYS(steps, steps)),
                                    (struct reduced){axes, true});
    point = begin_point(layer, ARRAYS(sums));
    struct var *multipliers = add_map(layer, point.axes, inverse_root(cx, point.operands[0]).multiplier);
    point = begin_point(layer, ARRAYS(sums));
    struct var *rights = add_map(layer, point.axes, inverse_root(cx, point.operands[0]).right);
    point = begin_point(layer, ARRAYS(steps, multipliers, rights));
    struct fraction factor = {point.operands[1], point.operands[2]};
    /* Unsigned steps are scaled before the product, and signed ones within it. */
    int early = is_signed(output.type) ? 0 : UNIT_BITS;
    struct expr *scaled = make_binary_int(cx, OP_MUL, point.operands[0], 1 << early);
    return end_in_steps(layer, point, times_fraction(cx, scaled, UNIT_BITS - early, factor), output);
}

struct var *build_coded_rsqrt(const struct layer *layer, struct coded input, struct coding output)
{
    enum { FRACTION_BITS = 20 };
    struct context *cx = layer->cx;
    struct fixed_point factor =
        fixed_point_of(cx, ldexp(1.0 / (sqrtf(input.coding.scale) * output.scale), -FRACTION_BITS));
    float steps[BYTE_VALUES];
    for (int i = 0; i < BYTE_VALUES; i++) {
        int64_t value = scalar_range(input.array->type).lo + i - input.coding.zero;
        struct expr *root =
            times_fraction(cx, make_index(cx, 1), FRACTION_BITS, inverse_root(cx, make_index(cx, value)));
        steps[i] = value < 1 ? INFINITY : (float)multiply_fixed(cx, root, factor)->value.i;
    }
    return build_table(layer, input.array, steps, output);
}

struct var *build_recode(const struct layer *layer, struct coded input, struct coding output)
{
    if (input.coding.scale == output.scale && input.coding.zero == output.zero)
        return input.array;
    float steps[BYTE_VALUES];
    float factor = input.coding.scale * (1 / output.scale);
    float offset = (float)-input.coding.zero * factor;
    for (int i = 0; i < BYTE_VALUES; i++) {
        float scaled = (float)(scalar_range(input.array->type).lo + i) * factor;
        steps[i] = scaled + offset;
    }
    return build_table(layer, input.array, steps, output);
}

struct var *build_rounded_shift(const struct layer *layer, struct var *sums, int bits, enum scalar type)
{
    struct point point = begin_point(layer, ARRAYS(sums));
    point.type = type;
    return end_point(layer, point, rounded_shift(layer->cx, point.operands[0], bits));
}
