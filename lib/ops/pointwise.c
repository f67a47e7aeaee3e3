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

static struct point begin_pair(const struct layer *layer, struct var *a, struct var *b, int types)
{
    require_types(layer, a, types);
    require_same_type(layer, a, b);
    return begin_point(layer, ARRAYS(a, b));
}

struct var *build_remainder(const struct layer *layer, struct var *a, struct var *b, bool truncates)
{
    struct context *cx = layer->cx;
    struct point point = begin_pair(layer, a, b, ON_NUMBER);
    struct expr *divisor = point.operands[1];
    struct expr *rest = make_binary(cx, is_float(a->type) ? OP_FMOD : OP_MOD, point.operands[0], divisor);
    if (truncates == is_float(a->type))
        return end_point(layer, point, rest);
    struct expr *signs_differ = make_binary(cx, OP_NE, make_binary_int(cx, OP_LT, point.operands[0], 0),
                                            make_binary_int(cx, OP_LT, divisor, 0));
    struct expr *moves = make_binary(cx, OP_AND, signs_differ, make_binary_int(cx, OP_NE, rest, 0));
    return end_point(
        layer, point,
        make_select(cx, moves, make_binary(cx, truncates ? OP_SUB : OP_ADD, rest, divisor), rest));
}

struct var *build_floor_quotient(const struct layer *layer, struct var *a, struct var *b)
{
    struct point point = begin_pair(layer, a, b, ON_NUMBER);
    struct expr *quotient = make_binary(layer->cx, OP_DIV, point.operands[0], point.operands[1]);
    return end_point(layer, point, is_float(a->type) ? make_unary(layer->cx, OP_FLOOR, quotient) : quotient);
}

struct var *build_shift(const struct layer *layer, enum opcode op, struct var *input, struct var *count)
{
    struct context *cx = layer->cx;
    struct point point = begin_pair(layer, input, count, ON_INTEGER);
    struct expr *x = point.operands[0];
    struct expr *steps = point.operands[1];
    int last = 8 * scalar_bytes(input->type) - 1;
    struct expr *keeps_bits = make_binary(cx, OP_AND, make_binary_int(cx, OP_GE, steps, 0),
                                          make_binary_int(cx, OP_LE, steps, last));
    struct expr *filler =
        op == OP_SHR && is_signed(x->type) ? make_binary_int(cx, OP_SHR, x, last) : make_int(cx, x->type, 0);
    return end_point(layer, point, make_select(cx, keeps_bits, make_binary(cx, op, x, steps), filler));
}

struct var *build_select(const struct layer *layer, struct var *condition, struct var *yes, struct var *no)
{
    require_types(layer, condition, ON_BOOL);
    require_same_type(layer, yes, no);
    struct point point = begin_point(layer, ARRAYS(condition, yes, no));
    point.type = yes->type;
    return end_point(layer, point,
                     make_select(layer->cx, point.operands[0], point.operands[1], point.operands[2]));
}

struct var *build_fill(const struct layer *layer, struct shape shape, struct expr *value)
{
    return add_map(layer, result_axes(layer, shape), value);
}

struct var *build_activation(const struct layer *layer, struct var *input, struct activation activation)
{
    bool clamps = activation.kind == ACTIVATION_CLAMP;
    require_types(layer, input, clamps || activation.kind == ACTIVATION_SIGN ? ON_NUMBER : ON_FLOAT);
    if (clamps && activation.a == -INFINITY && activation.b == INFINITY)
        return input;
    struct point point = begin_point(layer, ARRAYS(input));
    return end_point(layer, point, activated(layer->cx, point.operands[0], activation));
}

struct var *build_prelu(const struct layer *layer, struct var *input, struct var *slope)
{
    struct point point = begin_pair(layer, input, slope, ON_NUMBER);
    return end_point(layer, point, leaky(layer->cx, point.operands[0], point.operands[1]));
}
