#include "passes/graph/nest_stages.h"

#include "passes/analysis/layers.h"
#include "passes/rewrite/slices.h"

static bool is_window(const struct expr *index, struct vars axes, struct vars folded)
{
    return expr_uses_any(index, axes) && expr_uses_any(index, folded) &&
           (!is_index_math(index) || point_count(index->uses) > index->range.hi - index->range.lo + 1);
}

/* A dense window gains more from an algorithm of its own, which takes only a whole launch. Such a layer uses
 * each element of a window for many results. */
static bool prefers_own_launch(struct context *cx, const struct member *member)
{
    struct vars folded = {0};
    EACH (stmt, sum, member->map->body)
        vars_append(cx, &folded, sum->folded);
    EACH (expr, read, member->reads) {
        bool is_shared = false;
        EACH (var, axis, member->map->axes)
            is_shared = is_shared || (extent_of(axis) > 1 && !expr_uses(read, axis));
        EACH (expr, index, read->args)
            if (is_shared && is_window(index, member->map->axes, folded))
                return true;
    }
    return false;
}

/* `write-through` makes one cost nothing. */
static bool is_concatenation(struct context *cx, const struct stmt *map)
{
    struct context *scratch = open_scratch(cx);
    int dim;
    bool has_pieces = pieces_of(scratch, map, &dim).count;
    close_scratch(scratch);
    return has_pieces;
}

static int epilogue_instructions(struct context *cx, const struct machine *m, const struct stmt *map)
{
    int instructions = 0;
    struct exprs nodes = expr_nodes(cx, map->values);
    EACH (expr, e, nodes)
        if (e->kind == EXPR_APPLY && !is_index_math(e))
            instructions +=
                is_approximated(e->op) || e->op == OP_DIV || e->op == OP_SQRT ? m->function_instructions : 1;
    return instructions;
}

struct network survey_network(struct context *cx, const struct target *target, const struct program *program)
{
    struct network network = {layers_of(cx, program), count_readers(cx, program), {cx}};
    network.most_tiled = target->machine->most_tiled_layers;
    network.members = NEW_ARRAY(cx, struct member, network.layers.count);
    for (int i = 0; i < network.layers.count; i++) {
        struct stmt *layer = network.layers.at[i];
        if (!can_be_member(layer) || is_concatenation(cx, layer))
            continue;
        network.members[i] = new_member(cx, layer);
        network.members[i].epilogue = epilogue_instructions(cx, target->machine, layer);
        if (!prefers_own_launch(cx, &network.members[i]))
            table_add(&network.positions, layer->results.at[0], i + 1);
    }
    return network;
}

int position_in(const struct network *network, const struct var *array)
{
    return (int)table_number(&network->positions, array) - 1;
}

static bool reuses_operands(const struct member *member)
{
    EACH (expr, read, member->reads)
        if (shape_elements(read->var->shape) >= member->macs)
            return false;
    return member->macs;
}

/* Strips share their code, so all that read a member must move along it as one. */
static bool is_read_in_step(const struct stage *stage, const struct member *member)
{
    struct reach first = member->reaches.at[0];
    for (int r = 1; r < member->reaches.count; r++) {
        struct reach reach = member->reaches.at[r];
        if (reach.scale != first.scale ||
            stage->members[reach.reader].frame != stage->members[first.reader].frame)
            return false;
    }
    return true;
}

/* The member as the stage would cut it. */
static struct member as_cut_by(struct context *cx, const struct stage *stage, struct member uncut)
{
    struct member member = uncut;
    return carry_cut(cx, stage, &member) && is_read_in_step(stage, &member) ? member : uncut;
}

static int latest_read_before(const struct network *network, const struct stage *stage, int end)
{
    int latest = -1;
    for (int i = 0; i < stage->count; i++)
        EACH (expr, read, stage->members[i].reads)
            if (position_in(network, read->var) < end)
                latest = (int)max64(latest, position_in(network, read->var));
    return latest;
}

static void begin_stage(struct stage *stage, struct member last, int dim)
{
    last.dim = dim;
    stage->members[0] = last;
    stage->count = 1;
}

/* Later layers come first, so each joins after all its readers. */
static void gather(struct context *cx, const struct network *network, int last, bool takes_uncut,
                   struct stage *stage)
{
    int tiled = reuses_operands(&stage->members[0]);
    for (int at = latest_read_before(network, stage, last); at >= 0 && stage->count < MOST_MEMBERS;
         at = latest_read_before(network, stage, at)) {
        bool is_tiled = reuses_operands(&network->members[at]);
        if (tiled + is_tiled > network->most_tiled ||
            !holds_all_readers(stage, &network->readers, network->layers.at[at]))
            continue;
        struct member member = as_cut_by(cx, stage, network->members[at]);
        if (member.dim == UNCUT && !takes_uncut)
            continue;
        stage->members[stage->count++] = member;
        tiled += is_tiled;
    }
}

static bool has_halo(const struct member *member)
{
    for (int r = 0; r < member->reaches.count; r++) {
        struct reach reach = member->reaches.at[r];
        if (reach.offsets.lo < 0 || reach.offsets.hi >= reach.scale)
            return true;
    }
    return false;
}

static bool is_cut_along(const struct candidates *found, int i, int dim)
{
    for (int c = 0; c < found->outer_count; c++)
        if (i < found->outer[c].count && found->outer[c].members[i].dim == dim)
            return true;
    return found->main.members[i].dim == dim;
}

static void add_outer_cut(struct context *cx, const struct network *network, int dim,
                          struct candidates *found)
{
    struct stage *stage = &found->outer[found->outer_count];
    for (int i = 0; i < found->main.count; i++) {
        struct member member =
            network->members[position_in(network, found->main.members[i].map->results.at[0])];
        if (!i) {
            begin_stage(stage, member, dim);
            continue;
        }
        member = as_cut_by(cx, stage, member);
        if (member.dim != UNCUT && (has_halo(&member) || is_cut_along(found, i, member.dim)))
            break;
        stage->members[stage->count++] = member;
    }
    found->outer_count += stage->count > 1 && stage->members[1].dim != UNCUT;
}

const struct candidates *find_candidates(struct context *cx, const struct network *network, int last, int dim,
                                         bool takes_uncut)
{
    struct candidates *found = NEW(cx, struct candidates);
    begin_stage(&found->main, network->members[last], dim);
    gather(cx, network, last, takes_uncut, &found->main);
    /* The last axis is left whole, for the lanes. */
    struct vars axes = network->layers.at[last]->axes;
    for (int d = 0; dim != UNCUT && d < axes.count - 1 && found->outer_count < MOST_OUTER_CUTS; d++)
        if (d != dim && extent_of(axes.at[d]) > 1)
            add_outer_cut(cx, network, d, found);
    return found;
}
