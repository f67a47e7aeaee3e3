/* Addresses and wide accesses in a kernel with short offsets, and what is hidden from a GPU's driver. */
#ifndef CODEGEN_OPENCL_GPU_H
#define CODEGEN_OPENCL_GPU_H

#include "codegen/opencl/emitter.h"

static inline bool is_gpu_buffer(const struct emitter *em, const struct var *array)
{
    return em->kernel->has_short_offsets && array->memory == MEMORY_GLOBAL;
}

/* Whether its vectors are moved by `load_at` and `store_at`. */
static inline bool has_wide_accesses(const struct emitter *em, const struct var *array)
{
    return em->kernel->has_short_offsets && array->memory != MEMORY_PRIVATE;
}

static inline bool is_image(const struct emitter *em, const struct var *array)
{
    return vars_has(em->kernel->images, array);
}

/* Defines macros for an image's type and for `load_` from it, which fall back on a buffer where the device
 * has no room for it. Returns the type's name. */
const char *image_type(struct emitter *em, const struct var *array);

/* An element's address is a `global char *` to its buffer, plus a `uint`; in an image, only that. */
const char *buffer_start(struct emitter *em, const struct var *array);
const char *byte_offset(struct emitter *em, const struct var *array, const char *offset);
const char *byte_address(struct emitter *em, const struct var *array, const char *offset);
/* Whether a guarded load falls back on another, which could be made just as it is. */
bool has_loadable_padding(const struct emitter *em, const struct expr *load);
/* What `load` finds at such an address; for halves, their bits. */
const char *load_at(struct emitter *em, const struct expr *load, const char *address);
/* Without the semicolon. */
const char *store_at(struct emitter *em, const struct step *store, const char *address, const char *value);
/* `number`, in a form that the driver's compiler may not see through. */
const char *opaque(struct emitter *em, int64_t number);

/* gpu_math.c: arithmetic as a GPU's compiler takes it best. */
/* The name of a function that gives `extreme` of its two operands. */
const char *gpu_extreme(struct emitter *em, const struct expr *extreme);
/* `division` is an i32 that is never negative by a positive constant, and `number` the text of the former. */
const char *gpu_division(struct emitter *em, const struct expr *division, const char *number);

/* gpu_pointers.c: addresses that are kept in variables, along loops and in chains. */
void begin_stream(struct emitter *em, struct text *out, int depth, const struct stream *stream);
/* Declares the addresses of the step's links, and leaves them in `em->links`. */
void emit_links(struct emitter *em, struct text *out, int depth, const struct step *step);

#endif
