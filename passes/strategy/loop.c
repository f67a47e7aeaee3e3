/* A loop's steps wait for each other, so a segment stays within one group, whose items share each step. */
#include "passes/strategy/strategies.h"

#include "passes/rewrite/split.h"

static bool has_work_to_share(struct setting setting, const struct stmt *loop)
{
    struct context *cx = setting.c->cx;
    struct stmts all = all_stmts(cx, loop->body);
    EACH (stmt, stmt, all)
        if (point_count(stmt->kind == STMT_LOOP ? stmt->axes : stmt_space(cx, stmt)) >=
            setting.target->machine->group_array_points)
            return true;
    return false;
}

void choose_for_loop(struct setting setting, struct stmt *loop)
{
    bool by_items = has_items(setting.target) && loop->axes.count && !has_work_to_share(setting, loop);
    if (setting.level == LEVEL_GRID || (setting.level == LEVEL_GROUP && by_items))
        give_role(loop->axes, by_items ? ROLE_ITEM : ROLE_GROUP);
    keep_stmt(setting, loop, by_items ? REASON_ITEM_PER_SEGMENT : REASON_GROUP_PER_SEGMENT);
}
