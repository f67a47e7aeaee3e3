/* Finds the launches that depend on one input alone. While that input stays the same, a run may skip them,
 * as long as the arrays that they hand to other launches are kept outside the arena. */
#ifndef CODEGEN_PLAN_PREPARATION_H
#define CODEGEN_PLAN_PREPARATION_H

#include "ir/kernel.h"

struct preparation {
    struct table sole_inputs; /* for each such kernel, and each array to keep: the input */
    struct table offsets;     /* where an array starts among those that are kept for its input */
    struct table bytes;       /* kept for each input */
};

struct preparation find_preparation(struct context *cx, const struct module *module);

#endif
