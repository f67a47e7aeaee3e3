/* How `lower-precision` marks a product that may be taken in half precision: both factors are halves,
 * widened. */
#ifndef PASSES_ANALYSIS_HALVES_H
#define PASSES_ANALYSIS_HALVES_H

#include "ir/expr.h"

/* A sum of this many products in half precision is off by at most 1.6% of their magnitudes, and as
 * a rule by about 0.1%. */
enum { MOST_HALF_TERMS = 32 };

#define LARGEST_HALF 65504.0
/* Below 2^-14 a half loses precision. An array whose largest value is this has little there that counts. */
#define LEAST_HALF_SCALE 0x1p-10

static inline bool is_widened_half(const struct expr *e)
{
    return is_op(e, OP_CONVERT) && e->type == TYPE_F32 && e->args.at[0]->type == TYPE_F16;
}

static inline bool is_half_product(const struct expr *e)
{
    return is_op(e, OP_MUL) && is_widened_half(e->args.at[0]) && is_widened_half(e->args.at[1]);
}

/* `e` as it is best kept in memory. */
static inline struct expr *before_widening(struct expr *e)
{
    bool widens = is_op(e, OP_CONVERT) && scalar_bytes(e->type) > scalar_bytes(e->args.at[0]->type);
    return widens ? e->args.at[0] : e;
}

#endif
