/* The statements of a kernel in OpenCL C. */
#ifndef CODEGEN_OPENCL_STEPS_H
#define CODEGEN_OPENCL_STEPS_H

#include "codegen/opencl/emitter.h"

void emit_steps(struct emitter *em, struct text *out, int depth, struct steps steps);

#endif
