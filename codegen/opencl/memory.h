/* Loads, stores and prefetches in OpenCL C, from the text of their parts. */
#ifndef CODEGEN_OPENCL_MEMORY_H
#define CODEGEN_OPENCL_MEMORY_H

#include "codegen/opencl/emitter.h"

/* The part of an offset that `address_of` needs written out. */
struct expr *written_part(struct emitter *em, const struct var *array, struct expr *offset);
const char *address_of(struct emitter *em, const struct var *array, struct expr *offset, const char *part);
/* NULL unless the load belongs to a stream. It then needs no guard. */
const char *walked_address(const struct emitter *em, const struct expr *load);
const char *load_from(struct emitter *em, const struct expr *load, const char *address);
/* These have no semicolon. */
const char *store_to(struct emitter *em, const struct step *store, const char *address, const char *value);
const char *streaming_store(struct emitter *em, const struct step *store, const char *offset,
                            const char *value);
const char *emit_prefetch(struct emitter *em, const struct step *step, const char *offset);

#endif
