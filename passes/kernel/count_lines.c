/* Counts, for `explain`, the cache lines that a GPU's warps touch. It follows one warp in each of a few
 * groups, in the middle round of every loop. Of two branches, the one that touches more counts, and padding
 * counts as if it were part of the array. Needs: finished kernels. */
#include "passes/passes.h"

#include "passes/analysis/warp.h"

#include <math.h>

enum { SAMPLED_GROUPS = 5 };

static double lines_for(struct warp *warp, const struct var *array, struct expr *offset,
                        const struct expr *value)
{
    int bytes = value->lanes * scalar_bytes(value->type);
    return array->memory == MEMORY_PRIVATE ? 0 : (double)lines_touched(warp, array, offset, bytes);
}

/* A load that only stands in for padding takes the other's place. */
static double loaded_lines(struct warp *warp, struct table *seen, struct exprs exprs)
{
    double lines = 0;
    EACH (expr, e, exprs) {
        if (!table_visit(seen, e))
            continue;
        bool loads = e->kind == EXPR_LOAD;
        lines += loaded_lines(warp, seen, (struct exprs){e->args.at, loads ? 1 : e->args.count});
        lines += loads ? lines_for(warp, e->var, e->args.at[LOAD_OFFSET], e) : 0;
    }
    return lines;
}

/* For a group, of which `warps` run the steps. */
static double lines_in(struct warp *warp, struct steps steps, double warps)
{
    double lines = 0;
    struct table seen = {warp->values.cx};
    EACH (step, step, steps) {
        lines += warps * loaded_lines(warp, &seen, step->args);
        double inner = warps;
        if (is_item_loop(step)) {
            set_in_warp(warp, step->var, 0, 1);
            inner = (double)ceil_div(extent_of(step->var), warp->target->warp_items);
        } else if (step->kind == STEP_LOOP) {
            set_in_warp(warp, step->var, extent_of(step->var) / 2, 0);
        } else if (step->kind == STEP_DECLARE) {
            declare_in_warp(warp, step->var, step->args.at[0]);
        } else if (step->kind == STEP_STORE) {
            lines +=
                warps * lines_for(warp, step->var, step->args.at[STORE_OFFSET], step->args.at[STORE_VALUE]);
        }
        double rounds = step->kind == STEP_LOOP && !is_item_loop(step) ? (double)extent_of(step->var) : 1;
        lines += rounds * fmax(lines_in(warp, step->body, inner), lines_in(warp, step->otherwise, inner));
    }
    return lines;
}

void pass_count_lines(struct compilation *c, struct kernel *kernel)
{
    const struct target *target = &c->options.target;
    double lines = 0;
    for (int sample = 0; sample < SAMPLED_GROUPS && target->warp_items; sample++) {
        struct warp warp = {target, {c->cx}};
        set_in_warp(&warp, kernel->group_id, kernel->groups * sample / SAMPLED_GROUPS + sample, 0);
        set_in_warp(&warp, kernel->item_id, 0, 1);
        lines += lines_in(&warp, kernel->body, (double)ceil_div(kernel->group_size, target->warp_items));
    }
    kernel->lines = (int64_t)fmin(lines * (double)kernel->groups / SAMPLED_GROUPS, 0x1p62);
}
