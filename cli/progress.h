/* One line of status on a terminal, which the next message replaces. Off a terminal nothing is shown. */
#ifndef CLI_PROGRESS_H
#define CLI_PROGRESS_H

#include <clconv.h>

/* Shows the compiler's steps. Call it before anything is written to standard error. */
void watch_progress(clconv_compiler *compiler);
/* NULL clears the line. */
void show_status(const char *text);

#endif
