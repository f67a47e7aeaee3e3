/* On a GPU a load costs the same whatever its width, up to 128 bits. So the loads of one block that lie close
 * together, under one guard, become lanes of one wider, aligned load.
 * Needs: vectors. Runs before `share-values`, which makes each such load once. */
#include "passes/passes.h"

#include "ir/alignment.h"

#include <stdlib.h>

struct load {
    struct expr *e;
    struct expr *kin; /* the same for loads that differ only in the constant of their offsets */
    int64_t first;    /* that constant */
    int64_t end;
};

struct loads {
    LIST_OF(struct load);
};

static int elements_in_lane(const struct expr *load)
{
    return scalar_bytes(load->type) / scalar_bytes(load->var->type);
}

static struct expr *load_like(struct context *cx, const struct expr *e, struct expr *offset, int lanes)
{
    if (e->args.count == 1)
        return make_load_as(cx, e->type, e->var, lanes, offset, NULL, NULL);
    struct expr *fallback = make_broadcast(cx, make_lane(cx, e->args.at[LOAD_FALLBACK], 0), lanes);
    return make_load_as(cx, e->type, e->var, lanes, offset, e->args.at[LOAD_GUARD], fallback);
}

/* What the kernel writes is left alone, since an element in a gap may be another item's. */
static bool is_joinable(const struct expr *e, struct vars written)
{
    return e->kind == EXPR_LOAD && e->var->memory == MEMORY_GLOBAL && e->type != TYPE_BOOL &&
           !vars_has(written, e->var) && is_index_math(e->args.at[LOAD_OFFSET]) &&
           (e->args.count == 1 ||
            (is_index_math(e->args.at[LOAD_GUARD]) && e->args.at[LOAD_FALLBACK]->kind == EXPR_CONST));
}

static int compare_loads(const void *a, const void *b)
{
    const struct load *first = a;
    const struct load *second = b;
    if (first->kin != second->kin)
        return first->kin->id < second->kin->id ? -1 : 1;
    if (first->first != second->first)
        return first->first < second->first ? -1 : 1;
    return first->e->lanes - second->e->lanes;
}

static struct loads sorted_loads(struct context *cx, struct steps steps, struct vars written)
{
    struct exprs roots = {0};
    EACH (step, step, steps)
        exprs_append(cx, &roots, step->args);
    struct exprs nodes = expr_nodes(cx, roots);
    struct loads loads = {0};
    EACH (expr, e, nodes) {
        if (!is_joinable(e, written))
            continue;
        struct load load = {e};
        load.kin = load_like(cx, e, split_constant(cx, e->args.at[LOAD_OFFSET], &load.first), 1);
        load.end = load.first + (int64_t)e->lanes * elements_in_lane(e);
        PUSH(cx, loads, load);
    }
    if (loads.count)
        qsort(loads.at, (size_t)loads.count, sizeof *loads.at, compare_loads);
    return loads;
}

/* Joins the first of `count` loads with those after it that fit, and returns how many it took. The wide load
 * stays between elements that are read anyway, which is all that is known to be in the array. */
static int join_first(struct rewriter *rewriter, const struct load *loads, int count, int most_lanes)
{
    struct context *cx = rewriter->cx;
    const struct expr *e = loads[0].e;
    int unit = elements_in_lane(e);
    int64_t reach = 0;
    for (int i = 0; i < count && loads[i].kin == loads[0].kin; i++)
        reach = max64(reach, (loads[i].end - loads[0].first) / unit);
    int lanes = alignment_of(cx, e->var, e->args.at[LOAD_OFFSET], GPU_LOAD_BYTES) / scalar_bytes(e->type);
    while (lanes > min64(reach, most_lanes))
        lanes /= 2;
    int taken = 0;
    while (taken < count && loads[taken].kin == loads[0].kin &&
           (loads[taken].first - loads[0].first) % unit == 0 &&
           loads[taken].end <= loads[0].first + (int64_t)lanes * unit)
        taken++;
    for (int i = 0; i < taken && taken > 1; i++) {
        int sources[MAX_LANES];
        for (int lane = 0; lane < loads[i].e->lanes; lane++)
            sources[lane] = (int)(loads[i].first - loads[0].first) / unit + lane;
        bind_expr(
            rewriter, loads[i].e,
            make_swizzle(cx, load_like(cx, e, e->args.at[LOAD_OFFSET], lanes), loads[i].e->lanes, sources));
    }
    return taken ? taken : 1;
}

static void join_in_block(struct context *cx, struct steps steps, struct vars written, int most_lanes)
{
    struct rewriter rewriter = new_rewriter(cx);
    struct loads loads = sorted_loads(cx, steps, written);
    for (int i = 0; i < loads.count;)
        i += join_first(&rewriter, loads.at + i, loads.count - i, most_lanes);
    EACH (step, step, steps) {
        step->args = rewrite_exprs(&rewriter, step->args);
        join_in_block(cx, step->body, written, most_lanes);
        join_in_block(cx, step->otherwise, written, most_lanes);
    }
}

void pass_join_loads(struct compilation *c, struct kernel *kernel)
{
    /* Mesa's compiler for Midgard has crashed on vectors of eight halves. */
    int most_lanes = c->options.target.computes_on_vectors ? 4 : MAX_LANES;
    if (!c->options.target.machine->computes_in_lanes)
        join_in_block(c->cx, kernel->body, written_by(c->cx, kernel->body), most_lanes);
}
