/* Decides who runs each fold: one item, the lanes of a vector, a group, or several launches. A nested
 * program whose outer axes are too few for the device is flattened first.
 * Needs: aligned axes. Gives: roles for the axes of scans and histograms, and for those that groups take. */
#include "passes/strategy/strategies.h"

#include "passes/rewrite/flatten.h"
#include "passes/rewrite/split.h"

enum { MOST_LIFTED_ELEMENTS = 1 << 27 };

static void choose_for(struct setting setting, struct stmt *stmt, struct stmts *out);

static bool is_tiled(struct context *cx, const struct stmt *stmt)
{
    struct vars space = stmt_space(cx, stmt);
    return vars_with_role(cx, space, ROLE_VECTOR).count || vars_with_role(cx, space, ROLE_UNROLL).count ||
           dot_width_of(stmt) > 1;
}

static void choose_in_body(struct setting outer, struct stmt *stmt)
{
    struct context *cx = outer.c->cx;
    const enum level *levels = body_levels(cx, outer.target, stmt, outer.level);
    const struct vars *dependences = body_dependences(cx, stmt);
    int fixed = (int)max64(pinned_axes(cx, stmt), group_axes(stmt).count);
    bool in_tile =
        is_tiled(cx, stmt) || (stmt->kind == STMT_REDUCE && outer.level == LEVEL_ITEM && outer.settled);
    struct stmts body = {0};
    for (int i = 0; i < stmt->body.count; i++) {
        struct setting inner = {outer.c, outer.target, levels[i]};
        if (stmt->kind == STMT_REDUCE) {
            inner.tiled = outer.tiled;
            inner.settled = in_tile;
        } else if (depth_of(stmt_space(cx, stmt), dependences[i]) > fixed) {
            inner.tiled = stmt->combiner ? (struct vars){0} : vars_slice(stmt->axes, fixed, stmt->axes.count);
            inner.settled = in_tile || stmt->notes.schedule;
        }
        choose_for(inner, stmt->body.at[i], &body);
    }
    stmt->body = body;
}

/* Whether most of the work lies in a statement of the body that runs too few times to be shared out.
 * `outer` is how often `stmt` itself runs. */
static bool is_starved(struct setting setting, const struct stmt *stmt, int64_t outer)
{
    struct context *cx = setting.c->cx;
    const struct target *target = setting.target;
    bool in_group = setting.level == LEVEL_GROUP;
    int64_t enough = in_group ? target->group_size / 4 : 2 * target->cores;
    int64_t heavy = in_group ? (int64_t)4 * target->group_size : points_in_launch(target);
    if (setting.level == LEVEL_ITEM ||
        saturating_mul(outer, lifted_elements(cx, stmt)) > MOST_LIFTED_ELEMENTS)
        return false;
    const int64_t *repeats = body_repeats(cx, stmt);
    for (int i = 0; i < stmt->body.count; i++)
        if (saturating_mul(outer, repeats[i]) < enough && work_of(cx, stmt->body.at[i]) >= heavy)
            return true;
    return false;
}

static bool is_one_reduce(struct stmts body)
{
    return body.count == 1 && body.at[0]->kind == STMT_REDUCE;
}

static bool is_planned(const struct stmt *stmt)
{
    return stmt->notes.schedule || stmt->notes.keeps_nests;
}

static bool flatten(struct setting setting, struct stmt *stmt)
{
    struct context *cx = setting.c->cx;
    if (setting.settled || stmt->kind == STMT_REDUCE || stmt->kind == STMT_LOOP || group_axes(stmt).count ||
        is_planned(stmt))
        return false;
    if (stmt->kind == STMT_MAP && is_one_reduce(stmt->body)) {
        struct stmt *reduce = stmt->body.at[0];
        if (!is_starved(setting, reduce, point_count(stmt->axes)))
            return false;
        stmt->body = lift_body(cx, reduce);
        PUSH(cx, stmt->body, reduce);
    } else if (!is_starved(setting, stmt, 1)) {
        return false;
    }
    struct stmts lifted = lift_body(cx, stmt);
    EACH (stmt, outer, lifted)
        add_task(setting, TASK_OPEN, outer);
    add_task(setting, TASK_OPEN, stmt);
    return true;
}

static bool wants_group_for_arrays(struct context *cx, const struct target *target, const struct stmt *map)
{
    struct stmts all = all_stmts(cx, map->body);
    EACH (stmt, inner, all)
        if (inner->kind != STMT_REDUCE && inner->kind != STMT_LOOP &&
            point_count(stmt_space(cx, inner)) >= target->machine->group_array_points)
            return true;
    return false;
}

static void choose_for_items(struct setting setting, struct stmt *map)
{
    struct context *cx = setting.c->cx;
    int groups = group_axes(map).count;
    bool free = !map->notes.schedule;
    if (!groups && free && wants_group_for_reduce(setting, map)) {
        give_groups(cx, map, map->axes.count);
        keep_stmt(setting, map, REASON_GROUP_PER_SEGMENT);
    } else if (groups || (wants_group_for_arrays(cx, setting.target, map) &&
                          !vars_with_role(cx, map->axes, ROLE_ITEM).count)) {
        if (!groups)
            give_groups(cx, map, pinned_axes(cx, map));
        keep_stmt(setting, map, REASON_GROUP_SHARES_ARRAYS);
    } else {
        bool staged = free && setting.target->has_fast_local && stage_tiles(setting.c, map);
        keep_stmt(settled(setting), map, staged ? REASON_GROUP_STAGES_INPUT : REASON_NONE);
    }
}

/* The model of a schedule does not see the work in inner arrays, so their groups are settled here. */
static void choose_for_threads(struct setting setting, struct stmt *map)
{
    struct context *cx = setting.c->cx;
    choose_in_body(setting, map);
    add_task(setting, TASK_DONE, map);
    if (is_planned(map) || !holds_arrays(map))
        return;
    give_groups(cx, map, (int)max64(group_axes(map).count, pinned_axes(cx, map)));
    if (!map->notes.reason)
        note_why(cx, &map->notes, REASON_GROUP_PER_SEGMENT);
}

static void choose_for_map(struct setting setting, struct stmt *map)
{
    /* Layers that are nested in one piece have lost its axis, which had one point. */
    if (map->notes.holds_layers && !group_axes(map).count && !pinned_axes(setting.c->cx, map))
        give_groups(setting.c->cx, map, 0);
    bool grouped = group_axes(map).count;
    if (!setting.settled && !grouped && !is_planned(map) && is_one_reduce(map->body) &&
        split_reduce_of(setting, map))
        return;
    if (setting.level != LEVEL_GRID)
        keep_stmt(setting, map, REASON_NONE);
    else
        (has_items(setting.target) ? choose_for_items : choose_for_threads)(setting, map);
}

/* Adds the statement to `out`, as the statements that carry out its strategy. */
static void choose_for(struct setting setting, struct stmt *stmt, struct stmts *out)
{
    static void (*const choosers[])(struct setting, struct stmt *) = {
        [STMT_MAP] = choose_for_map,   [STMT_SCATTER] = choose_for_map, [STMT_REDUCE] = choose_for_reduce,
        [STMT_SCAN] = choose_for_scan, [STMT_HIST] = choose_for_hist,   [STMT_LOOP] = choose_for_loop};
    struct tasks tasks = {0};
    setting.answer = &tasks;
    if (!flatten(setting, stmt))
        choosers[stmt->kind](setting, stmt);
    for (int i = 0; i < tasks.count; i++) {
        struct task task = tasks.at[i];
        if (task.kind == TASK_KEPT)
            choose_in_body(task.setting, task.stmt);
        if (task.kind == TASK_OPEN)
            choose_for(task.setting, task.stmt, out);
        else
            PUSH(setting.c->cx, *out, task.stmt);
    }
}

/* The position of the one statement that uses the results of that at `position`, or -1. */
static int sole_user(struct context *cx, const struct program *program, int position)
{
    int user = -1;
    EACH (var, result, program->body.at[position]->results) {
        if (vars_has(program->outputs, result))
            return -1;
        for (int i = position + 1; i < program->body.count; i++) {
            if (i == user || !vars_has(free_vars(cx, program->body.at[i]), result))
                continue;
            if (user >= 0)
                return -1;
            user = i;
        }
    }
    return user;
}

/* A base that is made from indices alone is cheaper to compute in place than to store and copy. */
static void compute_bases_in_place(struct context *cx, const struct program *program)
{
    for (int i = 0; i < program->body.count; i++) {
        struct stmt *stmt = program->body.at[i];
        if (!is_constant_stmt(stmt) || stmt->results.count > 1 || free_vars(cx, stmt).count)
            continue;
        int user = sole_user(cx, program, i);
        if (user >= 0 && program->body.at[user]->base == stmt->results.at[0] &&
            !is_constant_stmt(program->body.at[user]))
            stmt->results.at[0]->constant = false;
    }
}

/* A histogram waits for a map that only finishes its bins, so that the launch that ends it can do that too.
 */
static void choose_for_program(struct compilation *c, struct stmts *out)
{
    struct context *cx = c->cx;
    const struct program *program = c->module.program;
    struct setting setting = {c, &c->options.target, LEVEL_GRID};
    struct stmt **waiting = NEW_ARRAY(cx, struct stmt *, program->body.count);
    for (int i = 0; i < program->body.count; i++) {
        struct stmt *stmt = program->body.at[i];
        if (is_constant_stmt(stmt)) {
            PUSH(cx, *out, stmt);
            continue;
        }
        int user = stmt->kind == STMT_HIST ? sole_user(cx, program, i) : -1;
        if (user >= 0 && !waiting[user] && reads_in_step(cx, program->body.at[user], stmt)) {
            waiting[user] = stmt;
            continue;
        }
        if (waiting[i])
            choose_for(setting, waiting[i], out);
        if (waiting[i] && out->at[out->count - 1]->kind == STMT_MAP)
            absorb_reader(cx, out->at[out->count - 1], stmt);
        else
            choose_for(setting, stmt, out);
    }
}

void pass_choose_strategy(struct compilation *c)
{
    struct stmts body = {0};
    compute_bases_in_place(c->cx, c->module.program);
    choose_for_program(c, &body);
    c->module.program->body = body;
}
