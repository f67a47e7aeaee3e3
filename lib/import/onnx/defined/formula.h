/* Formulas over tensors, as in `mean = ReduceMean(x, [-1]); y = (x - mean) * scale + bias;`.
 *
 * - A capitalised call is an ONNX operator, with its attributes by name: `Softmax(x, axis = -1)`. It is
 *   imported like any node. `a, b = Split(...)` takes several outputs.
 * - The language's operators, functions and conversions act on elements, with broadcasting, and so do
 *   `where(c, a, b)` and `like(x, y)`, which gives `x` the type of `y`. A whole expression becomes one map.
 * - A number takes the type of what it meets. `[1, n]` is a list of integers. `size(x, axis)` and `rank(x)`
 *   are numbers, and `iota(n)` counts from 0 in i32.
 * - A name may be bound to `none`. An infix operator then gives its other operand, and an ONNX operator finds
 *   that input left out. */
#ifndef LIB_IMPORT_ONNX_DEFINED_FORMULA_H
#define LIB_IMPORT_ONNX_DEFINED_FORMULA_H

#include "lib/import/onnx/defined/terms.h"

/* The names that formulas have bound while one node is imported. */
struct formulas {
    const struct onnx_node *node;
    struct table terms;
    const char *at; /* in the text that is being read */
};

/* Runs assignments, each ended by `;`. */
void define(struct formulas *f, const char *format, ...) PRINTF_LIKE(2, 3);
void bind_term(struct formulas *f, const char *name, struct term term);
/* NULL is `none`. */
void bind_tensor(struct formulas *f, const char *name, struct var *tensor);
void bind_integer(struct formulas *f, const char *name, int64_t value);
void bind_list(struct formulas *f, const char *name, struct shape values);
/* NULL if the name is `none`, or not bound. */
struct var *tensor_named(const struct formulas *f, const char *name);

/* For reading a text with more than assignments in it. */
bool accept_symbol(struct formulas *f, const char *symbol);
void expect_symbol(struct formulas *f, const char *symbol);
const char *read_name(struct formulas *f);
struct term read_term(struct formulas *f);

#endif
