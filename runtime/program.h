#ifndef RUNTIME_PROGRAM_H
#define RUNTIME_PROGRAM_H

#include "runtime/device.h"
#include "runtime/plan.h"

/* Builds the plan's code, or takes it from `cache_folder`, which may be NULL. The caller releases
 * `*program` if it is set, even after a failure. */
clconvrt_status build_program(const clconvrt_plan *plan, const clconvrt_device *device,
                              const char *cache_folder, cl_program *program, clconvrt_error *error);

#endif
