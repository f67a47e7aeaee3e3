#ifndef RUNTIME_DEVICE_H
#define RUNTIME_DEVICE_H

#include "runtime/cpu.h"
#include "runtime/opencl.h"

#include <stdbool.h>

struct clconvrt_device {
    struct opencl cl;
    cl_device_id id;
    cl_context context;
    bool shares_memory; /* with the host */
    uint64_t memory_bytes;
    uint64_t largest_buffer;
    uint32_t image_blocks; /* see PLAN_IMAGE_BLOCKS */
    size_t pointer_bytes;
    char build_options[256];
    char cpu_name[CPU_NAME_BYTES];
    clconvrt_device_info info; /* owns its strings, unless it is native */
};

/* An OpenCL extension, or an instruction set as cpu.h names it. `name` need not end after `length`. */
bool device_has_feature(const clconvrt_device *device, const char *name, size_t length);

#endif
