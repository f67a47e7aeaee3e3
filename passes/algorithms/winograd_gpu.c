/* Winograd against the direct sum on a GPU, where each of its three steps is a launch through main memory. */
#include "passes/algorithms/winograd.h"

#include "passes/machine/gpu_costs.h"

/* In instructions. */
static const double PER_PRODUCT = 1.4;
static const double PER_TRANSFORMED_VALUE = 20;

static double cycles_of(const struct target *target, const struct product *product, double instructions,
                        double values)
{
    double traffic = traffic_instructions(target, values * scalar_bytes(product->data->type));
    return (instructions + traffic) * (double)point_count(product->shared) / target->cores /
           (double)max64(1, target->fmas_per_cycle);
}

double direct_cycles_on_gpu(const struct target *target, const struct product *product)
{
    double weights = (double)point_count(product->sum->folded) * (double)point_count(product->channels);
    return cycles_of(target, product, weights * (double)point_count(product->pixels) * PER_PRODUCT, weights);
}

double winograd_cycles_on_gpu(const struct target *target, const struct product *product,
                              const struct winograd_plan *plan)
{
    double points = (plan->outputs + 2) * (plan->outputs + 2);
    double weights = points * (double)plan->inputs * (double)plan->channels;
    double transformed = points * (double)plan->tiles * (double)(plan->inputs + plan->channels);
    double instructions = weights * (double)plan->tiles * PER_PRODUCT + transformed * PER_TRANSFORMED_VALUE +
                          2 * launch_instructions(target);
    return cycles_of(target, product, instructions, weights + 2 * transformed);
}
