/* Operators that put windows back into an image of [batch, channels, spatial...]. */
#ifndef LIB_OPS_SAMPLING_UNPOOL_H
#define LIB_OPS_SAMPLING_UNPOOL_H

#include "lib/ops/conv.h"
#include "lib/ops/layer.h"

/* Zeros of `shape`, with each of `maxima` at its index into the flattened result. */
struct var *build_max_unpool(const struct layer *layer, struct var *maxima, struct var *indices,
                             struct shape shape);
/* Adds up the windows in `columns`, which is [batch, channels * taps, windows]. */
struct var *build_columns_to_image(const struct layer *layer, struct var *columns, struct shape image,
                                   struct shape kernel, const struct window *windows);

#endif
