/* The `bench` command. */
#include "cli/cli.h"

#include <jansson.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { QUEUED_RUNS = 10, FEWEST_SAMPLES = 5, MOST_SAMPLES = 2000 };
static const double WARM_UP_MS = 50;
static const double SAMPLING_MS = 150;

static double now_ms(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec * 1e3 + (double)now.tv_nsec * 1e-6;
}

static double time_runs(clconvrt_instance *instance, int runs)
{
    clconvrt_error error;
    double start = now_ms();
    for (int i = 0; i < runs; i++)
        require(clconvrt_enqueue(instance, &error), &error);
    require(clconvrt_wait(instance, &error), &error);
    return (now_ms() - start) / runs;
}

static int compare_times(const void *a, const void *b)
{
    double first = *(const double *)a;
    double second = *(const double *)b;
    return (first > second) - (first < second);
}

static double median_time(clconvrt_instance *instance, int runs)
{
    double samples[MOST_SAMPLES];
    size_t count = 0;
    for (double end = now_ms() + SAMPLING_MS;
         count < FEWEST_SAMPLES || (count < MOST_SAMPLES && now_ms() < end);)
        samples[count++] = time_runs(instance, runs);
    qsort(samples, count, sizeof *samples, compare_times);
    return samples[count / 2];
}

int bench_command(const struct arguments *arguments)
{
    if (arguments->device && !strcmp(arguments->device, "reference"))
        die(EXIT_USAGE, "bench times an OpenCL device, and the reference is not one");
    struct deployment deployment = deploy(arguments, false);
    const clconvrt_plan_info *plan = clconvrt_plan_describe(deployment.plan);
    const char *device = clconvrt_device_describe(deployment.device)->name;
    /* Drivers finish compiling in the first run, and clocks rise over the next few. */
    time_runs(deployment.instance, 1);
    for (double end = now_ms() + WARM_UP_MS; now_ms() < end;)
        time_runs(deployment.instance, 1);
    double latency = median_time(deployment.instance, 1);
    double pipelined = median_time(deployment.instance, QUEUED_RUNS);

    if (arguments->json) {
        json_t *report = json_pack("{s:f, s:f, s:I, s:i, s:s, s:s}", "latency_ms", latency, "pipelined_ms",
                                   pipelined, "macs", (json_int_t)plan->macs, "launches", plan->launch_count,
                                   "device", device, "target", plan->target);
        json_dumpf(report, stdout, JSON_INDENT(2) | JSON_REAL_PRECISION(6));
        json_decref(report);
        putchar('\n');
    } else {
        printf("device     %s, as %s\nlaunches   %d\nlatency    %.4f ms\npipelined  %.4f ms", device,
               plan->target, plan->launch_count, latency, pipelined);
        printf(plan->macs ? ", %.1f GFLOP/s\n" : "\n", 2e-6 * (double)plan->macs / pipelined);
    }
    undeploy(deployment);
    return EXIT_SUCCESS;
}
