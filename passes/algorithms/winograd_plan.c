/* Where Winograd applies, how its work is blocked, and what it would cost. */
#include "passes/algorithms/winograd.h"

#include "ir/linear.h"

#include <math.h>
#include <stdlib.h>

/* In cycles, on vectors. */
static const double PER_PRODUCT = 0.53;
static const double PER_WEIGHT_LOAD = 0.4;
static const double PER_TRANSFORMED_VALUE = 4;
static const double PER_GATHERED_LANE = 1.5;
static const double PER_SPILLED_BYTE = 1.0 / 7;
static const double STRAGGLE = 0.05;

/* Whether the data depends on the two axes only through their sum or difference. */
static bool slides(struct context *cx, const struct product *product, struct var *position, struct var *tap,
                   bool reversed)
{
    struct expr *undone =
        make_binary(cx, reversed ? OP_ADD : OP_SUB, make_var(cx, position), make_var(cx, tap));
    return !expr_uses(substitute(cx, product->data, position, undone), tap);
}

/* A position with one value has left no trace in the data, and goes with any tap that is left. */
static bool pair_with_tap(struct context *cx, const struct product *product, struct var *position,
                          struct window_pair *windows, int slot)
{
    EACH (var, tap, product->sum->folded) {
        if (extent_of(tap) != 3 || tap == windows->taps[1] || !expr_uses(product->data, tap))
            continue;
        bool forwards = extent_of(position) == 1 || slides(cx, product, position, tap, false);
        if (forwards || slides(cx, product, position, tap, true)) {
            windows->positions[slot] = position;
            windows->taps[slot] = tap;
            windows->reversed[slot] = !forwards;
            return true;
        }
    }
    return false;
}

bool find_window_pair(struct context *cx, const struct product *product, struct window_pair *windows)
{
    int missing = 2;
    *windows = (struct window_pair){0};
    for (int single = 0; single <= 1; single++)
        /* The first pixel axis is the batch, if it has one value. */
        for (int i = product->pixels.count - 1; i >= (single && product->pixels.count > 2) && missing; i--)
            if ((extent_of(product->pixels.at[i]) == 1) == single)
                missing -= pair_with_tap(cx, product, product->pixels.at[i], windows, missing - 1);
    return !missing && is_float(product->data->type) && !product->conditional;
}

/* Weights that do not stay in the core's cache are fetched again for each block. In a large network the
 * first fetch is from main memory, since the other layers have pushed them out of every cache. */
static double fetch_cycles(const struct target *target, const struct product *product, double bytes,
                           double all_bytes, double blocks)
{
    enum { SHARED_CACHE_IN_CORE_CACHES = 20 };
    const double per_cached_byte = 1.0 / 16;
    const double per_distant_byte = 1.0 / 4.5;
    double shared_cache = (double)target->cache_bytes * SHARED_CACHE_IN_CORE_CACHES;
    double cycles = all_bytes <= 0.6 * (double)target->cache_bytes ? 0 : bytes * per_cached_byte;
    if (all_bytes > shared_cache)
        return bytes * per_distant_byte;
    return cycles + (all_bytes + (double)product->other_weight_bytes > shared_cache
                         ? bytes * per_distant_byte / blocks
                         : 0);
}

static double overlapped(double a, double b)
{
    return fmax(a, b) + 0.25 * fmin(a, b);
}

static double vectors_in(const struct target *target, enum scalar type, int64_t elements)
{
    return (double)ceil_div(elements, fitting_lanes(target, type, elements));
}

double direct_cycles(const struct target *target, const struct product *product)
{
    if (!is_cpu(target))
        return direct_cycles_on_gpu(target, product);
    enum scalar type = product->data->type;
    double weights = (double)point_count(product->sum->folded) * (double)point_count(product->channels) *
                     (double)point_count(product->shared);
    double products = weights * (double)point_count(product->pixels) / vector_lanes(target, type);
    double bytes = weights * scalar_bytes(type);
    return overlapped(products * PER_PRODUCT, fetch_cycles(target, product, bytes, bytes, 1)) / target->cores;
}

static bool is_contiguous(struct context *cx, struct shape shape, struct exprs indices, struct vars axes)
{
    struct expr *offset = flat_offset(cx, shape, indices);
    int64_t stride;
    EACH (var, axis, axes)
        if (stride_along(cx, offset, axis, &stride) && stride == 1)
            return true;
    return false;
}

/* Cycles to transform one vector of a tile, going in and coming out. */
struct transform_cycles {
    double input;
    double output;
};

static struct transform_cycles transform_cycles(struct context *cx, const struct target *target,
                                                const struct product *product,
                                                const struct winograd_plan *plan)
{
    double points = (plan->outputs + 2) * (plan->outputs + 2);
    double gathered = vector_lanes(target, product->data->type) * PER_GATHERED_LANE;
    struct vars inputs = {0};
    EACH (var, axis, product->sum->folded)
        if (axis != plan->windows.taps[0] && axis != plan->windows.taps[1])
            PUSH(cx, inputs, axis);
    bool reads_vectors = is_contiguous(cx, product->read->var->shape, read_indices(product->read), inputs);
    bool writes_vectors = is_contiguous(cx, product->map->results.at[0]->shape,
                                        stmt_destination(cx, product->map), product->channels);
    return (struct transform_cycles){points * (PER_TRANSFORMED_VALUE + (reads_vectors ? 0 : gathered)),
                                     points * PER_TRANSFORMED_VALUE +
                                         (writes_vectors ? 0 : gathered * plan->outputs * plan->outputs)};
}

static int64_t scratch_elements(const struct winograd_plan *plan)
{
    int64_t points = (int64_t)(plan->outputs + 2) * (plan->outputs + 2);
    return saturating_mul(points * plan->tiles_per_block, plan->inputs + plan->channels_per_block);
}

/* A block's transformed inputs and products are written once and read once. That is free while they stay in
 * the core's cache, beside the weights that pass through it. */
static double scratch_cycles(const struct target *target, const struct winograd_plan *plan, enum scalar type)
{
    double bytes = (double)scratch_elements(plan) * scalar_bytes(type);
    double fullness = bytes / (double)target->cache_bytes;
    return bytes * PER_SPILLED_BYTE * fmin(1, 0.25 * fullness * fullness);
}

static double blocked_cycles(const struct target *target, const struct product *product,
                             const struct winograd_plan *plan, struct transform_cycles transform)
{
    enum { ROWS_PER_TILE = 10 };
    enum scalar type = product->data->type;
    double points = (plan->outputs + 2) * (plan->outputs + 2);
    double tiles = (double)plan->tiles_per_block;
    double vectors = vectors_in(target, type, plan->channels_per_block);
    double weight_vectors = points * (double)plan->inputs * vectors;
    /* With one vector of channels, each product needs a load of its own. */
    double products = weight_vectors * (tiles * PER_PRODUCT * (vectors > 1 ? 1 : 1.2) +
                                        ceil(tiles / ROWS_PER_TILE) * PER_WEIGHT_LOAD);
    double row_bytes = points * (double)plan->inputs * scalar_bytes(type);
    double fetch = fetch_cycles(target, product, row_bytes * (double)plan->channels_per_block,
                                row_bytes * (double)plan->channels,
                                (double)ceil_div(plan->tiles, plan->tiles_per_block));
    double block =
        overlapped(products, fetch) +
        tiles * (vectors_in(target, type, plan->inputs) * transform.input + vectors * transform.output);
    double blocks = (double)ceil_div(plan->tiles, plan->tiles_per_block) *
                    (double)ceil_div(plan->channels, plan->channels_per_block) *
                    (double)point_count(product->shared);
    return (block + scratch_cycles(target, plan, type)) * (ceil(blocks / target->cores) + STRAGGLE);
}

static void offer_blocks_of(struct menu *menu, const struct product *product, struct winograd_plan plan,
                            struct transform_cycles transform)
{
    enum { MOST_TILES = 56, MOST_CHANNEL_BLOCKS = 16 };
    const struct target *target = &menu->c->options.target;
    enum scalar type = product->data->type;
    for (int64_t blocks = 1; blocks <= MOST_CHANNEL_BLOCKS; blocks++) {
        plan.channels_per_block =
            min64(plan.channels, round_up(ceil_div(plan.channels, blocks), vector_lanes(target, type)));
        for (plan.tiles_per_block = 1;
             plan.tiles_per_block <= min64(plan.tiles, MOST_TILES) && scratch_elements(&plan) <= MAX_ELEMENTS;
             plan.tiles_per_block++) {
            plan.cycles = blocked_cycles(target, product, &plan, transform);
            int64_t grid = ceil_div(plan.tiles, plan.tiles_per_block) << 8 |
                           ceil_div(plan.channels, plan.channels_per_block);
            offer(menu, (uint64_t)grid, plan.cycles, &plan);
        }
    }
}

void offer_winograd_plans(struct menu *menu, const struct product *product, struct window_pair windows,
                          int outputs)
{
    const struct target *target = &menu->c->options.target;
    struct winograd_plan plan = {windows, outputs, 1, point_count(product->sum->folded) / 9,
                                 point_count(product->channels)};
    EACH (var, axis, product->pixels) {
        bool windowed = axis == windows.positions[0] || axis == windows.positions[1];
        plan.tiles = saturating_mul(plan.tiles, ceil_div(extent_of(axis), windowed ? outputs : 1));
    }
    plan.tiles_per_block = plan.tiles;
    plan.channels_per_block = plan.channels;
    int64_t weights =
        saturating_mul(saturating_mul(plan.inputs, plan.channels), point_count(product->shared));
    if (weights > MAX_ELEMENTS / 64 || plan.tiles > MAX_ELEMENTS)
        return;
    struct transform_cycles transform = transform_cycles(menu->c->cx, target, product, &plan);
    plan.cycles = winograd_cycles_on_gpu(target, product, &plan);
    if (is_cpu(target))
        offer_blocks_of(menu, product, plan, transform);
    else if (scratch_elements(&plan) <= MAX_ELEMENTS)
        offer(menu, 0, plan.cycles, &plan);
}
