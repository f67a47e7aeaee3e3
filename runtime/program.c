#include "runtime/program.h"

#include "runtime/cache.h"
#include "runtime/error.h"

#include <stdlib.h>

static clconvrt_status report_build_log(const clconvrt_plan *plan, const clconvrt_device *device,
                                        cl_program program, clconvrt_error *error)
{
    size_t size = 0;
    device->cl.GetProgramBuildInfo(program, device->id, CL_PROGRAM_BUILD_LOG, 0, NULL, &size);
    char *log = calloc(size + 1, 1);
    if (log)
        device->cl.GetProgramBuildInfo(program, device->id, CL_PROGRAM_BUILD_LOG, size, log, NULL);
    describe_error(error, CLCONVRT_DEVICE_FAILURE, "%s cannot build this plan, made for target %s:\n%s",
                   device->info.name, plan->info.target, log ? log : "");
    free(log);
    return CLCONVRT_DEVICE_FAILURE;
}

clconvrt_status build_program(const clconvrt_plan *plan, const clconvrt_device *device,
                              const char *cache_folder, cl_program *program, clconvrt_error *error)
{
    const char *source = plan->strings + plan->header->source;
    bool caches = cache_folder && *cache_folder;
    *program = caches ? cache_load(cache_folder, device, source) : NULL;
    if (*program)
        return CLCONVRT_OK;
    cl_int code;
    *program = device->cl.CreateProgramWithSource(device->context, 1, &source, NULL, &code);
    if (!code)
        code = device->cl.BuildProgram(*program, 1, &device->id, device->build_options, NULL, NULL);
    if (code == CL_BUILD_PROGRAM_FAILURE)
        return report_build_log(plan, device, *program, error);
    if (!code && caches)
        cache_store(cache_folder, device, source, *program);
    return opencl_check(code, "build", "the plan", error);
}
