/* Named things: arrays, indices, operands of an operator, and a kernel's registers. */
#ifndef IR_VAR_H
#define IR_VAR_H

#include "ir/scalar.h"

enum { MAX_RANK = 16 };                   /* of an array in a source; rewrites make more */
#define MAX_ELEMENTS ((int64_t)INT32_MAX) /* so that every offset is an i32 */

struct shape {
    LIST_OF(int64_t);
};

enum var_kind {
    VAR_ARRAY,    /* an input, a constant or a statement's result; a scalar is an array of no dimensions */
    VAR_LITERAL,  /* an array whose values stand in the program's text; no statement defines it */
    VAR_INDEX,    /* an axis or a loop counter, with its interval */
    VAR_OPERAND,  /* an operator's parameter */
    VAR_REGISTER, /* a kernel's variable */
};

/* How the points along an axis are run. A role never changes a result. With ROLE_DOT, one instruction sums
 * them all; see `dot_fault`. */
enum role { ROLE_SERIAL, ROLE_GROUP, ROLE_ITEM, ROLE_UNROLL, ROLE_VECTOR, ROLE_DOT };

/* Where a kernel finds an array. */
enum memory {
    MEMORY_GLOBAL,  /* for the whole launch */
    MEMORY_LOCAL,   /* one for each work-group */
    MEMORY_PRIVATE, /* one for each work-item */
};

struct var {
    uint32_t id;
    enum var_kind kind;
    const char *name; /* any text, not unique; pass it through `identifier_from` before writing code */
    enum scalar type;
    struct shape shape;
    struct interval range; /* an array's is heeded only in kernel IR, since printed IR could not state it */
    enum role role;

    bool constant;       /* known at compile time: a `const` parameter, or computed from such alone */
    bool built_in;       /* a parameter that the model supplies, and not the caller */
    bool ends_in_filler; /* a vector whose real entries come first, and the others are negative */
    const void *data;    /* a constant's elements, once known */
    /* An output without elements is a scalar 0 to the passes. This is the shape that its caller sees. */
    const struct shape *empty_shape;

    enum memory memory;
    int lanes;        /* of a register */
    bool never_nan;   /* of a register or a packed constant, which lets min and max be one comparison */
    struct var *lane; /* the vector axis along which a register varies, before vectors are formed */
};

struct vars {
    LIST_OF(struct var *);
};

struct var *new_var(struct context *cx, enum var_kind kind, const char *name, enum scalar type);
/* Fails if the array has more than MAX_ELEMENTS. */
struct var *new_array(struct context *cx, const char *name, enum scalar type, struct shape shape);
struct var *new_axis(struct context *cx, const char *name, int64_t extent, enum role role);
struct var *copy_var(struct context *cx, const struct var *var);
/* Makes `array` a literal with these elements, and returns it. */
struct var *as_literal(struct var *array, const void *data);

static inline bool is_array(const struct var *var)
{
    return var->kind == VAR_ARRAY || var->kind == VAR_LITERAL;
}

static inline struct shape outward_shape(const struct var *array)
{
    return array->empty_shape ? *array->empty_shape : array->shape;
}

static inline int64_t extent_of(const struct var *axis)
{
    return axis->range.hi + 1;
}

const char *role_name(enum role role);

int64_t shape_elements(struct shape shape);
void sort_numbers(struct shape numbers);
bool shapes_equal(struct shape a, struct shape b);
struct shape shape_of_axes(struct context *cx, struct vars axes);
/* One fresh serial axis for each dimension. */
struct vars axes_over(struct context *cx, struct shape shape);
int64_t array_bytes(const struct var *array);
/* As the language writes it: `f32[2, 3]`. */
const char *type_text(struct context *cx, enum scalar type, struct shape shape);
const char *array_text(struct context *cx, const struct var *array);

struct vars one_var(struct context *cx, struct var *var);
/* The position of `var`, or -1. */
int vars_find(struct vars vars, const struct var *var);
void vars_add_once(struct context *cx, struct vars *vars, struct var *var);
void vars_append(struct context *cx, struct vars *vars, struct vars more);
/* A view of positions `first` up to `end`. Pushing to it leaves the original alone. */
struct vars vars_slice(struct vars vars, int first, int end);
struct vars vars_without(struct context *cx, struct vars vars, struct vars dropped);
struct vars vars_with_role(struct context *cx, struct vars axes, enum role role);
int64_t point_count(struct vars axes);

static inline bool vars_has(struct vars vars, const struct var *var)
{
    return vars_find(vars, var) >= 0;
}

#endif
