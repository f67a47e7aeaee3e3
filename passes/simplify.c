/* Gives: simplified indices; no dead statement; no statement inside one whose axes it ignores; a map
 * around each top-level reduce; no role but ROLE_GROUP, on the leading axes of a top-level `group map`;
 * and the `constant` mark on what can be evaluated at compile time. */
#include "passes/passes.h"

static struct stmts hoist_invariants(struct context *cx, struct stmts stmts)
{
    struct stmts hoisted = {0};
    EACH (stmt, stmt, stmts) {
        stmt->body = hoist_invariants(cx, stmt->body);
        /* In a map of one point every reduce is invariant, and has no better place. */
        if (stmt->axes.count || stmt->folded.count) {
            const struct vars *dependences = body_dependences(cx, stmt);
            struct stmts kept = {0};
            for (int i = 0; i < stmt->body.count; i++)
                PUSH(cx, *(dependences[i].count ? &kept : &hoisted), stmt->body.at[i]);
            stmt->body = kept;
        }
        PUSH(cx, hoisted, stmt);
    }
    return hoisted;
}

static struct stmt *wrap_in_map(struct context *cx, struct stmt *reduce)
{
    struct stmt *map = NEW(cx, struct stmt);
    *map = (struct stmt){STMT_MAP, reduce->loc, reduce->results, .body = one_stmt(cx, reduce),
                         .notes = reduce->notes};
    reduce->results = (struct vars){0};
    add_results(cx, reduce, "acc", (struct shape){0});
    map->values = read_results(cx, reduce, (struct exprs){0});
    return map;
}

static void mark_constants(struct context *cx, const struct program *program)
{
    EACH (stmt, stmt, program->body) {
        struct vars free = free_vars(cx, stmt);
        bool constant = true;
        EACH (var, var, free)
            constant = constant && var->constant;
        /* An output has to be written at run time. */
        EACH (var, result, stmt->results)
            constant = constant && !vars_has(program->outputs, result);
        EACH (var, result, stmt->results)
            result->constant = constant;
    }
}

/* Only a top-level `group map` keeps its roles. Others come from printed IR, and may not suit this target. */
static void keep_group_roles(struct context *cx, struct stmt *stmt)
{
    int grouped = 0;
    while (stmt->kind == STMT_MAP && !stmt->place.count && grouped < stmt->axes.count &&
           stmt->axes.at[grouped]->role == ROLE_GROUP)
        grouped++;
    clear_roles(cx, one_stmt(cx, stmt));
    for (int i = 0; i < grouped; i++)
        stmt->axes.at[i]->role = ROLE_GROUP;
}

void pass_simplify(struct compilation *c)
{
    struct context *cx = c->cx;
    struct program *program = c->module.program;
    struct rewriter simplifier = new_simplifying_rewriter(cx);
    EACH (stmt, stmt, program->body) {
        keep_group_roles(cx, stmt);
        rewrite_stmt(&simplifier, stmt);
    }
    program->body = hoist_invariants(cx, live_stmts(cx, program->body, program->outputs));
    for (int i = 0; i < program->body.count; i++)
        if (program->body.at[i]->kind == STMT_REDUCE)
            program->body.at[i] = wrap_in_map(cx, program->body.at[i]);
    mark_constants(cx, program);
}
