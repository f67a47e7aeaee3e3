/* Picks among the sizes of a plan. */
#include "runtime/error.h"
#include "runtime/instance.h"

#include <inttypes.h>

static bool has_shape(const clconvrt_tensor *tensor, const clconvrt_tensor *shape)
{
    return shape->rank < 0 || (tensor->rank == shape->rank &&
                               !memcmp(tensor->dims, shape->dims, (size_t)shape->rank * sizeof *shape->dims));
}

static bool takes(const clconvrt_plan_info *size, const clconvrt_tensor *shapes)
{
    for (int i = 0; i < size->input_count; i++)
        if (!has_shape(&size->inputs[i], &shapes[i]))
            return false;
    return true;
}

/* Those of `listed` whose inputs were `given` a shape. */
static void list_shapes(const clconvrt_plan_info *size, const clconvrt_tensor *listed,
                        const clconvrt_tensor *given, clconvrt_error *error)
{
    for (int i = 0; i < size->input_count; i++) {
        if (given[i].rank < 0)
            continue;
        add_to_error(error, " %s[", size->inputs[i].name);
        for (int d = 0; d < listed[i].rank && d < CLCONVRT_MAX_RANK; d++)
            add_to_error(error, "%s%" PRId64, d ? ", " : "", listed[i].dims[d]);
        add_to_error(error, "]");
    }
}

clconvrt_status clconvrt_plan_find_size(const clconvrt_plan *plan, const clconvrt_tensor *shapes, int *index,
                                        clconvrt_error *error)
{
    for (*index = 0; *index < plan->info.size_count; ++*index)
        if (takes(&clconvrt_plan_at_size(plan, *index)->info, shapes))
            return CLCONVRT_OK;
    describe_error(error, CLCONVRT_BAD_INPUT, "no size takes");
    list_shapes(&plan->info, shapes, shapes, error);
    add_to_error(error, "; the sizes:");
    for (int i = 0; i < plan->info.size_count; i++) {
        const clconvrt_plan_info *size = &clconvrt_plan_at_size(plan, i)->info;
        add_to_error(error, "\n  %s", size->size_name);
        list_shapes(size, size->inputs, shapes, error);
    }
    return CLCONVRT_BAD_INPUT;
}

/* A larger size may have written where this one's guard zones lie. */
static clconvrt_status move_guards(clconvrt_instance *instance, clconvrt_error *error)
{
    cl_int code = CL_SUCCESS;
    for (uint32_t i = 0; instance->guard && !code && i < plan_buffer_count(instance->plan); i++)
        if (instance->buffers[i].memory)
            code = fill_guard(instance, i, instance->guard + (size_t)plan_buffer_bytes(instance->plan, i),
                              instance->guard);
    return opencl_check(code, "fill", "a guard zone", error);
}

static void forget_values(clconvrt_instance *instance, const clconvrt_plan *size)
{
    for (int i = 0; i < size->info.input_count + size->info.output_count; i++) {
        struct buffer *buffer = &instance->buffers[PLAN_FIRST_TENSOR + i];
        if (i >= size->info.input_count ||
            (!buffer->is_bound && !has_shape(&size->tensors[i], &instance->plan->tensors[i])))
            buffer->has_value = false;
        if (buffer->preparation == PREPARED)
            buffer->preparation = STALE;
    }
}

clconvrt_status clconvrt_select_size(clconvrt_instance *instance, int index, clconvrt_error *error)
{
    const clconvrt_plan *size = clconvrt_plan_at_size(instance->plan, index);
    if (!size)
        return report(error, CLCONVRT_BAD_INPUT, "there is no size %d: the plan has %d", index,
                      instance->plan->info.size_count);
    if (size == instance->plan)
        return CLCONVRT_OK;
    clconvrt_status status = instance->is_running ? clconvrt_wait(instance, error) : CLCONVRT_OK;
    for (uint32_t i = 0; !status && i < plan_buffer_count(size); i++)
        status = unmap_buffer(instance, i, error);
    if (!status)
        status = build_size(instance, size, error);
    if (status)
        return status;
    forget_values(instance, size);
    instance->plan = size;
    instance->launches = instance->kernels[index].launches;
    instance->arguments_are_set = false;
    return move_guards(instance, error);
}

clconvrt_status clconvrt_fit_inputs(clconvrt_instance *instance, const clconvrt_tensor *shapes,
                                    const clconvrt_plan_info **info, clconvrt_error *error)
{
    int index;
    clconvrt_status status = clconvrt_plan_find_size(instance->plan, shapes, &index, error);
    if (!status)
        status = clconvrt_select_size(instance, index, error);
    if (info)
        *info = &instance->plan->info;
    return status;
}
