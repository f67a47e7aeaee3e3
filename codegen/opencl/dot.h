#ifndef CODEGEN_OPENCL_DOT_H
#define CODEGEN_OPENCL_DOT_H

#include "codegen/opencl/emitter.h"

/* The name of a function `(sum, a, b)` on `lanes` words, which is added to the program if it is new. */
const char *use_dot_helper(struct emitter *em, enum dot_kind kind, int lanes);

#endif
