/* Builds a plan for a device. All allocation happens here, none in a run. */
#include "runtime/instance.h"

#include "runtime/error.h"

#include <stdlib.h>

const char *buffer_name(const clconvrt_plan *plan, uint32_t buffer)
{
    if (buffer >= PLAN_FIRST_TENSOR)
        return plan->tensors[buffer - PLAN_FIRST_TENSOR].name;
    return buffer == PLAN_ARENA ? "the arena" : "the constants";
}

static clconvrt_status require_extensions(const clconvrt_instance *instance, clconvrt_error *error)
{
    const clconvrt_plan *plan = instance->plan;
    for (const char *at = plan->strings + plan->header->extensions; *at; at += strspn(at, " ")) {
        size_t length = strcspn(at, " ");
        if (length && !device_has_extension(instance->device, at, length))
            return report(error, CLCONVRT_UNSUPPORTED, "the plan needs %.*s, which %s lacks", (int)length, at,
                          instance->device->info.name);
        at += length;
    }
    return CLCONVRT_OK;
}

static clconvrt_status report_build_log(const clconvrt_instance *instance, clconvrt_error *error)
{
    const struct opencl *cl = instance->cl;
    size_t size = 0;
    cl->GetProgramBuildInfo(instance->program, instance->device->id, CL_PROGRAM_BUILD_LOG, 0, NULL, &size);
    char *log = calloc(size + 1, 1);
    if (log)
        cl->GetProgramBuildInfo(instance->program, instance->device->id, CL_PROGRAM_BUILD_LOG, size, log,
                                NULL);
    describe_error(error, CLCONVRT_DEVICE_FAILURE, "%s cannot build this plan, made for target %s:\n%s",
                   instance->device->info.name, instance->plan->info.target, log ? log : "");
    free(log);
    return CLCONVRT_DEVICE_FAILURE;
}

static clconvrt_status build_program(clconvrt_instance *instance, clconvrt_error *error)
{
    const clconvrt_device *device = instance->device;
    const char *source = instance->plan->strings + instance->plan->header->source;
    /* Quantising exactly needs a correctly rounded division. Warnings would go to the host's stderr. */
    const char *options = device->exact_division ? "-w -cl-fp32-correctly-rounded-divide-sqrt" : "-w";
    cl_int code;
    instance->program = instance->cl->CreateProgramWithSource(device->context, 1, &source, NULL, &code);
    if (!code)
        code = instance->cl->BuildProgram(instance->program, 1, &device->id, options, NULL, NULL);
    if (code == CL_BUILD_PROGRAM_FAILURE)
        return report_build_log(instance, error);
    return opencl_check(code, "build", "the plan", error);
}

static clconvrt_status create_buffer(clconvrt_instance *instance, uint32_t number, clconvrt_error *error)
{
    const struct opencl *cl = instance->cl;
    uint64_t bytes = plan_buffer_bytes(instance->plan, number);
    size_t whole;
    if (!bytes)
        return CLCONVRT_OK;
    cl_int code = CL_INVALID_BUFFER_SIZE;
    cl_mem buffer = NULL;
    if (!__builtin_add_overflow(bytes, 2 * instance->guard, &whole))
        buffer = cl->CreateBuffer(instance->device->context, CL_MEM_READ_WRITE, whole, NULL, &code);
    instance->buffers[number] = buffer;
    if (!code && instance->guard)
        code = cl->EnqueueFillBuffer(instance->queue, buffer, &(cl_uchar){GUARD_FILL}, 1, 0, whole, 0, NULL,
                                     NULL);
    if (!code && number == PLAN_CONSTANTS)
        code = cl->EnqueueWriteBuffer(instance->queue, buffer, CL_TRUE, instance->guard, (size_t)bytes,
                                      instance->plan->constants, 0, NULL, NULL);
    return opencl_check(code, "allocate", buffer_name(instance->plan, number), error);
}

static clconvrt_status create_launch(clconvrt_instance *instance, uint32_t number, clconvrt_error *error)
{
    const struct opencl *cl = instance->cl;
    const clconvrt_plan *plan = instance->plan;
    const struct plan_launch *planned = &plan->launches[number];
    struct launch *launch = &instance->launches[number];
    cl_int code;
    launch->kernel = cl->CreateKernel(instance->program, plan->strings + planned->kernel, &code);
    for (uint32_t i = 0; !code && i < planned->argument_count; i++) {
        const struct plan_argument *argument = &plan->arguments[planned->first_argument + i];
        cl_uint block = argument->block + (cl_uint)(instance->guard / PLAN_BLOCK);
        code = cl->SetKernelArg(launch->kernel, 2 * i, sizeof(cl_mem), &instance->buffers[argument->buffer]);
        if (!code)
            code = cl->SetKernelArg(launch->kernel, 2 * i + 1, sizeof block, &block);
    }
    /* A kernel that needs many registers may be allowed a smaller group than the device's limit. */
    size_t limit = 0;
    if (!code)
        code = cl->GetKernelWorkGroupInfo(launch->kernel, instance->device->id, CL_KERNEL_WORK_GROUP_SIZE,
                                          sizeof limit, &limit, NULL);
    launch->group_size = limit && limit < planned->group_size ? limit : planned->group_size;
    return opencl_check(code, "set up the kernel for", plan->strings + planned->name, error);
}

static clconvrt_status set_up(clconvrt_instance *instance, clconvrt_error *error)
{
    const clconvrt_device *device = instance->device;
    uint32_t launch_count = instance->plan->header->launch_count;
    instance->buffers = calloc(plan_buffer_count(instance->plan), sizeof(cl_mem));
    instance->launches = calloc((size_t)launch_count + 1, sizeof *instance->launches);
    if (!instance->buffers || !instance->launches)
        return report_no_memory(error);
    cl_int code;
    instance->queue = instance->cl->CreateCommandQueue(device->context, device->id, 0, &code);
    clconvrt_status status = opencl_check(code, "create", "a queue", error);
    if (!status)
        status = require_extensions(instance, error);
    if (!status)
        status = build_program(instance, error);
    for (uint32_t i = 0; !status && i < plan_buffer_count(instance->plan); i++)
        status = create_buffer(instance, i, error);
    for (uint32_t i = 0; !status && i < launch_count; i++)
        status = create_launch(instance, i, error);
    return status;
}

clconvrt_status clconvrt_instance_create(const clconvrt_plan *plan, const clconvrt_device *device,
                                         const clconvrt_options *options, clconvrt_instance **instance,
                                         clconvrt_error *error)
{
    *instance = NULL;
    clconvrt_options chosen = CLCONVRT_OPTIONS_INIT;
    if (options)
        memcpy(&chosen, options, options->struct_size < sizeof chosen ? options->struct_size : sizeof chosen);
    clconvrt_instance *created = calloc(1, sizeof *created);
    if (!created)
        return report_no_memory(error);
    *created =
        (clconvrt_instance){plan, device, &device->cl, .guard = chosen.guard_buffers ? GUARD_BYTES : 0};
    clconvrt_status status = set_up(created, error);
    if (status)
        clconvrt_instance_free(created);
    else
        *instance = created;
    return status;
}

void clconvrt_instance_free(clconvrt_instance *instance)
{
    if (!instance)
        return;
    const struct opencl *cl = instance->cl;
    if (instance->queue) {
        cl->Finish(instance->queue);
        cl->ReleaseCommandQueue(instance->queue);
    }
    for (uint32_t i = 0; instance->launches && i < instance->plan->header->launch_count; i++)
        if (instance->launches[i].kernel)
            cl->ReleaseKernel(instance->launches[i].kernel);
    for (uint32_t i = 0; instance->buffers && i < plan_buffer_count(instance->plan); i++)
        if (instance->buffers[i])
            cl->ReleaseMemObject(instance->buffers[i]);
    if (instance->program)
        cl->ReleaseProgram(instance->program);
    free(instance->launches);
    free(instance->buffers);
    free(instance);
}
