/* A loaded plan. Every count, string and buffer number in it has been checked. */
#ifndef RUNTIME_PLAN_H
#define RUNTIME_PLAN_H

#include "runtime/clconvrt.h"
#include "runtime/plan_format.h"

/* One size. They lie in an array, and the first stands for the file. */
struct clconvrt_plan {
    void *owned; /* of the first: the file's bytes, unless they are borrowed */
    const struct plan_header *header;
    const struct plan_tensor *stored_tensors;
    const struct plan_launch *launches;
    const struct plan_argument *arguments;
    const char *strings;
    const void *constants;
    clconvrt_tensor *tensors;
    clconvrt_plan_info info;
};

static inline struct plan_image plan_image_of(const clconvrt_plan *native)
{
    struct plan_image image;
    memcpy(&image, native->strings + native->header->source, sizeof image);
    return image;
}

/* After the plan's own buffers comes a prepared buffer for each input. */
uint32_t plan_buffer_count(const clconvrt_plan *plan);
uint32_t plan_prepared_buffer(const clconvrt_plan *plan, uint32_t input_buffer);
const char *plan_buffer_name(const clconvrt_plan *plan, uint32_t buffer);
uint64_t plan_buffer_bytes(const clconvrt_plan *plan, uint32_t buffer);
/* The most that any size needs. */
uint64_t plan_buffer_room(const clconvrt_plan *plan, uint32_t buffer);

#endif
