#include "lib/ops/quantise.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

struct var *literal_vector(struct context *cx, const char *name, enum scalar type, int64_t count,
                           const void *values)
{
    struct shape shape = {0};
    PUSH(cx, shape, count);
    struct var *array = new_array(cx, name, type, shape);
    return as_literal(array, arena_copy(cx, values, (size_t)count, (size_t)scalar_bytes(type)));
}

struct var *literal_integer(struct context *cx, const char *name, enum scalar type, int64_t value)
{
    int64_t bytes = 0;
    store_number(type, &bytes, 0, make_int(cx, type, value)->value);
    return literal_vector(cx, name, type, 1, &bytes);
}

void require_per_channel(struct context *cx, const char *owner, const char *role, const struct var *array,
                         int64_t channels)
{
    if (array && shape_elements(array->shape) != 1 &&
        (array->shape.count != 1 || array->shape.at[0] != channels))
        fail(cx, FAULT_INPUT,
             "'%s': the %s is %s; expected one value, or one for each of %" PRId64 " channels", owner, role,
             array_text(cx, array), channels);
}

bool is_uniform_constant(const struct var *array)
{
    if (!array->constant || !array->data)
        return false;
    int bytes = scalar_bytes(array->type);
    return !memcmp(array->data, (const char *)array->data + bytes, (size_t)(array_bytes(array) - bytes));
}

bool is_taken_off_later(const struct var *zero_point, const struct var *weights)
{
    return zero_point && !is_uniform_constant(zero_point) && weights->constant;
}

struct expr *channel_value(struct context *cx, enum scalar type, struct var *array, struct expr *channel)
{
    if (!array)
        return make_int(cx, type, 0);
    if (is_uniform_constant(array))
        return make_convert(cx, type, make_const(cx, array->type, load_number(array->type, array->data, 0)));
    struct exprs indices = {0};
    for (int d = 0; d < array->shape.count; d++)
        PUSH(cx, indices, array->shape.at[d] > 1 ? channel : make_index(cx, 0));
    return make_convert(cx, type, make_read(cx, array, indices, NULL));
}

struct fixed_point fixed_point_of(struct context *cx, double scale)
{
    if (!isfinite(scale) || scale < 0)
        fail(cx, FAULT_INPUT, "the quantisation scales give a factor of %g, which is negative or not finite",
             scale);
    int shift;
    int64_t multiplier = llround(ldexp(frexp(scale, &shift), 31));
    if (multiplier > INT32_MAX) {
        multiplier /= 2;
        shift++;
    }
    if (shift > 30)
        fail(cx, FAULT_UNSUPPORTED, "the quantisation scales give a factor of %g, over the limit of 2^30",
             scale);
    return shift < -31 ? (struct fixed_point){0, 0} : (struct fixed_point){(int32_t)multiplier, shift};
}

/* TFLite shifts left, rounds a product to its high half, and rounds a right shift with halves away from zero.
 * That shift is made in two, with the rounding between them, so that nothing leaves 32 bits. */
enum fixed_term { TERM_LEFT, TERM_MULTIPLIER, TERM_FIRST_RIGHT, TERM_LAST_RIGHT, TERM_UPPER_RIGHT };

static int64_t term_of(struct fixed_point scale, enum fixed_term term)
{
    switch (term) {
    case TERM_LEFT: return max64(scale.shift, 0);
    case TERM_MULTIPLIER: return scale.multiplier;
    case TERM_FIRST_RIGHT: return max64(-scale.shift - 1, 0);
    case TERM_LAST_RIGHT: return scale.shift < 0;
    case TERM_UPPER_RIGHT: return max64(-scale.shift - 2, 0);
    }
    return 0;
}

static struct expr *read_term(struct context *cx, struct fixed_points scales, enum fixed_term term,
                              struct expr *channel)
{
    static const char *const names[] = {"left_shift", "multiplier", "right_shift", "rounds", "right_shift"};
    const enum scalar type = TYPE_I32;
    void *values = arena_alloc(cx, (size_t)scales.count, (size_t)scalar_bytes(type));
    for (int i = 0; i < scales.count; i++)
        store_number(type, values, i, (union number){.i = term_of(scales.at[i], term)});
    return channel_value(cx, type, literal_vector(cx, names[term], type, scales.count, values), channel);
}

/* The nudged product, without its `dropped` lowest bits. */
static struct expr *high_product(struct context *cx, struct expr *x, struct fixed_points scales,
                                 struct expr *channel, int dropped)
{
    struct expr *wide =
        make_convert(cx, TYPE_I64, make_binary(cx, OP_SHL, x, read_term(cx, scales, TERM_LEFT, channel)));
    struct expr *multiplier = make_convert(cx, TYPE_I64, read_term(cx, scales, TERM_MULTIPLIER, channel));
    struct expr *nudged = make_binary_int(cx, OP_ADD, make_binary(cx, OP_MUL, wide, multiplier), 1 << 30);
    return make_convert(cx, TYPE_I32, make_binary_int(cx, OP_SHR, nudged, dropped));
}

struct expr *multiply_fixed_channels(struct context *cx, struct expr *x, struct fixed_points scales,
                                     struct expr *channel)
{
    struct expr *high = high_product(cx, x, scales, channel, 31);
    struct expr *rounds = read_term(cx, scales, TERM_LAST_RIGHT, channel);
    struct expr *sign = make_binary_int(cx, OP_SHR, high, 31);
    struct expr *lowered =
        make_binary(cx, OP_ADD, high, make_binary(cx, OP_AND, sign, make_unary(cx, OP_NEG, rounds)));
    struct expr *doubled = make_binary(cx, OP_SHR, lowered, read_term(cx, scales, TERM_FIRST_RIGHT, channel));
    return make_binary(cx, OP_SHR, make_binary(cx, OP_ADD, doubled, rounds), rounds);
}

struct expr *multiply_fixed(struct context *cx, struct expr *x, struct fixed_point scale)
{
    return multiply_fixed_channels(cx, x, (struct fixed_points){&scale, 1}, NULL);
}

static struct expr *limit(struct context *cx, struct expr *value, enum scalar type, struct interval limits)
{
    return make_convert(
        cx, type,
        make_clamp(cx, value, make_int(cx, value->type, limits.lo), make_int(cx, value->type, limits.hi)));
}

static struct expr *shift_and_limit(struct context *cx, struct expr *value, struct expr *zero_point,
                                    enum scalar type, struct interval limits)
{
    return limit(cx, make_binary(cx, OP_ADD, value, make_convert(cx, value->type, zero_point)), type, limits);
}

struct expr *round_to_quantised(struct context *cx, struct expr *real, struct expr *zero_point,
                                enum scalar type, struct interval limits)
{
    return shift_and_limit(cx, make_unary(cx, OP_ROUND, real), zero_point, type, limits);
}

static bool can_round_upwards(const struct requantisation *how, const struct expr *zero_point)
{
    for (int i = 0; i < how->fixed.count; i++)
        if (how->fixed.at[i].multiplier && how->fixed.at[i].shift > -2)
            return false;
    return zero_point->kind == EXPR_CONST && zero_point->value.i <= how->limits.lo &&
           scalar_bytes(how->type) <= 2;
}

/* Where the limits cut off every negative value, as after a ReLU, it does not matter which way its half goes.
 * If all go up, and the shift drops two bits or more, the product's upper word alone decides the result. */
static struct expr *requantise_upwards(struct context *cx, struct expr *sum, const struct requantisation *how,
                                       struct expr *channel, int64_t zero_point)
{
    struct expr *doubled = make_binary(cx, OP_SHR, high_product(cx, sum, how->fixed, channel, 32),
                                       read_term(cx, how->fixed, TERM_UPPER_RIGHT, channel));
    doubled = make_binary_int(cx, OP_ADD, doubled, 2 * zero_point + 1);
    return limit(cx, make_binary_int(cx, OP_SHR, doubled, 1), how->type, how->limits);
}

struct expr *requantise(struct context *cx, struct expr *sum, const struct requantisation *how,
                        struct expr *channel)
{
    struct expr *zero_point = channel_value(cx, TYPE_I32, how->zero_point, channel);
    if (!how->scale && can_round_upwards(how, zero_point))
        return requantise_upwards(cx, sum, how, channel, zero_point->value.i);
    if (!how->scale)
        return shift_and_limit(cx, multiply_fixed_channels(cx, sum, how->fixed, channel), zero_point,
                               how->type, how->limits);
    struct expr *real = make_convert(cx, TYPE_F32, sum);
    real = make_binary(cx, OP_MUL, real, channel_value(cx, TYPE_F32, how->scale, channel));
    return round_to_quantised(cx, real, zero_point, how->type, how->limits);
}
