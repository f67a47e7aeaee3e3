#include "lib/ops/sampling/unpool.h"

#include "lib/ops/indexing/moves.h"
#include "lib/ops/pointwise.h"
#include "lib/ops/view.h"

struct var *build_max_unpool(const struct layer *layer, struct var *maxima, struct var *indices,
                             struct shape shape)
{
    struct context *cx = layer->cx;
    require_shape(layer, "the list of indices", indices, maxima->shape);
    require_result_shape(layer, shape);
    struct var *zeros = build_fill(layer, SHAPE(cx, shape_elements(shape)), make_int(cx, maxima->type, 0));
    struct places places =
        element_places(layer, zeros->shape, build_reshape(layer, indices, SHAPE(cx, -1)), 0);
    struct var *values = build_reshape(layer, maxima, SHAPE(cx, -1));
    return build_reshape(layer, build_scatter_to(layer, zeros, places, values, SCATTER_REPLACE), shape);
}

/* How many windows lie along each axis of the image. */
static struct shape window_counts(const struct layer *layer, struct shape image, struct shape kernel,
                                  const struct window *windows)
{
    struct shape counts = {0};
    for (int d = 0; d < image.count; d++) {
        int64_t padded = windows[d].pad_before + image.at[d] + windows[d].pad_after;
        int64_t room = padded - (kernel.at[d] - 1) * windows[d].dilation - 1;
        if (room < 0 || padded > MAX_ELEMENTS)
            refuse_layer(layer, "the window does not fit along spatial axis %d", d);
        PUSH(layer->cx, counts, room / windows[d].stride + 1);
    }
    return counts;
}

struct var *build_columns_to_image(const struct layer *layer, struct var *columns, struct shape image,
                                   struct shape kernel, const struct window *windows)
{
    struct context *cx = layer->cx;
    require_types(layer, columns, ON_NUMBER);
    require_rank(layer, columns, 3, 3);
    struct vars taps = result_axes(layer, kernel);
    struct shape leading =
        SHAPE(cx, columns->shape.at[0], max64(1, columns->shape.at[1] / point_count(taps)));
    struct vars axes = result_axes(layer, joined_dimensions(cx, leading, image));
    struct shape counts = window_counts(layer, image, kernel, windows);
    require_shape(layer, "the input", columns,
                  SHAPE(cx, leading.at[0], leading.at[1] * point_count(taps), shape_elements(counts)));
    struct exprs at = make_vars(cx, vars_slice(axes, 0, 2));
    exprs_append(cx, &at, make_vars(cx, taps));
    struct expr *exists = make_bool(cx, true);
    for (int d = 0; d < image.count; d++) {
        struct expr *position = make_var(cx, axes.at[2 + d]);
        exists = make_binary(cx, OP_AND, exists,
                             find_window(cx, &windows[d], make_var(cx, taps.at[d]), &position));
        PUSH(cx, at, position);
    }
    struct var *spread =
        build_reshape(layer, columns, joined_dimensions(cx, joined_dimensions(cx, leading, kernel), counts));
    struct expr *term =
        make_select(cx, exists, make_read(cx, spread, at, NULL), make_int(cx, columns->type, 0));
    struct stmts body = {0};
    struct expr *sum = add_fold(cx, &body, OP_ADD, taps, widened(cx, term));
    return add_nest(layer, axes, body, make_convert(cx, columns->type, sum));
}
