/* Convolutions and their gradients, written in the IR. They say only what is computed; the passes find how.
 * Every builder adds to `body`, returns its result, and fails with a message if the operands do not fit. */
#ifndef LIB_OPS_CONV_H
#define LIB_OPS_CONV_H

#include "lib/ops/conv_shape.h"

struct var *build_conv(struct context *cx, struct stmts *body, const struct conv *conv);

/* `gradient` has the output's shape and the input's type. The operand whose gradient is taken gives only its
 * shape, and need not be in the program. */
struct var *build_data_gradient(struct context *cx, struct stmts *body, const struct conv *conv,
                                struct var *gradient);
struct var *build_weight_gradient(struct context *cx, struct stmts *body, const struct conv *conv,
                                  struct var *gradient);
struct var *build_bias_gradient(struct context *cx, struct stmts *body, const struct conv *conv,
                                struct var *gradient);

/* Moves `position` to the window whose `tap` falls on it, and returns whether there is one. */
struct expr *find_window(struct context *cx, const struct window *window, struct expr *tap,
                         struct expr **position);

/* An array of `shape` whose element `i` is `storage[offset + strides . i]`, which must exist. Strides may be
 * 0 or negative. */
struct var *build_strided_view(struct context *cx, struct stmts *body, struct var *storage,
                               struct shape shape, const int64_t *strides, int64_t offset);

#endif
