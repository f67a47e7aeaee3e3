/* An instance's memory: OpenCL's buffers, or plain memory on the native device. */
#include "runtime/error.h"
#include "runtime/instance.h"

#include <stdlib.h>
#include <sys/mman.h>

static const size_t LARGE_PAGE = (size_t)2 << 20;

static char *host_memory(const clconvrt_instance *instance, uint32_t number)
{
    return instance->device->info.is_native ? instance->buffers[number].memory : NULL;
}

cl_int fill_guard(const clconvrt_instance *instance, uint32_t number, size_t at, size_t size)
{
    if (!host_memory(instance, number))
        return instance->cl->EnqueueFillBuffer(instance->queue, instance->buffers[number].memory,
                                               &(cl_uchar){GUARD_FILL}, 1, at, size, 0, NULL, NULL);
    memset(host_memory(instance, number) + at, GUARD_FILL, size);
    return CL_SUCCESS;
}

cl_int write_buffer(const clconvrt_instance *instance, uint32_t number, size_t size, const void *data)
{
    if (!host_memory(instance, number))
        return instance->cl->EnqueueWriteBuffer(instance->queue, instance->buffers[number].memory, CL_TRUE,
                                                instance->guard, size, data, 0, NULL, NULL);
    memmove(host_memory(instance, number) + instance->guard, data, size);
    return CL_SUCCESS;
}

cl_int read_buffer(const clconvrt_instance *instance, uint32_t number, size_t at, size_t size, void *data)
{
    if (!host_memory(instance, number))
        return instance->cl->EnqueueReadBuffer(instance->queue, instance->buffers[number].memory, CL_TRUE, at,
                                               size, data, 0, NULL, NULL);
    memmove(data, host_memory(instance, number) + at, size);
    return CL_SUCCESS;
}

cl_int map_buffer(clconvrt_instance *instance, uint32_t number, cl_map_flags flags, size_t at, size_t size)
{
    struct buffer *buffer = &instance->buffers[number];
    cl_int code = CL_SUCCESS;
    buffer->mapping = host_memory(instance, number)
                          ? host_memory(instance, number) + at
                          : instance->cl->EnqueueMapBuffer(instance->queue, buffer->memory, CL_TRUE, flags,
                                                           at, size, 0, NULL, NULL, &code);
    return code;
}

clconvrt_status unmap_buffer(clconvrt_instance *instance, uint32_t number, clconvrt_error *error)
{
    struct buffer *buffer = &instance->buffers[number];
    cl_int code = !buffer->mapping || host_memory(instance, number)
                      ? CL_SUCCESS
                      : instance->cl->EnqueueUnmapMemObject(instance->queue, buffer->memory, buffer->mapping,
                                                            0, NULL, NULL);
    if (code)
        return opencl_check(code, "unmap", plan_buffer_name(instance->plan, number), error);
    buffer->mapping = NULL;
    return CLCONVRT_OK;
}

void release_buffer(clconvrt_instance *instance, uint32_t number)
{
    struct buffer *buffer = &instance->buffers[number];
    if (buffer->memory && !host_memory(instance, number))
        instance->cl->ReleaseMemObject(buffer->memory);
    else if (!buffer->is_bound)
        free(buffer->memory);
    buffer->memory = NULL;
}

/* Weights stream through a CPU, which loses less to address translation on large pages. It is only a hint. */
static void ask_for_large_pages(clconvrt_instance *instance, uint32_t number, size_t bytes)
{
    if (!instance->device->info.is_cpu || bytes < LARGE_PAGE ||
        map_buffer(instance, number, CL_MAP_WRITE_INVALIDATE_REGION, 0, bytes))
        return;
    char *start = instance->buffers[number].mapping;
    size_t skipped = -(uintptr_t)start % LARGE_PAGE;
    madvise(start + skipped, (bytes - skipped) / LARGE_PAGE * LARGE_PAGE, MADV_HUGEPAGE);
    unmap_buffer(instance, number, NULL);
}

static cl_int allocate(clconvrt_instance *instance, uint32_t number, size_t bytes)
{
    const clconvrt_device *device = instance->device;
    struct buffer *buffer = &instance->buffers[number];
    if (device->info.is_native)
        return posix_memalign(&buffer->memory, bytes < LARGE_PAGE ? PLAN_BLOCK : LARGE_PAGE, bytes)
                   ? CL_MEM_OBJECT_ALLOCATION_FAILURE
                   : CL_SUCCESS;
    /* On a Mali, only this flag lets a buffer be mapped without a copy. */
    cl_mem_flags flags = number >= PLAN_FIRST_TENSOR && device->shares_memory ? CL_MEM_ALLOC_HOST_PTR : 0;
    cl_int code;
    buffer->memory =
        instance->cl->CreateBuffer(device->context, CL_MEM_READ_WRITE | flags, bytes, NULL, &code);
    return code;
}

clconvrt_status create_buffer(clconvrt_instance *instance, uint32_t number, clconvrt_error *error)
{
    uint64_t bytes = plan_buffer_room(instance->plan, number);
    size_t whole = 0;
    if (!bytes)
        return CLCONVRT_OK;
    cl_int code = __builtin_add_overflow(bytes, 2 * instance->guard, &whole)
                      ? CL_INVALID_BUFFER_SIZE
                      : allocate(instance, number, whole);
    if (!code)
        ask_for_large_pages(instance, number, whole);
    if (!code && instance->guard)
        code = fill_guard(instance, number, 0, whole);
    if (!code && number == PLAN_CONSTANTS)
        code = write_buffer(instance, number, (size_t)bytes, instance->plan->constants);
    if (code)
        release_buffer(instance, number);
    if (code && instance->device->info.is_native)
        return report_no_memory(error);
    return opencl_check(code, "allocate", plan_buffer_name(instance->plan, number), error);
}
