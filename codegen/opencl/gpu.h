/* What the OpenCL writer does differently in a GPU's kernels. Private to codegen/. */
#ifndef CODEGEN_OPENCL_GPU_H
#define CODEGEN_OPENCL_GPU_H

#include "codegen/opencl/emitter.h"

/* opencl_gpu.c */

static inline bool is_gpu_buffer(const struct emitter *em, const struct var *array)
{
    return em->kernel->has_short_offsets && array->memory == MEMORY_GLOBAL;
}

/* An element's address is a `global char *` to its buffer, plus a `uint`. */
const char *buffer_start(struct emitter *em, const struct var *array);
const char *byte_offset(struct emitter *em, const struct var *array, struct expr *offset);
const char *byte_address(struct emitter *em, const struct var *array, struct expr *offset);
/* What `load` finds at such an address; for halves, their bits. */
const char *load_at(struct emitter *em, const struct expr *load, const char *address);
/* Without the semicolon. */
const char *store_vector(struct emitter *em, const struct var *array, struct expr *offset, int lanes,
                         const char *value);
/* `number`, in a form that the driver's compiler may not see through. */
const char *opaque(struct emitter *em, int64_t number);
/* The type of a half register. Its name followed by `_of_bits`, `_bits` or `_of_float` converts. */
const char *half_type(struct emitter *em, int lanes);

/* opencl_pointers.c: loads that move evenly with some loops take their addresses from running offsets. */

/* Before a loop: declares the pointers and sets `em->walk`, if the loop and those in it allow. */
void begin_walk(struct emitter *em, struct text *out, int depth, const struct step *loop);
/* NULL unless the load is walked. It then needs no guard. */
const char *walked_address(const struct emitter *em, const struct expr *load);
/* At the end of a loop's body. */
void end_round(struct emitter *em, struct text *out, int depth, const struct step *loop);

#endif
