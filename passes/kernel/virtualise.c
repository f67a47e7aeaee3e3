/* Maps logical groups onto physical ones. Where a kernel will need scratch for each group, a bounded number
 * of them loop over the work, so that scratch grows with the device and not with the problem.
 * Needs: a body that is one loop over groups. Gives: `groups`, `group_id` and `item_id`, and no such loop. */
#include "passes/passes.h"

#include "ir/linear.h"
#include "passes/kernel/allocate_local.h"

static int64_t most_groups(const struct compilation *c, const struct kernel *kernel)
{
    const struct target *target = &c->options.target;
    int64_t scratch = scratch_bytes_per_group(c->cx, target, kernel);
    int64_t most = target->machine->spare_groups ? (int64_t)target->machine->spare_groups * target->max_groups
                                                 : MAX_ELEMENTS / kernel->group_size;
    if (scratch)
        most = min64(target->max_groups, max64(1, target->machine->most_scratch_bytes / scratch));
    if (scratch && kernel->origin->notes.holds_layers)
        most = min64(most, max64(target->cores, target->machine->most_strip_bytes / scratch));
    return c->options.max_groups ? min64(most, c->options.max_groups) : most;
}

/* PoCL's first thread takes `1 + groups / threads` groups at once. Where the groups would divide evenly, that
 * is one too many: it runs both of two, and three of four. So there the first group is given no work. */
static int idle_groups(const struct compilation *c, const struct kernel *kernel, int64_t working)
{
    const struct options *options = &c->options;
    if (!options->target.machine->deals_unevenly || options->target.cores == 1 ||
        working % options->target.cores)
        return 0;
    return working != options->max_groups &&
           !(options->max_memory && scratch_bytes_per_group(c->cx, &options->target, kernel));
}

void pass_virtualise(struct compilation *c, struct kernel *kernel)
{
    struct context *cx = c->cx;
    const struct step *loop = kernel->body.count ? kernel->body.at[0] : NULL;
    int64_t logical = loop ? extent_of(loop->var) : 1;
    int64_t rounds = ceil_div(logical, most_groups(c, kernel));
    int idle = idle_groups(c, kernel, ceil_div(logical, rounds));
    kernel->groups = idle + ceil_div(logical, rounds);
    kernel->group_id = new_axis(cx, "group_id", kernel->groups, ROLE_SERIAL);
    kernel->item_id = new_axis(cx, "item_id", kernel->group_size, ROLE_SERIAL);
    if (!loop)
        return;

    /* Each physical group takes neighbours, which share what they read. */
    struct var *round = new_axis(cx, "round", rounds, ROLE_SERIAL);
    struct vars both = {(struct var *[]){kernel->group_id, round}, 2};
    struct expr *number = point_number(cx, both);
    number = simplify(cx, make_binary_int(cx, OP_SUB, number, idle * rounds));
    struct steps body = one_step(cx, declare_step(cx, loop->var, number));
    steps_append(cx, &body, loop->body);
    body = steps_if(cx, make_binary_int(cx, OP_LT, number, logical), body);
    kernel->body = rounds > 1 ? one_step(cx, loop_step(cx, round, body)) : body;
    kernel->body =
        steps_if(cx, make_binary_int(cx, OP_GE, make_var(cx, kernel->group_id), idle), kernel->body);
}
