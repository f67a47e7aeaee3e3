#include "passes/machine/target.h"

#include "ir/text.h"

#include <stdio.h>
#include <string.h>

#define KIB ((int64_t)1024)

/* Vector bytes, registers, dot product, and KiB of local memory and of a core's cache. */
#define CPU(vector, registers, dot, local, cache) \
    &cpu_machine, 4, 1, vector, registers, 1, 16, dot, (local)*KIB, (cache)*KIB, 32 * KIB, 20 * KIB *(cache)
/* Cores, items at once, registers, group size, most groups, dot product, and KiB of a core's cache. */
#define GPU(cores, items, registers, size, groups, dot, cache) \
    &gpu_machine, cores, items, 16, registers, size, groups, dot, 16 * KIB, (cache)*KIB, .has_watchdog = true

static const struct target profiles[] = {
    {"cpu-avx512-vnni", CPU(64, 32, DOT_X86_VNNI, 256, 1024)},
    {"cpu-avx512", CPU(64, 32, DOT_X86_PAIRS, 256, 1024)},
    {"cpu-avx2", CPU(32, 16, DOT_X86_PAIRS, 128, 512)},
    {"cpu-sse", CPU(16, 16, DOT_X86_PAIRS, 128, 256)},
    {"cpu-neon", CPU(16, 32, DOT_ARM_SDOT, 32, 256)},
    {"generic-gpu", GPU(16, 32, 14, 64, 256, DOT_OPENCL, 128), .has_fast_local = true},
    {"mali-t860", GPU(4, 8, 7, 32, 128, DOT_NONE, 32), .computes_on_vectors = true},
    {"mali-g52", GPU(2, 16, 13, 32, 64, DOT_OPENCL, 64)},
    {"mali-g610", GPU(4, 64, 13, 32, 256, DOT_OPENCL, 128)},
    {"mali-g720", GPU(8, 128, 13, 64, 512, DOT_OPENCL, 128)},
};

/* Each profile stands for an architecture: Midgard, Bifrost, Valhall and the 5th generation. */
static const struct {
    const char *profile;
    const char *models;
} mali_families[] = {
    {"mali-t860", " T600 T604 T620 T622 T624 T628 T658 T678 T720 T760 T820 T830 T860 T880 "},
    {"mali-g52", " G31 G51 G52 G71 G72 G76 "},
    /* The first driver for the RK3588 calls its G610 by a code name. */
    {"mali-g610", " G57 G68 G77 G78 G310 G510 G610 G710 G615 G715 LODX "},
    {"mali-g720", " G620 G720 G625 G725 G925 G1 "},
};

static const struct target *find_profile(const char *name)
{
    for (int i = 0; i < COUNT_OF(profiles); i++)
        if (!strcmp(profiles[i].name, name))
            return &profiles[i];
    return NULL;
}

/* Every Mali has the least room for arguments that OpenCL's full profile permits. */
static struct target with_common_limits(const struct target *profile)
{
    struct target target = *profile;
    target.argument_bytes = KIB;
    return target;
}

struct target target_named(struct context *cx, const char *name)
{
    if (find_profile(name))
        return with_common_limits(find_profile(name));
    struct text names = {cx};
    for (int i = 0; i < COUNT_OF(profiles); i++)
        text_printf(&names, ", %s", profiles[i].name);
    fail(cx, FAULT_INPUT, "unknown target '%s'; the targets: host%s", name, names.bytes);
}

/* Names run from "Mali-T860" to "Mali-G610 MC4 (Panfrost)", "Mali G52" and "Immortalis-G715". */
static const char *gpu_profile(const char *name)
{
    const char *brand = strcasestr(name, "mali") ? strcasestr(name, "mali") : strcasestr(name, "immortalis");
    if (!brand)
        return "generic-gpu";
    const char *model = brand + strcspn(brand, "- ");
    model += strspn(model, "- ");
    int digits = *model ? (int)strspn(model + 1, "0123456789") : 0;
    char word[16];
    snprintf(word, sizeof word, " %.*s ", digits ? digits + 1 : (int)strcspn(model, "- "), model);
    for (int i = 0; i < COUNT_OF(mali_families); i++)
        if (strcasestr(mali_families[i].models, word))
            return mali_families[i].profile;
    /* A model that is not listed is most likely newer than the list. */
    return mali_families[digits && *model == 'T' ? 0 : COUNT_OF(mali_families) - 1].profile;
}

static const char *profile_for(const struct device_facts *device)
{
    if (!device->is_cpu)
        return gpu_profile(device->name);
        /* OpenCL tells neither registers nor instructions, but a CPU device is the machine that we run on. */
#if defined(__x86_64__) || defined(__i386__)
    if (device->float_lanes >= 16)
        return __builtin_cpu_supports("avx512vnni") ? "cpu-avx512-vnni" : "cpu-avx512";
    return device->float_lanes >= 8 ? "cpu-avx2" : "cpu-sse";
#else
    return "cpu-neon";
#endif
}

struct target target_for_device(const struct device_facts *device)
{
    struct target target = with_common_limits(find_profile(profile_for(device)));
    if (device->argument_bytes)
        target.argument_bytes = min64(target.argument_bytes, device->argument_bytes);
    int groups_per_core = target.max_groups / target.cores;
    target.cores = (int)max64(1, device->compute_units);
    target.max_groups = groups_per_core * target.cores;
    target.group_size = (int)max64(1, min64(target.group_size, device->max_group_size));
    int64_t *caches[] = {&target.first_cache_bytes, &target.cache_bytes, &target.shared_cache_bytes};
    for (int level = 0; level < COUNT_OF(caches); level++)
        *caches[level] = device->cache_bytes[level] > 0 ? device->cache_bytes[level] : *caches[level];
    /* A CPU's local memory is plain memory that stays in its cache, so all that it offers is welcome. */
    target.local_bytes = min64(device->local_bytes / 2,
                               target.machine->caches_blocks ? target.cache_bytes / 2 : target.local_bytes);
    target.has_64_bit_atomics = strstr(device->extensions, "cl_khr_int64_base_atomics") &&
                                strstr(device->extensions, "cl_khr_int64_extended_atomics");
    return target;
}

void set_group_size(struct target *target, int size)
{
    target->group_size = size;
    target->machine = size > 1 ? &gpu_machine : target->machine;
}
