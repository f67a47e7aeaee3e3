/* Expressions in OpenCL C. The intervals say when C's own operators already mean what the language does. */
#ifndef CODEGEN_OPENCL_EXPR_H
#define CODEGEN_OPENCL_EXPR_H

#include "codegen/opencl/emitter.h"

/* Safe to use as an operand of anything. */
const char *emit_expr(struct emitter *em, struct expr *e);
const char *emit_address(struct emitter *em, const struct var *array, struct expr *offset);
/* The bits of an f16 in memory. */
const char *half_bits(struct emitter *em, struct expr *value);

#endif
