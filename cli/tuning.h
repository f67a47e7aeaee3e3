/* The commands that make and use tuning files. */
#ifndef CLI_TUNING_H
#define CLI_TUNING_H

#include "cli/cli.h"

/* Gives the compiler the records of a file. */
void use_tuning(clconv_compiler *compiler, const char *path);

int calibrate_command(const struct arguments *arguments);
int tune_command(const struct arguments *arguments);
/* It has no source, and so takes its own words; `argv[0]` is the command. */
int merge_command(int argc, char **argv);

#endif
