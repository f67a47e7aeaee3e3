/* Why no device was found. Loaders and drivers keep their reasons to themselves, so these look for them, and
 * add a line for each to the error's message. */
#ifndef RUNTIME_DIAGNOSIS_H
#define RUNTIME_DIAGNOSIS_H

#include "runtime/clconvrt.h"

#define POCL_PLATFORM "Portable Computing Language"

/* For a loader without a platform: each driver that is registered with it, and why that does not load. */
void diagnose_loader(clconvrt_error *error);
/* For a platform without a device. */
void diagnose_platform(const char *name, int code, clconvrt_error *error);

#endif
