/* Under `--precision f16`, stores as halves the weights of every sum of products, and the intermediates that
 * such a sum reads or gives. All else stays f32, such as a softmax's or a variance's values, which halves
 * cannot hold. So does Winograd, whose transforms would magnify the rounding.
 * Needs: algorithms named. Gives: f32 arithmetic on widened halves, which `half-sums` can narrow. */
#include "passes/passes.h"

#include "ir/work.h"
#include "passes/algorithms/product.h"
#include "passes/halves.h"
#include "passes/layers.h"

#include <string.h>

/* The links of a chain of scatters share a buffer, so they are narrowed together or not at all. */
struct chain {
    bool wanted;
    bool fixed;
};

static struct expr *to_half(struct context *cx, struct expr *e)
{
    return is_widened_half(e) ? e->args.at[0] : make_convert(cx, TYPE_F16, e);
}

static bool share_an_array(const struct expr *a, const struct expr *b)
{
    EACH (var, var, a->uses)
        if (var->kind == VAR_ARRAY && expr_uses(b, var))
            return true;
    return false;
}

/* The f32 product that a reduce adds up, perhaps under conditions, unless it is a square. Else NULL. */
static struct expr *product_in(const struct stmt *stmt)
{
    if (stmt->kind != STMT_REDUCE || stmt->values.count != 1 || !combiner_part_is(stmt->combiner, 0, OP_ADD))
        return NULL;
    struct expr *e = stmt->values.at[0];
    while (is_op(e, OP_SELECT))
        e = e->args.at[1];
    return is_op(e, OP_MUL) && e->type == TYPE_F32 && !share_an_array(e->args.at[0], e->args.at[1]) ? e
                                                                                                    : NULL;
}

static struct stmts weighted_sums(struct context *cx, struct stmt *layer)
{
    struct stmts sums = {0};
    struct stmts all = all_stmts(cx, one_stmt(cx, layer));
    EACH (stmt, stmt, all)
        if (stmt->notes.algorithm && !strncmp(stmt->notes.algorithm, "winograd", strlen("winograd")))
            return sums;
    EACH (stmt, stmt, all)
        if (!is_constant_stmt(layer) && product_in(stmt))
            PUSH(cx, sums, stmt);
    return sums;
}

static struct table find_chains(struct context *cx, const struct program *program)
{
    struct table chains = {cx};
    EACH (stmt, stmt, program->body) {
        struct chain *earlier = stmt->base ? table_get(&chains, stmt->base) : NULL;
        struct chain *chain = earlier ? earlier : NEW(cx, struct chain);
        struct var *result = stmt->results.at[0];
        chain->fixed = chain->fixed || (stmt->base && !earlier) || stmt->combiner ||
                       stmt->results.count > 1 || result->type != TYPE_F32 || result->constant ||
                       vars_has(program->outputs, result);
        table_put(&chains, result, chain);
        struct stmts sums = weighted_sums(cx, stmt);
        chain->wanted = chain->wanted || sums.count;
        EACH (stmt, sum, sums)
            EACH (var, var, product_in(sum)->uses)
                if (table_get(&chains, var))
                    ((struct chain *)table_get(&chains, var))->wanted = true;
    }
    return chains;
}

static struct expr *read_half(struct rewriter *rewriter, struct expr *e)
{
    struct context *cx = rewriter->cx;
    struct var *array = e->kind == EXPR_READ ? table_get(rewriter->data, e->var) : NULL;
    if (!array)
        return e;
    struct expr *fallback = read_fallback(e) ? to_half(cx, read_fallback(e)) : NULL;
    return make_convert(cx, TYPE_F32, make_read(cx, array, read_indices(e), fallback));
}

static void narrow_arrays(struct context *cx, const struct program *program)
{
    struct table chains = find_chains(cx, program);
    struct table narrowed = {cx};
    struct rewriter rewriter = new_rewriter(cx);
    rewriter.visit = read_half;
    rewriter.data = &narrowed;
    EACH (stmt, stmt, program->body) {
        rewrite_stmt(&rewriter, stmt);
        const struct chain *chain = table_get(&chains, stmt->results.at[0]);
        if (!chain->wanted || chain->fixed)
            continue;
        struct var *array = copy_var(cx, stmt->results.at[0]);
        array->type = TYPE_F16;
        table_put(&narrowed, stmt->results.at[0], array);
        stmt->base = stmt->base ? table_get(&narrowed, stmt->base) : NULL;
        stmt->results = (struct vars){0};
        PUSH(cx, stmt->results, array);
        stmt->values = one_expr(cx, to_half(cx, stmt->values.at[0]));
    }
}

/* A CPU multiplies in f32, so it gains only from what is stored narrow. */
static void round_factors(struct context *cx, const struct target *target, struct stmt *sum)
{
    struct expr *product = product_in(sum);
    struct expr *factors[2];
    for (int i = 0; i < 2; i++) {
        factors[i] = product->args.at[i];
        if (!is_cpu(target) || all_constant(factors[i]))
            factors[i] = make_convert(cx, TYPE_F32, to_half(cx, factors[i]));
    }
    struct rewriter rewriter = new_rewriter(cx);
    bind_expr(&rewriter, product, remake_expr(cx, product, factors));
    sum->values = rewrite_exprs(&rewriter, sum->values);
}

void pass_lower_precision(struct compilation *c)
{
    if (!c->options.half_precision)
        return;
    narrow_arrays(c->cx, c->module.program);
    EACH (stmt, layer, c->module.program->body) {
        struct stmts sums = weighted_sums(c->cx, layer);
        EACH (stmt, sum, sums)
            round_factors(c->cx, &c->options.target, sum);
    }
}
