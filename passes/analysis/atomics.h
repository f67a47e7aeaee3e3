/* Which tier of atomics an operator needs. */
#ifndef PASSES_ANALYSIS_ATOMICS_H
#define PASSES_ANALYSIS_ATOMICS_H

#include "ir/kernel.h"
#include "passes/machine/target.h"

struct combiners {
    LIST_OF(struct combiner *);
};

/* The operator cut into the smallest ones whose parts do not look at each other. They keep its operands. */
struct combiners independent_parts(struct context *cx, struct combiner *combiner);

/* The cheapest tier that is legal for one such operator, and no cheaper than the one asked for. */
enum atomics tier_for(const struct target *target, enum atomics asked, const struct combiner *parts);
/* The OpenCL function for an operator whose tier is ATOMICS_PRIM. */
enum atomic primitive_for(const struct combiner *parts);
bool needs_lock(struct context *cx, const struct target *target, enum atomics asked,
                struct combiner *combiner);

#endif
