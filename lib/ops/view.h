/* Operators that move elements and change none. Each is a map of reads, which the passes turn into a view. */
#ifndef LIB_OPS_VIEW_H
#define LIB_OPS_VIEW_H

#include "lib/ops/layer.h"

/* One dimension of `shape` may be -1, for whatever is left. */
struct var *build_reshape(const struct layer *layer, struct var *input, struct shape shape);
/* Drops `axes`, or every dimension of 1 if there are none. */
struct var *build_squeeze(const struct layer *layer, struct var *input, struct shape axes);
/* `axes` are places in the result. */
struct var *build_unsqueeze(const struct layer *layer, struct var *input, struct shape axes);
/* Appends dimensions of 1, so that broadcasting in `rank` dimensions lines `input` up from `axis` on. */
struct var *build_aligned(const struct layer *layer, struct var *input, int axis, int rank);
/* Dimension `d` of the result is dimension `order[d]` of the input. */
struct var *build_transpose(const struct layer *layer, struct var *input, struct shape order);
/* Swaps the last two dimensions. */
struct var *build_matrix_transpose(const struct layer *layer, struct var *input);
struct var *build_expand(const struct layer *layer, struct var *input, struct shape shape);
struct var *build_tile(const struct layer *layer, struct var *input, struct shape repeats);

struct slice {
    int64_t start;
    int64_t step;
    int64_t count;
};

/* One slice for each dimension, which takes all of it. */
struct slice *whole_slices(struct context *cx, struct shape shape);
/* Python's `start:end:step` of `extent` elements. It may be empty. */
struct slice clamped_slice(const struct layer *layer, int64_t extent, int64_t start, int64_t end,
                           int64_t step);
struct var *build_slice(const struct layer *layer, struct var *input, const struct slice *slices);
struct vars build_split(const struct layer *layer, struct var *input, int64_t axis, struct shape sizes);
struct var *build_concat(const struct layer *layer, struct vars inputs, int64_t axis);
/* A negative index counts from the end. One out of range is refused if it is constant, and else gives 0. */
struct var *build_gather(const struct layer *layer, struct var *input, struct var *indices, int64_t axis);
/* The same where the first `batch_dims` dimensions of both are a batch, each with its own indices. */
struct var *build_gather_batched(const struct layer *layer, struct var *input, struct var *indices,
                                 int64_t axis, int batch_dims);

enum pad_mode { PAD_CONSTANT, PAD_EDGE, PAD_REFLECT, PAD_SYMMETRIC, PAD_WRAP };

struct padding {
    enum pad_mode mode;
    struct expr *value;       /* NULL for 0 */
    int64_t before[MAX_RANK]; /* a negative amount crops */
    int64_t after[MAX_RANK];
};

/* Where position `at`, which may lie outside, takes its value from. */
struct expr *padded_source(struct context *cx, enum pad_mode mode, struct expr *at, int64_t extent);
struct var *build_pad(const struct layer *layer, struct var *input, const struct padding *padding);

/* How the points of a square block of an image are laid among its channels. */
struct blocks {
    int64_t size;
    bool channels_last;
    bool channel_major; /* the points of one channel's block lie together */
};

struct var *build_depth_to_space(const struct layer *layer, struct var *input, struct blocks blocks);
struct var *build_space_to_depth(const struct layer *layer, struct var *input, struct blocks blocks);

/* The points of each `block` of the dimensions after the first become the leading digits of the batch. */
struct var *build_space_to_batch(const struct layer *layer, struct var *input, struct shape block);
struct var *build_batch_to_space(const struct layer *layer, struct var *input, struct shape block);

#endif
