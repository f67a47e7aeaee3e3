/* Finds each map around a sum of products, and rewrites it by the algorithm that was asked for or that the
 * cost model prefers. The result is segmented IR again, so one scheduler serves them all.
 * Needs: epilogues fused. Gives: on each such map, the algorithm's name and the reason. */
#include "passes/passes.h"

#include "ir/work.h"
#include "passes/algorithms/winograd.h"
#include "passes/align_axes.h"

/* Winograd stores more weights and rounds more, so it has to win clearly. */
static const double LEAST_GAIN = 1.15;

struct choice {
    struct context *cx;
    const struct target *target;
    struct product product;
    struct stmts *before;
};

static const char *algorithm_name(enum algorithm algorithm)
{
    static const char *const names[] = {ALGORITHM_NAMES};
    return names[algorithm];
}

static void note(struct choice *choice, enum algorithm algorithm, const char *reason)
{
    choice->product.map->notes.algorithm = algorithm_name(algorithm);
    choice->product.map->notes.reason = reason;
}

/* The cheaper of the tile sizes that `wanted` allows. False if Winograd does not apply. */
static bool best_winograd(const struct choice *choice, enum algorithm wanted, struct winograd_plan *best)
{
    struct winograd_plan plan;
    bool found = false;
    if (!find_window_pair(choice->cx, &choice->product, &plan.windows))
        return false;
    for (int outputs = 2; outputs <= 4; outputs += 2) {
        if (wanted == (outputs == 2 ? ALGORITHM_WINOGRAD_4 : ALGORITHM_WINOGRAD_2) ||
            !plan_winograd(choice->cx, choice->target, &choice->product, outputs, &plan) ||
            (found && best->cycles <= plan.cycles))
            continue;
        *best = plan;
        found = true;
    }
    return found;
}

static void use_winograd(struct choice *choice, const struct winograd_plan *plan, const char *reason)
{
    note(choice, plan->outputs == 2 ? ALGORITHM_WINOGRAD_2 : ALGORITHM_WINOGRAD_4, reason);
    apply_winograd(choice->cx, choice->target, &choice->product, plan, choice->before);
}

/* The algorithms that copy the data do the direct sum's arithmetic as well, so they never win on cost. */
static void choose_by_cost(struct choice *choice, const struct options *options)
{
    const struct product *product = &choice->product;
    struct winograd_plan plan;
    const char *refusal = NULL;
    if (!best_winograd(choice, ALGORITHM_WINOGRAD, &plan))
        refusal = "Winograd needs a float 3x3 window with stride 1";
    else if (product->read->var->type == TYPE_F16)
        refusal = "Winograd is too inexact for f16 unless asked for";
    else if (!all_constant(product->weights))
        refusal = "Winograd would transform the weights in each run";
    else if (options->max_memory)
        refusal = "Winograd needs scratch, and memory is capped";
    if (refusal) {
        note(choice, ALGORITHM_DIRECT, format(choice->cx, "the direct sum copies least; %s", refusal));
        return;
    }
    double direct = direct_cycles(choice->target, product);
    const char *reason =
        format(choice->cx, "the model gives Winograd F(%dx%d) %.2g cycles and the direct sum %.2g",
               plan.outputs, plan.outputs, plan.cycles, direct);
    if (plan.cycles * LEAST_GAIN < direct)
        use_winograd(choice, &plan, reason);
    else
        note(choice, ALGORITHM_DIRECT, reason);
}

/* Returns why it cannot be used, or NULL once it has been. */
static const char *force(struct choice *choice, enum algorithm algorithm)
{
    struct context *cx = choice->cx;
    const struct product *product = &choice->product;
    struct winograd_plan plan;
    note(choice, algorithm, "asked for");
    switch (algorithm) {
    case ALGORITHM_AUTO:
    case ALGORITHM_DIRECT: return NULL;
    case ALGORITHM_IMPLICIT_GEMM: apply_implicit_gemm(cx, choice->target, product); return NULL;
    case ALGORITHM_IM2COL:
        return apply_im2col(cx, product, choice->before) ? NULL : "the patch matrix would be too large";
    case ALGORITHM_IM2COL_TILED:
        return apply_tiled_im2col(cx, choice->target, product) ? NULL : "a block has no patches to copy";
    case ALGORITHM_SPATIAL_PACK:
        return apply_spatial_pack(cx, choice->target, product) ? NULL : "a block's data is not one region";
    case ALGORITHM_WINOGRAD:
    case ALGORITHM_WINOGRAD_2:
    case ALGORITHM_WINOGRAD_4:
        if (!best_winograd(choice, algorithm, &plan))
            return "it needs a float 3x3 window with stride 1";
        use_winograd(choice, &plan, "asked for");
    }
    return NULL;
}

static void choose_for(struct compilation *c, struct stmt *map, int64_t weight_bytes, struct stmts *before)
{
    struct choice choice = {c->cx, &c->options.target, .before = before};
    enum algorithm wanted = c->options.algorithm;
    if (!find_product(c->cx, map, &choice.product))
        return;
    split_phases(c->cx, map);
    split_at_divisions(c->cx, map);
    if (!find_product(c->cx, map, &choice.product))
        return;
    choice.product.other_weight_bytes = weight_bytes;
    EACH (var, var, choice.product.weights->uses)
        choice.product.other_weight_bytes -= var->constant ? array_bytes(var) : 0;
    const char *refusal = wanted == ALGORITHM_AUTO ? NULL : force(&choice, wanted);
    if (wanted == ALGORITHM_AUTO)
        choose_by_cost(&choice, &c->options);
    else if (refusal)
        note(&choice, ALGORITHM_DIRECT,
             format(c->cx, "%s was asked for, but %s", algorithm_name(wanted), refusal));
}

static void use_dot_products(struct compilation *c, struct stmt *top, struct stmts *before)
{
    struct stmts all = all_stmts(c->cx, one_stmt(c->cx, top));
    EACH (stmt, stmt, all)
        use_dot_product(c->cx, &c->options.target, stmt, before);
}

void pass_choose_algorithm(struct compilation *c)
{
    struct program *program = c->module.program;
    struct stmts body = {0};
    int64_t weight_bytes = 0;
    EACH (var, param, program->params)
        weight_bytes += param->constant ? array_bytes(param) : 0;
    EACH (stmt, stmt, program->body) {
        if (!is_constant_stmt(stmt)) {
            choose_for(c, stmt, weight_bytes, &body);
            use_dot_products(c, stmt, &body);
        }
        PUSH(c->cx, body, stmt);
    }
    program->body = body;
}
