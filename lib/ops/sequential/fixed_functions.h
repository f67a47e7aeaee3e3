/* Functions on fixed-point numbers of 16 bits, bit for bit as TFLite's integer LSTM has them. Each number is
 * held in an i32. The results have 15 bits of fraction. */
#ifndef LIB_OPS_SEQUENTIAL_FIXED_FUNCTIONS_H
#define LIB_OPS_SEQUENTIAL_FIXED_FUNCTIONS_H

#include "ir/expr.h"

enum { FRACTION_BITS = 15, MOST_WHOLE_BITS = 6 };

/* `x` has `whole_bits` before its point. */
struct expr *fixed_logistic(struct context *cx, struct expr *x, int whole_bits);
struct expr *fixed_tanh(struct context *cx, struct expr *x, int whole_bits);

/* `x` over 2^`bits`, with halves away from zero. */
struct expr *shifted_down(struct context *cx, struct expr *x, int bits);
/* Into the range of an i16. */
struct expr *saturated(struct context *cx, struct expr *x);

#endif
