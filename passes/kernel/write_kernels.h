/* Hands finished kernels to the output, and keeps what the plan needs of them. */
#ifndef PASSES_KERNEL_WRITE_KERNELS_H
#define PASSES_KERNEL_WRITE_KERNELS_H

#include "passes/passes.h"

/* `kept` belongs to the scratch context that is open; see `dispatch_of`. */
void write_kernel(struct compilation *c, struct kernel *kernel, struct table *kept);

#endif
