#include "lib/ops/pointwise.h"

#include <math.h>

struct point begin_point(const struct layer *layer, struct vars operands)
{
    struct context *cx = layer->cx;
    struct shape shape = {0};
    EACH (var, operand, operands)
        shape = broadcast_shapes(layer, shape, operand->shape);
    struct point point = {result_axes(layer, shape), NEW_ARRAY(cx, struct expr *, operands.count),
                          operands.at[0]->type};
    for (int i = 0; i < operands.count; i++)
        point.operands[i] = widened(cx, read_broadcast(cx, operands.at[i], make_vars(cx, point.axes)));
    return point;
}

struct var *end_point(const struct layer *layer, struct point point, struct expr *value)
{
    return add_map(layer, point.axes, make_convert(layer->cx, point.type, value));
}

struct var *build_cast(const struct layer *layer, struct var *input, enum scalar type)
{
    if (input->type == type)
        return input;
    struct point point = begin_point(layer, ARRAYS(input));
    point.type = type;
    return end_point(layer, point, point.operands[0]);
}

struct var *build_unary(const struct layer *layer, enum opcode op, struct var *input)
{
    require_types(layer, input, opcode_info(op)->types);
    struct point point = begin_point(layer, ARRAYS(input));
    return end_point(layer, point, make_unary(layer->cx, op, point.operands[0]));
}

struct expr *towards_zero(struct context *cx, struct expr *floored, struct expr *inexact)
{
    struct expr *rounded_away = make_binary(cx, OP_AND, inexact, make_binary_int(cx, OP_LT, floored, 0));
    return make_binary(cx, OP_ADD, floored, make_convert(cx, floored->type, rounded_away));
}

struct expr *truncating_quotient(struct context *cx, struct expr *a, struct expr *b)
{
    struct expr *quotient = make_binary(cx, OP_DIV, a, b);
    if (is_float(a->type))
        return quotient;
    return towards_zero(cx, quotient, make_binary_int(cx, OP_NE, make_binary(cx, OP_MOD, a, b), 0));
}

struct var *build_binary(const struct layer *layer, enum opcode op, struct vars operands)
{
    struct context *cx = layer->cx;
    require_types(layer, operands.at[0], opcode_info(op)->types);
    struct point point = begin_point(layer, operands);
    struct expr *value = point.operands[0];
    for (int i = 1; i < operands.count; i++) {
        require_same_type(layer, operands.at[0], operands.at[i]);
        value = op == OP_DIV ? truncating_quotient(cx, value, point.operands[i])
                             : make_binary(cx, op, value, point.operands[i]);
    }
    if (is_comparison(op))
        point.type = TYPE_BOOL;
    return end_point(layer, point, value);
}

struct var *build_power(const struct layer *layer, struct var *base, struct var *exponent)
{
    struct context *cx = layer->cx;
    require_types(layer, base, ON_NUMBER);
    require_types(layer, exponent, ON_NUMBER);
    struct point point = begin_point(layer, ARRAYS(base, exponent));
    struct expr *x = point.operands[0];
    if (is_value(point.operands[1], 2))
        return end_point(layer, point, make_binary(cx, OP_MUL, x, x));
    enum scalar type = is_float(x->type) ? x->type : TYPE_F64;
    struct expr *y = make_convert(cx, type, point.operands[1]);
    struct expr *power = make_binary(cx, OP_POW, make_convert(cx, type, x), y);
    if (is_float(x->type))
        return end_point(layer, point, power);
    /* A device's pow may fall just short of a whole result, which truncation would then miss by one. */
    struct expr *whole = make_binary(cx, OP_EQ, make_unary(cx, OP_FLOOR, make_unary(cx, OP_ABS, y)), y);
    return end_point(layer, point, make_select(cx, whole, make_unary(cx, OP_ROUND, power), power));
}

struct var *build_fill(const struct layer *layer, struct shape shape, struct expr *value)
{
    return add_map(layer, result_axes(layer, shape), value);
}

static struct expr *with_number(struct context *cx, enum opcode op, struct expr *x, double number)
{
    return make_binary(cx, op, x, make_float(cx, x->type, number));
}

static struct expr *clamped(struct context *cx, struct expr *x, double least, double most)
{
    if (least > -INFINITY)
        x = with_number(cx, OP_MAXIMUM, x, least);
    return most < INFINITY ? with_number(cx, OP_MINIMUM, x, most) : x;
}

static struct expr *leaky(struct context *cx, struct expr *x, struct expr *slope)
{
    return make_select(cx, make_binary_int(cx, OP_LT, x, 0), make_binary(cx, OP_MUL, x, slope), x);
}

static struct expr *hard_sigmoid(struct context *cx, struct expr *x, double slope, double offset)
{
    return clamped(cx, with_number(cx, OP_ADD, with_number(cx, OP_MUL, x, slope), offset), 0, 1);
}

static struct expr *reciprocal(struct context *cx, struct expr *x)
{
    return make_binary(cx, OP_DIV, make_int(cx, x->type, 1), x);
}

struct expr *activated(struct context *cx, struct expr *x, struct activation activation)
{
    switch (activation.kind) {
    case ACTIVATION_CLAMP: return clamped(cx, x, activation.a, activation.b);
    case ACTIVATION_LEAKY: return leaky(cx, x, make_float(cx, x->type, activation.a));
    case ACTIVATION_SIGMOID:
        return reciprocal(cx, with_number(cx, OP_ADD, make_unary(cx, OP_EXP, make_unary(cx, OP_NEG, x)), 1));
    case ACTIVATION_HARD_SIGMOID: return hard_sigmoid(cx, x, activation.a, activation.b);
    case ACTIVATION_HARD_SWISH: return make_binary(cx, OP_MUL, x, hard_sigmoid(cx, x, 1.0 / 6, 0.5));
    case ACTIVATION_RECIPROCAL: return reciprocal(cx, x);
    case ACTIVATION_CEIL: return make_unary(cx, OP_NEG, make_unary(cx, OP_FLOOR, make_unary(cx, OP_NEG, x)));
    }
    return x;
}

struct var *build_activation(const struct layer *layer, struct var *input, struct activation activation)
{
    bool clamps = activation.kind == ACTIVATION_CLAMP;
    require_types(layer, input, clamps ? ON_NUMBER : ON_FLOAT);
    if (clamps && activation.a == -INFINITY && activation.b == INFINITY)
        return input;
    struct point point = begin_point(layer, ARRAYS(input));
    return end_point(layer, point, activated(layer->cx, point.operands[0], activation));
}

struct var *build_prelu(const struct layer *layer, struct var *input, struct var *slope)
{
    require_types(layer, input, ON_NUMBER);
    require_same_type(layer, input, slope);
    struct point point = begin_point(layer, ARRAYS(input, slope));
    return end_point(layer, point, leaky(layer->cx, point.operands[0], point.operands[1]));
}
