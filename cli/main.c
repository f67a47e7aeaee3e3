#include "cli/profile.h"
#include "cli/progress.h"
#include "cli/report.h"
#include "cli/tuning.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum needs { NEEDS_NOTHING, NEEDS_SOURCE, NEEDS_SEEDED_INPUTS };

static const struct command {
    const char *name;
    int (*perform)(const struct arguments *arguments);
    enum needs needs;
    bool visits_sizes;
} commands[] = {
    {"compile", compile_command, NEEDS_SOURCE},
    {"run", run_command, NEEDS_SOURCE},
    {"check", check_command, NEEDS_SEEDED_INPUTS, true},
    {"bench", profile_command, NEEDS_SEEDED_INPUTS, true},
    {"explain", explain_command, NEEDS_SOURCE, true},
    {"tune", tune_command, NEEDS_SEEDED_INPUTS, true},
    {"report", report_command, NEEDS_NOTHING},
    {"devices", devices_command, NEEDS_NOTHING},
};

static const struct command calibration = {"tune", calibrate_command, NEEDS_NOTHING};

static const struct command *find_command(const char *name)
{
    if (!strcmp(name, "--help") || !strcmp(name, "-h") || !strcmp(name, "help"))
        show_help();
    if (!strcmp(name, "--version")) {
        printf("clconvc %s\n", clconv_version());
        exit(finish(EXIT_SUCCESS));
    }
    for (size_t i = 0; i < sizeof commands / sizeof *commands; i++)
        if (!strcmp(commands[i].name, name))
            return &commands[i];
    die(EXIT_USAGE, "unknown command '%s'; see clconvc --help", name);
}

static void load_source(const struct command *command, struct arguments *arguments)
{
    enum { SEED = 1 };
    if (!arguments->source)
        die(EXIT_USAGE, "%s needs a source; see clconvc --help", command->name);
    /* A check is of the code as it is built today, and most of a search's is never used again. */
    if (command->perform != check_command && command->perform != tune_command)
        use_cache(arguments);
    clconvrt_error error;
    struct bytes file = read_file(arguments->source);
    require(clconv_load(arguments->compiler, arguments->source, file.data, file.size, &error), &error);
    arguments->is_plan = clconvrt_is_plan(file.data, file.size);
    free(file.data);
    if (command->needs == NEEDS_SEEDED_INPUTS)
        require(clconv_fill_inputs(arguments->compiler, SEED, &error), &error);
    if (arguments->tuning && command->perform != tune_command)
        use_tuning(arguments->compiler, arguments->tuning);
    if (arguments->dump) {
        const void *text;
        size_t size;
        require_one_size(arguments, "--dump-after");
        require(clconv_emit(arguments->compiler, CLCONV_DUMP, &text, &size, &error), &error);
        /* With --json, standard output holds one object and nothing else. */
        fwrite(text, 1, size, arguments->settings.json ? stderr : stdout);
    }
}

static void refuse_stray_options(const struct command *command, const struct arguments *arguments)
{
    const struct {
        bool is_given;
        const char *subject;
        const char *takers;
    } options[] = {
        {arguments->budget || arguments->shard, "--budget and --shard are options", "tune"},
        {arguments->calibrates, "--calibrate is an option", "tune"},
        {arguments->top || arguments->labels || arguments->picture.output,
         "--top, --labels and --picture are options", "run"},
        {arguments->boxes || arguments->settings.names_outputs, "--boxes and --named-outputs are options",
         "run"},
        {arguments->html, "--html is an option", "bench"},
        {arguments->emit, "--emit is an option", "compile"},
        {arguments->output, "-o is an option", "compile, merge and report"},
        {arguments->settings.json, "--json is an option", "run, bench, explain and tune"},
        {arguments->dump, "--dump-after is an option", "compile, run, check, bench and explain"},
    };
    for (size_t i = 0; i < sizeof options / sizeof *options; i++)
        if (options[i].is_given && !strstr(options[i].takers, command->name))
            die(EXIT_USAGE, "%s of %s, not of %s", options[i].subject, options[i].takers, command->name);
}

int main(int argc, char **argv)
{
    if (argc < 2)
        die(EXIT_USAGE, "no command; see clconvc --help");
    set_driver_defaults();
    if (!strcmp(argv[1], "merge"))
        return finish(merge_command(argc - 1, argv + 1));
    const struct command *command = find_command(argv[1]);
    struct arguments arguments = parse_arguments(argc - 1, argv + 1);
    refuse_stray_options(command, &arguments);
    if (arguments.calibrates && !arguments.source)
        command = &calibration;
    else if (arguments.calibrates)
        calibrate_command(&arguments);
    if (command->needs != NEEDS_NOTHING && command->perform != tune_command)
        watch_progress(arguments.compiler);
    if (command->needs != NEEDS_NOTHING)
        load_source(command, &arguments);
    int status =
        command->visits_sizes ? at_each_size(&arguments, command->perform) : command->perform(&arguments);
    free(arguments.photo.bytes);
    clconv_destroy(arguments.compiler);
    return finish(status);
}
