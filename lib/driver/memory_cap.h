/* Compiling for `--max-memory`. */
#ifndef LIB_DRIVER_MEMORY_CAP_H
#define LIB_DRIVER_MEMORY_CAP_H

#include "passes/passes.h"

/* As `compile_program`, with an arena of at most `options.max_memory`. Fails, giving the least cap that
 * works, if there is no such plan. */
struct compilation *compile_within_cap(struct context *cx, const struct program *program,
                                       struct options options);

#endif
