#include "tests/support/convolutions.h"

#include "ir/opcode.h"

#include <inttypes.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

const char *const algorithms[] = {"direct",        "spatial-pack", "im2col",    "im2col-tiled",
                                  "implicit-gemm", "winograd-2",   "winograd-4"};

clconv_compiler *load_convolutions(const clconv_convolution *convolutions, int count, const char *options,
                                   ...)
{
    char words[256];
    va_list arguments;
    va_start(arguments, options);
    vsnprintf(words, sizeof words, options, arguments);
    va_end(arguments);
    clconvrt_error error;
    clconv_compiler *compiler = compiler_with(words);
    ck_ok(clconv_load_convolutions(compiler, convolutions, count, &error));
    ck_ok(clconv_fill_inputs(compiler, 1, &error));
    return compiler;
}

clconv_compiler *load_sharing_inputs(const clconv_convolution *convolutions, int count,
                                     const clconv_compiler *other, const int *sources, int input_count)
{
    clconvrt_error error;
    clconv_compiler *compiler = compiler_with(NULL);
    for (int i = 0; i < input_count; i++) {
        clconv_input input = clconv_describe(other)->inputs[sources[i]];
        input.tensor.name = NULL;
        ck_ok(clconv_bind(compiler, &input.tensor, input.data, &error));
    }
    ck_ok(clconv_load_convolutions(compiler, convolutions, count, &error));
    return compiler;
}

static int64_t or_one(int64_t value)
{
    return value ? value : 1;
}

bool algorithm_applies(int algorithm, const clconv_convolution *c)
{
    if (!strcmp(algorithms[algorithm], "direct"))
        return true;
    if (!strcmp(algorithms[algorithm], "implicit-gemm"))
        return c->direction != CLCONV_BIAS_GRADIENT;
    bool applies = c->direction == CLCONV_FORWARD;
    if (algorithm < FIRST_WINOGRAD)
        return applies;
    for (int d = 0; d < 2; d++)
        applies = applies && c->axes[d].kernel == 3 && c->axes[d].stride <= 1 && c->axes[d].dilation <= 1;
    return applies && c->rank == 2 && c->input_type != CLCONVRT_I8 && c->input_type != CLCONVRT_U8;
}

int64_t output_size(const clconv_convolution *c, int axis)
{
    const clconv_axis *a = &c->axes[axis];
    int64_t reach = or_one(a->dilation) * (a->kernel - 1) + 1;
    if (c->transposed)
        return or_one(a->stride) * (a->size - 1) + reach + a->output_padding - a->pad_before - a->pad_after;
    return (a->size + a->pad_before + a->pad_after - reach) / or_one(a->stride) + 1;
}

double element_of_tensor(clconvrt_type type, const void *data, int64_t index)
{
    union number value = load_number((enum scalar)type, data, index);
    return is_float((enum scalar)type) ? value.f : (double)value.i;
}

/* Where the elements of a tensor lie, by the letters of its layout: 'S' stands for the spatial axes. */
struct addressing {
    int rank;
    int64_t dims[2 + CLCONV_MAX_SPATIAL];
    int64_t count;
    int64_t offset;
    int64_t step['Z'];
    int64_t spatial_step[CLCONV_MAX_SPATIAL];
};

static struct addressing address(const char *layout, const int64_t *extent_of_letter, int rank,
                                 const int64_t *spatial, clconv_storage storage)
{
    struct addressing a = {rank + 2, .count = 1, .offset = storage.offset};
    for (int letter = 2, d = a.rank - 1; letter >= 0; letter--) {
        int name = (unsigned char)layout[letter];
        for (int axis = name == 'S' ? rank - 1 : 0; axis >= 0; axis--, d--) {
            a.dims[d] = name == 'S' ? spatial[axis] : extent_of_letter[name];
            *(name == 'S' ? &a.spatial_step[axis] : &a.step[name]) =
                storage.strides ? storage.strides[d] : a.count;
            a.count *= a.dims[d];
        }
    }
    return a;
}

struct oracle {
    const clconv_convolution *c;
    const clconv_input *next_input;
    int64_t groups;
    struct addressing x, w, y;
    /* What is being found starts at 0. */
    double *xs, *ws, *ys;
    double *bias, *x_zero, *w_zero, *y_zero, *scale;
};

static void lay_out(struct oracle *o)
{
    static const char *const layouts[] = {"OIS", "OSI", "ISO", "SIO", "IOS"};
    const clconv_convolution *c = o->c;
    const clconv_storage dense = {0};
    int64_t inputs[CLCONV_MAX_SPATIAL] = {0}, outputs[CLCONV_MAX_SPATIAL] = {0},
            kernel[CLCONV_MAX_SPATIAL] = {0};
    for (int d = 0; d < c->rank; d++) {
        inputs[d] = c->axes[d].size;
        outputs[d] = output_size(c, d);
        kernel[d] = c->axes[d].kernel;
    }
    int64_t extents['Z'] = {['N'] = c->batch, ['I'] = c->input_channels, ['O'] = c->output_channels};
    o->x = address(c->channels_last ? "NSI" : "NIS", extents, c->rank, inputs,
                   c->direction == CLCONV_DATA_GRADIENT ? dense : c->input_storage);
    o->y = address(c->channels_last ? "NSO" : "NOS", extents, c->rank, outputs,
                   c->direction == CLCONV_FORWARD ? dense : c->gradient_storage);
    extents[c->weight_layout == CLCONV_WEIGHTS_IOS ? 'O' : 'I'] /= o->groups;
    o->w = address(layouts[c->weight_layout], extents, c->rank, kernel,
                   c->direction == CLCONV_WEIGHT_GRADIENT ? dense : c->weight_storage);
}

static double *zeros(int64_t count)
{
    return calloc((size_t)count, sizeof(double));
}

static double *take_input(struct oracle *o)
{
    const clconv_input *input = o->next_input++;
    int64_t count =
        (int64_t)(clconvrt_tensor_bytes(&input->tensor) / clconvrt_type_bytes(input->tensor.type));
    double *values = zeros(count);
    for (int64_t i = 0; i < count; i++)
        values[i] = element_of_tensor(input->tensor.type, input->data, i);
    return values;
}

/* One value for each channel, from the description or else from the next input. */
static double *take_per_channel(struct oracle *o, int64_t channels, int count, clconvrt_type type,
                                const void *data)
{
    if (count && !data) {
        type = o->next_input->tensor.type;
        data = o->next_input++->data;
    }
    double *values = zeros(channels);
    for (int64_t i = 0; count && i < channels; i++)
        values[i] = element_of_tensor(type, data, i % count);
    return values;
}

static double *take_zero_points(struct oracle *o, int64_t channels, clconv_zero_points points)
{
    return take_per_channel(o, channels, points.count, CLCONVRT_I32, points.values);
}

static void take_inputs(struct oracle *o)
{
    const clconv_convolution *c = o->c;
    bool forward = c->direction == CLCONV_FORWARD;
    o->xs = forward || c->direction == CLCONV_WEIGHT_GRADIENT ? take_input(o) : zeros(o->x.count);
    o->ys = forward ? zeros(o->y.count) : take_input(o);
    o->ws = forward || c->direction == CLCONV_DATA_GRADIENT ? take_input(o) : zeros(o->w.count);
    o->bias = forward && c->has_bias ? take_input(o) : zeros(c->output_channels);
    o->x_zero = take_zero_points(o, c->input_channels, c->input_zero_point);
    o->w_zero = take_zero_points(o, c->output_channels, c->weight_zero_point);
    o->y_zero = take_zero_points(o, c->output_channels, c->output_zero_point);
    o->scale = take_per_channel(o, c->output_channels, c->scale_count, CLCONVRT_F64, c->scales);
}

/* Adds the products of all the channels at one input position, tap and output position. */
static void add_channels(const struct oracle *o, int64_t x_start, int64_t w_start, int64_t y_start)
{
    const clconv_convolution *c = o->c;
    int64_t inputs = c->input_channels / o->groups;
    int64_t outputs = c->output_channels / o->groups;
    bool all_inputs = c->weight_layout == CLCONV_WEIGHTS_IOS;
    for (int64_t k = 0; k < c->output_channels; k++)
        for (int64_t j = 0, i = k / outputs * inputs; j < inputs; j++, i++) {
            double *x = &o->xs[x_start + i * o->x.step['I']];
            double *y = &o->ys[y_start + k * o->y.step['O']];
            double *w = &o->ws[w_start + (all_inputs ? i : j) * o->w.step['I'] +
                               (all_inputs ? k % outputs : k) * o->w.step['O']];
            if (c->direction == CLCONV_FORWARD)
                *y += (*x - o->x_zero[i]) * (*w - o->w_zero[k]);
            else if (c->direction == CLCONV_DATA_GRADIENT)
                *x += *y * *w;
            else
                *w += *y * *x;
        }
}

static void add_products(const struct oracle *o, int axis, int64_t x, int64_t w, int64_t y)
{
    const clconv_convolution *c = o->c;
    if (axis == c->rank) {
        add_channels(o, x, w, y);
        return;
    }
    const clconv_axis *a = &c->axes[axis];
    int64_t windows = c->transposed ? a->size : output_size(c, axis);
    int64_t places = c->transposed ? output_size(c, axis) : a->size;
    for (int64_t window = 0; window < windows; window++)
        for (int64_t tap = 0; tap < a->kernel; tap++) {
            int64_t place = window * or_one(a->stride) + tap * or_one(a->dilation) - a->pad_before;
            if (place >= 0 && place < places)
                add_products(o, axis + 1, x + (c->transposed ? window : place) * o->x.spatial_step[axis],
                             w + tap * o->w.spatial_step[axis],
                             y + (c->transposed ? place : window) * o->y.spatial_step[axis]);
        }
}

/* In TFLite's own steps: a doubling product rounded to its high half, then a rounding division. */
static int64_t scale_as_tflite(int64_t sum, double scale)
{
    int exponent;
    int64_t multiplier = llround(frexp(scale, &exponent) * 0x1p31);
    if (multiplier == 1LL << 31) {
        multiplier >>= 1;
        exponent++;
    }
    if (exponent < -31)
        return 0;
    int64_t product = wrap_integer(TYPE_I32, (uint64_t)sum << (exponent > 0 ? exponent : 0)) * multiplier;
    int64_t high = (product + (product >= 0 ? 1 << 30 : 1 - (1 << 30))) / (1LL << 31);
    return llround(ldexp((double)high, exponent < 0 ? exponent : 0));
}

static double finish(const struct oracle *o, double sum, int64_t channel, clconvrt_type type)
{
    const clconv_convolution *c = o->c;
    sum += o->bias[channel];
    if (!is_float((enum scalar)type))
        sum = (double)wrap_integer(TYPE_I32, (uint64_t)(int64_t)sum);
    if (!c->requantisation)
        return sum;
    double scaled = c->requantisation == CLCONV_REQUANTISE_FLOAT
                        ? (double)nearbyintf((float)sum * (float)o->scale[channel])
                        : (double)scale_as_tflite((int64_t)sum, o->scale[channel]);
    struct interval limits = c->output_min || c->output_max ? (struct interval){c->output_min, c->output_max}
                                                            : scalar_range((enum scalar)type);
    return fmin(fmax(scaled + o->y_zero[channel], (double)limits.lo), (double)limits.hi);
}

/* Adds the bias to the output, or sums the output's gradient into the bias. */
static void finish_outputs(const struct oracle *o, clconvrt_type type)
{
    const clconv_convolution *c = o->c;
    for (int64_t i = 0; i < o->y.count; i++) {
        int64_t channel = i % c->output_channels;
        int64_t rest = i / c->output_channels;
        int64_t at = o->y.offset + channel * o->y.step['O'];
        for (int d = 0; d < c->rank; rest /= output_size(c, d++))
            at += rest % output_size(c, d) * o->y.spatial_step[d];
        at += rest * o->y.step['N'];
        if (c->direction == CLCONV_FORWARD)
            o->ys[at] = finish(o, o->ys[at], channel, type);
        else
            o->bias[channel] += o->ys[at];
    }
}

static clconvrt_type result_type(const clconv_convolution *c)
{
    clconvrt_type input = c->input_type ? c->input_type : CLCONVRT_F32;
    return c->result_type                                      ? c->result_type
           : is_float((enum scalar)input) || c->requantisation ? input
                                                               : CLCONVRT_I32;
}

/* The caller frees the result. `tensor` must have its type and shape. */
static void *expected_result(struct oracle *o, const clconvrt_tensor *tensor)
{
    const clconv_convolution *c = o->c;
    lay_out(o);
    take_inputs(o);
    for (int64_t n = 0; n < c->batch && c->direction != CLCONV_BIAS_GRADIENT; n++)
        add_products(o, 0, o->x.offset + n * o->x.step['N'], o->w.offset, o->y.offset + n * o->y.step['N']);
    finish_outputs(o, tensor->type);

    const struct addressing bias = {1, {c->output_channels}, c->output_channels};
    const struct addressing *shape = (const struct addressing *[]){&o->y, &o->x, &o->w, &bias}[c->direction];
    double *arrays[] = {o->ys, o->xs, o->ws, o->bias, o->x_zero, o->w_zero, o->y_zero, o->scale};
    ck_assert_msg(tensor->type == result_type(c) && tensor->rank == shape->rank &&
                      !memcmp(tensor->dims, shape->dims, (size_t)shape->rank * sizeof *shape->dims),
                  "'%s' has the wrong type or shape", tensor->name);
    enum scalar type = (enum scalar)tensor->type;
    void *result = malloc(clconvrt_tensor_bytes(tensor));
    for (int64_t i = 0; i < shape->count; i++)
        store_number(type, result, i,
                     convert_number(type, TYPE_F64, (union number){.f = arrays[c->direction][i]}));
    for (int i = 0; i < COUNT_OF(arrays); i++)
        free(arrays[i]);
    return result;
}

void assert_convolution_results(const clconv_compiler *compiler, const clconv_convolution *convolutions,
                                void **results, const char *context)
{
    const clconv_signature *signature = clconv_describe(compiler);
    void **wanted = calloc((size_t)signature->output_count, sizeof *wanted);
    const clconv_input *inputs = signature->inputs;
    for (int i = 0; i < signature->output_count; i++) {
        struct oracle oracle = {&convolutions[i], inputs, or_one(convolutions[i].groups)};
        wanted[i] = expected_result(&oracle, &signature->outputs[i]);
        inputs = oracle.next_input;
    }
    ck_assert_int_eq(inputs - signature->inputs, signature->input_count);
    assert_same_results(compiler, results, wanted, context);
    free_results(compiler, wanted);
}

void assert_convolutions_run(clconv_compiler *compiler, const clconv_convolution *convolutions,
                             const char *context)
{
    void **results = run_on_device(compiler, NULL);
    assert_convolution_results(compiler, convolutions, results, context);
    free_results(compiler, results);
    clconv_destroy(compiler);
}
