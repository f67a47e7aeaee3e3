/* Reading an array between its elements, at positions that are known only at run time. */
#ifndef LIB_OPS_SAMPLING_TAPS_H
#define LIB_OPS_SAMPLING_TAPS_H

#include "lib/ops/layer.h"

/* Each is its number of taps. */
enum interpolation { INTERPOLATE_NEAREST = 1, INTERPOLATE_LINEAR = 2, INTERPOLATE_CUBIC = 4 };

/* The elements along one axis that a position takes. They may lie outside it. */
struct taps {
    int count;
    struct expr *at[INTERPOLATE_CUBIC];
    struct expr *weights[INTERPOLATE_CUBIC];
};

/* `position` is f32 or f64, in units of indices. */
struct taps taps_around(struct context *cx, struct expr *position, enum interpolation interpolation);
/* The weighted elements at `batch` and `channel`, joined by `op`, with `taps` for each further dimension.
 * Those outside the array are 0. The result is widened. */
struct expr *interpolated(const struct layer *layer, enum opcode op, struct var *input, struct expr *batch,
                          struct expr *channel, const struct taps *taps);

#endif
