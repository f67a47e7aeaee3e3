/* Pooling of boxes that are known only at run time. */
#ifndef LIB_OPS_SAMPLING_REGIONS_H
#define LIB_OPS_SAMPLING_REGIONS_H

#include "lib/ops/layer.h"

struct regions {
    struct var *input;   /* [batch, channels, rows, columns] */
    struct var *boxes;   /* [regions, 4]: left, top, right and bottom */
    struct var *batches; /* [regions] */
    int64_t bins[2];     /* down and across */
    int64_t samples;     /* along each side of a bin; 0 for one to each element that it covers */
    double scale;        /* from the boxes' units to the input's */
    bool half_pixel; /* a box counts from the input's corner; else from its first centre, and spans 1 or more
                      */
    bool takes_max;  /* of the samples' weighted corners, in place of their average */
};

/* Gives [regions, channels, bins...]. */
struct var *build_roi_align(const struct layer *layer, const struct regions *regions);

#endif
