#include "tests/mock/driver.h"

/* The build hides every name that is not marked, and a driver must show its calls. */
#pragma GCC visibility push(default)
#include "runtime/opencl.h"
struct mock mock;
cl_command_queue clCreateCommandQueueWithProperties(cl_context context, cl_device_id id,
                                                    const cl_ulong *properties, cl_int *code);
#pragma GCC visibility pop

#include <dlfcn.h>
#include <string.h>

static struct opencl real;

__attribute__((constructor)) static void open_real_driver(void)
{
    void *library = dlopen("libOpenCL.so.1", RTLD_NOW | RTLD_LOCAL);
#define X(name) real.name = (__typeof__(real.name))dlsym(library, "cl" #name);
    OPENCL_CALLS(X)
#undef X
}

static bool is_due(int *countdown)
{
    return *countdown && !--*countdown;
}

static cl_int counted(cl_int code, int change)
{
    mock.live_objects += code ? 0 : change;
    return code;
}

static void *created(void *object)
{
    mock.live_objects += object != NULL;
    mock.allocations += object != NULL;
    return object;
}

static void *refuse(cl_int *code, cl_int cause)
{
    if (code)
        *code = cause;
    return NULL;
}

static cl_int answer(const void *value, size_t bytes, size_t room, void *out, size_t *size)
{
    if (size)
        *size = bytes;
    if (out && room < bytes)
        return CL_INVALID_VALUE;
    if (out)
        memcpy(out, value, bytes);
    return CL_SUCCESS;
}

/* Both evaluate `call` only if no failure is due. */
#define UNLESS_FAILING(call) (is_due(&mock.calls_until_failure) ? CL_OUT_OF_HOST_MEMORY : (call))
#define CREATE(call) (is_due(&mock.calls_until_failure) ? refuse(code, CL_OUT_OF_HOST_MEMORY) : created(call))

#define ANSWER size_t room, void *out, size_t *size
#define ANSWER_TEXT(text) answer(text, strlen(text) + 1, room, out, size)
#define EVENTS cl_uint waits, const cl_event *wait_list, cl_event *event

/* clang-format off */
#define PASS(name, parameters, ...) cl_int cl##name parameters { return UNLESS_FAILING(real.name(__VA_ARGS__)); }
#define QUERY(name, type) PASS(name, (type object, cl_uint what, ANSWER), object, what, room, out, size)
#define RETAIN(name, type) cl_int clRetain##name(type object) { return UNLESS_FAILING(counted(real.Retain##name(object), 1)); }
#define RELEASE(name, type) cl_int clRelease##name(type object) { return counted(real.Release##name(object), -1); }

QUERY(GetCommandQueueInfo, cl_command_queue)
QUERY(GetMemObjectInfo, cl_mem)
QUERY(GetProgramInfo, cl_program)
QUERY(GetEventInfo, cl_event)
QUERY(GetEventProfilingInfo, cl_event)
RETAIN(Context, cl_context)
RETAIN(CommandQueue, cl_command_queue)
RETAIN(MemObject, cl_mem)
RELEASE(Context, cl_context)
RELEASE(CommandQueue, cl_command_queue)
RELEASE(MemObject, cl_mem)
RELEASE(Program, cl_program)
RELEASE(Kernel, cl_kernel)
RELEASE(Event, cl_event)
PASS(GetPlatformIDs, (cl_uint room, cl_platform_id *ids, cl_uint *count), room, ids, count)
PASS(GetDeviceIDs, (cl_platform_id platform, cl_device_type type, cl_uint room, cl_device_id *ids, cl_uint *count),
     platform, type, room, ids, count)
PASS(SetKernelArg, (cl_kernel kernel, cl_uint index, size_t size, const void *value), kernel, index, size, value)
PASS(EnqueueFillBuffer,
     (cl_command_queue queue, cl_mem buffer, const void *pattern, size_t width, size_t at, size_t size, EVENTS),
     queue, buffer, pattern, width, at, size, waits, wait_list, event)
PASS(EnqueueWriteBuffer,
     (cl_command_queue queue, cl_mem buffer, cl_bool blocks, size_t at, size_t size, const void *data, EVENTS),
     queue, buffer, blocks, at, size, data, waits, wait_list, event)
PASS(EnqueueReadBuffer,
     (cl_command_queue queue, cl_mem buffer, cl_bool blocks, size_t at, size_t size, void *data, EVENTS),
     queue, buffer, blocks, at, size, data, waits, wait_list, event)
PASS(Finish, (cl_command_queue queue), queue)
/* clang-format on */

cl_int clGetPlatformInfo(cl_platform_id platform, cl_platform_info what, ANSWER)
{
    if (what == CL_PLATFORM_NAME && mock.platform_name)
        return ANSWER_TEXT(mock.platform_name);
    return UNLESS_FAILING(real.GetPlatformInfo(platform, what, room, out, size));
}

cl_int clGetDeviceInfo(cl_device_id device, cl_device_info what, ANSWER)
{
    if (what == CL_DEVICE_NAME && mock.gpu_name)
        return ANSWER_TEXT(mock.gpu_name);
    if (what == CL_DEVICE_TYPE && mock.gpu_name)
        return answer(&(cl_device_type){CL_DEVICE_TYPE_GPU}, sizeof(cl_device_type), room, out, size);
    if (what == mock.device_number.query)
        return answer(&mock.device_number.answer, sizeof(uint64_t), room, out, size);
    if (what == CL_DEVICE_EXTENSIONS && mock.extensions)
        return ANSWER_TEXT(mock.extensions);
    if (what == CL_DRIVER_VERSION && mock.driver_version)
        return ANSWER_TEXT(mock.driver_version);
    return UNLESS_FAILING(real.GetDeviceInfo(device, what, room, out, size));
}

cl_context clCreateContext(const cl_context_properties *properties, cl_uint count, const cl_device_id *ids,
                           void (*notify)(const char *, const void *, size_t, void *), void *argument,
                           cl_int *code)
{
    return CREATE(real.CreateContext(properties, count, ids, notify, argument, code));
}

cl_command_queue clCreateCommandQueue(cl_context context, cl_device_id id,
                                      cl_command_queue_properties properties, cl_int *code)
{
    return CREATE(real.CreateCommandQueue(context, id, properties, code));
}

/* The runtime gives the flags, and then the priority. */
cl_command_queue clCreateCommandQueueWithProperties(cl_context context, cl_device_id id,
                                                    const cl_ulong *properties, cl_int *code)
{
    mock.priority = properties[3];
    return clCreateCommandQueue(context, id, properties[1], code);
}

cl_int clFlush(cl_command_queue queue)
{
    mock.flushes++;
    return UNLESS_FAILING(real.Flush(queue));
}

cl_mem clCreateBuffer(cl_context context, cl_mem_flags flags, size_t size, void *data, cl_int *code)
{
    return CREATE(real.CreateBuffer(context, flags, size, data, code));
}

cl_mem clCreateImage(cl_context context, cl_mem_flags flags, const cl_image_format *format,
                     const cl_image_desc *shape, void *data, cl_int *code)
{
    mock.images++;
    return CREATE(real.CreateImage(context, flags, format, shape, data, code));
}

/* Kernels give the name `rough` to what the device's own division or square root yields. */
static cl_program with_rough_division(cl_context context, const char *text, cl_int *code)
{
    enum { MOST_PIECES = 64 };
    static const char mark[] = "rough = ";
    const char *pieces[MOST_PIECES];
    size_t sizes[MOST_PIECES] = {0};
    cl_uint count = 0;
    for (const char *found; count + 2 < MOST_PIECES && (found = strstr(text, mark));
         text = found + strlen(mark)) {
        sizes[count] = (size_t)(found - text) + strlen(mark);
        pieces[count++] = text;
        pieces[count++] = "1.0000002f * ";
    }
    pieces[count++] = text;
    return real.CreateProgramWithSource(context, count, pieces, sizes, code);
}

cl_program clCreateProgramWithSource(cl_context context, cl_uint count, const char **texts,
                                     const size_t *sizes, cl_int *code)
{
    mock.source_builds++;
    if (mock.divides_roughly)
        return CREATE(with_rough_division(context, texts[0], code));
    return CREATE(real.CreateProgramWithSource(context, count, texts, sizes, code));
}

cl_program clCreateProgramWithBinary(cl_context context, cl_uint count, const cl_device_id *ids,
                                     const size_t *sizes, const unsigned char **binaries, cl_int *codes,
                                     cl_int *code)
{
    if (mock.refuses_binaries)
        return refuse(code, CL_INVALID_BINARY);
    return CREATE(real.CreateProgramWithBinary(context, count, ids, sizes, binaries, codes, code));
}

cl_int clBuildProgram(cl_program program, cl_uint count, const cl_device_id *ids, const char *options,
                      void (*notify)(cl_program, void *), void *argument)
{
    if (mock.build_log)
        return CL_BUILD_PROGRAM_FAILURE;
    return UNLESS_FAILING(real.BuildProgram(program, count, ids, options, notify, argument));
}

cl_int clGetProgramBuildInfo(cl_program program, cl_device_id id, cl_program_build_info what, ANSWER)
{
    return mock.build_log ? ANSWER_TEXT(mock.build_log)
                          : real.GetProgramBuildInfo(program, id, what, room, out, size);
}

cl_kernel clCreateKernel(cl_program program, const char *name, cl_int *code)
{
    return CREATE(real.CreateKernel(program, name, code));
}

cl_int clGetKernelWorkGroupInfo(cl_kernel kernel, cl_device_id id, cl_kernel_work_group_info what, ANSWER)
{
    if (what == CL_KERNEL_WORK_GROUP_SIZE && mock.kernel_group_limit)
        return answer(&mock.kernel_group_limit, sizeof(size_t), room, out, size);
    return UNLESS_FAILING(real.GetKernelWorkGroupInfo(kernel, id, what, room, out, size));
}

void *clEnqueueMapBuffer(cl_command_queue queue, cl_mem buffer, cl_bool blocks, cl_map_flags flags, size_t at,
                         size_t size, EVENTS, cl_int *code)
{
    return CREATE(
        real.EnqueueMapBuffer(queue, buffer, blocks, flags, at, size, waits, wait_list, event, code));
}

cl_int clEnqueueUnmapMemObject(cl_command_queue queue, cl_mem buffer, void *mapping, EVENTS)
{
    return counted(real.EnqueueUnmapMemObject(queue, buffer, mapping, waits, wait_list, event), -1);
}

static cl_event lost_event(cl_command_queue queue)
{
    void *library = dlopen("libOpenCL.so.1", RTLD_NOW | RTLD_LOCAL);
    cl_context context;
    real.GetCommandQueueInfo(queue, CL_QUEUE_CONTEXT, sizeof(cl_context), &context, NULL);
    cl_event event = ((__typeof__(clCreateUserEvent) *)dlsym(library, "clCreateUserEvent"))(context, NULL);
    ((__typeof__(clSetUserEventStatus) *)dlsym(library, "clSetUserEventStatus"))(event, CL_OUT_OF_RESOURCES);
    return event;
}

cl_int clEnqueueNDRangeKernel(cl_command_queue queue, cl_kernel kernel, cl_uint axes, const size_t *offset,
                              const size_t *items, const size_t *group, EVENTS)
{
    if (mock.kernel_group_limit && *group > mock.kernel_group_limit)
        return CL_INVALID_VALUE; /* a code that is not retried, so that the limit has to be asked for */
    if (mock.hidden_group_limit && *group > mock.hidden_group_limit)
        return CL_OUT_OF_RESOURCES;
    mock.launches++;
    mock.events += event != NULL;
    if (event && is_due(&mock.launches_until_loss)) {
        *event = lost_event(queue);
        return counted(CL_SUCCESS, 1);
    }
    return UNLESS_FAILING(
        counted(real.EnqueueNDRangeKernel(queue, kernel, axes, offset, items, group, waits, wait_list, event),
                event != NULL));
}
