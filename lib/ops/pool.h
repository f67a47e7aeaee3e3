#ifndef LIB_OPS_POOL_H
#define LIB_OPS_POOL_H

#include "lib/ops/conv.h"
#include "lib/ops/layer.h"

/* The input has two dimensions besides its spatial ones: a batch first, and the channels. */
struct pool {
    struct var *input;
    bool channels_last;
    int64_t kernel[MAX_RANK];
    struct window windows[MAX_RANK];
    bool rounds_up;      /* a last window may hang over the end of the padding */
    bool keeps_nan;      /* in a maximum */
    bool counts_padding; /* in an average */
};

struct var *build_max_pool(const struct layer *layer, const struct pool *pool);
/* Where each of `maxima` first stands in the flattened input, whose spatial axes may be taken backwards. */
struct var *build_max_pool_indices(const struct layer *layer, const struct pool *pool, struct var *maxima,
                                   bool column_major);
struct var *build_sum_pool(const struct layer *layer, const struct pool *pool);
/* An integer average rounds halves away from zero. */
struct var *build_average_pool(const struct layer *layer, const struct pool *pool);

#endif
