/* What choose_strategy.c and schedule.c share with the files that hold each form's strategies. */
#ifndef PASSES_STRATEGY_H
#define PASSES_STRATEGY_H

#include "passes/schedule.h"

/* schedule.c: schedules a statement that stands at `level`, and everything in it. */
void schedule_stmt(struct compilation *c, struct stmt *stmt, enum level level);
/* The leading axes that have the group role. */
struct vars group_axes(const struct stmt *stmt);
/* The level of each statement in the body of one that stands at `level`. */
enum level *body_levels(const struct compilation *c, const struct stmt *stmt, enum level level);

#endif
