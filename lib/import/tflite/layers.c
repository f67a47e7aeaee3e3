/* TFLite's convolutions, matrix products, pools and resizes. */
#include "lib/import/tflite/tflite.h"

#include "lib/ops/pool.h"
#include "lib/ops/resize.h"
#include "lib/ops/view.h"

#include <inttypes.h>
#include <math.h>

/* Every kind of window's options begin alike. Sizes come as any depth, a width, then a height. */
enum { OPTION_PADDING, OPTION_STRIDES };
enum { PADDING_SAME, PADDING_VALID };

int64_t require_window_size(const struct tflite_node *node, int64_t size)
{
    if (size < 1)
        refuse_layer(node->layer, "a window's size, stride or dilation is %" PRId64, size);
    return size;
}

/* Of the `rank` options from `field` on, the one for spatial dimension `d`. */
static int64_t size_option(const struct tflite_node *node, int field, int rank, int d, int64_t fallback)
{
    return require_window_size(node,
                               int_option(node, field + (d < rank - 2 ? d : 2 * rank - 3 - d), fallback));
}

/* `extents` are those of the spatial dimensions. */
static struct window read_window(const struct tflite_node *node, struct shape extents, int d, int64_t kernel,
                                 int64_t dilation)
{
    struct window window = {size_option(node, OPTION_STRIDES, extents.count, d, 0), dilation};
    if (byte_option(node, OPTION_PADDING) > PADDING_VALID)
        refuse_layer(node->layer, "its padding is neither SAME nor VALID");
    if (byte_option(node, OPTION_PADDING) == PADDING_SAME)
        pad_same(&window, extents.at[d], kernel, true);
    return window;
}

static struct shape spatial(struct shape shape)
{
    return shape_slice(shape, 1, shape.count - 1);
}

/* The kernels with one scale for all the weights take the product of the scales in f32. */
static struct fixed_points factors_of(const struct tflite_node *node, float input,
                                      const struct tflite_tensor *weights, bool by_channel)
{
    struct fixed_points factors = {0};
    for (int i = 0; i < weights->scales.count; i++) {
        double product = by_channel ? (double)input * weights->scales.at[i] : input * weights->scales.at[i];
        PUSH(node->cx, factors, fixed_point_of(node->cx, product / result_coding(node).scale));
    }
    return factors;
}

/* Completes `conv` from the tensors, and adds it. `activation` is the field of that option. */
static struct var *add_conv(const struct tflite_node *node, struct conv conv,
                            const struct tflite_tensor *input, int bias_index, int activation,
                            bool by_channel)
{
    struct context *cx = node->cx;
    const struct tflite_tensor *weights = operand(node, 1);
    const struct tflite_tensor *bias = optional_operand(node, bias_index);
    conv.name = node->layer->name;
    conv.channels_last = true;
    conv.bias = bias ? build_reshape(node->layer, bias->array, SHAPE(cx, -1)) : NULL;
    if (is_float(input->type))
        return apply_activation(node, activation, build_conv(cx, &node->layer->program->body, &conv));
    struct coding coding = coding_of(node, input);
    struct coding output = activated_coding(node, activation);
    if (!is_quantised(weights))
        refuse_layer(node->layer, "its input is quantised, and its weights are not");
    struct requantisation requantisation = {factors_of(node, coding.scale, weights, by_channel), NULL,
                                            literal_integer(cx, "zero", TYPE_I32, output.zero), output.type,
                                            output.limits};
    conv.input_zero_point = literal_integer(cx, "zero", TYPE_I32, coding.zero);
    conv.weight_zero_point = literal_vector(cx, "zero", TYPE_I64, weights->scales.count, weights->zeros.at);
    conv.requantisation = &requantisation;
    return build_conv(cx, &node->layer->program->body, &conv);
}

/* A float layer may have narrower weights, which are widened at compile time. */
static struct var *weights_for(const struct tflite_node *node, const struct var *input, int rank)
{
    require_rank(node->layer, operand_array(node, 1), rank, rank);
    if (input->type != TYPE_F32)
        return operand_array(node, 1);
    struct tflite_tensor weights = signed_weights(node, 1);
    return real_values(node, &weights);
}

static struct var *import_conv(const struct tflite_node *node)
{
    bool depthwise = node->variant;
    int activation = depthwise ? 4 : 3;
    struct var *input = operand_array(node, 0);
    require_rank(node->layer, input, 4, 4);
    struct conv conv = {.input = input,
                        .weights = weights_for(node, input, 4),
                        .weight_layout = depthwise ? WEIGHTS_ISO : WEIGHTS_OSI};
    const int64_t *kernel = conv.weights->shape.at;
    conv.groups = depthwise ? input->shape.at[3] : max64(1, input->shape.at[3] / kernel[3]);
    for (int d = 0; d < 2; d++)
        conv.windows[d] = read_window(node, spatial(input->shape), d, kernel[1 + d],
                                      size_option(node, activation + 1, 2, d, 1));
    return add_conv(node, conv, operand(node, 0), 2, activation, input->type == TYPE_I8);
}

enum { VOLUME_ACTIVATION = 4, VOLUME_DILATIONS };

static struct var *import_conv_3d(const struct tflite_node *node)
{
    struct var *input = operand_array(node, 0);
    require_rank(node->layer, input, 5, 5);
    struct conv conv = {
        .input = input, .weights = weights_for(node, input, 5), .groups = 1, .weight_layout = WEIGHTS_SIO};
    for (int d = 0; d < 3; d++)
        conv.windows[d] = read_window(node, spatial(input->shape), d, conv.weights->shape.at[d],
                                      size_option(node, VOLUME_DILATIONS, 3, d, 1));
    return add_conv(node, conv, operand(node, 0), 2, VOLUME_ACTIVATION, true);
}

void reverse_window(struct window *window, int64_t input, int64_t kernel, int64_t output)
{
    int64_t spare =
        (input - 1) * window->stride + (kernel - 1) * window->dilation + 1 - window->pad_before - output;
    window->pad_after = max64(spare, 0);
    window->output_padding = max64(-spare, 0);
}

/* The variant is the number of spatial dimensions. */
static struct var *import_transpose_conv(const struct tflite_node *node)
{
    int rank = node->variant;
    struct shape output = operand_integers(node, 0);
    struct var *input = operand_array(node, 2);
    require_rank(node->layer, input, rank + 2, rank + 2);
    if (output.count != rank + 2)
        refuse_layer(node->layer, "its output shape has %d values, expected %d", output.count, rank + 2);
    require_result_shape(node->layer, spatial(output));
    struct conv conv = {.input = input,
                        .weights = weights_for(node, input, rank + 2),
                        .groups = 1,
                        .transposed = true,
                        .weight_layout = WEIGHTS_OSI};
    if (rank == 3)
        conv.weights = build_transpose(node->layer, conv.weights, SHAPE(node->cx, 3, 0, 1, 2, 4));
    for (int d = 0; d < rank; d++) {
        int64_t kernel = conv.weights->shape.at[1 + d];
        conv.windows[d] = read_window(node, spatial(output), d, kernel,
                                      rank == 3 ? size_option(node, VOLUME_DILATIONS, 3, d, 1) : 1);
        reverse_window(&conv.windows[d], input->shape.at[1 + d], kernel, output.at[1 + d]);
    }
    return add_conv(node, conv, operand(node, 2), 3, OPTION_STRIDES + rank, input->type == TYPE_I8);
}

/* As a convolution of one tap along the rows. */
static struct var *import_fully_connected(const struct tflite_node *node)
{
    enum { ACTIVATION, WEIGHTS_FORMAT, KEEPS_RANK };
    struct context *cx = node->cx;
    if (byte_option(node, WEIGHTS_FORMAT))
        fail_layer(node->layer, FAULT_UNSUPPORTED, "shuffled weights are not supported");
    struct var *input = operand_array(node, 0);
    struct var *weights = weights_for(node, input, 2);
    int64_t units = weights->shape.at[0];
    int64_t depth = weights->shape.at[1];
    struct conv conv = {.input = build_reshape(node->layer, input, SHAPE(cx, 1, -1, depth)),
                        .groups = 1,
                        .windows = {{1, 1}},
                        .weight_layout = WEIGHTS_OSI};
    conv.weights = build_reshape(node->layer, weights, SHAPE(cx, units, 1, depth));
    struct shape shape =
        byte_option(node, KEEPS_RANK) ? shape_slice(input->shape, 0, input->shape.count - 1) : SHAPE(cx, -1);
    PUSH(cx, shape, units);
    struct var *rows =
        add_conv(node, conv, operand(node, 0), 2, ACTIVATION, operand(node, 1)->scales.count > 1);
    return build_reshape(node->layer, rows, shape);
}

/* Its last two dimensions are swapped if option `index` says so. */
static struct var *matrix_operand(const struct tflite_node *node, int index, struct var *array)
{
    require_rank(node->layer, array, 2, MAX_RANK);
    return byte_option(node, index) ? build_matrix_transpose(node->layer, array) : array;
}

static struct var *import_batch_matmul(const struct tflite_node *node)
{
    struct context *cx = node->cx;
    struct product product = {matrix_operand(node, 0, operand_array(node, 0))};
    product.b = matrix_operand(node, 1, weights_for(node, product.a, operand_array(node, 1)->shape.count));
    /* An i32 result is the sum of the bytes' own products: TFLite takes no zero point off them. */
    if (!is_quantised(operand(node, 0)) || result_tensor(node, 0)->type == TYPE_I32)
        return build_matmul(node->layer, product);
    struct coding a = coding_of(node, operand(node, 0));
    struct coding b = coding_of(node, operand(node, 1));
    product.a_zero = literal_integer(cx, "zero", a.type, a.zero);
    product.b_zero = literal_integer(cx, "zero", b.type, b.zero);
    struct coding output = result_coding(node);
    double factor = (double)(a.scale * b.scale) / output.scale;
    return build_rescale(node->layer, (struct coded){build_matmul(node->layer, product)}, factor, factor,
                         output);
}

enum { POOL_SIZES = 3, POOL_ACTIVATION = 5 };

static struct pool read_pool(const struct tflite_node *node, struct var *input)
{
    struct pool pool = {input, true};
    require_rank(node->layer, input, 4, 4);
    for (int d = 0; d < 2; d++) {
        pool.kernel[d] = size_option(node, POOL_SIZES, 2, d, 0);
        pool.windows[d] = read_window(node, spatial(input->shape), d, pool.kernel[d], 1);
    }
    return pool;
}

static struct var *import_pool(const struct tflite_node *node)
{
    struct pool pool = read_pool(node, operand_array(node, 0));
    return apply_activation(
        node, POOL_ACTIVATION,
        (node->variant == OP_MAX ? build_max_pool : build_average_pool)(node->layer, &pool));
}

/* The root of the mean square, not of the sum. */
static struct var *import_l2_pool(const struct tflite_node *node)
{
    struct var *input = plain_operand(node, 0);
    struct pool pool = read_pool(node, build_binary(node->layer, OP_MUL, ARRAYS(input, input)));
    struct var *root = build_unary(node->layer, OP_SQRT, build_average_pool(node->layer, &pool));
    return apply_activation(node, POOL_ACTIVATION, as_result(node, root));
}

/* Signed tensors are interpolated in fixed point, with this many bits after the point along each axis. */
enum { FRACTION_BITS = 10 };

static const double *resized_positions(const struct tflite_node *node, int64_t extent, int64_t count,
                                       bool aligned, bool centred, bool fixed)
{
    double *positions = new_positions(node->layer, count);
    int64_t from = extent - (aligned && count > 1);
    int64_t to = count - (aligned && count > 1);
    int64_t step = ((from << FRACTION_BITS) + to / 2) / to;
    int64_t start = centred ? step / 2 - (1 << (FRACTION_BITS - 1)) : 0;
    for (int64_t x = 0; x < count; x++) {
        float scaled = ((float)x + (centred ? 0.5F : 0)) * ((float)from / (float)to);
        positions[x] = fixed ? ldexp((double)(start + x * step), -FRACTION_BITS)
                             : scaled - (centred && node->variant == SAMPLE_LINEAR ? 0.5F : 0);
    }
    return positions;
}

static struct var *import_resize(const struct tflite_node *node)
{
    struct var *input = operand_array(node, 0);
    struct shape sizes = operand_integers(node, 1);
    require_rank(node->layer, input, 4, 4);
    if (sizes.count != 2)
        refuse_layer(node->layer, "its size has %d values, expected 2", sizes.count);
    bool linear = node->variant == SAMPLE_LINEAR;
    bool aligned = byte_option(node, linear ? 2 : 0);
    bool centred = byte_option(node, linear ? 3 : 1);
    bool fixed = linear && is_integer(input->type) && is_signed(input->type);
    if (fixed)
        coding_of(node, operand(node, 0));
    struct var *result = input;
    int bits = 0;
    for (int d = 0; d < 2; d++) {
        struct resampling resampling = {
            1 + d,
            sizes.at[d],
            resized_positions(node, input->shape.at[1 + d], sizes.at[d], aligned, centred, fixed),
            linear    ? SAMPLE_LINEAR
            : aligned ? SAMPLE_NEAREST_UP
                      : SAMPLE_FLOOR,
            1,
            .weight_bits = fixed ? FRACTION_BITS : 0};
        struct var *before = result;
        result = build_resample(node->layer, result, &resampling);
        bits += result == before ? 0 : resampling.weight_bits;
    }
    if (result->type == input->type || is_float(input->type))
        return build_cast(node->layer, result, input->type);
    return fixed ? build_rounded_shift(node->layer, result, bits, input->type)
                 : build_encode(node->layer, result,
                                (struct coding){input->type, 1, 0, scalar_range(input->type)});
}

const struct tflite_operator tflite_layer_operators[] = {
    {"AVERAGE_POOL_2D", import_pool, OP_ADD},
    {"BATCH_MATMUL", import_batch_matmul},
    {"CONV_2D", import_conv, false},
    {"CONV_3D", import_conv_3d},
    {"CONV_3D_TRANSPOSE", import_transpose_conv, 3},
    {"DEPTHWISE_CONV_2D", import_conv, true},
    {"FULLY_CONNECTED", import_fully_connected},
    {"L2_POOL_2D", import_l2_pool},
    {"MAX_POOL_2D", import_pool, OP_MAX},
    {"RESIZE_BILINEAR", import_resize, SAMPLE_LINEAR},
    {"RESIZE_NEAREST_NEIGHBOR", import_resize, SAMPLE_FLOOR},
    {"TRANSPOSE_CONV", import_transpose_conv, 2},
    {NULL},
};
