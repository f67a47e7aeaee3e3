/* Index arithmetic as sums of scaled terms, and the simplifier built on them. */
#ifndef IR_LINEAR_H
#define IR_LINEAR_H

#include "ir/expr.h"

/* An atom is an i32 that is not itself a sum: a variable, a quotient, a remainder, a read. */
struct term {
    struct expr *atom;
    int64_t scale;
};

/* An exact sum: nothing in it wraps. Terms are distinct, and none has a scale of 0. */
struct linear {
    LIST_OF(struct term);
    int64_t constant;
};

struct linear linear_of(struct context *cx, struct expr *e);
/* Adds `scale * e`. */
void linear_add(struct context *cx, struct linear *sum, struct expr *e, int64_t scale);
struct expr *linear_expr(struct context *cx, struct linear sum);
/* `e` without its constant term, which goes to `constant`. */
struct expr *split_constant(struct context *cx, struct expr *e, int64_t *constant);

static inline int64_t constant_term(struct context *cx, struct expr *e)
{
    int64_t constant;
    split_constant(cx, e, &constant);
    return constant;
}

/* How much `e` grows with each step of `axis`. False if `axis` is inside an atom. */
bool stride_along(struct context *cx, struct expr *e, const struct var *axis, int64_t *stride);

/* An equal expression whose interval is no wider. An i32 comparison becomes `sum >= n` or `sum < n`,
 * where the sum has no constant and its first scale is positive. */
struct expr *simplify(struct context *cx, struct expr *e);

/* The row-major offset of `indices` in `shape`, simplified. */
struct expr *flat_offset(struct context *cx, struct shape shape, struct exprs indices);
/* The same wherever the indices lie in `shape`. Those that come from data lose their high bits if the sum
 * could overflow, which would hide its strides along the other axes. */
struct expr *access_offset(struct context *cx, struct shape shape, struct exprs indices);
/* The indices in `shape` of a row-major offset, simplified. */
struct exprs unflatten(struct context *cx, struct shape shape, struct expr *offset);
/* The same two for the points of `axes`, counted in order. */
struct expr *point_number(struct context *cx, struct vars axes);
struct exprs numbered_point(struct context *cx, struct vars axes, struct expr *number);
/* Whether `indices` lie in `shape`: the tests that the intervals cannot decide, joined by `&`. */
struct expr *in_bounds(struct context *cx, struct shape shape, struct exprs indices);

#endif
