/* TFLite's operators on single elements. */
#include "lib/import/tflite/tflite.h"

#include <math.h>

static struct var *import_arithmetic(const struct tflite_node *node)
{
    enum opcode op = (enum opcode)node->variant;
    if (on_integers(node) && op != OP_DIV)
        return build_coded_binary(node->layer, op, coded_operand(node, 0), coded_operand(node, 1),
                                  activated_coding(node, 0));
    struct var *first = plain_operand(node, 0);
    struct var *result = build_binary(node->layer, op, ARRAYS(first, plain_operand(node, 1)));
    return apply_activation(node, 0, as_result(node, result));
}

/* Quantised operands of a minimum or maximum share one coding, so their integers compare. */
struct var *import_plain_binary(const struct tflite_node *node)
{
    struct var *first = operand_array(node, 0);
    return build_binary(node->layer, (enum opcode)node->variant, ARRAYS(first, operand_array(node, 1)));
}

static struct var *import_floored(const struct tflite_node *node)
{
    struct var *a = plain_operand(node, 0);
    struct var *b = plain_operand(node, 1);
    return as_result(node, node->variant == OP_DIV ? build_floor_quotient(node->layer, a, b)
                                                   : build_remainder(node->layer, a, b, false));
}

/* True of -0 too. */
static struct expr *has_sign(struct context *cx, struct expr *x)
{
    struct expr *inverse = activated(cx, x, (struct activation){ACTIVATION_RECIPROCAL});
    return make_binary_int(cx, OP_LT, make_binary(cx, OP_ADD, x, inverse), 0);
}

static struct var *import_atan2(const struct tflite_node *node)
{
    struct context *cx = node->cx;
    struct var *rise = plain_operand(node, 0);
    struct var *run = plain_operand(node, 1);
    require_types(node->layer, rise, ON_FLOAT);
    require_same_type(node->layer, rise, run);
    struct point point = begin_point(node->layer, ARRAYS(rise, run));
    struct expr *y = make_unary(cx, OP_ABS, point.operands[0]);
    struct expr *x = make_unary(cx, OP_ABS, point.operands[1]);
    /* Two zeros and two infinities have no quotient. */
    struct expr *slope = make_select(cx, make_binary(cx, OP_EQ, y, x),
                                     make_convert(cx, y->type, make_binary_int(cx, OP_NE, y, 0)),
                                     make_binary(cx, OP_DIV, y, x));
    struct expr *angle = activated(cx, slope, (struct activation){ACTIVATION_ATAN});
    angle = make_select(cx, has_sign(cx, point.operands[1]),
                        make_binary(cx, OP_SUB, make_float(cx, angle->type, M_PI), angle), angle);
    angle = make_select(cx, has_sign(cx, point.operands[0]), make_unary(cx, OP_NEG, angle), angle);
    return as_result(node, end_point(node->layer, point, angle));
}

static struct var *import_add_n(const struct tflite_node *node)
{
    struct vars terms = {0};
    for (int i = 0; i < max64(1, node->inputs.count); i++)
        PUSH(node->cx, terms, plain_operand(node, i));
    return as_result(node, build_binary(node->layer, OP_ADD, terms));
}

static struct var *import_pow(const struct tflite_node *node)
{
    struct var *base = plain_operand(node, 0);
    return as_result(node, build_power(node->layer, base, plain_operand(node, 1)));
}

static struct var *import_square(const struct tflite_node *node)
{
    struct var *input = plain_operand(node, 0);
    return as_result(node, build_binary(node->layer, OP_MUL, ARRAYS(input, input)));
}

static struct var *import_squared_difference(const struct tflite_node *node)
{
    if (on_integers(node))
        return build_coded_squared_difference(node->layer, coded_operand(node, 0), coded_operand(node, 1),
                                              result_coding(node));
    struct var *first = operand_array(node, 0);
    struct var *gap = build_binary(node->layer, OP_SUB, ARRAYS(first, operand_array(node, 1)));
    return build_binary(node->layer, OP_MUL, ARRAYS(gap, gap));
}

static struct var *import_unary(const struct tflite_node *node)
{
    enum opcode op = (enum opcode)node->variant;
    float (*function)(float) = op == OP_TANH ? tanhf : op == OP_EXP ? expf : op == OP_LOG ? logf : NULL;
    if (on_integers(node) && function)
        return build_coded_function(node->layer, coded_operand(node, 0), function, result_coding(node));
    if (on_integers(node) && op == OP_ABS) {
        struct coded input = coded_operand(node, 0);
        double factor = input.coding.scale / result_coding(node).scale;
        return build_rescale(node->layer, input, factor, -factor, result_coding(node));
    }
    return as_result(node, build_unary(node->layer, op, plain_operand(node, 0)));
}

static struct var *import_rsqrt(const struct tflite_node *node)
{
    if (on_integers(node))
        return build_coded_rsqrt(node->layer, coded_operand(node, 0), result_coding(node));
    return build_activation(node->layer, build_unary(node->layer, OP_SQRT, plain_operand(node, 0)),
                            (struct activation){ACTIVATION_RECIPROCAL});
}

static float logistic(float x)
{
    return 1 / (1 + expf(-x));
}

static struct var *import_activation(const struct tflite_node *node)
{
    enum activation_kind kind = (enum activation_kind)node->variant;
    if (on_integers(node) && kind == ACTIVATION_SIGMOID)
        return build_coded_function(node->layer, coded_operand(node, 0), logistic, result_coding(node));
    if (on_integers(node) && kind == ACTIVATION_HARD_SWISH)
        return build_coded_hard_swish(node->layer, coded_operand(node, 0), result_coding(node));
    return as_result(node, build_activation(node->layer, plain_operand(node, 0), (struct activation){kind}));
}

static float elu(float x)
{
    return x < 0 ? expm1f(x) : x;
}

static struct var *import_elu(const struct tflite_node *node)
{
    if (on_integers(node))
        return build_coded_function(node->layer, coded_operand(node, 0), elu, result_coding(node));
    return build_activation(node->layer, operand_array(node, 0), (struct activation){ACTIVATION_ELU, 1, 1});
}

static const float gelu_slope = (float)(M_2_SQRTPI * M_SQRT1_2);
static const float gelu_cubic = 0.044715F;

static float gelu(float x)
{
    return 0.5F * x * erfcf(x * (float)-M_SQRT1_2);
}

static float gelu_by_tanh(float x)
{
    return 0.5F * x * (1 + tanhf(gelu_slope * (x + gelu_cubic * x * x * x)));
}

static struct var *import_gelu(const struct tflite_node *node)
{
    struct context *cx = node->cx;
    bool by_tanh = byte_option(node, 0);
    if (on_integers(node))
        return build_coded_function(node->layer, coded_operand(node, 0), by_tanh ? gelu_by_tanh : gelu,
                                    result_coding(node));
    require_types(node->layer, operand_array(node, 0), ON_FLOAT);
    struct point point = begin_point(node->layer, ARRAYS(operand_array(node, 0)));
    struct expr *x = point.operands[0];
    struct expr *slope = with_number(cx, OP_MUL, make_binary(cx, OP_MUL, x, x), gelu_slope * gelu_cubic);
    struct expr *gate =
        by_tanh
            ? make_unary(cx, OP_TANH, make_binary(cx, OP_MUL, x, with_number(cx, OP_ADD, slope, gelu_slope)))
            : make_unary(cx, OP_ERF, with_number(cx, OP_MUL, x, M_SQRT1_2));
    return end_point(
        node->layer, point,
        make_binary(cx, OP_MUL, with_number(cx, OP_MUL, x, 0.5), with_number(cx, OP_ADD, gate, 1)));
}

static struct var *import_relu(const struct tflite_node *node)
{
    struct activation clamp = clamp_of((enum fused)node->variant);
    if (!on_integers(node))
        return build_activation(node->layer, operand_array(node, 0), clamp);
    struct coded input = coded_operand(node, 0);
    struct coding output = limited(result_coding(node), clamp.a, clamp.b);
    double factor = input.coding.scale / output.scale;
    return build_rescale(node->layer, input, factor, factor, output);
}

static struct var *import_leaky_relu(const struct tflite_node *node)
{
    float slope = flat_float(node->options, 0);
    if (!on_integers(node))
        return build_activation(node->layer, operand_array(node, 0),
                                (struct activation){ACTIVATION_LEAKY, slope});
    struct coded input = coded_operand(node, 0);
    struct coding output = result_coding(node);
    return build_rescale(node->layer, input, input.coding.scale / output.scale,
                         input.coding.scale * slope / output.scale, output);
}

static struct var *import_prelu(const struct tflite_node *node)
{
    if (on_integers(node))
        return build_coded_prelu(node->layer, coded_operand(node, 0), coded_operand(node, 1),
                                 result_coding(node));
    return build_prelu(node->layer, operand_array(node, 0), operand_array(node, 1));
}

static struct var *import_cast(const struct tflite_node *node)
{
    return build_cast(node->layer, operand_array(node, 0), result_tensor(node, 0)->type);
}

static struct var *import_dequantize(const struct tflite_node *node)
{
    return real_values(node, operand(node, 0));
}

static struct var *import_quantize(const struct tflite_node *node)
{
    if (is_float(operand(node, 0)->type))
        return build_encode(node->layer, operand_array(node, 0), result_coding(node));
    struct coded input = coded_operand(node, 0);
    double factor = (double)input.coding.scale / result_coding(node).scale;
    return build_rescale(node->layer, input, factor, factor, result_coding(node));
}

const struct tflite_operator tflite_math_operators[] = {
    {"ABS", import_unary, OP_ABS},
    {"ADD", import_arithmetic, OP_ADD},
    {"ADD_N", import_add_n},
    {"ATAN2", import_atan2},
    {"CAST", import_cast},
    {"CEIL", import_activation, ACTIVATION_CEIL},
    {"COS", import_unary, OP_COS},
    {"DEQUANTIZE", import_dequantize},
    {"DIV", import_arithmetic, OP_DIV},
    {"ELU", import_elu},
    {"EXP", import_unary, OP_EXP},
    {"FLOOR", import_unary, OP_FLOOR},
    {"FLOOR_DIV", import_floored, OP_DIV},
    {"FLOOR_MOD", import_floored, OP_MOD},
    {"GELU", import_gelu},
    {"HARD_SWISH", import_activation, ACTIVATION_HARD_SWISH},
    {"LEAKY_RELU", import_leaky_relu},
    {"LOG", import_unary, OP_LOG},
    {"LOGISTIC", import_activation, ACTIVATION_SIGMOID},
    {"MAXIMUM", import_plain_binary, OP_MAX},
    {"MINIMUM", import_plain_binary, OP_MIN},
    {"MUL", import_arithmetic, OP_MUL},
    {"NEG", import_unary, OP_NEG},
    {"POW", import_pow},
    {"PRELU", import_prelu},
    {"QUANTIZE", import_quantize},
    {"RELU", import_relu, FUSED_RELU},
    {"RELU6", import_relu, FUSED_RELU6},
    {"RELU_0_TO_1", import_relu, FUSED_RELU_0_TO_1},
    {"RELU_N1_TO_1", import_relu, FUSED_RELU_N1_TO_1},
    {"ROUND", import_unary, OP_ROUND},
    {"RSQRT", import_rsqrt},
    {"SIGN", import_activation, ACTIVATION_SIGN},
    {"SIN", import_unary, OP_SIN},
    {"SQRT", import_unary, OP_SQRT},
    {"SQUARE", import_square},
    {"SQUARED_DIFFERENCE", import_squared_difference},
    {"SUB", import_arithmetic, OP_SUB},
    {"TANH", import_unary, OP_TANH},
    {NULL},
};
