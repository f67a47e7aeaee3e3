/* Where a statement stands among groups and items, and what that depends on. */
#ifndef PASSES_ANALYSIS_LEVELS_H
#define PASSES_ANALYSIS_LEVELS_H

#include "ir/program.h"
#include "passes/machine/target.h"

/* It decides what a statement's outer loops can be shared among. */
enum level { LEVEL_GRID, LEVEL_GROUP, LEVEL_ITEM };

/* That of what one group runs. */
static inline enum level group_level(const struct target *target)
{
    return has_items(target) ? LEVEL_GROUP : LEVEL_ITEM;
}

/* The leading axes that have the group role. */
struct vars group_axes(const struct stmt *stmt);
/* The level of each statement in the body of one that stands at `level`. */
enum level *body_levels(struct context *cx, const struct target *target, const struct stmt *stmt,
                        enum level level);
/* Whether it takes arrays to run the statement's body or its operator. */
bool holds_arrays(const struct stmt *stmt);
/* How many leading axes the arrays in a body depend on. */
int pinned_axes(struct context *cx, const struct stmt *stmt);
/* Whether several items may update one bin. */
bool shares_bins(const struct stmt *stmt);

#endif
