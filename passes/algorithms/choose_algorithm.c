/* Finds each map around a sum of products, and rewrites it by the algorithm that was asked for or that the
 * cost model prefers. The result is segmented IR again, so one scheduler serves them all.
 * Needs: epilogues fused. Gives: on each such map, the algorithm's name and the reason. */
#include "passes/passes.h"

#include "passes/algorithms/algorithms.h"
#include "passes/algorithms/winograd.h"
#include "passes/rewrite/divisions.h"

#include <math.h>

struct choice {
    struct compilation *c;
    struct product product;
    struct stmts *before;
    struct menu *winograd[2]; /* the plans for F(2x2) and F(4x4) */
};

static void plan_winograd(struct choice *choice)
{
    struct window_pair windows;
    bool applies = find_window_pair(choice->c->cx, &choice->product, &windows);
    for (int i = 0; i < 2; i++) {
        choice->winograd[i] = menu_for(choice->c, choice->product.map, sizeof(struct winograd_plan));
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

static const char *describe_plan(struct context *cx, const void *choice)
{
    const struct winograd_plan *plan = choice;
    if (plan->in_launches)
        return "three launches";
    return format(cx, "%d tiles by %d channels", (int)plan->tiles_per_block, (int)plan->channels_per_block);
}

/* Returns why it cannot be used, unless it has been. */
static enum reason_kind use_algorithm(struct choice *choice, enum algorithm algorithm)
{
    struct context *cx = choice->c->cx;
    const struct target *target = &choice->c->options.target;
    const struct product *product = &choice->product;
    algorithm = algorithm == ALGORITHM_WINOGRAD ? cheaper_winograd(choice) : algorithm;
    product->map->notes.algorithm = algorithm;
    switch (algorithm) {
    case ALGORITHM_AUTO:
    case ALGORITHM_DIRECT: return REASON_NONE;
    case ALGORITHM_IMPLICIT_GEMM: apply_implicit_gemm(cx, target, product); return REASON_NONE;
    case ALGORITHM_IM2COL:
        return apply_im2col(cx, product, choice->before) ? REASON_NONE : REASON_REFUSED_SIZE;
    case ALGORITHM_IM2COL_TILED:
        return apply_tiled_im2col(cx, target, product) ? REASON_NONE : REASON_REFUSED_NO_PATCHES;
    case ALGORITHM_SPATIAL_PACK:
        return apply_spatial_pack(cx, target, product) ? REASON_NONE : REASON_REFUSED_REGION;
    case ALGORITHM_WINOGRAD:
    case ALGORITHM_WINOGRAD_2:
    case ALGORITHM_WINOGRAD_4: break;
    }
    const struct winograd_plan *plan = take_choice(choice->winograd[algorithm - ALGORITHM_WINOGRAD_2],
                                                   "winograd", product->map, describe_plan);
    if (plan)
        apply_winograd(cx, target, product, plan, choice->before);
    return plan ? REASON_NONE : REASON_REFUSED_WINDOW;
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

/* Even where its operands are bytes. */
static bool multiplies_in_halfwords(const struct target *target)
{
    return target->machine->computes_in_lanes &&
           (target->dot_product == DOT_X86_PAIRS || target->dot_product == DOT_NONE);
}

/* There is none if Winograd may be chosen unasked. */
static enum reason_kind objection_to_winograd(const struct choice *choice)
{
    if (isinf(winograd_cycles(choice, cheaper_winograd(choice))))
        return REASON_NO_WINDOW;
    if (choice->c->options.avoids_winograd)
        return REASON_RULED_OUT;
    if (holds_huge_number(choice->c->cx, choice->product.data))
        return REASON_HUGE_NUMBER;
    if (!is_float(choice->product.data->type) && !multiplies_in_halfwords(&choice->c->options.target))
        return REASON_FASTER_BYTES;
    if (choice->product.read->var->type == TYPE_F16 || choice->product.data->type == TYPE_F16 ||
        choice->c->options.half_precision)
        return REASON_TOO_INEXACT;
    if (!choice->c->options.target.machine->caches_blocks && point_count(choice->product.shared) > 1)
        return REASON_GROUPED_CHANNELS;
    if (!all_constant(choice->product.weights))
        return REASON_CHANGING_WEIGHTS;
    return choice->c->options.max_memory ? REASON_MEMORY_CAPPED : REASON_NONE;
}

static const char *describe_algorithm(struct context *cx, const void *choice)
{
    (void)cx;
    return algorithm_name(*(const enum algorithm *)choice);
}

/* The algorithms that copy the data do the direct sum's arithmetic as well, so only a tuner picks them. */
static enum algorithm choose_by_cost(struct choice *choice)
{
    static const enum algorithm plain[] = {ALGORITHM_DIRECT, ALGORITHM_IMPLICIT_GEMM, ALGORITHM_IM2COL_TILED,
                                           ALGORITHM_SPATIAL_PACK};
    struct compilation *c = choice->c;
    const struct target *target = &c->options.target;
    struct stmt *map = choice->product.map;
    struct menu *menu = menu_for(c, c->options.max_memory ? NULL : map, sizeof(enum algorithm));
    double direct = direct_cycles(target, &choice->product);
    for (int i = 0; i < COUNT_OF(plain); i++)
        offer(menu, 0, direct * (1 + i * target->machine->copying_margin), &plain[i]);
    enum reason_kind objection = objection_to_winograd(choice);
    for (enum algorithm size = ALGORITHM_WINOGRAD_2; !objection && size <= ALGORITHM_WINOGRAD_4; size++)
        offer(menu, 0, winograd_cycles(choice, size) * target->machine->winograd_margin, &size);
    const enum algorithm *chosen = take_choice(menu, "algorithm", map, describe_algorithm);
    enum algorithm rival = cheaper_winograd(choice);
    if (chosen != menu->offers[0].choice) {
        note_why(c->cx, &map->notes, REASON_TUNED);
    } else if (objection) {
        note_why(c->cx, &map->notes, REASON_COPIES_LEAST);
        note_why(c->cx, &map->notes, objection);
    } else {
        note_reason(c->cx, &map->notes,
                    (struct reason){REASON_COMPARED, rival, winograd_cycles(choice, rival) / target->cores,
                                    direct / target->cores});
    }
    return *chosen;
}

static void choose_for(struct compilation *c, struct stmt *map, struct stmts *before)
{
    struct choice choice = {c, .before = before};
    if (!find_product(c->cx, map, &choice.product))
        return;
    split_at_divisions(c->cx, map);
    if (!find_product(c->cx, map, &choice.product))
        return;
    choice.product.other_weight_bytes = c->weight_bytes;
    EACH (var, var, choice.product.weights->uses)
        choice.product.other_weight_bytes -= var->constant ? array_bytes(var) : 0;
    plan_winograd(&choice);
    if (c->options.algorithm)
        note_why(c->cx, &map->notes, REASON_ASKED_FOR);
    enum algorithm wanted = c->options.algorithm ? c->options.algorithm : choose_by_cost(&choice);
    enum reason_kind refusal = use_algorithm(&choice, wanted);
    if (refusal) {
        map->notes.algorithm = ALGORITHM_DIRECT;
        map->notes.reason = NULL;
        note_reason(c->cx, &map->notes, (struct reason){refusal, wanted});
    }
}

static void rewrite_layer(struct compilation *c, struct stmt *layer, struct stmts *before)
{
    struct stmts phases = split_phases(c->cx, &c->options.target, layer);
    EACH (stmt, phase, phases)
        choose_for(c, phase, before);
    struct stmts all = all_stmts(c->cx, phases);
    EACH (stmt, stmt, all)
        use_dot_product(c->cx, &c->options.target, stmt, before);
    join_phases(c->cx, layer, phases, before);
}

void pass_choose_algorithm(struct compilation *c)
{
    visit_layers(c, rewrite_layer);
}
