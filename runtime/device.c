/* Finds, picks and opens devices. */
#include "runtime/device.h"

#include "runtime/error.h"

#include <stdlib.h>
#include <string.h>

enum { MAX_PLATFORMS = 16, MAX_DEVICES = 64, NAME_BYTES = 256 };

struct census {
    cl_device_id ids[MAX_DEVICES];
    int count;
};

static clconvrt_status take_census(struct opencl *cl, struct census *census, clconvrt_error *error)
{
    clconvrt_status status = opencl_open(cl, error);
    if (status)
        return status;
    cl_platform_id platforms[MAX_PLATFORMS];
    cl_uint platform_count = 0;
    if (cl->GetPlatformIDs(MAX_PLATFORMS, platforms, &platform_count))
        platform_count = 0;
    census->count = 0;
    for (cl_uint p = 0; p < platform_count && p < MAX_PLATFORMS && census->count < MAX_DEVICES; p++) {
        cl_uint room = (cl_uint)(MAX_DEVICES - census->count);
        cl_uint found = 0;
        if (!cl->GetDeviceIDs(platforms[p], CL_DEVICE_TYPE_ALL, room, census->ids + census->count, &found))
            census->count += (int)(found < room ? found : room);
    }
    if (!census->count)
        return report(
            error, CLCONVRT_DEVICE_FAILURE,
            "no OpenCL driver offers a device. Install your GPU's driver, or pocl-opencl-icd to use the CPU");
    return CLCONVRT_OK;
}

clconvrt_status clconvrt_device_count(int *count, clconvrt_error *error)
{
    struct opencl cl;
    struct census census;
    clconvrt_status status = take_census(&cl, &census, error);
    *count = status ? 0 : census.count;
    return status;
}

/* A numeric property of any width, or 0. */
static uint64_t number_of(const struct opencl *cl, cl_device_id id, cl_device_info property)
{
    uint64_t number = 0;
    cl->GetDeviceInfo(id, property, sizeof number, &number, NULL);
    return number;
}

/* The caller frees it. NULL if out of memory. */
static char *text_of(const struct opencl *cl, cl_device_id id, cl_device_info property)
{
    size_t size = 0;
    cl->GetDeviceInfo(id, property, 0, NULL, &size);
    char *text = calloc(size + 1, 1);
    if (text)
        cl->GetDeviceInfo(id, property, size, text, NULL);
    return text;
}

static char *platform_name(const struct opencl *cl, cl_device_id id)
{
    cl_platform_id platform;
    char *name = calloc(NAME_BYTES + 1, 1);
    if (name && !cl->GetDeviceInfo(id, CL_DEVICE_PLATFORM, sizeof(cl_platform_id), &platform, NULL))
        cl->GetPlatformInfo(platform, CL_PLATFORM_NAME, NAME_BYTES, name, NULL);
    return name;
}

static bool is_selected(const struct opencl *cl, cl_device_id id, int index, const char *selector)
{
    if (!selector)
        return number_of(cl, id, CL_DEVICE_TYPE) & CL_DEVICE_TYPE_GPU;
    if (*selector && !selector[strspn(selector, "0123456789")])
        return strtol(selector, NULL, 10) == index;
    char *name = text_of(cl, id, CL_DEVICE_NAME);
    char *platform = platform_name(cl, id);
    bool named = (name && strcasestr(name, selector)) || (platform && strcasestr(platform, selector));
    free(name);
    free(platform);
    return named;
}

static clconvrt_status pick(clconvrt_device *device, const char *selector, clconvrt_error *error)
{
    struct census census;
    clconvrt_status status = take_census(&device->cl, &census, error);
    if (status)
        return status;
    device->id = selector ? NULL : census.ids[0];
    for (int i = census.count - 1; i >= 0; i--)
        if (is_selected(&device->cl, census.ids[i], i, selector))
            device->id = census.ids[i];
    if (!device->id)
        return report(error, CLCONVRT_DEVICE_FAILURE, "no OpenCL device matches '%s' among the %d found",
                      selector, census.count);
    return CLCONVRT_OK;
}

static clconvrt_status survey(clconvrt_device *device, clconvrt_error *error)
{
    const struct opencl *cl = &device->cl;
    cl_device_id id = device->id;
    clconvrt_device_info *info = &device->info;
    *info = (clconvrt_device_info){
        .name = text_of(cl, id, CL_DEVICE_NAME),
        .platform = platform_name(cl, id),
        .version = text_of(cl, id, CL_DEVICE_VERSION),
        .driver = text_of(cl, id, CL_DRIVER_VERSION),
        .extensions = text_of(cl, id, CL_DEVICE_EXTENSIONS),
        .is_cpu = (number_of(cl, id, CL_DEVICE_TYPE) & (CL_DEVICE_TYPE_CPU | CL_DEVICE_TYPE_GPU)) ==
                  CL_DEVICE_TYPE_CPU,
        .compute_units = (int)number_of(cl, id, CL_DEVICE_MAX_COMPUTE_UNITS),
        .float_lanes = (int)number_of(cl, id, CL_DEVICE_NATIVE_VECTOR_WIDTH_FLOAT),
        .max_group_size = (size_t)number_of(cl, id, CL_DEVICE_MAX_WORK_GROUP_SIZE),
        .local_bytes = number_of(cl, id, CL_DEVICE_LOCAL_MEM_SIZE),
    };
    device->exact_division =
        number_of(cl, id, CL_DEVICE_SINGLE_FP_CONFIG) & CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT;
    if (!info->name || !info->platform || !info->version || !info->driver || !info->extensions)
        return report_no_memory(error);
    return CLCONVRT_OK;
}

clconvrt_status clconvrt_device_open(const char *selector, clconvrt_device **device, clconvrt_error *error)
{
    *device = NULL;
    clconvrt_device *opened = calloc(1, sizeof *opened);
    if (!opened)
        return report_no_memory(error);
    clconvrt_status status = pick(opened, selector, error);
    if (!status)
        status = survey(opened, error);
    if (!status) {
        cl_int code;
        opened->context = opened->cl.CreateContext(NULL, 1, &opened->id, NULL, NULL, &code);
        status = opencl_check(code, "open", opened->info.name, error);
    }
    if (status)
        clconvrt_device_close(opened);
    else
        *device = opened;
    return status;
}

const clconvrt_device_info *clconvrt_device_describe(const clconvrt_device *device)
{
    return &device->info;
}

bool device_has_extension(const clconvrt_device *device, const char *name, size_t length)
{
    for (const char *at = device->info.extensions; *at; at += strspn(at, " ")) {
        size_t word = strcspn(at, " ");
        if (word == length && !memcmp(at, name, length))
            return true;
        at += word;
    }
    return false;
}

void clconvrt_device_close(clconvrt_device *device)
{
    if (!device)
        return;
    if (device->context)
        device->cl.ReleaseContext(device->context);
    free((char *)device->info.name);
    free((char *)device->info.platform);
    free((char *)device->info.version);
    free((char *)device->info.driver);
    free((char *)device->info.extensions);
    free(device);
}
