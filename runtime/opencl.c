#include "runtime/opencl.h"

#include "runtime/error.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

static const char *const libraries[] = {"libOpenCL.so.1", "libOpenCL.so", "libGLES_mali.so", "libmali.so"};

static clconvrt_status open_library(void **library, clconvrt_error *error)
{
    const char *chosen = getenv("CLCONV_OPENCL_LIBRARY");
    if (chosen && *chosen) {
        *library = dlopen(chosen, RTLD_NOW | RTLD_LOCAL);
        return *library ? CLCONVRT_OK
                        : report(error, CLCONVRT_DEVICE_FAILURE,
                                 "no OpenCL driver at CLCONV_OPENCL_LIBRARY: %s", dlerror());
    }
    for (size_t i = 0; i < sizeof libraries / sizeof *libraries; i++) {
        *library = dlopen(libraries[i], RTLD_NOW | RTLD_LOCAL);
        if (*library)
            return CLCONVRT_OK;
    }
    return report(error, CLCONVRT_DEVICE_FAILURE,
                  "no OpenCL driver: cannot load %s or a vendor's library. Install your GPU's driver, or "
                  "pocl-opencl-icd to use the CPU",
                  libraries[0]);
}

clconvrt_status opencl_open(struct opencl *cl, clconvrt_error *error)
{
#define X(name) "cl" #name "\0"
    const char *name = OPENCL_CALLS(X);
#undef X
    void *library;
    clconvrt_status status = open_library(&library, error);
    for (char *member = (char *)cl; !status && *name; name += strlen(name) + 1, member += sizeof(void *)) {
        void *call = dlsym(library, name);
        if (!call)
            return report(error, CLCONVRT_DEVICE_FAILURE, "the OpenCL driver lacks %s: OpenCL 1.2 is needed",
                          name);
        memcpy(member, &call, sizeof call);
    }
    return status;
}

static const char *meaning_of(cl_int code)
{
    switch (code) {
    case CL_DEVICE_NOT_AVAILABLE: return "the device is not available";
    case CL_COMPILER_NOT_AVAILABLE: return "the driver has no compiler";
    case CL_MEM_OBJECT_ALLOCATION_FAILURE: return "the device is out of memory";
    case CL_OUT_OF_RESOURCES: return "the device is out of resources";
    case CL_OUT_OF_HOST_MEMORY: return "the driver is out of memory";
    case CL_INVALID_BUFFER_SIZE: return "the buffer is larger than the device allows";
    case CL_INVALID_WORK_GROUP_SIZE: return "the group is larger than the device allows";
    default: return "the driver failed";
    }
}

clconvrt_status opencl_check(cl_int code, const char *doing, const char *subject, clconvrt_error *error)
{
    if (code == CL_SUCCESS)
        return CLCONVRT_OK;
    return report(error, CLCONVRT_DEVICE_FAILURE, "cannot %s %s: %s (OpenCL error %d)", doing, subject,
                  meaning_of(code), code);
}
