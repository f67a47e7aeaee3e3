/* Builds a plan for a device. Memory is allocated here, never in a run. */
#include "runtime/instance.h"

#include "runtime/capacity.h"
#include "runtime/error.h"
#include "runtime/program.h"

#include <stdlib.h>

enum { USUAL_FLUSH_EVERY = 16 };

static clconvrt_status share_queue(clconvrt_instance *instance, cl_command_queue queue, clconvrt_error *error)
{
    const struct opencl *cl = instance->cl;
    cl_command_queue_properties properties = 0;
    cl_context context = NULL;
    cl_device_id id = NULL;
    cl_int code = cl->GetCommandQueueInfo(queue, CL_QUEUE_PROPERTIES, sizeof properties, &properties, NULL);
    if (!code)
        code = cl->GetCommandQueueInfo(queue, CL_QUEUE_CONTEXT, sizeof(cl_context), &context, NULL);
    if (!code)
        code = cl->GetCommandQueueInfo(queue, CL_QUEUE_DEVICE, sizeof(cl_device_id), &id, NULL);
    if (!code)
        code = cl->RetainCommandQueue(queue);
    if (code)
        return opencl_check(code, "use", "the caller's queue", error);
    instance->queue = queue;
    if (context != instance->device->context || id != instance->device->id)
        return report(error, CLCONVRT_BAD_INPUT, "the queue belongs to another context or device");
    if (properties & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE)
        return report(error, CLCONVRT_BAD_INPUT, "the queue must run its commands in order");
    if (instance->times_launches && !(properties & CL_QUEUE_PROFILING_ENABLE))
        return report(error, CLCONVRT_BAD_INPUT,
                      "timing launches needs a queue with CL_QUEUE_PROFILING_ENABLE");
    return CLCONVRT_OK;
}

static clconvrt_status create_queue(clconvrt_instance *instance, int priority, clconvrt_error *error)
{
    /* From cl_khr_priority_hints. */
    enum { QUEUE_PRIORITY = 0x1096, HIGH = 1, LOW = 4 };
    static const char extension[] = "cl_khr_priority_hints";
    const clconvrt_device *device = instance->device;
    const struct opencl *cl = instance->cl;
    cl_command_queue_properties flags = instance->times_launches ? CL_QUEUE_PROFILING_ENABLE : 0;
    const cl_ulong properties[] = {CL_QUEUE_PROPERTIES, flags, QUEUE_PRIORITY, priority > 0 ? HIGH : LOW, 0};
    cl_int code;
    instance->queue =
        priority && cl->CreateCommandQueueWithProperties &&
                device_has_feature(device, extension, sizeof extension - 1)
            ? cl->CreateCommandQueueWithProperties(device->context, device->id, properties, &code)
            : cl->CreateCommandQueue(device->context, device->id, flags, &code);
    return opencl_check(code, "create", "a queue", error);
}

static clconvrt_status create_launch(const clconvrt_instance *instance, const clconvrt_plan *plan,
                                     uint32_t number, clconvrt_error *error)
{
    const struct opencl *cl = instance->cl;
    const struct kernels *kernels = &instance->kernels[plan->info.size_index];
    const struct plan_launch *planned = &plan->launches[number];
    struct launch *launch = &kernels->launches[number];
    cl_int code;
    launch->kernel = cl->CreateKernel(kernels->program, plan->strings + planned->kernel, &code);
    /* A kernel that needs many registers may be allowed a smaller group than the device's limit. */
    size_t limits[] = {0, instance->device->info.max_group_size};
    if (!code)
        code = cl->GetKernelWorkGroupInfo(launch->kernel, instance->device->id, CL_KERNEL_WORK_GROUP_SIZE,
                                          sizeof *limits, limits, NULL);
    launch->group_size = planned->group_size;
    for (size_t i = 0; i < sizeof limits / sizeof *limits; i++)
        if (limits[i] && limits[i] < launch->group_size)
            launch->group_size = limits[i];
    return code ? opencl_check(code, "create the kernel for", plan->strings + planned->name, error)
                : check_kernel_limits(plan, instance->device, number, launch->kernel, error);
}

/* It has a buffer of its own, since an image cannot start within one. */
static clconvrt_status create_image(const clconvrt_instance *instance, const clconvrt_plan *plan,
                                    uint32_t number, clconvrt_error *error)
{
    const struct plan_argument *argument = &plan->arguments[number];
    if (!plan_has_image(argument) || argument->image_blocks > instance->device->image_blocks)
        return CLCONVRT_OK;
    struct image *image = &instance->kernels[plan->info.size_index].images[number];
    cl_context context = instance->device->context;
    cl_int code;
    image->buffer = instance->cl->CreateBuffer(
        context, CL_MEM_READ_ONLY | CL_MEM_COPY_HOST_PTR, (size_t)argument->image_blocks * PLAN_BLOCK,
        (char *)plan->constants + (size_t)argument->block * PLAN_BLOCK, &code);
    const cl_image_format format = {CL_RGBA, CL_UNSIGNED_INT32};
    const cl_image_desc shape = {CL_MEM_OBJECT_IMAGE1D_BUFFER,
                                 (size_t)argument->image_blocks * PLAN_TEXELS_IN_BLOCK,
                                 .buffer = image->buffer};
    if (!code)
        image->memory = instance->cl->CreateImage(context, CL_MEM_READ_ONLY, &format, &shape, NULL, &code);
    return opencl_check(code, "allocate", "an image of weights", error);
}

static void release_size(clconvrt_instance *instance, const clconvrt_plan *size)
{
    const struct opencl *cl = instance->cl;
    struct kernels *kernels = &instance->kernels[size->info.size_index];
    for (uint32_t i = 0; kernels->launches && i < size->header->launch_count; i++) {
        if (kernels->launches[i].event)
            cl->ReleaseEvent(kernels->launches[i].event);
        if (kernels->launches[i].kernel)
            cl->ReleaseKernel(kernels->launches[i].kernel);
    }
    for (uint32_t i = 0; kernels->images && i < size->header->argument_count; i++) {
        if (kernels->images[i].memory)
            cl->ReleaseMemObject(kernels->images[i].memory);
        if (kernels->images[i].buffer)
            cl->ReleaseMemObject(kernels->images[i].buffer);
    }
    if (kernels->program)
        cl->ReleaseProgram(kernels->program);
    unload_native_code(&kernels->native);
    free(kernels->images);
    free(kernels->launches);
    *kernels = (struct kernels){0};
}

static clconvrt_status build_kernels(clconvrt_instance *instance, const clconvrt_plan *size,
                                     struct kernels *kernels, clconvrt_error *error)
{
    clconvrt_status status = check_plan_limits(size, instance->device, error);
    if (!status)
        status = build_program(size, instance->device, instance->cache_folder, &kernels->program, error);
    for (uint32_t i = 0; !status && i < size->header->launch_count; i++)
        status = create_launch(instance, size, i, error);
    for (uint32_t i = 0; !status && i < size->header->argument_count; i++)
        status = create_image(instance, size, i, error);
    return status;
}

clconvrt_status build_size(clconvrt_instance *instance, const clconvrt_plan *size, clconvrt_error *error)
{
    struct kernels *kernels = &instance->kernels[size->info.size_index];
    if (kernels->launches)
        return CLCONVRT_OK;
    kernels->launches = calloc((size_t)size->header->launch_count + 1, sizeof *kernels->launches);
    kernels->images = calloc((size_t)size->header->argument_count + 1, sizeof *kernels->images);
    clconvrt_status status = kernels->launches && kernels->images
                                 ? check_features(size, instance->device, error)
                                 : report_no_memory(error);
    if (!status)
        status = size->info.is_native ? load_native_code(size, &kernels->native, error)
                                      : build_kernels(instance, size, kernels, error);
    if (status)
        release_size(instance, size);
    return status;
}

static cl_int set_argument(const clconvrt_instance *instance, cl_kernel kernel, cl_uint position,
                           uint32_t number)
{
    const struct plan_argument *argument = &instance->plan->arguments[number];
    const struct kernels *kernels = &instance->kernels[instance->plan->info.size_index];
    const cl_mem *image = &kernels->images[number].memory;
    bool moved = instance->buffers[argument->prepared_from].preparation != UNPREPARED;
    uint32_t buffer =
        moved ? plan_prepared_buffer(instance->plan, argument->prepared_from) : argument->buffer;
    cl_uint block =
        (moved ? argument->prepared_block : argument->block) + (cl_uint)(instance->guard / PLAN_BLOCK);
    if (instance->threads) {
        kernels->native.addresses[number] =
            (char *)instance->buffers[buffer].memory + (size_t)block * PLAN_BLOCK;
        return CL_SUCCESS;
    }
    block = *image ? 0 : block;
    cl_int code =
        instance->cl->SetKernelArg(kernel, 2 * position, sizeof(cl_mem),
                                   *image ? (const void *)image : &instance->buffers[buffer].memory);
    return code ? code : instance->cl->SetKernelArg(kernel, 2 * position + 1, sizeof block, &block);
}

clconvrt_status set_arguments(clconvrt_instance *instance, clconvrt_error *error)
{
    const clconvrt_plan *plan = instance->plan;
    for (uint32_t i = 0; !instance->arguments_are_set && i < plan->header->launch_count; i++) {
        const struct plan_launch *planned = &plan->launches[i];
        cl_int code = CL_SUCCESS;
        for (uint32_t at = 0; !code && at < planned->argument_count; at++)
            code = set_argument(instance, instance->launches[i].kernel, at, planned->first_argument + at);
        if (code)
            return opencl_check(code, "set up the kernel for", plan->strings + planned->name, error);
    }
    instance->arguments_are_set = true;
    return CLCONVRT_OK;
}

static clconvrt_status set_up(clconvrt_instance *instance, const clconvrt_options *options,
                              clconvrt_error *error)
{
    const clconvrt_plan *plan = instance->plan;
    instance->buffers = calloc(plan_buffer_count(plan), sizeof *instance->buffers);
    instance->kernels = calloc((size_t)plan->info.size_count, sizeof *instance->kernels);
    const char *folder = options->cache_folder ? options->cache_folder : "";
    instance->cache_folder = malloc(strlen(folder) + 1);
    if (!instance->buffers || !instance->kernels || !instance->cache_folder)
        return report_no_memory(error);
    memcpy(instance->cache_folder, folder, strlen(folder) + 1);
    clconvrt_status status = instance->device->info.is_native
                                 ? clconvrt_threads_create(options->threads, &instance->threads, error)
                             : options->queue ? share_queue(instance, options->queue, error)
                                              : create_queue(instance, options->priority, error);
    if (!status)
        status = build_size(instance, plan, error);
    instance->launches = instance->kernels[plan->info.size_index].launches;
    for (uint32_t i = 0; !status && i < plan_prepared_buffer(plan, PLAN_FIRST_TENSOR); i++)
        status = create_buffer(instance, i, error);
    return status ? status : set_arguments(instance, error);
}

static clconvrt_status check_options(const clconvrt_options *options, clconvrt_error *error)
{
    if (options->struct_size < offsetof(clconvrt_options, priority))
        return report(error, CLCONVRT_BAD_INPUT,
                      "start the options from CLCONVRT_OPTIONS_INIT, which sets their size");
    for (size_t i = sizeof *options; i < options->struct_size; i++)
        if (((const char *)options)[i])
            return report(error, CLCONVRT_UNSUPPORTED,
                          "the options have a member that this release does not know");
    return CLCONVRT_OK;
}

clconvrt_status clconvrt_instance_create(const clconvrt_plan *plan, const clconvrt_device *device,
                                         const clconvrt_options *options, clconvrt_instance **instance,
                                         clconvrt_error *error)
{
    *instance = NULL;
    clconvrt_status status = options ? check_options(options, error) : CLCONVRT_OK;
    if (status)
        return status;
    clconvrt_options chosen = CLCONVRT_OPTIONS_INIT;
    if (options)
        memcpy(&chosen, options, options->struct_size < sizeof chosen ? options->struct_size : sizeof chosen);
    if (!chosen.flush_every && !device->info.is_cpu)
        chosen.flush_every = USUAL_FLUSH_EVERY;
    clconvrt_instance *created = calloc(1, sizeof *created);
    if (!created)
        return report_no_memory(error);
    *created = (clconvrt_instance){plan,
                                   device,
                                   &device->cl,
                                   .guard = chosen.guard_buffers ? GUARD_BYTES : 0,
                                   .times_launches = chosen.time_launches,
                                   .flush_every = chosen.flush_every > 0 ? (uint32_t)chosen.flush_every : 0,
                                   .watches_launches = chosen.time_launches || !chosen.last_event_only};
    status = set_up(created, &chosen, error);
    if (status)
        clconvrt_instance_free(created);
    else
        *instance = created;
    return status;
}

/* Everything here is made after the queue or the threads. */
static void release_objects(clconvrt_instance *instance)
{
    const struct opencl *cl = instance->cl;
    for (uint32_t i = 0; i < plan_buffer_count(instance->plan); i++)
        unmap_buffer(instance, i, NULL);
    if (instance->queue)
        cl->Finish(instance->queue);
    for (int i = 0; i < instance->plan->info.size_count; i++)
        release_size(instance, clconvrt_plan_at_size(instance->plan, i));
    for (uint32_t i = 0; i < plan_buffer_count(instance->plan); i++)
        release_buffer(instance, i);
    if (instance->queue)
        cl->ReleaseCommandQueue(instance->queue);
    clconvrt_threads_free(instance->threads);
}

void clconvrt_instance_free(clconvrt_instance *instance)
{
    if (!instance)
        return;
    if (instance->queue || instance->threads)
        release_objects(instance);
    free(instance->cache_folder);
    free(instance->kernels);
    free(instance->buffers);
    free(instance);
}
