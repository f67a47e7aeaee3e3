/* Winograd's F(m x m, 3 x 3), for a product with two windows of three adjacent taps. */
#ifndef PASSES_ALGORITHMS_WINOGRAD_H
#define PASSES_ALGORITHMS_WINOGRAD_H

#include "passes/analysis/product.h"
#include "passes/machine/menu.h"

struct window_pair {
    struct var *positions[2];
    struct var *taps[2];
    bool reversed[2]; /* the taps run backwards, as in a gradient */
};

/* All other pixel axes count as more tiles, and all other folded axes as more input channels. */
struct winograd_plan {
    struct window_pair windows;
    int outputs; /* m */
    int64_t tiles;
    int64_t inputs;
    int64_t channels;
    int64_t tiles_per_block;
    int64_t channels_per_block;
    bool in_launches; /* there is one block, and each of its three steps is a launch */
};

/* What holds the transformed operands of a product of `type`. */
static inline enum scalar transformed_type(enum scalar type)
{
    return is_float(type) ? type : TYPE_I16;
}

/* winograd_plan.c */
bool find_window_pair(struct context *cx, const struct product *product, struct window_pair *windows);
/* Offers plans with each block that is not too large. */
void offer_winograd_plans(struct menu *menu, const struct product *product, struct window_pair windows,
                          int outputs);
/* The direct sum, in the same model. */
double direct_cycles(const struct target *target, const struct product *product);

/* winograd.c */
void apply_winograd(struct context *cx, const struct target *target, const struct product *product,
                    const struct winograd_plan *plan, struct stmts *before);

#endif
