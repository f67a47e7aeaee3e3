/* ONNX's Resize and Upsample: where each new point lies in the input. */
#include "lib/import/onnx/operators/operators.h"

#include "lib/ops/resize.h"

#include <math.h>

enum transformation {
    HALF_PIXEL,
    HALF_PIXEL_SYMMETRIC,
    PYTORCH_HALF_PIXEL,
    ALIGN_CORNERS,
    ASYMMETRIC,
    TF_HALF_PIXEL,
    TF_CROP,
};

/* One axis. The scale is `length / extent`, or `scale` as the model gave it. */
struct stretch {
    int64_t extent;
    int64_t count;
    double length; /* `count`, before it was rounded */
    float scale;   /* 0 if the model gave sizes */
    double start;  /* of the region, as shares of the extent */
    double end;
};

struct floats {
    LIST_OF(double);
};

static struct floats known_floats(const struct onnx_node *node, size_t index)
{
    struct floats values = {0};
    struct var *array = optional_input(node, index);
    for (int64_t i = 0; array && i < shape_elements(array->shape); i++)
        PUSH(node->cx, values, known_float(&node->importer->known, node->layer, array, i));
    return values;
}

/* A scale such as 0.6 is not exact, so its quotient is rounded as coarsely, and lands on whole numbers. */
static double unscaled(struct stretch stretch, double x)
{
    return stretch.scale != 0 ? (float)(x / stretch.scale) : x * (double)stretch.extent / stretch.length;
}

static double position_of(enum transformation transformation, struct stretch stretch, double x)
{
    double last = (double)(stretch.extent - 1);
    double steps = (double)(stretch.count - 1);
    /* An axis that keeps its size, such as the batch, is not resampled at all. */
    if (stretch.length == last + 1 && transformation != TF_CROP)
        return x;
    switch (transformation) {
    case HALF_PIXEL: return unscaled(stretch, x + 0.5) - 0.5;
    case HALF_PIXEL_SYMMETRIC:
        return (last + 1) / 2 * (1 - (double)stretch.count / stretch.length) + unscaled(stretch, x + 0.5) -
               0.5;
    case PYTORCH_HALF_PIXEL: return steps > 0 ? unscaled(stretch, x + 0.5) - 0.5 : 0;
    case ALIGN_CORNERS: return steps > 0 ? x * last / steps : 0;
    case ASYMMETRIC: return unscaled(stretch, x);
    case TF_HALF_PIXEL: return unscaled(stretch, x + 0.5);
    case TF_CROP:
        return steps > 0 ? stretch.start * last + x * (stretch.end - stretch.start) * last / steps
                         : (stretch.start + stretch.end) * last / 2;
    }
    return x;
}

static bool is_old_form(const struct onnx_node *node)
{
    return node->variant || node->importer->opset < 11;
}

static void stretch_by_scales(const struct onnx_node *node, struct stretch *stretches, int count)
{
    struct floats scales = known_floats(node, is_old_form(node) ? 1 : 2);
    const Onnx__AttributeProto *attribute = ATTRIBUTE(node, "scales", FLOATS);
    for (size_t i = 0; attribute && i < attribute->n_floats; i++)
        PUSH(node->cx, scales, attribute->floats[i]);
    if (scales.count != count)
        refuse_node(node, "it has no sizes and %d scales, expected %d of either", scales.count, count);
    for (int i = 0; i < count; i++) {
        if (!(scales.at[i] > 0))
            refuse_node(node, "a scale of %g", scales.at[i]);
        stretches[i].scale = (float)scales.at[i];
        stretches[i].length = (float)stretches[i].extent * stretches[i].scale;
        stretches[i].count = (int64_t)fmin(stretches[i].length, 0x1p40);
    }
}

static void stretch_to_sizes(const struct onnx_node *node, struct stretch *stretches, struct shape sizes)
{
    enum { STRETCH, NOT_LARGER, NOT_SMALLER };
    static const char *const policies[] = {"stretch", "not_larger", "not_smaller", NULL};
    int policy = choice_attribute(node, "keep_aspect_ratio_policy", policies);
    double common = NAN;
    for (int i = 0; i < sizes.count; i++)
        common =
            (policy == NOT_LARGER ? fmin : fmax)(common, (double)sizes.at[i] / (double)stretches[i].extent);
    for (int i = 0; i < sizes.count; i++) {
        stretches[i].length = policy == STRETCH ? (double)sizes.at[i] : common * (double)stretches[i].extent;
        stretches[i].count = (int64_t)fmax(-1, fmin(floor(stretches[i].length + 0.5), 0x1p40));
    }
}

static struct stretch *read_stretches(const struct onnx_node *node, struct shape axes, bool crops)
{
    struct floats region = crops ? known_floats(node, 1) : (struct floats){0};
    if (crops && region.count != 2 * axes.count)
        refuse_node(node, "'roi' has %d values, expected %d", region.count, 2 * axes.count);
    struct stretch *stretches = NEW_ARRAY(node->cx, struct stretch, axes.count);
    for (int i = 0; i < axes.count; i++)
        stretches[i] =
            (struct stretch){node_input(node, 0)->shape.at[axes.at[i]], .start = crops ? region.at[i] : 0,
                             .end = crops ? region.at[axes.count + i] : 1};
    struct shape sizes = node_integers(node, "sizes", 3);
    if (!sizes.count)
        stretch_by_scales(node, stretches, axes.count);
    else if (sizes.count == axes.count)
        stretch_to_sizes(node, stretches, sizes);
    else
        refuse_node(node, "'sizes' has %d values, expected %d", sizes.count, axes.count);
    return stretches;
}

static enum sampling read_sampling(const struct onnx_node *node, bool shrinks)
{
    enum { NEAREST, LINEAR, BILINEAR, CUBIC };
    static const char *const modes[] = {"nearest", "linear", "bilinear", "cubic", NULL};
    static const char *const names[] = {"round_prefer_floor", "round_prefer_ceil", "floor", "ceil", NULL};
    static const enum sampling roundings[] = {SAMPLE_NEAREST_DOWN, SAMPLE_NEAREST_UP, SAMPLE_FLOOR,
                                              SAMPLE_CEIL};
    int mode = choice_attribute(node, "mode", modes);
    if (mode != NEAREST)
        return mode == CUBIC ? SAMPLE_CUBIC : SAMPLE_LINEAR;
    if (is_old_form(node))
        return shrinks ? SAMPLE_CEIL : SAMPLE_FLOOR;
    return roundings[choice_attribute(node, "nearest_mode", names)];
}

static void import_resize(const struct onnx_node *node)
{
    static const char *const names[] = {
        "half_pixel", "half_pixel_symmetric", "pytorch_half_pixel", "align_corners",
        "asymmetric", "tf_half_pixel_for_nn", "tf_crop_and_resize", NULL};
    struct var *input = node_input(node, 0);
    enum transformation transformation =
        is_old_form(node)
            ? ASYMMETRIC
            : (enum transformation)choice_attribute(node, "coordinate_transformation_mode", names);
    struct shape axes = node_axes(node, SIZE_MAX, input->shape.count, input->shape.count);
    const struct stretch *stretches = read_stretches(node, axes, transformation == TF_CROP);
    struct var *result = input;
    for (int i = 0; i < axes.count; i++) {
        struct stretch stretch = stretches[i];
        double *positions = new_positions(node->layer, stretch.count);
        for (int64_t x = 0; x < stretch.count; x++)
            positions[x] = position_of(transformation, stretch, (double)x);
        double shrinkage = (double)stretch.extent / stretch.length;
        struct resampling resampling = {(int)axes.at[i],
                                        stretch.count,
                                        positions,
                                        read_sampling(node, shrinkage > 1),
                                        int_attribute(node, "antialias", 0, 0) ? fmax(1, shrinkage) : 1,
                                        int_attribute(node, "exclude_outside", 0, 0),
                                        .slope = float_attribute(node, "cubic_coeff_a", -0.75F)};
        if (transformation == TF_CROP)
            resampling.outside =
                make_float(node->cx, TYPE_F32, float_attribute(node, "extrapolation_value", 0));
        result = build_resample(node->layer, result, &resampling);
    }
    set_output(node, 0, finish_resize(node->layer, result, input->type));
}

const struct onnx_operator onnx_resize_operators[] = {
    {"Resize", import_resize, false},
    {"Upsample", import_resize, true, .since = 7},
    {NULL},
};
