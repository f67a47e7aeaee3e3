/* Decides who runs each fold: one item, the lanes of a vector, a group, or several launches. A nested
 * program whose outer axes are too few for the device is flattened first.
 * Needs: aligned axes. Gives: roles for the axes of scans and histograms, and for those that groups take. */
#include "passes/strategy/strategy.h"

#include "ir/linear.h"
#include "ir/work.h"
#include "passes/rewrite/flatten.h"

#include <math.h>

enum {
    MOST_LIFTED_ELEMENTS = 1 << 27,
    LEAST_ITEMS_FOR_GROUP = 16,
    LONGEST_SERIAL_FOLD = 12, /* in a group, where a barrier costs about as much */
};

void give_role(struct vars axes, enum role role)
{
    for (int i = 0; i < axes.count && point_count(vars_slice(axes, 0, i + 1)) <= MAX_ELEMENTS; i++)
        axes.at[i]->role = role;
}

void give_groups(struct context *cx, struct stmt *map, int count)
{
    if (!count && map->axes.count) {
        struct vars axes = {0};
        map->place = stmt_destination(cx, map);
        PUSH(cx, axes, new_axis(cx, "group", 1, ROLE_GROUP));
        vars_append(cx, &axes, map->axes);
        map->axes = axes;
    }
    give_role(vars_slice(map->axes, 0, count), ROLE_GROUP);
}

int64_t work_of(struct context *cx, const struct stmt *stmt)
{
    int64_t work = point_count(stmt_space(cx, stmt));
    const int64_t *repeats = body_repeats(cx, stmt);
    for (int i = 0; i < stmt->body.count; i++)
        work = saturating_add(work, saturating_mul(repeats[i], work_of(cx, stmt->body.at[i])));
    return work;
}

static bool needs_arrays(struct context *cx, const struct stmt *stmt)
{
    return stmt->kind != STMT_REDUCE || holds_arrays(cx, stmt);
}

bool holds_arrays(struct context *cx, const struct stmt *stmt)
{
    EACH (stmt, inner, stmt->body)
        if (needs_arrays(cx, inner))
            return true;
    return stmt->combiner && stmt->combiner->body.count;
}

bool reads_along(struct context *cx, const struct stmt *stmt, const struct var *axis)
{
    struct exprs nodes = expr_nodes(cx, stmt_exprs(cx, stmt));
    EACH (expr, e, nodes) {
        int64_t stride;
        if (e->kind == EXPR_READ && !e->var->constant &&
            stride_along(cx, flat_offset(cx, e->var->shape, read_indices(e)), axis, &stride) && stride == 1)
            return true;
    }
    return false;
}

int lanes_for(const struct target *target, const struct stmt *stmt, int64_t most)
{
    int lanes = MAX_LANES;
    EACH (expr, value, stmt->values)
        while (lanes > 1 &&
               (lanes > most || lanes * max64(4, scalar_bytes(value->type)) > target->vector_bytes))
            lanes /= 2;
    return lanes;
}

int64_t parts_in_group(const struct target *target, int64_t segments, int64_t length)
{
    int64_t spare = max64(1, target->group_size / segments);
    if (length <= LONGEST_SERIAL_FOLD)
        return 1;
    return length >= 2 * spare ? spare : min64(spare, (int64_t)ceil(sqrt((double)length)));
}

/* How many leading axes the arrays in a body depend on. */
static int pinned_axes(struct context *cx, const struct stmt *stmt)
{
    const struct vars *dependences = body_dependences(cx, stmt);
    int pinned = 0;
    for (int i = 0; i < stmt->body.count; i++)
        if (needs_arrays(cx, stmt->body.at[i]))
            pinned = (int)max64(pinned, depth_of(stmt->axes, dependences[i]));
    return pinned;
}

static bool is_tiled(struct context *cx, const struct stmt *stmt)
{
    struct vars space = stmt_space(cx, stmt);
    return vars_with_role(cx, space, ROLE_VECTOR).count || vars_with_role(cx, space, ROLE_UNROLL).count;
}

static void choose_in_body(struct setting outer, struct stmt *stmt)
{
    struct context *cx = outer.c->cx;
    const enum level *levels = body_levels(outer.c, stmt, outer.level);
    const struct vars *dependences = body_dependences(cx, stmt);
    int fixed = (int)max64(pinned_axes(cx, stmt), group_axes(stmt).count);
    bool in_tile =
        is_tiled(cx, stmt) || (stmt->kind == STMT_REDUCE && outer.level == LEVEL_ITEM && outer.settled);
    struct stmts body = {0};
    for (int i = 0; i < stmt->body.count; i++) {
        struct setting inner = {outer.c, levels[i], .out = &body};
        if (stmt->kind == STMT_REDUCE) {
            inner.tiled = outer.tiled;
            inner.settled = in_tile;
        } else if (depth_of(stmt_space(cx, stmt), dependences[i]) > fixed) {
            inner.tiled = stmt->combiner ? (struct vars){0} : vars_slice(stmt->axes, fixed, stmt->axes.count);
            inner.settled = in_tile || stmt->notes.schedule;
        }
        choose_for(inner, stmt->body.at[i]);
    }
    stmt->body = body;
}

void keep_stmt(struct setting setting, struct stmt *stmt, const char *reason)
{
    choose_in_body(setting, stmt);
    if (reason)
        stmt->notes.reason =
            stmt->notes.reason ? format(setting.c->cx, "%s; %s", stmt->notes.reason, reason) : reason;
    PUSH(setting.c->cx, *setting.out, stmt);
}

/* Whether most of the work lies in a statement of the body that runs too few times to be shared out.
 * `outer` is how often `stmt` itself runs. */
static bool is_starved(struct setting setting, const struct stmt *stmt, int64_t outer)
{
    struct context *cx = setting.c->cx;
    const struct target *target = &setting.c->options.target;
    bool in_group = setting.level == LEVEL_GROUP;
    int64_t enough = in_group ? target->group_size / 4 : 2 * target->cores;
    int64_t heavy = in_group         ? 4 * target->group_size
                    : is_cpu(target) ? WORK_OF_LAUNCH
                                     : 64 * target->group_size;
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

/* A pass that nested arrays in a map on purpose has said why. */
static bool is_planned(struct context *cx, const struct stmt *stmt)
{
    return stmt->notes.schedule || ((stmt->notes.algorithm || stmt->notes.reason) && holds_arrays(cx, stmt));
}

static bool flatten(struct setting setting, struct stmt *stmt)
{
    struct context *cx = setting.c->cx;
    if (setting.settled || stmt->kind == STMT_REDUCE || group_axes(stmt).count || is_planned(cx, stmt))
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
        choose_for(setting, outer);
    choose_for(setting, stmt);
    return true;
}

static bool wants_group_for_arrays(struct context *cx, const struct stmt *map)
{
    struct stmts all = all_stmts(cx, map->body);
    EACH (stmt, inner, all)
        if (inner->kind != STMT_REDUCE && point_count(stmt_space(cx, inner)) >= LEAST_ITEMS_FOR_GROUP)
            return true;
    return false;
}

static void choose_for_launch_on_gpu(struct setting setting, struct stmt *map)
{
    struct context *cx = setting.c->cx;
    int groups = group_axes(map).count;
    bool free = !map->notes.schedule;
    if (!groups && free && wants_group_for_reduce(setting, map)) {
        give_groups(cx, map, map->axes.count);
        keep_stmt(setting, map, "a group for each segment");
    } else if (groups ||
               (wants_group_for_arrays(cx, map) && !vars_with_role(cx, map->axes, ROLE_ITEM).count)) {
        if (!groups)
            give_groups(cx, map, pinned_axes(cx, map));
        keep_stmt(setting, map, "a group shares the arrays of each point");
    } else {
        bool staged = free && setting.c->options.target.has_fast_local && stage_tiles(setting.c, map);
        keep_stmt(settled(setting), map, staged ? "a group stages its input in local memory" : NULL);
    }
}

/* The model of a schedule does not see the work in inner arrays, so their groups are settled here. */
static void choose_for_launch_on_cpu(struct setting setting, struct stmt *map)
{
    struct context *cx = setting.c->cx;
    bool planned = is_planned(cx, map);
    keep_stmt(setting, map, NULL);
    if (planned || !holds_arrays(cx, map))
        return;
    give_groups(cx, map, (int)max64(group_axes(map).count, pinned_axes(cx, map)));
    if (!map->notes.reason)
        map->notes.reason = "a group for each segment";
}

static void choose_for_map(struct setting setting, struct stmt *map)
{
    bool grouped = group_axes(map).count;
    if (!setting.settled && !grouped && !is_planned(setting.c->cx, map) && is_one_reduce(map->body) &&
        split_reduce_of(setting, map))
        return;
    if (setting.level != LEVEL_GRID)
        keep_stmt(setting, map, NULL);
    else if (is_cpu(&setting.c->options.target))
        choose_for_launch_on_cpu(setting, map);
    else
        choose_for_launch_on_gpu(setting, map);
}

void choose_for(struct setting setting, struct stmt *stmt)
{
    if (flatten(setting, stmt))
        return;
    switch (stmt->kind) {
    case STMT_MAP:
    case STMT_SCATTER: choose_for_map(setting, stmt); break;
    case STMT_REDUCE: choose_for_reduce(setting, stmt); break;
    case STMT_SCAN: choose_for_scan(setting, stmt); break;
    case STMT_HIST: choose_for_hist(setting, stmt); break;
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
    struct setting setting = {c, LEVEL_GRID, .out = out};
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
            choose_for(setting, waiting[i]);
        if (waiting[i] && out->at[out->count - 1]->kind == STMT_MAP)
            absorb_reader(cx, out->at[out->count - 1], stmt);
        else
            choose_for(setting, stmt);
    }
}

void pass_choose_strategy(struct compilation *c)
{
    /* Groups of several items are scheduled as a GPU's are, whatever the device. */
    if (c->options.group_size)
        c->options.target.group_size = (int)c->options.group_size;
    struct stmts body = {0};
    compute_bases_in_place(c->cx, c->module.program);
    choose_for_program(c, &body);
    c->module.program->body = body;
}
