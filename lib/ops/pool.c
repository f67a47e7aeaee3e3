#include "lib/ops/pool.h"

#include "ir/linear.h"

#include <inttypes.h>
#include <math.h>

/* One tap of one window. */
struct tap {
    struct vars axes;
    struct vars taps;
    struct exprs indices; /* into the input */
    struct expr *count;   /* of the window's taps that an average takes */
};

static int64_t window_count(const struct layer *layer, const struct pool *pool, int spatial, int64_t extent)
{
    struct window window = pool->windows[spatial];
    if (min64(pool->kernel[spatial], min64(window.stride, window.dilation)) < 1)
        refuse_layer(layer, "a window's size, stride and dilation must be at least 1");
    int64_t padded = window.pad_before + extent + window.pad_after;
    int64_t reach = (pool->kernel[spatial] - 1) * window.dilation + 1;
    int64_t count = floor_div(padded - reach + (pool->rounds_up ? window.stride - 1 : 0), window.stride) + 1;
    if (pool->rounds_up && (count - 1) * window.stride >= window.pad_before + extent)
        count--;
    if (count < 1)
        refuse_layer(layer,
                     "the window does not fit: along spatial axis %d it spans %" PRId64
                     ", and the padded input %" PRId64,
                     spatial, reach, padded);
    if (padded + window.stride + window.dilation > MAX_ELEMENTS)
        fail_layer(layer, FAULT_UNSUPPORTED, "the padded input is over the limit of %" PRId64 " points",
                   MAX_ELEMENTS);
    return count;
}

/* How many taps of a window that begins at `start` lie before `limit`. */
static struct expr *taps_before(struct context *cx, struct expr *start, int64_t limit, int64_t kernel,
                                int64_t dilation)
{
    struct expr *room = make_binary(cx, OP_SUB, make_index(cx, limit + dilation - 1), start);
    return make_clamp(cx, make_binary_int(cx, OP_DIV, room, dilation), make_index(cx, 0),
                      make_index(cx, kernel));
}

static struct tap begin_tap(const struct layer *layer, const struct pool *pool)
{
    struct context *cx = layer->cx;
    require_types(layer, pool->input, ON_NUMBER);
    struct shape input = pool->input->shape;
    int first = pool->channels_last ? 1 : 2;
    struct shape shape = copy_shape(cx, input);
    for (int d = 0; d < input.count - 2; d++)
        shape.at[first + d] = window_count(layer, pool, d, input.at[first + d]);
    struct tap tap = {result_axes(layer, shape), .count = make_index(cx, 1)};
    tap.indices = make_vars(cx, tap.axes);
    for (int d = 0; d < input.count - 2; d++) {
        struct window window = pool->windows[d];
        struct expr **index = &tap.indices.at[first + d];
        struct expr *start = make_binary_int(cx, OP_SUB, make_binary_int(cx, OP_MUL, *index, window.stride),
                                             window.pad_before);
        PUSH(cx, tap.taps, new_axis(cx, "r", pool->kernel[d], ROLE_SERIAL));
        *index = make_binary(cx, OP_ADD, start,
                             make_binary_int(cx, OP_MUL, make_var(cx, tap.taps.at[d]), window.dilation));
        int64_t least = pool->counts_padding ? -window.pad_before : 0;
        int64_t end = input.at[first + d] + (pool->counts_padding ? window.pad_after : 0);
        struct expr *taken =
            make_binary(cx, OP_SUB, taps_before(cx, start, end, pool->kernel[d], window.dilation),
                        taps_before(cx, start, least, pool->kernel[d], window.dilation));
        tap.count = make_binary(cx, OP_MUL, tap.count, taken);
    }
    if (point_count(tap.taps) > MAX_ELEMENTS)
        fail_layer(layer, FAULT_UNSUPPORTED, "the window is over the limit of %" PRId64 " points",
                   MAX_ELEMENTS);
    return tap;
}

struct var *build_max_pool(const struct layer *layer, const struct pool *pool)
{
    struct context *cx = layer->cx;
    struct tap tap = begin_tap(layer, pool);
    struct expr *element =
        make_read(cx, pool->input, tap.indices, make_float(cx, pool->input->type, -INFINITY));
    struct stmts body = {0};
    struct expr *largest =
        add_fold(cx, &body, pool->keeps_nan ? OP_MAXIMUM : OP_MAX, tap.taps, widened(cx, element));
    return add_nest(layer, tap.axes, body, make_convert(cx, pool->input->type, largest));
}

struct var *build_max_pool_indices(const struct layer *layer, const struct pool *pool, struct var *maxima,
                                   bool column_major)
{
    struct context *cx = layer->cx;
    struct shape shape = pool->input->shape;
    struct tap tap = begin_tap(layer, pool);
    struct expr *largest = make_read(cx, maxima, make_vars(cx, tap.axes), NULL);
    struct expr *found =
        make_binary(cx, OP_AND, in_bounds(cx, shape, tap.indices),
                    make_binary(cx, OP_EQ, make_read(cx, pool->input, tap.indices, NULL), largest));
    struct expr *offset = make_select(cx, found, flat_offset(cx, shape, tap.indices),
                                      make_index(cx, shape_elements(shape) - 1));
    struct stmts body = {0};
    offset = add_fold(cx, &body, OP_MIN, tap.taps, offset);
    if (column_major) {
        struct exprs forwards = unflatten(cx, shape, offset);
        offset = make_index(cx, 0);
        for (int d = 0; d < shape.count; d++) {
            int from = d < 2 ? d : shape.count + 1 - d;
            offset = make_binary(cx, OP_ADD, make_binary_int(cx, OP_MUL, offset, shape.at[from]),
                                 forwards.at[from]);
        }
    }
    return add_nest(layer, tap.axes, body, make_convert(cx, TYPE_I64, offset));
}

struct var *build_sum_pool(const struct layer *layer, const struct pool *pool)
{
    struct context *cx = layer->cx;
    struct tap tap = begin_tap(layer, pool);
    struct stmts body = {0};
    struct expr *sum =
        add_fold(cx, &body, OP_ADD, tap.taps, widened(cx, make_read(cx, pool->input, tap.indices, NULL)));
    return add_nest(layer, tap.axes, body, make_convert(cx, pool->input->type, sum));
}

static struct expr *rounded_quotient(struct context *cx, struct expr *sum, struct expr *count)
{
    struct expr *half = make_binary_int(cx, OP_DIV, count, 2);
    struct expr *size =
        make_binary(cx, OP_DIV, make_binary(cx, OP_ADD, make_unary(cx, OP_ABS, sum), half), count);
    return make_select(cx, make_binary_int(cx, OP_LT, sum, 0), make_unary(cx, OP_NEG, size), size);
}

struct var *build_average_pool(const struct layer *layer, const struct pool *pool)
{
    struct context *cx = layer->cx;
    struct tap tap = begin_tap(layer, pool);
    struct expr *element = widened(cx, make_read(cx, pool->input, tap.indices, NULL));
    bool exact = !is_float(element->type);
    struct stmts body = {0};
    struct expr *sum =
        add_fold(cx, &body, OP_ADD, tap.taps, exact ? make_convert(cx, TYPE_I32, element) : element);
    struct expr *count = make_convert(cx, sum->type, make_binary_int(cx, OP_MAX, tap.count, 1));
    struct expr *average = exact ? rounded_quotient(cx, sum, count) : make_binary(cx, OP_DIV, sum, count);
    return add_nest(layer, tap.axes, body, make_convert(cx, pool->input->type, average));
}
