/* Under `--precision f16`, stores as halves the weights of every sum of products, and the intermediates that
 * such a sum reads or gives. All else stays f32, such as a softmax's or a variance's values, which halves
 * cannot hold. So does Winograd, whose transforms would magnify the rounding.
 * So do layers that the user names, and those whose weights halves cannot hold.
 * Needs: algorithms named. Gives: f32 arithmetic on widened halves, which `half-sums` can narrow. */
#include "passes/passes.h"

#include "ir/linear.h"
#include "passes/analysis/halves.h"
#include "passes/analysis/readers.h"
#include "passes/graph/half_weights.h"

#include <math.h>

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

/* The f32 product that a reduce adds up, perhaps under conditions, unless it is a square or has a plain
 * number for a factor. Else NULL. */
static struct expr *product_in(const struct stmt *stmt)
{
    if (stmt->kind != STMT_REDUCE || stmt->values.count != 1 || !combiner_part_is(stmt->combiner, 0, OP_ADD))
        return NULL;
    struct expr *e = stmt->values.at[0];
    while (is_op(e, OP_SELECT))
        e = e->args.at[1];
    if (!is_op(e, OP_MUL) || e->type != TYPE_F32 || is_index_math(e->args.at[0]) ||
        is_index_math(e->args.at[1]))
        return NULL;
    return share_an_array(e->args.at[0], e->args.at[1]) ? NULL : e;
}

static bool stays_f32(struct context *cx, struct stmt *layer)
{
    struct stmts all = all_stmts(cx, one_stmt(cx, layer));
    EACH (stmt, stmt, all)
        if (stmt->notes.keeps_f32)
            return true;
    return false;
}

static struct stmts weighted_sums(struct context *cx, struct stmt *layer)
{
    struct stmts sums = {0};
    if (is_constant_stmt(layer) || stays_f32(cx, layer))
        return sums;
    struct stmts all = all_stmts(cx, one_stmt(cx, layer));
    EACH (stmt, stmt, all)
        if (stmt->notes.algorithm >= ALGORITHM_WINOGRAD)
            return sums;
    EACH (stmt, stmt, all)
        if (product_in(stmt))
            PUSH(cx, sums, stmt);
    return sums;
}

static struct exprs constant_factors(struct context *cx, struct stmt *layer)
{
    struct exprs factors = {0};
    struct stmts sums = weighted_sums(cx, layer);
    EACH (stmt, sum, sums)
        EACH (expr, factor, product_in(sum)->args)
            if (all_constant(factor))
                PUSH(cx, factors, factor);
    return factors;
}

static void keep_layers_with_unfit_weights(struct compilation *c)
{
    struct exprs all = {0};
    EACH (stmt, layer, c->module.program->body)
        exprs_append(c->cx, &all, constant_factors(c->cx, layer));
    struct table unfit = find_unfit_weights(c, all);
    EACH (stmt, layer, c->module.program->body) {
        struct exprs factors = constant_factors(c->cx, layer);
        EACH (expr, factor, factors)
            layer->notes.keeps_f32 = layer->notes.keeps_f32 || table_number(&unfit, factor);
    }
}

/* Whether `e` is a number that a half holds to its usual precision. */
static bool is_half_sized(const struct expr *e)
{
    double size = fabs(e->value.f);
    return e->kind == EXPR_CONST &&
           (size == 0 || !isfinite(size) || (size >= 0x1p-14 && size <= LARGEST_HALF));
}

/* Whether `e` only picks among elements, and so is no larger or smaller than what is stored as halves.
 * Arithmetic may take a factor out of their range, for the other factor to bring the product back. */
static bool only_picks(const struct table *wide, const struct expr *e)
{
    enum { DEEPEST = 32 };
    if (e->kind == EXPR_READ)
        return !table_number(wide, e->var) && (!read_fallback(e) || only_picks(wide, read_fallback(e)));
    if (e->kind != EXPR_APPLY || e->depth > DEEPEST)
        return is_half_sized(e);
    if (e->op == OP_CONVERT)
        return e->args.at[0]->type == TYPE_F16 || scalar_bytes(e->args.at[0]->type) == 1;
    bool picks = is_extreme(e->op) || e->op == OP_NEG || e->op == OP_ABS || e->op == OP_SELECT;
    for (int i = e->op == OP_SELECT; picks && i < e->args.count; i++)
        picks = only_picks(wide, e->args.at[i]);
    return picks;
}

/* The results that may need the range of f32. */
static struct table find_wide_arrays(struct context *cx, const struct program *program)
{
    struct table wide = {cx};
    EACH (stmt, layer, program->body) {
        struct stmts all = all_stmts(cx, one_stmt(cx, layer));
        EACH (stmt, stmt, all)
            if (stmt->notes.holds_operand && !only_picks(&wide, stmt->values.at[0]))
                table_visit(&wide, stmt->results.at[0]);
        if (stays_f32(cx, layer) || (layer->base && table_number(&wide, layer->base)))
            EACH (var, result, layer->results)
                table_visit(&wide, result);
    }
    return wide;
}

static bool ends_in_product(const struct stmt *launch)
{
    EACH (stmt, inner, launch->body)
        if (product_in(inner))
            return true;
    return false;
}

static struct table find_chains(struct context *cx, const struct program *program, const struct table *wide)
{
    struct table chains = {cx};
    EACH (stmt, stmt, program->body) {
        struct chain *earlier = stmt->base ? table_get(&chains, stmt->base) : NULL;
        struct chain *chain = earlier ? earlier : NEW(cx, struct chain);
        struct var *result = stmt->results.at[0];
        chain->fixed = chain->fixed || table_number(wide, result) || (stmt->base && !earlier) ||
                       stmt->combiner || stmt->results.count > 1 || result->type != TYPE_F32 ||
                       result->constant || vars_has(program->outputs, result);
        table_put(&chains, result, chain);
        struct stmts sums = weighted_sums(cx, stmt);
        chain->wanted = chain->wanted || (sums.count && (!stmt->notes.holds_layers || ends_in_product(stmt)));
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
    struct expr *fallback = read_fallback(e);
    bool fits = !fallback || is_half_sized(fallback) || is_widened_half(fallback);
    struct expr *read = make_convert(
        cx, TYPE_F32, make_read(cx, array, read_indices(e), fallback && fits ? to_half(cx, fallback) : NULL));
    return fits ? read : make_select(cx, in_bounds(cx, array->shape, read_indices(e)), read, fallback);
}

static void store_as_half(struct context *cx, struct table *narrowed, struct stmt *stmt)
{
    struct var *array = copy_var(cx, stmt->results.at[0]);
    array->type = TYPE_F16;
    table_put(narrowed, stmt->results.at[0], array);
    stmt->base = stmt->base ? table_get(narrowed, stmt->base) : NULL;
    stmt->results = one_var(cx, array);
    stmt->values = one_expr(cx, to_half(cx, stmt->values.at[0]));
}

/* A nested layer that a product reads is rounded once, as it is stored, and not for each use. */
static void narrow_nested_layers(struct context *cx, struct stmt *launch, const struct table *wide)
{
    struct table narrowed = {cx};
    struct stmts sums = weighted_sums(cx, launch);
    EACH (stmt, layer, launch->body) {
        struct var *result = layer->results.at[0];
        bool is_factor = false;
        EACH (stmt, sum, sums)
            EACH (expr, factor, product_in(sum)->args)
                is_factor = is_factor || (factor->kind == EXPR_READ && factor->var == result);
        if (is_factor && layer->kind == STMT_MAP && layer->results.count == 1 && !layer->base &&
            !table_number(wide, result))
            store_as_half(cx, &narrowed, layer);
    }
    struct rewriter rewriter = new_visitor(cx, read_half, &narrowed);
    rewrite_stmt(&rewriter, launch);
}

static void narrow_arrays(struct context *cx, const struct program *program, const struct table *wide)
{
    struct table chains = find_chains(cx, program, wide);
    struct table narrowed = {cx};
    struct rewriter rewriter = new_visitor(cx, read_half, &narrowed);
    EACH (stmt, stmt, program->body) {
        rewrite_stmt(&rewriter, stmt);
        const struct chain *chain = table_get(&chains, stmt->results.at[0]);
        if (chain->wanted && !chain->fixed)
            store_as_half(cx, &narrowed, stmt);
    }
}

/* A machine that multiplies in f32 gains only from what is stored narrow. */
static void round_factors(struct context *cx, const struct target *target, const struct table *wide,
                          struct stmt *sum)
{
    struct expr *product = product_in(sum);
    struct expr *factors[2];
    for (int i = 0; i < 2; i++) {
        factors[i] = product->args.at[i];
        if (all_constant(factors[i]) || (target->machine->computes_halves && only_picks(wide, factors[i])))
            factors[i] = make_convert(cx, TYPE_F32, to_half(cx, factors[i]));
    }
    sum->values = replace_in(cx, sum->values, product, remake_expr(cx, product, factors));
}

void pass_lower_precision(struct compilation *c)
{
    if (!c->options.half_precision)
        return;
    keep_layers_with_unfit_weights(c);
    struct table wide = find_wide_arrays(c->cx, c->module.program);
    narrow_arrays(c->cx, c->module.program, &wide);
    EACH (stmt, layer, c->module.program->body) {
        if (layer->notes.holds_layers && c->options.target.machine->computes_halves)
            narrow_nested_layers(c->cx, layer, &wide);
        struct stmts sums = weighted_sums(c->cx, layer);
        EACH (stmt, sum, sums)
            round_factors(c->cx, &c->options.target, &wide, sum);
    }
}
