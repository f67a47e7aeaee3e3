/* Our side of a race: compiles a source, and times it in turns.
 *
 * usage: time-source SOURCE QUEUED_RUNS [OPTION=VALUE | input=NAME=FILE | tuning=FILE]... */
#include "bench/turns.h"
#include "cli/cli.h"

#include <clconv.h>
#include <string.h>

struct job {
    clconvrt_instance *instance;
    int queued_runs;
};

static void run(void *data)
{
    const struct job *job = data;
    clconvrt_error error;
    for (int i = 0; i < job->queued_runs; i++)
        require(clconvrt_enqueue(job->instance, &error), &error);
    require(clconvrt_wait(job->instance, &error), &error);
}

static void take_argument(clconv_compiler *compiler, struct settings *settings, char *value)
{
    const char *name = strsep(&value, "=");
    bool is_input = !strcmp(name, "input");
    const char *input = is_input ? strsep(&value, "=") : NULL;
    if (!value)
        die(EXIT_USAGE, "'%s' has no value", name);
    clconvrt_error error;
    if (is_input || !strcmp(name, "tuning")) {
        struct bytes file = read_file(value);
        require(is_input ? clconv_bind_file(compiler, input, value, file.data, file.size, &error)
                         : clconv_add_tuning(compiler, value, file.data, file.size, &error),
                &error);
        free(file.data);
        return;
    }
    require(clconv_set_option(compiler, name, value, &error), &error);
    settings->device = !strcmp(name, "device") ? value : settings->device;
    settings->threads = !strcmp(name, "threads") ? strtoul(value, NULL, 10) : settings->threads;
}

static struct session compile_and_open(clconv_compiler *compiler, const char *path,
                                       const struct settings *settings)
{
    clconvrt_error error;
    struct bytes source = read_file(path);
    const void *bytes;
    size_t size;
    clconvrt_plan *plan;
    require(clconv_load(compiler, path, source.data, source.size, &error), &error);
    free(source.data);
    require(clconv_fill_inputs(compiler, 1, &error), &error);
    require(clconv_emit(compiler, CLCONV_PLAN, &bytes, &size, &error), &error);
    require(clconvrt_plan_borrow(bytes, size, &plan, &error), &error);
    struct session session = open_session(plan, 0, settings);
    write_bound_inputs(session, clconv_describe(compiler));
    return session;
}

int main(int argc, char **argv)
{
    if (argc < 3)
        die(EXIT_USAGE, "usage: time-source SOURCE QUEUED_RUNS [OPTION=VALUE]...");
    set_driver_defaults();
    clconv_compiler *compiler = clconv_create();
    struct settings settings = {0};
    char *folder = cache_folder(&settings);
    clconv_set_option(compiler, "cache-folder", folder ? folder : "", NULL);
    free(folder);
    for (int i = 3; i < argc; i++)
        take_argument(compiler, &settings, argv[i]);
    struct session session = compile_and_open(compiler, argv[1], &settings);
    struct job job = {session.instance, (int)strtol(argv[2], NULL, 10)};
    /* A driver may finish building in the first run. */
    run(&job);
    printf("{\"macs\": %llu, \"launches\": %d}\n", (unsigned long long)session.info->macs,
           session.info->launch_count);
    take_turns(run, &job, job.queued_runs);
    close_session(session);
    clconv_destroy(compiler);
    return EXIT_SUCCESS;
}
