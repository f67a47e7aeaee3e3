/* Runs an instance. */
#include "runtime/error.h"
#include "runtime/instance.h"

#include <time.h>

static const char *launch_name(const clconvrt_instance *instance, uint32_t number)
{
    return instance->plan->strings + instance->plan->launches[number].name;
}

static bool is_skipped(const clconvrt_instance *instance, uint32_t number)
{
    return instance->buffers[instance->plan->launches[number].sole_input].preparation == PREPARED;
}

static bool is_last_launch(const clconvrt_instance *instance, uint32_t number)
{
    while (++number < instance->plan->header->launch_count)
        if (!is_skipped(instance, number))
            return false;
    return true;
}

static void mark_outputs(clconvrt_instance *instance, bool have_values)
{
    const clconvrt_plan_info *info = &instance->plan->info;
    for (int i = 0; i < info->output_count; i++)
        instance->buffers[PLAN_FIRST_TENSOR + info->input_count + i].has_value = have_values;
}

/* After a failure, nothing that the device holds is trusted. */
static clconvrt_status note_outcome(clconvrt_instance *instance, clconvrt_status status)
{
    if (status)
        mark_outputs(instance, false);
    for (uint32_t i = 0; i < instance->plan->header->input_count; i++) {
        struct buffer *input = &instance->buffers[PLAN_FIRST_TENSOR + i];
        if (input->preparation == PREPARED && status)
            input->preparation = STALE;
    }
    return status;
}

static cl_ulong launch_clock(const clconvrt_instance *instance)
{
    struct timespec now = {0};
    if (instance->times_launches)
        clock_gettime(CLOCK_MONOTONIC, &now);
    return (cl_ulong)now.tv_sec * 1000000000 + (cl_ulong)now.tv_nsec;
}

static clconvrt_status enqueue_launch(clconvrt_instance *instance, uint32_t number, clconvrt_error *error)
{
    struct launch *launch = &instance->launches[number];
    if (instance->threads) {
        launch->start = launch_clock(instance);
        run_native_launch(&instance->kernels[instance->plan->info.size_index].native,
                          &instance->plan->launches[number], instance->threads);
        launch->end = launch_clock(instance);
        return CLCONVRT_OK;
    }
    /* This run writes again all that the earlier one did, so how that one ended no longer matters. */
    if (launch->event)
        instance->cl->ReleaseEvent(launch->event);
    launch->event = NULL;
    bool is_watched = instance->watches_launches || is_last_launch(instance, number);
    for (size_t group_size = launch->group_size;; group_size /= 2) {
        size_t items = instance->plan->launches[number].groups * group_size;
        cl_int code =
            instance->cl->EnqueueNDRangeKernel(instance->queue, launch->kernel, 1, NULL, &items, &group_size,
                                               0, NULL, is_watched ? &launch->event : NULL);
        if (!code)
            launch->group_size = group_size;
        /* Mali drivers may refuse a group that they said they would take. */
        if (group_size == 1 || (code != CL_OUT_OF_RESOURCES && code != CL_INVALID_WORK_GROUP_SIZE))
            return opencl_check(code, "launch the kernel for", launch_name(instance, number), error);
    }
}

static clconvrt_status start_queue(const clconvrt_instance *instance, clconvrt_error *error)
{
    return opencl_check(instance->queue ? instance->cl->Flush(instance->queue) : CL_SUCCESS, "start",
                        "the run", error);
}

clconvrt_status clconvrt_enqueue(clconvrt_instance *instance, clconvrt_error *error)
{
    const clconvrt_plan *plan = instance->plan;
    struct buffer *inputs = &instance->buffers[PLAN_FIRST_TENSOR];
    for (int i = 0; i < plan->info.input_count; i++)
        if (!inputs[i].has_value)
            return report(error, CLCONVRT_BAD_INPUT, "input '%s' has no value", plan->info.inputs[i].name);
    instance->is_running = true;
    mark_outputs(instance, true);
    clconvrt_status status = set_arguments(instance, error);
    for (uint32_t i = 0; !status && i < plan_buffer_count(plan); i++)
        status = unmap_buffer(instance, i, error);
    for (uint32_t i = 0; !status && i < plan->header->launch_count; i++) {
        if (i && instance->flush_every && i % instance->flush_every == 0)
            status = start_queue(instance, error);
        if (!status && !is_skipped(instance, i))
            status = enqueue_launch(instance, i, error);
    }
    for (int i = 0; i < plan->info.input_count; i++)
        if (inputs[i].preparation == STALE)
            inputs[i].preparation = PREPARED;
    if (!status)
        status = start_queue(instance, error);
    return note_outcome(instance, status);
}

/* CL_COMPLETE, a positive state on the way there, or a negative error. */
static cl_int state_of(const clconvrt_instance *instance, cl_event event)
{
    cl_int state = CL_COMPLETE;
    cl_int code = event ? instance->cl->GetEventInfo(event, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof state,
                                                     &state, NULL)
                        : CL_SUCCESS;
    return code ? code : state;
}

int clconvrt_is_finished(const clconvrt_instance *instance)
{
    for (uint32_t i = instance->plan->header->launch_count; i--;)
        if (state_of(instance, instance->launches[i].event) > CL_COMPLETE)
            return 0;
    return 1;
}

static void note_times(const struct opencl *cl, struct launch *launch)
{
    cl_event event = launch->event;
    if (cl->GetEventProfilingInfo(event, CL_PROFILING_COMMAND_START, sizeof(cl_ulong), &launch->start,
                                  NULL) ||
        cl->GetEventProfilingInfo(event, CL_PROFILING_COMMAND_END, sizeof(cl_ulong), &launch->end, NULL))
        launch->start = launch->end = 0;
}

/* A driver that kills a job may still finish the queue without complaint: only the job's event tells. */
static clconvrt_status collect_events(clconvrt_instance *instance, clconvrt_error *error)
{
    clconvrt_status status = CLCONVRT_OK;
    for (uint32_t i = 0; i < instance->plan->header->launch_count; i++) {
        struct launch *launch = &instance->launches[i];
        if (!launch->event)
            continue;
        cl_int state = state_of(instance, launch->event);
        if (state < 0 && !status)
            status =
                report(error, CLCONVRT_DEVICE_FAILURE,
                       "the device lost the kernel for %s, perhaps for running too long (OpenCL error %d)",
                       launch_name(instance, i), state);
        if (instance->times_launches)
            note_times(instance->cl, launch);
        instance->cl->ReleaseEvent(launch->event);
        launch->event = NULL;
    }
    return status;
}

static clconvrt_status check_guard(const clconvrt_instance *instance, uint32_t buffer, size_t at,
                                   clconvrt_error *error)
{
    unsigned char zone[GUARD_BYTES];
    const char *name = plan_buffer_name(instance->plan, buffer);
    cl_int code = read_buffer(instance, buffer, at, sizeof zone, zone);
    for (size_t i = 0; !code && i < sizeof zone; i++)
        if (zone[i] != GUARD_FILL)
            return report(error, CLCONVRT_INTERNAL, "a kernel wrote %s %s", at ? "after" : "before", name);
    return opencl_check(code, "read", name, error);
}

clconvrt_status clconvrt_wait(clconvrt_instance *instance, clconvrt_error *error)
{
    cl_int code = instance->queue ? instance->cl->Finish(instance->queue) : CL_SUCCESS;
    instance->is_running = false;
    clconvrt_status status = collect_events(instance, error);
    if (!status)
        status = opencl_check(code, "finish", "the run", error);
    for (uint32_t i = 0; instance->guard && !status && i < plan_buffer_count(instance->plan); i++) {
        if (!instance->buffers[i].memory)
            continue;
        status = check_guard(instance, i, 0, error);
        if (!status)
            status = check_guard(instance, i, instance->guard + (size_t)plan_buffer_bytes(instance->plan, i),
                                 error);
    }
    return note_outcome(instance, status);
}

clconvrt_status clconvrt_run(clconvrt_instance *instance, const void *const *inputs, void *const *outputs,
                             clconvrt_error *error)
{
    const clconvrt_plan_info *info = &instance->plan->info;
    clconvrt_status status = CLCONVRT_OK;
    for (int i = 0; !status && i < info->input_count; i++)
        if (inputs[i])
            status =
                clconvrt_write_input(instance, i, inputs[i], clconvrt_tensor_bytes(&info->inputs[i]), error);
    if (!status)
        status = clconvrt_enqueue(instance, error);
    if (!status)
        status = clconvrt_wait(instance, error);
    for (int i = 0; !status && i < info->output_count; i++)
        if (outputs[i])
            status = clconvrt_read_output(instance, i, outputs[i], clconvrt_tensor_bytes(&info->outputs[i]),
                                          error);
    return status;
}

clconvrt_status clconvrt_describe_launch(const clconvrt_instance *instance, int index,
                                         clconvrt_launch_info *info, clconvrt_error *error)
{
    int count = instance->plan->info.launch_count;
    if (index < 0 || index >= count)
        return report(error, CLCONVRT_BAD_INPUT, "there is no launch %d: the plan has %d", index, count);
    const struct launch *launch = &instance->launches[index];
    *info = (clconvrt_launch_info){launch_name(instance, (uint32_t)index),
                                   instance->plan->launches[index].groups,
                                   instance->threads ? 1 : launch->group_size,
                                   is_skipped(instance, (uint32_t)index),
                                   launch->end - launch->start,
                                   launch->start};
    return CLCONVRT_OK;
}
