/* Inlines maps into their readers wherever that repeats no arithmetic. A view (pad, reshape, transpose,
 * slice) goes into every reader. Any other map goes into its only reader, if that reads each element at
 * most once; so bias, activation and residual end up in one map with the reduce that they follow.
 * Needs: constants marked, which stay apart. */
#include "passes/passes.h"

#include "ir/linear.h"
#include "ir/work.h"

/* Inlining a long chain of maps would pass the limit on an expression's depth. */
enum { MAX_FUSED_DEPTH = 200 };

struct fuser {
    struct context *cx;
    struct table readers;   /* how many reads there are of an array, or of any result of its statement */
    struct table producers; /* the map behind each array */
};

/* The statement whose own expressions are being rewritten. */
struct consumer {
    struct fuser *fuser;
    struct stmt *stmt;
    int64_t runs; /* of its body, over the whole program */
};

struct producer {
    const struct stmt *map;
    int64_t runs; /* of the whole map */
};

static void count_readers(struct fuser *f, const struct program *program)
{
    struct stmts all = all_stmts(f->cx, program->body);
    EACH (stmt, stmt, all) {
        struct exprs nodes = expr_nodes(f->cx, stmt_exprs(f->cx, stmt));
        EACH (expr, e, nodes)
            if (e->kind == EXPR_READ)
                table_add(&f->readers, e->var, 1);
        if (stmt->base)
            table_add(&f->readers, stmt->base, 1);
    }
    EACH (var, output, program->outputs)
        table_add(&f->readers, output, 1);
}

static bool only_moves_data(const struct expr *e)
{
    if (is_op(e, OP_SELECT))
        return e->depth < 16 && is_index_math(e->args.at[0]) && only_moves_data(e->args.at[1]) &&
               e->args.at[2]->kind == EXPR_CONST;
    if (e->kind != EXPR_READ)
        return e->kind == EXPR_CONST;
    EACH (expr, arg, e->args)
        if (!is_index_math(arg))
            return false;
    return true;
}

static bool holds_only_reduces(struct context *cx, struct stmts body)
{
    struct stmts all = all_stmts(cx, body);
    EACH (stmt, stmt, all)
        if (stmt->kind != STMT_REDUCE)
            return false;
    return true;
}

static bool is_sole_read(const struct fuser *f, const struct stmt *map)
{
    int64_t reads = 0;
    EACH (var, result, map->results)
        reads += table_number(&f->readers, result);
    return reads == 1;
}

static bool should_inline(const struct consumer *consumer, const struct producer *producer,
                          const struct expr *read)
{
    const struct stmt *map = producer->map;
    const struct expr *value = map->values.at[vars_find(map->results, read->var)];
    if (value->depth + read->depth > MAX_FUSED_DEPTH)
        return false;
    if (!map->body.count && only_moves_data(value))
        return true;
    if (!is_sole_read(consumer->fuser, map) ||
        consumer->runs > saturating_mul(producer->runs, point_count(map->axes)))
        return false;
    if (!map->body.count)
        return true;
    /* A register tile serves one reduce best, and has to be written where its axes say. */
    EACH (expr, index, read->args)
        if (!is_index_math(index))
            return false;
    return consumer->stmt->kind == STMT_MAP && !consumer->stmt->body.count && !read_fallback(read) &&
           holds_only_reduces(consumer->fuser->cx, map->body);
}

/* The reads inside an inlined view now happen in one more place. */
static void count_inlined_reads(struct fuser *f, struct expr *value, const struct var *view)
{
    if (table_number(&f->readers, view) > 1)
        EACH (var, var, value->uses)
            table_add(&f->readers, var, 1);
}

static struct expr *inline_read(struct rewriter *rewriter, struct expr *read)
{
    struct consumer *consumer = rewriter->data;
    struct context *cx = rewriter->cx;
    const struct producer *producer =
        read->kind == EXPR_READ ? table_get(&consumer->fuser->producers, read->var) : NULL;
    if (!producer || !should_inline(consumer, producer, read))
        return read;
    const struct stmt *map = producer->map;
    struct rewriter inliner = new_simplifying_rewriter(cx);
    bind_vars(&inliner, map->axes, read_indices(read));
    stmts_append(cx, &consumer->stmt->body, clone_stmts(&inliner, map->body));
    if (map->notes.algorithm)
        consumer->stmt->notes = map->notes;
    struct expr *value = rewrite_expr(&inliner, map->values.at[vars_find(map->results, read->var)]);
    count_inlined_reads(consumer->fuser, value, read->var);
    if (!read_fallback(read))
        return value;
    return make_select(cx, in_bounds(cx, read->var->shape, read_indices(read)), value, read_fallback(read));
}

static void fuse_stmt(struct fuser *f, struct stmt *stmt, int64_t runs)
{
    struct context *cx = f->cx;
    const int64_t *repeats = body_repeats(cx, stmt);
    for (int i = 0; i < stmt->body.count; i++)
        fuse_stmt(f, stmt->body.at[i], saturating_mul(runs, repeats[i]));

    struct consumer consumer = {f, stmt, saturating_mul(runs, point_count(stmt_space(cx, stmt)))};
    struct rewriter rewriter = new_simplifying_rewriter(cx);
    rewriter.visit = inline_read;
    rewriter.data = &consumer;
    stmt->place = rewrite_exprs(&rewriter, stmt->place);
    stmt->values = rewrite_exprs(&rewriter, stmt->values);

    bool grouped = stmt->axes.count && stmt->axes.at[0]->role == ROLE_GROUP;
    if (stmt->kind != STMT_MAP || stmt->place.count || (grouped && stmt->body.count))
        return;
    struct producer *producer = arena_copy(cx, &(struct producer){stmt, runs}, 1, sizeof *producer);
    EACH (var, result, stmt->results)
        table_put(&f->producers, result, producer);
}

void pass_fuse(struct compilation *c)
{
    struct program *program = c->module.program;
    struct fuser fuser = {c->cx, {c->cx}, {c->cx}};
    count_readers(&fuser, program);
    EACH (stmt, stmt, program->body)
        if (!is_constant_stmt(stmt))
            fuse_stmt(&fuser, stmt, 1);
    program->body = live_stmts(c->cx, program->body, program->outputs);
}
