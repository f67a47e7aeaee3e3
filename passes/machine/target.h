/* What the passes know about a device. */
#ifndef PASSES_MACHINE_TARGET_H
#define PASSES_MACHINE_TARGET_H

#include "ir/expr.h"

enum cost {
#define COST(name, cpu, gpu) COST_##name,
#define FIGURE(type, name, cpu, gpu)
#include "passes/machine/figures.h"
    COST_COUNT
};

struct machine {
    double cycles[COST_COUNT];
#define COST(name, cpu, gpu)
#define FIGURE(type, name, cpu, gpu) type name;
#include "passes/machine/figures.h"
};

/* The widest instruction that multiplies small integers and sums them into i32 lanes. */
enum dot_product {
    DOT_NONE,
    DOT_X86_PAIRS, /* vpmaddwd: two i16 */
    DOT_X86_VNNI,  /* vpdpbusd: four u8 by i8; and vpdpwssd: two i16 */
    DOT_ARM_SDOT,  /* four i8 by i8 */
    DOT_OPENCL,    /* four i8 by i8, by whichever extension the driver has */
};

enum { GPU_LOAD_BYTES = 16 }; /* the widest load */
enum { GPU_LINE_BYTES = 64 }; /* of its cache */

struct target {
    const char *name;
    const struct machine *machine;
    int cores;
    int items_at_once; /* that each start an instruction in one cycle of a core */
    int vector_bytes;
    int registers; /* vectors that a work-item can hold */
    int group_size;
    int max_groups; /* enough to fill the device; it bounds scratch that is kept for each group */
    enum dot_product dot_product;
    int warp_items;           /* that take each step together; 0 on a CPU */
    int spare_integer_words;  /* registers that its compiler wants beside a sum of integers */
    bool multiplies_slowly;   /* integers, beside its dot product */
    bool chains_addresses;    /* one instruction adds to a pointer, and loads take no offset */
    bool has_watchdog;        /* its drivers kill a job that runs too long */
    bool computes_on_vectors; /* though its registers are counted in words */
    bool has_fast_local;      /* local memory is on the chip, so staging in it pays */
    bool has_64_bit_atomics;
    bool is_native; /* its kernels become machine code, which runs without a driver */
    int64_t local_bytes;
    int64_t cache_bytes; /* that a core has to itself */
    int64_t first_cache_bytes;
    int64_t shared_cache_bytes;
    int64_t argument_bytes; /* of one kernel */
};

/* Fails, listing the names, if there is no such profile. */
struct target target_named(struct context *cx, const char *name);
/* Its name is NULL if there is none. */
struct target find_target(const char *name);
/* Groups of several items are scheduled as a GPU's are, whatever the device. */
void set_group_size(struct target *target, int size);
void set_cores(struct target *target, int cores);
void make_native(struct target *target);

static inline bool has_items(const struct target *target)
{
    return target->machine->runs_items;
}

static inline bool is_x86(const struct target *target)
{
    return target->dot_product == DOT_X86_PAIRS || target->dot_product == DOT_X86_VNNI;
}

/* The instructions that an item could start while a GPU's core fetches one cache line for its warp. */
static inline double line_instructions(const struct target *target)
{
    return (double)target->items_at_once / (double)max64(1, target->warp_items);
}

/* Whether one operand of so many bytes stays in a cache while others pass through. */
static inline bool stays_in(const struct target *target, int64_t cache_bytes, int64_t bytes)
{
    return (double)bytes <= target->machine->usable_share * (double)cache_bytes;
}

/* The lanes of the target's vectors of `type`; 1 if that is wider than they are. */
static inline int vector_lanes(const struct target *target, enum scalar type)
{
    return (int)min64(MAX_LANES, max64(1, target->vector_bytes / max64(4, scalar_bytes(type))));
}

/* The same, or as many as fit an axis that is shorter. */
static inline int fitting_lanes(const struct target *target, enum scalar type, int64_t extent)
{
    int lanes = vector_lanes(target, type);
    while (lanes > extent)
        lanes /= 2;
    return lanes;
}

/* The lanes that one instruction computes. */
static inline int arithmetic_lanes(const struct target *target, enum scalar type, int64_t extent)
{
    return target->machine->computes_in_lanes ? fitting_lanes(target, type, extent) : 1;
}

#endif
