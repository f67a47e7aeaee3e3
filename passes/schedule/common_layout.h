/* A layout for weights that several layers read. It follows from the array and the target, and not from any
 * one schedule, so the layers can share one copy. Each vector of channels is still a stream in reading order.
 */
#ifndef PASSES_SCHEDULE_COMMON_LAYOUT_H
#define PASSES_SCHEDULE_COMMON_LAYOUT_H

#include "passes/machine/target.h"
#include "passes/rewrite/nest.h"

/* Plans a map that lays out `operand` of `sum` as `stored`, and the read that takes its place. False unless
 * the operand is the same function of every element of one array, and its vectors stay whole. */
bool plan_common_layout(struct context *cx, const struct target *target, const struct stmt *sum,
                        struct expr *operand, enum scalar stored, struct nesting *nesting);

#endif
