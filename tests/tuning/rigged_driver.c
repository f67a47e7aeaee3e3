/* The real OpenCL loader, with a few calls rigged so that a search has a known outcome.
 *
 * RIGGED_DEFAULT names a file that holds the default's OpenCL source; any other program is a candidate.
 * RIGGED holds any of these words:
 *   slow-default, slow-candidates   each of their launches takes much longer
 *   wrong                           a candidate's kernels for the array `hidden` do nothing
 *   crash                           a candidate crashes the compiler
 *   hang                            the first launch of a candidate, in any process, never ends */
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <dlfcn.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define REAL(call) ((__typeof__(&call))dlsym(dlopen("libOpenCL.so.1", RTLD_NOW), #call))

enum { LONGEST_SOURCE = 1 << 20, DELAY_MICROSECONDS = 20000 };

static bool was_delayed; /* the latest launch */

static bool is_rigged(const char *word)
{
    const char *words = getenv("RIGGED");
    return words && strstr(words, word);
}

static bool is_default(const char *source)
{
    static char wanted[LONGEST_SOURCE];
    const char *path = getenv("RIGGED_DEFAULT");
    FILE *file = path && !*wanted ? fopen(path, "r") : NULL;
    if (file && (!fread(wanted, 1, sizeof wanted - 1, file) || fclose(file)))
        abort();
    return !strcmp(source, wanted);
}

cl_program clCreateProgramWithSource(cl_context context, cl_uint count, const char **strings,
                                     const size_t *lengths, cl_int *code)
{
    if (is_rigged("crash") && !is_default(strings[0]))
        abort();
    return REAL(clCreateProgramWithSource)(context, count, strings, lengths, code);
}

cl_int clEnqueueNDRangeKernel(cl_command_queue queue, cl_kernel kernel, cl_uint dimensions,
                              const size_t *offset, const size_t *items, const size_t *group, cl_uint waits,
                              const cl_event *list, cl_event *event)
{
    static char source[LONGEST_SOURCE];
    char name[256];
    cl_program program;
    clGetKernelInfo(kernel, CL_KERNEL_FUNCTION_NAME, sizeof name, name, NULL);
    clGetKernelInfo(kernel, CL_KERNEL_PROGRAM, sizeof program, &program, NULL);
    clGetProgramInfo(program, CL_PROGRAM_SOURCE, sizeof source, source, NULL);
    if (is_rigged("hang") && !is_default(source) && fopen("has-hung", "wx"))
        for (;;)
            pause();
    was_delayed = is_rigged(is_default(source) ? "slow-default" : "slow-candidates");
    if (was_delayed)
        usleep(DELAY_MICROSECONDS);
    if (is_rigged("wrong") && !is_default(source) && strstr(name, "hidden"))
        return clEnqueueMarkerWithWaitList(queue, waits, list, event);
    return REAL(clEnqueueNDRangeKernel)(queue, kernel, dimensions, offset, items, group, waits, list, event);
}

/* A launch takes 1 ms or the delay, whatever else the machine is doing. */
cl_int clGetEventProfilingInfo(cl_event event, cl_profiling_info what, size_t size, void *value,
                               size_t *written)
{
    (void)event;
    (void)size;
    (void)written;
    cl_ulong microseconds = was_delayed ? DELAY_MICROSECONDS : 1000;
    *(cl_ulong *)value = what == CL_PROFILING_COMMAND_END ? 1000 * microseconds : 0;
    return CL_SUCCESS;
}
