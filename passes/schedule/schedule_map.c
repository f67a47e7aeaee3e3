/* Chooses the schedule of one map, a part at a time, and applies it. */
#include "passes/schedule/schedule.h"

#include "passes/rewrite/absorb_addends.h"

#include <inttypes.h>

static const char *describe_nests(struct context *cx, const void *choice)
{
    const struct schedule *schedule = choice;
    return format(cx, "%d copied", schedule->nested.count);
}

/* For each axis its copies, and after an `x` its lanes. */
static const char *describe_tile(struct context *cx, const void *choice)
{
    const struct schedule *schedule = choice;
    struct text label = {cx};
    for (int i = 0; i < schedule->axes.count; i++) {
        struct cut cut = schedule->cuts[i];
        text_printf(&label, "%d%s ", cut.unroll, cut.lanes > 1 ? format(cx, "x%d", cut.lanes) : "");
    }
    text_printf(&label, "unroll %d", schedule->unrolled_folds);
    if (schedule->fold_copies > 1)
        text_printf(&label, " and %d steps", schedule->fold_copies);
    return label.bytes;
}

static const char *describe_order(struct context *cx, const void *choice)
{
    const struct schedule *schedule = choice;
    struct text label = {cx};
    for (int i = 0; i < schedule->axes.count; i++)
        text_printf(&label, "%s%d", i ? " " : "", schedule->order[i]);
    return label.bytes;
}

/* How many groups lie along each axis. */
static const char *describe_blocks(struct context *cx, const void *choice)
{
    const struct schedule *schedule = choice;
    struct text label = {cx};
    for (int i = 0; i < schedule->axes.count; i++)
        text_printf(&label, "%s%" PRId64, i ? "x" : "",
                    ceil_div(extent_of(schedule->axes.at[i]), schedule->cuts[i].block));
    return label.bytes;
}

static const struct part {
    const char *kind;
    offer_part *offer;
    describe_choice *describe;
    bool needs_blocks;
} parts[] = {
    {"nest", offer_nests, describe_nests, true},
    {"tile", offer_tiles, describe_tile},
    {"order", offer_orders, describe_order},
    {"blocks", offer_blocks, describe_blocks, true},
};

static struct schedule plain_schedule(const struct options *options, const struct stmt *map, enum level level)
{
    const struct target *target = &options->target;
    const struct machine *m = target->machine;
    int64_t groups = level == LEVEL_GRID ? m->latency_groups * target->cores : level == LEVEL_GROUP;
    struct schedule schedule = {map->axes,
                                .items = max64(1, groups * target->group_size),
                                .cores = level == LEVEL_GRID && m->caches_blocks ? target->cores : 1,
                                .is_nested = level != LEVEL_GRID,
                                .in_halves = options->half_precision && m->computes_halves,
                                .carries_in_halves = options->sums_in_halves};
    for (int i = 0; i < map->axes.count; i++)
        schedule.cuts[i] = (struct cut){extent_of(map->axes.at[i]), 1, 1};
    return schedule;
}

static struct schedule search(struct compilation *c, const struct stmt *launch, const struct survey *survey,
                              enum level level)
{
    struct schedule schedule = plain_schedule(&c->options, survey->stmt, level);
    for (int i = 0; i < COUNT_OF(parts); i++) {
        /* A nested layer is a block already, and its dot product needs its words ready. */
        bool has_blocks =
            level == LEVEL_GRID || (parts[i].offer == offer_nests && dot_width_of(survey->hottest->stmt) > 1);
        if (parts[i].needs_blocks && (!has_blocks || !c->options.target.machine->caches_blocks))
            continue;
        bool is_worth_tuning = level == LEVEL_GRID || survey->hottest->loops.count;
        struct menu *menu = menu_for(c, is_worth_tuning ? launch : NULL, sizeof schedule);
        parts[i].offer(menu, survey, &schedule);
        const struct schedule *chosen = take_choice(menu, parts[i].kind, survey->stmt, parts[i].describe);
        schedule = chosen ? *chosen : schedule;
    }
    return schedule;
}

void schedule_map(struct compilation *c, const struct stmt *launch, struct stmt *map, enum level level)
{
    struct context *cx = c->cx;
    c->cx = open_scratch(cx);
    struct survey survey = survey_stmt(c->cx, map);
    struct schedule schedule = search(c, launch, &survey, level);
    struct subject subject = {map, survey.hottest->stmt, survey.pinned};
    EACH (access, access, schedule.nested)
        PUSH(cx, subject.nested, access->array);
    map->notes.rolls_epilogue = has_long_epilogue(&c->options.target, &survey, &schedule);
    close_scratch(c->cx);
    c->cx = cx;
    bool is_shared = level == LEVEL_GRID && has_items(&c->options.target);
    apply_schedule(cx, is_shared ? ROLE_ITEM : ROLE_SERIAL, &subject, &schedule);
    absorb_addends(c->cx, map);
    map->notes.cycles = schedule.cycles;
    if (!map->notes.reason)
        note_reason(c->cx, &map->notes, (struct reason){REASON_FASTEST_TILE, .cycles = schedule.cycles});
}
