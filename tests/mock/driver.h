/* An OpenCL library for CLCONV_OPENCL_LIBRARY that passes calls on to the real one, so that results are
 * real, and lies or fails where a test asks. */
#ifndef TESTS_MOCK_DRIVER_H
#define TESTS_MOCK_DRIVER_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* The library exports one, named `mock`. A member that is zero changes nothing. */
#define MOCK_LIBRARY BUILD_DIR "/.libs/libmock-opencl.so"

struct mock {
    const char *gpu_name; /* the device becomes a GPU of this name */
    const char *driver_version;
    const char *platform_name;
    const char *extensions;
    size_t kernel_group_limit; /* what kernels report, and enforce */
    size_t hidden_group_limit; /* enforced, and never reported */
    const char *build_log;     /* every build fails with it */
    bool refuses_binaries;
    struct {
        unsigned query; /* of clGetDeviceInfo */
        uint64_t answer;
    } device_number;
    bool divides_roughly;    /* quotients and square roots are a few units off in their last place */
    int calls_until_failure; /* this call from now runs out of memory */
    int launches_until_loss; /* this launch from now does nothing, and only its event tells */

    int live_objects; /* references that the runtime holds, and mappings */
    int launches;
    int events; /* that launches were asked for */
    int flushes;
    int images;
    uint64_t priority; /* of the last queue that was given one */
    int source_builds;
    int allocations; /* of buffers, kernels, programs and queues */
};

#endif
