/* If asked, lets a run in half precision tell where a value left the range of halves, which an activation may
 * hide. The program gains a last output with a flag for each launch, and a first launch that clears them.
 * Each item notes faults in registers, and stores once. Needs: finished kernels. */
#include "passes/passes.h"

#include "passes/analysis/halves.h"

#include <math.h>

struct watcher {
    struct context *cx;
    struct steps *out;
    struct var *faults[MAX_LANES + 1]; /* a register for each number of lanes */
};

static void note_fault(struct watcher *w, struct expr *fault)
{
    struct var **seen = &w->faults[fault->lanes];
    if (!*seen) {
        *seen = new_var(w->cx, VAR_REGISTER, "overflowed", TYPE_BOOL);
        (*seen)->lanes = fault->lanes;
    }
    PUSH(w->cx, *w->out, assign_step(w->cx, *seen, make_binary(w->cx, OP_OR, make_var(w->cx, *seen), fault)));
}

static struct expr *compared(struct context *cx, enum opcode op, struct expr *e, double bound)
{
    return make_binary(cx, op, e, make_broadcast(cx, make_float(cx, e->type, bound), e->lanes));
}

/* What was infinite already is the program's own, such as a mask. */
static struct expr *watch_narrowing(struct rewriter *rewriter, struct expr *e)
{
    struct watcher *w = rewriter->data;
    struct context *cx = w->cx;
    if (!is_op(e, OP_CONVERT) || e->type != TYPE_F16 || e->args.at[0]->type != TYPE_F32)
        return e;
    struct expr *wide = make_var(cx, declare_register(cx, w->out, "wide", e->args.at[0]));
    struct expr *size = make_unary(cx, OP_ABS, wide);
    note_fault(w, make_binary(cx, OP_AND, compared(cx, OP_GT, size, LARGEST_HALF),
                              compared(cx, OP_LT, size, INFINITY)));
    return make_convert(cx, TYPE_F16, wide);
}

/* The registers in which sums of halves end. Once a part is infinite, so is the register that takes it in, or
 * NaN. */
static struct table find_totals(struct context *cx, struct steps steps)
{
    struct table parts = {cx};
    struct vars sums = {0};
    struct steps all = all_steps(cx, steps);
    EACH (step, step, all) {
        if (step->kind != STEP_ASSIGN || !is_op(step->args.at[0], OP_ADD))
            continue;
        const struct expr *term = before_widening(step->args.at[0]->args.at[1]);
        if (term->type == TYPE_F16)
            PUSH(cx, sums, step->var);
        if (term->kind == EXPR_VAR)
            table_visit(&parts, term->var);
    }
    struct table totals = {cx};
    EACH (var, sum, sums)
        if (!table_number(&parts, sum))
            table_visit(&totals, sum);
    return totals;
}

static struct steps watch_steps(struct watcher *w, const struct table *totals, struct steps steps)
{
    struct context *cx = w->cx;
    struct steps out = {0};
    EACH (step, step, steps) {
        struct step *copy = copy_step(cx, *step);
        copy->body = watch_steps(w, totals, step->body);
        copy->otherwise = watch_steps(w, totals, step->otherwise);
        struct rewriter rewriter = new_visitor(cx, watch_narrowing, w);
        w->out = &out;
        copy->args = rewrite_exprs(&rewriter, step->args);
        PUSH(cx, out, copy);
    }
    w->out = &out;
    EACH (step, step, steps)
        if (step->kind == STEP_DECLARE && table_number(totals, step->var)) {
            struct expr *size = make_unary(cx, OP_ABS, make_convert(cx, TYPE_F32, make_var(cx, step->var)));
            note_fault(w, make_unary(cx, OP_NOT, compared(cx, OP_LT, size, INFINITY)));
        }
    w->out = NULL;
    return out;
}

/* The launch's number is a constant, so that equal kernels still share one function. */
static void watch_kernel(struct context *cx, struct kernel *kernel, struct var *flags, int32_t launch)
{
    struct watcher w = {cx};
    struct table totals = find_totals(cx, kernel->has_half_registers ? kernel->body : (struct steps){0});
    struct steps watched = watch_steps(&w, &totals, kernel->body);
    struct steps body = {0};
    struct expr *any = make_bool(cx, false);
    for (int lanes = 1; lanes <= MAX_LANES; lanes++) {
        if (w.faults[lanes])
            PUSH(cx, body,
                 declare_step(cx, w.faults[lanes], make_broadcast(cx, make_bool(cx, false), lanes)));
        for (int lane = 0; w.faults[lanes] && lane < lanes; lane++)
            any = make_binary(cx, OP_OR, any, make_lane(cx, make_var(cx, w.faults[lanes]), lane));
    }
    if (!body.count)
        return;
    struct var *number = as_literal(new_array(cx, "launch", TYPE_I32, (struct shape){0}),
                                    arena_copy(cx, &launch, 1, sizeof launch));
    steps_append(cx, &body, watched);
    PUSH(cx, body,
         store_step(cx, flags, make_load(cx, number, 1, make_index(cx, 0), NULL, NULL), make_bool(cx, true),
                    any));
    kernel->body = body;
}

void pass_watch_overflow(struct compilation *c, struct kernel *kernel)
{
    int piece = 0;
    while (c->kernels.at[piece] != kernel)
        piece++;
    if (c->options.half_precision && c->options.watches_overflow)
        watch_kernel(c->cx, kernel, c->overflow_flags, 1 + c->module.launches.count + piece);
}
