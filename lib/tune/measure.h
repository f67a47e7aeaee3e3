/* Runs batches on the device. Only a worker may, and it frees nothing, since it ends right afterwards. */
#ifndef LIB_TUNE_MEASURE_H
#define LIB_TUNE_MEASURE_H

#include "lib/tune/variant.h"
#include "lib/tune/worker.h"

/* What all trials share. */
struct lab {
    clconv_compiler *compiler;
    struct table questions;
    struct batch alone;   /* the default */
    struct batch crowded; /* as many copies of it as a batch of candidates has variants */
    void **wanted;        /* the reference's outputs */
    const char *cache_folder;
};

struct bench {
    const struct lab *lab;
    const struct batch *standard; /* the default, in as many variants as the batch on trial */
    clconvrt_device *device;
    void **standard_values; /* the outputs of its open plan */
};

/* Fails unless the default agrees with the reference. */
struct bench open_bench(const struct lab *lab, int variants);
/* The first slot whose layer or output differs, or -1. */
int find_wrong_slot(const struct bench *bench, const struct batch *batch);

/* Typical times when nothing else disturbs the machine. */
struct stopwatch {
    const struct batch *batch;
    clconvrt_instance *instance;
    double *slot_ms; /* with the gaps between launches */
    double run_ms;
};

struct stopwatch new_stopwatch(const struct bench *bench, const struct batch *batch);
/* The two take turns, so that both meet the same noise. */
void race(struct context *cx, struct stopwatch *standard, struct stopwatch *challenger, double seconds);

#endif
