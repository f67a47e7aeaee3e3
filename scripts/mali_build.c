/* For scripts/mali-stats: builds each OpenCL C file that is named, with the runtime's options, and creates
 * its kernel. The driver prints its statistics to standard error, after the line that names the file. */
#include "runtime/device.h"
#include "runtime/file.h"

#include <stdio.h>
#include <stdlib.h>

static void build(const clconvrt_device *device, const char *source, size_t size, const char *name)
{
    const struct opencl *cl = &device->cl;
    cl_int code;
    cl_program program = cl->CreateProgramWithSource(device->context, 1, &source, &size, &code);
    if (!code)
        code = cl->BuildProgram(program, 1, &device->id, device->build_options, NULL, NULL);
    cl_kernel kernel = code ? NULL : cl->CreateKernel(program, name, &code);
    if (kernel) {
        cl->ReleaseKernel(kernel);
    } else {
        static char log[1 << 16];
        cl->GetProgramBuildInfo(program, device->id, CL_PROGRAM_BUILD_LOG, sizeof log, log, NULL);
        fprintf(stderr, "\n@failed OpenCL error %d\n%s\n", code, log);
    }
    cl->ReleaseProgram(program);
}

/* Each argument is a file in the working folder that is named after the one kernel in it. */
int main(int argc, char **argv)
{
    clconvrt_device *device;
    clconvrt_error error;
    if (clconvrt_device_open(NULL, &device, &error)) {
        fprintf(stderr, "%s\n", error.message);
        return EXIT_FAILURE;
    }
    /* The driver prints to both streams, which must stay in order. */
    setvbuf(stdout, NULL, _IOLBF, 0);
    fprintf(stderr, "@device %s, driver %s\n", device->info.name, device->info.driver);
    for (int i = 1; i < argc; i++) {
        size_t size;
        char *source = read_regular_file(argv[i], &size);
        fprintf(stderr, "\n@kernel %s\n", argv[i]);
        if (source)
            build(device, source, size, argv[i]);
        free(source);
    }
    fputs("\n@finished\n", stderr);
    clconvrt_device_close(device);
    return EXIT_SUCCESS;
}
