#include "passes/graph/nest_price.h"

#include <math.h>

/* A member within one strip. */
struct part {
    const struct member *member;
    double share;
    double shared_elements; /* of operands that other strips read too, such as weights */
    double shared_bytes;
    double distant_bytes; /* of other operands that no cache holds */
};

static double folded_points(const struct stmt *map)
{
    double points = 0;
    EACH (stmt, fold, map->body)
        points += (double)point_count(map->axes) * (double)point_count(fold->folded);
    return points;
}

static bool outgrows_caches(const struct target *target, const struct var *array)
{
    return array_bytes(array) > target->cache_bytes * target->cores;
}

static void add_own(const struct target *target, struct part *part, const struct var *array, double share)
{
    part->distant_bytes += outgrows_caches(target, array) ? share * (double)array_bytes(array) : 0;
}

static void add_shared(struct part *part, const struct var *array, double share)
{
    part->shared_elements += share * (double)shape_elements(array->shape);
    part->shared_bytes += share * (double)array_bytes(array);
}

static void add_part(const struct target *target, struct work *work, struct part part)
{
    const struct machine *m = target->machine;
    const struct stmt *map = part.member->map;
    double vectors = part.share / arithmetic_lanes(target, TYPE_F32, MAX_LANES);
    bool in_bytes = scalar_bytes(map->results.at[0]->type) == 1;
    bool has_dot = in_bytes && (target->dot_product == DOT_X86_VNNI || target->dot_product == DOT_ARM_SDOT);
    double macs = (double)part.member->macs;
    double speedup = has_dot ? m->byte_dot_speedup : 1;
    double loads = fmax(part.share * macs / m->tile_rows, fmin(part.shared_elements, part.share * macs)) /
                   vector_lanes(target, TYPE_F32) / speedup;
    double others = map->body.count ? fmax(0, folded_points(map) - macs) : (double)point_count(map->axes);
    work->counts[COST_PRODUCT] += vectors * macs / speedup;
    work->counts[COST_WEIGHT_LOAD] += loads;
    enum cost result = in_bytes ? COST_REQUANTISED : COST_RESULT;
    double results = vectors * (double)point_count(map->axes);
    double beyond_usual = fmax(0, part.member->epilogue - m->cycles[result] / m->cycles[COST_OPERATION]);
    work->counts[COST_OPERATION] +=
        loads * m->load_instructions + vectors * others * m->point_instructions + results * beyond_usual;
    work->counts[result] += results;
    work->counts[COST_PREFETCHED_BYTE] += part.shared_bytes;
    work->counts[COST_MEMORY_BYTE] += part.distant_bytes;
}

/* Only the last layer of a launch hands its result over. */
static void add_result(const struct target *target, struct work *work, struct part part)
{
    const struct var *result = part.member->map->results.at[0];
    work->counts[outgrows_caches(target, result) ? COST_MEMORY_BYTE : COST_CACHE_BYTE] +=
        part.share * (double)array_bytes(result);
}

static void slow_down(struct work *work, double factor)
{
    work->counts[COST_PRODUCT] *= factor;
    work->counts[COST_OPERATION] *= factor;
}

/* Too few groups leave a GPU waiting for its loads. */
static void add_idleness(const struct target *target, struct work *work, double groups)
{
    slow_down(work, fmax(1, target->machine->filling_share * target->max_groups / groups));
}

double cycles_alone(const struct target *target, const struct member *layer)
{
    const struct machine *m = target->machine;
    struct part part = {layer, 1};
    EACH (expr, read, layer->reads)
        if (read->var->constant)
            add_shared(&part, read->var, 1);
        else
            add_own(target, &part, read->var, 1);
    struct work work = {{[COST_LAUNCH] = 1}};
    add_part(target, &work, part);
    add_result(target, &work, part);
    double points = (double)point_count(layer->map->axes);
    /* A fold that is longer than they are many is shared out too. */
    if (folded_points(layer->map) >= points * points)
        points = folded_points(layer->map) / (double)max64(1, m->reduce_item_points);
    /* So is a long sum of products; see `share-sums`. */
    else if (m->shared_part_points)
        points *= fmax(1, (double)layer->macs / points / m->shared_part_points);
    add_idleness(target, &work, ceil(points / target->group_size / (layer->macs ? m->tile_points : 1)));
    return price(target, &work);
}

static bool reads_array(const struct member *reader, const struct var *array)
{
    EACH (expr, read, reader->reads)
        if (read->var == array)
            return true;
    return false;
}

/* Whether a member that runs before member `i` has made the array, or fetched its share of it. */
static bool is_at_hand(const struct stage *stage, int count, int i, const struct var *array)
{
    for (int earlier = i + 1; earlier < count; earlier++)
        if (stage->members[earlier].map->results.at[0] == array ||
            (stage->members[earlier].dim != UNCUT && reads_array(&stage->members[earlier], array)))
            return true;
    return false;
}

/* `shares` has the member's share in each cut. */
static struct part part_of(const struct target *target, struct stage_cuts cuts, int count, int i,
                           const double *shares)
{
    const struct member *member = &cuts.at[0].stage->members[i];
    struct part part = {member, 1};
    for (int c = 0; c < cuts.count; c++)
        part.share *= shares[c];
    EACH (expr, read, member->reads) {
        double share = 1;
        bool is_shared = read->var->constant;
        for (int c = 0; c < cuts.count; c++) {
            const struct var *axis = cut_axis(&cuts.at[c].stage->members[i]);
            bool moves = axis && expr_uses(read, axis);
            share *= moves ? shares[c] : 1;
            is_shared = is_shared || (!moves && piece_count(cuts.at[c]) > 1);
        }
        if (is_at_hand(cuts.at[0].stage, count, i, read->var))
            continue;
        if (is_shared && (read->var->constant || member->dim != UNCUT))
            add_shared(&part, read->var, share);
        else
            add_own(target, &part, read->var, share);
    }
    return part;
}

/* The most that a strip's arrays take at once. */
static double held_bytes(const struct part *parts, int count)
{
    double live[MOST_MEMBERS] = {0};
    double most = 0;
    for (int i = 1; i < count; i++) {
        int last_reader = 0;
        while (!reads_array(parts[last_reader].member, parts[i].member->map->results.at[0]))
            last_reader++;
        int64_t bytes = llround(parts[i].share * (double)array_bytes(parts[i].member->map->results.at[0]));
        for (int at = last_reader; at <= i; at++) {
            live[at] += (double)arena_bytes_for(bytes);
            most = fmax(most, live[at]);
        }
    }
    return most;
}

/* A strip of a few tiles cannot well be thinner, so it may outgrow local memory. */
static bool may_overflow(const struct options *options, struct part last)
{
    struct vars axes = last.member->map->axes;
    double rows = last.share * (double)point_count(vars_slice(axes, 0, (int)max64(0, axes.count - 1)));
    return !options->max_memory && llround(rows) <= options->target.machine->thin_strip_rows;
}

static bool repeats_work(const struct part *parts, int count)
{
    for (int i = 1; i < count; i++)
        if (parts[i].share > parts[0].share * (1 + 1e-9))
            return true;
    return false;
}

static int weighted_layers(const struct part *parts, int count)
{
    int layers = 0;
    for (int i = 0; i < count; i++) {
        bool has_weights = false;
        EACH (expr, read, parts[i].member->reads)
            has_weights = has_weights || (read->var->constant && read->var->shape.count > 1);
        layers += has_weights && parts[i].member->macs;
    }
    return layers;
}

double cycles_nested(const struct options *options, struct stage_cuts cuts, int count)
{
    const struct target *target = &options->target;
    struct work work = {{[COST_LAUNCH] = 1}, .groups = 1};
    double shares[MOST_MEMBERS][MAX_RANK];
    for (int c = 0; c < cuts.count; c++) {
        struct interval regions[MOST_MEMBERS];
        find_regions(cuts.at[c].stage, count, 0, cuts.at[c].step, false, regions);
        for (int i = 0; i < count; i++)
            shares[i][c] = (double)(regions[i].hi + 1) / (double)cut_extent(&cuts.at[c].stage->members[i]);
        work.groups *= (double)piece_count(cuts.at[c]);
    }
    struct part parts[MOST_MEMBERS] = {part_of(target, cuts, count, 0, shares[0])};
    for (int i = 1; i < count; i++)
        parts[i] = part_of(target, cuts, count, i, shares[i]);
    for (int i = 0; i < count; i++)
        add_part(target, &work, parts[i]);
    add_result(target, &work, parts[0]);
    add_idleness(target, &work, work.groups);
    /* A GPU's items then have small tiles, and touch a cache line for nearly every product. */
    if (weighted_layers(parts, count) > 1)
        slow_down(&work, fmax(target->machine->chained_layer_factor, line_instructions(target)));
    double held = held_bytes(parts, count);
    if (held > (double)target->local_bytes && !may_overflow(options, parts[0]))
        return INFINITY;
    if (held > (double)target->local_bytes)
        work.counts[held > (double)target->cache_bytes ? COST_MEMORY_BYTE : COST_CACHE_BYTE] += held;
    work.counts[COST_STRIP_STEP] = count - 1;
    return price(target, &work) * (repeats_work(parts, count) ? 1 : target->machine->nesting_margin);
}
