/* Addresses and wide accesses in a kernel with short offsets, and what is hidden from a GPU's driver. */
#ifndef CODEGEN_OPENCL_GPU_H
#define CODEGEN_OPENCL_GPU_H

#include "codegen/opencl/emitter.h"

static inline bool is_gpu_buffer(const struct emitter *em, const struct var *array)
{
    return em->kernel->has_short_offsets && array->memory == MEMORY_GLOBAL;
}

/* An element's address is a `global char *` to its buffer, plus a `uint`. */
const char *buffer_start(struct emitter *em, const struct var *array);
const char *byte_offset(struct emitter *em, const struct var *array, const char *offset);
const char *byte_address(struct emitter *em, const struct var *array, const char *offset);
/* What `load` finds at such an address; for halves, their bits. */
const char *load_at(struct emitter *em, const struct expr *load, const char *address);
/* Without the semicolon. */
const char *store_at(struct emitter *em, const struct step *store, const char *address, const char *value);
/* `number`, in a form that the driver's compiler may not see through. */
const char *opaque(struct emitter *em, int64_t number);

#endif
