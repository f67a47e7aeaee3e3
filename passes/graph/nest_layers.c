/* Computes layers that share their outer axes in one launch: a depthwise layer and the 1x1 layers beside it,
 * the steps of a normalisation, or two products and what lies between them. Each group takes a strip of the
 * last layer, and first computes what that needs of the others, which stays in its cache. A model of the time
 * decides where that beats what the strips repeat.
 * Needs: the list of layers. Gives: maps whose first axes count strips, with the earlier layers inside. */
#include "passes/passes.h"

#include "ir/linear.h"
#include "passes/graph/nest_price.h"
#include "passes/graph/nest_stages.h"
#include "passes/rewrite/nest.h"
#include "passes/rewrite/slices.h"
#include "passes/rewrite/split.h"

#include <inttypes.h>

enum { MOST_STRIPS_PER_CORE = 16 };

/* `count` layers in one launch, in strips of `step` along `dim` of the last. */
struct nest_plan {
    int count;
    int dim;
    int64_t step;
    bool has_uncut;
    unsigned outer; /* a bit for each outer cut that is made too */
};

struct nester {
    struct compilation *c;
    struct network network;
    struct menu **endings; /* for each layer, the plans that end with it; their costs are what each adds */
};

static struct stage_cuts cuts_of(const struct candidates *found, struct nest_plan plan,
                                 struct stage_cut *room)
{
    struct stage_cuts cuts = {room, 1};
    room[0] = (struct stage_cut){&found->main, plan.step};
    for (int c = 0; c < found->outer_count; c++)
        if (plan.outer >> c & 1)
            room[cuts.count++] = (struct stage_cut){&found->outer[c], 1};
    return cuts;
}

static void offer_plan(const struct nester *n, const struct candidates *found, struct nest_plan plan)
{
    const struct member *members = found->main.members;
    struct stage_cut room[1 + MOST_OUTER_CUTS];
    struct stage_cuts cuts = cuts_of(found, plan, room);
    for (int c = 0; c < cuts.count; c++)
        if (cuts.at[c].stage->count < plan.count)
            return;
    double cycles = cycles_nested(&n->c->options, cuts, plan.count);
    for (int i = 1; i < plan.count; i++)
        cycles -= n->endings[position_in(&n->network, members[i].map->results.at[0])]->offers[0].cost;
    const int64_t facts[] = {plan.count, plan.dim, plan.step, plan.has_uncut, plan.outer};
    uint64_t family = 1;
    for (int i = 0; i < COUNT_OF(facts); i++)
        family = hash_mix(family, (uint64_t)facts[i]);
    offer(n->endings[position_in(&n->network, members[0].map->results.at[0])], family, cycles, &plan);
}

/* Those that give each core a few strips, and thin ones for rows that are long. */
static struct shape steps_to_try(struct context *cx, const struct target *target, const struct member *layer)
{
    int64_t extent = cut_extent(layer);
    int64_t grain = layer->dim == layer->map->axes.count - 1 ? target->vector_bytes : 1;
    struct shape all = {0};
    if (layer->dim == UNCUT) {
        PUSH(cx, all, 1);
        return all;
    }
    for (int per_core = 1; per_core <= MOST_STRIPS_PER_CORE; per_core++)
        PUSH(cx, all, round_up(ceil_div(extent, (int64_t)per_core * target->cores), grain));
    for (int step = 1; step <= target->machine->thin_strip_rows; step += step < 8 ? 1 : 4)
        PUSH(cx, all, round_up(step, grain));
    sort_numbers(all);
    struct shape steps = {0};
    for (int i = all.count - 1; i >= 0; i--)
        if (all.at[i] < extent && (!steps.count || all.at[i] < steps.at[steps.count - 1]))
            PUSH(cx, steps, all.at[i]);
    return steps;
}

static void offer_stage(struct context *cx, const struct nester *n, int last, struct nest_plan plan)
{
    const struct candidates *found = find_candidates(cx, &n->network, last, plan.dim, plan.has_uncut);
    struct shape steps = steps_to_try(cx, &n->c->options.target, &found->main.members[0]);
    bool has_uncut = false;
    for (plan.count = 2; plan.count <= found->main.count; plan.count++) {
        has_uncut = has_uncut || found->main.members[plan.count - 1].dim == UNCUT;
        for (plan.outer = 0; has_uncut == plan.has_uncut && plan.outer < 1U << found->outer_count;
             plan.outer++)
            for (int i = 0; i < steps.count; i++) {
                plan.step = steps.at[i];
                offer_plan(n, found, plan);
            }
    }
}

static void offer_endings(const struct nester *n, int last)
{
    struct context *scratch = open_scratch(n->c->cx);
    const struct member *layer = &n->network.members[last];
    offer(n->endings[last], 0, cycles_alone(&n->c->options.target, layer), &(struct nest_plan){1});
    for (int dim = 0; dim < layer->map->axes.count; dim++)
        for (int has_uncut = 0; has_uncut < 2 && extent_of(layer->map->axes.at[dim]) > 1; has_uncut++)
            offer_stage(scratch, n, last, (struct nest_plan){.dim = dim, .has_uncut = has_uncut});
    offer_stage(scratch, n, last, (struct nest_plan){.dim = UNCUT, .has_uncut = true});
    close_scratch(scratch);
}

static const char *describe_nest(struct context *cx, const void *choice)
{
    const struct nest_plan *plan = choice;
    if (plan->count == 1)
        return "alone";
    if (plan->dim == UNCUT)
        return format(cx, "%d layers in one piece", plan->count);
    return format(cx, "%d layers in strips of %" PRId64 " along %d%s%s", plan->count, plan->step, plan->dim,
                  plan->outer ? format(cx, ", outer cuts %u", plan->outer) : "",
                  plan->has_uncut ? ", some whole" : "");
}

static void run_in_strips(struct compilation *c, struct stage_cuts cuts, struct nest_plan plan)
{
    struct context *cx = c->cx;
    struct stmt *map = cuts.at[0].stage->members[0].map;
    record_stage(c->layers, cuts, plan.count, EXECUTION_STRIPS);
    /* A schedule may join strips into blocks. It would not see what an uncut layer costs each of those. */
    enum role role = plan.has_uncut || has_items(&c->options.target) ? ROLE_GROUP : ROLE_SERIAL;
    struct vars strips = {0};
    struct exprs starts = {0};
    struct exprs origin = zero_indices(cx, map->axes.count);
    for (int i = 0; i < cuts.count; i++) {
        const struct member *layer = &cuts.at[i].stage->members[0];
        struct var *strip = new_axis(cx, "strip", piece_count(cuts.at[i]), role);
        PUSH(cx, strips, strip);
        PUSH(cx, starts, simplify(cx, piece_start(cx, strip, cuts.at[i].step, cut_extent(layer))));
        if (layer->dim != UNCUT)
            origin.at[layer->dim] = starts.at[i];
    }
    struct stmts slices = nest_stage(cx, cuts, starts, plan.count);
    const struct stmt *last = slices.at[--slices.count];
    map->axes = vars_slice(strips, 1, strips.count);
    vars_append(cx, &map->axes, vars_slice(strips, 0, 1));
    vars_append(cx, &map->axes, last->axes);
    map->place = shift_indices(cx, make_vars(cx, last->axes), origin, 1);
    if (!map->place.count)
        map->axes = last->axes;
    stmts_append(cx, &slices, last->body);
    map->body = slices;
    map->values = last->values;
    map->notes.keeps_nests = map->notes.holds_layers = true;
    note_why(cx, &map->notes, REASON_LAYERS_NESTED);
}

static void take_plan(const struct nester *n, int last)
{
    struct context *cx = n->c->cx;
    const struct nest_plan *plan =
        take_choice(n->endings[last], "fusion", n->network.layers.at[last], describe_nest);
    if (plan->count == 1)
        return;
    const struct candidates *found = find_candidates(cx, &n->network, last, plan->dim, plan->has_uncut);
    for (int i = 1; i < plan->count; i++)
        n->endings[position_in(&n->network, found->main.members[i].map->results.at[0])] = NULL;
    struct stage_cut room[1 + MOST_OUTER_CUTS];
    run_in_strips(n->c, cuts_of(found, *plan, room), *plan);
}

void pass_nest_layers(struct compilation *c)
{
    struct context *cx = c->cx;
    struct program *program = c->module.program;
    /* A forced algorithm needs whole layers, and local memory must not be what meets a memory cap. */
    if (c->options.algorithm != ALGORITHM_AUTO || c->layers->cut_to_fit)
        return;
    struct nester n = {c, survey_network(cx, &c->options.target, program)};
    struct stmts layers = n.network.layers;
    n.endings = NEW_ARRAY(cx, struct menu *, layers.count);
    for (int last = 0; last < layers.count; last++)
        if (position_in(&n.network, layers.at[last]->results.at[0]) >= 0) {
            n.endings[last] = menu_for(c, layers.at[last], sizeof(struct nest_plan));
            offer_endings(&n, last);
        }
    for (int last = layers.count - 1; last >= 0; last--)
        if (n.endings[last])
            take_plan(&n, last);
    program->body = live_stmts(cx, program->body, program->outputs);
}
