/* What the operators of this folder are written with: loops, and short forms for reads. */
#ifndef LIB_OPS_SEQUENTIAL_STEPS_H
#define LIB_OPS_SEQUENTIAL_STEPS_H

#include "lib/ops/layer.h"

/* A loop being written. What is added to `inside` runs at each step, or before them if it can. */
struct open_loop {
    const struct layer *layer;
    const struct layer *inside;
    struct stmt *stmt;
    struct expr **segment; /* its indices */
    struct expr *step;
};

struct open_loop begin_loop(const struct layer *layer, struct shape segments, int64_t count);
/* The array as each step finds it. */
struct var *carry(struct open_loop loop, struct var *first);
/* `given` are the next value of each carried array, and then what is stacked. Returns a result for each. */
struct vars end_loop(struct open_loop loop, struct vars given);

#define EXPRS(...) \
    ((struct exprs){(struct expr *[]){__VA_ARGS__}, COUNT_OF(((struct expr *[]){__VA_ARGS__}))})
/* 0 where an index is out of range. */
#define ELEMENT(cx, array, ...) make_read(cx, array, EXPRS(__VA_ARGS__), NULL)

/* The axes of a map or a fold, with an index for each. */
struct grid {
    struct vars axes;
    struct expr **at;
};

struct grid grid_over(const struct layer *layer, struct shape shape);
#define GRID(layer, ...) grid_over(layer, SHAPE((layer)->cx, __VA_ARGS__))
/* `major * extent + minor` */
struct expr *joined_index(struct context *cx, struct expr *major, int64_t extent, struct expr *minor);

#endif
