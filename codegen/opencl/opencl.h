/* Kernel IR to OpenCL C 1.2. */
#ifndef CODEGEN_OPENCL_OPENCL_H
#define CODEGEN_OPENCL_OPENCL_H

#include "ir/kernel.h"

struct opencl_program {
    const char *source;
    const char *extensions; /* that the device must have, separated by spaces */
};

/* A kernel's arguments are its `kernel_buffers`, each passed as a buffer and an offset. */
struct kernel_writer *new_opencl_writer(struct context *cx);
/* All that such a writer has been given. */
struct opencl_program opencl_program_of(const struct kernel_writer *writer);

#endif
