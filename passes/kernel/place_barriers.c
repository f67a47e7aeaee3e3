/* Puts a barrier wherever one item of a group may touch what another has touched since the last one, unless
 * both only read or both act atomically. A loop closes with one if its next round could overtake this one.
 * Needs: arrays in their final places, so that two that share memory are one variable. */
#include "passes/passes.h"

enum use { USE_READ, USE_WRITE, USE_ATOMIC, USE_COUNT };

/* The group's arrays, by how some steps use them. */
struct uses {
    struct vars by[USE_COUNT];
};

struct placer {
    struct context *cx;
    const struct kernel *kernel;
};

static void note_use(const struct placer *p, struct uses *uses, enum use use, struct var *array)
{
    if (array->memory == MEMORY_LOCAL || vars_has(p->kernel->group_scratch, array))
        vars_add_once(p->cx, &uses->by[use], array);
}

static struct uses uses_in(const struct placer *p, struct steps steps)
{
    struct uses uses = {0};
    struct exprs nodes = step_nodes(p->cx, steps);
    struct steps all = all_steps(p->cx, steps);
    EACH (expr, e, nodes)
        if (e->kind == EXPR_LOAD)
            note_use(p, &uses, USE_READ, e->var);
    EACH (step, step, all)
        if (step->kind == STEP_STORE || step->kind == STEP_ATOMIC)
            note_use(p, &uses, step->kind == STEP_STORE ? USE_WRITE : USE_ATOMIC, step->var);
    return uses;
}

static struct uses joined(const struct placer *p, const struct uses *a, const struct uses *b)
{
    struct uses both = {0};
    for (enum use use = 0; use < USE_COUNT; use++) {
        vars_append(p->cx, &both.by[use], a->by[use]);
        EACH (var, array, b->by[use])
            vars_add_once(p->cx, &both.by[use], array);
    }
    return both;
}

static struct var *contested(const struct uses *earlier, const struct uses *later)
{
    for (enum use first = 0; first < USE_COUNT; first++)
        for (enum use second = 0; second < USE_COUNT; second++)
            EACH (var, array, earlier->by[first])
                if ((first != second || first == USE_WRITE) && vars_has(later->by[second], array))
                    return array;
    return NULL;
}

static void order_before(const struct placer *p, struct uses *pending, const struct uses *next,
                         struct steps *out)
{
    struct var *array = contested(pending, next);
    if (!array)
        return;
    PUSH(p->cx, *out, copy_step(p->cx, (struct step){STEP_BARRIER, array}));
    *pending = (struct uses){0};
}

/* `pending` holds the uses since the last barrier. */
static struct steps place_in(const struct placer *p, struct steps steps, struct uses *pending)
{
    struct steps out = {0};
    EACH (step, step, steps) {
        struct steps alone = {&step, 1};
        struct uses uses = uses_in(p, alone);
        order_before(p, pending, &uses, &out);
        if (is_item_loop(step) || !most_items(p->cx, alone)) {
            *pending = joined(p, pending, &uses);
        } else if (step->kind == STEP_LOOP) {
            step->body = place_in(p, step->body, pending);
            order_before(p, pending, &uses, &step->body);
        } else {
            struct uses otherwise = *pending;
            step->body = place_in(p, step->body, pending);
            step->otherwise = place_in(p, step->otherwise, &otherwise);
            *pending = joined(p, pending, &otherwise);
        }
        PUSH(p->cx, out, step);
    }
    return out;
}

void pass_place_barriers(struct compilation *c, struct kernel *kernel)
{
    if (kernel->group_size > 1)
        kernel->body = place_in(&(struct placer){c->cx, kernel}, kernel->body, &(struct uses){0});
}
