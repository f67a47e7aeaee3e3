/* Where Winograd applies, how its work is blocked, and what it would cost. */
#include "passes/algorithms/winograd.h"

#include "ir/linear.h"

#include <math.h>
#include <stdlib.h>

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

static int64_t magnitude_of(const struct expr *e)
{
    return max64(-e->range.lo, e->range.hi);
}

/* Whether F(2x2) loses nothing: it adds up four inputs or nine weights, and gives four times each sum. */
static bool is_exact_in_integers(const struct product *product)
{
    if (product->data->type != TYPE_I32 || product->sum->start.count)
        return false;
    int64_t data = magnitude_of(product->data);
    int64_t weights = magnitude_of(product->weights);
    return 4 * data <= INT16_MAX && 9 * weights <= INT16_MAX &&
           saturating_mul(4 * data * weights, point_count(product->sum->folded)) <= INT32_MAX;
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
    return !missing && (is_float(product->data->type) || is_exact_in_integers(product)) &&
           !product->conditional;
}

/* Weights that do not stay in the core's cache are fetched again for each block. In a large network the
 * first fetch is from main memory, since the other layers have pushed them out of every cache. Those are
 * likely to grow by being transformed too. */
static void add_fetches(const struct target *target, const struct product *product, struct work *work,
                        double bytes, double all_bytes, double blocks)
{
    double shared_cache = target->machine->resident_share * (double)target->shared_cache_bytes;
    if (all_bytes > shared_cache) {
        work->counts[COST_STREAMED_MEMORY_BYTE] = bytes;
        return;
    }
    work->counts[COST_STREAMED_CACHE_BYTE] =
        all_bytes > target->machine->usable_share * (double)target->cache_bytes ? bytes : 0;
    work->counts[COST_STREAMED_MEMORY_BYTE] =
        all_bytes + 2 * (double)product->other_weight_bytes > shared_cache ? bytes / blocks : 0;
}

static double vectors_in(const struct target *target, enum scalar type, int64_t elements)
{
    return (double)ceil_div(elements, arithmetic_lanes(target, type, elements));
}

double direct_cycles(const struct target *target, const struct product *product)
{
    enum scalar type = product->data->type;
    double weights = (double)point_count(product->sum->folded) * (double)point_count(product->channels) *
                     (double)point_count(product->shared);
    double products =
        weights * (double)point_count(product->pixels) / arithmetic_lanes(target, type, MAX_LANES);
    double bytes = weights * scalar_bytes(transformed_type(type));
    struct work work = {{[COST_GROUP] = 1},
                        .groups = target->machine->caches_blocks ? target->max_groups : 0};
    work.counts[COST_PRODUCT] = products / fmax(1, work.groups);
    add_fetches(target, product, &work, bytes / fmax(1, work.groups), bytes, 1);
    return price(target, &work);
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

/* The lanes that are gathered for one vector of a tile, going in and coming out. */
struct gathers {
    double input;
    double output;
};

static struct gathers gathers_of(struct context *cx, const struct target *target,
                                 const struct product *product, const struct winograd_plan *plan)
{
    double lanes = vector_lanes(target, product->data->type);
    struct vars inputs = {0};
    EACH (var, axis, product->sum->folded)
        if (axis != plan->windows.taps[0] && axis != plan->windows.taps[1])
            PUSH(cx, inputs, axis);
    bool reads_vectors = is_contiguous(cx, product->read->var->shape, read_indices(product->read), inputs);
    bool writes_vectors = is_contiguous(cx, product->map->results.at[0]->shape,
                                        stmt_destination(cx, product->map), product->channels);
    return (struct gathers){reads_vectors ? 0 : lanes * (plan->outputs + 2) * (plan->outputs + 2),
                            writes_vectors ? 0 : lanes * plan->outputs * plan->outputs};
}

static int64_t scratch_elements(const struct winograd_plan *plan)
{
    int64_t points = (int64_t)(plan->outputs + 2) * (plan->outputs + 2);
    return saturating_mul(points * plan->tiles_per_block, plan->inputs + plan->channels_per_block);
}

/* It is written once and read once, which is free while it stays in a core's cache. From one launch to the
 * next it passes between the cores. */
static void add_scratch(const struct target *target, const struct winograd_plan *plan, double bytes,
                        struct work *work)
{
    const struct machine *m = target->machine;
    double fullness = bytes / (double)target->cache_bytes;
    double evicted = m->caches_blocks && plan->in_launches ? 1 : m->crowding_share * fullness * fullness;
    bool is_distant = plan->in_launches && !stays_in(target, target->shared_cache_bytes, (int64_t)bytes);
    work->counts[is_distant ? COST_MEMORY_BYTE : COST_CACHE_BYTE] = 2 * bytes * fmin(1, evicted);
}

static double plan_cycles(const struct target *target, const struct product *product,
                          const struct winograd_plan *plan, struct gathers gathers)
{
    const struct machine *m = target->machine;
    enum scalar type = product->data->type;
    double points = (plan->outputs + 2) * (plan->outputs + 2);
    double tiles = (double)plan->tiles_per_block;
    double inputs = vectors_in(target, type, plan->inputs);
    double outputs = vectors_in(target, type, plan->channels_per_block);
    double weights = points * (double)plan->inputs * outputs;
    double tile_blocks = (double)ceil_div(plan->tiles, plan->tiles_per_block);
    struct work work = {{[COST_PRODUCT] = weights * tiles * (outputs > 1 ? 1 : m->lone_vector_factor),
                         [COST_WEIGHT_LOAD] = weights * ceil(tiles / m->tile_rows),
                         [COST_TRANSFORMED] = points * tiles * (inputs + outputs) *
                                              (is_float(type) ? 1 : m->integer_transform_share),
                         [COST_GATHERED_LANE] = tiles * (inputs * gathers.input + outputs * gathers.output),
                         [COST_GROUP] = 1}};
    add_scratch(target, plan, (double)scratch_elements(plan) * scalar_bytes(type), &work);
    double row_bytes = points * (double)plan->inputs * scalar_bytes(transformed_type(type));
    add_fetches(target, product, &work, row_bytes * (double)plan->channels_per_block,
                row_bytes * (double)plan->channels, tile_blocks);
    if (m->caches_blocks && !plan->in_launches)
        work.groups = tile_blocks * (double)ceil_div(plan->channels, plan->channels_per_block) *
                      (double)point_count(product->shared);
    else
        work.counts[COST_LAUNCH] = 2;
    return price(target, &work);
}

static void offer_blocks_of(struct menu *menu, const struct product *product, struct winograd_plan plan,
                            struct gathers gathers)
{
    enum { MOST_TILES = 56, MOST_CHANNEL_BLOCKS = 16 };
    const struct target *target = menu->target;
    enum scalar type = product->data->type;
    for (int64_t blocks = 1; blocks <= MOST_CHANNEL_BLOCKS; blocks++) {
        plan.channels_per_block =
            min64(plan.channels, round_up(ceil_div(plan.channels, blocks), vector_lanes(target, type)));
        for (plan.tiles_per_block = 1;
             plan.tiles_per_block <= min64(plan.tiles, MOST_TILES) && scratch_elements(&plan) <= MAX_ELEMENTS;
             plan.tiles_per_block++) {
            int64_t grid = ceil_div(plan.tiles, plan.tiles_per_block) << 8 |
                           ceil_div(plan.channels, plan.channels_per_block);
            offer(menu, (uint64_t)grid, plan_cycles(target, product, &plan, gathers), &plan);
        }
    }
}

void offer_winograd_plans(struct menu *menu, const struct product *product, struct window_pair windows,
                          int outputs)
{
    const struct target *target = menu->target;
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
    if ((outputs > 2 && !is_float(product->data->type)) || weights > MAX_ELEMENTS / 64 ||
        plan.tiles > MAX_ELEMENTS)
        return;
    struct gathers gathers = gathers_of(menu->cx, target, product, &plan);
    if (target->machine->caches_blocks)
        offer_blocks_of(menu, product, plan, gathers);
    plan.in_launches = point_count(product->shared) == 1;
    if (scratch_elements(&plan) <= MAX_ELEMENTS && (plan.in_launches || !target->machine->caches_blocks))
        offer(menu, 0, plan_cycles(target, product, &plan, gathers), &plan);
}
