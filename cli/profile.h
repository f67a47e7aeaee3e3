/* What each launch of a source achieves, beside what the device can do. */
#ifndef CLI_PROFILE_H
#define CLI_PROFILE_H

#include "cli/cli.h"
#include "cli/timing.h"

/* Sums of any other type count as the nearest of these. */
enum arithmetic { ARITHMETIC_F32, ARITHMETIC_F16, ARITHMETIC_I8, ARITHMETIC_COUNT };

struct peaks {
    double gflops[ARITHMETIC_COUNT]; /* 0 if not measured */
    double gbps;
    uint64_t streamed_bytes;
};

struct profiled_launch {
    struct timed_launch timed;
    const clconv_launch *work;
    double gflops;
    double gbps;
    double share; /* of the nearer peak */
    bool is_memory_bound;
};

struct profile {
    const char *source;
    const char *device;
    const clconvrt_plan_info *plan;
    struct run_times times;
    struct peaks peaks;
    struct profiled_launch *launches;
    double launch_ms; /* these two leave out the launches that are prepared once */
    double gap_ms;
};

/* peaks.c */
enum arithmetic arithmetic_of(clconvrt_type type);
const char *arithmetic_name(enum arithmetic arithmetic);
/* `wanted` has a bit for each arithmetic. Memory is measured on about `working_bytes`. */
struct peaks measure_peaks(const struct arguments *arguments, unsigned wanted, uint64_t working_bytes);

/* profile_page.c */
void write_profile_page(const struct profile *profile, const char *path);

/* profile.c: `clconvc bench`. */
int profile_command(const struct arguments *arguments);

#endif
