/* Operators that combine the elements along whole axes. `axes` has one bit for each dimension. */
#ifndef LIB_OPS_REDUCTION_H
#define LIB_OPS_REDUCTION_H

#include "lib/ops/layer.h"

struct reduced {
    uint32_t axes;
    bool kept; /* they stay in the result, as dimensions of 1 */
};

/* How many elements go into each result. */
int64_t reduced_count(struct shape shape, uint32_t axes);
struct shape reduced_shape(struct context *cx, struct shape shape, struct reduced reduced);

struct var *build_reduce(const struct layer *layer, enum opcode op, struct var *input,
                         struct reduced reduced);
struct var *build_mean(const struct layer *layer, struct var *input, struct reduced reduced);
/* The i32 position of the first, or last, element that is the OP_MAX or OP_MIN along one axis. */
struct var *build_arg_extreme(const struct layer *layer, enum opcode op, struct var *input,
                              struct reduced reduced, bool last);
struct var *build_softmax(const struct layer *layer, struct var *input, uint32_t axes);

/* The arrays hold one value for each channel, which is dimension 1 of the input. */
struct normalisation {
    struct var *scale;
    struct var *bias;
    struct var *mean; /* these two only for a batch */
    struct var *variance;
    double epsilon;
};

struct var *build_batch_norm(const struct layer *layer, struct var *input, struct normalisation norm);
struct var *build_instance_norm(const struct layer *layer, struct var *input, struct normalisation norm);

/* NumPy's `matmul`. Zero points broadcast to their operands, and may be NULL. */
struct product {
    struct var *a;
    struct var *b;
    struct var *a_zero;
    struct var *b_zero;
};

/* The sums are f32 for f16 operands, and i32 for bytes. */
struct var *build_matmul(const struct layer *layer, struct product product);

#endif
