/* What the passes know about a device. */
#ifndef PASSES_MACHINE_TARGET_H
#define PASSES_MACHINE_TARGET_H

#include "ir/context.h"

/* The widest instruction that multiplies small integers and sums them into i32 lanes. */
enum dot_product {
    DOT_NONE,
    DOT_X86_PAIRS, /* vpmaddwd: two i16 */
    DOT_X86_VNNI,  /* vpdpbusd: four u8 by i8; and vpdpwssd: two i16 */
    DOT_ARM_SDOT,  /* four i8 by i8 */
    DOT_OPENCL,    /* four i8 by i8, by whichever extension the driver has */
};

enum { GPU_LOAD_BYTES = 16 }; /* the widest load */

struct target {
    const char *name;
    int cores;
    int vector_bytes;
    int registers;  /* vectors that a work-item can hold */
    int group_size; /* 1 on a CPU, where a group is a thread's piece of work */
    int max_groups; /* enough to fill the device; it bounds scratch that is kept for each group */
    enum dot_product dot_product;
    int64_t cache_bytes; /* that a core has to itself */
    int64_t local_bytes;
    int fmas_per_cycle;       /* in f32, of one core of a GPU */
    bool computes_on_vectors; /* unlike later GPUs, whose arithmetic is scalar */
    bool has_fast_local;      /* local memory is on the chip, so staging in it pays */
    bool has_64_bit_atomics;
    int64_t argument_bytes; /* of one kernel */
};

/* What a driver says about its device. */
struct device_facts {
    const char *name;
    bool is_cpu;
    int compute_units;
    int float_lanes;
    int64_t max_group_size;
    int64_t local_bytes;
    const char *extensions;
    int64_t argument_bytes;
};

/* Fails, listing the names, if there is no such profile. */
struct target target_named(struct context *cx, const char *name);
/* The nearest profile, with the device's own cores and limits. */
struct target target_for_device(const struct device_facts *device);

/* How many arrays a kernel can take. Each is a pointer and an offset, which a driver may pad to two pointers.
 */
static inline int most_buffers(const struct target *target)
{
    return (int)(target->argument_bytes / 16);
}

static inline bool is_cpu(const struct target *target)
{
    return target->group_size == 1;
}

#endif
