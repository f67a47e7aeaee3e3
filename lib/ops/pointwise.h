/* Operators that give each element from the same element of their operands. */
#ifndef LIB_OPS_POINTWISE_H
#define LIB_OPS_POINTWISE_H

#include "lib/ops/activation.h"
#include "lib/ops/layer.h"

/* One point of operands that are broadcast together. */
struct point {
    struct vars axes;
    struct expr **operands; /* widened */
    enum scalar type;       /* of the result: at first, that of the first operand */
};

#define ARRAYS(...) ((struct vars){(struct var *[]){__VA_ARGS__}, COUNT_OF(((struct var *[]){__VA_ARGS__}))})
struct point begin_point(const struct layer *layer, struct vars operands);
/* Adds the map that gives `value`, converted to the point's type. */
struct var *end_point(const struct layer *layer, struct point point, struct expr *value);

struct var *build_cast(const struct layer *layer, struct var *input, enum scalar type);
struct var *build_unary(const struct layer *layer, enum opcode op, struct var *input);
/* Joins any number of operands of one type, from the left. Integers divide towards zero. */
struct var *build_binary(const struct layer *layer, enum opcode op, struct vars operands);
/* The exponent may be of any type. */
struct var *build_power(const struct layer *layer, struct var *base, struct var *exponent);
/* It has the sign of `a` if the quotient `truncates`, and else that of `b`. */
struct var *build_remainder(const struct layer *layer, struct var *a, struct var *b, bool truncates);
struct var *build_floor_quotient(const struct layer *layer, struct var *a, struct var *b);
/* OP_SHL or OP_SHR. A count that is negative, or the type's width or more, shifts every bit out. */
struct var *build_shift(const struct layer *layer, enum opcode op, struct var *input, struct var *count);
struct var *build_select(const struct layer *layer, struct var *condition, struct var *yes, struct var *no);
struct var *build_fill(const struct layer *layer, struct shape shape, struct expr *value);

struct var *build_activation(const struct layer *layer, struct var *input, struct activation activation);
struct var *build_prelu(const struct layer *layer, struct var *input, struct var *slope);

/* The truncated value of an integer quotient that was rounded down. */
struct expr *towards_zero(struct context *cx, struct expr *floored, struct expr *inexact);
/* `a / b`, where integers round towards zero. */
struct expr *truncating_quotient(struct context *cx, struct expr *a, struct expr *b);

#endif
