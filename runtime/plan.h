/* A loaded plan. Every count, string and buffer number in it has been checked. */
#ifndef RUNTIME_PLAN_H
#define RUNTIME_PLAN_H

#include "runtime/clconvrt.h"
#include "runtime/plan_format.h"

struct clconvrt_plan {
    struct plan_header *header; /* owns the file's bytes */
    const struct plan_launch *launches;
    const struct plan_argument *arguments;
    const char *strings;
    const void *constants;
    clconvrt_tensor *tensors;
    clconvrt_plan_info info;
};

uint32_t plan_buffer_count(const clconvrt_plan *plan);
uint64_t plan_buffer_bytes(const clconvrt_plan *plan, uint32_t buffer);

#endif
