/* Each rewrites the product's map, and adds to `before` any statements that it comes to need. */
#ifndef PASSES_ALGORITHMS_ALGORITHMS_H
#define PASSES_ALGORITHMS_ALGORITHMS_H

#include "passes/analysis/product.h"
#include "passes/machine/target.h"

/* phases.c: makes a sum over a strided array with zeros inserted skip the zeros. Gives `map`, or else maps
 * that each write some phases of its result, and which `join_phases` must put in its place. */
struct stmts split_phases(struct context *cx, const struct target *target, struct stmt *map);
void join_phases(struct context *cx, struct stmt *map, struct stmts phases, struct stmts *before);

/* patches.c: false if the copy would be too large, or cannot be described. */
bool apply_im2col(struct context *cx, const struct product *product, struct stmts *before);
bool apply_tiled_im2col(struct context *cx, const struct target *target, const struct product *product);
bool apply_spatial_pack(struct context *cx, const struct target *target, const struct product *product);
void apply_implicit_gemm(struct context *cx, const struct target *target, const struct product *product);

/* dot.c: arranges a sum of small integers for the target's dot product. */
void use_dot_product(struct context *cx, const struct target *target, struct stmt *map, struct stmts *before);

#endif
