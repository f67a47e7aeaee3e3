/* What layers cost in launches of their own, and nested in one. */
#ifndef PASSES_GRAPH_NEST_PRICE_H
#define PASSES_GRAPH_NEST_PRICE_H

#include "passes/analysis/stage.h"
#include "passes/passes.h"

double cycles_alone(const struct target *target, const struct member *layer);
/* Of the first `count` members. Infinite if a strip holds too much. */
double cycles_nested(const struct options *options, struct stage_cuts cuts, int count);

#endif
