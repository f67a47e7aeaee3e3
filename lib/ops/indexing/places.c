#include "lib/ops/indexing/places.h"

static struct places own_places(const struct layer *layer, struct shape shape)
{
    struct vars axes = result_axes(layer, shape);
    return (struct places){axes, make_vars(layer->cx, axes)};
}

static _Noreturn void refuse_indices(const struct layer *layer, struct shape data, const struct var *indices)
{
    refuse_layer(layer, "the indices '%s' are %s, which does not fit data of the shape %s", indices->name,
                 array_text(layer->cx, indices), shape_text(layer->cx, data));
}

struct places element_places(const struct layer *layer, struct shape data, struct var *indices, int axis)
{
    bool fits = indices->shape.count == data.count;
    for (int d = 0; fits && d < data.count; d++)
        fits = d == axis || indices->shape.at[d] <= data.at[d];
    if (!fits)
        refuse_indices(layer, data, indices);
    require_indices(layer, indices, shape_slice(data, axis, axis + 1));
    struct places places = own_places(layer, indices->shape);
    places.at.at[axis] =
        counted_index(layer->cx, read_broadcast(layer->cx, indices, places.at), data.at[axis]);
    return places;
}

struct places tuple_places(const struct layer *layer, struct shape data, struct var *indices, int batch_dims)
{
    struct context *cx = layer->cx;
    int leading = indices->shape.count - 1;
    if (batch_dims < 0 || batch_dims > leading || indices->shape.at[leading] > data.count - batch_dims ||
        !shapes_equal(shape_slice(data, 0, batch_dims), shape_slice(indices->shape, 0, batch_dims)))
        refuse_indices(layer, data, indices);
    int end = batch_dims + (int)indices->shape.at[leading];
    require_indices(layer, indices, shape_slice(data, batch_dims, end));
    struct vars axes = result_axes(layer, joined_dimensions(cx, shape_slice(indices->shape, 0, leading),
                                                            shape_slice(data, end, data.count)));
    struct places places = {axes, make_vars(cx, vars_slice(axes, 0, batch_dims))};
    for (int d = batch_dims; d < end; d++) {
        struct exprs part = make_vars(cx, vars_slice(axes, 0, leading));
        PUSH(cx, part, make_index(cx, d - batch_dims));
        PUSH(cx, places.at, counted_index(cx, read_broadcast(cx, indices, part), data.at[d]));
    }
    exprs_append(cx, &places.at, make_vars(cx, vars_slice(axes, leading, axes.count)));
    return places;
}

static struct expr *read_for_batch(const struct layer *layer, struct var *vector, struct var *batch)
{
    require_types(layer, vector, ON_INTEGER);
    require_shape(layer, "the list", vector, SHAPE(layer->cx, extent_of(batch)));
    return read_broadcast(layer->cx, vector, one_expr(layer->cx, make_var(layer->cx, batch)));
}

struct places shifted_places(const struct layer *layer, struct shape data, struct shape shape,
                             struct var *starts, int axis, bool wraps)
{
    struct context *cx = layer->cx;
    bool fits = shape.count == data.count;
    for (int d = 0; fits && d < data.count; d++)
        fits = d == axis ? shape.at[d] <= data.at[d] : shape.at[d] == data.at[d];
    if (!fits)
        refuse_layer(layer, "a block of %s does not fit %s along axis %d", shape_text(cx, shape),
                     shape_text(cx, data), axis);
    struct places places = own_places(layer, shape);
    struct expr *start = make_convert(cx, TYPE_I64, read_for_batch(layer, starts, places.axes.at[0]));
    struct expr *at = make_binary(cx, OP_ADD, start, make_convert(cx, TYPE_I64, places.at.at[axis]));
    places.at.at[axis] =
        narrowed_index(cx, wraps ? make_binary_int(cx, OP_MOD, at, data.at[axis]) : at, data.at[axis]);
    return places;
}

struct places reversed_places(const struct layer *layer, struct shape data, struct var *lengths,
                              int batch_axis, int time_axis)
{
    struct context *cx = layer->cx;
    if (batch_axis == time_axis)
        refuse_layer(layer, "axis %d is both the batch and the time", time_axis);
    struct places places = own_places(layer, data);
    struct expr *time = places.at.at[time_axis];
    struct expr *length =
        narrowed_index(cx, read_for_batch(layer, lengths, places.axes.at[batch_axis]), data.at[time_axis]);
    length = make_clamp(cx, length, make_index(cx, 0), make_index(cx, data.at[time_axis]));
    struct expr *mirrored = make_binary(cx, OP_SUB, make_binary_int(cx, OP_SUB, length, 1), time);
    places.at.at[time_axis] = make_select(cx, make_binary(cx, OP_LT, time, length), mirrored, time);
    return places;
}
