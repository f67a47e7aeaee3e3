/* ONNX's operators that read or write an image at positions that they are given. */
#include "lib/import/onnx/operators/conv.h"

#include "lib/ops/sampling/grid.h"
#include "lib/ops/sampling/regions.h"
#include "lib/ops/sampling/unpool.h"

static void import_grid_sample(const struct onnx_node *node)
{
    enum { ZEROS, BORDER, REFLECTION };
    static const char *const borders[] = {"zeros", "border", "reflection", NULL};
    static const char *const modes[] = {"linear", "bilinear", "nearest", "cubic", "bicubic", NULL};
    static const enum interpolation interpolations[] = {
        INTERPOLATE_LINEAR, INTERPOLATE_LINEAR, INTERPOLATE_NEAREST, INTERPOLATE_CUBIC, INTERPOLATE_CUBIC};
    bool aligns = int_attribute(node, "align_corners", 0, 0);
    const enum pad_mode pads[] = {
        [ZEROS] = PAD_CONSTANT, [BORDER] = PAD_EDGE, [REFLECTION] = aligns ? PAD_REFLECT : PAD_SYMMETRIC};
    struct grid_sampling sampling = {interpolations[choice_attribute(node, "mode", modes)],
                                     pads[choice_attribute(node, "padding_mode", borders)], aligns};
    set_output(node, 0, build_grid_sample(node->layer, node_input(node, 0), node_input(node, 1), sampling));
}

static void import_deform_conv(const struct onnx_node *node)
{
    struct conv conv = {
        .input = node_input(node, 0), .weights = node_input(node, 1), .bias = optional_input(node, 3)};
    read_conv(node, &conv, true);
    struct deformation deformation = {node_input(node, 2), optional_input(node, 4),
                                      int_attribute(node, "offset_group", 1, 1)};
    set_output(node, 0, build_deformed_conv(node->layer, &conv, deformation));
}

static void import_roi_align(const struct onnx_node *node)
{
    static const char *const modes[] = {"avg", "max", NULL};
    static const char *const origins[] = {"half_pixel", "output_half_pixel", NULL};
    struct regions regions = {
        node_input(node, 0),
        node_input(node, 1),
        node_input(node, 2),
        {int_attribute(node, "output_height", 1, 1), int_attribute(node, "output_width", 1, 1)},
        int_attribute(node, "sampling_ratio", 0, 0),
        float_attribute(node, "spatial_scale", 1),
        node->importer->opset >= 16 && !choice_attribute(node, "coordinate_transformation_mode", origins),
        choice_attribute(node, "mode", modes)};
    set_output(node, 0, build_roi_align(node->layer, &regions));
}

static void import_max_unpool(const struct onnx_node *node)
{
    struct pool pool = read_pool(node, node_input(node, 0), false);
    struct shape shape = node_integers(node, "output_shape", 2);
    for (int d = shape.count ? pool.input->shape.count : 0; d < pool.input->shape.count; d++) {
        int64_t extent = pool.input->shape.at[d];
        if (d >= 2) {
            struct window window = pool.windows[d - 2];
            extent = (extent - 1) * window.stride + pool.kernel[d - 2] - window.pad_before - window.pad_after;
        }
        PUSH(node->cx, shape, extent);
    }
    set_output(node, 0, build_max_unpool(node->layer, pool.input, node_input(node, 1), shape));
}

static void import_col2im(const struct onnx_node *node)
{
    struct shape image = node_integers(node, "image_shape", 1);
    struct shape kernel = node_integers(node, "block_shape", 2);
    if (!image.count || kernel.count != image.count)
        refuse_node(node, "its image has %d dimensions and its blocks %d", image.count, kernel.count);
    require_result_shape(node->layer, image);
    require_result_shape(node->layer, kernel);
    struct window windows[MAX_RANK];
    node_windows(node, image.at, kernel.at, image.count, false, windows);
    set_output(node, 0, build_columns_to_image(node->layer, node_input(node, 0), image, kernel, windows));
}

const struct onnx_operator onnx_sampling_operators[] = {
    {"Col2Im", import_col2im},
    {"DeformConv", import_deform_conv},
    {"GridSample", import_grid_sample},
    {"MaxUnpool", import_max_unpool},
    {"RoiAlign", import_roi_align},
    {"com.microsoft.GridSample", import_grid_sample},
    {NULL},
};
