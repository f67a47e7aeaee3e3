/* Times a session whose inputs are written. It needs only the runtime. */
#ifndef CLI_TIMING_H
#define CLI_TIMING_H

#include "cli/common.h"

struct run_times {
    double latency_ms;
    double pipelined_ms;
};

/* Medians over several runs. */
struct timed_launch {
    clconvrt_launch_info info;
    double ms;
    double gap_ms; /* from the end of the launch before it */
};

struct run_times time_runs(struct session session);
/* The session must have been opened with `time_launches`. The caller frees the result. */
struct timed_launch *time_launches(struct session session);

void print_times(struct session session, const struct settings *settings, struct run_times times);
/* These open a JSON object and leave it open, for more members. */
void open_times_json(struct session session, struct run_times times);
void open_launch_json(const struct timed_launch *launch);

#endif
