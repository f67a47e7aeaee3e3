#include "runtime/error.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

void describe_error(clconvrt_error *error, clconvrt_status status, const char *format, ...)
{
    if (!error)
        return;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(error->message, sizeof error->message, format, arguments);
    va_end(arguments);
    error->status = status;
}

void add_to_error(clconvrt_error *error, const char *format, ...)
{
    if (!error)
        return;
    size_t used = strlen(error->message);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(error->message + used, sizeof error->message - used, format, arguments);
    va_end(arguments);
}
