/* Asks a device which target it gets. */
#include "lib/driver/compiler.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static struct target target_of(const clconvrt_device_info *info)
{
    struct device_facts facts = {info->name,
                                 info->is_cpu,
                                 info->compute_units,
                                 info->float_lanes,
                                 (int64_t)info->max_group_size,
                                 (int64_t)info->local_bytes,
                                 info->extensions,
                                 (int64_t)info->argument_bytes};
    /* OpenCL tells the size of one cache, and not of which. But a CPU device is the machine that we run on.
     */
    const int levels[] = {_SC_LEVEL1_DCACHE_SIZE, _SC_LEVEL2_CACHE_SIZE, _SC_LEVEL3_CACHE_SIZE};
    for (int i = 0; info->is_cpu && i < COUNT_OF(levels) && !getenv("NOCACHE"); i++)
        facts.cache_bytes[i] = sysconf(levels[i]);
    return target_for_device(&facts);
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
    snprintf(name, sizeof name, "%.200s, %d units", info->name, info->compute_units);
    snprintf(driver, sizeof driver, "%s %s", info->platform, info->driver);
    clconvrt_device_close(device);
    compiler->device_name = printable(cx, name);
    compiler->driver_name = printable(cx, driver);
    return target;
}

struct target resolve_target(clconv_compiler *compiler)
{
    return compiler->target ? target_named(&compiler->cx, compiler->target) : identify_device(compiler);
}
