#include "cli/common.h"

#include <stdlib.h>
#include <string.h>

void set_driver_defaults(void)
{
    /* PoCL's threads run small kernels much faster when each stays on its core. */
    setenv("POCL_AFFINITY", "1", 0);
    /* PoCL 7 would put barriers of its own in inner loops, and it aborts on some kernels if it does. */
    setenv("POCL_FORCE_PARALLEL_OUTER_LOOP", "0", 0);
}

/* The XDG standard ignores relative paths. */
char *cache_folder(const struct settings *settings)
{
    if (settings->no_cache)
        return NULL;
    const char *base = getenv("XDG_CACHE_HOME");
    if (base && *base == '/')
        return string_printf("%s/clconv", base);
    const char *home = getenv("HOME");
    return home && *home ? string_printf("%s/.cache/clconv", home) : NULL;
}

int find_input(const clconvrt_plan_info *info, const char *name, size_t length)
{
    for (int i = 0; i < info->input_count; i++)
        if (strlen(info->inputs[i].name) == length && !memcmp(info->inputs[i].name, name, length))
            return i;
    die(EXIT_USAGE, "the plan takes no input '%.*s' at run time", (int)length, name);
}

struct session open_session(clconvrt_plan *plan, int size, const struct settings *settings)
{
    const clconvrt_plan *sized = clconvrt_plan_at_size(plan, size);
    struct session session = {plan, clconvrt_plan_describe(sized)};
    clconvrt_error error;
    const char *device = !settings->device && session.info->is_native ? CLCONVRT_NATIVE : settings->device;
    require(clconvrt_device_open(device, &session.device, &error), &error);
    if (settings->threads && !clconvrt_device_describe(session.device)->is_native)
        die(EXIT_USAGE, "--threads needs --device native; an OpenCL driver has threads of its own");
    char *folder = cache_folder(settings);
    clconvrt_options options = CLCONVRT_OPTIONS_INIT;
    options.guard_buffers = settings->guard_buffers;
    options.time_launches = settings->time_launches;
    options.cache_folder = folder;
    options.threads = settings->threads;
    clconvrt_status status =
        clconvrt_instance_create(sized, session.device, &options, &session.instance, &error);
    free(folder);
    require(status, &error);
    for (const char *name = settings->prepared; name && *name; name += strspn(name, ",")) {
        size_t length = strcspn(name, ",");
        require(clconvrt_prepare_input(session.instance, find_input(session.info, name, length), &error),
                &error);
        name += length;
    }
    return session;
}

void close_session(struct session session)
{
    clconvrt_instance_free(session.instance);
    clconvrt_device_close(session.device);
    clconvrt_plan_free(session.plan);
}

void **allocate_values(const clconvrt_tensor *tensors, int count)
{
    void **values = allocate((size_t)count, sizeof *values);
    for (int i = 0; i < count; i++)
        values[i] = allocate(clconvrt_tensor_bytes(&tensors[i]), 1);
    return values;
}

void free_values(void **values, int count)
{
    for (int i = 0; i < count; i++)
        free(values[i]);
    free(values);
}

static void warn_of_overflow(struct session session, const bool *flags)
{
    const char *named = "";
    for (int i = 0; i < session.info->launch_count; i++) {
        clconvrt_launch_info launch;
        if (!flags[i] || clconvrt_describe_launch(session.instance, i, &launch, NULL) ||
            !strcmp(launch.name, named))
            continue;
        named = launch.name;
        print_warning(
            "half precision overflowed in layer '%s', so the results may be wrong; --keep-f32 keeps a "
            "layer in f32",
            named);
    }
}

static bool watches_overflow(const clconvrt_plan_info *info)
{
    const clconvrt_tensor *last = &info->outputs[info->output_count - 1];
    return !strcmp(last->name, CLCONVRT_OVERFLOW_OUTPUT) && last->type == CLCONVRT_BOOL &&
           clconvrt_tensor_bytes(last) == (size_t)info->launch_count;
}

void **run_once(struct session session)
{
    const clconvrt_plan_info *info = session.info;
    void **outputs = allocate_values(info->outputs, info->output_count);
    clconvrt_error error;
    require(clconvrt_enqueue(session.instance, &error), &error);
    for (int i = 0; i < info->output_count; i++)
        require(clconvrt_read_output(session.instance, i, outputs[i],
                                     clconvrt_tensor_bytes(&info->outputs[i]), &error),
                &error);
    if (watches_overflow(info))
        warn_of_overflow(session, outputs[info->output_count - 1]);
    return outputs;
}
