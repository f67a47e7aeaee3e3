/* Which of a kernel's own arrays fit where they were meant to go. */
#ifndef PASSES_MEMORY_H
#define PASSES_MEMORY_H

#include "ir/kernel.h"
#include "passes/target.h"

/* Whether some array will have to go to global scratch. */
bool needs_scratch(struct context *cx, const struct target *target, const struct kernel *kernel);

#endif
