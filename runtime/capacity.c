#include "runtime/capacity.h"

#include "runtime/diagnosis.h"
#include "runtime/error.h"

#include <inttypes.h>

struct need {
    const char *subject;
    const char *resource;
    uint64_t bytes;
    uint64_t allowed; /* 0 if the driver does not say */
};

static clconvrt_status check(const clconvrt_plan *plan, const clconvrt_device *device, struct need need,
                             clconvrt_error *error)
{
    if (!need.allowed || need.bytes <= need.allowed)
        return CLCONVRT_OK;
    return report(error, CLCONVRT_UNSUPPORTED,
                  "in this plan, made for target %s, %s needs %" PRIu64 " bytes %s, and %s allows %" PRIu64,
                  plan->info.target, need.subject, need.bytes, need.resource, device->info.name,
                  need.allowed);
}

/* PoCL states the least that OpenCL permits, and takes any number. */
static uint64_t allowed_argument_bytes(const clconvrt_device_info *info)
{
    enum { LEAST_PERMITTED = 1024 };
    bool is_nominal =
        info->is_cpu && !strcmp(info->platform, POCL_PLATFORM) && info->argument_bytes == LEAST_PERMITTED;
    return is_nominal ? 0 : info->argument_bytes;
}

clconvrt_status check_features(const clconvrt_plan *plan, const clconvrt_device *device,
                               clconvrt_error *error)
{
    if (plan->info.is_native != device->info.is_native)
        return report(error, CLCONVRT_UNSUPPORTED,
                      plan->info.is_native ? "the plan holds native code: run it on the device 'native'"
                                           : "the plan holds OpenCL C: compile it for the device 'native'");
    for (const char *at = plan->strings + plan->header->extensions; *at; at += strspn(at, " ")) {
        size_t length = strcspn(at, " ");
        if (length && !device_has_feature(device, at, length))
            return report(error, CLCONVRT_UNSUPPORTED,
                          "the plan, made for target %s, needs %.*s, which %s lacks", plan->info.target,
                          (int)length, at, device->info.name);
        at += length;
    }
    return CLCONVRT_OK;
}

clconvrt_status check_buffer_limit(const clconvrt_plan *plan, const clconvrt_device *device, uint32_t buffer,
                                   clconvrt_error *error)
{
    return check(plan, device,
                 (struct need){plan_buffer_name(plan, buffer), "in one buffer",
                               plan_buffer_room(plan, buffer), device->largest_buffer},
                 error);
}

clconvrt_status check_plan_limits(const clconvrt_plan *plan, const clconvrt_device *device,
                                  clconvrt_error *error)
{
    clconvrt_status status = CLCONVRT_OK;
    for (uint32_t i = 0; !status && i < plan->header->launch_count; i++) {
        uint64_t bytes =
            (uint64_t)plan->launches[i].argument_count * (device->pointer_bytes + sizeof(cl_uint));
        status = check(plan, device,
                       (struct need){plan->strings + plan->launches[i].name, "of kernel arguments", bytes,
                                     allowed_argument_bytes(&device->info)},
                       error);
    }
    struct need total = {"a run", "of memory", 0, device->memory_bytes};
    for (uint32_t i = 0; !status && i < plan_prepared_buffer(plan, PLAN_FIRST_TENSOR); i++) {
        status = check_buffer_limit(plan, device, i, error);
        total.bytes += plan_buffer_room(plan, i);
    }
    return status ? status : check(plan, device, total, error);
}

clconvrt_status check_kernel_limits(const clconvrt_plan *plan, const clconvrt_device *device, uint32_t launch,
                                    cl_kernel kernel, clconvrt_error *error)
{
    struct need local = {plan->strings + plan->launches[launch].name, "of local memory", 0,
                         device->info.local_bytes};
    cl_int code = device->cl.GetKernelWorkGroupInfo(kernel, device->id, CL_KERNEL_LOCAL_MEM_SIZE,
                                                    sizeof local.bytes, &local.bytes, NULL);
    return code ? opencl_check(code, "create the kernel for", local.subject, error)
                : check(plan, device, local, error);
}
