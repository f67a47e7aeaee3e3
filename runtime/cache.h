/* Built programs, kept in a folder. The cache only saves time, so nothing that goes wrong in it is an error.
 */
#ifndef RUNTIME_CACHE_H
#define RUNTIME_CACHE_H

#include "runtime/device.h"

/* A built program, or NULL if its entry is missing, damaged or refused by the driver. */
cl_program cache_load(const char *folder, const clconvrt_device *device, const char *source);
void cache_store(const char *folder, const clconvrt_device *device, const char *source, cl_program program);

#endif
