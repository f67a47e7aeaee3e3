/* ONNX's operators on single elements, and its reductions. */
#include "lib/import/onnx/operators/operators.h"

#include "lib/ops/pointwise.h"
#include "lib/ops/reduction.h"
#include "lib/ops/view.h"

#include <math.h>

static void import_unary(const struct onnx_node *node)
{
    set_output(node, 0, build_unary(node->layer, (enum opcode)node->variant, node_input(node, 0)));
}

/* Before opset 7, an attribute says where the second operand's dimensions begin. */
static struct var *second_operand(const struct onnx_node *node)
{
    int rank = node_input(node, 0)->shape.count;
    if (!int_attribute(node, "broadcast", 0, 0) || !ATTRIBUTE(node, "axis", INT))
        return node_input(node, 1);
    return build_aligned(node->layer, node_input(node, 1), axis_attribute(node, 0, rank), rank);
}

static void import_binary(const struct onnx_node *node)
{
    struct var *second = second_operand(node);
    set_output(node, 0,
               build_binary(node->layer, (enum opcode)node->variant, ARRAYS(node_input(node, 0), second)));
}

static void import_variadic(const struct onnx_node *node)
{
    set_output(node, 0, build_binary(node->layer, (enum opcode)node->variant, node_inputs(node, 1)));
}

static void import_pow(const struct onnx_node *node)
{
    struct var *exponent = second_operand(node);
    set_output(node, 0, build_power(node->layer, node_input(node, 0), exponent));
}

static void import_where(const struct onnx_node *node)
{
    struct vars inputs = node_inputs(node, 3);
    require_types(node->layer, inputs.at[0], ON_BOOL);
    require_same_type(node->layer, inputs.at[1], inputs.at[2]);
    struct point point = begin_point(node->layer, inputs);
    point.type = inputs.at[1]->type;
    struct expr *chosen = make_select(node->cx, point.operands[0], point.operands[1], point.operands[2]);
    set_output(node, 0, end_point(node->layer, point, chosen));
}

static void import_cast(const struct onnx_node *node)
{
    enum scalar type = onnx_scalar(node->cx, int_attribute(node, "to", 0, 0), node->name);
    bool empty = node->inputs.count && node->inputs.at[0] && !optional_input(node, 0);
    set_output(node, 0,
               empty ? empty_array(node->cx, node->name, type)
                     : build_cast(node->layer, node_input(node, 0), type));
}

static void import_activation(const struct onnx_node *node)
{
    struct activation activation = {(enum activation_kind)node->variant, 0, INFINITY};
    if (activation.kind == ACTIVATION_LEAKY)
        activation.a = float_attribute(node, "alpha", 0.01F);
    if (activation.kind == ACTIVATION_HARD_SIGMOID) {
        activation.a = float_attribute(node, "alpha", 0.2F);
        activation.b = float_attribute(node, "beta", 0.5F);
    }
    set_output(node, 0, build_activation(node->layer, node_input(node, 0), activation));
}

/* The bounds are attributes before opset 11, and inputs since. */
static void import_clip(const struct onnx_node *node)
{
    struct activation bounds = {ACTIVATION_CLAMP, float_attribute(node, "min", -INFINITY),
                                float_attribute(node, "max", INFINITY)};
    struct var *value = build_activation(node->layer, node_input(node, 0), bounds);
    for (size_t i = 1; i <= 2; i++)
        if (optional_input(node, i))
            value = build_binary(node->layer, i == 1 ? OP_MAXIMUM : OP_MINIMUM,
                                 ARRAYS(value, node_input(node, i)));
    set_output(node, 0, value);
}

static void import_prelu(const struct onnx_node *node)
{
    struct var *input = node_input(node, 0);
    struct var *slope = node_input(node, 1);
    if (node->importer->opset < 7 && slope->shape.count == 1 && input->shape.count > 1)
        slope = build_aligned(node->layer, slope, 1, input->shape.count);
    set_output(node, 0, build_prelu(node->layer, input, slope));
}

enum { MEAN = -1 };

static void import_reduce(const struct onnx_node *node)
{
    struct var *input = node_input(node, 0);
    struct reduced reduced = {resolve_axes(node->layer, node_integers(node, "axes", 1), input->shape.count),
                              int_attribute(node, "keepdims", 1, 0)};
    if (!reduced.axes && !int_attribute(node, "noop_with_empty_axes", 0, 0))
        reduced.axes = UINT32_MAX;
    if (input->type == TYPE_BOOL && (node->variant == OP_MAXIMUM || node->variant == OP_MINIMUM))
        input = build_cast(node->layer, input, TYPE_U8);
    struct var *result = node->variant == MEAN
                             ? build_mean(node->layer, input, reduced)
                             : build_reduce(node->layer, (enum opcode)node->variant, input, reduced);
    set_output(node, 0, build_cast(node->layer, result, node_input(node, 0)->type));
}

static void import_arg_extreme(const struct onnx_node *node)
{
    struct var *input = node_input(node, 0);
    struct reduced reduced = {1U << axis_attribute(node, 0, input->shape.count),
                              int_attribute(node, "keepdims", 1, 0)};
    struct var *positions = build_arg_extreme(node->layer, (enum opcode)node->variant, input, reduced,
                                              int_attribute(node, "select_last_index", 0, 0));
    set_output(node, 0, build_cast(node->layer, positions, TYPE_I64));
}

/* Before opset 13, it runs over the axis and all that follow. */
static void import_softmax(const struct onnx_node *node)
{
    struct var *input = node_input(node, 0);
    bool flattens = node->importer->opset < 13;
    int axis = axis_attribute(node, flattens ? 1 : -1, input->shape.count);
    set_output(node, 0, build_softmax(node->layer, input, (flattens ? UINT32_MAX : 1U) << axis));
}

const struct onnx_operator onnx_math_operators[] = {
    {"Abs", import_unary, OP_ABS},
    {"Add", import_binary, OP_ADD},
    {"ArgMax", import_arg_extreme, OP_MAX},
    {"ArgMin", import_arg_extreme, OP_MIN},
    {"Cast", import_cast, .since = 6},
    {"Ceil", import_activation, ACTIVATION_CEIL},
    {"Clip", import_clip},
    {"Div", import_binary, OP_DIV},
    {"Equal", import_binary, OP_EQ},
    {"Erf", import_unary, OP_ERF},
    {"Exp", import_unary, OP_EXP},
    {"Floor", import_unary, OP_FLOOR},
    {"Greater", import_binary, OP_GT},
    {"HardSigmoid", import_activation, ACTIVATION_HARD_SIGMOID},
    {"HardSwish", import_activation, ACTIVATION_HARD_SWISH},
    {"LeakyRelu", import_activation, ACTIVATION_LEAKY},
    {"Less", import_binary, OP_LT},
    {"Log", import_unary, OP_LOG},
    {"Max", import_variadic, OP_MAXIMUM},
    {"Min", import_variadic, OP_MINIMUM},
    {"Mul", import_binary, OP_MUL},
    {"Neg", import_unary, OP_NEG},
    {"Pow", import_pow},
    {"PRelu", import_prelu},
    {"Reciprocal", import_activation, ACTIVATION_RECIPROCAL},
    {"ReduceMax", import_reduce, OP_MAXIMUM},
    {"ReduceMean", import_reduce, MEAN},
    {"ReduceMin", import_reduce, OP_MINIMUM},
    {"ReduceProd", import_reduce, OP_MUL},
    {"ReduceSum", import_reduce, OP_ADD},
    {"Relu", import_activation, ACTIVATION_CLAMP},
    {"Round", import_unary, OP_ROUND},
    {"Sigmoid", import_activation, ACTIVATION_SIGMOID},
    {"Softmax", import_softmax},
    {"Sqrt", import_unary, OP_SQRT},
    {"Sub", import_binary, OP_SUB},
    {"Sum", import_variadic, OP_ADD},
    {"Tanh", import_unary, OP_TANH},
    {"Where", import_where},
    {NULL},
};
