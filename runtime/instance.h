#ifndef RUNTIME_INSTANCE_H
#define RUNTIME_INSTANCE_H

#include "runtime/device.h"
#include "runtime/plan.h"

/* A buffer full of this byte holds NaN in every float type. */
enum { GUARD_BYTES = 4096, GUARD_FILL = 0xFF };

/* A kernel with its arguments set. */
struct launch {
    cl_kernel kernel;
    size_t group_size;
};

struct clconvrt_instance {
    const clconvrt_plan *plan;
    const clconvrt_device *device;
    const struct opencl *cl;
    cl_command_queue queue;
    cl_program program;
    cl_mem *buffers; /* numbered as in the plan; NULL if empty */
    struct launch *launches;
    size_t guard; /* bytes before and after the contents of each buffer */
};

const char *buffer_name(const clconvrt_plan *plan, uint32_t buffer);

#endif
