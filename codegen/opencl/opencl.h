/* Kernel IR to OpenCL C 1.2. */
#ifndef CODEGEN_OPENCL_OPENCL_H
#define CODEGEN_OPENCL_OPENCL_H

#include "ir/kernel.h"

/* A kernel's arguments are its `kernel_buffers`, each passed as a buffer and an offset. */
struct kernel_writer *new_opencl_writer(struct context *cx);

#endif
