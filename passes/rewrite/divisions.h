/* Splits the axes of a map, and of the reduces in it, wherever that takes a division out of an index. */
#ifndef PASSES_REWRITE_DIVISIONS_H
#define PASSES_REWRITE_DIVISIONS_H

#include "ir/program.h"

/* Whether it is a reduce whose axes may be split, merged and reordered. */
static inline bool has_free_folds(const struct stmt *stmt)
{
    return stmt->kind == STMT_REDUCE && !stmt->body.count && dot_width_of(stmt) == 1;
}

void split_at_divisions(struct context *cx, struct stmt *map);

#endif
