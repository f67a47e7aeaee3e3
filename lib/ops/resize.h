#ifndef LIB_OPS_RESIZE_H
#define LIB_OPS_RESIZE_H

#include "lib/ops/layer.h"

enum sampling {
    SAMPLE_FLOOR,
    SAMPLE_CEIL,
    SAMPLE_NEAREST_DOWN, /* halves go down */
    SAMPLE_NEAREST_UP,
    SAMPLE_LINEAR,
    SAMPLE_CUBIC,
};

/* The new points along one axis. Formats differ in where they put them, so the importer says. */
struct resampling {
    int axis;
    int64_t count;
    const double *positions; /* in units of the input's indices */
    enum sampling sampling;
    double radius;        /* 1, or more against aliasing; a cubic filter reaches twice as far */
    bool drops_outside;   /* a filter leaves out taps past the edge, instead of repeating the edge */
    int weight_bits;      /* if not 0, a linear filter has i32 weights that add up to 2 to this power */
    struct expr *outside; /* the value of positions past the edge; NULL to take the edge's */
    double slope;         /* of a cubic filter, where it first crosses 0 */
};

/* Fails if an axis cannot be resampled to `count` points. */
double *new_positions(const struct layer *layer, int64_t count);
/* A filtered result is in floats, f32 for integers, so that several axes round once. */
struct var *build_resample(const struct layer *layer, struct var *input, const struct resampling *resampling);
/* The result of the last `build_resample` in the type of the first one's input. */
struct var *finish_resize(const struct layer *layer, struct var *resampled, enum scalar type);

#endif
