/* The reverse of a read: a sum over the inverse of its index if there is one, and else a histogram's update.
 */
#include "passes/gradient/gradient.h"

#include "ir/linear.h"
#include "ir/text.h"

void add_part(struct tape *tape, const struct var *array, struct var *part)
{
    if (!table_get(&tape->parts, array))
        table_put(&tape->parts, array, NEW(tape->cx, struct vars));
    struct vars *parts = table_get(&tape->parts, array);
    PUSH(tape->cx, *parts, part);
}

/* The operands of a tree of `op`, sorted by whether they use `axes`. */
struct operands {
    struct exprs varying;
    struct exprs fixed;
};

static void collect_operands(struct context *cx, struct expr *e, enum opcode op, struct vars axes,
                             struct operands *operands)
{
    enum { MOST_OPERANDS = 64 }; /* a tree may share its branches */
    bool varies = expr_uses_any(e, axes);
    if (!is_op(e, op) || !varies || operands->varying.count + operands->fixed.count > MOST_OPERANDS) {
        PUSH(cx, *(varies ? &operands->varying : &operands->fixed), e);
        return;
    }
    EACH (expr, arg, e->args)
        collect_operands(cx, arg, op, axes, operands);
}

static struct expr *joined(struct context *cx, enum opcode op, struct expr *first, struct exprs operands)
{
    EACH (expr, e, operands)
        first = make_binary(cx, op, first, e);
    return first;
}

static bool is_plain_factor(const struct expr *e)
{
    return e->kind == EXPR_READ || (is_op(e, OP_CONVERT) && e->args.at[0]->kind == EXPR_READ);
}

/* Those of the tests that a read with padding of 0 does not already make. */
static struct exprs tests_beyond(struct context *cx, struct exprs tests, const struct expr *read)
{
    if (read->kind != EXPR_READ || !read_fallback(read) || !is_value(read_fallback(read), 0))
        return tests;
    struct expr *inside = simplify(cx, in_bounds(cx, read->var->shape, read_indices(read)));
    struct operands made = {0};
    collect_operands(cx, inside, OP_AND, inside->uses, &made);
    struct exprs left = {0};
    EACH (expr, test, tests) {
        bool is_made = false;
        EACH (expr, own, made.varying)
            is_made = is_made || own == test;
        if (!is_made)
            PUSH(cx, left, test);
    }
    return left;
}

/* A product of plain operands takes its tests as padding of the first, which is how a convolution is written.
 * Any other may be NaN where they fail, and is tested as a whole. */
static struct expr *tested_product(struct context *cx, enum scalar type, struct exprs factors,
                                   struct exprs tests)
{
    struct expr *always = make_bool(cx, true);
    bool is_plain = factors.count;
    EACH (expr, factor, factors)
        is_plain = is_plain && is_plain_factor(factor);
    EACH (expr, test, tests)
        is_plain = is_plain && is_index_math(test);
    if (is_plain) {
        struct expr *holds = joined(cx, OP_AND, always, tests_beyond(cx, tests, factors.at[0]));
        factors.at[0] = guarded(cx, (struct flow){holds, factors.at[0]});
    }
    return guarded(cx, (struct flow){is_plain ? always : joined(cx, OP_AND, always, tests),
                                     joined(cx, OP_MUL, make_int(cx, type, 1), factors)});
}

/* The order in which the first factor lies in memory, which is how a sum would be written. */
static struct vars in_reading_order(struct context *cx, struct vars folded, struct exprs factors)
{
    struct vars ordered = {0};
    if (factors.count && factors.at[0]->kind == EXPR_READ)
        EACH (expr, index, factors.at[0]->args)
            vars_append(cx, &ordered, vars_used_by(cx, index, vars_without(cx, folded, ordered)));
    struct vars all = vars_without(cx, folded, ordered);
    vars_append(cx, &all, ordered);
    return all;
}

struct var *sum_flow(struct tape *tape, const char *name, struct vars axes, struct vars folded,
                     struct flow flow)
{
    struct context *cx = tape->cx;
    if (!folded.count)
        return add_flat_map(tape, name, axes, guarded(cx, flow));
    struct operands tests = {0};
    struct operands factors = {0};
    /* Tests of indices stay in the sum, where the passes look for a stride's phases. */
    collect_operands(cx, flow.guard, OP_AND, is_index_math(flow.guard) ? flow.guard->uses : folded, &tests);
    collect_operands(cx, flow.value, OP_MUL, folded, &factors);
    folded = in_reading_order(cx, folded, factors.varying);
    struct exprs terms = one_expr(cx, tested_product(cx, flow.value->type, factors.varying, tests.varying));
    struct stmt sum = {STMT_REDUCE, .axes = axes, .folded = folded, .values = terms,
                       .combiner = builtin_combiner(cx, OP_ADD, terms)};
    struct var *sums = add_flat(tape, name, sum, shape_of_axes(cx, axes)).at[0];
    struct expr *total = make_read(cx, sums, make_vars(cx, axes), NULL);
    struct expr *counts = joined(cx, OP_AND, make_bool(cx, true), tests.fixed);
    /* An element that no point reads has the sum 0, whatever its factors are. */
    if (tests.varying.count && factors.fixed.count)
        counts = make_binary(cx, OP_AND, counts, make_binary_int(cx, OP_NE, total, 0));
    struct expr *value = guarded(cx, (struct flow){counts, joined(cx, OP_MUL, total, factors.fixed)});
    return value == total ? sums : add_flat_map(tape, name, axes, value);
}

/* The axes that the index ignores are summed first. */
static struct update *update_for(struct tape *tape, const char *name, struct vars space, struct expr *read,
                                 struct flow flow)
{
    struct context *cx = tape->cx;
    struct vars used = vars_used_by(cx, make_read(cx, read->var, read_indices(read), NULL), space);
    struct update update = {read->var, space, read_indices(read), guarded(cx, flow)};
    if (point_count(used) < point_count(space) && point_count(used) <= MAX_ELEMENTS) {
        struct var *sums = sum_flow(tape, name, used, vars_without(cx, space, used), flow);
        update.value = make_read(cx, sums, make_vars(cx, used), NULL);
        update.space = used;
    }
    return arena_copy(cx, &update, 1, sizeof update);
}

/* An axis that is only tested, such as that of a pair which is read at 0 and at 1, stays out of the sum. */
static struct var *sum_inverse(struct tape *tape, const char *name, struct inverse inverse)
{
    struct context *cx = tape->cx;
    struct operands tests = {0};
    collect_operands(cx, inverse.flow.guard, OP_AND, inverse.flow.guard->uses, &tests);
    struct flow inner = {joined(cx, OP_AND, make_bool(cx, true), tests.fixed), inverse.flow.value};
    struct flow outer = {make_bool(cx, true)};
    EACH (expr, test, tests.varying) {
        bool is_outer = is_index_math(test) && !expr_uses_any(test, inverse.folded) &&
                        !expr_uses_any(inverse.flow.value, test->uses);
        struct flow *owner = is_outer ? &outer : &inner;
        owner->guard = make_binary(cx, OP_AND, owner->guard, test);
    }
    if (is_value(outer.guard, 1) || !inverse.folded.count)
        return sum_flow(tape, name, inverse.axes, inverse.folded, inverse.flow);
    struct vars used = vars_used_by(cx, guarded(cx, inner), inverse.axes);
    outer.value = make_read(cx, sum_flow(tape, name, used, inverse.folded, inner), make_vars(cx, used), NULL);
    return add_flat_map(tape, name, inverse.axes, guarded(cx, outer));
}

void reverse_read(struct tape *tape, struct vars space, struct expr *read, struct flow flow,
                  struct updates *updates)
{
    const char *name = format(tape->cx, "d_%s", read->var->name);
    struct inverse inverse;
    if (invert_indices(tape->cx, space, read, flow, &inverse)) {
        add_part(tape, read->var, sum_inverse(tape, name, inverse));
        return;
    }
    struct update *update = update_for(tape, name, space, read, flow);
    PUSH(tape->cx, *updates, update);
}
