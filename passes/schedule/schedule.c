/* Gives every axis a role, at every depth, and nests padded inputs in the blocks that read them.
 * Needs: aligned axes, and strategies, which have given the roles of scans, histograms and group axes.
 * Gives: group axes first, then items or loops, then the register tile with its lanes last. */
#include "passes/schedule/schedule.h"

#include "passes/rewrite/split.h"

/* The outer loops go to the group's items; but not so many that an inner array is computed again. */
static void share_loops(struct context *cx, struct stmt *map)
{
    if (vars_with_role(cx, map->axes, ROLE_ITEM).count)
        return;
    int pinned = pinned_axes(cx, map);
    int serial = 0;
    while (serial < (pinned ? pinned : map->axes.count) && map->axes.at[serial]->role == ROLE_SERIAL)
        serial++;
    give_role(vars_slice(map->axes, 0, serial), ROLE_ITEM);
}

static void schedule_points(struct compilation *c, const struct stmt *launch, struct stmt *map,
                            enum level level)
{
    if (!map->notes.schedule && map->axes.count <= MAX_AXES / 2)
        schedule_map(c, launch, map, level);
    if (level != LEVEL_ITEM && has_items(&c->options.target))
        share_loops(c->cx, map);
}

/* What one group does with its own points is scheduled like a map inside it. */
static void schedule_in_groups(struct compilation *c, const struct stmt *launch, struct stmt *map)
{
    struct context *cx = c->cx;
    struct vars axes = group_axes(map);
    const struct vars *dependences = body_dependences(cx, map);
    struct stmts body = {0};
    struct stmt inner = *map;
    inner.place = stmt_destination(cx, map);
    inner.axes = vars_slice(map->axes, axes.count, map->axes.count);
    inner.body = (struct stmts){0};
    for (int i = 0; i < map->body.count; i++) {
        struct stmts *home = depth_of(map->axes, dependences[i]) <= axes.count ? &body : &inner.body;
        PUSH(cx, *home, map->body.at[i]);
    }
    schedule_points(c, launch, &inner, group_level(&c->options.target));
    vars_append(cx, &axes, inner.axes);
    stmts_append(cx, &body, inner.body);
    inner.axes = axes;
    inner.body = body;
    *map = inner;
}

void schedule_stmt(struct compilation *c, const struct stmt *launch, struct stmt *stmt, enum level level)
{
    if (has_free_points(stmt) && level == LEVEL_GRID &&
        (group_axes(stmt).count || (!stmt->axes.count && stmt->body.count)))
        schedule_in_groups(c, launch, stmt);
    else if (has_free_points(stmt))
        schedule_points(c, launch, stmt, level);
    const enum level *levels = body_levels(c->cx, &c->options.target, stmt, level);
    for (int i = 0; i < stmt->body.count; i++)
        schedule_stmt(c, launch, stmt->body.at[i], levels[i]);
}

void pass_schedule(struct compilation *c)
{
    EACH (stmt, stmt, c->module.program->body)
        if (!is_constant_stmt(stmt))
            schedule_stmt(c, stmt, stmt, LEVEL_GRID);
}
