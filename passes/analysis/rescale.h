/* Finds TFLite's fixed-point scaling of an i32, as `lib/ops/quantise.c` writes it. */
#ifndef PASSES_ANALYSIS_RESCALE_H
#define PASSES_ANALYSIS_RESCALE_H

#include "ir/expr.h"

/* One channel's `x * multiplier / 2^(31 + shift)`. */
struct factor {
    int64_t multiplier;
    int shift;
};

/* `zero + x * factor`, rounded twice, and kept within `limits`. */
struct rescale {
    struct expr *x;
    struct expr *channel; /* NULL if there is one factor */
    struct factor *factors;
    int64_t count;
    bool rounds_upwards; /* at a half in the second rounding; else away from 0 */
    int64_t zero;
    struct interval limits;
};

/* For an i32 with no zero and no limits. */
bool find_bare_rescale(struct context *cx, struct expr *e, struct rescale *found);
/* For the conversion of one to a byte. */
bool find_rescale(struct context *cx, struct expr *e, struct rescale *found);
/* Before the zero and the limits. */
int64_t rescaled(const struct rescale *rescale, int64_t channel, int64_t x);
/* A read of the channel's one of `values`, or a constant if they are all equal. */
struct expr *for_channel(struct context *cx, const struct rescale *rescale, const char *name,
                         enum scalar type, const union number *values);

#endif
