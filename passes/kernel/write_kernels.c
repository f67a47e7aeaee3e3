/* Hands finished kernels to the output, and keeps what the plan needs of them. */
#include "passes/passes.h"

/* `bound-arguments` cannot join results. */
static void require_few_buffers(const struct compilation *c, const struct dispatch *launch)
{
    enum { UNPADDED_BYTES = 12 };
    const struct target *target = &c->options.target;
    int most = (int)(target->argument_bytes / UNPADDED_BYTES);
    if (target->machine->limits_arguments && launch->buffers.count > most)
        fail(c->cx, FAULT_UNSUPPORTED, "the kernel for '%s' needs %d arrays, over the limit of %d on %s",
             launch->origin->results.at[0]->name, launch->buffers.count, most, target->name);
}

/* `kept` belongs to the scratch context that is open; see `dispatch_of`. */
static void write_kernel(struct compilation *c, struct kernel *kernel, struct table *kept)
{
    struct module *module = &c->module;
    kernel->has_one_item = !has_items(&c->options.target);
    struct dispatch *launch = dispatch_of(kept->cx, kernel, kept);
    require_few_buffers(c, launch);
    launch->function = module->writer->write(module->writer, kept->cx, kernel, module->launches.count);
    PUSH(kept->cx->outer, module->launches, launch);
}

void pass_write_kernels(struct compilation *c)
{
    struct table kept = {c->cx};
    EACH (kernel, kernel, c->kernels)
        write_kernel(c, kernel, &kept);
}

/* The first launch of a program that watches for overflow is made last, when their number is known. */
void pass_clear_flags(struct compilation *c)
{
    struct context *cx = c->cx;
    if (!c->options.half_precision || !c->options.watches_overflow)
        return;
    struct dispatches watched = c->module.launches;
    struct var *flags = c->overflow_flags;
    PUSH(cx, flags->shape, watched.count + 1);
    struct stmt *map = new_copy(cx, flags->name, flags);
    map->results.at[0] = flags;
    map->values = one_expr(cx, make_bool(cx, false));
    note_why(cx, &map->notes, REASON_CLEARS_FLAGS);
    struct step *store = store_step(cx, flags, make_var(cx, map->axes.at[0]), map->values.at[0], NULL);
    struct kernel clearer = {map,
                             one_step(cx, loop_step(cx, map->axes.at[0], one_step(cx, store))),
                             .groups = 1,
                             .group_size = 1,
                             .group_id = new_axis(cx, "group_id", 1, ROLE_SERIAL),
                             .item_id = new_axis(cx, "item_id", 1, ROLE_SERIAL)};
    c->module.launches = (struct dispatches){0};
    struct context *scratch = open_scratch(cx);
    write_kernel(c, &clearer, &(struct table){scratch});
    close_scratch(scratch);
    EACH (dispatch, launch, watched)
        PUSH(cx, c->module.launches, launch);
    PUSH(cx, c->module.program->outputs, flags);
}
