#include "passes/kernel/write_kernels.h"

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

void write_kernel(struct compilation *c, struct kernel *kernel, struct table *kept)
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
