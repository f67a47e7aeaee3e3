/* Computes a short chain of layers, such as a depthwise layer and the 1x1 layers beside it, in one
 * launch. Each group takes a strip of the last layer, and first computes the strips of the others that it
 * needs, which stay in its cache. A model of the time decides where that beats the halo that it repeats.
 * Needs: the list of layers. Gives: maps whose first axis counts strips, with the earlier layers inside. */
#include "passes/passes.h"

#include "ir/linear.h"
#include "passes/rewrite/nest.h"
#include "passes/rewrite/slices.h"
#include "passes/rewrite/split.h"

#include <inttypes.h>
#include <math.h>

enum { MOST_NESTED = 3, MOST_STRIPS_PER_CORE = 16 };

/* `count` layers in one launch, in strips of `step` along `dim` of the last. */
struct nest_plan {
    int count;
    int dim;
    int64_t step;
};

struct nester {
    struct context *cx;
    const struct target *target;
    struct stmts layers;
    struct table readers;
    struct menu **endings; /* for each layer, the plans that end with it */
};

/* Whether the next layer alone reads the member, at one scale. */
static bool is_chained(const struct member *member, int at)
{
    for (int r = 0; r < member->reaches.count; r++)
        if (member->reaches.at[r].reader != at - 1 ||
            member->reaches.at[r].scale != member->reaches.at[0].scale)
            return false;
    return true;
}

static int64_t weight_bytes(struct exprs reads)
{
    int64_t bytes = 0;
    EACH (expr, read, reads)
        bytes += read->var->constant ? array_bytes(read->var) : 0;
    return bytes;
}

/* Adds `share` of the layer. Only the last of a launch hands its result over. */
static void add_layer(const struct target *target, struct work *work, const struct member *layer,
                      double share, bool is_last)
{
    double vectors = share / vector_lanes(target, TYPE_F32);
    int64_t bytes = array_bytes(layer->map->results.at[0]);
    bool in_bytes = scalar_bytes(layer->map->results.at[0]->type) == 1;
    bool has_dot = in_bytes && (target->dot_product == DOT_X86_VNNI || target->dot_product == DOT_ARM_SDOT);
    double products = vectors * (double)layer->macs / (has_dot ? target->machine->byte_dot_speedup : 1);
    work->counts[COST_PRODUCT] += products;
    work->counts[COST_WEIGHT_LOAD] += products / target->machine->tile_rows;
    work->counts[in_bytes ? COST_REQUANTISED : COST_RESULT] +=
        vectors * (double)point_count(layer->map->axes);
    work->counts[COST_PREFETCHED_BYTE] +=
        (double)weight_bytes(layer->reads) * (layer->dim == layer->map->axes.count - 1 ? share : 1);
    if (is_last)
        work->counts[bytes > target->cache_bytes * target->cores ? COST_MEMORY_BYTE : COST_CACHE_BYTE] +=
            share * (double)bytes;
}

static double cycles_nested(const struct target *target, const struct stage *stage, struct nest_plan plan)
{
    struct interval regions[MOST_NESTED];
    find_regions(stage, plan.count, 0, plan.step, false, regions);
    struct work work = {{[COST_LAUNCH] = 1},
                        .groups = (double)ceil_div(cut_extent(&stage->members[0]), plan.step)};
    int64_t held = 0;
    for (int i = 0; i < plan.count; i++) {
        const struct member *member = &stage->members[i];
        add_layer(target, &work, member, (double)(regions[i].hi + 1) / (double)cut_extent(member), !i);
        held +=
            i ? arena_bytes_for(share_of(member, regions[i], array_bytes(member->map->results.at[0]))) : 0;
    }
    return held > target->local_bytes ? INFINITY : price(target, &work);
}

/* A dense window gains more from an algorithm of its own, which takes only a whole
 * launch. Such a layer uses each element of a window for many results. */
static bool prefers_own_launch(const struct member *member)
{
    const struct stmt *sum = member->map->body.count == 1 ? member->map->body.at[0] : NULL;
    if (!sum)
        return true;
    bool has_window = false;
    EACH (expr, read, member->reads) {
        bool is_shared = false;
        EACH (var, axis, member->map->axes)
            is_shared = is_shared || (extent_of(axis) > 1 && !expr_uses(read, axis));
        EACH (expr, index, read->args)
            has_window = has_window || (is_shared && expr_uses_any(index, member->map->axes) &&
                                        expr_uses_any(index, sum->folded));
    }
    return has_window;
}

/* Of the cheapest plans for the layers before `end`. */
static double cycles_before(const struct nester *n, int end)
{
    return end ? n->endings[end - 1]->offers[0].cost : 0;
}

static void offer_stage(const struct nester *n, int last, const struct stage *stage)
{
    const struct member *layer = &stage->members[0];
    int64_t grain = layer->dim == layer->map->axes.count - 1 ? n->target->vector_bytes : 1;
    for (int count = 1; count <= stage->count && !prefers_own_launch(&stage->members[count - 1]) &&
                        is_chained(&stage->members[count - 1], count - 1);
         count++)
        for (int per_core = 1; count > 1 && per_core <= MOST_STRIPS_PER_CORE; per_core++) {
            int64_t step = round_up(ceil_div(cut_extent(layer), (int64_t)per_core * n->target->cores), grain);
            struct nest_plan plan = {count, layer->dim, step};
            if (step < cut_extent(layer))
                offer(n->endings[last],
                      (uint64_t)(step * MAX_AXES + layer->dim) * MOST_NESTED + (uint64_t)count,
                      cycles_before(n, last + 1 - count) + cycles_nested(n->target, stage, plan), &plan);
        }
}

static void offer_endings(const struct nester *n, int last)
{
    struct context *scratch = open_scratch(n->cx);
    struct stmt *layer = n->layers.at[last];
    struct member whole = {layer, 0, reads_in(scratch, layer), count_macs(scratch, one_stmt(scratch, layer))};
    struct work alone = {{[COST_LAUNCH] = 1}};
    add_layer(n->target, &alone, &whole, 1, true);
    offer(n->endings[last], 0, cycles_before(n, last) + price(n->target, &alone), &(struct nest_plan){1});
    for (int dim = 0; dim < layer->axes.count; dim++) {
        struct stage stage = find_stage(scratch, n->layers, &n->readers, last, dim, MOST_NESTED);
        if (stage.count)
            offer_stage(n, last, &stage);
    }
    close_scratch(scratch);
}

static const char *describe_nest(struct context *cx, const void *choice)
{
    const struct nest_plan *plan = choice;
    return plan->count > 1
               ? format(cx, "%d layers in strips of %" PRId64 " along %d", plan->count, plan->step, plan->dim)
               : "alone";
}

static void run_in_strips(struct compilation *c, const struct stage *stage, int64_t step)
{
    struct context *cx = c->cx;
    const struct member *layer = &stage->members[0];
    record_stage(c->layers, stage, stage->count, step, EXECUTION_STRIPS);
    struct var *strip = new_axis(cx, "strip", ceil_div(cut_extent(layer), step), ROLE_SERIAL);
    struct expr *start = simplify(cx, piece_start(cx, strip, step, cut_extent(layer)));
    struct stmts slices = nest_stage(cx, stage, stage->count, start, step);
    const struct stmt *last = slices.at[--slices.count];
    struct stmt *map = layer->map;
    map->axes = one_var(cx, strip);
    vars_append(cx, &map->axes, last->axes);
    map->place = shift_index(cx, make_vars(cx, last->axes), layer->dim, start);
    stmts_append(cx, &slices, last->body);
    map->body = slices;
    map->values = last->values;
    map->notes.keeps_nests = true;
    note_why(cx, &map->notes, REASON_LAYERS_NESTED);
}

void pass_nest_layers(struct compilation *c)
{
    struct context *cx = c->cx;
    struct program *program = c->module.program;
    /* A forced algorithm needs whole layers, and local memory must not be what meets a memory cap. */
    if (!c->options.target.machine->caches_blocks || c->options.algorithm != ALGORITHM_AUTO ||
        c->layers->cut_to_fit)
        return;
    struct nester n = {cx, &c->options.target, layers_of(cx, program), count_readers(cx, program)};
    n.endings = NEW_ARRAY(cx, struct menu *, n.layers.count);
    for (int last = 0; last < n.layers.count; last++) {
        n.endings[last] = menu_for(c, n.layers.at[last], sizeof(struct nest_plan));
        offer_endings(&n, last);
    }
    for (int last = n.layers.count - 1; last >= 0;) {
        const struct nest_plan *plan =
            take_choice(n.endings[last], "fusion", n.layers.at[last], describe_nest);
        if (plan->count > 1) {
            struct stage stage = find_stage(cx, n.layers, &n.readers, last, plan->dim, plan->count);
            run_in_strips(c, &stage, plan->step);
        }
        last -= plan->count;
    }
    program->body = live_stmts(cx, program->body, program->outputs);
}
