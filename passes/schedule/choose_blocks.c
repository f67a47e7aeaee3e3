/* Picks what lies outside the register tile: the order of loops, and each group's block. */
#include "passes/schedule/schedule.h"

#include <math.h>
#include <stdlib.h>

enum { MOST_BLOCKED_AXES = 3 };

/* What a loop over `axis` reads again in each step. */
static int64_t reread_bytes(const struct target *target, const struct survey *survey, const struct var *axis)
{
    int64_t bytes = 0;
    EACH (access, access, survey->hottest->accesses)
        if (!stride_of(access, axis))
            bytes += whole_footprint(access) * access->bytes;
    return bytes <= target->machine->unordered_bytes ? 0 : bytes;
}

/* The largest operand should pass by once, and the output should be written in its own order. */
static bool goes_outside(const struct target *target, const struct survey *survey, const struct var *a,
                         const struct var *b)
{
    const struct access *write = write_of(survey);
    int64_t more = reread_bytes(target, survey, b) - reread_bytes(target, survey, a);
    return more ? more > 0 : llabs(stride_of(write, a)) > llabs(stride_of(write, b));
}

/* No price tells orders apart well enough, so each is only as far from the first as its axis moved. */
static void offer_moved(struct menu *menu, struct schedule schedule, int count, int from, int to)
{
    int position = schedule.order[from];
    for (int at = from; at != to; at += to > from ? 1 : -1)
        schedule.order[at] = schedule.order[at + (to > from ? 1 : -1)];
    schedule.order[to] = position;
    uint64_t family = 1;
    for (int i = 0; i < count; i++)
        family = hash_mix(family, (uint64_t)schedule.order[i]);
    offer(menu, family, abs(to - from), &schedule);
}

/* The order by reuse; and that with one axis moved. */
void offer_orders(struct menu *menu, const struct survey *survey, const struct schedule *schedule)
{
    struct vars axes = survey->stmt->axes;
    struct schedule sorted = *schedule;
    for (int i = 0; i < axes.count; i++) {
        int at = i;
        for (; at > survey->pinned &&
               goes_outside(menu->target, survey, axes.at[i], axes.at[sorted.order[at - 1]]);
             at--)
            sorted.order[at] = sorted.order[at - 1];
        sorted.order[at] = i;
    }
    offer_moved(menu, sorted, axes.count, 0, 0);
    /* With the innermost axis outermost, neighbouring items read the same weights. */
    if (has_items(menu->target) && axes.count > survey->pinned)
        offer_moved(menu, sorted, axes.count, axes.count - 1, survey->pinned);
    bool passes_a_loop = false;
    for (int i = axes.count - 1; i >= survey->pinned; i--) {
        bool is_loop = tiles_in(sorted.cuts[sorted.order[i]], extent_of(axes.at[sorted.order[i]])) > 1;
        if (is_loop && passes_a_loop)
            offer_moved(menu, sorted, axes.count, i, axes.count - 1);
        passes_a_loop = passes_a_loop || is_loop;
    }
}

struct search {
    const struct target *target;
    const struct survey *survey;
    struct schedule trial;
    struct menu *menu;
    int blocked[MOST_BLOCKED_AXES];
    int blocked_count;
};

/* How often a group fetches an operand that is too large to stay in the cache between its uses. */
static double fetches_of(const struct search *s, const struct access *access, int64_t bytes)
{
    struct vars axes = s->survey->stmt->axes;
    double fetches = 1;
    for (int i = 0; i < axes.count && !stays_in(s->target, s->target->cache_bytes, bytes); i++) {
        struct cut cut = s->trial.cuts[s->trial.order[i]];
        if (!stride_of(access, axes.at[s->trial.order[i]]))
            fetches *= (double)tiles_in(cut, cut.block);
        else if (tiles_in(cut, cut.block) > 1)
            break;
    }
    return fetches;
}

/* Memory comes in lines, and prefetching needs several in a row to start. */
static double scatter_penalty(const struct search *s, const struct access *access)
{
    struct vars axes = s->survey->stmt->axes;
    int64_t run = INT32_MAX;
    for (int i = 0; i < axes.count && !access->array->constant; i++) {
        int64_t stride = llabs(stride_of(access, axes.at[i]));
        if (stride && s->trial.cuts[i].block < extent_of(axes.at[i]))
            run = min64(run, stride * s->trial.cuts[i].block * scalar_bytes(access->array->type));
    }
    return 1 + (double)s->target->machine->wasted_run_bytes / (double)run;
}

/* Whether no two tiles of a block share what they read, so that no work hides its fetch. */
static bool is_read_once(const struct search *s, const struct access *access)
{
    struct vars axes = s->survey->stmt->axes;
    for (int i = 0; i < axes.count; i++)
        if (!stride_of(access, axes.at[i]) && tiles_in(s->trial.cuts[i], s->trial.cuts[i].block) > 1)
            return false;
    return true;
}

static void add_fetches(const struct search *s, struct work *work, const struct access *access, int64_t bytes)
{
    double whole = (double)whole_footprint(access) * access->bytes;
    double fetched = (double)bytes * fetches_of(s, access, bytes);
    bool is_resident = whole <= s->target->machine->resident_share * (double)s->target->cache_bytes;
    fetched = is_resident ? fmin(fetched, whole * s->target->cores / work->groups) : fetched;
    if (!is_resident && access->array->constant && is_read_once(s, access))
        work->counts[COST_AWAITED_BYTE] += fetched;
    else
        work->counts[COST_PREFETCHED_BYTE] += fetched * scatter_penalty(s, access);
}

static void add_traffic(const struct search *s, struct work *work)
{
    struct vars axes = s->survey->stmt->axes;
    struct sweeps block = {.count = 0};
    for (int i = 0; i < axes.count; i++)
        add_sweep(&block, axes.at[i], s->trial.cuts[i].block, 1);
    add_whole_sweeps(&block, s->survey->hottest->loops);
    int64_t local_bytes = 0;
    EACH (site, site, s->survey->sites)
        EACH (access, access, site->accesses) {
            int64_t bytes = footprint(access, &block) * access->bytes;
            add_fetches(s, work, access, bytes);
            if (is_nested(&s->trial, access)) {
                work->counts[stays_in(s->target, s->target->first_cache_bytes, bytes) ? COST_CACHE_BYTE
                                                                                      : COST_AWAITED_BYTE] +=
                    (double)bytes;
                local_bytes += bytes;
            }
        }
    /* The estimate leaves out the padding, so keep clear of the budget. */
    for (enum cost cost = COST_PREFETCHED_BYTE;
         cost <= COST_CACHE_BYTE && local_bytes > s->target->local_bytes * 3 / 4; cost++)
        work->counts[cost] *= s->target->machine->overflow_factor;
}

static void try_blocks(struct search *s)
{
    struct vars axes = s->survey->stmt->axes;
    double groups = 1;
    double share = 1;
    uint64_t split_axes = 0;
    for (int i = 0; i < axes.count; i++) {
        struct cut cut = s->trial.cuts[i];
        groups *= (double)ceil_div(extent_of(axes.at[i]), cut.block);
        split_axes = 2 * split_axes + (cut.block < extent_of(axes.at[i]));
        share *= (double)tiles_in(cut, cut.block) / (double)tiles_in(cut, extent_of(axes.at[i]));
    }
    struct work work = {{[COST_GROUP] = 1}, s->trial.cycles * share, groups};
    add_traffic(s, &work);
    offer(s->menu, split_axes << 8 | (uint64_t)(1 + log2(groups)), price(s->target, &work), &s->trial);
}

static void try_axis(struct search *s, int next)
{
    if (next == s->blocked_count) {
        try_blocks(s);
        return;
    }
    struct cut *cut = &s->trial.cuts[s->blocked[next]];
    int64_t extent = extent_of(s->survey->stmt->axes.at[s->blocked[next]]);
    int64_t tiles = tiles_in(*cut, extent);
    int64_t last = 0;
    for (int64_t pieces = 1; last != 1; pieces += pieces < 16 ? 1 : pieces / 4) {
        if (ceil_div(tiles, pieces) == last)
            continue;
        last = ceil_div(tiles, pieces);
        cut->block = min64(extent, last * tile_size(*cut));
        try_axis(s, next + 1);
    }
}

void offer_blocks(struct menu *menu, const struct survey *survey, const struct schedule *schedule)
{
    struct vars axes = survey->stmt->axes;
    struct search s = {menu->target, survey, *schedule, menu};
    /* Splitting any other axis among groups would compute the inner arrays again in each. */
    int shareable = survey->pinned ? survey->pinned : axes.count;
    for (int i = 0; i < shareable; i++) {
        int position = schedule->order[i];
        if (tiles_in(schedule->cuts[position], extent_of(axes.at[position])) == 1)
            continue;
        /* With too many axes to search, the outermost give each point a group. */
        if (s.blocked_count == MOST_BLOCKED_AXES) {
            struct cut *outermost = &s.trial.cuts[s.blocked[0]];
            outermost->block = min64(outermost->block, tile_size(*outermost));
            for (int b = 1; b < MOST_BLOCKED_AXES; b++)
                s.blocked[b - 1] = s.blocked[b];
            s.blocked_count--;
        }
        s.blocked[s.blocked_count++] = position;
    }
    try_axis(&s, 0);
}
