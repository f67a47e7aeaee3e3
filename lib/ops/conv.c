#include "lib/ops/conv.h"

#include "ir/linear.h"
#include "ir/text.h"

#include <inttypes.h>

enum { FIRST_SPATIAL = 2 };

static int64_t reach_of(const struct window *window, int64_t kernel)
{
    return (kernel - 1) * window->dilation + 1;
}

void pad_same(struct window *window, int64_t input, int64_t kernel, bool larger_after)
{
    int64_t total =
        max64(0, (ceil_div(input, window->stride) - 1) * window->stride + reach_of(window, kernel) - input);
    window->pad_before = larger_after ? total / 2 : total - total / 2;
    window->pad_after = total - window->pad_before;
}

static int64_t output_extent(struct context *cx, const struct conv *conv, int spatial)
{
    const struct window *window = &conv->windows[spatial];
    int64_t padded = conv->input->shape.at[FIRST_SPATIAL + spatial] + window->pad_before + window->pad_after;
    int64_t reach = reach_of(window, conv->weights->shape.at[FIRST_SPATIAL + spatial]);
    if (reach > padded)
        fail(cx, FAULT_INPUT,
             "'%s': the window does not fit: along spatial axis %d it spans %" PRId64
             ", and the padded input %" PRId64,
             conv->name, spatial, reach, padded);
    if (padded > MAX_ELEMENTS)
        fail(cx, FAULT_UNSUPPORTED, "'%s': the padded input is over the limit of %" PRId64 " points",
             conv->name, MAX_ELEMENTS);
    return (padded - reach) / window->stride + 1;
}

static void check_shapes(struct context *cx, const struct conv *conv)
{
    struct shape input = conv->input->shape;
    struct shape weights = conv->weights->shape;
    if (input.count <= FIRST_SPATIAL || weights.count != input.count ||
        conv->weights->type != conv->input->type || weights.at[0] % conv->groups ||
        weights.at[1] * conv->groups != input.at[1])
        fail(cx, FAULT_INPUT, "'%s': weights %s in %" PRId64 " group(s) do not fit the input %s", conv->name,
             type_text(cx, conv->weights->type, weights), conv->groups,
             type_text(cx, conv->input->type, input));
    if (conv->bias && (conv->bias->type != conv->input->type ||
                       !shapes_equal(conv->bias->shape, (struct shape){weights.at, 1})))
        fail(cx, FAULT_INPUT, "'%s': the bias %s does not fit the weights %s", conv->name,
             type_text(cx, conv->bias->type, conv->bias->shape), type_text(cx, conv->weights->type, weights));
}

/* The input element that tap `taps` of the output at `axes` multiplies. */
static struct expr *read_input(struct context *cx, const struct conv *conv, struct vars axes,
                               struct vars taps)
{
    struct shape weights = conv->weights->shape;
    struct exprs indices = one_expr(cx, make_var(cx, axes.at[0]));
    struct linear channel = {0};
    linear_add(cx, &channel,
               make_binary_int(cx, OP_DIV, make_var(cx, axes.at[1]), weights.at[0] / conv->groups),
               weights.at[1]);
    linear_add(cx, &channel, make_var(cx, taps.at[0]), 1);
    PUSH(cx, indices, linear_expr(cx, channel));
    for (int d = FIRST_SPATIAL; d < axes.count; d++) {
        const struct window *window = &conv->windows[d - FIRST_SPATIAL];
        struct linear position = {.constant = -window->pad_before};
        linear_add(cx, &position, make_var(cx, axes.at[d]), window->stride);
        linear_add(cx, &position, make_var(cx, taps.at[d - 1]), window->dilation);
        PUSH(cx, indices, linear_expr(cx, position));
    }
    return make_read(cx, conv->input, indices, NULL);
}

struct var *build_conv(struct context *cx, struct stmts *body, const struct conv *conv)
{
    check_shapes(cx, conv);
    struct shape weights = conv->weights->shape;
    struct vars axes = {0};
    struct vars taps = {0};
    PUSH(cx, axes, new_axis(cx, "n", conv->input->shape.at[0], ROLE_SERIAL));
    PUSH(cx, axes, new_axis(cx, "k", weights.at[0], ROLE_SERIAL));
    PUSH(cx, taps, new_axis(cx, "c", weights.at[1], ROLE_SERIAL));
    for (int spatial = 0; spatial < weights.count - FIRST_SPATIAL; spatial++) {
        PUSH(cx, axes,
             new_axis(cx, format(cx, "p%d", spatial), output_extent(cx, conv, spatial), ROLE_SERIAL));
        PUSH(cx, taps,
             new_axis(cx, format(cx, "r%d", spatial), weights.at[FIRST_SPATIAL + spatial], ROLE_SERIAL));
    }
    struct exprs channel = one_expr(cx, make_var(cx, axes.at[1]));
    struct exprs tap = one_expr(cx, channel.at[0]);
    exprs_append(cx, &tap, make_vars(cx, taps));

    enum scalar type = conv->input->type;
    enum scalar sum_type = type == TYPE_F16 ? TYPE_F32 : type;
    struct expr *input = make_convert(cx, sum_type, read_input(cx, conv, axes, taps));
    struct expr *weight = make_convert(cx, sum_type, make_read(cx, conv->weights, tap, NULL));
    struct exprs product = one_expr(cx, make_binary(cx, OP_MUL, input, weight));
    struct stmt *sum =
        new_reduce(cx, "sum", taps, builtin_combiner(cx, OP_ADD, product), (struct stmts){0}, product);
    struct expr *value = make_scalar_read(cx, sum->results.at[0]);
    if (conv->bias)
        value = make_binary(cx, OP_ADD, value,
                            make_convert(cx, sum_type, make_read(cx, conv->bias, channel, NULL)));
    struct stmt *map =
        new_map(cx, conv->name, axes, one_stmt(cx, sum), one_expr(cx, make_convert(cx, type, value)));
    PUSH(cx, *body, map);
    return map->results.at[0];
}
