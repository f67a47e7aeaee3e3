/* Results whose length depends on the data. Each has the largest size that it could have, and a filler after
 * its real entries: 0 for values, and NO_INDEX for indices. */
#ifndef LIB_OPS_SEQUENTIAL_COMPACT_H
#define LIB_OPS_SEQUENTIAL_COMPACT_H

#include "lib/ops/layer.h"

/* It is out of range for every array, even counted from the end. So a gather gives 0, and a scatter skips it.
 */
#define NO_INDEX INT32_MIN

/* The i32 row-major offsets of the elements that are not 0, rising, and then -1. */
struct var *build_true_offsets(const struct layer *layer, struct var *input);
/* `index` as an i64, or NO_INDEX if the offset that it came from is -1. */
struct expr *index_or_filler(struct context *cx, struct expr *offset, struct expr *index);

/* i64 [rank, elements]: the indices of the elements that are not 0. */
struct var *build_nonzero(const struct layer *layer, struct var *input);
/* The slices along `axis` for which the vector `keeps` holds. */
struct var *build_compress(const struct layer *layer, struct var *input, struct var *keeps, int axis);

/* The indices and counts are i64. */
struct distinct {
    struct var *slices;
    struct var *firsts;  /* where each first occurs */
    struct var *inverse; /* which of them each slice of the input is */
    struct var *counts;
};

/* The distinct slices along `axis`: rising, or else in the order in which they first occur. */
struct distinct build_distinct(const struct layer *layer, struct var *input, int axis, bool rising);

#endif
