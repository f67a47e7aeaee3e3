/* Asks a device which target it gets. */
#include "lib/driver/compiler.h"

#include <math.h>
#include <stdio.h>
#include <string.h>
#include <sys/auxv.h>
#include <unistd.h>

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

/* Names run from "Mali-T860" to "Mali-G610 MC4 (Panfrost)", "Mali G52" and "Immortalis-G715". */
static const char *gpu_profile(const char *name)
{
    const char *brand = strcasestr(name, "mali") ? strcasestr(name, "mali") : strcasestr(name, "immortalis");
    /* Mesa calls an Adreno 740 "FD740". */
    if (!brand)
        return strcasestr(name, "adreno") || (!strncmp(name, "FD", 2) && strspn(name + 2, "0123456789"))
                   ? "adreno-740"
                   : "generic-gpu";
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

static const char *profile_for(const clconvrt_device_info *device)
{
    if (!device->is_cpu)
        return gpu_profile(device->name);
        /* OpenCL tells neither registers nor instructions, but a CPU device is the machine that we run on. */
#if defined(__x86_64__) || defined(__i386__)
    if (device->float_lanes >= 16)
        return __builtin_cpu_supports("avx512vnni") ? "cpu-avx512-vnni" : "cpu-avx512";
    return device->float_lanes >= 8 ? "cpu-avx2" : "cpu-sse";
#elif defined(__aarch64__)
    /* An OpenCL driver finds the dot product for itself. */
    return !device->is_native                    ? "cpu-neon"
           : getauxval(AT_HWCAP) & HWCAP_ASIMDDP ? "cortex-a76"
                                                 : "cortex-a53";
#else
    return "cpu-neon";
#endif
}

/* OpenCL tells the size of one cache, and not of which. But a CPU device is the machine that we run on. */
static void ask_for_caches(struct target *target)
{
    const int levels[] = {_SC_LEVEL1_DCACHE_SIZE, _SC_LEVEL2_CACHE_SIZE, _SC_LEVEL3_CACHE_SIZE};
    int64_t *sizes[] = {&target->first_cache_bytes, &target->cache_bytes, &target->shared_cache_bytes};
    /* Rounded down to a power of two, as the sizes were to which the model's shares are fitted. */
    for (int i = 0; i < COUNT_OF(levels); i++)
        if (sysconf(levels[i]) > 0)
            *sizes[i] = (int64_t)1 << ilogb((double)sysconf(levels[i]));
    /* Its local memory is plain memory that stays in the cache, so all that it offers is welcome. */
    target->local_bytes = target->cache_bytes / 2;
}

/* The nearest profile, with the device's own cores and limits. */
static struct target target_of(const clconvrt_device_info *device)
{
    struct target target = find_target(profile_for(device));
    if (device->is_cpu)
        ask_for_caches(&target);
    if (device->argument_bytes)
        target.argument_bytes = min64(target.argument_bytes, (int64_t)device->argument_bytes);
    set_cores(&target, (int)max64(1, device->compute_units));
    target.group_size = (int)max64(1, min64(target.group_size, (int64_t)device->max_group_size));
    target.local_bytes = min64((int64_t)device->local_bytes / 2, target.local_bytes);
    target.multiplies_slowly = target.multiplies_slowly && strstr(device->extensions, "integer_dot_product");
    target.has_64_bit_atomics =
        device->is_native || (strstr(device->extensions, "cl_khr_int64_base_atomics") &&
                              strstr(device->extensions, "cl_khr_int64_extended_atomics"));
    return target;
}

const char *clconv_target_of(const clconvrt_device_info *device)
{
    return target_of(device).name;
}

/* A tuning file holds only valid UTF-8, and a driver's words may be any bytes. */
static const char *printable(struct context *cx, const char *words)
{
    char *copy = format(cx, "%s", words);
    for (char *at = copy; *at; at++)
        if (*at < ' ' || *at > '~')
            *at = '?';
    return copy;
}

struct target identify_device(clconv_compiler *compiler)
{
    struct context *cx = &compiler->cx;
    if (compiler->device && !strcmp(compiler->device, "reference"))
        fail(cx, FAULT_INPUT, "the reference runs no kernels: name an OpenCL device, or a target");
    clconvrt_device *device;
    clconvrt_error error;
    require_runtime(cx, clconvrt_device_open(compiler->device, &device, &error), &error);
    const clconvrt_device_info *info = clconvrt_device_describe(device);
    struct target target = target_of(info);
    char name[256];
    char driver[256];
    snprintf(name, sizeof name, info->is_native ? "%.200s, %d native threads" : "%.200s, %d units",
             info->name, info->is_native && compiler->threads ? (int)compiler->threads : info->compute_units);
    snprintf(driver, sizeof driver, "%s %s", info->platform, info->driver);
    clconvrt_device_close(device);
    compiler->device_name = printable(cx, name);
    compiler->driver_name = printable(cx, driver);
    return target;
}

bool wants_native(const clconv_compiler *compiler)
{
    return compiler->device && !strcmp(compiler->device, CLCONVRT_NATIVE);
}

void require_native(clconv_compiler *compiler)
{
    if (!wants_native(compiler) && (compiler->device || has_compiled(compiler)))
        fail(&compiler->cx, FAULT_INPUT, "machine code is made for the device 'native', and %s",
             compiler->device ? "another is named" : "this source has been compiled for OpenCL already");
    compiler->device = CLCONVRT_NATIVE;
}

struct target resolve_target(clconv_compiler *compiler)
{
    struct context *cx = &compiler->cx;
    struct target target = compiler->target ? target_named(cx, compiler->target) : identify_device(compiler);
    if (!wants_native(compiler))
        return target;
    if (!find_processor(target.name))
        fail(cx, FAULT_INPUT, "native code is for a CPU, and the target %s is a GPU", target.name);
    make_native(&target);
    if (compiler->threads)
        set_cores(&target, (int)compiler->threads);
    return target;
}
