/* The factor rewrite: a fold becomes several that are independent, and one that joins their results. Every
 * parallel form of a reduce, scan or histogram is this, with a different role for the new axis. */
#ifndef PASSES_REWRITE_FACTOR_H
#define PASSES_REWRITE_FACTOR_H

#include "ir/program.h"

/* How a fold's points are dealt out. */
struct deal {
    int64_t parts;
    bool in_turn;    /* neighbours go to different parts, which needs an operator that commutes */
    int64_t granule; /* otherwise each part gets one stretch, a multiple of this many points */
    int whole_axes;  /* if not 0, the rest is ignored: each point of so many first axes of a reduce is a part
                      */
};

/* False for a fold that has a schedule already, or whose last part would count past an i32. */
bool can_factor(const struct stmt *fold);

/* Returns a map with a result for each part, to stand before `reduce`, which now folds those. */
struct stmt *factor_reduce(struct context *cx, struct stmt *reduce, struct deal deal);

/* Gives `hist` a last segment axis for the parts. Returns a map that merges them, to stand after it. */
struct stmt *factor_hist(struct context *cx, struct stmt *hist, struct deal deal);

/* Gives `scan` a last segment axis for the parts. Returns the totals of all but the last, and the scan of
 * those totals that each part starts from. With `inside`, these are for the scan's own body, where they see
 * its segment; otherwise they stand before it. */
struct stmts factor_scan(struct context *cx, struct stmt *scan, struct deal deal, bool inside);

/* Cuts the axis of a scan into steps of `lanes` points, each scanned within one vector. */
void scan_in_vectors(struct context *cx, struct stmt *scan, int lanes);

/* Makes a reduce or histogram keep f16 values as f32 and, with `whole_words`, pads narrow bins to fill their
 * last word. Returns a map that gives the old results, to stand after it; NULL if nothing had to change. */
struct stmt *widen_fold(struct context *cx, struct stmt *fold, bool whole_words);

#endif
