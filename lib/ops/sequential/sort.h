/* The largest or smallest elements along an axis, in order. Of equal ones the earlier comes first, and a NaN
 * counts as infinity. */
#ifndef LIB_OPS_SEQUENTIAL_SORT_H
#define LIB_OPS_SEQUENTIAL_SORT_H

#include "lib/ops/layer.h"

/* Both have the input's shape, but for `count` along the axis. */
struct ranking {
    struct var *values;
    struct var *positions; /* i32 */
};

struct ranking build_top(const struct layer *layer, struct var *input, int axis, int64_t count, bool largest);

#endif
