/* The ways into an input and out of an output: copying, mapping, and the caller's own buffers. */
#include "runtime/capacity.h"
#include "runtime/error.h"
#include "runtime/instance.h"

enum side { INPUT, OUTPUT };

struct tensor {
    uint32_t number;
    struct buffer *buffer;
    const char *name;
    size_t bytes;
};

static const char side_names[][7] = {"input", "output"};

/* Finds a tensor, and takes it back from the host if it is mapped. */
static clconvrt_status take_tensor(clconvrt_instance *instance, enum side side, int index,
                                   struct tensor *tensor, clconvrt_error *error)
{
    const clconvrt_plan *plan = instance->plan;
    int count = side == INPUT ? plan->info.input_count : plan->info.output_count;
    if (index < 0 || index >= count)
        return report(error, CLCONVRT_BAD_INPUT, "there is no %s %d: the plan has %d", side_names[side],
                      index, count);
    uint32_t number = PLAN_FIRST_TENSOR + (uint32_t)(side == INPUT ? index : plan->info.input_count + index);
    *tensor = (struct tensor){number, &instance->buffers[number], plan_buffer_name(plan, number),
                              clconvrt_tensor_bytes(&plan->tensors[number - PLAN_FIRST_TENSOR])};
    return unmap_buffer(instance, number, error);
}

static clconvrt_status take_results(clconvrt_instance *instance, int index, struct tensor *tensor,
                                    clconvrt_error *error)
{
    clconvrt_status status = take_tensor(instance, OUTPUT, index, tensor, error);
    if (!status && instance->is_running)
        status = clconvrt_wait(instance, error);
    if (!status && !tensor->buffer->has_value)
        return report(error, CLCONVRT_BAD_INPUT,
                      "output '%s' has no value: the last run failed, or none has written its buffer",
                      tensor->name);
    return status;
}

static clconvrt_status check_size(enum side side, const struct tensor *tensor, size_t size,
                                  clconvrt_error *error)
{
    if (size == tensor->bytes)
        return CLCONVRT_OK;
    return report(error, CLCONVRT_BAD_INPUT, "%s '%s' has %zu bytes, but %zu were given", side_names[side],
                  tensor->name, tensor->bytes, size);
}

static void note_change(struct buffer *buffer, bool has_value)
{
    buffer->has_value = has_value;
    if (buffer->preparation == PREPARED)
        buffer->preparation = STALE;
}

clconvrt_status clconvrt_write_input(clconvrt_instance *instance, int index, const void *data, size_t size,
                                     clconvrt_error *error)
{
    struct tensor tensor;
    clconvrt_status status = take_tensor(instance, INPUT, index, &tensor, error);
    if (!status)
        status = check_size(INPUT, &tensor, data ? size : 0, error);
    if (status)
        return status;
    cl_int code = write_buffer(instance, tensor.number, size, data);
    note_change(tensor.buffer, !code);
    return opencl_check(code, "write", tensor.name, error);
}

clconvrt_status clconvrt_read_output(clconvrt_instance *instance, int index, void *data, size_t size,
                                     clconvrt_error *error)
{
    struct tensor tensor;
    clconvrt_status status = take_results(instance, index, &tensor, error);
    if (!status)
        status = check_size(OUTPUT, &tensor, data ? size : 0, error);
    if (status || !tensor.bytes)
        return status;
    cl_int code = read_buffer(instance, tensor.number, instance->guard, size, data);
    return opencl_check(code, "read", tensor.name, error);
}

static clconvrt_status map(clconvrt_instance *instance, const struct tensor *tensor, cl_map_flags flags,
                           clconvrt_error *error)
{
    cl_int code = map_buffer(instance, tensor->number, flags, instance->guard,
                             (size_t)plan_buffer_bytes(instance->plan, tensor->number));
    return opencl_check(code, "map", tensor->name, error);
}

clconvrt_status clconvrt_map_input(clconvrt_instance *instance, int index, void **data, clconvrt_error *error)
{
    struct tensor tensor;
    clconvrt_status status = take_tensor(instance, INPUT, index, &tensor, error);
    if (!status)
        status = map(instance, &tensor, CL_MAP_READ | CL_MAP_WRITE, error);
    if (!status)
        note_change(tensor.buffer, true);
    *data = status ? NULL : tensor.buffer->mapping;
    return status;
}

clconvrt_status clconvrt_map_output(clconvrt_instance *instance, int index, const void **data,
                                    clconvrt_error *error)
{
    struct tensor tensor;
    clconvrt_status status = take_results(instance, index, &tensor, error);
    if (!status)
        status = map(instance, &tensor, CL_MAP_READ, error);
    *data = status ? NULL : tensor.buffer->mapping;
    return status;
}

/* OpenCL leaves it undefined what a kernel gets from a buffer that it may not use so. */
static clconvrt_status check_access(const clconvrt_instance *instance, enum side side,
                                    const struct tensor *tensor, cl_mem_flags flags, clconvrt_error *error)
{
    bool is_read =
        side == INPUT || instance->plan->stored_tensors[tensor->number - PLAN_FIRST_TENSOR].is_read;
    if (is_read && (flags & CL_MEM_WRITE_ONLY))
        return report(error, CLCONVRT_BAD_INPUT,
                      "the buffer for '%s' is CL_MEM_WRITE_ONLY, and a kernel reads it", tensor->name);
    if (side == OUTPUT && (flags & CL_MEM_READ_ONLY))
        return report(error, CLCONVRT_BAD_INPUT,
                      "the buffer for '%s' is CL_MEM_READ_ONLY, and a kernel writes it", tensor->name);
    return CLCONVRT_OK;
}

static clconvrt_status retain(const clconvrt_instance *instance, enum side side, struct tensor tensor,
                              cl_mem memory, clconvrt_error *error)
{
    const struct opencl *cl = instance->cl;
    size_t size = 0;
    cl_context context = NULL;
    cl_int code = memory ? cl->GetMemObjectInfo(memory, CL_MEM_SIZE, sizeof size, &size, NULL) : CL_SUCCESS;
    tensor.bytes = (size_t)plan_buffer_room(instance->plan, tensor.number);
    if (!code && size < tensor.bytes)
        return check_size(side, &tensor, size, error);
    if (!code)
        code = cl->GetMemObjectInfo(memory, CL_MEM_CONTEXT, sizeof(cl_context), &context, NULL);
    if (!code && context != instance->device->context)
        return report(error, CLCONVRT_BAD_INPUT, "the buffer for '%s' belongs to another context",
                      tensor.name);
    cl_mem_flags flags = 0;
    if (!code)
        code = cl->GetMemObjectInfo(memory, CL_MEM_FLAGS, sizeof flags, &flags, NULL);
    clconvrt_status status = check_access(instance, side, &tensor, flags, error);
    if (status)
        return status;
    return opencl_check(code ? code : cl->RetainMemObject(memory), "use the buffer for", tensor.name, error);
}

static clconvrt_status bind(clconvrt_instance *instance, enum side side, int index, void *memory,
                            clconvrt_error *error)
{
    struct tensor tensor;
    clconvrt_status status = take_tensor(instance, side, index, &tensor, error);
    if (!status && instance->guard)
        return report(error, CLCONVRT_BAD_INPUT, "guard_buffers cannot guard the caller's buffers");
    /* Plain memory does not tell its size. */
    if (!status && !(instance->threads && memory))
        status = retain(instance, side, tensor, memory, error);
    if (status)
        return status;
    if (!instance->threads || memory != tensor.buffer->memory) {
        release_buffer(instance, tensor.number);
        tensor.buffer->is_bound = true;
    }
    tensor.buffer->memory = memory;
    note_change(tensor.buffer, side == INPUT);
    instance->arguments_are_set = false;
    return CLCONVRT_OK;
}

clconvrt_status clconvrt_bind_input(clconvrt_instance *instance, int index, void *buffer,
                                    clconvrt_error *error)
{
    return bind(instance, INPUT, index, buffer, error);
}

clconvrt_status clconvrt_bind_output(clconvrt_instance *instance, int index, void *buffer,
                                     clconvrt_error *error)
{
    return bind(instance, OUTPUT, index, buffer, error);
}

clconvrt_status clconvrt_prepare_input(clconvrt_instance *instance, int index, clconvrt_error *error)
{
    struct tensor tensor;
    clconvrt_status status = take_tensor(instance, INPUT, index, &tensor, error);
    if (!status && tensor.buffer->preparation == UNPREPARED) {
        uint32_t prepared = plan_prepared_buffer(instance->plan, tensor.number);
        status = check_buffer_limit(instance->plan, instance->device, prepared, error);
        if (!status)
            status = create_buffer(instance, prepared, error);
        instance->arguments_are_set = false;
    }
    if (!status)
        tensor.buffer->preparation = STALE;
    return status;
}
