/* Cuts a launch that would keep a GPU busy for long into several, each for a range of its groups. Drivers
 * kill a job that runs too long: Panfrost after 500 ms. The pieces read their first group from a constant, so
 * they share one function. Needs: finished kernels. */
#include "passes/passes.h"

/* A kernel needs a few groups for each core, however long they take. */
enum { LEAST_GROUPS_PER_CORE = 2, MOST_PIECES = 4096 };

static double operations_in(struct context *cx, struct steps steps)
{
    struct exprs roots = {0};
    double operations = 0;
    EACH (step, step, steps) {
        exprs_append(cx, &roots, step->args);
        double inner = operations_in(cx, step->body) + operations_in(cx, step->otherwise);
        operations += inner * (step->kind == STEP_LOOP ? (double)extent_of(step->var) : 1);
    }
    struct exprs nodes = expr_nodes(cx, roots);
    EACH (expr, e, nodes) {
        bool is_free = !e->args.count || is_op(e, OP_BROADCAST) || is_op(e, OP_SWIZZLE) || is_op(e, OP_MUL);
        operations += is_free ? 0 : e->lanes;
    }
    return operations;
}

static struct kernel *piece_of(struct context *cx, const struct kernel *whole, int32_t first, int64_t groups)
{
    struct var *start = new_array(cx, "first_group", TYPE_I32, (struct shape){0});
    as_literal(start, arena_copy(cx, &first, 1, sizeof first));
    start->range = (struct interval){0, whole->groups};
    struct kernel *piece = arena_copy(cx, whole, 1, sizeof *whole);
    piece->groups = groups;
    piece->group_id = new_axis(cx, "group_id", whole->groups, ROLE_SERIAL);
    struct expr *number = make_binary(cx, OP_ADD, make_load(cx, start, 1, make_index(cx, 0), NULL, NULL),
                                      make_var(cx, piece->group_id));
    piece->body = one_step(cx, declare_step(cx, whole->group_id, number));
    steps_append(cx, &piece->body, whole->body);
    return piece;
}

void pass_split_launches(struct compilation *c)
{
    struct context *cx = c->cx;
    const struct target *target = &c->options.target;
    if (!target->has_watchdog)
        return;
    struct kernels kernels = {0};
    EACH (kernel, kernel, c->kernels) {
        double cycles_per_group =
            PRICE(target, {[COST_OPERATION] = operations_in(cx, kernel->body) + 1}) / target->cores;
        int64_t most = max64((int64_t)(target->machine->longest_job_cycles / cycles_per_group),
                             (int64_t)LEAST_GROUPS_PER_CORE * target->cores);
        int64_t pieces = min64(ceil_div(kernel->groups, most), MOST_PIECES);
        int64_t each = ceil_div(kernel->groups, pieces);
        for (int64_t first = 0; first < kernel->groups; first += each)
            PUSH(cx, kernels,
                 pieces == 1 ? kernel
                             : piece_of(cx, kernel, (int32_t)first, min64(each, kernel->groups - first)));
    }
    c->kernels = kernels;
}
