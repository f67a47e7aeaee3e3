/* On a CPU, asks for memory ahead of its use, where the hardware would not.
 *
 * A panel of weights is read at full speed by the first tile and then from the cache by the others, so its
 * fetch would not overlap their work. Each tile's sum therefore fetches a share of the next panel. If a panel
 * does not stay in the first cache, the sum also fetches its own weights into that, some steps ahead. And
 * what a tile touches after its sum is asked for before it. So are the vectors of an operand that is not
 * packed, if each step of the sum takes them from another row. Needs: packed constants, and lanes that are
 * still written as scalars. */
#include "passes/passes.h"

#include "ir/linear.h"

struct prefetcher {
    struct context *cx;
    int64_t cached_bytes; /* a smaller array is likely to be in the core's cache */
    bool constants_are_distant;
    const struct machine *machine;
    const struct target *target;
};

static struct step *prefetch_step(struct context *cx, struct var *array, struct expr *offset)
{
    return copy_step(cx, (struct step){STEP_PREFETCH, array, one_expr(cx, offset)});
}

static bool is_plain_offset(const struct expr *offset)
{
    return is_index_math(offset) && !offset->wraps;
}

static struct expr *first_lane(struct context *cx, struct expr *offset)
{
    const struct var *lane = lane_axis_of(offset);
    return lane ? substitute(cx, offset, lane, make_index(cx, 0)) : offset;
}

static bool is_sum_loop(struct context *cx, const struct step *step)
{
    if (step->kind != STEP_LOOP)
        return false;
    struct vars written = written_by(cx, step->body);
    EACH (var, var, written)
        if (var->kind != VAR_REGISTER)
            return false;
    return written.count;
}

/* The first read in `steps` of a constant that moves along `loop`. */
static struct expr *streamed_constant(struct context *cx, struct steps steps, const struct var *loop)
{
    struct exprs nodes = step_nodes(cx, steps);
    EACH (expr, e, nodes)
        if (e->kind == EXPR_LOAD && e->var->constant && is_plain_offset(e->args.at[LOAD_OFFSET]) &&
            expr_uses(e->args.at[LOAD_OFFSET], loop))
            return e;
    return NULL;
}

/* The weights that a sum reads, in order. */
struct panel {
    struct var *array;
    struct expr *position; /* in this step */
    struct expr *start;
    int64_t step;
    int64_t size;
    struct vars turns; /* the sum's loops, after those around it that read the panel again */
    int64_t passes;
};

/* `loops` end with `sums` loops of the sum, the innermost of which is `loop`. */
static bool find_panel(struct context *cx, const struct step *loop, struct vars loops, int sums,
                       struct panel *panel)
{
    const struct expr *load = streamed_constant(cx, loop->body, loop->var);
    if (!load)
        return false;
    int64_t within_step;
    panel->array = load->var;
    panel->start = panel->position =
        split_constant(cx, first_lane(cx, load->args.at[LOAD_OFFSET]), &within_step);
    if (!stride_along(cx, panel->position, loop->var, &panel->step) || panel->step <= 0)
        return false;
    int first = loops.count - sums;
    struct vars folds = vars_slice(loops, first, loops.count);
    EACH (var, fold, folds)
        panel->start = substitute(cx, panel->start, fold, make_index(cx, 0));
    while (first && !expr_uses(panel->start, loops.at[first - 1]))
        first--;
    panel->turns = vars_slice(loops, first, loops.count);
    panel->size = point_count(folds) * panel->step;
    panel->passes = point_count(panel->turns) / point_count(folds);
    return true;
}

/* Opens each step of the loop by asking for so many elements from `ahead` on. */
static void ask_in_each_step(const struct prefetcher *p, struct step *loop, struct var *array,
                             struct linear ahead, int64_t elements, bool is_near)
{
    struct context *cx = p->cx;
    int64_t line = p->machine->line_bytes / scalar_bytes(array->type);
    struct steps body = {0};
    for (int64_t asked = 0; asked < elements; asked += line, ahead.constant += line)
        if (!linear_expr(cx, ahead)->wraps) {
            PUSH(cx, body, prefetch_step(cx, array, linear_expr(cx, ahead)));
            body.at[body.count - 1]->is_near = is_near;
        }
    steps_append(cx, &body, loop->body);
    loop->body = body;
}

static void fetch_next_panel(const struct prefetcher *p, struct step *loop, const struct panel *panel)
{
    const struct var *array = panel->array;
    if ((!p->constants_are_distant && array_bytes(array) <= p->cached_bytes) || panel->passes == 1 ||
        panel->passes > p->machine->prefetching_passes || panel->size > shape_elements(array->shape) / 2 ||
        panel->size * scalar_bytes(array->type) < p->machine->prefetched_panel_bytes)
        return;
    int64_t share = ceil_div(panel->step, panel->passes);
    struct linear ahead = {.constant = panel->size};
    linear_add(p->cx, &ahead, panel->start, 1);
    linear_add(p->cx, &ahead, point_number(p->cx, panel->turns), share);
    ask_in_each_step(p, loop, panel->array, ahead, share, false);
}

static void fetch_next_steps(const struct prefetcher *p, struct step *loop, const struct panel *panel)
{
    enum { FEWEST_SHARING_PASSES = 3 };
    const struct machine *m = p->machine;
    int64_t bytes = scalar_bytes(panel->array->type);
    int64_t first_cache = p->target->first_cache_bytes;
    bool stays =
        array_bytes(panel->array) <= first_cache ||
        (panel->passes >= FEWEST_SHARING_PASSES && stays_in(p->target, first_cache, panel->size * bytes));
    if (stays || panel->step * bytes > (int64_t)m->prefetched_row_lines * m->line_bytes)
        return;
    struct linear ahead = {.constant = m->near_prefetch_bytes / bytes};
    linear_add(p->cx, &ahead, panel->position, 1);
    ask_in_each_step(p, loop, panel->array, ahead, panel->step, true);
}

static void ask_for_line(const struct prefetcher *p, struct steps *asked, struct var *array,
                         struct expr *offset)
{
    struct context *cx = p->cx;
    if (array->memory != MEMORY_GLOBAL || array->constant || array_bytes(array) <= p->cached_bytes ||
        !is_plain_offset(offset))
        return;
    int64_t constant;
    struct expr *base = split_constant(cx, first_lane(cx, offset), &constant);
    int64_t line = p->machine->line_bytes / scalar_bytes(array->type);
    offset = simplify(cx, make_binary_int(cx, OP_ADD, base, floor_div(constant, line) * line));
    EACH (step, step, *asked)
        if (step->var == array && step->args.at[0] == offset)
            return;
    PUSH(cx, *asked, prefetch_step(cx, array, offset));
}

/* Some steps on in a long sum; in a short one, the same step of the next panel. NULL if there is none. */
static struct expr *offset_ahead(const struct prefetcher *p, struct expr *offset, struct vars loops)
{
    int at = loops.count - 1;
    int64_t steps = p->machine->prefetched_rows;
    if (extent_of(loops.at[at]) < p->machine->long_sum_steps) {
        steps = 1;
        for (at--; at >= 0 && !expr_uses(offset, loops.at[at]);)
            at--;
    }
    struct var *loop = at < 0 ? NULL : loops.at[at];
    return loop
               ? substitute(p->cx, offset, loop, make_binary_int(p->cx, OP_ADD, make_var(p->cx, loop), steps))
               : NULL;
}

static void fetch_next_rows(const struct prefetcher *p, struct step *loop, struct vars loops)
{
    struct context *cx = p->cx;
    struct steps asked = {0};
    struct exprs nodes = step_nodes(cx, loop->body);
    EACH (expr, e, nodes) {
        struct expr *offset = e->kind == EXPR_LOAD ? e->args.at[LOAD_OFFSET] : NULL;
        int64_t step;
        if (offset && lane_axis_of(offset) && is_plain_offset(offset) &&
            stride_along(cx, offset, loop->var, &step) &&
            step * scalar_bytes(e->var->type) >= p->machine->wasted_run_bytes &&
            offset_ahead(p, offset, loops))
            ask_for_line(p, &asked, e->var, offset_ahead(p, offset, loops));
    }
    if (extent_of(loop->var) < p->machine->prefetching_steps ||
        asked.count > p->machine->prefetched_row_lines)
        return;
    steps_append(cx, &asked, loop->body);
    loop->body = asked;
}

/* For the stores that open `steps`, and what they read. */
static struct steps fetch_for_stores(const struct prefetcher *p, struct steps steps)
{
    struct steps asked = {0};
    for (int i = 0; i < steps.count && steps.at[i]->kind == STEP_STORE; i++) {
        struct exprs nodes = expr_nodes(p->cx, steps.at[i]->args);
        EACH (expr, e, nodes)
            if (e->kind == EXPR_LOAD)
                ask_for_line(p, &asked, e->var, e->args.at[LOAD_OFFSET]);
        ask_for_line(p, &asked, steps.at[i]->var, steps.at[i]->args.at[STORE_OFFSET]);
    }
    return asked.count <= p->machine->prefetched_lines ? asked : (struct steps){0};
}

static bool holds_loop(struct steps steps)
{
    EACH (step, step, steps)
        if (step->kind == STEP_LOOP || holds_loop(step->body) || holds_loop(step->otherwise))
            return true;
    return false;
}

/* `loops` lie around `steps`, and the last `sums` of them belong to a sum. */
static struct steps add_prefetches(const struct prefetcher *p, struct steps steps, struct vars loops,
                                   int sums)
{
    struct context *cx = p->cx;
    struct steps out = {0};
    for (int i = 0; i < steps.count; i++) {
        struct step *step = copy_step(cx, *steps.at[i]);
        bool is_sum = is_sum_loop(cx, step);
        struct vars inner = vars_slice(loops, 0, loops.count);
        if (step->kind == STEP_LOOP)
            PUSH(cx, inner, step->var);
        if (is_sum && !sums)
            steps_append(cx, &out, fetch_for_stores(p, steps_slice(steps, i + 1, steps.count)));
        if (is_sum && !holds_loop(step->body)) {
            struct panel panel;
            if (find_panel(cx, step, inner, sums + 1, &panel)) {
                fetch_next_panel(p, step, &panel);
                fetch_next_steps(p, step, &panel);
            }
            fetch_next_rows(p, step, inner);
        }
        step->body = add_prefetches(p, step->body, inner, sums + is_sum);
        step->otherwise = add_prefetches(p, step->otherwise, inner, sums + is_sum);
        PUSH(cx, out, step);
    }
    return out;
}

void pass_prefetch(struct compilation *c, struct kernel *kernel)
{
    const struct target *target = &c->options.target;
    struct prefetcher p = {c->cx, (int64_t)(target->machine->resident_share * (double)target->cache_bytes),
                           c->weight_bytes > target->cache_bytes, target->machine, target};
    if (target->machine->takes_hints)
        kernel->body = add_prefetches(&p, kernel->body, (struct vars){0}, 0);
}
