/* MediaPipe's custom operators. Their options are the bytes of TFLite's own structs, all of i32. */
#include "lib/import/tflite/tflite.h"

#include "ir/linear.h"
#include "lib/ops/pool.h"

/* Sizes come as a width, then a height. */
enum { WORD_PADDING, WORD_STRIDES, WORD_SIZES = 3, WORD_ACTIVATION = 5 };
enum { PADDING_SAME = 1, PADDING_VALID };

static int64_t option_word(const struct tflite_node *node, int word)
{
    if (node->custom.count / 4 <= word)
        refuse_layer(node->layer, "its options are too short, at %d bytes", node->custom.count);
    return load_number(TYPE_I32, flat_bytes(node->custom.file, node->custom.position, node->custom.count),
                       word)
        .i;
}

static int64_t size_word(const struct tflite_node *node, int word, int d)
{
    return require_window_size(node, option_word(node, word + 1 - d));
}

static bool pads_same(const struct tflite_node *node)
{
    int64_t padding = option_word(node, WORD_PADDING);
    if (padding != PADDING_SAME && padding != PADDING_VALID)
        refuse_layer(node->layer, "its padding is neither SAME nor VALID");
    return padding == PADDING_SAME;
}

static struct var *picture_operand(const struct tflite_node *node, int index)
{
    struct var *array = operand_array(node, index);
    require_types(node->layer, array, ON_FLOAT);
    require_rank(node->layer, array, 4, 4);
    return array;
}

/* Several extents convolve to the input's. LiteRT takes the declared one, and MediaPipe has a formula. */
static int64_t transposed_extent(const struct tflite_node *node, int d, int64_t input, int64_t kernel)
{
    struct shape declared = declared_shape(node->importer, node->outputs.at[0]);
    int64_t stride = size_word(node, WORD_STRIDES, d);
    int64_t least = (input - 1) * stride + (pads_same(node) ? 1 : kernel);
    if (declared.count == 4 && declared.at[1 + d] >= least && declared.at[1 + d] < least + stride)
        return declared.at[1 + d];
    return least + (pads_same(node) ? min64(kernel - 1, (input - 1) % stride) : 0);
}

static struct var *import_transpose_conv_bias(const struct tflite_node *node)
{
    struct conv conv = {
        node->layer->name, picture_operand(node, 0), picture_operand(node, 1), operand_array(node, 2),
        .groups = 1,       .transposed = true,       .channels_last = true,    .weight_layout = WEIGHTS_OSI};
    for (int d = 0; d < 2; d++) {
        int64_t input = conv.input->shape.at[1 + d];
        int64_t kernel = conv.weights->shape.at[1 + d];
        int64_t output = transposed_extent(node, d, input, kernel);
        require_result_shape(node->layer, SHAPE(node->cx, output));
        conv.windows[d] = (struct window){size_word(node, WORD_STRIDES, d), 1};
        if (pads_same(node))
            pad_same(&conv.windows[d], output, kernel, true);
        reverse_window(&conv.windows[d], input, kernel, output);
    }
    return build_conv(node->cx, &node->layer->program->body, &conv);
}

/* The taps of a window are numbered row by row. MediaPipe keeps the numbers in floats, and adds a tenth. */
static struct var *build_tap_numbers(const struct layer *layer, const struct pool *pool, struct var *maxima)
{
    struct context *cx = layer->cx;
    struct point point = begin_point(layer, ARRAYS(build_max_pool_indices(layer, pool, maxima, false)));
    struct exprs place = unflatten(cx, pool->input->shape, make_convert(cx, TYPE_I32, point.operands[0]));
    struct expr *tap = make_index(cx, 0);
    for (int d = 0; d < 2; d++) {
        struct window window = pool->windows[d];
        struct expr *start = make_binary_int(cx, OP_MUL, make_var(cx, point.axes.at[1 + d]), window.stride);
        struct expr *within = make_binary(cx, OP_SUB, place.at[1 + d], start);
        tap = make_binary(cx, OP_ADD, make_binary_int(cx, OP_MUL, tap, pool->kernel[d]),
                          make_binary_int(cx, OP_ADD, within, window.pad_before));
    }
    return add_map(layer, point.axes,
                   make_binary(cx, OP_ADD, make_convert(cx, TYPE_F32, tap), make_float(cx, TYPE_F32, 0.1)));
}

static struct var *import_max_pool_with_argmax(const struct tflite_node *node)
{
    struct pool pool = {picture_operand(node, 0), true};
    for (int d = 0; d < 2; d++) {
        pool.kernel[d] = size_word(node, WORD_SIZES, d);
        pool.windows[d] = (struct window){size_word(node, WORD_STRIDES, d), 1};
        if (pads_same(node))
            pad_same(&pool.windows[d], pool.input->shape.at[1 + d], pool.kernel[d], true);
    }
    struct var *maxima = build_max_pool(node->layer, &pool);
    set_result(node, 1, build_tap_numbers(node->layer, &pool, maxima));
    return build_activation(node->layer, maxima, fused_clamp(node, option_word(node, WORD_ACTIVATION)));
}

static struct var *import_max_unpool(const struct tflite_node *node)
{
    struct context *cx = node->cx;
    struct var *input = picture_operand(node, 0);
    struct var *taps = picture_operand(node, 1);
    if (!shapes_equal(input->shape, taps->shape))
        refuse_layer(node->layer, "its indices, %s, do not fit %s", array_text(cx, taps),
                     array_text(cx, input));
    struct shape shape = copy_shape(cx, input->shape);
    for (int d = 0; d < 2; d++) {
        if (size_word(node, WORD_SIZES, d) != size_word(node, WORD_STRIDES, d))
            fail_layer(node->layer, FAULT_UNSUPPORTED,
                       "a stride other than the window's size is not supported");
        shape.at[1 + d] *= size_word(node, WORD_SIZES, d);
    }
    struct vars axes = result_axes(node->layer, shape);
    struct exprs source = make_vars(cx, axes);
    struct expr *tap = make_index(cx, 0);
    for (int d = 0; d < 2; d++) {
        int64_t size = size_word(node, WORD_SIZES, d);
        tap = make_binary(cx, OP_ADD, make_binary_int(cx, OP_MUL, tap, size),
                          make_binary_int(cx, OP_MOD, source.at[1 + d], size));
        source.at[1 + d] = make_binary_int(cx, OP_DIV, source.at[1 + d], size);
    }
    struct expr *chosen = make_convert(cx, TYPE_I32, make_read(cx, taps, source, NULL));
    return add_map(node->layer, axes,
                   make_select(cx, make_binary(cx, OP_EQ, chosen, tap), make_read(cx, input, source, NULL),
                               make_int(cx, input->type, 0)));
}

const struct tflite_operator tflite_mediapipe_operators[] = {
    {"custom Convolution2DTransposeBias", import_transpose_conv_bias},
    {"custom MaxPoolingWithArgmax2D", import_max_pool_with_argmax},
    {"custom MaxUnpooling2D", import_max_unpool},
    {NULL},
};
