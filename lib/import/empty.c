#include "lib/import/empty.h"

#include "ir/rewrite.h"

static bool is_empty(const struct var *array)
{
    return !shape_elements(array->shape);
}

static struct expr *without_empty_read(struct rewriter *rewriter, struct expr *e)
{
    if (e->kind != EXPR_READ || !is_empty(e->var))
        return e;
    return read_fallback(e) ? read_fallback(e) : make_int(rewriter->cx, e->type, 0);
}

/* What a reduce, histogram or scatter holds before its first point. */
static struct stmt *first_values(struct context *cx, const struct stmt *stmt)
{
    if (stmt->base)
        return new_copy(cx, "", stmt->base);
    return new_map(cx, "", axes_over(cx, stmt->results.at[0]->shape), (struct stmts){0},
                   stmt->start.count ? stmt->start : stmt->combiner->neutral);
}

static void clear_stmt(struct rewriter *rewriter, struct stmt *stmt)
{
    struct context *cx = rewriter->cx;
    if (is_empty(stmt->results.at[0]))
        return;
    if (!point_count(stmt_space(cx, stmt))) {
        struct vars results = stmt->results;
        *stmt = *first_values(cx, stmt);
        stmt->results = results;
    }
    EACH (stmt, inner, stmt->body)
        clear_stmt(rewriter, inner);
    rewrite_stmt(rewriter, stmt);
    prune_body(cx, stmt);
}

static bool meets_empty(struct context *cx, struct stmt *outer)
{
    struct stmts stmts = all_stmts(cx, one_stmt(cx, outer));
    struct vars operands = free_vars(cx, outer);
    bool meets = false;
    EACH (stmt, stmt, stmts)
        meets = meets || !point_count(stmt->axes) || !point_count(stmt->folded);
    EACH (var, operand, operands)
        meets = meets || is_empty(operand);
    return meets;
}

void clear_empty_work(struct context *cx, struct program *program, int first)
{
    struct rewriter rewriter = new_visitor(cx, without_empty_read, NULL);
    for (int i = first; i < program->body.count; i++)
        if (meets_empty(cx, program->body.at[i]))
            clear_stmt(&rewriter, program->body.at[i]);
}

void add_model_output(const struct layer *layer, struct var *array)
{
    struct var *output = array;
    if (is_empty(array)) {
        output = add_map(layer, (struct vars){0}, make_int(layer->cx, array->type, 0));
        output->empty_shape = &array->shape;
    }
    add_output(layer, output);
}
