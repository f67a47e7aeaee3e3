/* A map around one sum of products, as its accesses show it. Every algorithm starts from this. */
#ifndef PASSES_ANALYSIS_PRODUCT_H
#define PASSES_ANALYSIS_PRODUCT_H

#include "passes/passes.h"

struct product {
    struct stmt *map;
    struct stmt *sum;
    struct expr *data;    /* the operand that windows slide over */
    struct expr *weights; /* the other */
    struct expr *read;    /* the one read in `data` that moves with the sum */
    bool conditional;     /* the product counts only where a test of indices holds */

    /* The map's axes, in order, by who uses them. */
    struct vars pixels;   /* not the weights */
    struct vars channels; /* only the weights */
    struct vars shared;   /* both, as with groups */

    int64_t other_weight_bytes; /* in the rest of the program, for cost models; `find_product` leaves it 0 */
};

bool find_product(struct context *cx, struct stmt *map, struct product *product);
/* The same where arrays come before the sum, as those of nested layers do. */
bool find_last_product(struct context *cx, struct stmt *map, struct product *product);

/* Whether `e` needs only constants and indices. */
bool all_constant(const struct expr *e);
/* Marks the results of a new top-level statement constant if it needs nothing else. */
void note_if_constant(struct context *cx, struct stmt *stmt);

/* Each rewrites the product's map, and adds to `before` any statements that it comes to need. */

/* phases.c: makes a sum over a strided array with zeros inserted skip the zeros. */
void split_phases(struct context *cx, struct stmt *map);

/* patches.c: false if the copy would be too large, or cannot be described. */
bool apply_im2col(struct context *cx, const struct product *product, struct stmts *before);
bool apply_tiled_im2col(struct context *cx, const struct target *target, const struct product *product);
bool apply_spatial_pack(struct context *cx, const struct target *target, const struct product *product);
void apply_implicit_gemm(struct context *cx, const struct target *target, const struct product *product);

/* dot.c: arranges a sum of small integers for the target's dot product. */
void use_dot_product(struct context *cx, const struct target *target, struct stmt *map, struct stmts *before);

#endif
