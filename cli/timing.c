/* Times a plan. */
#include "cli/common.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum { QUEUED_RUNS = 10, FEWEST_SAMPLES = 5, MOST_SAMPLES = 2000, LAUNCH_SAMPLES = 9 };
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

static double median_of(double *samples, size_t count)
{
    qsort(samples, count, sizeof *samples, compare_times);
    return samples[count / 2];
}

static double median_time(clconvrt_instance *instance, int runs)
{
    double samples[MOST_SAMPLES];
    size_t count = 0;
    for (double end = now_ms() + SAMPLING_MS;
         count < FEWEST_SAMPLES || (count < MOST_SAMPLES && now_ms() < end);)
        samples[count++] = time_runs(instance, runs);
    return median_of(samples, count);
}

struct timed_launch {
    clconvrt_launch_info info;
    double samples[LAUNCH_SAMPLES];
    double ms;
};

struct timing {
    double latency_ms;
    double pipelined_ms;
    int skipped;
    struct timed_launch *launches;
};

static void time_launches(struct session session, struct timing *timing, int samples)
{
    clconvrt_error error;
    for (int sample = 0; sample < samples; sample++) {
        if (sample)
            time_runs(session.instance, 1);
        for (int i = 0; i < session.info->launch_count; i++) {
            struct timed_launch *launch = &timing->launches[i];
            require(clconvrt_describe_launch(session.instance, i, &launch->info, &error), &error);
            launch->samples[sample] = (double)launch->info.nanoseconds * 1e-6;
        }
    }
    for (int i = 0; i < session.info->launch_count; i++) {
        timing->launches[i].ms = median_of(timing->launches[i].samples, (size_t)samples);
        timing->skipped += timing->launches[i].info.is_skipped;
    }
}

static struct timing measure(struct session session, const struct settings *settings)
{
    struct timing timing = {.launches =
                                allocate((size_t)session.info->launch_count, sizeof *timing.launches)};
    /* Drivers finish compiling in the first run, and clocks rise over the next few. */
    time_runs(session.instance, 1);
    for (double end = now_ms() + WARM_UP_MS; now_ms() < end;)
        time_runs(session.instance, 1);
    timing.latency_ms = median_time(session.instance, 1);
    timing.pipelined_ms = median_time(session.instance, QUEUED_RUNS);
    time_launches(session, &timing, settings->time_launches ? LAUNCH_SAMPLES : 1);
    return timing;
}

static void print_text(struct session session, const struct settings *settings, const struct timing *timing)
{
    const clconvrt_plan_info *plan = session.info;
    printf("device     %s, as %s\n", clconvrt_device_describe(session.device)->name, plan->target);
    if (timing->skipped)
        printf("launches   %d timed; the %d that prepare %s are left out\n",
               plan->launch_count - timing->skipped, timing->skipped, settings->prepared);
    else
        printf("launches   %d, all timed\n", plan->launch_count);
    printf("latency    %.4f ms\npipelined  %.4f ms", timing->latency_ms, timing->pipelined_ms);
    printf(plan->macs ? ", %.1f GFLOP/s\n" : "\n", 2e-6 * (double)plan->macs / timing->pipelined_ms);
    for (int i = 0; settings->time_launches && i < plan->launch_count; i++) {
        const clconvrt_launch_info *info = &timing->launches[i].info;
        printf("%4d %10.4f ms %7zu x %-4zu %s%s\n", i, timing->launches[i].ms, info->groups, info->group_size,
               info->name, info->is_skipped ? " (prepared once)" : "");
    }
}

static void print_json(struct session session, const struct settings *settings, const struct timing *timing)
{
    const clconvrt_plan_info *plan = session.info;
    printf("{\n  \"latency_ms\": %.6f,\n  \"pipelined_ms\": %.6f,\n  \"macs\": %" PRIu64 ",\n"
           "  \"launches\": %d,\n  \"skipped_launches\": %d,\n  \"device\": ",
           timing->latency_ms, timing->pipelined_ms, plan->macs, plan->launch_count - timing->skipped,
           timing->skipped);
    print_json_string(clconvrt_device_describe(session.device)->name);
    printf(",\n  \"target\": ");
    print_json_string(plan->target);
    for (int i = 0; settings->time_launches && i < plan->launch_count; i++) {
        const clconvrt_launch_info *info = &timing->launches[i].info;
        printf("%s\n    {\"name\": ", i ? "," : ",\n  \"kernels\": [");
        print_json_string(info->name);
        printf(", \"ms\": %.6f, \"groups\": %zu, \"group_size\": %zu, \"skipped\": %s}%s",
               timing->launches[i].ms, info->groups, info->group_size, info->is_skipped ? "true" : "false",
               i + 1 < plan->launch_count ? "" : "\n  ]");
    }
    printf("\n}\n");
}

void report_timing(struct session session, const struct settings *settings)
{
    struct timing timing = measure(session, settings);
    (settings->json ? print_json : print_text)(session, settings, &timing);
    free(timing.launches);
}
