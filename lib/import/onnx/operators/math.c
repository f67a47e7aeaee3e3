/* ONNX's operators on single elements. */
#include "lib/import/onnx/operators/operators.h"

#include "lib/ops/pointwise.h"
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

static void import_mean(const struct onnx_node *node)
{
    struct vars terms = {0};
    struct vars inputs = node_inputs(node, 1);
    require_types(node->layer, inputs.at[0], ON_FLOAT);
    EACH (var, input, inputs)
        PUSH(node->cx, terms, build_cast(node->layer, input, working_type(input->type)));
    struct point point = begin_point(node->layer, ARRAYS(build_binary(node->layer, OP_ADD, terms)));
    point.type = inputs.at[0]->type;
    set_output(
        node, 0,
        end_point(node->layer, point, make_binary_int(node->cx, OP_DIV, point.operands[0], terms.count)));
}

static void import_mod(const struct onnx_node *node)
{
    set_output(node, 0,
               build_remainder(node->layer, node_input(node, 0), node_input(node, 1),
                               int_attribute(node, "fmod", 0, 0)));
}

static void import_bit_shift(const struct onnx_node *node)
{
    static const char *const directions[] = {"LEFT", "RIGHT", NULL};
    if (!ATTRIBUTE(node, "direction", STRING))
        refuse_node(node, "'direction' is missing");
    enum opcode op = choice_attribute(node, "direction", directions) ? OP_SHR : OP_SHL;
    set_output(node, 0, build_shift(node->layer, op, node_input(node, 0), node_input(node, 1)));
}

static void import_where(const struct onnx_node *node)
{
    struct vars inputs = node_inputs(node, 3);
    set_output(node, 0, build_select(node->layer, inputs.at[0], inputs.at[1], inputs.at[2]));
}

static void import_is_nan(const struct onnx_node *node)
{
    struct var *input = node_input(node, 0);
    set_output(node, 0, build_binary(node->layer, OP_NE, ARRAYS(input, input)));
}

static void import_is_inf(const struct onnx_node *node)
{
    struct context *cx = node->cx;
    require_types(node->layer, node_input(node, 0), ON_FLOAT);
    struct point point = begin_point(node->layer, ARRAYS(node_input(node, 0)));
    struct expr *found = make_bool(cx, false);
    if (int_attribute(node, "detect_negative", 1, 0))
        found = with_number(cx, OP_EQ, point.operands[0], -INFINITY);
    if (int_attribute(node, "detect_positive", 1, 0))
        found = make_binary(cx, OP_OR, found, with_number(cx, OP_EQ, point.operands[0], INFINITY));
    set_output(node, 0, add_map(node->layer, point.axes, found));
}

static void cast_to(const struct onnx_node *node, enum scalar type)
{
    set_output(node, 0, build_cast(node->layer, node_input(node, 0), type));
}

static void import_cast(const struct onnx_node *node)
{
    cast_to(node, onnx_scalar(node->cx, int_attribute(node, "to", 0, 0), node->name));
}

static void import_cast_like(const struct onnx_node *node)
{
    cast_to(node, node_input(node, 1)->type);
}

/* The attributes that hold an activation's `a` and `b`. */
static struct activation read_activation(const struct onnx_node *node, enum activation_kind kind)
{
    switch (kind) {
    case ACTIVATION_LEAKY: return (struct activation){kind, float_attribute(node, "alpha", 0.01F)};
    case ACTIVATION_HARD_SIGMOID:
        return (struct activation){kind, float_attribute(node, "alpha", 0.2F),
                                   float_attribute(node, "beta", 0.5F)};
    case ACTIVATION_ELU:
    case ACTIVATION_CELU:
    case ACTIVATION_THRESHOLD: return (struct activation){kind, float_attribute(node, "alpha", 1), 1};
    case ACTIVATION_SHRINK:
        return (struct activation){kind, float_attribute(node, "lambd", 0.5F),
                                   float_attribute(node, "bias", 0)};
    default: return (struct activation){kind, 0, INFINITY};
    }
}

static void import_activation(const struct onnx_node *node)
{
    struct activation activation = read_activation(node, (enum activation_kind)node->variant);
    set_output(node, 0, build_activation(node->layer, node_input(node, 0), activation));
}

static void import_selu(const struct onnx_node *node)
{
    struct activation selu = {ACTIVATION_ELU, float_attribute(node, "alpha", 1.67326324F),
                              float_attribute(node, "gamma", 1.05070099F)};
    set_output(node, 0, build_activation(node->layer, node_input(node, 0), selu));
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

const struct onnx_operator onnx_math_operators[] = {
    {"Abs", import_unary, OP_ABS},
    {"Acos", import_activation, ACTIVATION_ACOS},
    {"Acosh", import_activation, ACTIVATION_ACOSH},
    {"Add", import_binary, OP_ADD},
    {"And", import_binary, OP_AND},
    {"Asin", import_activation, ACTIVATION_ASIN},
    {"Asinh", import_activation, ACTIVATION_ASINH},
    {"Atan", import_activation, ACTIVATION_ATAN},
    {"Atanh", import_activation, ACTIVATION_ATANH},
    {"BitShift", import_bit_shift},
    {"BitwiseAnd", import_binary, OP_AND},
    {"BitwiseNot", import_unary, OP_INVERT},
    {"BitwiseOr", import_binary, OP_OR},
    {"BitwiseXor", import_binary, OP_XOR},
    {"Cast", import_cast, .since = 6},
    {"CastLike", import_cast_like},
    {"Ceil", import_activation, ACTIVATION_CEIL},
    {"Celu", import_activation, ACTIVATION_CELU},
    {"Clip", import_clip},
    {"Cos", import_unary, OP_COS},
    {"Cosh", import_activation, ACTIVATION_COSH},
    {"Div", import_binary, OP_DIV},
    {"Elu", import_activation, ACTIVATION_ELU},
    {"Equal", import_binary, OP_EQ},
    {"Erf", import_unary, OP_ERF},
    {"Exp", import_unary, OP_EXP},
    {"Expm1", import_activation, ACTIVATION_EXPM1},
    {"Floor", import_unary, OP_FLOOR},
    {"Greater", import_binary, OP_GT},
    {"GreaterOrEqual", import_binary, OP_GE},
    {"HardSigmoid", import_activation, ACTIVATION_HARD_SIGMOID},
    {"HardSwish", import_activation, ACTIVATION_HARD_SWISH},
    {"IsInf", import_is_inf},
    {"IsNaN", import_is_nan},
    {"LeakyRelu", import_activation, ACTIVATION_LEAKY},
    {"Less", import_binary, OP_LT},
    {"LessOrEqual", import_binary, OP_LE},
    {"Log", import_unary, OP_LOG},
    {"Log1p", import_activation, ACTIVATION_LOG1P},
    {"Max", import_variadic, OP_MAXIMUM},
    {"Mean", import_mean},
    {"Min", import_variadic, OP_MINIMUM},
    {"Mod", import_mod},
    {"Mul", import_binary, OP_MUL},
    {"Neg", import_unary, OP_NEG},
    {"Not", import_unary, OP_NOT},
    {"Or", import_binary, OP_OR},
    {"Pow", import_pow},
    {"PRelu", import_prelu},
    {"Reciprocal", import_activation, ACTIVATION_RECIPROCAL},
    {"Relu", import_activation, ACTIVATION_CLAMP},
    {"Round", import_unary, OP_ROUND},
    {"Selu", import_selu},
    {"Shrink", import_activation, ACTIVATION_SHRINK},
    {"Sigmoid", import_activation, ACTIVATION_SIGMOID},
    {"Sign", import_activation, ACTIVATION_SIGN},
    {"Sin", import_unary, OP_SIN},
    {"Sinh", import_activation, ACTIVATION_SINH},
    {"Softplus", import_activation, ACTIVATION_SOFTPLUS},
    {"Softsign", import_activation, ACTIVATION_SOFTSIGN},
    {"Sqrt", import_unary, OP_SQRT},
    {"Sub", import_binary, OP_SUB},
    {"Sum", import_variadic, OP_ADD},
    {"Tan", import_activation, ACTIVATION_TAN},
    {"Tanh", import_unary, OP_TANH},
    {"ThresholdedRelu", import_activation, ACTIVATION_THRESHOLD},
    {"Where", import_where},
    {"Xor", import_binary, OP_XOR},
    {NULL},
};
