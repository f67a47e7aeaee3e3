/* Picks a GPU's register tile by counting the instructions and the 32-bit registers of one work-item. Its
 * arithmetic is scalar, so vectors matter only as loads: one of up to 128 bits costs the same as any other.
 */
#include "passes/schedule/schedule.h"

#include "passes/analysis/halves.h"
#include "passes/machine/gpu_costs.h"

#include <math.h>
#include <stdlib.h>

enum {
    WORD_BYTES = 4,
    POINTER_WORDS = 2,
    BORDER_WORDS = 4,
    MOST_DOT_SUMS = 12,
    CARRY_WORDS = 2,
    MOST_COPIES = 8,
    MOST_FOLD_COPIES = 16,
    MOST_OPERATIONS = 256, /* in one loop body, which has to stay in the instruction cache */
    MOST_TILED_AXES = 6,
};

/* In instructions. A load takes four or five, and keeps a slower pipe busy. */
static const double LOAD = 7;
static const double ADDRESS = 4; /* where no pointer runs along a loop */
static const double GUARD = 8;
static const double ITERATION = 12;
static const double ITEM_START = 60;
static const double PER_INSTRUCTION_OF_CODE = 1.0 / 8000; /* as a share of the time */

struct search {
    const struct options *options;
    const struct survey *survey;
    struct menu *menu;
    struct schedule trial;
    const struct var *lane; /* NULL for scalar code */
    struct sweeps tile;     /* with the lanes */
    bool has_wide_epilogue;
};

/* One round of a site's innermost loop. */
struct round {
    const struct site *site;
    struct sweeps body;     /* the tile, then the unrolled folds */
    const struct var *loop; /* NULL if all is unrolled */
    bool in_halves;
};

/* What a round reads of one array: `rows` runs of adjacent bytes. */
struct runs {
    int64_t rows;
    int64_t bytes;
    int64_t alignment; /* of their starts, and so the widest load */
};

static bool gets_packed(const struct search *s, const struct site *site, const struct access *access)
{
    int64_t stride = s->lane ? stride_of(access, s->lane) : 0;
    int64_t executions = saturating_mul(point_count(s->survey->stmt->axes), point_count(site->loops));
    return is_packable(access) &&
           (access->array->constant ||
            (stride && stride != 1 && is_worth_packing(whole_footprint(access), executions)));
}

static bool continues_run(const struct access *access, struct sweep sweep, int64_t span)
{
    int64_t step = llabs(stride_of(access, sweep.axis)) * sweep.step;
    return step && step <= span + 1 && !expr_uses(access->guard, sweep.axis);
}

static struct runs runs_of(const struct search *s, const struct site *site, const struct access *access,
                           struct sweeps sweeps)
{
    int64_t span = access->read ? dot_width_of(site->stmt) : 1;
    if (gets_packed(s, site, access)) {
        int64_t in_tile = footprint(access, &s->tile);
        int bytes =
            scalar_bytes(access->operand ? before_widening(access->operand)->type : access->array->type);
        return (struct runs){ceil_div(footprint(access, &sweeps), in_tile), in_tile * span * bytes,
                             gcd(GPU_LOAD_BYTES, in_tile * span * bytes)};
    }
    int64_t
        spacings[2 * MAX_AXES]; /* between the values of each axis at which runs start; 0 if only one does */
    for (int i = 0; i < access->axes.count; i++)
        spacings[i] = 1;
    for (int i = 0; i < sweeps.count; i++) {
        struct sweep sweep = sweeps.at[i];
        bool is_lanes = sweep.axis == s->lane && sweep.step == 1;
        /* Only lanes are stored together, and only without gaps. */
        if (!continues_run(access, sweep, span) ||
            (!access->read && (!is_lanes || stride_of(access, sweep.axis) != 1)))
            continue;
        span += llabs(stride_of(access, sweep.axis)) * sweep.step * (sweep.count - 1);
        int64_t *spacing = &spacings[vars_find(access->axes, sweep.axis)];
        int64_t covered = sweep.step * sweep.count;
        *spacing = covered == extent_of(sweep.axis)  ? 0
                   : extent_of(sweep.axis) % covered ? *spacing
                                                     : covered;
        sweeps.at[i] = sweeps.at[--sweeps.count];
        i = -1;
    }
    int bytes = scalar_bytes(access->array->type);
    int64_t alignment = GPU_LOAD_BYTES;
    for (int i = 0; i < access->axes.count; i++)
        alignment =
            gcd(alignment, (access->strides[i] == IRREGULAR ? 1 : access->strides[i]) * spacings[i] * bytes);
    return (struct runs){footprint(access, &sweeps), span * bytes, alignment};
}

static int64_t words_of(struct runs runs)
{
    return runs.rows * ceil_div(runs.bytes, WORD_BYTES);
}

static bool is_walked(const struct round *round, const struct access *access)
{
    return round->loop && stride_of(access, round->loop) != IRREGULAR &&
           !expr_uses(access->guard, round->loop);
}

/* As in a depthwise layer. The data then streams through the registers, and the weights wait in them. */
static bool all_have_lanes(const struct search *s, const struct site *site)
{
    EACH (access, access, site->accesses)
        if (!s->lane || !stride_of(access, s->lane))
            return false;
    return true;
}

/* Whether the tile's windows lie further apart than the taps of one. */
static bool is_strided(const struct search *s, const struct site *site, const struct access *access)
{
    for (int i = 0; i < s->tile.count; i++) {
        bool is_dense = !expr_uses(access->guard, s->tile.at[i].axis);
        EACH (var, loop, site->loops)
            is_dense =
                is_dense || llabs(stride_of(access, loop)) == llabs(stride_of(access, s->tile.at[i].axis));
        if (!is_dense)
            return true;
    }
    return false;
}

static int64_t operand_words(const struct search *s, const struct round *round, const struct access *access)
{
    struct runs all = runs_of(s, round->site, access, round->body);
    struct runs step = runs_of(s, round->site, access, s->tile);
    bool is_packed = gets_packed(s, round->site, access);
    bool slides = footprint(access, &round->body) <
                  footprint(access, &s->tile) * (points_of(&round->body) / points_of(&s->tile));
    struct runs one_load = {all.rows, max64(step.bytes, min64(all.bytes, all.alignment))};
    int64_t values = words_of(slides ? all : all.bytes > step.bytes ? one_load : step);
    if (all_have_lanes(s, round->site))
        values = is_packed ? words_of(all) : words_of(step) + 2 * ceil_div(step.bytes, WORD_BYTES);
    /* An offset, and a pointer for each row that may be padding. */
    bool is_padded = is_walked(round, access) && !is_packed && !is_value(access->guard, 1);
    /* Each further direction in which the tile may meet a border keeps a coordinate and its tests. */
    int borders = 0;
    for (int i = 0; i < s->tile.count && !is_packed; i++)
        borders += expr_uses(access->guard, s->tile.at[i].axis);
    /* Beside two sets of sums, Mesa keeps copies of the pointers. */
    int64_t row_words = round->in_halves ? 2 * POINTER_WORDS + 1 : POINTER_WORDS;
    /* Without them, it needs one pointer more on Valhall to start strided rows. */
    bool needs_spare = !round->in_halves && is_strided(s, round->site, access);
    int64_t pointers = is_padded ? (all.rows + needs_spare) * row_words : 0;
    return values + 1 + BORDER_WORDS * max64(0, borders - 1) + pointers;
}

static bool fits_registers(const struct search *s, const struct round *round)
{
    const struct target *target = &s->options->target;
    int64_t bytes = round->in_halves ? scalar_bytes(TYPE_F16) : 0;
    EACH (var, result, round->site->stmt->results)
        bytes += max64(WORD_BYTES, scalar_bytes(result->type));
    int64_t words = points_of(&s->tile) * bytes / WORD_BYTES;
    words += round->site->loops.count + s->tile.count; /* counters, and the tile's position */
    words += round->in_halves ? CARRY_WORDS : 0;
    /* Mesa spills larger tiles of dot products on Bifrost. */
    if (dot_width_of(round->site->stmt) > 1 && points_of(&s->tile) > MOST_DOT_SUMS)
        return false;
    EACH (access, access, round->site->accesses)
        words += operand_words(s, round, access);
    return words * WORD_BYTES <= (int64_t)target->registers * target->vector_bytes;
}

/* After the loops, each constant that several points share waits in registers beside the sums. So does what
 * is derived from it, which is much where the arithmetic has 64 bits, as in a requantisation. */
static bool epilogue_fits(const struct search *s)
{
    enum { WORDS_FOR_WIDE_CHANNEL = 10, WORDS_FOR_WIDE_OPERAND = 4 };
    const struct target *target = &s->options->target;
    int64_t channels = 0;
    int64_t words = points_of(&s->tile);
    EACH (access, access, s->survey->sites.at[0]->accesses)
        if (access->array->constant)
            channels = max64(channels, footprint(access, &s->tile));
        else if (access->read)
            words += WORDS_FOR_WIDE_OPERAND;
    words += max64(channels, 2) * WORDS_FOR_WIDE_CHANNEL;
    return !s->has_wide_epilogue || points_of(&s->tile) == 1 ||
           words * WORD_BYTES <= (int64_t)target->registers * target->vector_bytes;
}

static struct round round_of(const struct search *s, const struct site *site)
{
    struct round round = {site, s->tile};
    int loops = site->loops.count - (site == s->survey->hottest ? s->trial.unrolled_folds : 0);
    add_whole_sweeps(&round.body, vars_slice(site->loops, loops, site->loops.count));
    round.loop = loops ? site->loops.at[loops - 1] : NULL;
    if (site == s->survey->hottest)
        add_sweep(&round.body, round.loop, s->trial.fold_copies, 1);
    round.in_halves = s->options->half_precision && s->lane && site->stmt->combiner &&
                      is_half_product(site->stmt->values.at[0]);
    return round;
}

static double access_instructions(const struct search *s, const struct round *round,
                                  const struct access *access)
{
    struct runs runs = runs_of(s, round->site, access, round->body);
    bool is_packed = gets_packed(s, round->site, access);
    double each = LOAD;
    if (!is_walked(round, access))
        each += ADDRESS + (is_packed || is_value(access->guard, 1) ? 0 : GUARD);
    int operations =
        is_packed ? 0 : access->operations - (access->operand && is_widened_half(access->operand));
    return (double)(runs.rows * ceil_div(runs.bytes, runs.alignment)) * each +
           (double)footprint(access, &round->body) * fmax(0, operations);
}

/* For one tile, or infinity if it does not fit. */
static double site_instructions(const struct search *s, const struct site *site, double *code)
{
    struct round round = round_of(s, site);
    int64_t steps = points_of(&round.body) / points_of(&s->tile);
    double instructions = (double)points_of(&round.body) * site->operations / (round.in_halves ? 2 : 1);
    if (site->stmt->combiner && points_of(&round.body) > 1 &&
        (instructions > MOST_OPERATIONS || (round.in_halves && steps > MOST_HALF_TERMS) ||
         !fits_registers(s, &round)))
        return INFINITY;
    EACH (access, access, site->accesses)
        instructions += access_instructions(s, &round, access);
    *code += instructions;
    return (instructions + (round.loop ? ITERATION : 0)) * (double)point_count(site->loops) / (double)steps;
}

static double packing_instructions(const struct search *s)
{
    const struct target *target = &s->options->target;
    double instructions = 0;
    EACH (site, site, s->survey->sites)
        EACH (access, access, site->accesses)
            if (!access->array->constant && gets_packed(s, site, access))
                instructions += launch_instructions(target) + (double)whole_footprint(access) * ITEM_START +
                                traffic_instructions(target, 2.0 * (double)array_bytes(access->array));
    return instructions;
}

/* False if the tile does not fit. */
static bool try_trial(struct search *s, double tiles)
{
    double instructions = ITEM_START;
    double code = 0;
    EACH (site, site, s->survey->sites)
        instructions += site_instructions(s, site, &code);
    /* Large tiles leave too few items to hide the latency of loads. */
    double all = instructions * (tiles + (double)s->trial.items - 1) + packing_instructions(s);
    s->trial.cycles =
        all * (1 + code * PER_INSTRUCTION_OF_CODE) / (double)max64(1, s->options->target.fmas_per_cycle);
    offer(s->menu, 0, s->trial.cycles, &s->trial);
    return !isinf(instructions);
}

static void try_folds(struct search *s, double tiles)
{
    const struct site *site = s->survey->hottest;
    int folds = site->stmt->kind == STMT_REDUCE && !site->stmt->body.count
                    ? site->stmt->folded.count - (dot_width_of(site->stmt) > 1)
                    : 0;
    for (int unrolled = 0; unrolled <= folds; unrolled++) {
        s->trial.unrolled_folds = unrolled;
        s->trial.fold_copies = 1;
        if (!try_trial(s, tiles) || unrolled == folds)
            return;
        int64_t extent = extent_of(site->loops.at[site->loops.count - 1 - unrolled]);
        while (++s->trial.fold_copies < min64(extent, MOST_FOLD_COPIES + 1))
            if (extent % s->trial.fold_copies == 0)
                try_trial(s, tiles);
        if (extent > MOST_OPERATIONS)
            return;
    }
}

static void try_tile(struct search *s)
{
    struct vars axes = s->survey->stmt->axes;
    double tiles = 1;
    s->tile.count = 0;
    for (int i = 0; i < axes.count; i++) {
        struct cut cut = s->trial.cuts[i];
        add_sweep(&s->tile, axes.at[i], cut.lanes, 1);
        add_sweep(&s->tile, axes.at[i], cut.unroll, cut.lanes);
        tiles *= (double)ceil_div(ceil_div(extent_of(axes.at[i]), cut.lanes), cut.unroll);
    }
    if (epilogue_fits(s))
        try_folds(s, tiles);
}

/* Tries every way to unroll at most `spare` more axes, from position `first` on. */
static void try_unrolling(struct search *s, int first, int spare, int room)
{
    struct vars axes = s->survey->stmt->axes;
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

void offer_gpu_tiles(struct menu *menu, const struct survey *survey, const struct schedule *schedule)
{
    const struct options *options = &menu->c->options;
    struct vars axes = survey->stmt->axes;
    struct search s = {options, survey, menu, *schedule};
    struct exprs nodes = expr_nodes(menu->c->cx, survey->stmt->values);
    EACH (expr, e, nodes)
        s.has_wide_epilogue = s.has_wide_epilogue || e->type == TYPE_I64;
    int first = (int)max64(survey->pinned, axes.count - MOST_TILED_AXES);
    /* Without a sum there is nothing to reuse. */
    int spare = survey->hottest->loops.count ? 2 : 0;
    /* Midgard computes on whole vectors, so there a tile of scalars would waste most of each instruction. */
    try_unrolling(&s, first, options->target.computes_on_vectors ? 0 : spare, MOST_COPIES);
    /* And a vector that is wider than its registers can crash Mesa. */
    enum scalar widest = options->target.computes_on_vectors && s.has_wide_epilogue ? TYPE_I64 : TYPE_F32;
    for (int i = axes.count - 1; i >= first; i--) {
        s.lane = axes.at[i];
        s.trial.cuts[i].lanes = fitting_lanes(&options->target, widest, extent_of(s.lane));
        for (; s.trial.cuts[i].lanes > 1; s.trial.cuts[i].lanes /= 2)
            try_unrolling(&s, first, spare, MOST_COPIES);
    }
}

/* Neighbouring items run together, so they should write neighbouring tiles. */
void offer_gpu_order(struct menu *menu, const struct survey *survey, const struct schedule *schedule)
{
    struct vars axes = survey->stmt->axes;
    const struct access *write = write_of(survey);
    struct schedule trial = *schedule;
    for (int i = 0; i < axes.count; i++) {
        int at = i;
        for (; at > survey->pinned &&
               llabs(stride_of(write, axes.at[i])) > llabs(stride_of(write, axes.at[trial.order[at - 1]]));
             at--)
            trial.order[at] = trial.order[at - 1];
        trial.order[at] = i;
    }
    offer(menu, 0, 1, &trial);
    /* With the innermost axis outermost, they read the same weights instead. */
    for (int at = axes.count - 1; at > survey->pinned; at--) {
        int outer = trial.order[at - 1];
        trial.order[at - 1] = trial.order[at];
        trial.order[at] = outer;
    }
    if (axes.count > survey->pinned + 1)
        offer(menu, 0, 2, &trial);
}
