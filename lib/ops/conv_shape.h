/* How a convolution is described; and its extents, checked and freed from its layouts. */
#ifndef LIB_OPS_CONV_SHAPE_H
#define LIB_OPS_CONV_SHAPE_H

#include "ir/program.h"
#include "lib/ops/quantise.h"

/* How a kernel moves along one spatial dimension. A transposed convolution's padding is cut off its output.
 */
struct window {
    int64_t stride;
    int64_t dilation;
    int64_t pad_before;
    int64_t pad_after;
    int64_t output_padding; /* more points at the end of a transposed convolution's output */
};

/* O is output channels, I input channels, and S the spatial dimensions. */
enum weight_layout {
    WEIGHTS_OIS, /* [O, I / groups, S...]: ONNX Conv */
    WEIGHTS_OSI, /* [O, S..., I / groups]: TFLite CONV_2D and TRANSPOSE_CONV */
    WEIGHTS_ISO, /* [I / groups, S..., O]: TFLite DEPTHWISE_CONV_2D, with a group for each input channel */
    WEIGHTS_SIO, /* [S..., I / groups, O]: TensorFlow */
    WEIGHTS_IOS, /* [I, O / groups, S...]: ONNX ConvTranspose */
};

struct conv {
    const char *name;
    struct var *input;   /* [batch, channels, spatial...]; a float, i8 or u8 */
    struct var *weights; /* of the same float type, or i8 or u8 */
    struct var *bias;    /* [outputs], or NULL; any float, or i32 for integers */
    int64_t groups;
    struct window windows[MAX_RANK];
    bool transposed;
    bool channels_last; /* the input and the output are [batch, spatial..., channels] */
    enum weight_layout weight_layout;
    /* Left at 0, the result has the input's float type, or is i32. Floats are summed in f32, or in f64 if
     * the operands or the result are. */
    enum scalar result_type;

    /* For integers; each may be NULL. A zero point is any integer array with one value, or one for each
     * channel, that fits its operand's type. The weights' channels are the output's. */
    struct var *input_zero_point;
    struct var *weight_zero_point;
    const struct requantisation *requantisation; /* gives the result its type */
};

/* Pads so that there is an output for each `stride` inputs. An odd amount is larger after, or before. */
void pad_same(struct window *window, int64_t input, int64_t kernel, bool larger_after);
/* Pads a transposed convolution so that it has `output` points. Any that no input reaches come last. */
void pad_transposed(struct window *window, int64_t input, int64_t kernel, int64_t output, bool larger_after);

/* The shapes that the layouts and groups of `conv` give its arrays. */
struct shape conv_input_shape(struct context *cx, const struct conv *conv, int64_t batch, int64_t channels,
                              struct shape extents);
struct shape conv_weight_shape(struct context *cx, const struct conv *conv, int64_t inputs, int64_t outputs,
                               struct shape kernel);
struct shape conv_output_shape(struct context *cx, const struct conv *conv);

/* Where an array keeps its dimensions. Of the weights' two kinds of channel, `outer` is the one that runs
 * over all groups, and `inner` the one within a group. Of the other arrays, they are the batch and the
 * channels. */
struct placement {
    int outer;
    int inner;
    int first_spatial;
};

/* The input or the output. */
struct side {
    struct shape shape;
    int64_t group_channels;
    const int64_t *extents;
    /* Its positions are `stride * p + dilation * r - pad_before`, where `p` is the other side's. That is the
     * input, or the output of a transposed convolution. */
    bool windowed;
    bool is_outer_in_weights;
};

struct conv_shape {
    int rank; /* spatial */
    struct placement data;
    struct placement weights;
    const int64_t *kernel;
    struct side input;
    struct side output;
    enum scalar sum_type;
    enum scalar result_type;
};

struct conv_shape measure_conv(struct context *cx, const struct conv *conv);

#endif
