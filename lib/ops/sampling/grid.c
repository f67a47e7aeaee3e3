#include "lib/ops/sampling/grid.h"

#include "ir/linear.h"
#include "lib/ops/pointwise.h"

#include <inttypes.h>

/* A coordinate from -1 to 1, in units of indices. */
static struct expr *grid_position(struct context *cx, struct expr *coordinate, int64_t extent,
                                  bool aligns_corners)
{
    struct expr *moved = with_number(cx, OP_ADD, coordinate, 1);
    struct expr *doubled = aligns_corners
                               ? make_binary_int(cx, OP_MUL, moved, extent - 1)
                               : with_number(cx, OP_SUB, make_binary_int(cx, OP_MUL, moved, extent), 1);
    return with_number(cx, OP_MUL, doubled, 0.5);
}

struct var *build_grid_sample(const struct layer *layer, struct var *input, struct var *grid,
                              struct grid_sampling sampling)
{
    struct context *cx = layer->cx;
    require_types(layer, input, sampling.interpolation == INTERPOLATE_NEAREST ? ON_NUMBER : ON_FLOAT);
    require_types(layer, grid, ON_FLOAT);
    require_rank(layer, input, 3, MAX_RANK);
    require_rank(layer, grid, input->shape.count, input->shape.count);
    int rank = input->shape.count - 2;
    if (grid->shape.at[0] != input->shape.at[0] || grid->shape.at[rank + 1] != rank)
        refuse_layer(layer, "the grid %s does not fit %s", array_text(cx, grid), array_text(cx, input));
    struct vars axes = result_axes(
        layer, joined_dimensions(cx, shape_slice(input->shape, 0, 2), shape_slice(grid->shape, 1, rank + 1)));
    struct taps taps[MAX_RANK];
    for (int d = 0; d < rank; d++) {
        int64_t extent = input->shape.at[2 + d];
        struct exprs at = one_expr(cx, make_var(cx, axes.at[0]));
        exprs_append(cx, &at, make_vars(cx, vars_slice(axes, 2, axes.count)));
        PUSH(cx, at, make_index(cx, rank - 1 - d));
        struct expr *coordinate = widened(cx, make_read(cx, grid, at, NULL));
        taps[d] = taps_around(cx, grid_position(cx, coordinate, extent, sampling.aligns_corners),
                              sampling.interpolation);
        for (int i = 0; i < taps[d].count; i++)
            taps[d].at[i] = padded_source(cx, sampling.border, taps[d].at[i], extent);
    }
    struct expr *value =
        interpolated(layer, OP_ADD, input, make_var(cx, axes.at[0]), make_var(cx, axes.at[1]), taps);
    return add_map(layer, axes, make_convert(cx, input->type, value));
}

/* An array of the deformation, as [batch, rows, outputs]. */
static struct var *flattened(const struct layer *layer, const struct conv *conv, struct var *array,
                             int64_t rows)
{
    struct shape shape = conv_output_shape(layer->cx, conv);
    shape.at[1] = rows;
    require_same_type(layer, conv->input, array);
    require_shape(layer, "the input", array, shape);
    return build_reshape(layer, array, SHAPE(layer->cx, shape.at[0], rows, -1));
}

static struct expr *read_row(struct context *cx, struct var *array, struct vars axes, struct expr *row)
{
    struct expr *at[] = {make_var(cx, axes.at[0]), row, make_var(cx, axes.at[3])};
    return widened(cx, make_read(cx, array, (struct exprs){at, 3}, NULL));
}

/* What each tap of each window meets, as [batch, channels, taps, outputs]. */
static struct var *deformed_columns(const struct layer *layer, const struct conv *conv,
                                    struct deformation deformation)
{
    struct context *cx = layer->cx;
    struct shape input = conv->input->shape;
    int rank = input.count - 2;
    struct shape kernel = shape_slice(conv->weights->shape, 2, input.count);
    struct shape outputs = shape_slice(conv_output_shape(cx, conv), 2, input.count);
    int64_t count = shape_elements(kernel);
    struct vars axes =
        result_axes(layer, SHAPE(cx, input.at[0], input.at[1], count, shape_elements(outputs)));
    struct var *offsets = flattened(layer, conv, deformation.offsets, deformation.groups * count * rank);
    struct expr **at = make_vars(cx, axes).at;
    struct expr *group = make_binary_int(cx, OP_DIV, at[1], input.at[1] / deformation.groups);
    struct expr *row = make_binary(cx, OP_ADD, make_binary_int(cx, OP_MUL, group, count), at[2]);
    struct taps taps[MAX_RANK];
    for (int d = 0; d < rank; d++) {
        struct linear usual = {.constant = -conv->windows[d].pad_before};
        linear_add(cx, &usual, unflatten(cx, kernel, at[2]).at[d], conv->windows[d].dilation);
        linear_add(cx, &usual, unflatten(cx, outputs, at[3]).at[d], conv->windows[d].stride);
        struct expr *offset = read_row(
            cx, offsets, axes, make_binary_int(cx, OP_ADD, make_binary_int(cx, OP_MUL, row, rank), d));
        taps[d] = taps_around(
            cx, make_binary(cx, OP_ADD, make_convert(cx, offset->type, linear_expr(cx, usual)), offset),
            INTERPOLATE_LINEAR);
    }
    struct expr *value = interpolated(layer, OP_ADD, conv->input, at[0], at[1], taps);
    if (deformation.mask) {
        struct var *mask = flattened(layer, conv, deformation.mask, deformation.groups * count);
        value = make_binary(cx, OP_MUL, value, read_row(cx, mask, axes, row));
    }
    return add_map(layer, axes, make_convert(cx, conv->input->type, value));
}

struct var *build_deformed_conv(const struct layer *layer, const struct conv *conv,
                                struct deformation deformation)
{
    struct context *cx = layer->cx;
    struct shape shape = conv_output_shape(cx, conv);
    if (conv->input->shape.at[1] % deformation.groups)
        refuse_layer(layer, "%" PRId64 " groups of offsets do not divide the channels of %s",
                     deformation.groups, array_text(cx, conv->input));
    struct var *columns = deformed_columns(layer, conv, deformation);
    struct conv product = {conv->name,
                           build_reshape(layer, columns, SHAPE(cx, shape.at[0], -1, columns->shape.at[3])),
                           build_reshape(layer, conv->weights, SHAPE(cx, shape.at[1], -1, 1)),
                           conv->bias,
                           conv->groups,
                           {{.stride = 1, .dilation = 1}}};
    return build_reshape(layer, build_conv(cx, &layer->program->body, &product), shape);
}
