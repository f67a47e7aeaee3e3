/* Which tier of atomics an operator needs. */
#ifndef PASSES_ANALYSIS_ATOMICS_H
#define PASSES_ANALYSIS_ATOMICS_H

#include "passes/passes.h"

struct combiners {
    LIST_OF(struct combiner *);
};

/* The operator cut into the smallest ones whose parts do not look at each other. They keep its operands. */
struct combiners independent_parts(struct context *cx, struct combiner *combiner);

/* The cheapest tier that is legal for one such operator, and no cheaper than the one asked for. */
enum atomics tier_for(const struct options *options, const struct combiner *parts);
/* The OpenCL function for an operator whose tier is ATOMICS_PRIM. */
enum atomic primitive_for(const struct combiner *parts);
bool needs_lock(struct context *cx, const struct options *options, struct combiner *combiner);

#endif
