/* Values that an importer needs at once, because a shape depends on them. */
#ifndef LIB_IMPORT_FOLD_H
#define LIB_IMPORT_FOLD_H

#include "ir/table.h"
#include "lib/ops/layer.h"

/* Start from `{{cx}, {cx}, {cx}}`. */
struct known_values {
    struct table offers;    /* the array that the caller gave for an input */
    struct table producers; /* of each result among the first `indexed` statements */
    struct table data;
    struct table inputs; /* one that each result among the first `traced` statements depends on */
    int indexed;
    int traced;
    int64_t points; /* computed so far */
};

/* The elements of `array`, computed now. The inputs that it depends on become const. */
const void *known_data(struct known_values *known, const struct layer *layer, struct var *array);
struct shape known_integers(struct known_values *known, const struct layer *layer, struct var *array);
double known_float(struct known_values *known, const struct layer *layer, struct var *array, int64_t index);
/* An input that `array` depends on and that is not const, or NULL. */
struct var *input_behind(struct known_values *known, const struct layer *layer, const struct var *array);

/* Drops the statements and the model's own constants that no output needs, such as folded shapes. */
void drop_unused(struct context *cx, struct program *program);

#endif
