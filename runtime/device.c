/* Finds, picks and opens devices. */
#include "runtime/device.h"

#include "runtime/diagnosis.h"
#include "runtime/error.h"
#include "runtime/plan_format.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_PLATFORMS = 16, MAX_DEVICES = 64, NAME_BYTES = 256, MAX_AXES = 8 };
enum { NATIVE_LOCAL_BYTES = 1 << 20 }; /* they are on the stack */
/* From cl_arm_scheduling_controls, which older headers lack. */
enum { ARM_SCHEDULING_CONTROLS = 0x41E4, ARM_REGISTER_ALLOCATION = 1 << 4 };

struct census {
    cl_device_id ids[MAX_DEVICES];
    int count;
};

static clconvrt_status ask_driver(struct opencl *cl, struct census *census, clconvrt_error *error)
{
    clconvrt_status status = opencl_open(cl, error);
    if (status)
        return status;
    cl_platform_id platforms[MAX_PLATFORMS];
    cl_uint platform_count = 0;
    if (cl->GetPlatformIDs(MAX_PLATFORMS, platforms, &platform_count))
        platform_count = 0;
    census->count = 0;
    cl_int codes[MAX_PLATFORMS] = {0};
    for (cl_uint p = 0; p < platform_count && p < MAX_PLATFORMS && census->count < MAX_DEVICES; p++) {
        cl_uint room = (cl_uint)(MAX_DEVICES - census->count);
        cl_uint found = 0;
        codes[p] =
            cl->GetDeviceIDs(platforms[p], CL_DEVICE_TYPE_ALL, room, census->ids + census->count, &found);
        if (!codes[p])
            census->count += (int)(found < room ? found : room);
    }
    if (census->count)
        return CLCONVRT_OK;
    status = report(error, CLCONVRT_DEVICE_FAILURE, "no OpenCL driver offers a device:");
    for (cl_uint p = 0; p < platform_count && p < MAX_PLATFORMS; p++) {
        char name[NAME_BYTES + 1] = "";
        cl->GetPlatformInfo(platforms[p], CL_PLATFORM_NAME, NAME_BYTES, name, NULL);
        diagnose_platform(name, codes[p], error);
    }
    add_to_error(error, "\n%s", NATIVE_ADVICE);
    return status;
}

/* A driver starts itself in these calls, and PoCL shows no device, or crashes, if two threads are first. */
static clconvrt_status take_census(struct opencl *cl, struct census *census, clconvrt_error *error)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    pthread_mutex_lock(&lock);
    clconvrt_status status = ask_driver(cl, census, error);
    pthread_mutex_unlock(&lock);
    return status;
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

static bool has_extension(const clconvrt_device *device, const char *name, size_t length)
{
    for (const char *at = device->info.extensions; *at; at += strspn(at, " ")) {
        size_t word = strcspn(at, " ");
        if (word == length && !memcmp(at, name, length))
            return true;
        at += word;
    }
    return false;
}

#define HAS_EXTENSION(device, name) has_extension(device, name, sizeof(name) - 1)

static void choose_build_options(clconvrt_device *device)
{
    const struct opencl *cl = &device->cl;
    /* Quantising exactly needs a correctly rounded division. Without the macro, a kernel corrects its own. */
    bool divides =
        number_of(cl, device->id, CL_DEVICE_SINGLE_FP_CONFIG) & CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT;
    /* Mesa declares the Khronos dot product only in OpenCL C 3.0. */
    bool dots =
        HAS_EXTENSION(device, "cl_khr_integer_dot_product") && strstr(device->info.version, "OpenCL 3.");
    /* Register tiles are sized for all 64 of a Mali's registers. */
    bool allocates = HAS_EXTENSION(device, "cl_arm_scheduling_controls") &&
                     (number_of(cl, device->id, ARM_SCHEDULING_CONTROLS) & ARM_REGISTER_ALLOCATION);
    /* Oclgrind cannot run all that its optimiser makes, and announces dots and halves that it lacks. */
    const char *quirks = strcmp(device->info.platform, "Oclgrind")
                             ? ""
                             : " -cl-opt-disable -Ucl_arm_integer_dot_product_accumulate_int8"
                               " -Ucl_arm_integer_dot_product_int8 -Ucl_khr_fp16";
    /* Intel's vectoriser across items crashes on some products of bytes, and the kernels have their own
     * vectors. */
    if (HAS_EXTENSION(device, "cl_intel_vec_len_hint"))
        quirks = " -Dkernel=__attribute__((intel_vec_len_hint(1)))__kernel";
    /* Without -w, warnings would go to the application's standard error. */
    snprintf(device->build_options, sizeof device->build_options, "-w -D" PLAN_IMAGE_BLOCKS "=%u%s%s%s%s",
             (unsigned)device->image_blocks,
             divides ? " -cl-fp32-correctly-rounded-divide-sqrt -D" PLAN_ROUNDS_CORRECTLY : "",
             dots ? " -cl-std=CL3.0" : "", allocates ? " -fregister-allocation=64" : "", quirks);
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
        .argument_bytes = (size_t)number_of(cl, id, CL_DEVICE_MAX_PARAMETER_SIZE),
    };
    if (!info->name || !info->platform || !info->version || !info->driver || !info->extensions)
        return report_no_memory(error);
    size_t widths[MAX_AXES] = {0};
    cl->GetDeviceInfo(id, CL_DEVICE_MAX_WORK_ITEM_SIZES, sizeof widths, widths, NULL);
    if (widths[0] && widths[0] < info->max_group_size)
        info->max_group_size = widths[0];
    device->shares_memory = number_of(cl, id, CL_DEVICE_HOST_UNIFIED_MEMORY);
    device->memory_bytes = number_of(cl, id, CL_DEVICE_GLOBAL_MEM_SIZE);
    device->largest_buffer = number_of(cl, id, CL_DEVICE_MAX_MEM_ALLOC_SIZE);
    device->pointer_bytes = (size_t)number_of(cl, id, CL_DEVICE_ADDRESS_BITS) / 8;
    uint64_t texels =
        number_of(cl, id, CL_DEVICE_IMAGE_SUPPORT) ? number_of(cl, id, CL_DEVICE_IMAGE_MAX_BUFFER_SIZE) : 0;
    device->image_blocks = (uint32_t)((texels < INT32_MAX ? texels : INT32_MAX) / PLAN_TEXELS_IN_BLOCK);
    choose_build_options(device);
    return CLCONVRT_OK;
}

static void describe_native(clconvrt_device *device)
{
    name_cpu(device->cpu_name);
    device->info = (clconvrt_device_info){.name = device->cpu_name + strspn(device->cpu_name, " "),
                                          .platform = CLCONVRT_NATIVE,
                                          .version = PACKAGE_VERSION,
                                          .driver = "none", /* tuning records must outlast releases */
                                          .extensions = PLAN_NATIVE_CODE,
                                          .is_cpu = true,
                                          .compute_units = usable_cores(),
                                          .float_lanes = CPU_HAS("x86_64_v4")   ? 16
                                                         : CPU_HAS("x86_64_v3") ? 8
                                                                                : 4,
                                          .max_group_size = 1,
                                          .local_bytes = NATIVE_LOCAL_BYTES,
                                          .is_native = true};
}

static clconvrt_status open_selected(clconvrt_device *device, const char *selector, clconvrt_error *error)
{
    if (selector && !strcmp(selector, CLCONVRT_NATIVE)) {
        describe_native(device);
        return CLCONVRT_OK;
    }
    clconvrt_status status = pick(device, selector, error);
    if (!status)
        status = survey(device, error);
    if (status)
        return status;
    cl_int code;
    device->context = device->cl.CreateContext(NULL, 1, &device->id, NULL, NULL, &code);
    return opencl_check(code, "open", device->info.name, error);
}

static clconvrt_status join_context(clconvrt_device *device, cl_context context, cl_device_id id,
                                    clconvrt_error *error)
{
    if (!context || !id)
        return report(error, CLCONVRT_BAD_INPUT, "a context and a device are needed, and one is NULL");
    clconvrt_status status = opencl_open(&device->cl, error);
    if (!status)
        status = opencl_check(device->cl.RetainContext(context), "use", "the caller's context", error);
    if (status)
        return status;
    device->context = context;
    device->id = id;
    return survey(device, error);
}

static clconvrt_status keep_if_open(clconvrt_status status, clconvrt_device **device)
{
    if (status) {
        clconvrt_device_close(*device);
        *device = NULL;
    }
    return status;
}

clconvrt_status clconvrt_device_open(const char *selector, clconvrt_device **device, clconvrt_error *error)
{
    *device = calloc(1, sizeof **device);
    return *device ? keep_if_open(open_selected(*device, selector, error), device) : report_no_memory(error);
}

clconvrt_status clconvrt_device_adopt(void *context, void *device_id, clconvrt_device **device,
                                      clconvrt_error *error)
{
    *device = calloc(1, sizeof **device);
    return *device ? keep_if_open(join_context(*device, context, device_id, error), device)
                   : report_no_memory(error);
}

const clconvrt_device_info *clconvrt_device_describe(const clconvrt_device *device)
{
    return &device->info;
}

bool device_has_feature(const clconvrt_device *device, const char *name, size_t length)
{
    /* A CPU device is the machine that we run on. */
    return has_extension(device, name, length) || (device->info.is_cpu && cpu_has_feature(name, length));
}

void clconvrt_device_close(clconvrt_device *device)
{
    if (!device)
        return;
    if (device->context)
        device->cl.ReleaseContext(device->context);
    if (!device->info.is_native) {
        free((char *)device->info.name);
        free((char *)device->info.platform);
        free((char *)device->info.version);
        free((char *)device->info.driver);
        free((char *)device->info.extensions);
    }
    free(device);
}
