/* Rewrites that move a statement out of another, or into one. */
#ifndef PASSES_REWRITE_FLATTEN_H
#define PASSES_REWRITE_FLATTEN_H

#include "ir/program.h"

/* Moves the whole body of `parent` out, to stand before it. Each statement takes on the axes that it used. */
struct stmts lift_body(struct context *cx, struct stmt *parent);
/* The same for its first statement alone, a map with no place. That keeps its own axes outermost. */
struct stmt *lift_partial(struct context *cx, struct stmt *parent);
/* The most elements that an array would have after `lift_body`. */
int64_t lifted_elements(struct context *cx, const struct stmt *parent);

/* A map over the segments and bins of `hist`, which holds it as a histogram of one segment. */
struct stmt *nest_segments(struct context *cx, struct stmt *hist);

/* Whether `reader` is a map that reads each result of `writer` just at its own point, in row-major order. */
bool reads_in_step(struct context *cx, const struct stmt *reader, const struct stmt *writer);
/* Makes the map `writer` give the results of such a reader in place of its own. */
void absorb_reader(struct context *cx, struct stmt *writer, const struct stmt *reader);

#endif
