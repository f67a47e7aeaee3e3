/* Values in registers: their types, which may be halves, and their literals. */
#ifndef CODEGEN_OPENCL_VALUES_H
#define CODEGEN_OPENCL_VALUES_H

#include "codegen/opencl/types.h"

bool is_half_register(const struct emitter *em, enum scalar type);
/* The type of a half register. Its name followed by `_of_bits`, `_bits` or `_of_float` converts. */
const char *half_type(struct emitter *em, int lanes);
const char *register_type(struct emitter *em, enum scalar type, int lanes);
const char *type_of(struct emitter *em, const struct expr *e);
const char *emit_const(struct emitter *em, const struct expr *e);
/* Casts `value` back where C has widened it: a narrow scalar becomes an int, and a vector stays as it is. */
const char *narrowed(struct emitter *em, const struct expr *e, const char *type, const char *value);
/* From the bits of an f16 in memory to a value. */
const char *half_value(struct emitter *em, const char *bits, int lanes);

#endif
