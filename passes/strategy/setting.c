#include "passes/strategy/setting.h"

#include "ir/linear.h"
#include "passes/rewrite/split.h"

#include <math.h>

void add_task(struct setting setting, enum task_kind kind, struct stmt *stmt)
{
    PUSH(setting.c->cx, *setting.answer, (struct task){kind, setting, stmt});
}

void keep_stmt(struct setting setting, struct stmt *stmt, enum reason_kind reason)
{
    note_why(setting.c->cx, &stmt->notes, reason);
    add_task(setting, TASK_KEPT, stmt);
}

void share_among_items(struct context *cx, struct stmt *map)
{
    give_role(map->axes, ROLE_ITEM);
    note_rewrite(cx, &map->notes, (struct rewrite){REWRITE_ITEMS});
}

int64_t work_of(struct context *cx, const struct stmt *stmt)
{
    int64_t work = point_count(stmt_space(cx, stmt));
    const int64_t *repeats = body_repeats(cx, stmt);
    for (int i = 0; i < stmt->body.count; i++)
        work = saturating_add(work, saturating_mul(repeats[i], work_of(cx, stmt->body.at[i])));
    return work;
}

bool reads_along(struct context *cx, const struct stmt *stmt, const struct var *axis)
{
    struct exprs nodes = expr_nodes(cx, stmt_exprs(cx, stmt));
    EACH (expr, e, nodes) {
        int64_t stride;
        if (e->kind == EXPR_READ && !e->var->constant &&
            stride_along(cx, access_offset(cx, e->var->shape, read_indices(e)), axis, &stride) && stride == 1)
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
    if (length <= target->machine->serial_fold_points)
        return 1;
    return length >= 2 * spare ? spare : min64(spare, (int64_t)ceil(sqrt((double)length)));
}
