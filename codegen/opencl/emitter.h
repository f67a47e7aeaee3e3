/* The state shared by the writers of OpenCL statements, expressions and helpers. Private to this folder. */
#ifndef CODEGEN_OPENCL_EMITTER_H
#define CODEGEN_OPENCL_EMITTER_H

#include "ir/kernel.h"

struct emitter {
    struct kernel_writer writer;
    struct text helpers;
    struct text kernels;
    struct table defined_helpers;
    struct table functions; /* the name for each text */
    bool uses_f64;
    bool uses_vnni;
    bool uses_long_atomics;

    /* For the current kernel. Arrays and registers are named by number, so equal kernels have equal text. */
    struct context *cx;
    const struct kernel *kernel;
    struct table names;     /* of variables, and of the running offsets of streams */
    struct table arguments; /* the name of the buffer that holds an array, or of a stream's pointer */
    struct table links;     /* the addresses of the current step's linked loads, and of its store */
    int name_count;
    bool forbids_contraction;
    const struct walk *walk; /* of the loops around the current step, if any */
    int walked_loops;
};

static inline bool is_for_gpu(const struct emitter *em)
{
    return em->kernel->hides_trip_counts;
}

const char *var_name(struct emitter *em, const struct var *var);
/* True once for each name. The caller then adds its definition to `em->helpers`. */
bool is_new_helper(struct emitter *em, const char *name);

#endif
