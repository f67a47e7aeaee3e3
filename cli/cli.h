/* What the parts of the `clconvc` command share. On a failure they print the cause and exit. */
#ifndef CLI_CLI_H
#define CLI_CLI_H

#include "cli/common.h"

#include <clconv.h>

struct arguments {
    clconv_compiler *compiler; /* has been given the options and inputs */
    const char *source;
    const char *output;
    const char *emit;
    const char *tuning;
    const char *budget;
    const char *shard;
    const char *html;
    struct settings settings;
    bool dump;
};

/* arguments.c: `argv[0]` is the command. */
struct arguments parse_arguments(int argc, char **argv);
_Noreturn void show_help(void);

/* deploy.c */
/* The compiler's plan on a device, with its inputs written. */
struct session deploy(const struct arguments *arguments, bool guard_buffers);
bool wants_reference(const struct arguments *arguments);
void **evaluate_reference(const struct arguments *arguments);
/* On the chosen device, or on the reference. */
void **compute_outputs(const struct arguments *arguments, bool guard_buffers);

/* The commands return the exit status. */
int compile_command(const struct arguments *arguments);
int run_command(const struct arguments *arguments);
int check_command(const struct arguments *arguments);
int bench_command(const struct arguments *arguments);
int explain_command(const struct arguments *arguments);
int devices_command(const struct arguments *arguments);

#endif
