/* Expands a node by its operator's `definition`: a heading, then formulas.
 *
 *     (x, mask?: any, ids: int; alpha = 1.0, axis = -1) -> (y, mean: f32, z: mask)  y = ...;
 *
 * An input holds floats unless it is marked, and one with `?` is `none` if it is left out or empty. Halves
 * are widened to f32. Attributes follow with their defaults. An output of floats takes the type that follows
 * it, or that of the input named there, or else that of the first input. */
#ifndef LIB_IMPORT_ONNX_DEFINED_EXPANSION_H
#define LIB_IMPORT_ONNX_DEFINED_EXPANSION_H

#include "lib/import/onnx/defined/defined.h"
#include "lib/import/onnx/defined/formula.h"

/* An operator that needs more than formulas can define names between these two. */
struct formulas *begin_expansion(const struct onnx_node *node);
void end_expansion(struct formulas *f);
void expand(const struct onnx_node *node);

/* Fails unless the tensor of that name is `none`, or has the shape that `list` gives. */
void expect_shape(struct formulas *f, const char *name, const char *list);
/* The same, but it need only broadcast to the tensor `whole`. */
void expect_broadcast(const struct formulas *f, const char *name, const char *whole);

#endif
