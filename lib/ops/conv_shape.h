/* A convolution's extents, checked and freed from its layouts. Private to conv*.c. */
#ifndef LIB_OPS_CONV_SHAPE_H
#define LIB_OPS_CONV_SHAPE_H

#include "lib/ops/conv.h"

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
