#ifndef IR_ALIGNMENT_H
#define IR_ALIGNMENT_H

#include "ir/linear.h"

/* The largest power of two, up to `most`, that always divides the byte at which an element lies. */
static inline int alignment_of(struct context *cx, const struct var *array, struct expr *offset, int most)
{
    struct linear sum = linear_of(cx, offset);
    int64_t factor = gcd(most, sum.constant);
    for (int i = 0; i < sum.count; i++)
        factor = gcd(factor, sum.at[i].scale);
    return (int)min64(most, factor * scalar_bytes(array->type));
}

#endif
