/* Operators whose elements follow from their own positions. */
#ifndef LIB_OPS_INDEXING_PATTERNS_H
#define LIB_OPS_INDEXING_PATTERNS_H

#include "lib/ops/layer.h"

/* How many steps from `start` stay before `limit`. All three are numbers of `type`. */
int64_t range_length(const struct layer *layer, enum scalar type, union number start, union number limit,
                     union number step);
struct var *build_range(const struct layer *layer, int64_t count, struct expr *start, struct expr *step);

struct one_hot {
    int axis; /* of the result */
    int64_t depth;
    struct expr *off;
    struct expr *on;
    bool wraps; /* a negative index counts from the end */
};

struct var *build_one_hot(const struct layer *layer, struct var *indices, struct one_hot hot);

/* Keeps the elements of each matrix for which `column - row op diagonal` holds, and makes the others 0. */
struct var *build_band(const struct layer *layer, struct var *input, enum opcode op, struct expr *diagonal);

#endif
