/* Gathers and scatters, at places that are known only at run time. */
#ifndef LIB_OPS_INDEXING_MOVES_H
#define LIB_OPS_INDEXING_MOVES_H

#include "lib/ops/indexing/places.h"

/* How an update meets what is there. A mean counts that too, and rounds integers down. */
enum scatter_mode { SCATTER_REPLACE, SCATTER_ADD, SCATTER_MUL, SCATTER_MIN, SCATTER_MAX, SCATTER_MEAN };

struct var *build_gather_from(const struct layer *layer, struct var *data, struct places places);
/* A copy of `base` with one of `updates` at each place. */
struct var *build_scatter_to(const struct layer *layer, struct var *base, struct places places,
                             struct var *updates, enum scatter_mode mode);

#endif
