/* The chain rule within one expression. */
#include "passes/gradient/gradient.h"

#include "ir/linear.h"

#include <math.h>

static struct expr *number_like(struct context *cx, const struct expr *e, double value)
{
    return make_float(cx, e->type, value);
}

static struct expr *times(struct context *cx, struct expr *a, struct expr *b)
{
    return make_binary(cx, OP_MUL, a, b);
}

static struct expr *widened(struct context *cx, struct expr *e)
{
    return make_convert(cx, gradient_type(e->type), e);
}

/* `g` times the derivative of a function of one argument, or NULL if that is 0. */
static struct expr *through_function(struct context *cx, struct expr *e, struct expr *g)
{
    struct expr *a = widened(cx, e->args.at[0]);
    struct expr *y = widened(cx, e);
    struct expr *zero = number_like(cx, g, 0);
    switch (e->op) {
    case OP_CONVERT: return make_convert(cx, a->type, g);
    case OP_NEG: return make_unary(cx, OP_NEG, g);
    case OP_ABS:
        return make_select(cx, make_binary(cx, OP_GT, a, zero), g,
                           make_select(cx, make_binary(cx, OP_LT, a, zero), make_unary(cx, OP_NEG, g), zero));
    case OP_SQRT: return times(cx, g, make_binary(cx, OP_DIV, number_like(cx, g, 0.5), y));
    case OP_EXP: return times(cx, g, y);
    case OP_LOG: return make_binary(cx, OP_DIV, g, a);
    case OP_TANH: return times(cx, g, make_binary(cx, OP_SUB, number_like(cx, g, 1), times(cx, y, y)));
    case OP_ERF:
        return times(cx, g,
                     times(cx, number_like(cx, g, M_2_SQRTPI),
                           make_unary(cx, OP_EXP, make_unary(cx, OP_NEG, times(cx, a, a)))));
    case OP_SIN: return times(cx, g, make_unary(cx, OP_COS, a));
    case OP_COS: return times(cx, g, make_unary(cx, OP_NEG, make_unary(cx, OP_SIN, a)));
    default: return NULL;
    }
}

/* The same for argument `which` of two. */
static struct expr *through_operator(struct context *cx, struct expr *e, int which, struct expr *g)
{
    struct expr *a = widened(cx, e->args.at[0]);
    struct expr *b = widened(cx, e->args.at[1]);
    struct expr *y = widened(cx, e);
    switch (e->op) {
    case OP_SUB: return which ? make_unary(cx, OP_NEG, g) : g;
    case OP_MUL: return times(cx, g, which ? a : b);
    case OP_DIV:
        return which ? times(cx, g, make_unary(cx, OP_NEG, make_binary(cx, OP_DIV, y, b)))
                     : make_binary(cx, OP_DIV, g, b);
    case OP_POW:
        return which ? times(cx, g, times(cx, y, make_unary(cx, OP_LOG, a)))
                     : times(cx, g,
                             times(cx, b,
                                   make_binary(cx, OP_POW, a,
                                               make_binary(cx, OP_SUB, b, number_like(cx, b, 1)))));
    case OP_FMOD:
        return which ? times(cx, g,
                             make_unary(cx, OP_ROUND,
                                        make_binary(cx, OP_DIV, make_binary(cx, OP_SUB, y, a), b)))
                     : g;
    default: return g;
    }
}

/* Where an argument has a part in the result. A tie of `min` or `max` goes to an operand that needs no
 * gradient if there is one, so that a ReLU passes nothing at 0, and else to the second. */
static struct expr *takes_part(const struct tape *tape, struct expr *e, int which)
{
    struct context *cx = tape->cx;
    struct expr *own = e->args.at[which];
    if (e->op == OP_SELECT)
        return which == 1 ? e->args.at[0] : make_unary(cx, OP_NOT, e->args.at[0]);
    if (e->op == OP_POW)
        return make_binary_int(cx, OP_NE, e->args.at[!which], 0);
    if (!is_extreme(e->op))
        return make_bool(cx, true);
    struct expr *other = e->args.at[!which];
    bool takes_ties = which && uses_active(tape, other->uses);
    enum opcode wins = dropping_nan(e->op) == OP_MAX ? (takes_ties ? OP_GE : OP_GT)
                       : takes_ties                  ? OP_LE
                                                     : OP_LT;
    return make_binary(cx, OP_OR, make_binary(cx, wins, own, other), make_binary(cx, OP_NE, other, other));
}

/* 1 / (1 + exp(a)) and its kin. The plain rules would multiply 0 by infinity once `exp` overflows. */
static struct expr *exponent_under(const struct tape *tape, const struct expr *e)
{
    if (!is_op(e, OP_DIV) || !is_op(e->args.at[1], OP_ADD))
        return NULL;
    struct expr *const *terms = e->args.at[1]->args.at;
    for (int i = 0; i < 2; i++)
        if (is_op(terms[i], OP_EXP) && !uses_active(tape, terms[!i]->uses))
            return terms[i];
    return NULL;
}

struct walk {
    struct tape *tape;
    struct table flows; /* for each node, what has reached it so far */
    struct updates updates;
};

static void send(struct walk *walk, struct expr *to, struct flow flow)
{
    struct context *cx = walk->tape->cx;
    if (!flow.value || !is_float(to->type) || !uses_active(walk->tape, to->uses) || is_value(flow.guard, 0))
        return;
    const struct flow *before = table_get(&walk->flows, to);
    if (before && before->guard == flow.guard)
        flow.value = make_binary(cx, OP_ADD, before->value, flow.value);
    else if (before)
        flow = (struct flow){make_binary(cx, OP_OR, before->guard, flow.guard),
                             make_binary(cx, OP_ADD, guarded(cx, *before), guarded(cx, flow))};
    table_put(&walk->flows, to, arena_copy(cx, &flow, 1, sizeof flow));
}

/* For y = n / (c + exp(a)), the derivative in a is -y / (1 + c / exp(a)). */
static void send_to_exponent(struct walk *walk, struct expr *e, struct expr *power, struct flow flow)
{
    struct context *cx = walk->tape->cx;
    struct expr *const *terms = e->args.at[1]->args.at;
    struct expr *share = make_binary(cx, OP_DIV, widened(cx, terms[terms[0] == power]), widened(cx, power));
    struct expr *slope = make_binary(cx, OP_DIV, make_unary(cx, OP_NEG, widened(cx, e)),
                                     make_binary(cx, OP_ADD, number_like(cx, share, 1), share));
    send(walk, power->args.at[0], (struct flow){flow.guard, times(cx, flow.value, slope)});
}

static void send_to_arguments(struct walk *walk, struct expr *e, struct flow flow)
{
    struct context *cx = walk->tape->cx;
    struct expr *power = exponent_under(walk->tape, e);
    for (int i = 0; i < e->args.count; i++) {
        if (!is_float(e->args.at[i]->type))
            continue;
        if (power && i) {
            send_to_exponent(walk, e, power, flow);
            continue;
        }
        struct expr *value = e->op == OP_SELECT   ? flow.value
                             : e->args.count == 1 ? through_function(cx, e, flow.value)
                                                  : through_operator(cx, e, i, flow.value);
        send(walk, e->args.at[i],
             (struct flow){make_binary(cx, OP_AND, flow.guard, takes_part(walk->tape, e, i)), value});
    }
}

static void send_through_read(struct walk *walk, struct vars space, struct expr *read, struct flow flow)
{
    struct context *cx = walk->tape->cx;
    if (table_get(&walk->tape->active, read->var))
        reverse_read(walk->tape, space, read, flow, &walk->updates);
    if (!read_fallback(read))
        return;
    struct expr *is_outside = make_unary(cx, OP_NOT, in_bounds(cx, read->var->shape, read_indices(read)));
    send(walk, read_fallback(read),
         (struct flow){make_binary(cx, OP_AND, flow.guard, is_outside), flow.value});
}

static int active_reads(const struct tape *tape, struct expr *e)
{
    int count = 0;
    struct exprs nodes = expr_nodes(tape->cx, one_expr(tape->cx, e));
    EACH (expr, node, nodes)
        count += node->kind == EXPR_READ && table_get(&tape->active, node->var);
    return count;
}

/* An operand such as an interpolated sample ignores some axes, and reads several arrays. Its own gradient is
 * summed over those axes once, and not again for each read. */
static bool pass_down_summed(struct tape *tape, struct vars space, struct expr *e, struct flow flow)
{
    struct context *cx = tape->cx;
    struct vars own = vars_used_by(cx, e, space);
    if (point_count(own) == point_count(space) || point_count(own) > MAX_ELEMENTS ||
        active_reads(tape, e) < 2)
        return false;
    struct var *sums = sum_flow(tape, "d_operand", own, vars_without(cx, space, own), flow);
    struct expr *sum = make_read(cx, sums, make_vars(cx, own), NULL);
    /* A point that no guard let through has the sum 0, and must not be multiplied by an infinite slope. */
    pass_down(tape, own, e,
              (struct flow){is_value(flow.guard, 1) ? flow.guard : make_binary_int(cx, OP_NE, sum, 0), sum});
    return true;
}

void pass_down(struct tape *tape, struct vars space, struct expr *value, struct flow flow)
{
    struct walk walk = {tape, {tape->cx}};
    send(&walk, value, flow);
    struct exprs nodes = expr_nodes(tape->cx, one_expr(tape->cx, value));
    for (int i = nodes.count - 1; i >= 0; i--) {
        struct expr *e = nodes.at[i];
        const struct flow *reached = table_get(&walk.flows, e);
        if (reached && e->kind == EXPR_READ)
            send_through_read(&walk, space, e, *reached);
        else if (reached && !pass_down_summed(tape, space, e, *reached))
            send_to_arguments(&walk, e, *reached);
    }
    add_histograms(tape, walk.updates);
}
