#include "cli/progress.h"

#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static bool on_terminal(void)
{
    const char *terminal = getenv("TERM");
    return isatty(STDERR_FILENO) && terminal && strcmp(terminal, "dumb") != 0;
}

/* The code that erases the line waits in the buffer, and so goes out ahead of whatever is written next. */
void show_status(const char *text)
{
    if (!on_terminal())
        return;
    if (text)
        fprintf(stderr, "clconvc: %s\r", text);
    fflush(stderr);
    if (text)
        fputs("\033[K", stderr);
}

static void show_step(void *data, const char *step, int done, int total)
{
    (void)data;
    char text[64];
    if (step)
        snprintf(text, sizeof text, "compiling, step %d of %d: %s", done + 1, total, step);
    show_status(step ? text : NULL);
}

void watch_progress(clconv_compiler *compiler)
{
    if (!on_terminal())
        return;
    setvbuf(stderr, NULL, _IOLBF, BUFSIZ);
    clconv_set_progress(compiler, show_step, NULL);
}
