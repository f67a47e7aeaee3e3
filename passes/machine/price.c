#include "passes/machine/price.h"

#include <math.h>

static double sum_of(const double *cycles, enum cost first, enum cost end)
{
    double sum = 0;
    for (enum cost cost = first; cost < end; cost++)
        sum += cycles[cost];
    return sum;
}

double price(const struct target *target, const struct work *work)
{
    const struct machine *m = target->machine;
    double cycles[COST_COUNT];
    for (int cost = 0; cost < COST_COUNT; cost++)
        cycles[cost] = work->counts[cost] * m->cycles[cost];
    double busy = fmax(fmax(cycles[COST_OPERATION], cycles[COST_MOVE]),
                       fmax(cycles[COST_CHAINED], cycles[COST_LOOP_CHAINED]));
    busy = (busy + sum_of(cycles, COST_SCALAR_LOAD, COST_TRANSFORMED)) / target->items_at_once;
    double streaming = sum_of(cycles, COST_STREAMED_CACHE_BYTE, COST_PREFETCHED_BYTE);
    double all = work->cycles + fmax(busy, streaming) + m->exposed_share * fmin(busy, streaming) +
                 sum_of(cycles, COST_TRANSFORMED, COST_STREAMED_CACHE_BYTE) / target->items_at_once +
                 sum_of(cycles, COST_PREFETCHED_BYTE, COST_LAUNCH);
    if (work->groups)
        all = target->cores * ((ceil(work->groups / target->cores) + m->straggling_share) * all +
                               fmin(all, m->late_start_cycles) / 2);
    return (all + target->cores * cycles[COST_LAUNCH]) *
           (1 + work->code * m->code_share + work->rows * m->row_share);
}

bool copy_pays(const struct target *target, enum cost use, int64_t uses, int64_t elements, int launches)
{
    struct work saved = {0};
    saved.counts[use] = (double)uses;
    return price(target, &saved) >=
           PRICE(target, {[COST_COPIED_ELEMENT] = (double)elements, [COST_LAUNCH] = launches});
}

int64_t points_in_launch(const struct target *target)
{
    return (int64_t)(target->machine->cycles[COST_LAUNCH] / target->machine->serial_point_cycles);
}
