/* Gives every axis a role, at every depth, and nests padded inputs in the blocks that read them.
 * Needs: aligned axes. Gives: group axes first, then loops, then the register tile with its lanes last. */
#include "passes/schedule.h"

#include "ir/work.h"

static void schedule_stmt(struct compilation *c, struct stmt *stmt, enum level level);

static void schedule_body(struct compilation *c, const struct stmt *stmt, enum level level)
{
    EACH (stmt, inner, stmt->body)
        schedule_stmt(c, inner, level);
}

static void schedule_stmt(struct compilation *c, struct stmt *stmt, enum level level)
{
    if (stmt->kind == STMT_MAP && !stmt->notes.schedule && stmt->axes.count <= MAX_AXES / 2)
        schedule_map(c, stmt, level);
    schedule_body(c, stmt, LEVEL_ITEM);
}

static void refuse_unsupported(struct context *cx, struct stmts stmts)
{
    struct stmts all = all_stmts(cx, stmts);
    EACH (stmt, stmt, all) {
        if (stmt->kind != STMT_MAP && stmt->kind != STMT_REDUCE)
            fail_at(cx, FAULT_UNSUPPORTED, stmt->loc,
                    "%s cannot be lowered to OpenCL yet; it runs with --device reference",
                    stmt_kind_name(stmt->kind));
        if (stmt->combiner)
            refuse_unsupported(cx, stmt->combiner->body);
    }
}

void schedule_launch(struct compilation *c, struct stmt *stmt)
{
    refuse_unsupported(c->cx, one_stmt(c->cx, stmt));
    schedule_stmt(c, stmt, LEVEL_GRID);
}

void pass_schedule(struct compilation *c)
{
    EACH (stmt, stmt, c->module.program->body)
        if (!is_constant_stmt(stmt))
            schedule_launch(c, stmt);
}
