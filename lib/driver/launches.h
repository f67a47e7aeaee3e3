/* Which layers each launch computes, and what it moves. */
#ifndef LIB_DRIVER_LAUNCHES_H
#define LIB_DRIVER_LAUNCHES_H

#include "passes/analysis/layers.h"
#include "passes/passes.h"

struct layer_list {
    LIST_OF(struct layer_record *);
};

/* For each launch, its layers in running order; the last is the one that it stores. A launch that only
 * prepares for a layer, as by packing its input, counts as a launch of that layer. */
struct layer_list *layers_of_launches(const struct compilation *compilation);
/* As "f32[7, 7, 64] sum of 576", with " > " between layers. */
const char *shapes_of_layers(struct context *cx, struct layer_list layers);

#endif
