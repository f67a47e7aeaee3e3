/* Times CLBlast's convolution on one OpenCL device, the way `clconvc bench` times ours, and prints JSON.
 *
 * usage: clblast-conv DEVICE X W Y BATCH INPUTS OUTPUTS HEIGHT WIDTH KERNEL STRIDE DILATION PAD
 *
 * DEVICE is the device's whole name. X and W are files of f32, channels first, and the result is written to
 * Y. */
#define CL_TARGET_OPENCL_VERSION 120
#include <clblast_c.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { BATCH, INPUTS, OUTPUTS, HEIGHT, WIDTH, KERNEL, STRIDE, DILATION, PAD, SIZE_COUNT };
enum { DEVICE_WORD = 1, X_WORD, W_WORD, Y_WORD, FIRST_SIZE_WORD };
enum { MOST_QUEUED_RUNS = 10, FEWEST_SAMPLES = 3, MOST_SAMPLES = 2000, MOST_IDS = 16 };
static const double SAMPLING_MS = 150;

struct job {
    size_t sizes[SIZE_COUNT];
    cl_command_queue queue;
    cl_mem x, w, y;
};

static void require(bool holds, const char *action)
{
    if (!holds) {
        fprintf(stderr, "clblast-conv: cannot %s\n", action);
        exit(EXIT_FAILURE);
    }
}

static cl_device_id device_named(const char *wanted)
{
    cl_platform_id platforms[MOST_IDS] = {0};
    clGetPlatformIDs(MOST_IDS, platforms, NULL);
    for (int p = 0; p < MOST_IDS && platforms[p]; p++) {
        cl_device_id devices[MOST_IDS] = {0};
        clGetDeviceIDs(platforms[p], CL_DEVICE_TYPE_ALL, MOST_IDS, devices, NULL);
        for (int d = 0; d < MOST_IDS && devices[d]; d++) {
            char name[256] = "";
            clGetDeviceInfo(devices[d], CL_DEVICE_NAME, sizeof name, name, NULL);
            if (!strcmp(name, wanted))
                return devices[d];
        }
    }
    require(false, "find the device");
    return NULL;
}

/* `path` may be NULL, for zeros. */
static cl_mem buffer_from(cl_context context, const char *path, size_t count)
{
    float *values = calloc(count, sizeof *values);
    require(values, "allocate a tensor");
    if (path) {
        FILE *file = fopen(path, "rb");
        require(file && fread(values, sizeof *values, count, file) == count && !fclose(file),
                "read a tensor");
    }
    cl_mem buffer = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, count * sizeof *values, values, NULL);
    require(buffer, "create a buffer");
    free(values);
    return buffer;
}

static void write_result(const struct job *job, const char *path, size_t count)
{
    float *values = calloc(count, sizeof *values);
    FILE *file = fopen(path, "wb");
    require(values && file &&
                !clEnqueueReadBuffer(job->queue, job->y, CL_TRUE, 0, count * sizeof *values, values, 0, NULL,
                                     NULL) &&
                fwrite(values, sizeof *values, count, file) == count && !fclose(file),
            "write the result");
    free(values);
}

static double now_ms(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec * 1e3 + (double)now.tv_nsec * 1e-6;
}

static double time_queued_runs(struct job *job, int runs)
{
    const size_t *s = job->sizes;
    double start = now_ms();
    for (int i = 0; i < runs; i++)
        require(!CLBlastSconvgemm(CLBlastKernelModeCrossCorrelation, s[INPUTS], s[HEIGHT], s[WIDTH],
                                  s[KERNEL], s[KERNEL], s[PAD], s[PAD], s[STRIDE], s[STRIDE], s[DILATION],
                                  s[DILATION], s[OUTPUTS], s[BATCH], job->x, 0, job->w, 0, job->y, 0,
                                  &job->queue, NULL),
                "enqueue the convolution");
    require(!clFinish(job->queue), "finish the queue");
    return (now_ms() - start) / runs;
}

static int by_time(const void *a, const void *b)
{
    return *(const double *)a < *(const double *)b ? -1 : *(const double *)a > *(const double *)b;
}

static double median_ms(struct job *job)
{
    static double samples[MOST_SAMPLES];
    size_t count = 0;
    /* The first run builds the kernel. Queueing gains nothing for a long run. */
    time_queued_runs(job, 1);
    int runs = time_queued_runs(job, 1) * MOST_QUEUED_RUNS < SAMPLING_MS ? MOST_QUEUED_RUNS : 1;
    for (double end = now_ms() + SAMPLING_MS;
         count < FEWEST_SAMPLES || (count < MOST_SAMPLES && now_ms() < end);)
        samples[count++] = time_queued_runs(job, runs);
    qsort(samples, count, sizeof *samples, by_time);
    return samples[count / 2];
}

static size_t output_size(const size_t *s, size_t size)
{
    return (size + 2 * s[PAD] - (s[KERNEL] - 1) * s[DILATION] - 1) / s[STRIDE] + 1;
}

int main(int argc, char **argv)
{
    if (argc != FIRST_SIZE_WORD + SIZE_COUNT) {
        fputs(
            "usage: clblast-conv DEVICE X W Y BATCH INPUTS OUTPUTS HEIGHT WIDTH KERNEL STRIDE DILATION PAD\n",
            stderr);
        return EXIT_FAILURE;
    }
    struct job job = {{0}};
    const size_t *s = job.sizes;
    for (int i = 0; i < SIZE_COUNT; i++) {
        job.sizes[i] = strtoul(argv[FIRST_SIZE_WORD + i], NULL, 10);
        require(job.sizes[i] || i == PAD, "use a size of 0");
    }
    cl_device_id device = device_named(argv[DEVICE_WORD]);
    cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
    job.queue = clCreateCommandQueue(context, device, 0, NULL);
    require(job.queue, "open the device");
    size_t results = s[BATCH] * s[OUTPUTS] * output_size(s, s[HEIGHT]) * output_size(s, s[WIDTH]);
    job.x = buffer_from(context, argv[X_WORD], s[BATCH] * s[INPUTS] * s[HEIGHT] * s[WIDTH]);
    job.w = buffer_from(context, argv[W_WORD], s[OUTPUTS] * s[INPUTS] * s[KERNEL] * s[KERNEL]);
    job.y = buffer_from(context, NULL, results);
    double ms = median_ms(&job);
    write_result(&job, argv[Y_WORD], results);
    printf("{\"pipelined_ms\": %.6f}\n", ms);
    return EXIT_SUCCESS;
}
