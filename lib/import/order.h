/* The order in which a model's nodes are imported. Converters leave nodes unsorted, and some that nothing
 * reads. */
#ifndef LIB_IMPORT_ORDER_H
#define LIB_IMPORT_ORDER_H

#include "ir/var.h"

/* `needs` has, for each of `count` nodes, the positions of those that make its inputs. Returns the positions
 * of the `wanted` nodes and of all that they need, each after its needs and otherwise as in the file. Within
 * a cycle, some node comes before one that it needs. */
struct shape order_nodes(struct context *cx, const struct shape *needs, int count, struct shape wanted);

#endif
