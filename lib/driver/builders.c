/* Convolutions that the caller describes, as a program. */
#include "lib/driver/compiler.h"
#include "lib/struct_size.h"

#include "lib/ops/conv.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

_Static_assert((int)CLCONV_WEIGHTS_IOS == (int)WEIGHTS_IOS, "the public layouts mirror the operator's");

struct builder {
    struct context *cx;
    struct program *program;
    const clconv_convolution *given;
    const char *prefix; /* of its tensors' names */
    struct conv conv;
};

static int64_t checked(const struct builder *b, const char *member, int64_t value, int64_t least,
                       int64_t most)
{
    if (value < least || value > most)
        fail(b->cx, FAULT_INPUT, "'%s': %s is %" PRId64 ", expected %" PRId64 " to %" PRId64, b->conv.name,
             member, value, least, most);
    return value;
}

static int64_t checked_extent(const struct builder *b, const char *member, int64_t value)
{
    return checked(b, member, value, 1, MAX_ELEMENTS);
}

static enum scalar type_or(const struct builder *b, const char *member, clconvrt_type type, enum scalar usual)
{
    return type ? (enum scalar)checked(b, member, type, 0, CLCONVRT_F64) : usual;
}

static int64_t or_one(int64_t value)
{
    return value ? value : 1;
}

static struct var *named_array(const struct builder *b, const char *name, enum scalar type,
                               struct shape shape)
{
    return new_array(b->cx, format(b->cx, "%s%s", b->prefix, name), type, shape);
}

static struct var *add_param(const struct builder *b, struct var *array)
{
    PUSH(b->cx, b->program->params, array);
    return array;
}

static struct var *add_vector(const struct builder *b, const char *name, enum scalar type, int64_t count)
{
    struct shape shape = {0};
    PUSH(b->cx, shape, count);
    return add_param(b, named_array(b, name, type, shape));
}

/* Makes `array` an input, or a view of one. */
static struct var *add_operand(const struct builder *b, struct var *array, clconv_storage storage)
{
    if (!storage.strides && !storage.offset)
        return add_param(b, array);
    struct context *cx = b->cx;
    int64_t *strides = NEW_ARRAY(cx, int64_t, array->shape.count);
    int64_t first = checked(b, "an offset", storage.offset, 0, MAX_ELEMENTS);
    int64_t last = first;
    int64_t dense = 1;
    for (int d = array->shape.count - 1; d >= 0; dense *= array->shape.at[d--]) {
        strides[d] =
            storage.strides ? checked(b, "a stride", storage.strides[d], -MAX_ELEMENTS, MAX_ELEMENTS) : dense;
        *(strides[d] < 0 ? &first : &last) += strides[d] * (array->shape.at[d] - 1);
    }
    if (first < 0)
        fail(cx, FAULT_INPUT,
             "'%s': the strides of '%s' reach %" PRId64 " element(s) before its buffer's start", b->conv.name,
             array->name, -first);
    struct var *buffer = add_vector(b, array->name + strlen(b->prefix), array->type, last + 1);
    buffer->constant = array->constant;
    return build_strided_view(cx, &b->program->body, buffer, array->shape, strides, storage.offset);
}

/* Gives `conv` its form, and an input and weights that are not yet in the program. */
static void describe_operands(struct builder *b)
{
    struct context *cx = b->cx;
    const clconv_convolution *given = b->given;
    struct conv *conv = &b->conv;
    conv->groups = or_one(given->groups);
    conv->transposed = given->transposed;
    conv->channels_last = given->channels_last;
    conv->weight_layout =
        (enum weight_layout)checked(b, "weight_layout", given->weight_layout, 0, WEIGHTS_IOS);
    conv->result_type = type_or(b, "result_type", given->result_type, 0);
    struct shape extents = {0};
    struct shape kernel = {0};
    for (int d = 0; d < checked(b, "rank", given->rank, 1, CLCONV_MAX_SPATIAL); d++) {
        const clconv_axis *axis = &given->axes[d];
        PUSH(cx, extents, checked_extent(b, format(cx, "axes[%d].size", d), axis->size));
        PUSH(cx, kernel, checked_extent(b, format(cx, "axes[%d].kernel", d), axis->kernel));
        conv->windows[d] = (struct window){or_one(axis->stride), or_one(axis->dilation), axis->pad_before,
                                           axis->pad_after, axis->output_padding};
    }
    int64_t batch = checked_extent(b, "batch", given->batch);
    int64_t inputs = checked_extent(b, "input_channels", given->input_channels);
    int64_t outputs = checked_extent(b, "output_channels", given->output_channels);
    enum scalar type = type_or(b, "input_type", given->input_type, TYPE_F32);
    conv->input = named_array(b, "x", type, conv_input_shape(cx, conv, batch, inputs, extents));
    conv->weights = named_array(b, "w", type_or(b, "weight_type", given->weight_type, type),
                                conv_weight_shape(cx, conv, inputs, outputs, kernel));
    conv->weights->constant = given->const_weights;
}

static struct var *add_zero_points(const struct builder *b, const char *name, enum scalar type,
                                   clconv_zero_points points)
{
    int64_t most = max64(b->given->input_channels, b->given->output_channels);
    if (!checked(b, format(b->cx, "the count of %s", name), points.count, points.values != NULL, most))
        return NULL;
    return points.values ? literal_vector(b->cx, name, TYPE_I32, points.count, points.values)
                         : add_vector(b, name, type, points.count);
}

static void read_scales(const struct builder *b, struct requantisation *how)
{
    const clconv_convolution *given = b->given;
    bool fixed = given->requantisation == CLCONV_REQUANTISE_FIXED_POINT;
    int count = (int)checked(b, "scale_count", given->scale_count, 1, given->output_channels);
    if (fixed && !given->scales)
        fail(b->cx, FAULT_INPUT, "'%s': a fixed-point requantisation needs its scales now", b->conv.name);
    if (!given->scales) {
        how->scale = add_vector(b, "scale", TYPE_F32, count);
        return;
    }
    float *factors = NEW_ARRAY(b->cx, float, count);
    for (int i = 0; i < count; i++) {
        factors[i] = (float)given->scales[i];
        if (!isfinite(factors[i]) || factors[i] < 0)
            fail(b->cx, FAULT_INPUT, "'%s': scales[%d] is %g, which is negative or not a finite f32",
                 b->conv.name, i, given->scales[i]);
        if (fixed)
            PUSH(b->cx, how->fixed, fixed_point_of(b->cx, given->scales[i]));
    }
    how->scale = fixed ? NULL : literal_vector(b->cx, "scale", TYPE_F32, count, factors);
}

static const struct requantisation *add_requantisation(const struct builder *b)
{
    const clconv_convolution *given = b->given;
    if (!checked(b, "requantisation", given->requantisation, 0, CLCONV_REQUANTISE_FLOAT)) {
        if (given->scale_count || given->scales || given->output_zero_point.count || given->output_min ||
            given->output_max)
            fail(b->cx, FAULT_INPUT, "'%s': scales, limits and an output zero point need a requantisation",
                 b->conv.name);
        return NULL;
    }
    struct requantisation *how = NEW(b->cx, struct requantisation);
    how->type = b->conv.result_type ? b->conv.result_type : b->conv.input->type;
    if (how->type != TYPE_I8 && how->type != TYPE_U8 && how->type != TYPE_I16)
        fail(b->cx, FAULT_INPUT, "'%s': a requantisation gives i8, u8 or i16, not %s", b->conv.name,
             scalar_name(how->type));
    how->limits = scalar_range(how->type);
    if (given->output_min || given->output_max) {
        how->limits.lo = checked(b, "output_min", given->output_min, how->limits.lo, how->limits.hi);
        how->limits.hi = checked(b, "output_max", given->output_max, how->limits.lo, how->limits.hi);
    }
    how->zero_point = add_zero_points(b, "y_zero_point", how->type, given->output_zero_point);
    read_scales(b, how);
    return how;
}

static void add_quantisation(struct builder *b)
{
    struct conv *conv = &b->conv;
    conv->input_zero_point =
        add_zero_points(b, "x_zero_point", conv->input->type, b->given->input_zero_point);
    conv->weight_zero_point =
        add_zero_points(b, "w_zero_point", conv->weights->type, b->given->weight_zero_point);
    conv->requantisation = add_requantisation(b);
}

static struct var *add_forward(struct builder *b)
{
    struct conv *conv = &b->conv;
    conv->input = add_operand(b, conv->input, b->given->input_storage);
    conv->weights = add_operand(b, conv->weights, b->given->weight_storage);
    if (b->given->has_bias) {
        enum scalar type = conv->input->type;
        conv->bias = add_vector(b, "bias", is_float(type) ? type : TYPE_I32, b->given->output_channels);
        conv->bias->constant = b->given->const_weights;
    }
    add_quantisation(b);
    return build_conv(b->cx, &b->program->body, conv);
}

static struct var *add_gradient(struct builder *b)
{
    const clconv_convolution *given = b->given;
    struct conv *conv = &b->conv;
    struct stmts *body = &b->program->body;
    add_quantisation(b); /* so that it is refused, and not ignored */
    struct var *gradient = named_array(b, "dy", conv->input->type, conv_output_shape(b->cx, conv));
    if (given->direction == CLCONV_WEIGHT_GRADIENT)
        conv->input = add_operand(b, conv->input, given->input_storage);
    gradient = add_operand(b, gradient, given->gradient_storage);
    if (given->direction == CLCONV_WEIGHT_GRADIENT)
        return build_weight_gradient(b->cx, body, conv, gradient);
    if (given->direction == CLCONV_BIAS_GRADIENT)
        return build_bias_gradient(b->cx, body, conv, gradient);
    conv->weights = add_operand(b, conv->weights, given->weight_storage);
    return build_data_gradient(b->cx, body, conv, gradient);
}

static void add_convolution(struct context *cx, struct program *program, const clconv_convolution *given,
                            const char *name)
{
    static const char *const results[] = {"y", "dx", "dw", "dbias"};
    struct builder b = {
        cx, program, given, name ? format(cx, "%s.", name) : "", {name ? name : "convolution"}};
    int64_t direction = checked(&b, "direction", given->direction, 0, CLCONV_BIAS_GRADIENT);
    describe_operands(&b);
    struct var *result = direction == CLCONV_FORWARD ? add_forward(&b) : add_gradient(&b);
    result->name = format(cx, "%s%s", b.prefix, results[direction]);
    PUSH(cx, program->outputs, result);
}

struct descriptions {
    const clconv_convolution *first;
    int count;
};

static const clconv_convolution *description_at(struct context *cx, const struct descriptions *all, int index)
{
    size_t size = all->first->struct_size;
    const clconv_convolution *given = (const void *)((const char *)all->first + (size_t)index * size);
    if (given->struct_size != size)
        fail(cx, FAULT_INPUT, "convolution %d: struct_size is %zu, but the first's is %zu", index,
             given->struct_size, size);
    require_struct_size(cx, given, sizeof *given, "clconv_convolution");
    return given;
}

static void load_convolutions(clconv_compiler *compiler, void *argument)
{
    struct context *cx = &compiler->cx;
    const struct descriptions *all = argument;
    struct source *source = &compiler->source.text;
    if (source->name)
        fail(cx, FAULT_INPUT, "a compiler loads one source; create another for the convolutions");
    if (!all->first || all->count < 1)
        fail(cx, FAULT_INPUT, "no convolution is given");
    if (source->defines.count || source->entry)
        fail(cx, FAULT_INPUT, "a described convolution has no sizes to define and no entry to pick");
    if (compiler->sequel.name)
        fail(cx, FAULT_INPUT, "a described convolution takes no sequel");
    struct program *program = NEW(cx, struct program);
    program->name = "convolution";
    struct table names = {cx, .by_text = true};
    for (int i = 0; i < all->count; i++) {
        const clconv_convolution *given = description_at(cx, all, i);
        const char *name = given->name || all->count == 1 ? given->name : format(cx, "%d", i);
        if (name && !table_visit(&names, name))
            fail(cx, FAULT_INPUT, "two convolutions are named '%s'", name);
        add_convolution(cx, program, given, name);
    }
    if (compiler->options.requantises_in_floats)
        requantise_in_floats(cx, program);
    verify_program(cx, program, "building");
    source->name = program->name;
    compiler->program = program;
    attach_inputs(compiler);
}

clconvrt_status clconv_load_convolutions(clconv_compiler *compiler, const clconv_convolution *convolutions,
                                         int count, clconvrt_error *error)
{
    return compiler_run(compiler, load_convolutions, &(struct descriptions){convolutions, count}, error);
}
