/* What the models of a GPU's work share. They count the instructions of single work-items. The figures follow
 * from Mesa's listings and from published rates; none was timed. */
#ifndef PASSES_MACHINE_GPU_COSTS_H
#define PASSES_MACHINE_GPU_COSTS_H

#include "passes/machine/target.h"

/* The instructions that could run while `bytes` go to or from main memory. */
static inline double traffic_instructions(const struct target *target, double bytes)
{
    const double bytes_per_cycle = 6; /* of one core */
    return bytes * target->fmas_per_cycle / bytes_per_cycle;
}

static inline double launch_instructions(const struct target *target)
{
    const double cycles = 20000;
    return cycles * target->fmas_per_cycle * target->cores;
}

#endif
