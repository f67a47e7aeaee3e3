/* TFLite's operators on single elements, and its reductions. */
#include "lib/import/tflite/tflite.h"

#include <math.h>

static bool on_integers(const struct tflite_node *node)
{
    return is_quantised(operand(node, 0));
}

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

/* Quantised operands of these share one coding, so their integers compare. */
static struct var *import_extreme(const struct tflite_node *node)
{
    struct var *first = operand_array(node, 0);
    return build_binary(node->layer, (enum opcode)node->variant, ARRAYS(first, operand_array(node, 1)));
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

static struct var *import_softmax(const struct tflite_node *node)
{
    const struct layer *layer = node->layer;
    require_rank(layer, operand_array(node, 0), 1, MAX_RANK);
    struct point point = begin_point(layer, ARRAYS(real_values(node, operand(node, 0))));
    struct expr *beta = make_float(node->cx, TYPE_F32, flat_float(node->options, 0));
    struct var *logits = end_point(layer, point, make_binary(node->cx, OP_MUL, point.operands[0], beta));
    struct var *shares = build_softmax(layer, logits, 1U << (logits->shape.count - 1));
    return on_integers(node) ? build_encode(layer, shares, result_coding(node)) : shares;
}

enum { MEAN = -1 };

static struct var *import_reduce(const struct tflite_node *node)
{
    struct var *input = operand_array(node, 0);
    struct shape axes = operand_integers(node, 1);
    struct reduced reduced = {0, byte_option(node, 0)};
    for (int i = 0; i < axes.count; i++)
        reduced.axes |= 1U << resolve_axis(node->layer, axes.at[i], input->shape.count);
    bool averages = node->variant == MEAN;
    if (on_integers(node) && (averages || node->variant == OP_ADD))
        return build_coded_sum(node->layer, coded_operand(node, 0), reduced, averages, result_coding(node));
    if (averages)
        return build_mean(node->layer, input, reduced);
    input = node->variant == OP_MUL ? plain_operand(node, 0) : recoded_operand(node, 0);
    return as_result(node, build_reduce(node->layer, (enum opcode)node->variant, input, reduced));
}

static struct var *import_arg_extreme(const struct tflite_node *node)
{
    struct var *input = operand_array(node, 0);
    struct reduced reduced = {1U << resolve_axis(node->layer, operand_integer(node, 1), input->shape.count)};
    return build_cast(node->layer,
                      build_arg_extreme(node->layer, (enum opcode)node->variant, input, reduced, false),
                      result_tensor(node, 0)->type);
}

const struct tflite_operator tflite_math_operators[] = {
    {"ABS", import_unary, OP_ABS},
    {"ADD", import_arithmetic, OP_ADD},
    {"ADD_N", import_add_n},
    {"ARG_MAX", import_arg_extreme, OP_MAX},
    {"ARG_MIN", import_arg_extreme, OP_MIN},
    {"CAST", import_cast},
    {"CEIL", import_activation, ACTIVATION_CEIL},
    {"DEQUANTIZE", import_dequantize},
    {"DIV", import_arithmetic, OP_DIV},
    {"EXP", import_unary, OP_EXP},
    {"FLOOR", import_unary, OP_FLOOR},
    {"HARD_SWISH", import_activation, ACTIVATION_HARD_SWISH},
    {"LEAKY_RELU", import_leaky_relu},
    {"LOG", import_unary, OP_LOG},
    {"LOGISTIC", import_activation, ACTIVATION_SIGMOID},
    {"MAXIMUM", import_extreme, OP_MAX},
    {"MEAN", import_reduce, MEAN},
    {"MINIMUM", import_extreme, OP_MIN},
    {"MUL", import_arithmetic, OP_MUL},
    {"NEG", import_unary, OP_NEG},
    {"POW", import_pow},
    {"PRELU", import_prelu},
    {"QUANTIZE", import_quantize},
    {"REDUCE_MAX", import_reduce, OP_MAX},
    {"REDUCE_MIN", import_reduce, OP_MIN},
    {"REDUCE_PROD", import_reduce, OP_MUL},
    {"RELU", import_relu, FUSED_RELU},
    {"RELU6", import_relu, FUSED_RELU6},
    {"RELU_0_TO_1", import_relu, FUSED_RELU_0_TO_1},
    {"RELU_N1_TO_1", import_relu, FUSED_RELU_N1_TO_1},
    {"ROUND", import_unary, OP_ROUND},
    {"RSQRT", import_rsqrt},
    {"SOFTMAX", import_softmax},
    {"SQRT", import_unary, OP_SQRT},
    {"SQUARE", import_square},
    {"SQUARED_DIFFERENCE", import_squared_difference},
    {"SUB", import_arithmetic, OP_SUB},
    {"SUM", import_reduce, OP_ADD},
    {"TANH", import_unary, OP_TANH},
    {NULL},
};
