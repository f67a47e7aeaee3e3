/* Operators that take [batch, channels, spatial...] at positions that another array holds. */
#ifndef LIB_OPS_SAMPLING_GRID_H
#define LIB_OPS_SAMPLING_GRID_H

#include "lib/ops/conv.h"
#include "lib/ops/sampling/taps.h"
#include "lib/ops/view.h"

struct grid_sampling {
    enum interpolation interpolation;
    enum pad_mode border;
    bool aligns_corners; /* -1 and 1 are the centres of the outer elements, and not their far sides */
};

/* `grid` is [batch, points..., coordinates], with the coordinate of the last axis first. */
struct var *build_grid_sample(const struct layer *layer, struct var *input, struct var *grid,
                              struct grid_sampling sampling);

/* How far each tap of a convolution moves at each of its outputs. */
struct deformation {
    struct var *offsets; /* [batch, groups * taps * axes, outputs...] */
    struct var *mask;    /* [batch, groups * taps, outputs...], or NULL */
    int64_t groups;
};

/* `conv` has its channels first, and WEIGHTS_OIS. */
struct var *build_deformed_conv(const struct layer *layer, const struct conv *conv,
                                struct deformation deformation);

#endif
