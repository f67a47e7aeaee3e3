/* Normalisations. The variance is taken around the mean, in a second pass, so a large mean loses no digits.
 */
#include "lib/import/onnx/defined/expansion.h"

#include <inttypes.h>

#define CENTRE "mean = ReduceMean(x, axes);"
#define VARIANCE "ReduceMean((x - mean) * (x - mean), axes)"
#define LAYER_NORM CENTRE "gain = 1 / sqrt(" VARIANCE " + epsilon); y = (x - mean) * gain * scale + bias;"
#define RMS_NORM "gain = 1 / sqrt(ReduceMean(x * x, axes) + epsilon); y = x * gain * scale;"

static void bind_axes_from(struct formulas *f, int first, int rank)
{
    struct shape axes = {0};
    for (int d = first; d < rank; d++)
        PUSH(f->node->cx, axes, d);
    bind_list(f, "axes", axes);
}

static void expand_trailing_norm(const struct onnx_node *node)
{
    struct formulas *f = begin_expansion(node);
    int rank = node_input(node, 0)->shape.count;
    bind_axes_from(f, axis_attribute(node, -1, rank), rank);
    expect_broadcast(f, "scale", "x");
    expect_broadcast(f, "bias", "x");
    define(f, "scale = like(scale, x);");
    end_expansion(f);
}

/* Before opset 21, the scale and bias hold a value for each group, and since then for each channel. */
static void expand_group_norm(const struct onnx_node *node)
{
    struct formulas *f = begin_expansion(node);
    struct var *input = node_input(node, 0);
    require_rank(node->layer, input, 2, MAX_RANK - 1);
    int64_t groups = int_attribute(node, "num_groups", 0, 1);
    if (!groups || input->shape.at[1] % groups)
        refuse_node(node, "%" PRId64 " groups do not divide the channels of %s", groups,
                    array_text(node->cx, input));
    bool per_group = node->importer->opset < 21 && shape_elements(node_input(node, 1)->shape) == groups;
    expect_shape(f, "scale", per_group ? "[num_groups]" : "[size(x, 1)]");
    expect_shape(f, "bias", "Shape(scale)");
    struct shape grouped = SHAPE(node->cx, input->shape.at[0], groups, input->shape.at[1] / groups);
    struct shape per_channel = SHAPE(node->cx, groups, -1);
    for (int d = 2; d < input->shape.count; d++) {
        PUSH(node->cx, grouped, input->shape.at[d]);
        PUSH(node->cx, per_channel, 1);
    }
    bind_list(f, "grouped", grouped);
    bind_list(f, "per_channel", per_channel);
    bind_axes_from(f, 2, grouped.count);
    end_expansion(f);
}

static void expand_mean_variance_norm(const struct onnx_node *node)
{
    struct formulas *f = begin_expansion(node);
    bind_list(f, "axes",
              ATTRIBUTE(node, "axes", INTS) ? node_integers(node, "axes", 1) : SHAPE(node->cx, 0, 2, 3));
    end_expansion(f);
}

/* ONNX Runtime's first layer of BERT. `length` counts the words that the mask keeps. */
static void expand_embedding_norm(const struct onnx_node *node)
{
    struct formulas *f = begin_expansion(node);
    require_rank(node->layer, node_input(node, 0), 2, 2);
    expect_shape(f, "mask", "Shape(words)");
    if (!tensor_named(f, "positions"))
        define(f, "positions = iota(size(words, 1));");
    define(f, "x = Gather(word_table, words) + Gather(position_table, positions);");
    if (tensor_named(f, "segments"))
        define(f, "x = x + Gather(segment_table, segments);");
    define(f, "length = %s;",
           tensor_named(f, "mask") ? "ReduceSum(i32(mask == 1), [1], keepdims = 0)"
                                   : "Expand(i32(0), [size(words, 0)])");
    end_expansion(f);
}

const struct onnx_operator onnx_norm_definitions[] = {
    {"GroupNormalization", expand_group_norm,
     .definition = "(x, scale, bias; epsilon = 1e-5, num_groups = 0) -> (y)"
                   "shape = Shape(x); x = Reshape(x, grouped, allowzero = 1);"
                   "scale = Reshape(scale, per_channel); bias = Reshape(bias, per_channel);" LAYER_NORM
                   "y = Reshape(y, shape, allowzero = 1);"},
    {"LayerNormalization", expand_trailing_norm,
     .definition = "(x, scale, bias?; epsilon = 1e-5) -> (y, mean: f32, gain: f32)" LAYER_NORM},
    {"MeanVarianceNormalization", expand_mean_variance_norm,
     .definition = "(x; epsilon = 1e-9) -> (y)" CENTRE "gain = 1 / (sqrt(" VARIANCE ") + epsilon);"
                   "y = (x - mean) * gain;"},
    {"RMSNormalization", expand_trailing_norm,
     .definition = "(x, scale; epsilon = 1e-5) -> (y: scale)" RMS_NORM},
    {"SimplifiedLayerNormalization", expand_trailing_norm,
     .definition = "(x, scale; epsilon = 1e-5) -> (y: scale, gain: f32)" RMS_NORM},
    {"com.microsoft.EmbedLayerNormalization", expand_embedding_norm,
     .definition = "(words: int, segments?: int, word_table, position_table, segment_table?, scale, bias,"
                   " mask?: int, positions?: int; epsilon = 1e-12) -> (y: scale, length, x: scale)"
                   "axes = [-1];" LAYER_NORM},
    {"com.microsoft.SkipLayerNormalization", expand_trailing_norm,
     .definition = "(x, skip, scale, bias?, shift?; epsilon = 1e-12) -> (y, mean: f32, gain: f32, x)"
                   "x = x + shift + skip;" LAYER_NORM},
    {"com.microsoft.SkipSimplifiedLayerNormalization", expand_trailing_norm,
     .definition = "(x, skip, scale, shift?; epsilon = 1e-12) -> (y, mean: f32, gain: f32, x)"
                   "x = x + shift + skip;" CENTRE RMS_NORM},
    {NULL},
};
