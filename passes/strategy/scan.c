/* A scan that is shared is reduced first: each part's total tells the next where to start. */
#include "passes/strategy/strategies.h"

#include "passes/rewrite/factor.h"
#include "passes/rewrite/split.h"

enum { FEWEST_LANES = 4 };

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

static enum reason_kind use_vectors(struct setting setting, struct stmt *scan)
{
    struct context *cx = setting.c->cx;
    const struct target *target = setting.target;
    struct var *along = scan->folded.at[0];
    struct var *across = reads_along(cx, scan, along) ? NULL : dense_segment_axis(cx, scan);
    if (holds_arrays(scan) || (!across && extent_of(along) < FEWEST_LANES))
        return REASON_GROUP_PER_SEGMENT;
    if (!across) {
        scan_in_vectors(cx, scan, lanes_along(target, scan, extent_of(along)));
        return REASON_GROUP_SCANS_VECTORS;
    }
    struct var *lane = split_axis(cx, scan, across, lanes_for(target, scan, extent_of(across))).inner;
    lane->role = ROLE_VECTOR;
    struct vars axes = vars_with_role(cx, scan->axes, ROLE_SERIAL);
    PUSH(cx, axes, lane);
    reorder_axes(cx, scan, axes);
    return REASON_LANE_PER_SEGMENT;
}

static void scan_in_lanes(struct setting setting, struct stmt *scan)
{
    enum reason_kind reason = use_vectors(setting, scan);
    if (setting.level == LEVEL_GRID)
        give_role(vars_with_role(setting.c->cx, scan->axes, ROLE_SERIAL), ROLE_GROUP);
    keep_stmt(setting, scan, reason);
}

static void scan_in_group(struct setting setting, struct stmt *scan)
{
    int64_t parts = parts_in_group(setting.target, point_count(scan->axes), point_count(scan->folded));
    if (parts > 2) {
        struct stmts before = factor_scan(setting.c->cx, scan, (struct deal){parts}, false);
        share_among_items(setting.c->cx, before.at[0]);
        EACH (stmt, stmt, before)
            add_task(setting, TASK_OPEN, stmt);
    }
    give_role(scan->axes, ROLE_ITEM);
    keep_stmt(setting, scan, REASON_NONE);
}

static void scan_with_group_each(struct setting setting, struct stmt *scan)
{
    struct context *cx = setting.c->cx;
    int64_t parts = parts_in_group(setting.target, 1, point_count(scan->folded));
    scan->place = stmt_destination(cx, scan);
    if (!scan->axes.count)
        PUSH(cx, scan->axes, new_axis(cx, "group", 1, ROLE_SERIAL));
    give_role(scan->axes, ROLE_GROUP);
    struct stmts before = factor_scan(cx, scan, (struct deal){parts}, true);
    scan->axes.at[scan->axes.count - 1]->role = ROLE_ITEM;
    share_among_items(setting.c->cx, before.at[0]);
    stmts_append(cx, &before, scan->body);
    scan->body = before;
    keep_stmt(setting, scan, REASON_GROUP_PER_SEGMENT);
}

/* Every part but the last is read twice, so there are no more parts than can run at once. */
static int64_t parts_across_groups(struct setting setting, const struct stmt *scan)
{
    const struct target *target = setting.target;
    int64_t segments = point_count(scan->axes);
    int64_t length = point_count(scan->folded);
    if (!has_items(target))
        return work_of(setting.c->cx, scan) < 2 * points_in_launch(target)
                   ? 1
                   : min64(target->cores / segments, length / target->machine->fold_granule_points);
    int64_t items = target->group_size;
    return length < target->machine->reduce_item_points * items
               ? 1
               : min64(target->max_groups / segments, length / (4 * items));
}

static void scan_in_launches(struct setting setting, struct stmt *scan)
{
    struct context *cx = setting.c->cx;
    const struct target *target = setting.target;
    int64_t parts = setting.settled ? 1 : parts_across_groups(setting, scan);
    if (parts > 1) {
        struct stmts before = factor_scan(
            cx, scan, (struct deal){parts, .granule = target->machine->fold_granule_points}, false);
        note_why(cx, &before.at[0]->notes, REASON_TOTALS_OF_SCAN);
        add_task(setting, TASK_OPEN, before.at[0]);
        add_task(settled(setting), TASK_OPEN, before.at[1]);
    }
    int64_t length = point_count(scan->folded);
    if (target->machine->computes_in_lanes) {
        scan_in_lanes(setting, scan);
    } else if (point_count(scan->axes) < items_to_fill(target) && length >= (int64_t)2 * target->group_size &&
               parts_in_group(target, 1, length) > 1) {
        scan_with_group_each(setting, scan);
    } else {
        give_role(scan->axes, ROLE_ITEM);
        keep_stmt(setting, scan, REASON_ITEM_PER_SEGMENT);
    }
}

void choose_for_scan(struct setting setting, struct stmt *scan)
{
    bool free = can_factor(scan) && scan->folded.count == 1 && !scan->notes.schedule;
    if (free && setting.level == LEVEL_GRID)
        scan_in_launches(setting, scan);
    else if (free && setting.level == LEVEL_GROUP)
        scan_in_group(setting, scan);
    else if (free && setting.target->machine->computes_in_lanes)
        scan_in_lanes(setting, scan);
    else
        keep_stmt(setting, scan, REASON_NONE);
}
