#include "lib/ops/rows/running.h"

#include "lib/ops/activation.h"

#include <math.h>

/* The step of the scan that reaches position `at`, and the other way round. */
static struct expr *turned(struct context *cx, struct running running, struct var *at)
{
    struct expr *position = make_var(cx, at);
    return running.reverse ? make_binary(cx, OP_SUB, make_index(cx, at->range.hi), position) : position;
}

static struct vars all_but(struct context *cx, struct vars axes, int axis)
{
    struct vars others = {0};
    for (int d = 0; d < axes.count; d++)
        if (d != axis)
            PUSH(cx, others, axes.at[d]);
    return others;
}

/* A scan leaves its axis last, so a view moves that back. */
static struct var *scan_along(const struct layer *layer, struct combiner *combiner, struct var *input,
                              struct running running)
{
    struct context *cx = layer->cx;
    struct vars axes = result_axes(layer, input->shape);
    struct var *step = axes.at[running.axis];
    struct exprs at = make_vars(cx, axes);
    at.at[running.axis] =
        make_binary_int(cx, running.reverse ? OP_ADD : OP_SUB, turned(cx, running, step), running.exclusive);
    struct expr *element = make_read(cx, input, at, make_convert(cx, input->type, combiner->neutral.at[0]));
    struct stmt scan = {STMT_SCAN, .axes = all_but(cx, axes, running.axis), .folded = one_var(cx, step),
                        .combiner = combiner, .values = one_expr(cx, widened(cx, element))};
    struct var *scanned = add_statement(layer, scan, shape_of_axes(cx, stmt_space(cx, &scan)));
    if (running.axis == axes.count - 1 && !running.reverse && scanned->type == input->type)
        return scanned;

    axes = result_axes(layer, input->shape);
    at = make_vars(cx, all_but(cx, axes, running.axis));
    PUSH(cx, at, turned(cx, running, axes.at[running.axis]));
    return add_map(layer, axes, make_convert(cx, input->type, make_read(cx, scanned, at, NULL)));
}

static struct combiner *combiner_for(struct context *cx, enum opcode op, const struct var *input)
{
    return builtin_combiner(cx, op, one_expr(cx, make_int(cx, working_type(input->type), 0)));
}

struct var *build_running(const struct layer *layer, enum opcode op, struct var *input,
                          struct running running)
{
    require_types(layer, input, ON_NUMBER);
    return scan_along(layer, combiner_for(layer->cx, op, input), input, running);
}

struct var *build_running_log_sum_exp(const struct layer *layer, struct var *input, struct running running)
{
    struct context *cx = layer->cx;
    require_types(layer, input, ON_FLOAT);
    /* It is the larger operand and a little more, so it has the neutral value of a maximum. */
    struct combiner *combiner = combiner_for(cx, OP_MAXIMUM, input);
    struct expr *a = make_var(cx, combiner->left.at[0]);
    struct expr *b = make_var(cx, combiner->right.at[0]);
    struct expr *below = make_unary(cx, OP_NEG, make_unary(cx, OP_ABS, make_binary(cx, OP_SUB, a, b)));
    struct expr *more = activated(cx, make_unary(cx, OP_EXP, below), (struct activation){ACTIVATION_LOG1P});
    /* Equal infinities have no difference. */
    more = make_select(cx, make_binary(cx, OP_EQ, a, b), make_float(cx, a->type, M_LN2), more);
    combiner->values.at[0] = make_binary(cx, OP_ADD, combiner->values.at[0], more);
    combiner->name = "log_add_exp";
    combiner->builtin = false;
    return scan_along(layer, combiner, input, running);
}
