/* What statements depend on, and which of them are needed. */
#include "ir/program.h"

#include "ir/table.h"

static void visit_all(struct table *seen, struct vars vars)
{
    EACH (var, var, vars)
        table_visit(seen, var);
}

static void collect_free(struct table *seen, const struct stmt *stmt, struct vars *free)
{
    visit_all(seen, stmt->results);
    visit_all(seen, stmt->axes);
    visit_all(seen, stmt->folded);
    visit_all(seen, stmt->carried);
    if (stmt->base && table_visit(seen, stmt->base))
        PUSH(seen->cx, *free, stmt->base);
    EACH (stmt, inner, stmt->body)
        collect_free(seen, inner, free);
    struct exprs exprs = stmt_exprs(seen->cx, stmt);
    EACH (expr, e, exprs)
        EACH (var, var, e->uses)
            if (table_visit(seen, var))
                PUSH(seen->cx, *free, var);
}

struct vars free_vars(struct context *cx, const struct stmt *stmt)
{
    struct table seen = {cx};
    struct vars free = {0};
    collect_free(&seen, stmt, &free);
    return free;
}

struct vars *body_dependences(struct context *cx, const struct stmt *stmt)
{
    struct vars *dependences = NEW_ARRAY(cx, struct vars, stmt->body.count);
    struct vars space = stmt_space(cx, stmt);
    struct table axes_behind = {cx};
    EACH (var, array, stmt->carried)
        table_put(&axes_behind, array, &space);
    for (int i = 0; i < stmt->body.count; i++) {
        struct vars free = free_vars(cx, stmt->body.at[i]);
        EACH (var, var, free) {
            const struct vars *behind = table_get(&axes_behind, var);
            if (vars_has(space, var))
                vars_add_once(cx, &dependences[i], var);
            else if (behind)
                EACH (var, axis, *behind)
                    vars_add_once(cx, &dependences[i], axis);
        }
        EACH (var, result, stmt->body.at[i]->results)
            table_put(&axes_behind, result, &dependences[i]);
    }
    return dependences;
}

int depth_of(struct vars space, struct vars axes)
{
    int depth = space.count;
    while (depth && !vars_has(axes, space.at[depth - 1]))
        depth--;
    return depth;
}

struct stmts live_stmts(struct context *cx, struct stmts stmts, struct vars live)
{
    struct table needed = {cx};
    visit_all(&needed, live);
    struct stmt **kept = NEW_ARRAY(cx, struct stmt *, stmts.count);
    int first = stmts.count;
    for (int i = stmts.count - 1; i >= 0; i--) {
        bool is_needed = false;
        EACH (var, result, stmts.at[i]->results)
            is_needed = is_needed || table_number(&needed, result);
        if (!is_needed)
            continue;
        prune_body(cx, stmts.at[i]);
        visit_all(&needed, free_vars(cx, stmts.at[i]));
        kept[--first] = stmts.at[i];
    }
    return (struct stmts){kept + first, stmts.count - first};
}

void prune_body(struct context *cx, struct stmt *stmt)
{
    if (!stmt->body.count)
        return;
    struct vars live = {0};
    struct exprs exprs = stmt_exprs(cx, stmt);
    EACH (expr, e, exprs)
        vars_append(cx, &live, e->uses);
    stmt->body = live_stmts(cx, stmt->body, live);
}
