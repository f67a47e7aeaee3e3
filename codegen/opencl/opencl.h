/* Kernel IR to OpenCL C 1.2. */
#ifndef CODEGEN_OPENCL_OPENCL_H
#define CODEGEN_OPENCL_OPENCL_H

#include "ir/kernel.h"

struct opencl_launch {
    const char *function; /* launches whose code is equal share one */
    struct vars buffers;  /* the arguments, each passed as a buffer and an offset */
};

struct opencl_program {
    const char *source;
    const char *extensions;         /* that the device must have, separated by spaces */
    struct opencl_launch *launches; /* one for each kernel */
};

struct opencl_program generate_opencl(struct context *cx, struct kernels kernels);

#endif
