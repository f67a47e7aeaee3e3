#ifndef RUNTIME_DEVICE_H
#define RUNTIME_DEVICE_H

#include "runtime/opencl.h"

#include <stdbool.h>

struct clconvrt_device {
    struct opencl cl;
    cl_device_id id;
    cl_context context;
    bool exact_division;
    clconvrt_device_info info; /* owns its strings */
};

/* `name` need not end after `length`. */
bool device_has_extension(const clconvrt_device *device, const char *name, size_t length);

#endif
