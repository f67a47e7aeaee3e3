/* Finds each map around a sum of products, and rewrites it by the algorithm that was asked for or that the
 * cost model prefers. The result is segmented IR again, so one scheduler serves them all.
 * Needs: epilogues fused. Gives: on each such map, the algorithm's name and the reason. */
#include "passes/passes.h"

#include "ir/work.h"
#include "passes/algorithms/winograd.h"
#include "passes/align_axes.h"

#include <math.h>

/* Winograd stores more weights and rounds more, so it has to win clearly. */
static const double LEAST_GAIN = 1.15;

struct choice {
    struct compilation *c;
    struct product product;
    struct stmts *before;
    struct menu *winograd[2]; /* the plans for F(2x2) and F(4x4) */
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

static void plan_winograd(struct choice *choice)
{
    struct window_pair windows;
    bool applies = find_window_pair(choice->c->cx, &choice->product, &windows);
    for (int i = 0; i < 2; i++) {
        choice->winograd[i] = new_menu(choice->c, sizeof(struct winograd_plan), true);
        if (applies)
            offer_winograd_plans(choice->winograd[i], &choice->product, windows, 2 + 2 * i);
    }
}

/* Infinite where it does not apply. */
static double winograd_cycles(const struct choice *choice, enum algorithm algorithm)
{
    const struct menu *plans = choice->winograd[algorithm - ALGORITHM_WINOGRAD_2];
    return plans->count ? plans->offers[0].cost : INFINITY;
}

static enum algorithm cheaper_winograd(const struct choice *choice)
{
    return winograd_cycles(choice, ALGORITHM_WINOGRAD_4) < winograd_cycles(choice, ALGORITHM_WINOGRAD_2)
               ? ALGORITHM_WINOGRAD_4
               : ALGORITHM_WINOGRAD_2;
}

static const char *describe_plan(struct context *cx, const struct stmt *map, const void *choice)
{
    const struct winograd_plan *plan = choice;
    (void)map;
    return format(cx, "%d tiles by %d channels", (int)plan->tiles_per_block, (int)plan->channels_per_block);
}

/* Returns why it cannot be used, or NULL once it has been. */
static const char *use_algorithm(struct choice *choice, enum algorithm algorithm, const char *reason)
{
    struct context *cx = choice->c->cx;
    const struct target *target = &choice->c->options.target;
    const struct product *product = &choice->product;
    algorithm = algorithm == ALGORITHM_WINOGRAD ? cheaper_winograd(choice) : algorithm;
    note(choice, algorithm, reason);
    switch (algorithm) {
    case ALGORITHM_AUTO:
    case ALGORITHM_DIRECT: return NULL;
    case ALGORITHM_IMPLICIT_GEMM: apply_implicit_gemm(cx, target, product); return NULL;
    case ALGORITHM_IM2COL:
        return apply_im2col(cx, product, choice->before) ? NULL : "the patch matrix would be too large";
    case ALGORITHM_IM2COL_TILED:
        return apply_tiled_im2col(cx, target, product) ? NULL : "a block has no patches to copy";
    case ALGORITHM_SPATIAL_PACK:
        return apply_spatial_pack(cx, target, product) ? NULL : "a block's data is not one region";
    case ALGORITHM_WINOGRAD:
    case ALGORITHM_WINOGRAD_2:
    case ALGORITHM_WINOGRAD_4: break;
    }
    const struct winograd_plan *plan = take_choice(choice->winograd[algorithm - ALGORITHM_WINOGRAD_2],
                                                   "winograd", product->map, describe_plan);
    if (plan)
        apply_winograd(cx, target, product, plan, choice->before);
    return plan ? NULL : "it needs a float 3x3 window with stride 1";
}

/* As padding that stands for "nothing" may be. */
static bool holds_huge_number(struct context *cx, struct expr *operand)
{
    const double huge = 1e4;
    struct exprs nodes = expr_nodes(cx, one_expr(cx, operand));
    EACH (expr, e, nodes)
        if (e->kind == EXPR_CONST && is_float(e->type) && !(fabs(e->value.f) < huge))
            return true;
    return false;
}

/* NULL if Winograd may be chosen unasked. */
static const char *objection_to_winograd(const struct choice *choice)
{
    if (isinf(winograd_cycles(choice, cheaper_winograd(choice))))
        return "Winograd needs a float 3x3 window with stride 1";
    if (choice->c->options.avoids_winograd)
        return "Winograd was ruled out";
    if (holds_huge_number(choice->c->cx, choice->product.data))
        return "Winograd would spread the huge number in the operand over its tile";
    if (choice->product.read->var->type == TYPE_F16 || choice->product.data->type == TYPE_F16 ||
        choice->c->options.half_precision)
        return "Winograd is too inexact for f16 unless asked for";
    if (!is_cpu(&choice->c->options.target) && point_count(choice->product.shared) > 1)
        return "Winograd would give each of the channels' groups to one work-item";
    if (!all_constant(choice->product.weights))
        return "Winograd would transform the weights in each run";
    return choice->c->options.max_memory ? "Winograd needs scratch, and memory is capped" : NULL;
}

static const char *describe_algorithm(struct context *cx, const struct stmt *map, const void *choice)
{
    (void)cx;
    (void)map;
    return algorithm_name(*(const enum algorithm *)choice);
}

/* The algorithms that copy the data do the direct sum's arithmetic as well, so only a tuner picks them. */
static enum algorithm choose_by_cost(struct choice *choice, const char **reason)
{
    static const enum algorithm plain[] = {ALGORITHM_DIRECT, ALGORITHM_IMPLICIT_GEMM, ALGORITHM_IM2COL_TILED,
                                           ALGORITHM_SPATIAL_PACK};
    const double per_place = 0.2;
    struct compilation *c = choice->c;
    struct menu *menu = new_menu(c, sizeof(enum algorithm), !c->options.max_memory);
    double direct = direct_cycles(&c->options.target, &choice->product);
    for (int i = 0; i < COUNT_OF(plain); i++)
        offer(menu, 0, direct * (1 + i * per_place), &plain[i]);
    const char *objection = objection_to_winograd(choice);
    for (enum algorithm size = ALGORITHM_WINOGRAD_2; !objection && size <= ALGORITHM_WINOGRAD_4; size++)
        offer(menu, 0, winograd_cycles(choice, size) * LEAST_GAIN, &size);
    *reason = objection ? format(c->cx, "the direct sum copies least; %s", objection)
                        : format(c->cx, "the model gives %s %.2g cycles and the direct sum %.2g",
                                 algorithm_name(cheaper_winograd(choice)),
                                 winograd_cycles(choice, cheaper_winograd(choice)), direct);
    const enum algorithm *chosen = take_choice(menu, "algorithm", choice->product.map, describe_algorithm);
    *reason = chosen == menu->offers[0].choice ? *reason : "chosen by the tuner";
    return *chosen;
}

static void choose_for(struct compilation *c, struct stmt *map, struct stmts *before)
{
    struct choice choice = {c, .before = before};
    if (!find_product(c->cx, map, &choice.product))
        return;
    split_phases(c->cx, map);
    split_at_divisions(c->cx, map);
    if (!find_product(c->cx, map, &choice.product))
        return;
    choice.product.other_weight_bytes = c->weight_bytes;
    EACH (var, var, choice.product.weights->uses)
        choice.product.other_weight_bytes -= var->constant ? array_bytes(var) : 0;
    c->layer = layer_of(c->layers, map);
    plan_winograd(&choice);
    const char *reason = "asked for";
    enum algorithm wanted =
        c->options.algorithm == ALGORITHM_AUTO ? choose_by_cost(&choice, &reason) : c->options.algorithm;
    const char *refusal = use_algorithm(&choice, wanted, reason);
    if (refusal)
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

    EACH (stmt, stmt, program->body) {
        if (!is_constant_stmt(stmt)) {
            choose_for(c, stmt, &body);
            use_dot_products(c, stmt, &body);
        }
        PUSH(c->cx, body, stmt);
    }
    program->body = body;
}
