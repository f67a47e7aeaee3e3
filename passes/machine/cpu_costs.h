/* What the cost models know of how PoCL runs a launch. */
#ifndef PASSES_MACHINE_CPU_COSTS_H
#define PASSES_MACHINE_CPU_COSTS_H

#include "passes/machine/target.h"

#include <math.h>

/* The cycles for `groups` groups that take `each`. */
static inline double cycles_on_cores(const struct target *target, double groups, double each)
{
    /* Cores do not run alike, so the last groups leave about this share of one idle. */
    const double straggle = 0.1;
    /* The other cores wake about this much later than the first, which smaller groups let it make up for. */
    const double late_start = 70000;
    return (ceil(groups / target->cores) + straggle) * each + fmin(each, late_start) / 2;
}

#endif
