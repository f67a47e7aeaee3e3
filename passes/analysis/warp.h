/* What the items of one warp, which take each step together, compute from their indices. */
#ifndef PASSES_ANALYSIS_WARP_H
#define PASSES_ANALYSIS_WARP_H

#include "ir/expr.h"
#include "ir/table.h"
#include "passes/machine/target.h"

struct warp {
    const struct target *target;
    struct table values; /* of variables and expressions: one for each item */
};

/* Gives `var` the value `first + step * item`, within its interval. */
void set_in_warp(struct warp *warp, const struct var *var, int64_t first, int64_t step);
/* Gives it the values of `e`, if those follow from what is set. */
void declare_in_warp(struct warp *warp, const struct var *var, struct expr *e);
/* The cache lines that the warp touches to move `bytes` for each item. Each load counts its own. */
int64_t lines_touched(struct warp *warp, const struct var *array, struct expr *offset, int bytes);

#endif
