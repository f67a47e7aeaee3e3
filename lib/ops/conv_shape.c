#include "lib/ops/conv_shape.h"

#include "ir/text.h"

#include <inttypes.h>

static int64_t reach_of(const struct window *window, int64_t kernel)
{
    return (kernel - 1) * window->dilation + 1;
}

/* How many points the windows at `positions` places cover. */
static int64_t span_of(const struct window *window, int64_t positions, int64_t kernel)
{
    return (positions - 1) * window->stride + reach_of(window, kernel);
}

static void share_padding(struct window *window, int64_t total, bool larger_after)
{
    window->pad_before = total < 0 ? 0 : larger_after ? total / 2 : total - total / 2;
    window->pad_after = total - window->pad_before;
}

void pad_same(struct window *window, int64_t input, int64_t kernel, bool larger_after)
{
    share_padding(window, max64(0, span_of(window, ceil_div(input, window->stride), kernel) - input),
                  larger_after);
}

void pad_transposed(struct window *window, int64_t input, int64_t kernel, int64_t output, bool larger_after)
{
    share_padding(window, span_of(window, input, kernel) + window->output_padding - output, larger_after);
}

static bool is_within(int64_t value, int64_t least)
{
    return value >= least && value <= MAX_ELEMENTS;
}

static void check_window(struct context *cx, const struct conv *conv, int axis)
{
    const struct window *window = &conv->windows[axis];
    if (!is_within(window->stride, 1) || !is_within(window->dilation, 1))
        fail(cx, FAULT_INPUT,
             "'%s': along spatial axis %d the stride is %" PRId64 " and the dilation %" PRId64
             "; each must be from 1 to %" PRId64,
             conv->name, axis, window->stride, window->dilation, MAX_ELEMENTS);
    if (!is_within(window->pad_before, 0) ||
        !is_within(window->pad_after, conv->transposed ? -MAX_ELEMENTS : 0) ||
        !is_within(window->output_padding, 0))
        fail(cx, FAULT_INPUT, "'%s': the padding along spatial axis %d is negative, or over %" PRId64,
             conv->name, axis, MAX_ELEMENTS);
    if (window->output_padding && !conv->transposed)
        fail(cx, FAULT_INPUT, "'%s': only a transposed convolution has output padding", conv->name);
}

static int64_t output_extent(struct context *cx, const struct conv *conv, int axis, int64_t input,
                             int64_t kernel)
{
    check_window(cx, conv, axis);
    const struct window *window = &conv->windows[axis];
    int64_t padding = window->pad_before + window->pad_after;
    int64_t padded = conv->transposed ? saturating_add(span_of(window, input, kernel), window->output_padding)
                                      : input + padding;
    if (padded > MAX_ELEMENTS + min64(window->pad_after, 0))
        fail(cx, FAULT_UNSUPPORTED,
             "'%s': with its padding, spatial axis %d is over the limit of %" PRId64 " points", conv->name,
             axis, MAX_ELEMENTS);
    if (conv->transposed && padding >= padded)
        fail(cx, FAULT_INPUT,
             "'%s': the padding leaves no output: along spatial axis %d it removes %" PRId64 " of %" PRId64
             " points",
             conv->name, axis, padding, padded);
    if (conv->transposed)
        return padded - padding;
    int64_t reach = reach_of(window, kernel);
    if (reach > padded)
        fail(cx, FAULT_INPUT,
             "'%s': the window does not fit: along spatial axis %d it spans %" PRId64
             ", and the padded input %" PRId64,
             conv->name, axis, reach, padded);
    return (padded - reach) / window->stride + 1;
}

static struct placement weight_placement(enum weight_layout layout, int rank)
{
    switch (layout) {
    case WEIGHTS_OSI: return (struct placement){0, rank + 1, 1};
    case WEIGHTS_ISO: return (struct placement){rank + 1, 0, 1};
    case WEIGHTS_SIO: return (struct placement){rank + 1, rank, 0};
    default: return (struct placement){0, 1, 2};
    }
}

static struct placement data_placement(const struct conv *conv, int rank)
{
    return weight_placement(conv->channels_last ? WEIGHTS_OSI : WEIGHTS_OIS, rank);
}

static struct shape arrange(struct context *cx, struct placement placement, int64_t outer, int64_t inner,
                            struct shape spatial)
{
    struct shape shape = {NEW_ARRAY(cx, int64_t, spatial.count + 2), spatial.count + 2};
    shape.at[placement.outer] = outer;
    shape.at[placement.inner] = inner;
    for (int d = 0; d < spatial.count; d++)
        shape.at[placement.first_spatial + d] = spatial.at[d];
    return shape;
}

struct shape conv_input_shape(struct context *cx, const struct conv *conv, int64_t batch, int64_t channels,
                              struct shape extents)
{
    return arrange(cx, data_placement(conv, extents.count), batch, channels, extents);
}

struct shape conv_weight_shape(struct context *cx, const struct conv *conv, int64_t inputs, int64_t outputs,
                               struct shape kernel)
{
    if (conv->groups < 1 || inputs % conv->groups || outputs % conv->groups)
        fail(cx, FAULT_INPUT,
             "'%s': %" PRId64 " input and %" PRId64 " output channels do not divide into %" PRId64 " groups",
             conv->name, inputs, outputs, conv->groups);
    bool inputs_outer = conv->weight_layout == WEIGHTS_IOS;
    return arrange(cx, weight_placement(conv->weight_layout, kernel.count), inputs_outer ? inputs : outputs,
                   (inputs_outer ? outputs : inputs) / conv->groups, kernel);
}

static _Noreturn void refuse_weights(struct context *cx, const struct conv *conv)
{
    fail(cx, FAULT_INPUT, "'%s': weights %s in %" PRId64 " group(s) do not fit the input %s", conv->name,
         array_text(cx, conv->weights), conv->groups, array_text(cx, conv->input));
}

static void measure_sides(struct context *cx, const struct conv *conv, struct conv_shape *shape)
{
    struct shape input = conv->input->shape;
    const int64_t *weights = conv->weights->shape.at;
    if (conv->groups < 1 || weights[shape->weights.outer] % conv->groups)
        refuse_weights(cx, conv);
    bool inputs_outer = conv->weight_layout == WEIGHTS_IOS;
    int64_t outer = weights[shape->weights.outer] / conv->groups;
    int64_t inner = weights[shape->weights.inner];
    shape->input = (struct side){input, inputs_outer ? outer : inner, input.at + shape->data.first_spatial,
                                 !conv->transposed, inputs_outer};
    if (shape->input.group_channels * conv->groups != input.at[shape->data.inner])
        refuse_weights(cx, conv);

    struct shape output = {arena_copy(cx, input.at, (size_t)input.count, sizeof *input.at), input.count};
    int64_t *extents = output.at + shape->data.first_spatial;
    shape->output =
        (struct side){output, inputs_outer ? inner : outer, extents, conv->transposed, !inputs_outer};
    output.at[shape->data.inner] = shape->output.group_channels * conv->groups;
    for (int d = 0; d < shape->rank; d++)
        extents[d] = output_extent(cx, conv, d, shape->input.extents[d], shape->kernel[d]);
}

static bool is_byte(enum scalar type)
{
    return type == TYPE_I8 || type == TYPE_U8;
}

static void choose_types(struct context *cx, const struct conv *conv, struct conv_shape *shape)
{
    enum scalar input = conv->input->type;
    enum scalar weights = conv->weights->type;
    bool floats = is_float(input);
    if (floats ? weights != input : !is_byte(input) || !is_byte(weights))
        fail(cx, FAULT_INPUT,
             "'%s': the input is %s and the weights are %s; expected one float type, or i8 and u8",
             conv->name, scalar_name(input), scalar_name(weights));
    if (floats && (conv->input_zero_point || conv->weight_zero_point || conv->requantisation))
        fail(cx, FAULT_INPUT, "'%s': a convolution of %s has no zero points and no requantisation",
             conv->name, scalar_name(input));
    enum scalar result = conv->result_type ? conv->result_type : floats ? input : TYPE_I32;
    if (!conv->requantisation && (floats ? !is_float(result) : result != TYPE_I32))
        fail(cx, FAULT_INPUT, "'%s': a convolution of %s cannot give %s%s", conv->name, scalar_name(input),
             scalar_name(result), floats ? "" : " without a requantisation; its sums are i32");
    shape->result_type = conv->requantisation ? conv->requantisation->type : result;
    shape->sum_type = !floats ? TYPE_I32 : input == TYPE_F64 || result == TYPE_F64 ? TYPE_F64 : TYPE_F32;
}

static void check_zero_point(struct context *cx, const struct conv *conv, const char *role,
                             const struct var *zero_point, enum scalar type, int64_t channels)
{
    require_per_channel(cx, conv->name, role, zero_point, channels);
    if (!zero_point || zero_point->type == type)
        return;
    bool fits = is_integer(zero_point->type) && zero_point->constant && zero_point->data;
    for (int64_t i = 0; fits && i < shape_elements(zero_point->shape); i++) {
        int64_t value = load_number(zero_point->type, zero_point->data, i).i;
        fits = interval_within((struct interval){value, value}, scalar_range(type));
    }
    if (!fits)
        fail(cx, FAULT_INPUT, "'%s': the %s, %s, does not fit %s", conv->name, role,
             array_text(cx, zero_point), scalar_name(type));
}

static void check_parameters(struct context *cx, const struct conv *conv, const struct conv_shape *shape)
{
    int64_t outputs = shape->output.shape.at[shape->data.inner];
    const struct var *bias = conv->bias;
    if (bias && (!shapes_equal(bias->shape, (struct shape){&outputs, 1}) ||
                 (is_float(shape->sum_type) ? !is_float(bias->type) : bias->type != TYPE_I32)))
        fail(cx, FAULT_INPUT, "'%s': the bias %s does not fit the weights %s", conv->name,
             array_text(cx, bias), array_text(cx, conv->weights));
    check_zero_point(cx, conv, "input's zero point", conv->input_zero_point, conv->input->type,
                     shape->input.shape.at[shape->data.inner]);
    check_zero_point(cx, conv, "weights' zero point", conv->weight_zero_point, conv->weights->type, outputs);
    const struct requantisation *how = conv->requantisation;
    if (!how)
        return;
    check_zero_point(cx, conv, "output's zero point", how->zero_point, how->type, outputs);
    require_per_channel(cx, conv->name, "scale", how->scale, outputs);
    if (!how->scale && how->fixed.count != 1 && how->fixed.count != outputs)
        fail(cx, FAULT_INPUT,
             "'%s': there are %d scales; expected one, or one for each of %" PRId64 " channels", conv->name,
             how->fixed.count, outputs);
}

struct conv_shape measure_conv(struct context *cx, const struct conv *conv)
{
    int rank = conv->input->shape.count - 2;
    if (rank < 1 || conv->weights->shape.count != rank + 2)
        refuse_weights(cx, conv);
    struct conv_shape shape = {rank, data_placement(conv, rank), weight_placement(conv->weight_layout, rank)};
    shape.kernel = conv->weights->shape.at + shape.weights.first_spatial;
    measure_sides(cx, conv, &shape);
    choose_types(cx, conv, &shape);
    check_parameters(cx, conv, &shape);
    return shape;
}

struct shape conv_output_shape(struct context *cx, const struct conv *conv)
{
    return measure_conv(cx, conv).output.shape;
}
