/* Failure and memory, for a command that may simply exit. */
#include "cli/common.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

void die(int status, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    fprintf(stderr, "%s: ", program_invocation_short_name);
    vfprintf(stderr, format, arguments);
    fputc('\n', stderr);
    va_end(arguments);
    exit(status);
}

void print_warning(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    fprintf(stderr, "%s: warning: ", program_invocation_short_name);
    vfprintf(stderr, format, arguments);
    fputc('\n', stderr);
    va_end(arguments);
}

void require(clconvrt_status status, const clconvrt_error *error)
{
    if (status)
        die(status > CLCONVRT_DEVICE_FAILURE ? EXIT_UNSUPPORTED : (int)status, "%s", error->message);
}

void *allocate(size_t count, size_t size)
{
    void *block = calloc(count ? count : 1, size);
    if (!block)
        die(EXIT_UNSUPPORTED, "out of memory: cannot allocate %zu items of %zu bytes", count, size);
    return block;
}

char *string_printf(const char *format, ...)
{
    char *string;
    va_list arguments;
    va_start(arguments, format);
    int length = vasprintf(&string, format, arguments);
    va_end(arguments);
    if (length < 0)
        die(EXIT_UNSUPPORTED, "out of memory");
    return string;
}

int finish(int status)
{
    if (fflush(stdout) || ferror(stdout))
        die(EXIT_USAGE, "cannot write to standard output: %s", strerror(errno));
    return status;
}
