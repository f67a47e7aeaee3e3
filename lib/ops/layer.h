/* What the operators of a network are written with. They say only what is computed, as plain maps and
 * reduces, one statement for each step; the passes fuse them. Each fails if its shapes do not fit. */
#ifndef LIB_OPS_LAYER_H
#define LIB_OPS_LAYER_H

#include "ir/program.h"

/* The place in a program where an operator is being written. */
struct layer {
    struct context *cx;
    struct program *program;
    const char *kind; /* the operator, as its model names it */
    const char *name;
    bool allows_empty; /* the importer clears away statements over no points */
};

/* Fails with a message that names the layer. */
_Noreturn void fail_layer(const struct layer *layer, enum fault fault, const char *format, ...)
    PRINTF_LIKE(3, 4);
#define refuse_layer(layer, ...) fail_layer(layer, FAULT_INPUT, __VA_ARGS__)

/* `types` is ON_FLOAT, ON_NUMBER or the like. */
void require_types(const struct layer *layer, const struct var *array, int types);
void require_same_type(const struct layer *layer, const struct var *a, const struct var *b);
void require_rank(const struct layer *layer, const struct var *array, int least, int most);
/* `role` names the array in the message. */
void require_shape(const struct layer *layer, const char *role, const struct var *array, struct shape shape);
/* A negative `axis` counts from the end. */
int resolve_axis(const struct layer *layer, int64_t axis, int rank);
/* One bit for each of `axes`, which must be distinct. */
uint32_t resolve_axes(const struct layer *layer, struct shape axes, int rank);

/* As in `[2, 3]`. */
const char *shape_text(struct context *cx, struct shape shape);
#define SHAPE(cx, ...) \
    copy_shape(cx, (struct shape){(int64_t[]){__VA_ARGS__}, COUNT_OF(((int64_t[]){__VA_ARGS__}))})
struct shape copy_shape(struct context *cx, struct shape shape);
/* A view of dimensions `first` up to `end`. */
struct shape shape_slice(struct shape shape, int first, int end);
/* The dimensions of `a`, then those of `b`. */
struct shape joined_dimensions(struct context *cx, struct shape a, struct shape b);
/* NumPy's rule. */
struct shape broadcast_shapes(const struct layer *layer, struct shape a, struct shape b);

/* Fails if a result of `shape` would be empty, or over a limit. */
void require_result_shape(const struct layer *layer, struct shape shape);
/* The axes of a result of `shape`, which is checked. */
struct vars result_axes(const struct layer *layer, struct shape shape);
struct var *add_map(const struct layer *layer, struct vars axes, struct expr *value);
/* A map whose value uses the statements in `body`. */
struct var *add_nest(const struct layer *layer, struct vars axes, struct stmts body, struct expr *value);
/* Adds to `body` a reduce of `value` along `folded`, and returns its result. */
struct expr *add_fold(struct context *cx, struct stmts *body, enum opcode op, struct vars folded,
                      struct expr *value);
/* Adds a scan, histogram or scatter of one value, and returns its result, which has `shape`. */
struct var *add_statement(const struct layer *layer, struct stmt stmt, struct shape shape);
/* A parameter that the model supplies. It keeps `data`. */
struct var *add_constant(const struct layer *layer, enum scalar type, struct shape shape, const void *data);
/* Makes `array` the next output, through a copy if it is a parameter or an output already. */
void add_output(const struct layer *layer, struct var *array);

/* The element that broadcasting pairs with `indices`. A constant of one element becomes a number. */
struct expr *read_broadcast(struct context *cx, struct var *array, struct exprs indices);
/* Fails unless the array has just one. */
struct expr *read_only_element(const struct layer *layer, struct var *array);
/* `e` in the type that it is computed in: f32 for f16. */
struct expr *widened(struct context *cx, struct expr *e);
/* The type that `type` is computed in. */
enum scalar working_type(enum scalar type);

/* Any integer as an i32. One beyond -limit..limit may move, but no nearer than that. */
struct expr *narrowed_index(struct context *cx, struct expr *index, int64_t limit);
/* The same for an index into `extent` elements, where a negative one counts from the end. */
struct expr *counted_index(struct context *cx, struct expr *index, int64_t extent);
/* Fails unless they are integers, and, if they are constant, in range for `extents`, which they take in turn.
 */
void require_indices(const struct layer *layer, const struct var *indices, struct shape extents);

#endif
