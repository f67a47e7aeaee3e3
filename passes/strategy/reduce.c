/* A reduce is shared among the lanes of a vector, the items of a group, or the groups of a launch. */
#include "passes/strategy/strategies.h"

#include "ir/linear.h"
#include "passes/rewrite/factor.h"
#include "passes/rewrite/flatten.h"
#include "passes/rewrite/split.h"

enum { FEWEST_POINTS_TO_TILE = 4 };

static bool is_streamed(struct context *cx, struct expr *read, const struct var *innermost, struct vars tiled)
{
    struct expr *offset = access_offset(cx, read->var->shape, read_indices(read));
    int64_t stride;
    if (read->var->constant || !stride_along(cx, offset, innermost, &stride) || stride != 1)
        return false;
    EACH (var, axis, tiled)
        if (extent_of(axis) > 1 && stride_along(cx, offset, axis, &stride) && (stride == 0 || stride == 1))
            return false;
    return true;
}

/* Whether a tile over the axes around the reduce has nothing to offer: neither reuse nor dense vectors. */
static bool runs_along_fold(struct context *cx, const struct stmt *reduce, struct vars tiled)
{
    if (point_count(tiled) < FEWEST_POINTS_TO_TILE)
        return true;
    struct exprs nodes = expr_nodes(cx, reduce->values);
    EACH (expr, e, nodes)
        if (e->kind == EXPR_READ && is_streamed(cx, e, reduce->folded.at[reduce->folded.count - 1], tiled))
            return true;
    return false;
}

static struct stmt *fold_in_vectors(struct setting setting, struct stmt *reduce, int lanes, int vectors)
{
    struct context *cx = setting.c->cx;
    struct stmt *partial = factor_reduce(cx, reduce, (struct deal){(int64_t)lanes * vectors, true});
    struct split split = split_axis(cx, partial, partial->axes.at[0], lanes);
    split.outer->role = ROLE_UNROLL;
    split.inner->role = ROLE_VECTOR;
    note_rewrite(cx, &partial->notes, (struct rewrite){REWRITE_LANES});
    keep_stmt(setting, partial, REASON_NONE);
    return partial;
}

/* Running values fill a few vectors, which are then folded in half until one lane is left. */
static void reduce_in_vectors(struct setting setting, struct stmt *reduce, int lanes)
{
    int chains = setting.target->machine->chains_in_flight;
    int64_t length = extent_of(reduce->folded.at[reduce->folded.count - 1]);
    int vectors = length >= (int64_t)4 * chains * lanes ? chains : 1;
    fold_in_vectors(setting, reduce, lanes, vectors);
    for (int width = vectors > 1 ? lanes : lanes / 2; width > 1; width /= 2)
        give_role(fold_in_vectors(setting, reduce, width, 1)->body.at[0]->folded, ROLE_UNROLL);
    give_role(reduce->folded, ROLE_UNROLL);
    add_task(setting, TASK_DONE, reduce);
}

/* What is left at the end is short, and every item folds it for itself. */
static void reduce_in_group(struct setting setting, struct stmt *reduce)
{
    struct context *cx = setting.c->cx;
    const struct target *target = setting.target;
    for (int64_t parts; (parts = parts_in_group(target, 1, point_count(reduce->folded))) > 1;) {
        struct stmt *partial = factor_reduce(cx, reduce, (struct deal){parts, reduce->combiner->commutative});
        share_among_items(setting.c->cx, partial);
        keep_stmt(setting, partial, REASON_NONE);
    }
    add_task(setting, TASK_DONE, reduce);
}

/* 1 if the reduce is best left to the schedule. */
static int lanes_along_fold(struct setting setting, const struct stmt *reduce)
{
    struct context *cx = setting.c->cx;
    const struct target *target = setting.target;
    if (!target->machine->computes_in_lanes || setting.settled || !reduce->combiner->commutative ||
        holds_arrays(reduce) || !runs_along_fold(cx, reduce, setting.tiled))
        return 1;
    int64_t length = extent_of(reduce->folded.at[reduce->folded.count - 1]);
    return length >= target->machine->vector_fold_points ? lanes_for(target, reduce, length) : 1;
}

void choose_for_reduce(struct setting setting, struct stmt *reduce)
{
    struct context *cx = setting.c->cx;
    bool factorable = can_factor(reduce);
    bool in_group = factorable && setting.level == LEVEL_GROUP &&
                    parts_in_group(setting.target, 1, point_count(reduce->folded)) > 1;
    int lanes = factorable ? lanes_along_fold(setting, reduce) : 1;
    if (!in_group && lanes == 1) {
        keep_stmt(setting, reduce, REASON_NONE);
        return;
    }
    struct stmt *narrowing = widen_fold(cx, reduce, false);
    if (in_group)
        reduce_in_group(setting, reduce);
    else
        reduce_in_vectors(setting, reduce, lanes);
    if (narrowing)
        add_task(setting, TASK_DONE, narrowing);
}

bool wants_group_for_reduce(struct setting setting, const struct stmt *map)
{
    const struct target *target = setting.target;
    /* Neighbouring items then read neighbouring elements, which only some GPUs care for. */
    bool worth_it = target->has_fast_local || point_count(map->axes) < items_to_fill(target);
    EACH (stmt, inner, map->body)
        if (inner->kind == STMT_REDUCE && can_factor(inner) &&
            point_count(inner->folded) >= (int64_t)2 * target->group_size &&
            (point_count(map->axes) < target->group_size ||
             (worth_it && runs_along_fold(setting.c->cx, inner, map->axes))))
            return true;
    return false;
}

/* The count stops growing once the device is full, and so does the scratch. */
static int64_t parts_across_groups(struct setting setting, const struct stmt *map, const struct stmt *reduce)
{
    const struct target *target = setting.target;
    int64_t points = point_count(map->axes);
    int64_t length = point_count(reduce->folded);
    int64_t items = target->group_size;
    bool streams = runs_along_fold(setting.c->cx, reduce, map->axes);
    int64_t tile = target->machine->tile_points;
    int64_t least = target->machine->reduce_item_points;
    if (!has_items(target)) {
        bool pays =
            (streams || length >= 4 * points) && work_of(setting.c->cx, map) >= points_in_launch(target);
        return pays ? min64(target->max_groups / (streams ? points : ceil_div(points, tile)), length) : 1;
    }
    if (streams)
        return length < items * least ? 1 : min64(target->max_groups / points, length / (2 * items));
    return length < max64(points, 4 * items)
               ? 1
               : min64(target->max_groups * items * tile / points, length / least);
}

bool split_reduce_of(struct setting setting, struct stmt *map)
{
    struct context *cx = setting.c->cx;
    struct stmt *reduce = map->body.at[0];
    if (setting.level == LEVEL_ITEM || !can_factor(reduce))
        return false;
    bool in_group = setting.level == LEVEL_GROUP;
    int64_t length = point_count(reduce->folded);
    int64_t parts = in_group ? parts_in_group(setting.target, point_count(map->axes), length)
                             : parts_across_groups(setting, map, reduce);
    int whole_axes = cut_into_cached_parts(setting, map, reduce);
    if (!whole_axes && parts < (in_group ? 4 : 2))
        return false;
    struct stmt *narrowing = widen_fold(cx, reduce, false);
    int64_t granule = setting.target->machine->fold_granule_points;
    struct deal deal = {parts, .granule = length >= parts * 8 * granule ? granule : 1, whole_axes};
    map->body = one_stmt(cx, factor_reduce(cx, reduce, deal));
    PUSH(cx, map->body, reduce);
    if (narrowing)
        PUSH(cx, map->body, narrowing);
    struct stmt *partial = lift_partial(cx, map);
    partial->notes = (struct notes){.algorithm = map->notes.algorithm};
    map->notes = (struct notes){map->notes.source, map->notes.layer};
    note_why(cx, &partial->notes, REASON_PARTS_OF_REDUCE);
    note_why(cx, &map->notes, REASON_JOINS_PARTS);
    if (in_group) {
        share_among_items(setting.c->cx, partial);
    } else if (!whole_axes && point_count(map->axes) < FEWEST_POINTS_TO_TILE) {
        /* Or the schedule would fill its tile with parts, and leave most of the device idle. */
        give_groups(cx, partial, has_items(setting.target) ? partial->axes.count : 1);
    }
    add_task(settled(setting), TASK_OPEN, partial);
    add_task(settled(setting), TASK_OPEN, map);
    return true;
}
