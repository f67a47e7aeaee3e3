/* A trial builds one batch of variants in a worker, checks it, and times it against the default. */
#ifndef LIB_TUNE_TRIAL_H
#define LIB_TUNE_TRIAL_H

#include "lib/tune/measure.h"

enum trial_state {
    TRIAL_STARTED,
    TRIAL_TRUSTED, /* the default has run and is right, so a failure from here on is the batch's own */
    TRIAL_CHECKED,
    TRIAL_TIMED,
};

struct trial {
    struct lab *lab;
    const struct table *choices; /* see `compile_batch` */
    int variants;
    double sampling_seconds;

    struct worker worker;
    enum trial_state state;
    double default_seconds; /* that it was waited for until it was trusted */
    enum fault fault;
    const char *failure; /* why it got no further */
    int wrong_slot;      /* the first whose result is wrong, or -1 */

    struct outcome *outcomes; /* for each slot */
    double *default_times;    /* for each place */
    double run_time;          /* of the whole batch by the host's clock, as a share of the default's */
    double default_ms;
};

/* Learns the compiler's target and device from a worker. Returns false if patience ran out. */
bool probe_device(clconv_compiler *compiler, struct patience patience);

void start_trial(struct trial *trial);
/* Several trials may build at once, but nothing else should run while one is timed. */
void await_check(struct trial *trial, struct patience patience);
void time_trial(struct trial *trial, struct patience patience);

#endif
