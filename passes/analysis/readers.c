#include "passes/analysis/readers.h"

#include "ir/work.h"

struct exprs reads_in(struct context *cx, struct stmt *stmt)
{
    struct exprs reads = {0};
    struct stmts all = all_stmts(cx, one_stmt(cx, stmt));
    EACH (stmt, inner, all) {
        struct exprs nodes = expr_nodes(cx, stmt_exprs(cx, inner));
        EACH (expr, e, nodes)
            if (e->kind == EXPR_READ)
                PUSH(cx, reads, e);
    }
    return reads;
}

struct table count_readers(struct context *cx, const struct program *program)
{
    struct table readers = {cx};
    EACH (stmt, stmt, program->body) {
        struct exprs reads = reads_in(cx, stmt);
        EACH (expr, read, reads)
            table_add(&readers, read->var, 1);
    }
    struct stmts all = all_stmts(cx, program->body);
    EACH (stmt, stmt, all) {
        if (stmt->base)
            table_add(&readers, stmt->base, 1);
        struct exprs whole_arrays = stmt->kind == STMT_LOOP ? stmt_exprs(cx, stmt) : (struct exprs){0};
        EACH (expr, whole, whole_arrays)
            table_add(&readers, whole->var, 1);
    }
    EACH (var, output, program->outputs)
        table_add(&readers, output, 1);
    return readers;
}

struct table find_producers(struct context *cx, const struct program *program)
{
    struct table producers = {cx};
    EACH (stmt, stmt, program->body)
        EACH (var, result, stmt->results)
            table_put(&producers, result, stmt);
    return producers;
}

bool is_plain_map(const struct stmt *stmt)
{
    return stmt->kind == STMT_MAP && stmt->results.count == 1 && !stmt->place.count &&
           !is_constant_stmt(stmt) && (!stmt->axes.count || stmt->axes.at[0]->role == ROLE_SERIAL);
}

bool holds_only_reduces(const struct stmt *stmt)
{
    EACH (stmt, inner, stmt->body)
        if (inner->kind != STMT_REDUCE || !holds_only_reduces(inner))
            return false;
    return true;
}

struct table count_users(struct context *cx, const struct program *program)
{
    struct table users = {cx};
    EACH (stmt, stmt, program->body) {
        struct vars free = free_vars(cx, stmt);
        EACH (var, var, free)
            table_add(&users, var, 1);
    }
    EACH (var, param, program->params)
        table_add(&users, param, 1);
    EACH (var, output, program->outputs)
        table_add(&users, output, 1);
    return users;
}

bool all_constant(const struct expr *e)
{
    EACH (var, var, e->uses)
        if (var->kind != VAR_INDEX && !var->constant)
            return false;
    return true;
}

void note_if_constant(struct context *cx, struct stmt *stmt)
{
    struct vars free = free_vars(cx, stmt);
    bool constant = true;
    EACH (var, var, free)
        constant = constant && var->constant;
    EACH (var, result, stmt->results)
        result->constant = constant;
}
