/* TFLite's operators that combine the elements along an axis, and those that normalise by the result. */
#include "lib/import/tflite/tflite.h"

#include "lib/ops/rows/norms.h"
#include "lib/ops/rows/running.h"

static uint32_t last_axis(const struct tflite_node *node)
{
    return 1U << resolve_axis(node->layer, -1, operand_array(node, 0)->shape.count);
}

static struct var *import_log_softmax(const struct tflite_node *node)
{
    return as_result(node, build_log_softmax(node->layer, plain_operand(node, 0), last_axis(node)));
}

static struct var *import_l2_normalisation(const struct tflite_node *node)
{
    const float least_norm = 1e-6F;
    uint32_t axes = last_axis(node);
    struct var *result =
        on_integers(node)
            ? build_coded_l2_normalised(node->layer, coded_operand(node, 0), axes, result_coding(node))
            : build_lp_normalised(node->layer, operand_array(node, 0), axes, 2, least_norm);
    return apply_activation(node, 0, result);
}

static struct var *import_local_response(const struct tflite_node *node)
{
    enum { RADIUS, BIAS, ALPHA, BETA };
    struct var *input = plain_operand(node, 0);
    int64_t radius = int_option(node, RADIUS, 0);
    if (radius < 0)
        refuse_layer(node->layer, "its radius is negative");
    struct local_response norm = {resolve_axis(node->layer, -1, input->shape.count),
                                  radius,
                                  radius,
                                  flat_float(node->options, BIAS),
                                  flat_float(node->options, ALPHA),
                                  flat_float(node->options, BETA)};
    return as_result(node, build_local_response_norm(node->layer, input, norm));
}

static struct var *import_cumsum(const struct tflite_node *node)
{
    enum { EXCLUSIVE, REVERSE };
    struct var *input = plain_operand(node, 0);
    struct running running = {resolve_axis(node->layer, operand_integer(node, 1), input->shape.count),
                              byte_option(node, EXCLUSIVE), byte_option(node, REVERSE)};
    return as_result(node, build_running(node->layer, OP_ADD, input, running));
}

static struct var *import_softmax(const struct tflite_node *node)
{
    const struct layer *layer = node->layer;
    struct point point = begin_point(layer, ARRAYS(real_values(node, operand(node, 0))));
    struct expr *beta = make_float(node->cx, TYPE_F32, flat_float(node->options, 0));
    struct var *logits = end_point(layer, point, make_binary(node->cx, OP_MUL, point.operands[0], beta));
    struct var *shares = build_softmax(layer, logits, last_axis(node));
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
    if (!reduced_count(input->shape, reduced.axes))
        refuse_layer(node->layer, "its axis is empty");
    return build_cast(node->layer,
                      build_arg_extreme(node->layer, (enum opcode)node->variant, input, reduced, false),
                      result_tensor(node, 0)->type);
}

const struct tflite_operator tflite_reduction_operators[] = {
    {"ARG_MAX", import_arg_extreme, OP_MAX},
    {"ARG_MIN", import_arg_extreme, OP_MIN},
    {"CUMSUM", import_cumsum},
    {"L2_NORMALIZATION", import_l2_normalisation},
    {"LOCAL_RESPONSE_NORMALIZATION", import_local_response},
    {"LOG_SOFTMAX", import_log_softmax},
    {"MEAN", import_reduce, MEAN},
    {"REDUCE_ALL", import_reduce, OP_AND},
    {"REDUCE_ANY", import_reduce, OP_OR},
    {"REDUCE_MAX", import_reduce, OP_MAX},
    {"REDUCE_MIN", import_reduce, OP_MIN},
    {"REDUCE_PROD", import_reduce, OP_MUL},
    {"SOFTMAX", import_softmax},
    {"SUM", import_reduce, OP_ADD},
    {NULL},
};
