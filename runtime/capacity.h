/* Holds a plan against a device's limits. Past one, a driver may refuse, crash or compute something else. */
#ifndef RUNTIME_CAPACITY_H
#define RUNTIME_CAPACITY_H

#include "runtime/device.h"
#include "runtime/plan.h"

/* The arguments and the buffers, which are known before the program is built. */
clconvrt_status check_plan_limits(const clconvrt_plan *plan, const clconvrt_device *device,
                                  clconvrt_error *error);
clconvrt_status check_buffer_limit(const clconvrt_plan *plan, const clconvrt_device *device, uint32_t buffer,
                                   clconvrt_error *error);
/* The local memory of a launch's kernel, which only the driver can count. */
clconvrt_status check_kernel_limits(const clconvrt_plan *plan, const clconvrt_device *device, uint32_t launch,
                                    cl_kernel kernel, clconvrt_error *error);

clconvrt_status check_features(const clconvrt_plan *plan, const clconvrt_device *device,
                               clconvrt_error *error);

#endif
