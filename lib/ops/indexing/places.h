/* Where an array of indices points in another array. A gather reads there, and a scatter writes. */
#ifndef LIB_OPS_INDEXING_PLACES_H
#define LIB_OPS_INDEXING_PLACES_H

#include "lib/ops/layer.h"

/* For each point of `axes`, a place in the data. A negative index counts from the end. One out of range is
 * refused if it is constant; at run time it gathers 0, and scatters nothing. */
struct places {
    struct vars axes;
    struct exprs at;
};

/* Each index replaces its own position along `axis`. */
struct places element_places(const struct layer *layer, struct shape data, struct var *indices, int axis);
/* The last dimension of `indices` holds tuples, which choose slices. The first `batch_dims` are shared. */
struct places tuple_places(const struct layer *layer, struct shape data, struct var *indices, int batch_dims);
/* A block of `shape`, moved along `axis` by one of `starts` for each batch. It `wraps` around the end. */
struct places shifted_places(const struct layer *layer, struct shape data, struct shape shape,
                             struct var *starts, int axis, bool wraps);
/* The first of `lengths` steps along `time_axis` backwards, for each point of `batch_axis`. */
struct places reversed_places(const struct layer *layer, struct shape data, struct var *lengths,
                              int batch_axis, int time_axis);

#endif
