#include "cli/common.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static size_t thread_count(const char *text)
{
    char *end;
    long count = strtol(text, &end, 10);
    if (*end || count < 1)
        die(EXIT_USAGE, "expected a number from 1 for threads, found '%s'", text);
    return (size_t)count;
}

void take_setting(struct settings *settings, int option, char **argv)
{
    switch (option) {
    case ':':
        die(EXIT_USAGE, "no value after '%s'; see %s --help", argv[optind - 1],
            program_invocation_short_name);
    case '?':
        /* Within a word of several letters, getopt has not yet moved past it. */
        if (optopt > 0 && optopt < INPUT)
            die(EXIT_USAGE, "unknown option '-%c'; see %s --help", optopt, program_invocation_short_name);
        die(EXIT_USAGE, "unknown option '%s'; see %s --help", argv[optind - 1],
            program_invocation_short_name);
    case OUTPUT_DIR: settings->output_dir = optarg; break;
    case DEVICE: settings->device = optarg; break;
    case PREPARE:
        if (settings->prepared)
            die(EXIT_USAGE, "give --prepare once, with commas between the names");
        settings->prepared = optarg;
        break;
    case THREADS: settings->threads = thread_count(optarg); break;
    case JSON: settings->json = true; break;
    case KERNELS: settings->time_launches = true; break;
    case NO_CACHE: settings->no_cache = true; break;
    case NAMED_OUTPUTS: settings->names_outputs = true; break;
    default: break;
    }
}

void announce_size(const struct settings *settings, const char *size_name)
{
    if (!*size_name || settings->json)
        return;
    printf("%ssize %s\n", settings->turn.position ? "\n" : "", size_name);
    fflush(stdout);
}

const char *split_input(const char *text, char **name)
{
    /* A file's own name may hold '='. */
    const char *equals = access(text, F_OK) ? strchr(text, '=') : NULL;
    *name = equals ? string_printf("%.*s", (int)(equals - text), text) : NULL;
    return equals ? equals + 1 : text;
}
