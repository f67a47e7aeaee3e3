/* Cuts a map along one dimension, and joins the pieces again. */
#ifndef PASSES_REWRITE_SLICES_H
#define PASSES_REWRITE_SLICES_H

#include "ir/rewrite.h"

/* A copy of a plain map over `size` points of dimension `dim`, from `origin` on. The rewriter binds the
 * map's axes, so it serves for one copy. */
struct stmt *slice_map(struct rewriter *rewriter, const struct stmt *map, int dim, struct expr *origin,
                       int64_t size);
/* The same over a box of `shape`, with an origin in each dimension. */
struct stmt *slice_box(struct rewriter *rewriter, const struct stmt *map, struct exprs origin,
                       struct shape shape);
struct exprs zero_indices(struct context *cx, int count);
/* `indices` plus `sign` times `origin`. */
struct exprs shift_indices(struct context *cx, struct exprs indices, struct exprs origin, int sign);
/* `indices` with `amount` added to the one at `dim`. */
struct exprs shift_index(struct context *cx, struct exprs indices, int dim, struct expr *amount);

/* The slices of a map that is another expression in each range of one dimension, as a concatenation is.
 * There are none if it is not such a map. */
struct stmts pieces_of(struct context *cx, const struct stmt *map, int *dim);
/* Makes `map` the concatenation of the results of `pieces`. */
void join_pieces(struct context *cx, struct stmt *map, int dim, struct stmts pieces);

/* Makes a map write into `result` from `start` on along `dim`. The rest of `result` is `base`, or is left for
 * later statements if that is NULL. */
void write_into(struct context *cx, struct stmt *map, struct var *base, struct var *result, int dim,
                int64_t start);

#endif
