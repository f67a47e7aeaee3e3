#include "passes/graph/half_weights.h"

#include "passes/analysis/halves.h"

/* The largest magnitude of `factor`, over all the axes that it uses. */
static struct stmt *measure(struct context *cx, struct expr *factor)
{
    struct rewriter cloner = new_rewriter(cx);
    struct vars axes = clone_axes(&cloner, indices_used_by(cx, factor));
    struct exprs size = one_expr(cx, make_unary(cx, OP_ABS, rewrite_expr(&cloner, factor)));
    return new_reduce(cx, "largest", axes, builtin_combiner(cx, OP_MAX, size), (struct stmts){0}, size);
}

/* `explain` may be asked about a source whose const inputs have no values. */
static bool has_values(const struct program *program)
{
    EACH (var, param, program->params)
        if (param->constant && !param->data)
            return false;
    return true;
}

/* A factor that reads what its own layer computes cannot be measured apart from it. */
static bool stands_alone(const struct table *top_level, const struct expr *factor)
{
    EACH (var, var, factor->uses)
        if (var->kind != VAR_INDEX && !var->data && !table_number(top_level, var))
            return false;
    return true;
}

struct table find_unfit_weights(struct compilation *c, struct exprs all)
{
    struct context *cx = c->cx;
    struct table unfit = {cx};
    if (!all.count || !c->options.evaluate || !has_values(c->module.program))
        return unfit;
    struct stmts body = {0};
    struct table top_level = {cx};
    EACH (stmt, stmt, c->module.program->body)
        if (is_constant_stmt(stmt)) {
            PUSH(cx, body, stmt);
            EACH (var, result, stmt->results)
                table_visit(&top_level, result);
        }
    struct exprs factors = {0};
    EACH (expr, factor, all)
        if (stands_alone(&top_level, factor))
            PUSH(cx, factors, factor);
        else
            table_visit(&unfit, factor);
    struct vars results = {0};
    struct table memory = {cx};
    float *largest = NEW_ARRAY(cx, float, factors.count);
    for (int i = 0; i < factors.count; i++) {
        struct stmt *stmt = measure(cx, factors.at[i]);
        PUSH(cx, body, stmt);
        PUSH(cx, results, stmt->results.at[0]);
        table_put(&memory, stmt->results.at[0], &largest[i]);
    }
    c->options.evaluate(cx, live_stmts(cx, body, results), &memory);
    for (int i = 0; i < factors.count; i++)
        if (largest[i] > LARGEST_HALF || (largest[i] > 0 && largest[i] < LEAST_HALF_SCALE))
            table_visit(&unfit, factors.at[i]);
    return unfit;
}
