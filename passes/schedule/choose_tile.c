/* Picks the register tile by trying each against a small model of a core. Reuse shows up in the model as
 * fewer loads: an operand that ignores an axis, or slides along it, is loaded once for many points. */
#include "passes/schedule/schedule.h"

#include <math.h>
#include <stdlib.h>

enum {
    MAX_UNROLL = 28,
    MAX_UNROLLED_OPERATIONS = 200, /* in one loop body; the driver's build time grows with it */
    MAX_UNDECIDED_GUARDS = 14,     /* likewise; each is a branch, and that time grows far faster */
    CACHE_WAY_BYTES = 4096,
    CACHE_WAYS = 8,
};

/* In cycles. A core starts two operations and two loads in each. A result takes four. */
static const double ISSUE = 0.5;
static const double LATENCY = 4;
/* In a loop, a tile with no sums to spare never makes up for a late load. */
static const double LATENCY_IN_LOOP = 4.8;
/* What a load costs even when arithmetic hides it. Unpacked vectors tend to come from the second cache. */
static const double VECTOR_TRAFFIC = 0.65;
static const double PACKED_TRAFFIC = 0.25;
static const double SCALAR_TRAFFIC = 0.15;
static const double DISTANT_TRAFFIC = 4; /* on top, for a vector from beyond the core's own cache */
static const double PANEL_ROOM = 0.5;    /* the share of that cache in which a panel of weights stays */
static const double ITERATION = 0.5;
static const double LOOP_ENTRY = 6;
static const double LAUNCH = 30000;
static const double PER_ROW = 0.0002;
static const double PER_OPERATION_OF_CODE = 1.0 / 6000; /* as a share of the time */

struct search {
    const struct target *target;
    const struct survey *survey;
    struct menu *menu;
    struct schedule trial;
    const struct var *lane; /* NULL for scalar code */
    int lanes;
    struct sweeps tile; /* the unrolled copies, without the lanes */
};

bool is_worth_packing(int64_t elements, int64_t executions)
{
    enum { LEAST_REUSE = 8, LEAST_EXECUTIONS = 50000 };
    return executions >= LEAST_EXECUTIONS && executions / LEAST_REUSE >= elements;
}

static int64_t executions_of(const struct search *s, const struct site *site)
{
    return saturating_mul(point_count(s->survey->stmt->axes), point_count(site->loops));
}

static bool is_strided(const struct search *s, const struct access *access)
{
    int64_t stride = s->lane ? stride_of(access, s->lane) : 0;
    return stride && stride != 1;
}

static bool gets_packed(const struct search *s, const struct site *site, const struct access *access)
{
    if (access->array->constant)
        return is_packable(access);
    return is_strided(s, access) && is_packable(access) &&
           is_worth_packing(whole_footprint(access), executions_of(s, site));
}

/* How many instructions move one vector or scalar of the access. */
static double instructions_for(const struct search *s, const struct site *site, const struct access *access)
{
    bool padded = s->lane && s->lanes > extent_of(s->lane) && stride_of(access, s->lane);
    if (gets_packed(s, site, access) || !is_strided(s, access))
        return padded && !gets_packed(s, site, access) ? 3 : 1;
    int64_t stride = stride_of(access, s->lane);
    if (stride == IRREGULAR)
        return is_nested(&s->trial, access) ? 1 : 6.0 * s->lanes;
    return access->read ? (double)min64(2 * llabs(stride) - 1 + padded, 2 * (int64_t)s->lanes)
                        : 3.0 * s->lanes;
}

/* Rows a multiple of the way size apart compete for one set of the first cache. */
static bool thrashes(const struct search *s, const struct access *access)
{
    int64_t rivals = 1;
    for (int i = 0; i < s->tile.count; i++) {
        int64_t bytes = llabs(stride_of(access, s->tile.at[i].axis)) * s->tile.at[i].step *
                        scalar_bytes(access->array->type);
        rivals *= bytes ? ceil_div(s->tile.at[i].count * gcd(bytes, CACHE_WAY_BYTES), CACHE_WAY_BYTES) : 1;
    }
    return rivals >= CACHE_WAYS;
}

/* How many of the unrolled steps along `folds` see the same element of the access. */
static int64_t window_of(const struct search *s, const struct access *access, struct vars folds)
{
    int64_t window = 1;
    int64_t alone = footprint(access, &s->tile);
    EACH (var, fold, folds) {
        struct sweeps wider = s->tile;
        add_sweep(&wider, fold, extent_of(fold), 1);
        if (footprint(access, &wider) < alone * extent_of(fold))
            window *= extent_of(fold);
    }
    return window;
}

/* The operand with the most values streams through one register; the others are held while it does. */
static int64_t registers_for(const struct search *s, const struct site *site, struct vars folds)
{
    const struct access *streamed = NULL;
    int64_t most = 0;
    int64_t all = 0;
    EACH (access, access, site->accesses) {
        int64_t values = footprint(access, &s->tile);
        all += values;
        if (values > most || (values == most && !access->array->constant)) {
            most = values;
            streamed = access;
        }
    }
    int64_t held = streamed ? (all - most) * window_of(s, streamed, folds) : 0;
    /* One more is for the products of pairs, or for loads that overlap between unrolled steps. */
    bool holds_product = dot_width_of(site->stmt) > 1 && s->target->dot_product == DOT_X86_PAIRS;
    return points_of(&s->tile) * site->stmt->results.count + held + min64(site->operations, 4) +
           (holds_product || folds.count);
}

static struct vars unrolled_folds_of(const struct search *s, const struct site *site)
{
    struct vars folded = site->loops;
    return vars_slice(folded, folded.count - (site == s->survey->hottest ? s->trial.unrolled_folds : 0),
                      folded.count);
}

/* Each direction in which an unrolled window meets a border makes copies of the code. */
static double border_copies(const struct search *s, const struct site *site, const struct sweeps *body)
{
    double copies = 1;
    for (int i = s->tile.count; i < body->count; i++)
        EACH (access, access, site->accesses)
            if (!is_nested(&s->trial, access) && expr_uses(access->guard, body->at[i].axis))
                copies *= 2;
    return copies;
}

/* Where the copies of a tile lie irregularly, no split decides their borders, and every load keeps its own
 * test. */
static bool has_too_many_guards(const struct search *s, const struct site *site, const struct sweeps *body)
{
    EACH (access, access, site->accesses)
        for (int i = 0; i < s->tile.count && !is_nested(&s->trial, access); i++)
            if (stride_of(access, s->tile.at[i].axis) == IRREGULAR &&
                expr_uses(access->guard, s->tile.at[i].axis) && !gets_packed(s, site, access) &&
                footprint(access, body) > MAX_UNDECIDED_GUARDS)
                return true;
    return false;
}

/* With no loop left in a sum, the driver's compiler lifts an operand that ignores the lanes out of the loop
 * around the tile, and spills it. */
static bool gets_lifted(const struct search *s, const struct site *site, const struct sweeps *body)
{
    EACH (access, access, site->accesses)
        if (s->lane && !stride_of(access, s->lane) && footprint(access, body) > s->target->registers)
            return true;
    return false;
}

/* The share of a panel of weights that has left the core's cache when the next tile reads it again. The next
 * panel is on its way in meanwhile. */
static double evicted_share(const struct search *s, const struct site *site, const struct access *access)
{
    if (!access->array->constant || executions_of(s, site) / whole_footprint(access) <= MAX_UNROLL)
        return 0;
    struct sweeps sum = s->tile;
    add_whole_sweeps(&sum, site->loops);
    double panel = (double)footprint(access, &sum) * s->lanes * access->bytes;
    return fmax(0, fmin(1, panel / (double)s->target->cache_bytes - PANEL_ROOM));
}

/* Cycles for one tile, or infinity if it does not fit. */
static double site_cycles(const struct search *s, const struct site *site, double *code)
{
    struct vars folds = unrolled_folds_of(s, site);
    bool folding = site->stmt->combiner != NULL;
    struct sweeps body = s->tile;
    add_whole_sweeps(&body, folds);
    double operations = (double)points_of(&body) * site->operations;
    if (points_of(&body) > 1 && (operations > MAX_UNROLLED_OPERATIONS * (folding ? 1 : 4) ||
                                 (folding && registers_for(s, site, folds) > s->target->registers)))
        return INFINITY;

    if ((folds.count && folds.count == site->loops.count && gets_lifted(s, site, &body)) ||
        (folding && has_too_many_guards(s, site, &body)))
        return INFINITY;

    double moves = 0;
    double traffic = 0;
    EACH (access, access, site->accesses) {
        double count = (double)footprint(access, &body) * instructions_for(s, site, access);
        bool vector = s->lane && stride_of(access, s->lane);
        if (!is_nested(&s->trial, access) && !gets_packed(s, site, access))
            operations += (double)footprint(access, &body) * access->operations;
        moves += access->read ? count : 2 * count;
        traffic += count *
                   (!vector                        ? SCALAR_TRAFFIC
                    : gets_packed(s, site, access) ? PACKED_TRAFFIC
                                                   : VECTOR_TRAFFIC) *
                   (thrashes(s, access) && !gets_packed(s, site, access) ? 4 : 1);
        traffic += vector ? count * DISTANT_TRAFFIC * evicted_share(s, site, access) : 0;
    }
    *code += (operations + moves) * (folding ? border_copies(s, site, &body) : 0.3);
    double cycles = fmax(operations, moves) * ISSUE;
    if (folding)
        cycles = fmax(cycles, (folds.count < site->loops.count ? LATENCY_IN_LOOP : LATENCY) *
                                  (double)point_count(folds));
    double iterations = (double)point_count(site->loops) / (double)point_count(folds);
    int loops = site->loops.count - folds.count;
    double entries = loops ? iterations / (double)extent_of(site->loops.at[loops - 1]) : 0;
    return iterations * (cycles + traffic + ITERATION) + entries * LOOP_ENTRY;
}

/* Without a sum there is nothing to reuse: a few copies hide the loop, and one if lanes test a border. */
static int most_copies(const struct search *s)
{
    enum { PLAIN_COPIES = 4 };
    if (s->survey->hottest->stmt->combiner)
        return MAX_UNROLL;
    EACH (access, access, s->survey->hottest->accesses)
        if (s->lane && expr_uses(access->guard, s->lane))
            return 1;
    return PLAIN_COPIES;
}

static double packing_cycles(const struct search *s)
{
    double cycles = 0;
    EACH (site, site, s->survey->sites)
        EACH (access, access, site->accesses)
            if (!access->array->constant && gets_packed(s, site, access))
                cycles += LAUNCH + 2.0 * (double)whole_footprint(access);
    return cycles;
}

/* Other things being equal, a tile should be compact in memory, where it needs fewer pages and streams. */
static double rows_written(const struct search *s)
{
    const struct access *write = write_of(s->survey);
    double rows = 0;
    for (int i = 0; i < s->tile.count; i++)
        rows +=
            log2((double)s->tile.at[i].count) * log2(1 + (double)llabs(stride_of(write, s->tile.at[i].axis)));
    return rows;
}

/* Cores share weights that are too large for their caches by taking whole panels, so some may wait. */
static int64_t tiles_along(const struct search *s, const struct var *axis, struct cut cut)
{
    int64_t tiles = ceil_div(ceil_div(extent_of(axis), cut.lanes), cut.unroll);
    EACH (access, access, s->survey->hottest->accesses)
        if (axis == s->lane && access->array->constant && stride_of(access, axis) &&
            array_bytes(access->array) > s->target->cache_bytes * 2 / 5)
            return round_up(tiles, s->trial.cores);
    return tiles;
}

static void try_tile(struct search *s)
{
    struct vars axes = s->survey->stmt->axes;
    double tiles = 1;
    s->tile.count = 0;
    for (int i = 0; i < axes.count; i++) {
        struct cut cut = s->trial.cuts[i];
        add_sweep(&s->tile, axes.at[i], cut.unroll, cut.lanes);
        tiles *= (double)tiles_along(s, axes.at[i], cut);
    }
    double rows = rows_written(s);
    struct stmt *hottest = s->survey->hottest->stmt;
    int most_folds = hottest->kind == STMT_REDUCE && !hottest->body.count
                         ? hottest->folded.count - (dot_width_of(hottest) > 1)
                         : 0;
    for (s->trial.unrolled_folds = 0; s->trial.unrolled_folds <= most_folds; s->trial.unrolled_folds++) {
        double cycles = 0;
        double code = 0;
        EACH (site, site, s->survey->sites)
            cycles += site_cycles(s, site, &code);
        if (isinf(cycles))
            return;
        s->trial.cycles =
            (tiles * cycles + packing_cycles(s)) * (1 + code * PER_OPERATION_OF_CODE + rows * PER_ROW);
        offer(s->menu, 0, s->trial.cycles, &s->trial);
    }
}

/* Tries every way to unroll at most `spare` more axes, from position `first` on. */
static void try_unrolling(struct search *s, int first, int spare, int copies)
{
    struct vars axes = s->survey->stmt->axes;
    try_tile(s);
    for (int i = first; i < axes.count && spare; i++) {
        struct cut *cut = &s->trial.cuts[i];
        int64_t pieces = ceil_div(extent_of(axes.at[i]), cut->lanes);
        for (cut->unroll = 2; cut->unroll <= pieces && cut->unroll * copies <= most_copies(s); cut->unroll++)
            if (ceil_div(pieces, cut->unroll) < ceil_div(pieces, cut->unroll - 1))
                try_unrolling(s, i + 1, spare - 1, cut->unroll * copies);
        cut->unroll = 1;
    }
}

static enum scalar widest_type(const struct site *site)
{
    enum scalar widest = TYPE_I32;
    EACH (expr, value, site->stmt->values)
        widest = scalar_bytes(value->type) > scalar_bytes(widest) ? value->type : widest;
    return widest;
}

void offer_tiles(struct menu *menu, const struct survey *survey, const struct schedule *schedule)
{
    enum { MOST_TILED_AXES = 6 };
    const struct target *target = &menu->c->options.target;
    struct vars axes = survey->stmt->axes;
    struct search s = {target, survey, menu, *schedule, NULL, 1};
    int first = (int)max64(survey->pinned, axes.count - MOST_TILED_AXES);
    int spare = survey->hottest->loops.count ? 2 : 1;
    try_unrolling(&s, first, spare, 1);
    for (int i = axes.count - 1; i >= first; i--) {
        s.lane = axes.at[i];
        s.lanes = fitting_lanes(target, widest_type(survey->hottest), extent_of(s.lane));
        /* An axis shorter than the vector may also be padded to the next width. */
        bool may_pad =
            s.lanes < extent_of(s.lane) && s.lanes < vector_lanes(target, widest_type(survey->hottest));
        for (int tries = 1 + may_pad; tries && s.lanes > 1; tries--, s.lanes *= 2) {
            s.trial.cuts[i].lanes = s.lanes;
            try_unrolling(&s, first, spare, 1);
        }
        s.trial.cuts[i].lanes = 1;
    }
}
