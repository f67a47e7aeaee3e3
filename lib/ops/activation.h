/* Functions of one number that the IR lacks, composed from those that it has. */
#ifndef LIB_OPS_ACTIVATION_H
#define LIB_OPS_ACTIVATION_H

#include "ir/expr.h"

enum activation_kind {
    ACTIVATION_CLAMP, /* to a..b; an infinite bound is left out, and a NaN stays */
    ACTIVATION_LEAKY, /* with slope a */
    ACTIVATION_SIGMOID,
    ACTIVATION_HARD_SIGMOID, /* a * x + b, clamped to 0..1 */
    ACTIVATION_HARD_SWISH,
    ACTIVATION_RECIPROCAL,
    ACTIVATION_CEIL,
    ACTIVATION_ELU,  /* b * x, or b * a * (exp(x) - 1) below 0 */
    ACTIVATION_CELU, /* x, or a * (exp(x / a) - 1) below 0 */
    ACTIVATION_SOFTPLUS,
    ACTIVATION_SOFTSIGN,
    ACTIVATION_THRESHOLD, /* x above a, else 0 */
    ACTIVATION_SHRINK,    /* 0 within -a..a, else b nearer to 0 */
    ACTIVATION_SIGN,
    ACTIVATION_EXPM1,
    ACTIVATION_LOG1P,
    ACTIVATION_TAN,
    ACTIVATION_ASIN,
    ACTIVATION_ACOS,
    ACTIVATION_ATAN,
    ACTIVATION_SINH,
    ACTIVATION_COSH,
    ACTIVATION_ASINH,
    ACTIVATION_ACOSH,
    ACTIVATION_ATANH,
};

struct activation {
    enum activation_kind kind;
    double a;
    double b;
};

/* `x` is f32 or f64. A clamp and a sign take integers too. */
struct expr *activated(struct context *cx, struct expr *x, struct activation activation);
/* `x`, times `slope` below 0. */
struct expr *leaky(struct context *cx, struct expr *x, struct expr *slope);
/* `x op number`, where the number takes the type of `x`. */
struct expr *with_number(struct context *cx, enum opcode op, struct expr *x, double number);

#endif
