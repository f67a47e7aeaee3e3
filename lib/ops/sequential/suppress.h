/* Greedy suppression of boxes that overlap a better one, as a loop that takes the best box that is left. It
 * ends with the last survivor. Of equal scores, the earlier box is the better. */
#ifndef LIB_OPS_SEQUENTIAL_SUPPRESS_H
#define LIB_OPS_SEQUENTIAL_SUPPRESS_H

#include "lib/ops/layer.h"

/* All numbers are f32. Each class of each picture is suppressed by itself. */
struct suppression {
    struct var *boxes;        /* [pictures, N, 4]: two opposite corners */
    struct var *scores;       /* [pictures, classes, N] */
    int64_t most;             /* survivors in a class; at least 1 */
    struct expr *overlap;     /* intersection over union, above which a box is dropped */
    struct expr *least_score; /* which a box must be above */
    bool drops_equal_overlap;
    bool keeps_equal_score;
    /* NULL, or sigma: if that is positive, each survivor scales the others by exp(-overlap^2 / 2 / sigma). */
    struct expr *softness;
};

/* [pictures, classes, most], the best first. */
struct survivors {
    struct var *boxes;  /* i32, and -1 after the last */
    struct var *scores; /* 0 after the last */
};

struct survivors build_suppression(const struct layer *layer, struct suppression suppression);
/* How many of `boxes` are not -1, as an i32 scalar. */
struct var *count_survivors(const struct layer *layer, struct var *boxes);

/* The corners of boxes [..., 4] that are given by their centres and then their sizes. */
struct var *build_corners(const struct layer *layer, struct var *boxes);

#endif
