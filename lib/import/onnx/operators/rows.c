/* ONNX's reductions, and its other operators along whole axes. */
#include "lib/import/onnx/operators/operators.h"

#include "lib/ops/pointwise.h"
#include "lib/ops/rows/norms.h"
#include "lib/ops/rows/running.h"
#include "lib/ops/view.h"

/* The variant of any other reduction is its opcode. */
enum { MEAN = -1, L1 = -2, L2 = -3, SUM_SQUARE = -4, LOG_SUM = -5, LOG_SUM_EXP = -6 };

static struct var *reduced_by(const struct layer *layer, int variant, struct var *input,
                              struct reduced reduced)
{
    if (input->type == TYPE_BOOL && (variant == OP_MAXIMUM || variant == OP_MINIMUM))
        variant = variant == OP_MAXIMUM ? OP_OR : OP_AND;
    switch (variant) {
    case MEAN: return build_mean(layer, input, reduced);
    case L1: return build_norm(layer, input, reduced, 1);
    case L2: return build_norm(layer, input, reduced, 2);
    case SUM_SQUARE: return build_sum_of_squares(layer, input, reduced);
    case LOG_SUM: return build_log_sum(layer, input, reduced);
    case LOG_SUM_EXP: return build_log_sum_exp(layer, input, reduced);
    default: return build_reduce(layer, (enum opcode)variant, input, reduced);
    }
}

static void import_reduce(const struct onnx_node *node)
{
    struct var *input = node_input(node, 0);
    struct reduced reduced = {resolve_axes(node->layer, node_integers(node, "axes", 1), input->shape.count),
                              int_attribute(node, "keepdims", 1, 0)};
    if (!reduced.axes && !int_attribute(node, "noop_with_empty_axes", 0, 0))
        reduced.axes = UINT32_MAX;
    set_output(node, 0, reduced_by(node->layer, node->variant, input, reduced));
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

/* Before opset 13, a softmax and its kin run over the axis and all that follow. */
static bool flattens(const struct onnx_node *node)
{
    return node->importer->opset < 13;
}

static int softmax_axis(const struct onnx_node *node)
{
    return axis_attribute(node, flattens(node) ? 1 : -1, node_input(node, 0)->shape.count);
}

static void import_softmax(const struct onnx_node *node)
{
    uint32_t axes = (flattens(node) ? UINT32_MAX : 1U) << softmax_axis(node);
    set_output(node, 0,
               (node->variant ? build_log_softmax : build_softmax)(node->layer, node_input(node, 0), axes));
}

static void import_hardmax(const struct onnx_node *node)
{
    struct var *input = node_input(node, 0);
    struct var *rows = input;
    int axis = softmax_axis(node);
    if (flattens(node))
        rows = build_reshape(
            node->layer, input,
            joined_dimensions(node->cx, shape_slice(input->shape, 0, axis), SHAPE(node->cx, -1)));
    set_output(node, 0, build_reshape(node->layer, build_hardmax(node->layer, rows, axis), input->shape));
}

static void import_lp_normalization(const struct onnx_node *node)
{
    struct var *input = node_input(node, 0);
    uint32_t axes = 1U << axis_attribute(node, -1, input->shape.count);
    set_output(node, 0, build_lp_normalised(node->layer, input, axes, int_attribute(node, "p", 2, 1), 0));
}

static void import_lrn(const struct onnx_node *node)
{
    struct var *input = node_input(node, 0);
    require_rank(node->layer, input, 2, MAX_RANK);
    int64_t size = int_attribute(node, "size", 0, 1);
    if (!size)
        refuse_node(node, "'size' is missing");
    struct local_response norm = {1,
                                  (size - 1) / 2,
                                  size / 2,
                                  float_attribute(node, "bias", 1),
                                  float_attribute(node, "alpha", 1e-4F) / (double)size,
                                  float_attribute(node, "beta", 0.75F)};
    set_output(node, 0, build_local_response_norm(node->layer, input, norm));
}

static void import_running(const struct onnx_node *node)
{
    struct var *input = node_input(node, 0);
    require_types(node->layer, node_input(node, 1), ON_INTEGER);
    struct running running = {resolve_axis(node->layer, known_integer(node, 1, 0), input->shape.count),
                              int_attribute(node, "exclusive", 0, 0), int_attribute(node, "reverse", 0, 0)};
    set_output(node, 0, build_running(node->layer, (enum opcode)node->variant, input, running));
}

static void import_log_cum_sum_exp(const struct onnx_node *node)
{
    struct var *input = node_input(node, 0);
    struct running running = {axis_attribute(node, 0, input->shape.count)};
    set_output(node, 0, build_running_log_sum_exp(node->layer, input, running));
}

const struct onnx_operator onnx_row_operators[] = {
    {"ArgMax", import_arg_extreme, OP_MAX},
    {"ArgMin", import_arg_extreme, OP_MIN},
    {"CumProd", import_running, OP_MUL},
    {"CumSum", import_running, OP_ADD},
    {"Hardmax", import_hardmax},
    {"LogCumSumExp", import_log_cum_sum_exp},
    {"LogSoftmax", import_softmax, true},
    {"LpNormalization", import_lp_normalization},
    {"LRN", import_lrn},
    {"ReduceL1", import_reduce, L1},
    {"ReduceL2", import_reduce, L2},
    {"ReduceLogSum", import_reduce, LOG_SUM},
    {"ReduceLogSumExp", import_reduce, LOG_SUM_EXP},
    {"ReduceMax", import_reduce, OP_MAXIMUM},
    {"ReduceMean", import_reduce, MEAN},
    {"ReduceMin", import_reduce, OP_MINIMUM},
    {"ReduceProd", import_reduce, OP_MUL},
    {"ReduceSum", import_reduce, OP_ADD},
    {"ReduceSumSquare", import_reduce, SUM_SQUARE},
    {"Softmax", import_softmax, false},
    {NULL},
};
