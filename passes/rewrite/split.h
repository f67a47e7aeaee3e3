/* The split rewrite, with merge and reorder. Each keeps the statement's results as they were. */
#ifndef PASSES_REWRITE_SPLIT_H
#define PASSES_REWRITE_SPLIT_H

#include "ir/program.h"

struct split {
    struct var *outer;
    struct var *inner;
};

/* Cuts `axis` into pieces of `size` points, which is at most its extent. If that leaves a remainder, the
 * last piece is moved back to end with the axis, and computes some points again. So no tile needs a test
 * of its own. On a folded axis the pieces must be exact. */
struct split split_axis(struct context *cx, struct stmt *stmt, struct var *axis, int64_t size);

/* Where piece `piece` of that cut starts. */
struct expr *piece_start(struct context *cx, struct var *piece, int64_t size, int64_t extent);

/* Replaces an axis of a map by a longer one, whose further points write nothing. */
struct var *pad_axis(struct context *cx, struct stmt *map, struct var *axis, int64_t extent);
/* Moves a placed map's destination out of range wherever `condition` fails. */
void write_only_where(struct context *cx, struct stmt *map, struct expr *condition);

/* Changes only the list of axes: nothing may use `axis` any more. */
void replace_axis(struct context *cx, struct stmt *stmt, const struct var *axis, struct vars replacements);

/* Replaces two axes by one, at the place of `inner`. Both are folded or neither is. */
struct var *merge_axes(struct context *cx, struct stmt *stmt, struct var *outer, struct var *inner);

/* Removes the axes that have one point. */
void drop_unit_axes(struct context *cx, struct stmt *stmt);

/* `axes` are those of the statement, in a new order. */
void reorder_axes(struct context *cx, struct stmt *stmt, struct vars axes);

/* Gives `role` to as many of the leading axes as one loop can count through. */
void give_role(struct vars axes, enum role role);
/* A group for each point of the first `count` axes of a top-level map. */
void give_groups(struct context *cx, struct stmt *map, int count);

#endif
