#ifndef CLI_REPORT_H
#define CLI_REPORT_H

#include "cli/cli.h"

/* Checks and times a fixed set of layers, for a bug report. It fails only after it has tried them all. */
int report_command(const struct arguments *arguments);

#endif
