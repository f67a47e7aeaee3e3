#ifndef RUNTIME_ERROR_H
#define RUNTIME_ERROR_H

#include "runtime/clconvrt.h"

void describe_error(clconvrt_error *error, clconvrt_status status, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
/* Continues the message. */
void add_to_error(clconvrt_error *error, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* Fills `error`, if there is one, and gives `status`. */
#define report(error, status, ...) (describe_error(error, status, __VA_ARGS__), status)
#define report_no_memory(error) report(error, CLCONVRT_NO_MEMORY, "out of memory")

#endif
