/* Who reads and who writes the arrays of a program. */
#ifndef PASSES_ANALYSIS_READERS_H
#define PASSES_ANALYSIS_READERS_H

#include "ir/rewrite.h"

/* For each array, its distinct reads, plus one for each use by a loop, as a base or as an output. */
struct table count_readers(struct context *cx, const struct program *program);
/* For each top-level result, its statement. */
struct table find_producers(struct context *cx, const struct program *program);
/* The distinct reads in a statement, at every depth. */
struct exprs reads_in(struct context *cx, struct stmt *stmt);

/* For each array, the statements that use it. The caller counts as a user of the parameters and outputs. */
struct table count_users(struct context *cx, const struct program *program);

/* Whether it is a map of one result, written at its axes, whose source asked for no work-groups. */
bool is_plain_map(const struct stmt *stmt);
bool holds_only_reduces(const struct stmt *stmt);

/* Whether `e` needs only constants and indices. */
bool all_constant(const struct expr *e);
/* Marks the results of a new top-level statement constant if it needs nothing else. */
void note_if_constant(struct context *cx, struct stmt *stmt);

#endif
