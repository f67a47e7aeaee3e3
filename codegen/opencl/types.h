/* The names of types in OpenCL C. */
#ifndef CODEGEN_OPENCL_TYPES_H
#define CODEGEN_OPENCL_TYPES_H

#include "codegen/opencl/emitter.h"

/* A bool is an int: 0 or 1 in a scalar, 0 or -1 in a vector, as OpenCL's comparisons give them. An f16 is
 * a float. */
enum scalar held_as(enum scalar type);
const char *held_type(struct emitter *em, enum scalar type, int lanes);
const char *element_type(struct emitter *em, enum scalar type);
/* As `element_type`, but an f16 is moved as its bits. */
const char *stored_type(struct emitter *em, enum scalar type);
/* The integer type as wide as a register of `type`. */
const char *integer_type(struct emitter *em, enum scalar type, int lanes, bool with_sign);
const char *space_of(const struct var *array);
/* "16", or "" for a scalar. */
const char *lane_suffix(struct emitter *em, int lanes);

#endif
