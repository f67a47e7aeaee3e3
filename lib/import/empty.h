/* Empty tensors. The IR has none, so they exist only during an import. Operators write statements over axes
 * of no points like any others. Those with empty results lead to no output, once the rest are mended here. */
#ifndef LIB_IMPORT_EMPTY_H
#define LIB_IMPORT_EMPTY_H

#include "lib/ops/layer.h"

/* Rewrites the statements from position `first` on, so that none with elements needs an empty array. */
void clear_empty_work(struct context *cx, struct program *program, int first);
/* As `add_output`, for an array that may be empty. */
void add_model_output(const struct layer *layer, struct var *array);

#endif
