/* Adds up products of halves in packed half arithmetic, a few at a time, and carries each few into the f32
 * sum. A loop that has too many is cut into two, and a sum that has only a few needs no f32 register. Under
 * `f16-fast`, the sum that takes the carries is a half too. Needs: `lower-precision`. Runs before
 * `vectorise`. */
#include "passes/passes.h"

#include "ir/linear.h"
#include "passes/analysis/halves.h"

#include <math.h>

struct narrower {
    struct context *cx;
    bool carries_in_halves;
    struct table parts; /* the part that each carry adds */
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
        table_put(&n->parts, carries.at[carries.count - 1]->args.at[0], part);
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

/* The steps that assign to `sum`, if all of them are carries. */
static struct steps carries_into(const struct narrower *n, const struct var *sum, struct steps all)
{
    struct steps carries = {0};
    EACH (step, step, all) {
        if (step->kind != STEP_ASSIGN || step->var != sum)
            continue;
        if (!table_get(&n->parts, step->args.at[0]))
            return (struct steps){0};
        PUSH(n->cx, carries, step);
    }
    return carries;
}

/* Whether the sum's first value can wait for its one carry, which is the next step of the block to use it. */
static bool can_wait(struct context *cx, const struct step *declaration, const struct step *carry,
                     struct steps later)
{
    EACH (var, var, declaration->args.at[0]->uses)
        if (var->kind != VAR_INDEX && !var->constant)
            return false;
    EACH (step, step, later) {
        if (step == carry)
            return true;
        struct exprs nodes = step_nodes(cx, (struct steps){&step, 1});
        EACH (expr, e, nodes)
            if (e->var == declaration->var)
                return false;
    }
    return false;
}

static struct expr *redeclare_as_half(struct context *cx, struct step *declaration)
{
    declaration->var = copy_var(cx, declaration->var);
    declaration->var->type = TYPE_F16;
    declaration->args = one_expr(cx, make_convert(cx, TYPE_F16, declaration->args.at[0]));
    return make_var(cx, declaration->var);
}

/* Makes the declaration, and the carries, those of a half. */
static struct expr *declare_as_half(const struct narrower *n, struct step *declaration, struct steps carries)
{
    struct context *cx = n->cx;
    struct expr *sum = redeclare_as_half(cx, declaration);
    EACH (step, carry, carries) {
        struct expr *part = make_var(cx, table_get(&n->parts, carry->args.at[0]));
        *carry = *assign_step(cx, declaration->var, make_binary(cx, OP_ADD, sum, part));
    }
    return make_convert(cx, TYPE_F32, sum);
}

/* What the sum is after its one carry. */
static struct expr *carried_once(const struct narrower *n, struct expr *start, const struct step *carry)
{
    struct context *cx = n->cx;
    if (n->carries_in_halves)
        start = make_convert(cx, TYPE_F32, make_convert(cx, TYPE_F16, start));
    return make_binary(cx, OP_ADD, start, carry->args.at[0]->args.at[1]);
}

/* The half, if all that the step does is to take the larger or smaller of its register and that. */
static struct expr *picked_half(const struct step *step)
{
    const struct expr *e = step->args.at[0];
    return e->kind == EXPR_APPLY && is_extreme(e->op) && e->args.at[0]->kind == EXPR_VAR &&
                   e->args.at[0]->var == step->var && is_widened_half(e->args.at[1])
               ? e->args.at[1]->args.at[0]
               : NULL;
}

/* A register that starts from an infinity, and only picks among halves, loses nothing as a half. */
static bool only_picks_halves(const struct step *declaration, struct steps all)
{
    const struct expr *start = declaration->args.at[0];
    bool picks = declaration->var->lane && start->kind == EXPR_CONST && start->type == TYPE_F32 &&
                 isinf(start->value.f);
    EACH (step, step, all)
        picks = picks && (step->kind != STEP_ASSIGN || step->var != declaration->var || picked_half(step));
    return picks;
}

static struct expr *pick_in_halves(struct context *cx, struct step *declaration, struct steps all)
{
    const struct var *wide = declaration->var;
    struct expr *held = redeclare_as_half(cx, declaration);
    EACH (step, step, all)
        if (step->kind == STEP_ASSIGN && step->var == wide)
            *step =
                *assign_step(cx, held->var, make_binary(cx, step->args.at[0]->op, held, picked_half(step)));
    return make_convert(cx, TYPE_F32, held);
}

/* Removes the f32 registers that are not needed, and has `rewriter` stand in for them. */
static struct steps spare_registers(const struct narrower *n, struct rewriter *rewriter, struct steps steps)
{
    struct context *cx = n->cx;
    struct steps all = all_steps(cx, steps);
    struct steps out = {0};
    for (int i = 0; i < steps.count; i++) {
        struct step *step = steps.at[i];
        const struct var *sum = step->var;
        struct steps carries = step->kind == STEP_DECLARE ? carries_into(n, sum, all) : (struct steps){0};
        if (carries.count == 1 && can_wait(cx, step, carries.at[0], steps_slice(steps, i + 1, steps.count)))
            bind_var(rewriter, sum, carried_once(n, step->args.at[0], carries.at[0]));
        else if (carries.count && n->carries_in_halves)
            bind_var(rewriter, sum, declare_as_half(n, step, carries));
        else if (step->kind == STEP_DECLARE && only_picks_halves(step, all))
            bind_var(rewriter, sum, pick_in_halves(cx, step, all));
        step->body = spare_registers(n, rewriter, step->body);
        step->otherwise = spare_registers(n, rewriter, step->otherwise);
        if (!step->var || !bound_value(rewriter, step->var))
            PUSH(cx, out, step);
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
    struct narrower narrower = {c->cx, c->options.sums_in_halves, {c->cx}};
    struct rewriter copier = new_rewriter(c->cx);
    struct rewriter sparer = new_rewriter(c->cx);
    kernel->body = narrow_steps(&narrower, rewrite_steps(&copier, kernel->body));
    kernel->body = rewrite_steps(&sparer, spare_registers(&narrower, &sparer, kernel->body));
    struct steps all = all_steps(c->cx, kernel->body);
    EACH (step, step, all)
        kernel->has_half_registers |= step->kind == STEP_ASSIGN && step->var->type == TYPE_F16;
}
