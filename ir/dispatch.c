/* Takes what a plan needs out of a finished kernel, whose memory is about to go. */
#include "ir/kernel.h"

static struct var *lasting_array(struct context *scratch, struct table *kept, struct var *array)
{
    struct context *cx = scratch->outer;
    if (array->id <= scratch->outer_vars)
        return array;
    if (!table_get(kept, array)) {
        struct var *copy = arena_copy(cx, array, 1, sizeof *array);
        copy->name = format(cx, "%s", array->name);
        copy->shape.at = arena_copy(cx, array->shape.at, (size_t)array->shape.count, sizeof *array->shape.at);
        copy->shape.capacity = 0;
        copy->data = array->data ? arena_copy(cx, array->data, (size_t)array_bytes(array), 1) : NULL;
        table_put(kept, array, copy);
    }
    return table_get(kept, array);
}

static int64_t bytes_in(const struct kernel *kernel, enum memory memory)
{
    int64_t bytes = 0;
    EACH (var, array, kernel->arrays)
        if (array->memory == memory)
            bytes += array_bytes(array);
    return bytes;
}

static struct table find_read_arrays(struct context *cx, const struct kernel *kernel)
{
    struct table read = {cx};
    struct steps steps = all_steps(cx, kernel->body);
    EACH (step, step, steps) {
        if (step->kind == STEP_ATOMIC)
            table_visit(&read, step->var);
        EACH (expr, arg, step->args)
            EACH (var, var, arg->uses)
                table_visit(&read, var);
    }
    return read;
}

struct dispatch *dispatch_of(struct context *scratch, const struct kernel *kernel, struct table *kept)
{
    struct context *cx = scratch->outer;
    struct dispatch *dispatch = NEW(cx, struct dispatch);
    *dispatch = (struct dispatch){kernel->origin,
                                  .groups = kernel->groups,
                                  .group_size = kernel->group_size,
                                  .local_bytes = bytes_in(kernel, MEMORY_LOCAL),
                                  .private_bytes = bytes_in(kernel, MEMORY_PRIVATE),
                                  .lines = kernel->lines,
                                  .atomics = kernel->atomics};
    struct table read = find_read_arrays(scratch, kernel);
    struct vars written = written_by(scratch, kernel->body);
    struct vars buffers = kernel_buffers(scratch, kernel);
    EACH (var, buffer, buffers) {
        struct var *array = lasting_array(scratch, kept, buffer);
        PUSH(cx, dispatch->buffers, array);
        if (table_number(&read, buffer))
            PUSH(cx, dispatch->read, array);
        if (vars_has(written, buffer))
            PUSH(cx, dispatch->written, array);
        if (vars_has(kernel->images, buffer))
            PUSH(cx, dispatch->images, array);
    }
    return dispatch;
}
