#ifndef RUNTIME_NATIVE_H
#define RUNTIME_NATIVE_H

#include "runtime/plan.h"

/* The machine code of one size of a plan, ready to run. */
struct native_code {
    char *start;
    size_t bytes;
    void *maths_library; /* NULL unless the code calls it */
    void **addresses;    /* for each of the plan's arguments */
};

/* After a failure too, `code` must be unloaded. */
clconvrt_status load_native_code(const clconvrt_plan *plan, struct native_code *code, clconvrt_error *error);
void unload_native_code(struct native_code *code);
void run_native_launch(const struct native_code *code, const struct plan_launch *launch,
                       const clconv_threads *threads);

#endif
