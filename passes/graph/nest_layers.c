/* On a CPU, computes a short chain of layers, such as a depthwise layer and the 1x1 layers beside it, in one
 * launch. Each group takes a strip of the last layer, and first computes the strips of the others that it
 * needs, which stay in its cache. A model of the time decides where that beats the halo that it repeats.
 * Needs: the list of layers. Gives: maps whose first axis counts strips, with the earlier layers inside. */
#include "passes/passes.h"

#include "ir/linear.h"
#include "ir/work.h"
#include "passes/analysis/stage.h"
#include "passes/machine/cpu_costs.h"
#include "passes/machine/menu.h"

#include <inttypes.h>
#include <math.h>

enum { MOST_NESTED = 3, MOST_STRIPS_PER_CORE = 16 };

/* In cycles. */
static const double LAUNCH = 70000;
/* Of an array that passes from one launch to the next, if it fits the cores' own caches and if not. */
static const double PER_SHARED_BYTE = 1.0 / 16;
static const double PER_SPILLED_BYTE = 1.0 / 4;
static const double PER_WEIGHT_BYTE = 1.0 / 32;
static const double PER_VECTOR_MAC = 0.6;
static const double PER_VECTOR_RESULT = 3;
static const double PER_REQUANTISED_VECTOR = 12;

/* `count` layers in one launch, in strips of `step`. */
struct nest_plan {
    const struct stage *stage; /* NULL for a layer alone */
    int count;
    int64_t step;
};

struct nester {
    struct context *cx;
    const struct target *target;
    struct layers *record;
    struct stmts layers;
    struct table readers;
    struct menu **endings; /* for each layer, the plans that end with it */
};

/* All the reaches of a member as one. False unless the next layer alone reads it, at one scale. */
static bool merge_reaches(const struct stage *stage, int at, struct reach *merged)
{
    const struct member *member = &stage->members[at];
    *merged = member->reaches.at[0];
    for (int r = 0; r < member->reaches.count; r++) {
        struct reach reach = member->reaches.at[r];
        if (reach.reader != at - 1 || reach.scale != merged->scale)
            return false;
        merged->offsets.lo = min64(merged->offsets.lo, reach.offsets.lo);
        merged->offsets.hi = max64(merged->offsets.hi, reach.offsets.hi);
    }
    return true;
}

/* Every strip of a member has one size. At the ends it moves inwards, so it holds no padding. */
static bool find_parts(struct context *cx, const struct nest_plan *plan, struct var *strip,
                       struct part *parts)
{
    struct reach reach = {0, plan->step, {0, plan->step - 1}};
    struct part reader = {make_var(cx, strip), 1};
    for (int i = 0; i < plan->count; reader = parts[i++]) {
        if (i && !merge_reaches(plan->stage, i, &reach))
            return false;
        int64_t extent = cut_extent(&plan->stage->members[i]);
        int64_t size =
            min64(extent, reach.scale * (reader.size - 1) + reach.offsets.hi - reach.offsets.lo + 1);
        struct linear first = {.constant = reach.offsets.lo};
        linear_add(cx, &first, reader.origin, reach.scale);
        struct expr *origin =
            make_clamp(cx, linear_expr(cx, first), make_index(cx, 0), make_index(cx, extent - size));
        parts[i] = (struct part){simplify(cx, origin), size};
    }
    return true;
}

static int64_t weight_bytes(struct exprs reads)
{
    int64_t bytes = 0;
    EACH (expr, read, reads)
        bytes += read->var->constant ? array_bytes(read->var) : 0;
    return bytes;
}

static double work_cycles(const struct nester *n, const struct stmt *layer, int64_t macs)
{
    double lanes = (double)n->target->vector_bytes / (double)sizeof(float);
    bool in_bytes = scalar_bytes(layer->results.at[0]->type) == 1;
    bool has_dot = n->target->dot_product == DOT_X86_VNNI || n->target->dot_product == DOT_ARM_SDOT;
    return ((double)macs * PER_VECTOR_MAC / (in_bytes && has_dot ? 3 : 1) +
            (double)point_count(layer->axes) * (in_bytes ? PER_REQUANTISED_VECTOR : PER_VECTOR_RESULT)) /
           lanes;
}

static double handover_cycles(const struct nester *n, const struct stmt *layer)
{
    int64_t bytes = array_bytes(layer->results.at[0]);
    return (double)bytes *
           (bytes > n->target->cache_bytes * n->target->cores ? PER_SPILLED_BYTE : PER_SHARED_BYTE);
}

static double cycles_alone(const struct nester *n, struct stmt *layer)
{
    double cycles = work_cycles(n, layer, count_macs(n->cx, one_stmt(n->cx, layer))) +
                    (double)weight_bytes(reads_in(n->cx, layer)) * PER_WEIGHT_BYTE +
                    handover_cycles(n, layer);
    return LAUNCH + cycles / n->target->cores;
}

static double cycles_nested(const struct nester *n, const struct nest_plan *plan)
{
    const struct member *members = plan->stage->members;
    int64_t strips = ceil_div(cut_extent(&members[0]), plan->step);
    struct part parts[MOST_NESTED];
    if (!find_parts(n->cx, plan, new_axis(n->cx, "strip", strips, ROLE_SERIAL), parts))
        return INFINITY;
    double cycles = 0;
    int64_t held = 0;
    for (int i = 0; i < plan->count; i++) {
        const struct member *member = &members[i];
        double share = (double)parts[i].size / (double)cut_extent(member);
        double bytes = share * (double)array_bytes(member->map->results.at[0]);
        double weights = (double)weight_bytes(member->reads) * PER_WEIGHT_BYTE;
        cycles += share * work_cycles(n, member->map, member->macs);
        cycles += member->dim == member->map->axes.count - 1 ? share * weights : weights;
        cycles += i ? 0 : share * handover_cycles(n, member->map);
        held += i ? arena_bytes_for((int64_t)bytes) : 0;
    }
    return held > n->target->local_bytes ? INFINITY
                                         : LAUNCH + cycles_on_cores(n->target, (double)strips, cycles);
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

static void try_stage(struct nester *n, int last, const struct stage *stage)
{
    const struct member *layer = &stage->members[0];
    int64_t extent = cut_extent(layer);
    int64_t grain = layer->dim == layer->map->axes.count - 1 ? n->target->vector_bytes : 1;
    for (int count = 1; count <= stage->count && !prefers_own_launch(&stage->members[count - 1]); count++)
        for (int per_core = 1; count > 1 && per_core <= MOST_STRIPS_PER_CORE; per_core++) {
            int64_t step = round_up(ceil_div(extent, (int64_t)per_core * n->target->cores), grain);
            struct nest_plan plan = {stage, count, step};
            if (step < extent)
                offer(n->endings[last],
                      (uint64_t)(step * MAX_AXES + layer->dim) * MOST_NESTED + (uint64_t)count,
                      cycles_before(n, last + 1 - count) + cycles_nested(n, &plan), &plan);
        }
}

static const char *describe_nest(struct context *cx, const struct stmt *last, const void *choice)
{
    const struct nest_plan *plan = choice;
    (void)last;
    return plan->stage ? format(cx, "%d layers in strips of %" PRId64 " along %d", plan->count, plan->step,
                                plan->stage->members[0].dim)
                       : "alone";
}

static void nest_stage(const struct nester *n, const struct nest_plan *plan)
{
    struct context *cx = n->cx;
    const struct member *members = plan->stage->members;
    struct var *strip = new_axis(cx, "strip", ceil_div(cut_extent(&members[0]), plan->step), ROLE_SERIAL);
    struct part parts[MOST_NESTED];
    find_parts(cx, plan, strip, parts);
    for (int i = 0; i < plan->count; i++) {
        struct layer_record *layer = layer_of(n->record, members[i].map);
        int64_t extent = cut_extent(&members[i]);
        layer->recomputed_macs =
            members[i].macs / extent * max64(0, extent_of(strip) * parts[i].size - extent);
        layer->is_transient = i > 0;
        layer->execution = format(cx, "%d layers in one launch, in %" PRId64 " strips along dimension %d",
                                  plan->count, extent_of(strip), members[i].dim);
    }
    struct stmts slices = slice_stage(cx, plan->stage, plan->count, parts);
    struct stmt *last = slices.at[slices.count - 1];
    struct stmt *map = members[0].map;
    last->place = shift_index(cx, make_vars(cx, last->axes), members[0].dim, parts[0].origin);

    slices.count--;
    map->axes = (struct vars){0};
    PUSH(cx, map->axes, strip);
    vars_append(cx, &map->axes, last->axes);
    map->place = last->place;
    stmts_append(cx, &slices, last->body);
    map->body = slices;
    map->values = last->values;
    map->notes.reason = "its layers are nested, which saves launches and keeps their results in the cache";
}

void pass_nest_layers(struct compilation *c)
{
    struct context *cx = c->cx;
    struct program *program = c->module.program;
    /* A forced algorithm needs whole layers, and local memory must not be what meets a memory cap. */
    if (!is_cpu(&c->options.target) || c->options.algorithm != ALGORITHM_AUTO || c->layers->cut_to_fit)
        return;
    struct nester n = {cx, &c->options.target, c->layers, layers_of(cx, program), count_readers(cx, program)};
    n.endings = NEW_ARRAY(cx, struct menu *, n.layers.count);
    for (int last = 0; last < n.layers.count; last++) {
        struct stmt *layer = n.layers.at[last];
        c->layer = layer_of(c->layers, layer);
        n.endings[last] = new_menu(c, sizeof(struct nest_plan), true);
        offer(n.endings[last], 0, cycles_before(&n, last) + cycles_alone(&n, layer),
              &(struct nest_plan){NULL, 1});
        for (int dim = 0; dim < layer->axes.count; dim++) {
            const struct stage *stage = find_stage(cx, n.layers, &n.readers, last, dim, MOST_NESTED);
            if (stage)
                try_stage(&n, last, stage);
        }
    }
    for (int last = n.layers.count - 1; last >= 0;) {
        c->layer = layer_of(c->layers, n.layers.at[last]);
        const struct nest_plan *plan =
            take_choice(n.endings[last], "fusion", n.layers.at[last], describe_nest);
        if (plan->stage)
            nest_stage(&n, plan);
        last -= plan->count;
    }
    program->body = live_stmts(cx, program->body, program->outputs);
}
