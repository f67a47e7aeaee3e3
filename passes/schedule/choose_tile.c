/* Picks the register tile, by pricing what each would execute. */
#include "passes/schedule/round.h"

#include "passes/analysis/halves.h"

#include <math.h>
#include <stdlib.h>

enum { MOST_TILED_AXES = 6, MOST_UNROLLED_AXES = 2 };

struct search {
    struct menu *menu;
    const struct machine *machine;
    struct schedule trial;
    struct round round;
    bool epilogue_spills;
};

static void begin_round(struct search *s, const struct site *site)
{
    struct round *round = &s->round;
    bool is_hottest = site == round->survey->hottest;
    int loops = site->loops.count - (is_hottest ? s->trial.unrolled_folds : 0);
    round->site = site;
    round->unrolled = vars_slice(site->loops, loops, site->loops.count);
    round->loop = loops ? site->loops.at[loops - 1] : NULL;
    round->body = round->tile;
    add_whole_sweeps(&round->body, round->unrolled);
    add_sweep(&round->body, round->loop, is_hottest ? s->trial.fold_copies : 1, 1);
    round->in_halves = s->trial.in_halves && round->lane && site->stmt->combiner &&
                       is_half_product(site->stmt->values.at[0]);
}

/* Each direction in which an unrolled window meets a border makes copies of the code. */
static double border_copies(const struct round *round)
{
    double copies = 1;
    for (int i = round->tile.count; i < round->body.count && round->target->machine->branches_freely; i++)
        EACH (access, access, round->site->accesses)
            if (!is_nested(round->trial, access) && expr_uses(access->guard, round->body.at[i].axis))
                copies *= 2;
    return copies;
}

/* Where the copies of a tile lie irregularly, no split decides their borders, and every load keeps its
 * branch. */
static bool has_too_many_guards(const struct round *round)
{
    const struct machine *m = round->target->machine;
    EACH (access, access, round->site->accesses)
        for (int i = 0; i < round->tile.count && m->branches_freely && !is_nested(round->trial, access); i++)
            if (stride_of(access, round->tile.at[i].axis) == IRREGULAR &&
                expr_uses(access->guard, round->tile.at[i].axis) && !gets_packed(round, access) &&
                footprint(access, &round->body) > m->most_undecided_guards)
                return true;
    return false;
}

/* What a round spends on carrying its sums of halves on; see `half-sums`. */
static double carry_operations(const struct round *round, int64_t steps)
{
    if (!round->in_halves || !has_long_sum(round))
        return 0;
    int64_t rounds = MOST_HALF_TERMS / steps;
    while (extent_of(round->loop) % rounds)
        rounds--;
    double each = round->trial->carries_in_halves ? 0.5 : 2;
    double points = (double)points_of(&round->tile);
    return rounds <= 2 ? points * each : points * (each + 0.5) / (double)rounds;
}

/* For one tile, or infinity if its code would be too long. */
static double site_cycles(const struct round *round, double *code)
{
    const struct machine *m = round->target->machine;
    const struct site *site = round->site;
    bool folds = site->stmt->combiner;
    int64_t steps = points_of(&round->body) / points_of(&round->tile);
    double operations = (double)points_of(&round->body) * site->operations / (round->in_halves ? 2 : 1);
    if (points_of(&round->body) > 1 &&
        (operations > m->most_loop_operations * (folds ? 1 : 4) ||
         (round->in_halves && steps > MOST_HALF_TERMS) || (folds && has_too_many_guards(round))))
        return INFINITY;
    struct work work = {{[COST_OPERATION] = operations + carry_operations(round, steps)}};
    EACH (access, access, site->accesses)
        add_moves(round, access, &work);
    *code += (work.counts[COST_OPERATION] + work.counts[COST_MOVE]) *
             (folds ? border_copies(round) : m->plain_code_weight);
    work.counts[round->loop ? COST_LOOP_CHAINED : COST_CHAINED] = folds ? (double)steps : 0;
    work.counts[round->loop ? COST_ROUND : COST_STRAIGHT] = 1;
    work.counts[COST_LOOP] = round->loop ? 1 / (double)extent_of(round->loop) : 0;
    return price(round->target, &work) * (double)point_count(site->loops) / (double)steps;
}

/* How many runs of a nested statement read the same of `access`, as its other operands show. */
static double runs_sharing(const struct site *site, const struct access *access)
{
    double most = 1;
    EACH (access, other, site->accesses) {
        double runs = 1;
        EACH (var, var, other->offset->uses)
            if (var->kind == VAR_INDEX && !vars_has(other->axes, var) && !expr_uses(access->offset, var))
                runs *= (double)extent_of(var);
        most = fmax(most, runs);
    }
    return most;
}

/* Operands that arrive at run time are packed by launches. */
static void add_packing(const struct round *round, struct work *work)
{
    EACH (access, access, round->site->accesses)
        if (!access->array->constant && gets_packed(round, access)) {
            double share = 1 / runs_sharing(round->site, access);
            double elements = share * (double)whole_footprint(access);
            work->counts[COST_LAUNCH] += share;
            work->counts[COST_MEMORY_BYTE] += 2 * elements * scalar_bytes(access->array->type);
            work->counts[COST_COPIED_ELEMENT] += elements;
        }
}

/* A tuning file may name a GPU's tile that an earlier model took to fit, so those stay on the menu. */
static bool offers_spills(const struct search *s)
{
    return s->menu->room > 1 && !s->machine->computes_in_lanes;
}

/* False if the tile is not offered. `work` has its tiles and rows. */
static bool try_trial(struct search *s, struct work work)
{
    bool spills = s->epilogue_spills;
    EACH (site, site, s->round.survey->sites) {
        begin_round(s, site);
        spills = spills || (site->stmt->combiner && points_of(&s->round.body) > 1 && !sums_fit(&s->round));
        if (spills && !offers_spills(s))
            return false;
        work.cycles += work.counts[COST_TILE] * site_cycles(&s->round, &work.code);
        add_packing(&s->round, &work);
    }
    s->trial.cycles =
        price(s->round.target, &work) * (work.counts[COST_LAUNCH] ? s->machine->packing_margin : 1);
    offer(s->menu, 0, s->trial.cycles * (spills ? s->machine->spilling_factor : 1), &s->trial);
    return !isinf(work.cycles);
}

static void try_folds(struct search *s, const struct work *work)
{
    const struct site *site = s->round.survey->hottest;
    int folds = site->stmt->kind == STMT_REDUCE && !site->stmt->body.count
                    ? site->stmt->folded.count - (dot_width_of(site->stmt) > 1)
                    : 0;
    for (int unrolled = 0; unrolled <= folds; unrolled++) {
        s->trial.unrolled_folds = unrolled;
        s->trial.fold_copies = 1;
        if (!try_trial(s, *work) || unrolled == folds)
            return;
        int64_t extent = extent_of(site->loops.at[site->loops.count - 1 - unrolled]);
        while (++s->trial.fold_copies < min64(extent, s->machine->most_fold_copies + 1))
            if (extent % s->trial.fold_copies == 0)
                try_trial(s, *work);
    }
}

/* Cores share weights that are too large for their caches by taking whole panels, so some may wait. */
static int64_t tiles_along(const struct search *s, const struct var *axis, struct cut cut)
{
    int64_t tiles = tiles_in(cut, extent_of(axis));
    EACH (access, access, s->round.survey->hottest->accesses)
        if (axis == s->round.lane && access->array->constant && stride_of(access, axis) &&
            (double)array_bytes(access->array) >
                s->machine->unshared_share * (double)s->round.target->cache_bytes)
            return round_up(tiles, s->trial.cores);
    return tiles;
}

static void try_tile(struct search *s)
{
    struct vars axes = s->round.survey->stmt->axes;
    struct work work = {{[COST_TILE] = 1}};
    s->round.tile.count = 0;
    for (int i = 0; i < axes.count; i++) {
        struct cut cut = s->trial.cuts[i];
        add_sweep(&s->round.tile, axes.at[i], s->machine->computes_in_lanes ? 1 : cut.lanes, 1);
        add_sweep(&s->round.tile, axes.at[i], cut.unroll, cut.lanes);
        work.counts[COST_TILE] *= (double)tiles_along(s, axes.at[i], cut);
        /* Other things being equal, a tile should be compact in memory, where it needs fewer pages and
         * streams. */
        work.rows +=
            log2(cut.unroll) * log2(1 + (double)llabs(stride_of(write_of(s->round.survey), axes.at[i])));
    }
    /* Large tiles leave too few items to hide the latency of loads. */
    work.counts[COST_TILE] += (double)s->trial.items - 1;
    s->epilogue_spills = !epilogue_fits(&s->round);
    try_folds(s, &work);
}

/* Tries every way to unroll at most `spare` more axes, from position `first` on, into at most `room` copies.
 */
static void try_unrolling(struct search *s, int first, int spare, int room)
{
    struct vars axes = s->round.survey->stmt->axes;
    try_tile(s);
    for (int i = first; i < axes.count && spare; i++) {
        struct cut *cut = &s->trial.cuts[i];
        int64_t pieces = ceil_div(extent_of(axes.at[i]), cut->lanes);
        for (cut->unroll = 2; cut->unroll <= min64(pieces, room); cut->unroll++)
            if (ceil_div(pieces, cut->unroll) < ceil_div(pieces, cut->unroll - 1))
                try_unrolling(s, i + 1, spare - 1, room / cut->unroll);
        cut->unroll = 1;
    }
}

/* Without a sum there is nothing to reuse: a few copies hide the loop, and one if lanes test a border. */
static void try_copies(struct search *s, int first)
{
    const struct site *site = s->round.survey->hottest;
    int room = site->loops.count ? s->machine->most_copies : s->machine->most_plain_copies;
    EACH (access, access, site->accesses)
        room = !site->loops.count && s->round.lane && expr_uses(access->guard, s->round.lane) ? 1 : room;
    /* A tile of scalars would waste most of each of Midgard's instructions. */
    room = !s->round.lane && s->round.target->computes_on_vectors ? 1 : room;
    try_unrolling(s, first, site->loops.count ? MOST_UNROLLED_AXES : 1, room);
}

/* The type that bounds the lanes. On Midgard, a vector that is wider than its registers can crash Mesa. */
static enum scalar lane_type(const struct search *s)
{
    enum scalar widest =
        s->round.target->computes_on_vectors && s->round.epilogue.is_wide ? TYPE_I64 : TYPE_I32;
    EACH (expr, value, s->round.survey->hottest->stmt->values)
        widest = s->machine->computes_in_lanes && scalar_bytes(value->type) > scalar_bytes(widest)
                     ? value->type
                     : widest;
    return widest;
}

/* Where lanes only load, as many elements as one load has, up to 8. */
static int most_lanes(const struct search *s, int64_t extent)
{
    int lanes = fitting_lanes(s->round.target, lane_type(s), extent);
    if (s->machine->computes_in_lanes || s->round.target->computes_on_vectors || extent < (int64_t)2 * lanes)
        return lanes;
    EACH (access, access, s->round.survey->hottest->accesses) {
        int bytes = access->operand && dot_width_of(s->round.survey->hottest->stmt) == 1
                        ? scalar_bytes(before_widening(access->operand)->type)
                    : access->read ? access->bytes
                                   : scalar_bytes(access->array->type);
        if (stride_of(access, s->round.lane) && 2 * lanes * bytes <= GPU_LOAD_BYTES)
            return 2 * lanes;
    }
    return lanes;
}

/* Where lanes compute, an axis that is shorter than the vector may be padded. Where they only load, fewer
 * save registers. */
static void try_lanes(struct search *s, int first, int position)
{
    s->round.lane = s->round.survey->stmt->axes.at[position];
    int64_t extent = extent_of(s->round.lane);
    int lanes = most_lanes(s, extent);
    int most = arithmetic_lanes(s->round.target, lane_type(s), 2 * extent - 1);
    for (; lanes > 1 && (!s->machine->computes_in_lanes || lanes <= most);
         lanes = s->machine->computes_in_lanes ? 2 * lanes : lanes / 2) {
        s->trial.cuts[position].lanes = s->round.lanes = lanes;
        try_copies(s, first);
    }
    s->trial.cuts[position].lanes = 1;
}

/* A small one is part of an instruction. */
static bool is_large_integer(const struct expr *e)
{
    return e->kind == EXPR_CONST && is_integer(e->type) && (e->value.i < INT8_MIN || e->value.i > UINT8_MAX);
}

void offer_tiles(struct menu *menu, const struct survey *survey, const struct schedule *schedule)
{
    struct search s = {menu, menu->target->machine, *schedule, {menu->target, survey, &s.trial, NULL, 1}};
    struct exprs nodes = expr_nodes(menu->cx, survey->stmt->values);
    EACH (expr, e, nodes) {
        s.round.epilogue.is_wide = s.round.epilogue.is_wide || e->type == TYPE_I64;
        for (int i = 0; e->kind == EXPR_APPLY && !is_index_math(e) && i < e->args.count; i++)
            s.round.epilogue.numbers += is_large_integer(e->args.at[i]);
    }
    int first = (int)max64(survey->pinned, survey->stmt->axes.count - MOST_TILED_AXES);
    try_copies(&s, first);
    for (int i = survey->stmt->axes.count - 1; i >= first; i--)
        try_lanes(&s, first, i);
}
