#include "ir/rewrite.h"

#include "ir/linear.h"

struct rewriter new_rewriter(struct context *cx)
{
    return (struct rewriter){cx, {cx}, {cx}, {cx}};
}

struct rewriter new_simplifying_rewriter(struct context *cx)
{
    return (struct rewriter){cx, {cx}, {cx}, {cx}, .simplify = true};
}

struct rewriter new_visitor(struct context *cx, visitor *visit, void *data)
{
    return (struct rewriter){cx, {cx}, {cx}, {cx}, .visit = visit, .data = data};
}

struct rewriter new_simplifying_visitor(struct context *cx, visitor *visit, void *data)
{
    return (struct rewriter){cx, {cx}, {cx}, {cx}, .simplify = true, .visit = visit, .data = data};
}

struct rewriter *new_inner_rewriter(const struct rewriter *outer)
{
    struct context *cx = outer->cx;
    struct rewriter inner = {cx, {cx}, {cx}, {cx}, outer, outer->simplify, outer->visit, outer->data};
    return arena_copy(cx, &inner, 1, sizeof inner);
}

void bind_var(struct rewriter *rewriter, const struct var *var, struct expr *value)
{
    table_put(&rewriter->values, var, value);
}

void bind_vars(struct rewriter *rewriter, struct vars vars, struct exprs values)
{
    for (int i = 0; i < vars.count; i++)
        bind_var(rewriter, vars.at[i], values.at[i]);
}

void bind_array(struct rewriter *rewriter, const struct var *array, struct var *replacement)
{
    table_put(&rewriter->arrays, array, replacement);
}

void bind_expr(struct rewriter *rewriter, const struct expr *e, struct expr *replacement)
{
    table_put(&rewriter->done, e, replacement);
}

struct expr *bound_value(const struct rewriter *rewriter, const struct var *var)
{
    struct expr *value = table_get(&rewriter->values, var);
    return value || !rewriter->outer ? value : bound_value(rewriter->outer, var);
}

struct var *rewrite_array(const struct rewriter *rewriter, struct var *array)
{
    struct var *replacement = table_get(&rewriter->arrays, array);
    return replacement ? replacement : rewriter->outer ? rewrite_array(rewriter->outer, array) : array;
}

static struct expr *rebuild(struct rewriter *rewriter, struct expr *e)
{
    struct expr *few[4];
    struct expr **args =
        e->args.count <= COUNT_OF(few) ? few : NEW_ARRAY(rewriter->cx, struct expr *, e->args.count);
    struct expr pattern = *e;
    pattern.var = e->var ? rewrite_array(rewriter, e->var) : NULL;
    bool changed = pattern.var != e->var;
    for (int i = 0; i < e->args.count; i++) {
        args[i] = rewrite_expr(rewriter, e->args.at[i]);
        changed = changed || args[i] != e->args.at[i];
    }
    return changed ? remake_expr(rewriter->cx, &pattern, args) : e;
}

struct expr *rewrite_expr(struct rewriter *rewriter, struct expr *e)
{
    if (e->kind == EXPR_CONST)
        return e;
    struct expr *result = table_get(&rewriter->done, e);
    if (!result && e->var)
        result = bound_value(rewriter, e->var);
    if (result)
        return result;
    result = rebuild(rewriter, e);
    if (rewriter->simplify)
        result = simplify(rewriter->cx, result);
    if (rewriter->visit)
        result = rewriter->visit(rewriter, result);
    table_put(&rewriter->done, e, result);
    return result;
}

struct exprs rewrite_exprs(struct rewriter *rewriter, struct exprs exprs)
{
    struct exprs rewritten = {0};
    EACH (expr, e, exprs)
        PUSH(rewriter->cx, rewritten, rewrite_expr(rewriter, e));
    return rewritten;
}

static void rewrite_own_exprs(struct rewriter *rewriter, struct stmt *stmt)
{
    stmt->base = stmt->base ? rewrite_array(rewriter, stmt->base) : NULL;
    stmt->start = rewrite_exprs(rewriter, stmt->start);
    stmt->place = rewrite_exprs(rewriter, stmt->place);
    stmt->values = rewrite_exprs(rewriter, stmt->values);
}

void rewrite_stmt(struct rewriter *rewriter, struct stmt *stmt)
{
    EACH (stmt, inner, stmt->body)
        rewrite_stmt(rewriter, inner);
    rewrite_own_exprs(rewriter, stmt);
}

struct vars clone_axes(struct rewriter *rewriter, struct vars axes)
{
    struct vars copies = {0};
    EACH (var, axis, axes)
        PUSH(rewriter->cx, copies, copy_var(rewriter->cx, axis));
    bind_vars(rewriter, axes, make_vars(rewriter->cx, copies));
    return copies;
}

static struct vars clone_arrays(struct rewriter *rewriter, struct vars arrays)
{
    struct vars copies = {0};
    EACH (var, array, arrays) {
        struct var *fresh = copy_var(rewriter->cx, array);
        bind_array(rewriter, array, fresh);
        PUSH(rewriter->cx, copies, fresh);
    }
    return copies;
}

struct stmt *clone_stmt(struct rewriter *rewriter, const struct stmt *stmt)
{
    struct stmt *copy = arena_copy(rewriter->cx, stmt, 1, sizeof *stmt);
    copy->axes = clone_axes(rewriter, stmt->axes);
    copy->folded = clone_axes(rewriter, stmt->folded);
    copy->carried = clone_arrays(rewriter, stmt->carried);
    copy->condition = stmt->condition ? rewrite_array(rewriter, stmt->condition) : NULL;
    copy->body = clone_stmts(rewriter, stmt->body);
    rewrite_own_exprs(rewriter, copy);
    copy->results = clone_arrays(rewriter, stmt->results);
    return copy;
}

struct stmts clone_stmts(struct rewriter *rewriter, struct stmts stmts)
{
    struct stmts copies = {0};
    EACH (stmt, stmt, stmts)
        PUSH(rewriter->cx, copies, clone_stmt(rewriter, stmt));
    return copies;
}

struct program *clone_program(struct context *cx, const struct program *program)
{
    struct rewriter rewriter = new_rewriter(cx);
    struct program *copy = NEW(cx, struct program);
    copy->name = program->name;
    vars_append(cx, &copy->params, program->params);
    copy->body = clone_stmts(&rewriter, program->body);
    EACH (var, output, program->outputs)
        PUSH(cx, copy->outputs, rewrite_array(&rewriter, output));
    return copy;
}

struct expr *substitute(struct context *cx, struct expr *e, const struct var *var, struct expr *value)
{
    if (!expr_uses(e, var))
        return simplify(cx, e);
    struct rewriter rewriter = new_simplifying_rewriter(cx);
    bind_var(&rewriter, var, value);
    return rewrite_expr(&rewriter, e);
}

void substitute_in(struct context *cx, struct stmt *stmt, const struct var *var, struct expr *value)
{
    struct rewriter rewriter = new_simplifying_rewriter(cx);
    bind_var(&rewriter, var, value);
    rewrite_stmt(&rewriter, stmt);
}

struct exprs replace_in(struct context *cx, struct exprs exprs, const struct expr *old,
                        struct expr *replacement)
{
    struct rewriter rewriter = new_rewriter(cx);
    bind_expr(&rewriter, old, replacement);
    return rewrite_exprs(&rewriter, exprs);
}

struct exprs apply_combiner(struct context *cx, const struct combiner *combiner, struct exprs left,
                            struct exprs right, struct stmts *body)
{
    struct rewriter rewriter = new_rewriter(cx);
    bind_vars(&rewriter, combiner->left, left);
    bind_vars(&rewriter, combiner->right, right);
    stmts_append(cx, body, clone_stmts(&rewriter, combiner->body));
    return rewrite_exprs(&rewriter, combiner->values);
}
