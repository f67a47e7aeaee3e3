/* Chooses and applies the schedule of one map. */
#include "passes/schedule.h"

void schedule_map(struct compilation *c, struct stmt *map, enum level level)
{
    const struct target *target = &c->options.target;
    struct survey survey = survey_stmt(c->cx, map);
    struct schedule schedule = {0};
    bool has_blocks = level == LEVEL_GRID && is_cpu(target);
    if (has_blocks)
        choose_nested(c->cx, &survey, &schedule);
    choose_tile(target, &survey, &schedule);
    choose_order(&survey, &schedule);
    if (has_blocks)
        choose_blocks(target, &survey, &schedule);
    apply_schedule(c->cx, target, level, &survey, &schedule);
    absorb_addends(c->cx, map);
    if (!map->notes.reason)
        map->notes.reason = format(c->cx, "the fastest tile in the model of %s, at about %.2g cycles",
                                   target->name, schedule.cycles);
}
