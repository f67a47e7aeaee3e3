/* `patch-layers` counts only the layers' own arrays. Scratch and gaps in the arena come to light later, so
 * the passes run again with a lower budget until the arena fits. */
#include "lib/driver/memory_cap.h"

#include "passes/analysis/layers.h"

#include <inttypes.h>

enum {
    MOST_RETRIES = 5,
    LEAST_STEPS = 64, /* a retry lowers the budget by at least this share of the cap, then twice that */
    /* Local memory is outside the arena, so it is kept too small to stand in for it. */
    LOCAL_SHARE = 8,
    LEAST_LOCAL_BYTES = 4096,
};

static struct compilation *compile_for(struct context *cx, const struct program *program,
                                       struct options options, int64_t budget)
{
    options.max_memory = budget;
    /* Scratch is kept for each group, and a CPU runs no more than one on a core. */
    if (is_cpu(&options.target))
        options.target.max_groups = options.target.cores;
    options.target.local_bytes =
        min64(options.target.local_bytes, max64(LEAST_LOCAL_BYTES, budget / LOCAL_SHARE));
    return compile_program(cx, program, options);
}

struct compilation *compile_within_cap(struct context *cx, const struct program *program,
                                       struct options options)
{
    int64_t cap = options.max_memory;
    int64_t budget = cap;
    for (int retry = 0; retry < MOST_RETRIES && budget > 1; retry++) {
        struct compilation *c = compile_for(cx, program, options, budget);
        int64_t excess = c->module.arena_bytes - cap;
        if (excess <= 0)
            return c;
        if (c->layers->planned_bytes > budget)
            break;
        budget = min64(c->layers->planned_bytes - 1, budget - max64(excess, (cap / LEAST_STEPS) << retry));
    }
    /* The leanest plan does not depend on the cap, so the figure that a refusal gives will work. */
    struct compilation *leanest = compile_for(cx, program, options, 1);
    int64_t least = leanest->module.arena_bytes;
    if (least > cap)
        fail(cx, FAULT_UNSUPPORTED,
             "no plan fits in %" PRId64 " bytes: the least is %" PRId64 " bytes (--max-memory %" PRId64 "K)",
             cap, least, ceil_div(least, 1024));
    return leanest;
}
