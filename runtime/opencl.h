/* The OpenCL driver, opened at run time so that a program still starts on a machine without one. */
#ifndef RUNTIME_OPENCL_H
#define RUNTIME_OPENCL_H

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>

#include "runtime/clconvrt.h"

#define OPENCL_CALLS(X)        \
    X(GetPlatformIDs)          \
    X(GetPlatformInfo)         \
    X(GetDeviceIDs)            \
    X(GetDeviceInfo)           \
    X(CreateContext)           \
    X(RetainContext)           \
    X(ReleaseContext)          \
    X(CreateCommandQueue)      \
    X(RetainCommandQueue)      \
    X(GetCommandQueueInfo)     \
    X(ReleaseCommandQueue)     \
    X(CreateBuffer)            \
    X(CreateImage)             \
    X(RetainMemObject)         \
    X(GetMemObjectInfo)        \
    X(ReleaseMemObject)        \
    X(CreateProgramWithSource) \
    X(CreateProgramWithBinary) \
    X(BuildProgram)            \
    X(GetProgramInfo)          \
    X(GetProgramBuildInfo)     \
    X(ReleaseProgram)          \
    X(CreateKernel)            \
    X(SetKernelArg)            \
    X(GetKernelWorkGroupInfo)  \
    X(ReleaseKernel)           \
    X(EnqueueFillBuffer)       \
    X(EnqueueWriteBuffer)      \
    X(EnqueueReadBuffer)       \
    X(EnqueueMapBuffer)        \
    X(EnqueueUnmapMemObject)   \
    X(EnqueueNDRangeKernel)    \
    X(GetEventInfo)            \
    X(GetEventProfilingInfo)   \
    X(ReleaseEvent)            \
    X(Flush)                   \
    X(Finish)

struct opencl {
#define X(name) __typeof__(cl##name) *name;
    OPENCL_CALLS(X)
#undef X
    /* NULL before OpenCL 2.0. */
    cl_command_queue (*CreateCommandQueueWithProperties)(cl_context, cl_device_id, const cl_ulong *,
                                                         cl_int *);
};

#define NATIVE_ADVICE "--device native runs on the CPU without a driver."

/* The library stays loaded: drivers start threads that outlive their contexts. */
clconvrt_status opencl_open(struct opencl *cl, clconvrt_error *error);

/* OK, or a failure that names what was being done and the driver's code. */
clconvrt_status opencl_check(cl_int code, const char *doing, const char *subject, clconvrt_error *error);

#endif
