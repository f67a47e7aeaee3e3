/* Picks what lies outside the register tile: nested copies, the order of loops, and each group's block. */
#include "passes/schedule/schedule.h"

#include "passes/machine/cpu_costs.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    LEAST_REUSE_TO_COMPUTE = 24,
    LEAST_REUSE_TO_MOVE = 128,
    ALWAYS_CACHED_BYTES = 64 * 1024,
    FIRST_CACHE_SHARE = 20 * 1024,
    MOST_BLOCKED_AXES = 3,
};

/* In cycles. */
static const double PER_GROUP = 300;
static const double PER_DISTANT_BYTE = 1.0 / 32; /* from beyond the core's own cache, partly hidden by work */
static const double PER_AWAITED_BYTE = 1.0 / 8;
static const double PER_COPIED_BYTE = 1.0 / 16;

bool is_nested(const struct schedule *schedule, const struct access *access)
{
    EACH (access, nested, schedule->nested)
        if (nested == access)
            return true;
    return false;
}

/* Whether a copy beats branching around the borders. It does not if they are decided outside a long loop. */
static bool has_costly_borders(const struct access *access, struct vars loops)
{
    enum { LONG_LOOP = 16 };
    const struct var *innermost = loops.at[loops.count - 1];
    bool is_cheap = extent_of(innermost) >= LONG_LOOP && stride_of(access, innermost) == 1 &&
                    !expr_uses(access->guard, innermost);
    EACH (var, loop, loops)
        if ((expr_uses(access->guard, loop) && !is_cheap) || stride_of(access, loop) == IRREGULAR)
            return true;
    return false;
}

/* Whether each step of the inner loop takes another line, across more than the cache holds. A copy of a
 * narrow block packs what is used of them. */
static bool wastes_lines(const struct target *target, const struct access *access, struct vars loops)
{
    enum { LINE_BYTES = 64 };
    const struct var *innermost = loops.at[loops.count - 1];
    int64_t step = llabs(stride_of(access, innermost)) * access->bytes;
    return step >= LINE_BYTES && saturating_mul(step, extent_of(innermost)) > target->cache_bytes * 5 / 8;
}

void offer_nests(struct menu *menu, const struct survey *survey, const struct schedule *schedule)
{
    const struct site *site = survey->hottest;
    int64_t executions = saturating_mul(point_count(survey->stmt->axes), point_count(site->loops));
    bool dots = dot_width_of(site->stmt) > 1;
    if ((survey->pinned && !dots) || survey->stmt->notes.keeps_accesses || !site->loops.count)
        return;
    struct schedule paying = *schedule;
    struct schedule all = *schedule;
    EACH (access, access, site->accesses) {
        if (!access->operand || access->array->constant || !is_index_math(access->offset))
            continue;
        PUSH(menu->c->cx, all.nested, access);
        /* A dot product takes its words as they lie in memory, so there even a little reuse pays. */
        bool computed = access->operand != access->read || needs_widening(site, access) ||
                        (dots && read_fallback(access->read));
        int64_t least_reuse = dots ? 2 : computed ? LEAST_REUSE_TO_COMPUTE : LEAST_REUSE_TO_MOVE;
        if ((computed || has_costly_borders(access, site->loops) ||
             wastes_lines(&menu->c->options.target, access, site->loops)) &&
            executions / least_reuse >= whole_footprint(access))
            PUSH(menu->c->cx, paying.nested, access);
    }
    offer(menu, 1 + (uint64_t)paying.nested.count, 1, &paying);
    offer(menu, 1, 2, schedule);
    offer(menu, 1 + (uint64_t)all.nested.count, 3, &all);
}

static int64_t tiles_in(struct cut cut, int64_t points)
{
    return ceil_div(ceil_div(points, cut.lanes), cut.unroll);
}

static int64_t bytes_of(const struct access *access, int64_t elements)
{
    return elements * access->bytes;
}

/* What a loop over `axis` reads again in each step. */
static int64_t reread_bytes(const struct survey *survey, const struct var *axis)
{
    int64_t bytes = 0;
    EACH (access, access, survey->hottest->accesses)
        if (!stride_of(access, axis))
            bytes += bytes_of(access, whole_footprint(access));
    return bytes <= ALWAYS_CACHED_BYTES ? 0 : bytes;
}

/* The largest operand should pass by once, and the output should be written in its own order. */
static bool goes_outside(const struct survey *survey, const struct var *a, const struct var *b)
{
    const struct access *write = write_of(survey);
    if (reread_bytes(survey, a) != reread_bytes(survey, b))
        return reread_bytes(survey, a) < reread_bytes(survey, b);
    return llabs(stride_of(write, a)) > llabs(stride_of(write, b));
}

/* The order by reuse; and that with one axis moved to the inside. */
void offer_orders(struct menu *menu, const struct survey *survey, const struct schedule *schedule)
{
    struct vars axes = survey->stmt->axes;
    struct schedule sorted = *schedule;
    for (int i = 0; i < axes.count; i++) {
        int at = i;
        for (; at > survey->pinned && goes_outside(survey, axes.at[i], axes.at[sorted.order[at - 1]]); at--)
            sorted.order[at] = sorted.order[at - 1];
        sorted.order[at] = i;
    }
    offer(menu, 0, 0, &sorted);
    bool passes_a_loop = false;
    for (int i = axes.count - 1; i >= survey->pinned; i--) {
        int position = sorted.order[i];
        bool is_loop = tiles_in(sorted.cuts[position], extent_of(axes.at[position])) > 1;
        struct schedule moved = sorted;
        memmove(moved.order + i, moved.order + i + 1, (size_t)(axes.count - 1 - i) * sizeof *moved.order);
        moved.order[axes.count - 1] = position;
        if (is_loop && passes_a_loop)
            offer(menu, 0, 1 + i, &moved);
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
    for (int i = 0; i < axes.count && bytes > s->target->cache_bytes * 5 / 8; i++) {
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
    enum { WASTED_BYTES_PER_RUN = 384 };
    struct vars axes = s->survey->stmt->axes;
    int64_t run = INT32_MAX;
    for (int i = 0; i < axes.count && !access->array->constant; i++) {
        int64_t stride = llabs(stride_of(access, axes.at[i]));
        if (stride && s->trial.cuts[i].block < extent_of(axes.at[i]))
            run = min64(run, stride * s->trial.cuts[i].block * scalar_bytes(access->array->type));
    }
    return 1 + (double)WASTED_BYTES_PER_RUN / (double)run;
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

static double fetch_cycles(const struct search *s, const struct access *access, int64_t bytes, double groups)
{
    int64_t whole = bytes_of(access, whole_footprint(access));
    double fetched = (double)bytes * fetches_of(s, access, bytes);
    if (whole <= s->target->cache_bytes / 2)
        fetched = fmin(fetched, (double)whole * s->target->cores / groups);
    else if (access->array->constant && is_read_once(s, access))
        return fetched * PER_AWAITED_BYTE;
    return fetched * PER_DISTANT_BYTE * scatter_penalty(s, access);
}

static double memory_cycles(const struct search *s, double groups)
{
    struct vars axes = s->survey->stmt->axes;
    struct sweeps block = {.count = 0};
    for (int i = 0; i < axes.count; i++)
        add_sweep(&block, axes.at[i], s->trial.cuts[i].block, 1);
    add_whole_sweeps(&block, s->survey->hottest->loops);
    double cycles = 0;
    int64_t local_bytes = 0;
    EACH (site, site, s->survey->sites)
        EACH (access, access, site->accesses) {
            int64_t bytes = bytes_of(access, footprint(access, &block));
            cycles += fetch_cycles(s, access, bytes, groups);
            if (is_nested(&s->trial, access)) {
                cycles += (double)bytes * PER_COPIED_BYTE * (bytes > FIRST_CACHE_SHARE ? 2 : 1);
                local_bytes += bytes;
            }
        }
    /* The estimate leaves out the padding, so keep clear of the budget. */
    return cycles * (local_bytes > s->target->local_bytes * 3 / 4 ? 100 : 1);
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
    double each = s->trial.cycles * share + memory_cycles(s, groups) + PER_GROUP;
    double cycles = cycles_on_cores(s->target, groups, each);
    offer(s->menu, split_axes << 8 | (uint64_t)(1 + log2(groups)), cycles, &s->trial);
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
    struct search s = {&menu->c->options.target, survey, *schedule, menu};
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
