#include "passes/machine/target.h"

#include "ir/text.h"

#include <string.h>

#define KIB ((int64_t)1024)

static const struct machine cpu_machine = {
#define COST(name, cpu, gpu) .cycles[COST_##name] = (cpu),
#define FIGURE(type, name, cpu, gpu) .name = (cpu),
#include "passes/machine/figures.h"
};

static const struct machine gpu_machine = {
#define COST(name, cpu, gpu) .cycles[COST_##name] = (gpu),
#define FIGURE(type, name, cpu, gpu) .name = (gpu),
#include "passes/machine/figures.h"
};

/* Later figures replace earlier ones. */
#pragma GCC diagnostic ignored "-Woverride-init"

static const struct machine native_machine = {
#define COST(name, cpu, gpu) .cycles[COST_##name] = (cpu),
#define FIGURE(type, name, cpu, gpu) .name = (cpu),
#include "passes/machine/figures.h"
#define NATIVE(name, value) .name = (value),
#define BARE(name, value)
#include "passes/machine/native_figures.h"
};

static const struct machine bare_machine = {
#define COST(name, cpu, gpu) .cycles[COST_##name] = (cpu),
#define FIGURE(type, name, cpu, gpu) .name = (cpu),
#include "passes/machine/figures.h"
#define NATIVE(name, value) .name = (value),
#define BARE(name, value) .name = (value),
#include "passes/machine/native_figures.h"
};

/* Vector bytes, registers, dot product, and KiB of local memory and of a core's cache. */
#define CPU(vector, registers, dot, local, cache)                                                         \
    &cpu_machine, 4, 1, vector, registers, 1, 16, dot, .local_bytes = (local)*KIB, (cache)*KIB, 32 * KIB, \
                                                       40 * KIB * (cache)
/* Cores, items at once, registers, group size, most groups, dot product, and KiB of a core's cache. */
#define GPU(cores, items, registers, size, groups, dot, cache)                                          \
    &gpu_machine, cores, items, 16, registers, size, groups, dot, .local_bytes = 16 * KIB, (cache)*KIB, \
                                                                  .has_watchdog = true
/* Its local memory is the stack, and all its memory is as near as a cache. Pointers take the other registers.
 */
#define MICROCONTROLLER \
    &bare_machine, 1, 1, 4, 8, 1, 1, DOT_ARM_SDOT, .local_bytes = 4 * KIB, 1024 * KIB, 1024 * KIB, 1024 * KIB
#define VALHALL .warp_items = 16, .multiplies_slowly = true, .chains_addresses = true

static const struct target profiles[] = {
    {"cpu-avx512-vnni", CPU(64, 32, DOT_X86_VNNI, 256, 1024)},
    {"cpu-avx512", CPU(64, 32, DOT_X86_PAIRS, 256, 1024)},
    {"cpu-avx2", CPU(32, 16, DOT_X86_PAIRS, 128, 512)},
    {"cpu-sse", CPU(16, 16, DOT_X86_PAIRS, 128, 256)},
    {"cpu-neon", CPU(16, 32, DOT_ARM_SDOT, 32, 256)},
    /* These two run in order, so they need registers to load ahead into. */
    {"cortex-a53", CPU(16, 29, DOT_NONE, 32, 128)},
    {"cortex-a55", CPU(16, 29, DOT_ARM_SDOT, 32, 128)},
    {"cortex-a76", CPU(16, 32, DOT_ARM_SDOT, 128, 256)},
    {"cortex-m4", MICROCONTROLLER},
    {"cortex-m7", MICROCONTROLLER},
    {"generic-gpu", GPU(16, 32, 14, 64, 256, DOT_OPENCL, 128), .warp_items = 32, .has_fast_local = true},
    {"adreno-740", GPU(6, 256, 14, 128, 96, DOT_OPENCL, 128), .warp_items = 64, .has_fast_local = true},
    {"mali-t860", GPU(4, 8, 7, 32, 128, DOT_NONE, 32), .warp_items = 1, .computes_on_vectors = true},
    {"mali-g52", GPU(2, 16, 13, 32, 64, DOT_OPENCL, 64), .warp_items = 8, .spare_integer_words = 16},
    {"mali-g610", GPU(4, 64, 13, 32, 256, DOT_OPENCL, 128), VALHALL},
    {"mali-g720", GPU(8, 128, 13, 64, 512, DOT_OPENCL, 128), VALHALL},
};

struct target find_target(const char *name)
{
    struct target target = {0};
    for (int i = 0; i < COUNT_OF(profiles); i++)
        target = strcmp(profiles[i].name, name) != 0 ? target : profiles[i];
    /* Every Mali has the least room for arguments that OpenCL's full profile permits. */
    target.argument_bytes = KIB;
    return target;
}

struct target target_named(struct context *cx, const char *name)
{
    if (find_target(name).name)
        return find_target(name);
    struct text names = {cx};
    for (int i = 0; i < COUNT_OF(profiles); i++)
        text_printf(&names, ", %s", profiles[i].name);
    fail(cx, FAULT_INPUT, "unknown target '%s'; the targets: host%s", name, names.bytes);
}

void set_group_size(struct target *target, int size)
{
    target->group_size = size;
    target->machine = size > 1 && !has_items(target) ? &gpu_machine : target->machine;
}

void set_cores(struct target *target, int cores)
{
    target->max_groups = target->max_groups / target->cores * cores;
    target->cores = cores;
}

void make_native(struct target *target)
{
    target->machine = target->machine == &cpu_machine ? &native_machine : target->machine;
    target->is_native = true;
}
