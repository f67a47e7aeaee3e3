/* A scan that is shared is reduced first: each part's total tells the next where to start. */
#include "passes/strategy/strategy.h"

#include "passes/rewrite/factor.h"
#include "passes/rewrite/split.h"

enum {
    FEWEST_LANES = 4,
    GRANULE = 4 * MAX_LANES, /* so that each part is whole vectors, at aligned addresses */
};

/* Vectors that divide the length stay aligned from one segment to the next. */
static int lanes_along(const struct target *target, const struct stmt *scan, int64_t length)
{
    int lanes = lanes_for(target, scan, length);
    return length % lanes && lanes / 2 >= FEWEST_LANES && length % (lanes / 2) == 0 ? lanes / 2 : lanes;
}

static struct var *dense_segment_axis(struct context *cx, const struct stmt *scan)
{
    EACH (var, axis, scan->axes)
        if (extent_of(axis) >= FEWEST_LANES && reads_along(cx, scan, axis))
            return axis;
    return NULL;
}

static const char *use_vectors(struct setting setting, struct stmt *scan)
{
    struct context *cx = setting.c->cx;
    const struct target *target = &setting.c->options.target;
    struct var *along = scan->folded.at[0];
    struct var *across = reads_along(cx, scan, along) ? NULL : dense_segment_axis(cx, scan);
    if (holds_arrays(cx, scan) || (!across && extent_of(along) < FEWEST_LANES))
        return "a group for each segment";
    if (!across) {
        scan_in_vectors(cx, scan, lanes_along(target, scan, extent_of(along)));
        return "a group for each segment, scanned within vectors";
    }
    struct var *lane = split_axis(cx, scan, across, lanes_for(target, scan, extent_of(across))).inner;
    lane->role = ROLE_VECTOR;
    struct vars axes = vars_with_role(cx, scan->axes, ROLE_SERIAL);
    PUSH(cx, axes, lane);
    reorder_axes(cx, scan, axes);
    return "a lane for each segment";
}

static void scan_on_cpu(struct setting setting, struct stmt *scan)
{
    const char *reason = use_vectors(setting, scan);
    if (setting.level == LEVEL_GRID)
        give_role(vars_with_role(setting.c->cx, scan->axes, ROLE_SERIAL), ROLE_GROUP);
    keep_stmt(setting, scan, reason);
}

static void choose_for_totals(struct setting setting, struct stmts before)
{
    if (setting.level == LEVEL_GROUP) {
        give_role(before.at[0]->axes, ROLE_ITEM);
        before.at[0]->notes.schedule = "items";
    }
    EACH (stmt, stmt, before)
        choose_for(setting, stmt);
}

static void scan_in_group(struct setting setting, struct stmt *scan)
{
    int64_t parts =
        parts_in_group(&setting.c->options.target, point_count(scan->axes), point_count(scan->folded));
    if (parts > 2)
        choose_for_totals(setting, factor_scan(setting.c->cx, scan, (struct deal){parts}, false));
    give_role(scan->axes, ROLE_ITEM);
    keep_stmt(setting, scan, NULL);
}

static void scan_with_group_each(struct setting setting, struct stmt *scan)
{
    struct context *cx = setting.c->cx;
    int64_t parts = parts_in_group(&setting.c->options.target, 1, point_count(scan->folded));
    scan->place = stmt_destination(cx, scan);
    if (!scan->axes.count)
        PUSH(cx, scan->axes, new_axis(cx, "group", 1, ROLE_SERIAL));
    give_role(scan->axes, ROLE_GROUP);
    struct stmts before = factor_scan(cx, scan, (struct deal){parts}, true);
    scan->axes.at[scan->axes.count - 1]->role = ROLE_ITEM;
    give_role(before.at[0]->axes, ROLE_ITEM);
    before.at[0]->notes.schedule = "items";
    stmts_append(cx, &before, scan->body);
    scan->body = before;
    keep_stmt(setting, scan, "a group for each segment");
}

/* Every part but the last is read twice, so a CPU takes no more parts than it has cores. */
static int64_t parts_across_groups(struct setting setting, const struct stmt *scan)
{
    const struct target *target = &setting.c->options.target;
    int64_t segments = point_count(scan->axes);
    int64_t length = point_count(scan->folded);
    if (is_cpu(target))
        return work_of(setting.c->cx, scan) < (int64_t)2 * WORK_OF_LAUNCH
                   ? 1
                   : min64(target->cores / segments, length / GRANULE);
    int64_t items = target->group_size;
    return length < 32 * items ? 1 : min64(target->max_groups / segments, length / (4 * items));
}

static void scan_in_launches(struct setting setting, struct stmt *scan)
{
    struct context *cx = setting.c->cx;
    const struct target *target = &setting.c->options.target;
    int64_t parts = setting.settled ? 1 : parts_across_groups(setting, scan);
    if (parts > 1) {
        struct stmts before =
            factor_scan(cx, scan, (struct deal){parts, .granule = is_cpu(target) ? GRANULE : 1}, false);
        before.at[0]->notes.reason = "totals of the parts of a long scan, across groups";
        choose_for(setting, before.at[0]);
        choose_for(settled(setting), before.at[1]);
    }
    int64_t length = point_count(scan->folded);
    if (is_cpu(target)) {
        scan_on_cpu(setting, scan);
    } else if (point_count(scan->axes) < items_to_fill(target) && length >= (int64_t)2 * target->group_size &&
               parts_in_group(target, 1, length) > 1) {
        scan_with_group_each(setting, scan);
    } else {
        give_role(scan->axes, ROLE_ITEM);
        keep_stmt(setting, scan, "an item for each segment");
    }
}

void choose_for_scan(struct setting setting, struct stmt *scan)
{
    bool free = can_factor(scan) && scan->folded.count == 1 && !scan->notes.schedule;
    if (free && setting.level == LEVEL_GRID)
        scan_in_launches(setting, scan);
    else if (free && setting.level == LEVEL_GROUP)
        scan_in_group(setting, scan);
    else if (free && is_cpu(&setting.c->options.target))
        scan_on_cpu(setting, scan);
    else
        keep_stmt(setting, scan, NULL);
}
