/* The nest rewrite: a producer computed once for each tile of its consumer. */
#ifndef PASSES_REWRITE_NEST_H
#define PASSES_REWRITE_NEST_H

#include "ir/program.h"

/* A producer as a map over the region that one tile reads, and what the consumer reads in its place. */
struct nesting {
    struct stmt *tile;
    struct expr *replaced;
    struct expr *replacement;
};

/* Plans to compute `producer`, an expression somewhere in a statement, once for all the points of the
 * `inner` axes. `indices` are those through which it depends on them; their intervals give the region.
 * False if it depends on them in another way too. */
bool plan_nesting(struct context *cx, struct expr *producer, struct exprs indices, struct vars inner,
                  struct nesting *nesting);

/* Puts the tile first in the body of `stmt`, where it runs as far out as the axes that it uses allow. */
void apply_nesting(struct context *cx, struct stmt *stmt, const struct nesting *nesting);

#endif
