/* The nest rewrite: a producer computed once for each tile of its consumer, over the region that the
 * intervals give. The producer is an expression, or the earlier layers of a stage. */
#ifndef PASSES_REWRITE_NEST_H
#define PASSES_REWRITE_NEST_H

#include "passes/analysis/layers.h"
#include "passes/analysis/stage.h"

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

/* The plainest such plan: a map of `value` over `axes`, which is read at them in place of `producer`. */
struct nesting tabulate(struct context *cx, const char *name, struct expr *producer, struct expr *value,
                        struct vars axes);

/* Puts the tile first in the body of `stmt`, where it runs as far out as the axes that it uses allow. */
void apply_nesting(struct context *cx, struct stmt *stmt, const struct nesting *nesting);

/* The first `count` members of a stage, as maps over what one piece of the last needs, in running order. The
 * piece has a start in each cut. If that is no constant, each member's reaches must have one frame and scale.
 */
struct stmts nest_stage(struct context *cx, struct stage_cuts cuts, struct exprs starts, int count);
/* Enters in the members' records that they are run so. */
void record_stage(const struct layers *layers, struct stage_cuts cuts, int count, enum execution execution);

#endif
