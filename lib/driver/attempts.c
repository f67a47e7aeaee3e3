/* Runs the passes, and runs them again where the size of the arena, which comes to light last, demands it. */
#include "lib/driver/compiler.h"

#include "codegen/opencl/opencl.h"
#include "passes/analysis/layers.h"

#include <inttypes.h>

enum {
    MOST_RETRIES = 5,
    LEAST_STEPS = 64, /* a retry lowers the budget by at least this share of the cap, then twice that */
    /* Local memory is outside the arena, so it is kept too small to stand in for it. */
    LOCAL_SHARE = 8,
    LEAST_LOCAL_BYTES = 4096,
};

static struct kernel_writer *new_writer(struct context *cx, const struct options *options)
{
    return options->target.is_native
               ? new_native_writer(cx, load_backend(cx), find_processor(options->target.name),
                                   options->cache_folder)
               : new_opencl_writer(cx);
}

static struct compilation *attempt(struct context *cx, const struct program *program, struct options options)
{
    struct compilation *c = compile_program(cx, program, options, new_writer(cx, &options));
    options.needs_long_offsets = true;
    return c->outgrew_short_offsets ? compile_program(cx, program, options, new_writer(cx, &options)) : c;
}

static struct compilation *compile_for(struct context *cx, const struct program *program,
                                       struct options options, int64_t budget)
{
    options.max_memory = budget;
    /* Scratch is kept for each group, so there need be no more than can run at once. */
    if (!options.target.machine->latency_groups)
        options.target.max_groups = options.target.cores;
    options.target.local_bytes =
        min64(options.target.local_bytes, max64(LEAST_LOCAL_BYTES, budget / LOCAL_SHARE));
    return attempt(cx, program, options);
}

/* `patch-layers` counts only the layers' own arrays, and neither scratch nor gaps. So its budget is lowered
 * until the arena fits. */
static struct compilation *compile_within_cap(struct context *cx, const struct program *program,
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

struct compilation *run_passes(struct context *cx, const struct program *program, struct options options)
{
    options.evaluate = evaluate_constants;
    if (options.group_size)
        set_group_size(&options.target, (int)options.group_size);
    return (options.max_memory ? compile_within_cap : attempt)(cx, program, options);
}
