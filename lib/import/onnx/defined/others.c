/* Losses, windows, grids and the other operators that are defined in terms of others. */
#include "lib/import/onnx/defined/expansion.h"

#include "lib/ops/pointwise.h"

/* From `x`, the logarithms of the probabilities. */
static void define_loss(struct formulas *f)
{
    enum { MEAN, SUM, NONE };
    static const char *const reductions[] = {"mean", "sum", "none", NULL};
    const struct onnx_node *node = f->node;
    const Onnx__AttributeProto *ignored = ATTRIBUTE(node, "ignore_index", INT);
    require_rank(node->layer, node_input(node, 0), 2, MAX_RANK);
    expect_shape(f, "target", "Concat(Shape(x, end = 1), Shape(x, start = 2), axis = 0)");
    expect_shape(f, "weights", "[size(x, 1)]");
    bind_integer(f, "ignored", ignored ? ignored->i : 0);
    define(f, "counts = %s; target = where(counts, target, 0);", ignored ? "i64(target) != ignored" : "none");
    define(f, "weight = %s;",
           tensor_named(f, "weights") ? "Gather(weights, target)" : "Expand(like(1, x), Shape(target))");
    define(f, "loss = where(counts, -Squeeze(GatherElements(x, Unsqueeze(target, [1]), axis = 1), [1]) * "
              "weight, 0);");
    int reduction = choice_attribute(node, "reduction", reductions);
    if (reduction != NONE)
        define(f, "loss = ReduceSum(loss, keepdims = 0);");
    if (reduction == MEAN)
        define(f, "loss = loss / ReduceSum(where(counts, weight, 0), keepdims = 0);");
}

static void expand_loss(const struct onnx_node *node)
{
    struct formulas *f = begin_expansion(node);
    if (node->variant)
        define(f, "x = LogSoftmax(x, axis = 1);");
    define_loss(f);
    end_expansion(f);
}

enum { BLACKMAN, HAMMING, HANN };

static void expand_window(const struct onnx_node *node)
{
    static const char *const shapes[] = {"0.42 - 0.5 * cos(angle) + 0.08 * cos(2 * angle)",
                                         "alpha - beta * cos(angle)", "0.5 - 0.5 * cos(angle)"};
    struct formulas *f = begin_expansion(node);
    enum scalar type = onnx_scalar(node->cx, int_attribute(node, "output_datatype", 1, 0), node->name);
    read_only_element(node->layer, node_input(node, 0));
    bind_integer(f, "size", known_integers(&node->importer->known, node->layer, node_input(node, 0)).at[0]);
    if (node->importer->opset < 29)
        define(f, "alpha = 25.0 / 46; beta = 21.0 / 46;");
    define(f, "angle = %s(iota(size)) * 6.2831853071795865 / (size - i64(periodic == 0)); y = %s(%s);",
           type == TYPE_F64 ? "f64" : "f32", scalar_name(type), shapes[node->variant]);
    end_expansion(f);
}

/* Half of an odd difference is rounded down, whether it is cropped or padded. */
static void expand_centre_crop_pad(const struct onnx_node *node)
{
    struct formulas *f = begin_expansion(node);
    struct shape shape = node_input(node, 0)->shape;
    bind_list(f, "axes", node_axes(node, 2, shape.count, shape.count));
    expect_shape(f, "wanted", "Shape(axes)");
    end_expansion(f);
}

/* The points lie in -1..1 along each axis, and the last axis gives the first coordinate. */
static void expand_affine_grid(const struct onnx_node *node)
{
    struct formulas *f = begin_expansion(node);
    struct shape size = node_integers(node, "size", 1);
    if (size.count != 4 && size.count != 5)
        refuse_node(node, "its size has %d values, expected 4 or 5", size.count);
    int rank = size.count - 2;
    bind_list(f, "expected", SHAPE(node->cx, size.at[0], rank, rank + 1));
    expect_shape(f, "theta", "expected");
    define(f, "theta = Unsqueeze(theta, %s); y = Gather(theta, -1, axis = -1);",
           rank == 2 ? "[1, 2]" : "[1, 2, 3]");
    struct shape along = SHAPE(node->cx, -1);
    for (int coordinate = 0; coordinate < rank; coordinate++) {
        PUSH(node->cx, along, 1);
        bind_list(f, "along", along);
        bind_integer(f, "n", size.at[size.count - 1 - coordinate]);
        define(
            f,
            "at = like(Reshape(iota(n), along), theta); at = %s; y = y + at * Gather(theta, %d, axis = -1);",
            int_attribute(node, "align_corners", 0, 0) ? "at * 2 / max(n - 1, 1) - 1"
                                                       : "(at * 2 + 1) / n - 1",
            coordinate);
    }
    end_expansion(f);
}

static void expand_grouped_product(const struct onnx_node *node)
{
    struct formulas *f = begin_expansion(node);
    require_rank(node->layer, node_input(node, 0), 2, 2);
    require_rank(node->layer, node_input(node, 1), 3, 3);
    if (int_attribute(node, "transB", 0, INT32_MIN))
        define(f, "w = Transpose(w, perm = [0, 2, 1]);");
    expect_shape(f, "groups", "[size(x, 0), size(groups, 1)]");
    expect_shape(f, "bias", "[size(w, 0), size(w, 2)]");
    if (tensor_named(f, "bias"))
        define(f, "bias = Gather(bias, groups);");
    end_expansion(f);
}

/* The first dimension may move behind the batch, and then the last two may swap. */
static void transpose_operand(struct formulas *f, const char *name, const char *batch_attribute,
                              const char *attribute)
{
    int rank = tensor_named(f, name)->shape.count;
    bool moves = int_attribute(f->node, batch_attribute, 0, 0);
    bool swaps = rank > 1 && int_attribute(f->node, attribute, 0, 0);
    struct shape order = {0};
    for (int d = 0; d < rank; d++) {
        int place = swaps && d >= rank - 2 ? 2 * rank - 3 - d : d;
        PUSH(f->node->cx, order, moves && place < rank - 1 ? (place + 1) % (rank - 1) : place);
    }
    bind_list(f, "order", order);
    if (moves || swaps)
        define(f, "%s = Transpose(%s, perm = order);", name, name);
}

static void expand_fused_product(const struct onnx_node *node)
{
    struct formulas *f = begin_expansion(node);
    transpose_operand(f, "a", "transBatchA", "transA");
    transpose_operand(f, "b", "transBatchB", "transB");
    end_expansion(f);
}

#define LOSS "(x, target: int, weights?) -> (loss, x)"
#define WINDOW "(size: int; periodic = 1, alpha = 0.54, beta = 0.46) -> (y)"

const struct onnx_operator onnx_other_definitions[] = {
    {"AffineGrid", expand_affine_grid, .definition = "(theta, size: int) -> (y)"},
    {"BlackmanWindow", expand_window, BLACKMAN, .definition = WINDOW},
    {"CenterCropPad", expand_centre_crop_pad,
     .definition = "(x: any, wanted: int) -> (y) extra = i64(wanted) - Gather(Shape(x), axes);"
                   "before = where(extra < 0, -(-extra / 2), extra / 2);"
                   "y = Pad(x, Concat(before, extra - before, axis = 0), none, axes);"},
    {"DynamicQuantizeLinear", expand,
     .definition = "(x) -> (y, scale, zero)"
                   "least = min(ReduceMin(x, keepdims = 0), 0); most = max(ReduceMax(x, keepdims = 0), 0);"
                   "scale = where(most == least, 1, (most - least) / 255);"
                   "zero = u8(round(min(max(-least / scale, 0), 255))); y = QuantizeLinear(x, scale, zero);"},
    {"GroupedMatMul", expand_grouped_product,
     .definition = "(x, w, groups: int, bias?) -> (y)"
                   "y = Squeeze(MatMul(Unsqueeze(x, [1, 2]), Gather(w, groups)), [2]) + bias;"},
    {"HammingWindow", expand_window, HAMMING, .definition = WINDOW},
    {"HannWindow", expand_window, HANN, .definition = WINDOW},
    {"NegativeLogLikelihoodLoss", expand_loss, false, .definition = LOSS},
    {"SoftmaxCrossEntropyLoss", expand_loss, true, .definition = LOSS},
    {"com.microsoft.FusedMatMul", expand_fused_product,
     .definition = "(a, b; alpha = 1.0) -> (y) y = MatMul(a, b) * alpha;"},
    {NULL},
};
