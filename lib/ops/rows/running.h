/* Operators that give each element from those before it along an axis. */
#ifndef LIB_OPS_ROWS_RUNNING_H
#define LIB_OPS_ROWS_RUNNING_H

#include "lib/ops/layer.h"

struct running {
    int axis;
    bool exclusive; /* an element does not count towards its own result */
    bool reverse;
};

/* `op` is OP_ADD or OP_MUL. */
struct var *build_running(const struct layer *layer, enum opcode op, struct var *input,
                          struct running running);
/* The log of the running sum of `exp(x)`. */
struct var *build_running_log_sum_exp(const struct layer *layer, struct var *input, struct running running);

#endif
