/* Which of a kernel's own arrays fit where they were meant to go. */
#ifndef PASSES_MEMORY_H
#define PASSES_MEMORY_H

#include "ir/kernel.h"
#include "passes/target.h"

/* How much global scratch each group will need for the arrays that do not. */
int64_t scratch_bytes_per_group(struct context *cx, const struct target *target, const struct kernel *kernel);

#endif
