#include "cli/tuning.h"

#include <errno.h>
#include <math.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static volatile sig_atomic_t interruption;

static void add_file(clconv_compiler *compiler, const char *path)
{
    struct bytes file = read_file(path);
    clconvrt_error error;
    require(clconv_add_tuning(compiler, path, file.data, file.size, &error), &error);
    free(file.data);
}

void use_tuning(clconv_compiler *compiler, const char *path)
{
    add_file(compiler, path);
}

static double parse_budget(const char *text)
{
    char *end;
    double seconds = strtod(text, &end);
    if (end == text || *end || !(seconds > 0) || isinf(seconds))
        die(EXIT_USAGE, "expected a positive number of seconds for --budget, found '%s'", text);
    return seconds;
}

static void parse_shard(const char *text, clconv_tune_options *options)
{
    enum { MOST_SHARDS = 1000000 };
    char *end;
    long shard = strtol(text, &end, 10);
    long count = *end == '/' ? strtol(end + 1, &end, 10) : 0;
    if (*end || *text == '/' || shard < 0 || shard > count || count < 1 || count > MOST_SHARDS)
        die(EXIT_USAGE, "expected I/N with I from 1 to N for --shard, found '%s'", text);
    /* Some job runners count from 0, and others from 1. */
    options->shard = (int)(shard % count);
    options->shard_count = (int)count;
}

static void note_interruption(int signal)
{
    interruption = signal;
}

static int show_progress(void *has_answered, const char *line)
{
    if (interruption && !*(bool *)has_answered) {
        fputs("interrupted: saving what has been found; interrupt again to stop at once\n", stderr);
        *(bool *)has_answered = true;
        signal(SIGINT, SIG_DFL);
        signal(SIGTERM, SIG_DFL);
    }
    if (line)
        fprintf(stderr, "%s\n", line);
    return interruption;
}

static void print_summary(const struct arguments *arguments, const clconv_tune_summary *summary)
{
    if (arguments->settings.json) {
        printf("{\n  \"speedup\": %.4f,\n  \"timed\": %d,\n  \"rejected\": %d,\n  \"records\": %d,\n"
               "  \"complete\": %s,\n  \"seconds\": %.1f",
               summary->speedup, summary->timed, summary->rejected, summary->records,
               summary->is_complete ? "true" : "false", summary->seconds);
        /* No other size follows an interruption. */
        struct settings settings = arguments->settings;
        settings.turn.count = interruption ? 0 : settings.turn.count;
        close_report_json(&settings, clconv_describe(arguments->compiler)->size_name);
        return;
    }
    printf("%.3fx as fast as the default; %d candidates timed and %d rejected in %.0f s; %d records in %s\n",
           summary->speedup, summary->timed, summary->rejected, summary->seconds, summary->records,
           arguments->tuning);
    if (!summary->timed && !summary->is_complete && !interruption)
        fputs("The budget ran out before a candidate was timed; give a larger --budget.\n", stderr);
}

static void require_file_and_device(const struct arguments *arguments)
{
    if (!arguments->tuning)
        die(EXIT_USAGE, "tune needs --tuning FILE, to keep what it finds");
    if (wants_reference(arguments))
        die(EXIT_USAGE, "tune times an OpenCL device, and the reference is not one");
}

int calibrate_command(const struct arguments *arguments)
{
    require_file_and_device(arguments);
    const clconv_rates *rates;
    clconvrt_error error;
    require(clconv_calibrate(arguments->compiler, arguments->tuning, &rates, &error), &error);
    /* Before a search, standard output is left to its summary. */
    if (arguments->settings.json && !arguments->source)
        printf("{\n  \"launch_seconds\": %.4g,\n  \"float_products\": %.4g,\n  \"byte_products\": %.4g,\n"
               "  \"memory_bytes\": %.4g\n}\n",
               rates->launch_seconds, rates->float_products, rates->byte_products, rates->memory_bytes);
    else
        fprintf(arguments->source ? stderr : stdout,
                "a launch takes %.1f us; each second, %.1f G products of f32 or %.1f G of bytes, and %.1f GB "
                "of memory\n",
                rates->launch_seconds * 1e6, rates->float_products / 1e9, rates->byte_products / 1e9,
                rates->memory_bytes / 1e9);
    return EXIT_SUCCESS;
}

int tune_command(const struct arguments *arguments)
{
    require_file_and_device(arguments);
    bool has_answered = false;
    clconv_tune_options options = {sizeof options, arguments->tuning, .progress = show_progress,
                                   .data = &has_answered};
    options.budget = (arguments->budget ? parse_budget(arguments->budget) : CLCONV_DEFAULT_BUDGET) /
                     arguments->settings.turn.count;
    if (arguments->shard)
        parse_shard(arguments->shard, &options);
    struct sigaction action = {.sa_handler = note_interruption, .sa_flags = SA_RESTART};
    sigaction(SIGINT, &action, NULL);
    sigaction(SIGTERM, &action, NULL);
    const clconv_tune_summary *summary;
    clconvrt_error error;
    require(clconv_tune(arguments->compiler, &options, &summary, &error), &error);
    print_summary(arguments, summary);
    /* A shell or a job runner has to see that the job did not run to its end. */
    if (interruption) {
        finish(EXIT_SUCCESS);
        signal(interruption, SIG_DFL);
        raise(interruption);
    }
    return EXIT_SUCCESS;
}

int merge_command(int argc, char **argv)
{
    static const struct option options[] = {{"help", no_argument, NULL, 'h'}, {0}};
    struct settings unused = {0};
    const char *output = NULL;
    for (int option; (option = getopt_long(argc, argv, ":ho:", options, NULL)) != -1;) {
        take_setting(&unused, option, argv);
        if (option == 'h')
            show_help();
        output = optarg;
    }
    if (!output || optind == argc)
        die(EXIT_USAGE, "merge needs tuning files, and -o OUT");
    clconv_compiler *compiler = new_compiler();
    int warnings = 0;
    clconv_set_warning(compiler, pass_on_warning, &warnings);
    for (int i = optind; i < argc; i++)
        add_file(compiler, argv[i]);
    clconvrt_error error;
    require(clconv_save_tuning(compiler, output, &error), &error);
    clconv_destroy(compiler);
    if (warnings)
        die(EXIT_USAGE, "%s has the sound records, but the others were left out; keep their files", output);
    return EXIT_SUCCESS;
}
