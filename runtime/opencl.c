#include "runtime/opencl.h"

#include "runtime/diagnosis.h"
#include "runtime/error.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

#if defined(__LP64__)
#define ANDROID_VENDOR "/vendor/lib64/"
#else
#define ANDROID_VENDOR "/vendor/lib/"
#endif

/* The loader comes first. Boards and phones often have only the vendor's own library. */
static const char *const libraries[] = {"libOpenCL.so.1",
                                        "libOpenCL.so",
                                        "libGLES_mali.so",
                                        "libmali.so",
                                        "libmali.so.1",
                                        "libOpenCL-pixel.so",
                                        "libOpenCL-car.so",
                                        (ANDROID_VENDOR "libOpenCL.so"),
                                        (ANDROID_VENDOR "egl/libGLES_mali.so")};

/* Fills `cl`, and returns NULL or the name of a call that the library lacks. */
static const char *find_calls(void *library, struct opencl *cl)
{
#define X(name) "cl" #name "\0"
    const char *name = OPENCL_CALLS(X);
#undef X
    /* The libraries of Pixel phones and of cars must be switched on, and hand out their calls themselves. */
    void (*enable)(void) = (void (*)(void))dlsym(library, "enableOpenCL");
    void *(*find)(const char *) = (void *(*)(const char *))dlsym(library, "loadOpenCLPointer");
    if (enable)
        enable();
    for (char *member = (char *)cl; *name; name += strlen(name) + 1, member += sizeof(void *)) {
        void *call = find ? find(name) : dlsym(library, name);
        if (!call)
            return name;
        memcpy(member, &call, sizeof call);
    }
    name = "clCreateCommandQueueWithProperties";
    void *optional = find ? find(name) : dlsym(library, name);
    memcpy(&cl->CreateCommandQueueWithProperties, &optional, sizeof optional);
    return NULL;
}

/* A failure adds its cause to the message. */
static clconvrt_status open_library(const char *name, struct opencl *cl, clconvrt_error *error)
{
    void *library = dlopen(name, RTLD_NOW | RTLD_LOCAL);
    const char *missing = library ? find_calls(library, cl) : NULL;
    cl_uint platforms = 0;
    cl_int code = library && !missing ? cl->GetPlatformIDs(0, NULL, &platforms) : CL_SUCCESS;
    if (!code && platforms)
        return CLCONVRT_OK;
    if (!library)
        add_to_error(error, "\n  %s", dlerror());
    else if (missing)
        add_to_error(error, "\n  %s lacks %s, so it is no OpenCL 1.2 driver", name, missing);
    else if (code == CL_OUT_OF_HOST_MEMORY)
        add_to_error(error, "\n  %s: the driver is out of memory", name);
    else
        add_to_error(error, "\n  %s: it offers no platform (OpenCL error %d)", name, code);
    if (library && !missing && name == libraries[0])
        diagnose_loader(error);
    return CLCONVRT_DEVICE_FAILURE;
}

clconvrt_status opencl_open(struct opencl *cl, clconvrt_error *error)
{
    const char *chosen = getenv("CLCONV_OPENCL_LIBRARY");
    size_t count = chosen && *chosen ? 1 : sizeof libraries / sizeof *libraries;
    /* A loader that knows no driver must not hide a vendor's library. */
    clconvrt_error tried = {0};
    for (size_t i = 0; i < count; i++)
        if (!open_library(chosen && *chosen ? chosen : libraries[i], cl, &tried))
            return CLCONVRT_OK;
    return report(
        error, CLCONVRT_DEVICE_FAILURE,
        "no OpenCL driver could be loaded. Install ocl-icd-libopencl1 with your GPU's driver, or with "
        "pocl-opencl-icd to use the CPU; CLCONV_OPENCL_LIBRARY names a driver's library. %s Tried:%s",
        NATIVE_ADVICE, tried.message);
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
    clconvrt_status status = code == CL_INVALID_BUFFER_SIZE ? CLCONVRT_UNSUPPORTED : CLCONVRT_DEVICE_FAILURE;
    return report(error, status, "cannot %s %s: %s (OpenCL error %d)", doing, subject, meaning_of(code),
                  code);
}
