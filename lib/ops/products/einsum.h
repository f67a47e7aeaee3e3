/* Sums of products in Einstein's notation. */
#ifndef LIB_OPS_PRODUCTS_EINSUM_H
#define LIB_OPS_PRODUCTS_EINSUM_H

#include "lib/ops/layer.h"

/* NumPy's `einsum`, such as "...ij,jk->...ik". More than two operands are multiplied from the left. */
struct var *build_einsum(const struct layer *layer, const char *equation, struct vars operands);

#endif
