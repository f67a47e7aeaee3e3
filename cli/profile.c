#include "cli/profile.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

static struct peaks peaks_for(const struct arguments *arguments, const struct profile *profile)
{
    const clconvrt_plan_info *plan = profile->plan;
    unsigned wanted = 0;
    uint64_t working_bytes = plan->arena_bytes + plan->weight_bytes;
    for (int i = 0; i < plan->launch_count; i++) {
        const clconv_launch *work = profile->launches[i].work;
        wanted |= work->macs ? 1U << arithmetic_of(work->operand_type) : 0;
        working_bytes = work->bytes > working_bytes ? work->bytes : working_bytes;
    }
    struct peaks peaks = measure_peaks(arguments, wanted, working_bytes);
    /* What a launch has just done, the device can do. */
    for (int i = 0; i < plan->launch_count; i++) {
        double *peak = &peaks.gflops[arithmetic_of(profile->launches[i].work->operand_type)];
        *peak = fmax(*peak, profile->launches[i].gflops);
    }
    return peaks;
}

static void hold_against_peaks(struct profiled_launch *launch, const struct peaks *peaks)
{
    double peak = peaks->gflops[arithmetic_of(launch->work->operand_type)];
    double of_arithmetic = peak > 0 ? launch->gflops / peak : 0;
    double of_memory = peaks->gbps > 0 ? launch->gbps / peaks->gbps : 0;
    launch->share = fmax(of_arithmetic, of_memory);
    launch->is_memory_bound = of_memory > of_arithmetic;
}

static void profile_launches(const struct arguments *arguments, struct session session,
                             struct profile *profile)
{
    int count = profile->plan->launch_count;
    struct timed_launch *timed = time_launches(session);
    profile->launches = allocate((size_t)count, sizeof *profile->launches);
    for (int i = 0; i < count; i++) {
        struct profiled_launch *launch = &profile->launches[i];
        clconvrt_error error;
        require(clconv_describe_launch(arguments->compiler, i, &launch->work, &error), &error);
        launch->timed = timed[i];
        double per_nanosecond = timed[i].ms > 0 ? 1e-6 / timed[i].ms : 0;
        launch->gflops = 2 * (double)launch->work->macs * per_nanosecond;
        launch->gbps = (double)launch->work->bytes * per_nanosecond;
        profile->launch_ms += timed[i].info.is_skipped ? 0 : timed[i].ms;
        profile->gap_ms += timed[i].gap_ms;
    }
    free(timed);
    profile->peaks = peaks_for(arguments, profile);
    for (int i = 0; i < count; i++)
        hold_against_peaks(&profile->launches[i], &profile->peaks);
}

/* Converters join the names of all the layers that they fuse. A name is cut between characters. */
static int shown_bytes(const char *name)
{
    enum { MOST_SHOWN = 48 };
    int shown = 0;
    while ((unsigned char)name[shown] >= ' ' && (shown < MOST_SHOWN || (name[shown] & 0xC0) == 0x80))
        shown++;
    return shown;
}

static void print_table(const struct profile *profile)
{
    printf("in kernels %.4f ms, and %.4f ms between them\npeak       ", profile->launch_ms, profile->gap_ms);
    for (int i = 0; i < ARITHMETIC_COUNT; i++)
        if (profile->peaks.gflops[i] > 0)
            printf("%.1f GFLOP/s in %s, ", profile->peaks.gflops[i], arithmetic_name(i));
    printf("%.1f GB/s over %" PRIu64 " MiB\n\n", profile->peaks.gbps, profile->peaks.streamed_bytes >> 20);
    printf("   #        ms   time GFLOP/s   GB/s  of peak        groups algorithm  shapes and layer\n");
    for (int i = 0; i < profile->plan->launch_count; i++) {
        const struct profiled_launch *launch = &profile->launches[i];
        const clconvrt_launch_info *info = &launch->timed.info;
        double time = info->is_skipped || profile->launch_ms <= 0 ? 0 : launch->timed.ms / profile->launch_ms;
        const char *name = launch->work->layer;
        int shown = shown_bytes(name);
        printf("%4d %9.4f %5.1f%% %7.1f %6.1f %4.0f%% %-6s %5zux%-3zu %-10s %s  %.*s%s%s\n", i,
               launch->timed.ms, 100 * time, launch->gflops, launch->gbps, 100 * launch->share,
               launch->is_memory_bound ? "memory" : "maths", info->groups, info->group_size,
               launch->work->algorithm, launch->work->shapes, shown, name, name[shown] ? "..." : "",
               info->is_skipped ? " (prepared once)" : "");
    }
}

static void print_json(const struct profile *profile)
{
    printf(",\n  \"peak_gbps\": %.3f,\n  \"peak_gflops\": {", profile->peaks.gbps);
    for (int i = 0, printed = 0; i < ARITHMETIC_COUNT; i++)
        if (profile->peaks.gflops[i] > 0)
            printf("%s\"%s\": %.3f", printed++ ? ", " : "", arithmetic_name(i), profile->peaks.gflops[i]);
    printf("},\n  \"kernels\": [");
    for (int i = 0; i < profile->plan->launch_count; i++) {
        const struct profiled_launch *launch = &profile->launches[i];
        open_launch_json(&launch->timed);
        printf(", \"layer\": ");
        print_json_string(launch->work->layer);
        printf(", \"shapes\": ");
        print_json_string(launch->work->shapes);
        printf(", \"gflops\": %.3f, \"gbps\": %.3f, \"share_of_peak\": %.4f}%s", launch->gflops, launch->gbps,
               launch->share, i + 1 < profile->plan->launch_count ? "," : "");
    }
    printf("\n  ]");
}

static void report_profile(const struct arguments *arguments, struct session session)
{
    struct profile profile = {arguments->source, clconvrt_device_describe(session.device)->name, session.info,
                              time_runs(session)};
    /* A queue that times launches slows the run, so the run's own time comes from one that does not. */
    struct arguments timed_arguments = *arguments;
    timed_arguments.settings.time_launches = true;
    struct session timed = deploy(&timed_arguments, false);
    profile_launches(arguments, timed, &profile);
    close_session(timed);
    if (arguments->html && !arguments->settings.turn.position)
        write_profile_page(&profile, arguments->html);
    if (arguments->settings.json) {
        open_times_json(session, profile.times);
        print_json(&profile);
        close_report_json(&arguments->settings, session.info->size_name);
    } else {
        print_times(session, &arguments->settings, profile.times);
        print_table(&profile);
    }
    free(profile.launches);
}

int profile_command(const struct arguments *arguments)
{
    const struct settings *settings = &arguments->settings;
    if (wants_reference(arguments))
        die(EXIT_USAGE, "bench times an OpenCL device, and the reference is not one");
    bool has_source = !arguments->is_plan;
    if (arguments->html && !has_source)
        die(EXIT_USAGE, "--html needs the source: the plan %s does not say what its launches compute",
            arguments->source);
    bool profiles = has_source && (!settings->json || settings->time_launches || arguments->html);
    struct arguments own = *arguments;
    own.settings.time_launches = settings->time_launches && !profiles;
    struct session session = deploy(&own, false);
    if (profiles)
        report_profile(arguments, session);
    else
        report_timing(session, settings);
    close_session(session);
    return EXIT_SUCCESS;
}
