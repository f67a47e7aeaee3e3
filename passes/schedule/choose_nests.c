/* Picks the reads that are copied into a tile for each block. */
#include "passes/schedule/schedule.h"

#include <stdlib.h>

/* Whether a copy beats branching around the borders. It does not if they are decided outside a long loop. */
static bool has_costly_borders(const struct target *target, const struct access *access, struct vars loops)
{
    const struct var *innermost = loops.at[loops.count - 1];
    bool is_cheap = extent_of(innermost) >= target->machine->clear_run_points &&
                    stride_of(access, innermost) == 1 && !expr_uses(access->guard, innermost);
    EACH (var, loop, loops)
        if ((expr_uses(access->guard, loop) && !is_cheap) || stride_of(access, loop) == IRREGULAR)
            return true;
    return false;
}

/* Whether each step of the inner loop takes another line, across more than the cache holds. A copy of a
 * narrow block packs what is used of them. */
static bool wastes_lines(const struct target *target, const struct access *access, struct vars loops)
{
    const struct var *innermost = loops.at[loops.count - 1];
    int64_t step = llabs(stride_of(access, innermost)) * access->bytes;
    return step >= target->machine->line_bytes &&
           !stays_in(target, target->cache_bytes, saturating_mul(step, extent_of(innermost)));
}

/* What each use costs unless the read is copied; COST_COUNT for nothing. */
static enum cost cost_of_use(const struct target *target, const struct site *site,
                             const struct access *access)
{
    bool dots = dot_width_of(site->stmt) > 1;
    bool computed = access->operand != access->read || needs_widening(site, access) ||
                    (dots && read_fallback(access->read));
    if (!computed && !has_costly_borders(target, access, site->loops) &&
        !wastes_lines(target, access, site->loops))
        return COST_COUNT;
    return dots ? COST_UNJOINED_USE : computed ? COST_COMPUTED_USE : COST_GUARDED_USE;
}

static void offer_nested(struct menu *menu, const struct survey *survey, const struct schedule *schedule,
                         struct accesses all)
{
    struct work work = {0};
    EACH (access, access, all) {
        enum cost use = cost_of_use(menu->target, survey->hottest, access);
        if (is_nested(schedule, access))
            work.counts[COST_COPIED_ELEMENT] += (double)whole_footprint(access);
        else if (use != COST_COUNT)
            work.counts[use] += (double)executions_of(survey, survey->hottest);
    }
    offer(menu, 1 + (uint64_t)schedule->nested.count, price(menu->target, &work), schedule);
}

void offer_nests(struct menu *menu, const struct survey *survey, const struct schedule *schedule)
{
    const struct site *site = survey->hottest;
    if ((survey->pinned && dot_width_of(site->stmt) == 1) || survey->stmt->notes.keeps_accesses ||
        !site->loops.count)
        return;
    struct schedule paying = *schedule;
    struct schedule all = *schedule;
    EACH (access, access, site->accesses) {
        if (!access->operand || access->array->constant || !is_index_math(access->offset))
            continue;
        PUSH(menu->cx, all.nested, access);
        enum cost use = cost_of_use(menu->target, site, access);
        if (use != COST_COUNT &&
            copy_pays(menu->target, use, executions_of(survey, site), whole_footprint(access), 0))
            PUSH(menu->cx, paying.nested, access);
    }
    offer_nested(menu, survey, &paying, all.nested);
    offer_nested(menu, survey, schedule, all.nested);
    offer_nested(menu, survey, &all, all.nested);
}
