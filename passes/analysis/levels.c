#include "passes/analysis/levels.h"

struct vars group_axes(const struct stmt *stmt)
{
    int count = 0;
    while (count < stmt->axes.count && stmt->axes.at[count]->role == ROLE_GROUP)
        count++;
    return vars_slice(stmt->axes, 0, count);
}

enum level *body_levels(struct context *cx, const struct target *target, const struct stmt *stmt,
                        enum level level)
{
    enum level *levels = NEW_ARRAY(cx, enum level, stmt->body.count);
    const struct vars *dependences = body_dependences(cx, stmt);
    struct vars space = stmt_space(cx, stmt);
    struct vars groups = group_axes(stmt);
    for (int i = 0; i < stmt->body.count; i++) {
        bool shared = level == LEVEL_GRID
                          ? (groups.count || !space.count) && depth_of(space, dependences[i]) <= groups.count
                          : level == LEVEL_GROUP && stmt->kind == STMT_REDUCE;
        if (stmt->kind == STMT_LOOP)
            shared = level != LEVEL_ITEM && !vars_with_role(cx, stmt->axes, ROLE_ITEM).count;
        levels[i] = shared ? group_level(target) : LEVEL_ITEM;
    }
    return levels;
}

static bool needs_arrays(const struct stmt *stmt)
{
    return stmt->kind != STMT_REDUCE || holds_arrays(stmt);
}

bool holds_arrays(const struct stmt *stmt)
{
    EACH (stmt, inner, stmt->body)
        if (needs_arrays(inner))
            return true;
    return stmt->combiner && stmt->combiner->body.count;
}

int pinned_axes(struct context *cx, const struct stmt *stmt)
{
    const struct vars *dependences = body_dependences(cx, stmt);
    int pinned = 0;
    for (int i = 0; i < stmt->body.count; i++)
        if (needs_arrays(stmt->body.at[i]))
            pinned = (int)max64(pinned, depth_of(stmt->axes, dependences[i]));
    return pinned;
}

bool shares_bins(const struct stmt *stmt)
{
    EACH (var, axis, stmt->folded)
        if (axis->role == ROLE_ITEM)
            return true;
    return false;
}
