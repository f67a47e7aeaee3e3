/* Runs an instance. */
#include "runtime/error.h"
#include "runtime/instance.h"

static clconvrt_status check_tensor(const char *kind, const clconvrt_tensor *tensors, int count, int index,
                                    const void *data, size_t size, clconvrt_error *error)
{
    if (index < 0 || index >= count)
        return report(error, CLCONVRT_BAD_INPUT, "there is no %s %d: the plan has %d", kind, index, count);
    size_t wanted = clconvrt_tensor_bytes(&tensors[index]);
    if (!data || size != wanted)
        return report(error, CLCONVRT_BAD_INPUT, "%s '%s' has %zu bytes, but %zu were given", kind,
                      tensors[index].name, wanted, data ? size : 0);
    return CLCONVRT_OK;
}

clconvrt_status clconvrt_write_input(clconvrt_instance *instance, int index, const void *data, size_t size,
                                     clconvrt_error *error)
{
    const clconvrt_plan_info *info = &instance->plan->info;
    clconvrt_status status = check_tensor("input", info->inputs, info->input_count, index, data, size, error);
    if (status)
        return status;
    cl_int code =
        instance->cl->EnqueueWriteBuffer(instance->queue, instance->buffers[PLAN_FIRST_TENSOR + index],
                                         CL_TRUE, instance->guard, size, data, 0, NULL, NULL);
    return opencl_check(code, "write", info->inputs[index].name, error);
}

clconvrt_status clconvrt_read_output(clconvrt_instance *instance, int index, void *data, size_t size,
                                     clconvrt_error *error)
{
    const clconvrt_plan_info *info = &instance->plan->info;
    clconvrt_status status =
        check_tensor("output", info->outputs, info->output_count, index, data, size, error);
    if (status)
        return status;
    cl_mem buffer = instance->buffers[PLAN_FIRST_TENSOR + info->input_count + index];
    cl_int code = instance->cl->EnqueueReadBuffer(instance->queue, buffer, CL_TRUE, instance->guard, size,
                                                  data, 0, NULL, NULL);
    return opencl_check(code, "read", info->outputs[index].name, error);
}

clconvrt_status clconvrt_enqueue(clconvrt_instance *instance, clconvrt_error *error)
{
    const clconvrt_plan *plan = instance->plan;
    for (uint32_t i = 0; i < plan->header->launch_count; i++) {
        const struct launch *launch = &instance->launches[i];
        size_t items = plan->launches[i].groups * launch->group_size;
        cl_int code = instance->cl->EnqueueNDRangeKernel(instance->queue, launch->kernel, 1, NULL, &items,
                                                         &launch->group_size, 0, NULL, NULL);
        if (code)
            return opencl_check(code, "launch the kernel for", plan->strings + plan->launches[i].name, error);
    }
    return opencl_check(instance->cl->Flush(instance->queue), "start", "the run", error);
}

static clconvrt_status check_guard(const clconvrt_instance *instance, uint32_t buffer, size_t at,
                                   clconvrt_error *error)
{
    unsigned char zone[GUARD_BYTES];
    const char *name = buffer_name(instance->plan, buffer);
    cl_int code = instance->cl->EnqueueReadBuffer(instance->queue, instance->buffers[buffer], CL_TRUE, at,
                                                  sizeof zone, zone, 0, NULL, NULL);
    for (size_t i = 0; !code && i < sizeof zone; i++)
        if (zone[i] != GUARD_FILL)
            return report(error, CLCONVRT_INTERNAL, "a kernel wrote %s %s", at ? "after" : "before", name);
    return opencl_check(code, "read", name, error);
}

clconvrt_status clconvrt_wait(clconvrt_instance *instance, clconvrt_error *error)
{
    clconvrt_status status = opencl_check(instance->cl->Finish(instance->queue), "finish", "the run", error);
    for (uint32_t i = 0; instance->guard && !status && i < plan_buffer_count(instance->plan); i++) {
        if (!instance->buffers[i])
            continue;
        status = check_guard(instance, i, 0, error);
        if (!status)
            status = check_guard(instance, i, instance->guard + (size_t)plan_buffer_bytes(instance->plan, i),
                                 error);
    }
    return status;
}

clconvrt_status clconvrt_run(clconvrt_instance *instance, const void *const *inputs, void *const *outputs,
                             clconvrt_error *error)
{
    const clconvrt_plan_info *info = &instance->plan->info;
    clconvrt_status status = CLCONVRT_OK;
    for (int i = 0; !status && i < info->input_count; i++)
        status = clconvrt_write_input(instance, i, inputs[i], clconvrt_tensor_bytes(&info->inputs[i]), error);
    if (!status)
        status = clconvrt_enqueue(instance, error);
    if (!status)
        status = clconvrt_wait(instance, error);
    for (int i = 0; !status && i < info->output_count; i++)
        status =
            clconvrt_read_output(instance, i, outputs[i], clconvrt_tensor_bytes(&info->outputs[i]), error);
    return status;
}
