/* Chooses the schedule of one map, a part at a time, and applies it. */
#include "passes/schedule/schedule.h"

#include <inttypes.h>

static const char *describe_nests(struct context *cx, const struct stmt *map, const void *choice)
{
    const struct schedule *schedule = choice;
    (void)map;
    return format(cx, "%d copied", schedule->nested.count);
}

/* For each axis its copies, and after an `x` its lanes. */
static const char *describe_tile(struct context *cx, const struct stmt *map, const void *choice)
{
    const struct schedule *schedule = choice;
    struct text label = {cx};
    for (int i = 0; i < map->axes.count; i++) {
        struct cut cut = schedule->cuts[i];
        text_printf(&label, "%d%s ", cut.unroll, cut.lanes > 1 ? format(cx, "x%d", cut.lanes) : "");
    }
    text_printf(&label, "unroll %d", schedule->unrolled_folds);
    if (schedule->fold_copies > 1)
        text_printf(&label, " and %d steps", schedule->fold_copies);
    return label.bytes;
}

static const char *describe_order(struct context *cx, const struct stmt *map, const void *choice)
{
    const struct schedule *schedule = choice;
    struct text label = {cx};
    for (int i = 0; i < map->axes.count; i++)
        text_printf(&label, "%s%d", i ? " " : "", schedule->order[i]);
    return label.bytes;
}

/* How many groups lie along each axis. */
static const char *describe_blocks(struct context *cx, const struct stmt *map, const void *choice)
{
    const struct schedule *schedule = choice;
    struct text label = {cx};
    for (int i = 0; i < map->axes.count; i++)
        text_printf(&label, "%s%" PRId64, i ? "x" : "",
                    ceil_div(extent_of(map->axes.at[i]), schedule->cuts[i].block));
    return label.bytes;
}

typedef void offer_part(struct menu *menu, const struct survey *survey, const struct schedule *schedule);

static const struct part {
    const char *kind;
    offer_part *offer;
    describe_choice *describe;
    bool needs_blocks;
    offer_part *offer_on_gpu;
} parts[] = {
    {"nest", offer_nests, describe_nests, true},
    {"tile", offer_tiles, describe_tile, false, offer_gpu_tiles},
    {"order", offer_orders, describe_order, false, offer_gpu_order},
    {"blocks", offer_blocks, describe_blocks, true},
};

static int64_t items_at(const struct target *target, enum level level)
{
    return level == LEVEL_ITEM ? 1
                               : (int64_t)target->group_size * (level == LEVEL_GRID ? 2 * target->cores : 1);
}

void schedule_map(struct compilation *c, struct stmt *map, enum level level)
{
    const struct target *target = &c->options.target;
    struct survey survey = survey_stmt(c->cx, map);
    struct schedule schedule = {.items = items_at(target, level),
                                .cores = level == LEVEL_GRID ? target->cores : 1};
    for (int i = 0; i < map->axes.count; i++)
        schedule.cuts[i] = (struct cut){extent_of(map->axes.at[i]), 1, 1};
    for (int i = 0; i < COUNT_OF(parts); i++) {
        /* A nested layer is a block already, and its dot product needs its words ready. */
        bool has_blocks =
            level == LEVEL_GRID || (parts[i].offer == offer_nests && dot_width_of(survey.hottest->stmt) > 1);
        if (parts[i].needs_blocks && (!has_blocks || !is_cpu(target)))
            continue;
        struct menu *menu = new_menu(c, sizeof schedule, level == LEVEL_GRID || survey.hottest->loops.count);
        (is_cpu(target) ? parts[i].offer : parts[i].offer_on_gpu)(menu, &survey, &schedule);
        const struct schedule *chosen = take_choice(menu, parts[i].kind, map, parts[i].describe);
        schedule = chosen ? *chosen : schedule;
    }
    apply_schedule(c->cx, target, level, &survey, &schedule);
    absorb_addends(c->cx, map);
    if (!map->notes.reason)
        map->notes.reason = format(c->cx, "the fastest tile in the model of %s, at about %.2g cycles",
                                   target->name, schedule.cycles);
}
