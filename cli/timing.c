#include "cli/timing.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum { QUEUED_RUNS = 10, FEWEST_SAMPLES = 5, MOST_SAMPLES = 2000, MOST_LAUNCH_SAMPLES = 41 };
static const double WARM_UP_MS = 50;
static const double SAMPLING_MS = 150;
static const double LAUNCH_SAMPLING_MS = 400;

static double now_ms(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec * 1e3 + (double)now.tv_nsec * 1e-6;
}

static double time_queue(clconvrt_instance *instance, int runs)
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
        samples[count++] = time_queue(instance, runs);
    return median_of(samples, count);
}

/* Drivers finish compiling in the first run, and clocks rise over the next few. */
static void warm_up(clconvrt_instance *instance)
{
    time_queue(instance, 1);
    for (double end = now_ms() + WARM_UP_MS; now_ms() < end;)
        time_queue(instance, 1);
}

struct run_times time_runs(struct session session)
{
    warm_up(session.instance);
    double latency_ms = median_time(session.instance, 1);
    return (struct run_times){latency_ms, median_time(session.instance, QUEUED_RUNS)};
}

static clconvrt_launch_info launch_info(struct session session, int index)
{
    clconvrt_launch_info info;
    clconvrt_error error;
    require(clconvrt_describe_launch(session.instance, index, &info, &error), &error);
    return info;
}

struct launch_samples {
    double ms[MOST_LAUNCH_SAMPLES];
    double gap_ms[MOST_LAUNCH_SAMPLES];
};

static void sample_launches(struct session session, struct launch_samples *samples, size_t sample)
{
    time_queue(session.instance, 1);
    uint64_t end = 0;
    for (int i = 0; i < session.info->launch_count; i++) {
        clconvrt_launch_info info = launch_info(session, i);
        samples[i].ms[sample] = (double)info.nanoseconds * 1e-6;
        if (info.is_skipped)
            continue;
        samples[i].gap_ms[sample] =
            end && info.start_nanoseconds > end ? (double)(info.start_nanoseconds - end) * 1e-6 : 0;
        end = info.start_nanoseconds + info.nanoseconds;
    }
}

struct timed_launch *time_launches(struct session session)
{
    int count = session.info->launch_count;
    struct launch_samples *samples = allocate((size_t)count, sizeof *samples);
    size_t taken = 0;
    warm_up(session.instance);
    for (double end = now_ms() + LAUNCH_SAMPLING_MS;
         taken < FEWEST_SAMPLES || (taken < MOST_LAUNCH_SAMPLES && now_ms() < end);)
        sample_launches(session, samples, taken++);
    struct timed_launch *launches = allocate((size_t)count, sizeof *launches);
    for (int i = 0; i < count; i++)
        launches[i] = (struct timed_launch){launch_info(session, i), median_of(samples[i].ms, taken),
                                            median_of(samples[i].gap_ms, taken)};
    free(samples);
    return launches;
}

static int count_skipped(struct session session)
{
    int skipped = 0;
    for (int i = 0; i < session.info->launch_count; i++)
        skipped += launch_info(session, i).is_skipped;
    return skipped;
}

void print_times(struct session session, const struct settings *settings, struct run_times times)
{
    const clconvrt_plan_info *plan = session.info;
    int skipped = count_skipped(session);
    printf("device     %s, as %s\n", clconvrt_device_describe(session.device)->name, plan->target);
    if (skipped)
        printf("launches   %d timed; the %d that prepare %s are left out\n", plan->launch_count - skipped,
               skipped, settings->prepared);
    else
        printf("launches   %d, all timed\n", plan->launch_count);
    printf("latency    %.4f ms\npipelined  %.4f ms", times.latency_ms, times.pipelined_ms);
    printf(plan->macs ? ", %.1f GFLOP/s\n" : "\n", 2e-6 * (double)plan->macs / times.pipelined_ms);
}

void open_times_json(struct session session, struct run_times times)
{
    const clconvrt_plan_info *plan = session.info;
    int skipped = count_skipped(session);
    printf("{\n  \"latency_ms\": %.6f,\n  \"pipelined_ms\": %.6f,\n  \"macs\": %" PRIu64 ",\n"
           "  \"launches\": %d,\n  \"skipped_launches\": %d,\n  \"device\": ",
           times.latency_ms, times.pipelined_ms, plan->macs, plan->launch_count - skipped, skipped);
    print_json_string(clconvrt_device_describe(session.device)->name);
    printf(",\n  \"target\": ");
    print_json_string(plan->target);
}

void open_launch_json(const struct timed_launch *launch)
{
    printf("\n    {\"name\": ");
    print_json_string(launch->info.name);
    printf(", \"ms\": %.6f, \"gap_ms\": %.6f, \"groups\": %zu, \"group_size\": %zu, \"skipped\": %s",
           launch->ms, launch->gap_ms, launch->info.groups, launch->info.group_size,
           launch->info.is_skipped ? "true" : "false");
}

static void print_launches(struct session session, const struct settings *settings)
{
    struct timed_launch *launches = time_launches(session);
    if (settings->json)
        printf(",\n  \"kernels\": [");
    for (int i = 0; i < session.info->launch_count; i++) {
        const clconvrt_launch_info *info = &launches[i].info;
        if (settings->json) {
            open_launch_json(&launches[i]);
            printf(i + 1 < session.info->launch_count ? "}," : "}");
        } else {
            printf("%4d %10.4f ms %7zu x %-4zu %s%s\n", i, launches[i].ms, info->groups, info->group_size,
                   info->name, info->is_skipped ? " (prepared once)" : "");
        }
    }
    if (settings->json)
        printf("\n  ]");
    free(launches);
}

void report_timing(struct session session, const struct settings *settings)
{
    struct run_times times = time_runs(session);
    if (settings->json)
        open_times_json(session, times);
    else
        print_times(session, settings, times);
    if (settings->time_launches)
        print_launches(session, settings);
    if (settings->json)
        close_report_json(settings, session.info->size_name);
}
