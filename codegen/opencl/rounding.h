/* Arithmetic outside a fold rounds as it is written, on every device. A quantiser after it would otherwise
 * turn a change in the last bit into a whole step. */
#ifndef CODEGEN_OPENCL_ROUNDING_H
#define CODEGEN_OPENCL_ROUNDING_H

#include "codegen/opencl/emitter.h"

/* Whether a driver could fuse a product into any other sum of the kernel, as OpenCL C lets it by default. */
bool could_contract(struct context *cx, const struct kernel *kernel);
/* Whether this quotient or root has to be right to the last bit, which not every device promises. */
bool needs_correction(struct emitter *em, struct expr *e);

#endif
