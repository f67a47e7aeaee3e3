/* Float weights that were bytes or halves, and can be kept so. A sum that uses each weight only a few times
 * waits for memory, and has the time to widen them in its registers. That changes no value. */
#ifndef PASSES_SCHEDULE_NARROW_WEIGHTS_H
#define PASSES_SCHEDULE_NARROW_WEIGHTS_H

#include "ir/rewrite.h"

struct narrow_weights {
    struct expr *widening; /* equal to the weight; NULL if there is no such form */
    struct expr *stored;   /* within it: the only part that changes along the sum */
};

/* `producers` are the program's. */
struct narrow_weights find_narrow_weights(struct context *cx, const struct table *producers,
                                          const struct stmt *sum, struct expr *weight);

#endif
