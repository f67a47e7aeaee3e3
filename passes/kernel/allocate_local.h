/* Which of a kernel's own arrays fit where they were meant to go. */
#ifndef PASSES_KERNEL_ALLOCATE_LOCAL_H
#define PASSES_KERNEL_ALLOCATE_LOCAL_H

#include "ir/kernel.h"
#include "passes/machine/target.h"

/* How much global scratch each group will need for the arrays that do not. */
int64_t scratch_bytes_per_group(struct context *cx, const struct target *target, const struct kernel *kernel);

#endif
