/* Adds up products of halves in packed half arithmetic, a few at a time, and carries each few into the f32
 * sum. A loop that has too many is cut into two. Needs: `lower-precision`. Runs before `vectorise`. */
#include "passes/passes.h"

#include "ir/linear.h"
#include "passes/analysis/halves.h"

struct narrower {
    struct context *cx;
    bool changed;
};

/* The product that the step adds to a vector of sums, or NULL. A lone half is no faster than a float. */
static struct expr *term_of(const struct step *step)
{
    if (step->kind != STEP_ASSIGN || !step->var->lane || !is_op(step->args.at[0], OP_ADD))
        return NULL;
    struct exprs args = step->args.at[0]->args;
    EACH (var, var, args.at[1]->uses)
        if (var->kind == VAR_REGISTER)
            return NULL;
    return args.at[0]->kind == EXPR_VAR && args.at[0]->var == step->var && is_half_product(args.at[1])
               ? args.at[1]
               : NULL;
}

static int leading_terms(struct steps steps)
{
    int count = 0;
    while (count < steps.count && term_of(steps.at[count]))
        count++;
    return count;
}

/* The most terms that one sum gets from steps that only add terms, in loops or not; 0 for other steps. */
static int64_t terms_in(struct context *cx, struct steps steps)
{
    if (steps.count == 1 && steps.at[0]->kind == STEP_LOOP && steps.at[0]->var->role == ROLE_SERIAL)
        return saturating_mul(extent_of(steps.at[0]->var), terms_in(cx, steps.at[0]->body));
    if (leading_terms(steps) < steps.count)
        return 0;
    struct table counts = {cx};
    int64_t most = 0;
    EACH (step, step, steps)
        most = max64(most, table_add(&counts, step->var, 1));
    return most;
}

static struct steps with_carry(struct narrower *n, struct steps steps)
{
    struct context *cx = n->cx;
    struct steps out = {0};
    struct steps carries = {0};
    struct table parts = {cx};
    struct vars sums = written_by(cx, steps);
    EACH (var, sum, sums) {
        struct var *part = declare_register(cx, &out, "part", make_int(cx, TYPE_F16, 0));
        part->lane = sum->lane;
        table_put(&parts, sum, part);
        struct expr *widened = make_convert(cx, TYPE_F32, make_var(cx, part));
        PUSH(cx, carries, assign_step(cx, sum, make_binary(cx, OP_ADD, make_var(cx, sum), widened)));
    }
    struct steps all = all_steps(cx, steps);
    EACH (step, step, all) {
        const struct expr *term = term_of(step);
        if (!term)
            continue;
        struct expr *product =
            make_binary(cx, OP_MUL, term->args.at[0]->args.at[0], term->args.at[1]->args.at[0]);
        step->var = table_get(&parts, step->var);
        step->args = one_expr(cx, make_binary(cx, OP_ADD, make_var(cx, step->var), product));
    }
    steps_append(cx, &out, steps);
    steps_append(cx, &out, carries);
    n->changed = true;
    return out;
}

/* Leaves in the loop as many rounds as can go without a carry. */
static void cut_loop(struct context *cx, struct step *loop, int64_t terms_in_round)
{
    int64_t rounds = MOST_HALF_TERMS / terms_in_round;
    while (extent_of(loop->var) % rounds)
        rounds--;
    /* A loop of two rounds costs as much as the carry that it saves, and a register. */
    if (rounds <= 2)
        return;
    struct var *outer = new_axis(cx, loop->var->name, extent_of(loop->var) / rounds, ROLE_SERIAL);
    struct var *inner = new_axis(cx, loop->var->name, rounds, ROLE_SERIAL);
    struct vars both = {(struct var *[]){outer, inner}, 2};
    struct rewriter rewriter = new_simplifying_rewriter(cx);
    bind_var(&rewriter, loop->var, point_number(cx, both));
    loop->body = one_step(cx, loop_step(cx, inner, rewrite_steps(&rewriter, loop->body)));
    loop->var = outer;
}

static bool is_short(int64_t terms)
{
    return terms && terms <= MOST_HALF_TERMS;
}

static struct steps narrow_steps(struct narrower *n, struct steps steps)
{
    struct context *cx = n->cx;
    struct steps out = {0};
    for (int i = 0; i < steps.count;) {
        struct step *step = steps.at[i];
        int count = (int)max64(1, leading_terms(steps_slice(steps, i, steps.count)));
        struct steps run = steps_slice(steps, i, i + count);
        i += count;
        if (is_short(terms_in(cx, run))) {
            steps_append(cx, &out, with_carry(n, run));
            continue;
        }
        if (terms_in(cx, run) && is_short(terms_in(cx, step->body)))
            cut_loop(cx, step, terms_in(cx, step->body));
        step->body = narrow_steps(n, step->body);
        step->otherwise = narrow_steps(n, step->otherwise);
        steps_append(cx, &out, run);
    }
    return out;
}

/* A source's own arithmetic on halves is done in floats, which half registers would end. */
static bool computes_on_halves(struct context *cx, const struct kernel *kernel)
{
    struct exprs nodes = step_nodes(cx, kernel->body);
    EACH (expr, e, nodes)
        EACH (expr, arg, e->args)
            if (arg->type == TYPE_F16 && e->kind == EXPR_APPLY && e->op != OP_CONVERT && e->op != OP_SELECT)
                return true;
    return false;
}

void pass_half_sums(struct compilation *c, struct kernel *kernel)
{
    if (!c->options.half_precision || !c->options.target.machine->computes_halves ||
        computes_on_halves(c->cx, kernel))
        return;
    struct narrower narrower = {c->cx};
    struct rewriter copier = new_rewriter(c->cx);
    kernel->body = narrow_steps(&narrower, rewrite_steps(&copier, kernel->body));
    kernel->has_half_registers = narrower.changed;
}
