/* A convolution ties together three arrays: its input, its weights and its output. The forward pass and two
 * of the gradients each find one of them as a sum of products of the other two. */
#include "lib/ops/conv.h"

#include "ir/linear.h"
#include "ir/text.h"

struct builder {
    struct context *cx;
    const struct conv *conv;
    struct conv_shape shape;
};

/* An element of one of the arrays, whatever its layout. */
struct point {
    struct expr *outer;
    struct expr *inner;
    struct expr *spatial[MAX_RANK];
};

static struct exprs indices_of(const struct builder *b, struct placement placement, const struct point *point)
{
    struct exprs indices = {NEW_ARRAY(b->cx, struct expr *, b->shape.rank + 2), b->shape.rank + 2};
    indices.at[placement.outer] = point->outer;
    indices.at[placement.inner] = point->inner;
    for (int d = 0; d < b->shape.rank; d++)
        indices.at[placement.first_spatial + d] = point->spatial[d];
    return indices;
}

/* `letters` names the outer axis, the inner one and the spatial ones. */
static struct vars named_axes(struct context *cx, struct shape shape, struct placement placement,
                              const char letters[3])
{
    struct vars axes = axes_over(cx, shape);
    for (int d = 0; d < axes.count; d++)
        axes.at[d]->name = d == placement.outer || d == placement.inner
                               ? format(cx, "%c", letters[d == placement.inner])
                               : format(cx, "%c%d", letters[2], d - placement.first_spatial);
    return axes;
}

static struct point point_at(struct context *cx, struct vars axes, struct placement placement)
{
    struct point point = {make_var(cx, axes.at[placement.outer]), make_var(cx, axes.at[placement.inner])};
    for (int d = 0; d < axes.count - 2; d++)
        point.spatial[d] = make_var(cx, axes.at[placement.first_spatial + d]);
    return point;
}

static struct expr *add_axis(struct context *cx, struct vars *axes, const char *name, int64_t extent)
{
    struct var *axis = new_axis(cx, name, extent, ROLE_SERIAL);
    PUSH(cx, *axes, axis);
    return make_var(cx, axis);
}

static void add_spatial_axes(const struct builder *b, struct vars *axes, char letter, const int64_t *extents,
                             struct point *point)
{
    for (int d = 0; d < b->shape.rank; d++)
        point->spatial[d] = add_axis(b->cx, axes, format(b->cx, "%c%d", letter, d), extents[d]);
}

/* The channel of `other` that is number `within` in the group of `side`'s `channel`. */
static struct expr *channel_across(struct context *cx, const struct side *side, struct expr *channel,
                                   const struct side *other, struct expr *within)
{
    struct linear sum = {0};
    linear_add(cx, &sum, make_binary_int(cx, OP_DIV, channel, side->group_channels), other->group_channels);
    linear_add(cx, &sum, within, 1);
    return linear_expr(cx, sum);
}

/* Moves `point` to where `tap` of the window there falls. */
static void enter_window(const struct builder *b, struct point *point, const struct point *tap)
{
    for (int d = 0; d < b->shape.rank; d++) {
        const struct window *window = &b->conv->windows[d];
        struct linear position = {.constant = -window->pad_before};
        linear_add(b->cx, &position, point->spatial[d], window->stride);
        linear_add(b->cx, &position, tap->spatial[d], window->dilation);
        point->spatial[d] = linear_expr(b->cx, position);
    }
}

struct expr *find_window(struct context *cx, const struct window *window, struct expr *tap,
                         struct expr **position)
{
    struct linear sum = {.constant = window->pad_before};
    linear_add(cx, &sum, *position, 1);
    linear_add(cx, &sum, tap, -window->dilation);
    struct expr *start = linear_expr(cx, sum);
    struct expr *exists = make_binary_int(cx, OP_EQ, make_binary_int(cx, OP_MOD, start, window->stride), 0);
    *position = make_binary_int(cx, OP_DIV, start, window->stride);
    return exists;
}

/* The reverse of `enter_window`, along every axis. */
static struct expr *leave_window(const struct builder *b, struct point *point, const struct point *tap)
{
    struct expr *exists = make_bool(b->cx, true);
    for (int d = 0; d < b->shape.rank; d++)
        exists = make_binary(b->cx, OP_AND, exists,
                             find_window(b->cx, &b->conv->windows[d], tap->spatial[d], &point->spatial[d]));
    return exists;
}

/* An element in the type of the sums, less its zero point. Padding, and whatever does not exist, gives 0. */
static struct expr *factor(const struct builder *b, struct var *array, struct exprs indices,
                           struct expr *exists, struct expr *zero_point)
{
    struct context *cx = b->cx;
    struct expr *zero = zero_point ? zero_point : make_int(cx, array->type, 0);
    struct expr *value = make_read(cx, array, indices, zero);
    value = make_convert(cx, b->shape.sum_type, exists ? make_select(cx, exists, value, zero) : value);
    return make_binary(cx, OP_SUB, value, make_convert(cx, b->shape.sum_type, zero));
}

/* A map whose value is the sum of `term` over `folded`. */
static struct stmt sum_over(struct context *cx, struct vars axes, struct vars folded, struct expr *term)
{
    struct exprs terms = one_expr(cx, term);
    struct stmt *sum =
        new_reduce(cx, "sum", folded, builtin_combiner(cx, OP_ADD, terms), (struct stmts){0}, terms);
    return (struct stmt){
        .axes = axes, .body = one_stmt(cx, sum), .values = read_results(cx, sum, (struct exprs){0})};
}

static struct var *add_map(const struct builder *b, struct stmts *body, struct stmt sums)
{
    struct expr *value = make_convert(b->cx, b->shape.result_type, sums.values.at[0]);
    struct stmt *map = new_map(b->cx, b->conv->name, sums.axes, sums.body, one_expr(b->cx, value));
    PUSH(b->cx, *body, map);
    return map->results.at[0];
}

/* At each point of `axes`, the pairs of factors along `folded`. */
struct terms {
    struct vars axes;
    struct vars folded;
    struct expr *value;
    struct expr *weight;
};

static struct stmt sum_of_products(struct context *cx, struct terms terms)
{
    return sum_over(cx, terms.axes, terms.folded, make_binary(cx, OP_MUL, terms.value, terms.weight));
}

/* Side `to`, from the weights and from `source`, which holds side `from`. */
static struct terms weighted_terms(const struct builder *b, const struct side *to, const struct side *from,
                                   struct var *source)
{
    struct context *cx = b->cx;
    const struct conv *conv = b->conv;
    struct vars axes = named_axes(cx, to->shape, b->shape.data, "nkp");
    struct point at = point_at(cx, axes, b->shape.data);
    struct vars folded = {0};
    struct point tap = {0};
    if (conv->channels_last)
        add_spatial_axes(b, &folded, 'r', b->shape.kernel, &tap);
    struct expr *within = add_axis(cx, &folded, "c", from->group_channels);
    if (!conv->channels_last)
        add_spatial_axes(b, &folded, 'r', b->shape.kernel, &tap);

    struct point read = at;
    read.inner = channel_across(cx, to, at.inner, from, within);
    struct expr *exists = NULL;
    if (from->windowed)
        enter_window(b, &read, &tap);
    else
        exists = leave_window(b, &read, &tap);
    tap.outer = to->is_outer_in_weights ? at.inner : read.inner;
    tap.inner = to->is_outer_in_weights ? within : make_binary_int(cx, OP_MOD, at.inner, to->group_channels);

    struct expr *value = factor(b, source, indices_of(b, b->shape.data, &read), exists,
                                channel_value(cx, source->type, conv->input_zero_point, read.inner));
    struct expr *weight = factor(b, conv->weights, indices_of(b, b->shape.weights, &tap), NULL,
                                 channel_value(cx, conv->weights->type, conv->weight_zero_point, at.inner));
    return (struct terms){axes, folded, value, weight};
}

/* For each output channel, the sum of its weights. */
static struct var *weight_totals(const struct builder *b, struct stmts *body)
{
    struct terms terms = weighted_terms(b, &b->shape.output, &b->shape.input, b->conv->input);
    struct vars channel = one_var(b->cx, terms.axes.at[b->shape.data.inner]);
    struct stmt sums = sum_over(b->cx, channel, terms.folded, terms.weight);
    struct stmt *totals = new_map(b->cx, "weight_sums", channel, sums.body, sums.values);
    PUSH(b->cx, *body, totals);
    return totals->results.at[0];
}

static struct stmt forward_sums(const struct builder *b, struct stmts *body)
{
    struct context *cx = b->cx;
    struct var *zero_point = b->conv->input_zero_point;
    struct terms terms = weighted_terms(b, &b->shape.output, &b->shape.input, b->conv->input);
    if (!is_taken_off_later(zero_point, b->conv->weights) || shape_elements(zero_point->shape) > 1)
        return sum_of_products(cx, terms);
    struct expr *zero = terms.value->args.at[1];
    terms.value = terms.value->args.at[0];
    struct stmt sums = sum_of_products(cx, terms);
    struct expr *total =
        channel_value(cx, TYPE_I32, weight_totals(b, body), make_var(cx, terms.axes.at[b->shape.data.inner]));
    sums.values.at[0] = make_binary(cx, OP_SUB, sums.values.at[0], make_binary(cx, OP_MUL, zero, total));
    return sums;
}

struct var *build_conv(struct context *cx, struct stmts *body, const struct conv *conv)
{
    struct builder b = {cx, conv, measure_conv(cx, conv)};
    struct stmt sums = forward_sums(&b, body);
    struct expr *channel = make_var(cx, sums.axes.at[b.shape.data.inner]);
    struct expr *value =
        make_binary(cx, OP_ADD, sums.values.at[0], channel_value(cx, b.shape.sum_type, conv->bias, channel));
    sums.values.at[0] = conv->requantisation ? requantise(cx, value, conv->requantisation, channel) : value;
    return add_map(&b, body, sums);
}

static struct builder gradient_builder(struct context *cx, const struct conv *conv,
                                       const struct var *gradient)
{
    struct builder b = {cx, conv, measure_conv(cx, conv)};
    if (conv->input_zero_point || conv->weight_zero_point || conv->requantisation)
        fail(cx, FAULT_UNSUPPORTED, "'%s': a gradient has no zero points and no requantisation", conv->name);
    if (gradient->type != conv->input->type || !shapes_equal(gradient->shape, b.shape.output.shape))
        fail(cx, FAULT_INPUT, "'%s': the output's gradient is %s, expected %s", conv->name,
             array_text(cx, gradient), type_text(cx, conv->input->type, b.shape.output.shape));
    return b;
}

struct var *build_data_gradient(struct context *cx, struct stmts *body, const struct conv *conv,
                                struct var *gradient)
{
    struct builder b = gradient_builder(cx, conv, gradient);
    return add_map(&b, body,
                   sum_of_products(cx, weighted_terms(&b, &b.shape.input, &b.shape.output, gradient)));
}

/* The element of a side that meets weight `tap` at window `at`. */
static struct expr *factor_at_tap(const struct builder *b, const struct side *side, const struct side *other,
                                  struct var *array, struct point at, const struct point *tap)
{
    at.inner =
        side->is_outer_in_weights ? tap->outer : channel_across(b->cx, other, tap->outer, side, tap->inner);
    if (side->windowed)
        enter_window(b, &at, tap);
    return factor(b, array, indices_of(b, b->shape.data, &at), NULL, NULL);
}

/* The batch, and the positions of `side`. */
static struct point add_positions(const struct builder *b, struct vars *axes, const struct side *side)
{
    struct point at = {add_axis(b->cx, axes, "n", side->shape.at[b->shape.data.outer])};
    add_spatial_axes(b, axes, 'p', side->extents, &at);
    return at;
}

struct var *build_weight_gradient(struct context *cx, struct stmts *body, const struct conv *conv,
                                  struct var *gradient)
{
    struct builder b = gradient_builder(cx, conv, gradient);
    const struct side *input = &b.shape.input;
    const struct side *output = &b.shape.output;
    struct vars axes = named_axes(cx, conv->weights->shape, b.shape.weights, "kcr");
    struct point tap = point_at(cx, axes, b.shape.weights);
    struct vars folded = {0};
    struct point at = add_positions(&b, &folded, input->windowed ? output : input);
    struct expr *left = factor_at_tap(&b, output, input, gradient, at, &tap);
    struct expr *right = factor_at_tap(&b, input, output, conv->input, at, &tap);
    return add_map(&b, body, sum_over(cx, axes, folded, make_binary(cx, OP_MUL, left, right)));
}

struct var *build_bias_gradient(struct context *cx, struct stmts *body, const struct conv *conv,
                                struct var *gradient)
{
    struct builder b = gradient_builder(cx, conv, gradient);
    struct vars axes = {0};
    struct vars folded = {0};
    struct expr *channel = add_axis(cx, &axes, "k", gradient->shape.at[b.shape.data.inner]);
    struct point at = add_positions(&b, &folded, &b.shape.output);
    at.inner = channel;
    struct expr *term = factor(&b, gradient, indices_of(&b, b.shape.data, &at), NULL, NULL);
    return add_map(&b, body, sum_over(cx, axes, folded, term));
}

struct var *build_strided_view(struct context *cx, struct stmts *body, struct var *storage,
                               struct shape shape, const int64_t *strides, int64_t offset)
{
    struct vars axes = axes_over(cx, shape);
    struct linear place = {.constant = offset};
    for (int d = 0; d < shape.count; d++)
        linear_add(cx, &place, make_var(cx, axes.at[d]), strides[d]);
    struct expr *value = make_read(cx, storage, one_expr(cx, linear_expr(cx, place)), NULL);
    struct stmt *view = new_map(cx, storage->name, axes, (struct stmts){0}, one_expr(cx, value));
    PUSH(cx, *body, view);
    return view->results.at[0];
}
