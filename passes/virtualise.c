/* Maps logical groups onto physical ones. Where a kernel will need scratch for each group, a bounded number
 * of them loop over the work, so that scratch grows with the device and not with the problem.
 * Needs: a body that is one loop over groups. Gives: `groups`, `group_id` and `item_id`, and no such loop. */
#include "passes/passes.h"

#include "ir/linear.h"
#include "passes/memory.h"

void pass_virtualise(struct compilation *c, struct kernel *kernel)
{
    struct context *cx = c->cx;
    const struct target *target = &c->options.target;
    const struct step *loop = kernel->body.count ? kernel->body.at[0] : NULL;
    int64_t logical = loop ? extent_of(loop->var) : 1;
    int64_t rounds = needs_scratch(cx, target, kernel) ? ceil_div(logical, target->max_groups) : 1;
    kernel->groups = ceil_div(logical, rounds);
    kernel->group_id = new_axis(cx, "group_id", kernel->groups, ROLE_SERIAL);
    kernel->item_id = new_axis(cx, "item_id", kernel->group_size, ROLE_SERIAL);
    if (!loop)
        return;

    /* Each physical group takes neighbours, which share what they read. */
    struct var *round = new_axis(cx, "round", rounds, ROLE_SERIAL);
    struct vars both = {(struct var *[]){kernel->group_id, round}, 2};
    struct expr *number = flat_offset(cx, shape_of_axes(cx, both), make_vars(cx, both));
    struct steps body = one_step(cx, declare_step(cx, loop->var, number));
    steps_append(cx, &body, loop->body);
    struct expr *exists = make_binary_int(cx, OP_LT, number, logical);
    if (!is_value(exists, 1))
        body = one_step(cx, if_step(cx, exists, body, (struct steps){0}));
    kernel->body = rounds > 1 ? one_step(cx, loop_step(cx, round, body)) : body;
}
