/* Under a memory cap, runs some layers in patches and some in place, so that the arrays that are live at
 * any one time fit. It takes the cheapest way that does, or else the leanest.
 * Needs: fused layers. Gives: the list of layers; each patch of a layer as an ordinary map, and the patches
 * of a stage's last layer joined by a concatenation, which `write-through` removes. */
#include "passes/passes.h"

#include "passes/rewrite/nest.h"
#include "passes/rewrite/slices.h"

#include <math.h>

enum { MOST_PATCHES = 16, CHANNEL_GRAIN = 8 /* a long last dimension is cut at whole vectors */ };

/* A way to run the `count` layers that end with `last`. */
struct way {
    int last;
    int count;
    const struct stage *stage; /* NULL for one whole layer */
    int64_t step;              /* of the cuts in the last layer */
    struct var *overwritten;   /* the input that the result replaces, if in place */
    int64_t bytes;
    double cycles;
};

struct planner {
    struct context *cx;
    const struct target *target;
    const struct program *program;
    struct layers *record;
    struct stmts layers;
    struct table readers;
    struct table last_use; /* of each array in the arena, plus one */
    int64_t *live_before;  /* each layer */
    struct {
        LIST_OF(struct way);
    } ways; /* in order of their last layer */
};

static int64_t kept_bytes(const struct planner *p, const struct stmt *layer)
{
    int64_t bytes = 0;
    EACH (var, result, layer->results)
        bytes += table_number(&p->last_use, result) ? arena_bytes_for(array_bytes(result)) : 0;
    return bytes;
}

static void find_lifetimes(struct planner *p)
{
    struct context *cx = p->cx;
    struct table produced = find_producers(cx, p->program);
    int64_t *freed = NEW_ARRAY(cx, int64_t, p->layers.count);
    for (int i = p->layers.count - 1; i >= 0; i--) {
        struct vars used = free_vars(cx, p->layers.at[i]);
        EACH (var, array, used)
            if (table_get(&produced, array) && !array->constant && !vars_has(p->program->outputs, array) &&
                !table_number(&p->last_use, array)) {
                table_add(&p->last_use, array, i + 1);
                freed[i] += arena_bytes_for(array_bytes(array));
            }
    }
    p->live_before = NEW_ARRAY(cx, int64_t, p->layers.count + 1);
    for (int i = 0; i < p->layers.count; i++)
        p->live_before[i + 1] = p->live_before[i] + kept_bytes(p, p->layers.at[i]) - freed[i];
}

static double launches_cycles(const struct planner *p, int64_t launches, int64_t macs)
{
    double vectors = (double)macs / arithmetic_lanes(p->target, TYPE_F32, MAX_LANES);
    return PRICE(p->target, {[COST_LAUNCH] = (double)launches, [COST_PRODUCT] = vectors});
}

/* The most that the patch holds at once. The last layer writes straight into its whole result. */
static int64_t patch_bytes(const struct way *way, const struct interval *regions)
{
    int64_t freed[MOST_MEMBERS] = {0};
    int64_t live = 0;
    int64_t most = 0;
    for (int i = way->count - 1; i > 0; i--) {
        const struct member *member = &way->stage->members[i];
        int64_t bytes =
            arena_bytes_for(share_of(member, regions[i], array_bytes(member->map->results.at[0])));
        freed[member->reaches.at[0].reader] += bytes;
        live += bytes;
        most = max64(most, live);
        live -= freed[i];
    }
    return most;
}

static void add_patched_way(struct planner *p, struct way way)
{
    const struct member *members = way.stage->members;
    for (int64_t start = 0; start < cut_extent(&members[0]); start += way.step) {
        struct interval regions[MOST_MEMBERS];
        find_regions(way.stage, way.count, start, way.step, true, regions);
        way.bytes = max64(way.bytes, patch_bytes(&way, regions));
        for (int i = 0; i < way.count; i++)
            way.cycles += launches_cycles(p, 1, share_of(&members[i], regions[i], members[i].macs));
    }
    way.bytes += p->live_before[way.last - way.count + 1] + kept_bytes(p, members[0].map);
    PUSH(p->cx, p->ways, way);
}

/* Whether each point of the cut dimension reads only its own slice of `array`, as a depthwise layer does. */
static bool reads_own_slice(const struct member *layer, const struct var *array)
{
    EACH (expr, read, layer->reads) {
        const struct expr *index = read->var == array ? read->args.at[layer->dim] : NULL;
        if (index && (index->kind != EXPR_VAR || index->var != layer->map->axes.at[layer->dim]))
            return false;
    }
    return true;
}

static void add_way_in_place(struct planner *p, struct way way)
{
    const struct member *layer = &way.stage->members[0];
    const struct var *result = layer->map->results.at[0];
    EACH (expr, read, layer->reads)
        if (table_number(&p->last_use, read->var) == way.last + 1 && read->type == result->type &&
            shapes_equal(read->var->shape, result->shape) && reads_own_slice(layer, read->var))
            way.overwritten = read->var;
    if (!way.overwritten || !kept_bytes(p, layer->map))
        return;
    int64_t side = share_of(layer, (struct interval){1, way.step}, array_bytes(result));
    way.bytes = p->live_before[way.last] + arena_bytes_for(side);
    way.cycles = launches_cycles(p, 2 * ceil_div(cut_extent(layer), way.step), layer->macs);
    PUSH(p->cx, p->ways, way);
}

static void add_ways_through(struct planner *p, int last, const struct stage *stage)
{
    const struct member *layer = &stage->members[0];
    int64_t extent = cut_extent(layer);
    int64_t grain = layer->dim == layer->map->axes.count - 1 && extent > CHANNEL_GRAIN ? CHANNEL_GRAIN : 1;
    int64_t tried = extent;
    for (int patches = 2; patches <= MOST_PATCHES; patches++) {
        int64_t step = round_up(ceil_div(extent, patches), grain);
        if (step >= tried)
            continue;
        tried = step;
        add_way_in_place(p, (struct way){last, 1, stage, step});
        for (int count = 2; count <= stage->count; count++)
            add_patched_way(p, (struct way){last, count, stage, step});
    }
}

static void add_ways(struct planner *p, int last)
{
    struct stmt *layer = p->layers.at[last];
    PUSH(p->cx, p->ways,
         (struct way){last, 1, .bytes = p->live_before[last] + kept_bytes(p, layer),
                      .cycles = launches_cycles(p, 1, count_macs(p->cx, one_stmt(p->cx, layer)))});
    for (int dim = 0; dim < layer->axes.count; dim++) {
        struct stage stage = find_stage(p->cx, p->layers, &p->readers, last, dim);
        if (stage.count)
            add_ways_through(p, last, arena_copy(p->cx, &stage, 1, sizeof stage));
    }
}

/* For each number of leading layers, the way that ends their best plan: the leanest if `budget` is 0, else
 * the cheapest within it. */
static const struct way **search(const struct planner *p, int64_t budget, double *best)
{
    const struct way **ends = NEW_ARRAY(p->cx, const struct way *, p->layers.count + 1);
    double *scores = NEW_ARRAY(p->cx, double, p->layers.count + 1);
    for (int i = 0; i < p->ways.count; i++) {
        const struct way *way = &p->ways.at[i];
        int end = way->last + 1;
        int start = end - way->count;
        if ((start && !ends[start]) || (budget && way->bytes > budget))
            continue;
        double score = budget ? scores[start] + way->cycles : fmax(scores[start], (double)way->bytes);
        if (!ends[end] || score < scores[end]) {
            ends[end] = way;
            scores[end] = score;
        }
    }
    *best = scores[p->layers.count];
    return ends;
}

static struct stage_cuts cuts_of(struct context *cx, const struct way *way)
{
    struct stage_cuts cuts = {0};
    PUSH(cx, cuts, (struct stage_cut){way->stage, way->step});
    return cuts;
}

static void run_in_patches(const struct planner *p, const struct way *way, struct stmts *out)
{
    struct context *cx = p->cx;
    const struct member *members = way->stage->members;
    struct stmts pieces = {0};
    for (int64_t start = 0; start < cut_extent(&members[0]); start += way->step) {
        stmts_append(cx, out,
                     nest_stage(cx, cuts_of(cx, way), one_expr(cx, make_index(cx, start)), way->count));
        PUSH(cx, pieces, out->at[out->count - 1]);
    }
    record_stage(p->record, cuts_of(cx, way), way->count, EXECUTION_PATCHES);
    join_pieces(cx, members[0].map, members[0].dim, pieces);
    PUSH(cx, *out, members[0].map);
}

/* Each slice goes to a side buffer, and from there over the slice of the input that it was made from. */
static void run_in_place(const struct planner *p, const struct way *way, struct stmts *out)
{
    struct context *cx = p->cx;
    const struct member *layer = &way->stage->members[0];
    struct var *result = layer->map->results.at[0];
    struct var *current = way->overwritten;
    int64_t extent = cut_extent(layer);
    for (int64_t start = 0; start < extent; start += way->step) {
        struct rewriter rewriter = new_simplifying_rewriter(cx);
        bind_array(&rewriter, way->overwritten, current);
        struct stmt *side = slice_map(&rewriter, layer->map, layer->dim, make_index(cx, start),
                                      min64(way->step, extent - start));
        struct stmt *back = new_copy(cx, result->name, side->results.at[0]);
        back->notes.layer = layer->map->notes.layer;
        struct var *next = start + way->step < extent ? copy_var(cx, result) : result;
        write_into(cx, back, current, next, layer->dim, start);
        PUSH(cx, *out, side);
        PUSH(cx, *out, back);
        current = next;
    }
    record_stage(p->record, cuts_of(cx, way), 1, EXECUTION_IN_PLACE);
}

void pass_patch_layers(struct compilation *c)
{
    struct context *cx = c->cx;
    struct program *program = c->module.program;
    c->layers = record_layers(cx, program);
    if (!c->options.max_memory)
        return;
    struct planner p = {
        cx, &c->options.target, program, c->layers, layers_of(cx, program), count_readers(cx, program), {cx}};
    find_lifetimes(&p);
    for (int last = 0; last < p.layers.count; last++)
        add_ways(&p, last);
    double least;
    double cycles;
    search(&p, 0, &least);
    const struct way **ends = search(&p, max64((int64_t)least, c->options.max_memory), &cycles);

    const struct way **starts = NEW_ARRAY(cx, const struct way *, p.layers.count);
    for (int end = p.layers.count; end; end -= ends[end]->count)
        starts[end - ends[end]->count] = ends[end];
    struct stmts body = {0};
    EACH (stmt, stmt, program->body)
        if (is_constant_stmt(stmt))
            PUSH(cx, body, stmt);
    for (int start = 0; start < p.layers.count; start += starts[start]->count) {
        const struct way *way = starts[start];
        c->layers->planned_bytes = max64(c->layers->planned_bytes, way->bytes);
        c->layers->cut_to_fit = c->layers->cut_to_fit || way->stage;
        if (way->overwritten)
            run_in_place(&p, way, &body);
        else if (way->stage)
            run_in_patches(&p, way, &body);
        else
            PUSH(cx, body, p.layers.at[start]);
    }
    program->body = body;
}
