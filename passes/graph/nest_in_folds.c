/* Strips cut a layer along its results, so they cannot serve a histogram, or a long sum with few results such
 * as a weight gradient. Where such a fold walks through a cheap operand that no cache holds, it computes that
 * operand itself, a slice at a time. A sum becomes a histogram of its slices' sums for that.
 * Needs: the list of layers. */
#include "passes/passes.h"

#include "ir/linear.h"
#include "passes/analysis/readers.h"
#include "passes/rewrite/nest.h"
#include "passes/rewrite/slices.h"
#include "passes/rewrite/split.h"

struct folds {
    struct compilation *c;
    struct table producers;
    struct table readers;
};

/* A slice has `rows` of dimension `dim`, and all of those after it. */
struct feed {
    const struct stmt *producer;
    int dim;
    int64_t rows;
    struct var *axis; /* of the fold, along that dimension */
};

static bool is_cheaper_than_memory(struct context *cx, const struct target *target, struct stmt *map)
{
    enum { PASSES = 3 }; /* a store first fetches its line */
    const struct var *array = map->results.at[0];
    double bytes = (double)array_bytes(array);
    double products = (double)count_macs(cx, one_stmt(cx, map)) / vector_lanes(target, array->type);
    return bytes > target->machine->resident_share * (double)target->shared_cache_bytes &&
           PRICE(target, {[COST_PRODUCT] = products}) <= PRICE(target, {[COST_MEMORY_BYTE] = PASSES * bytes});
}

static int64_t largest_divisor(int64_t number, int64_t most)
{
    while (number % most)
        most--;
    return most;
}

/* False unless the read's first indices are the first axes of `space`, down to slices that fit the cache. */
static bool find_slices(const struct target *target, const struct expr *read, struct vars space,
                        struct feed *feed)
{
    struct shape shape = read->var->shape;
    int64_t bytes = array_bytes(read->var);
    int64_t room = target->local_bytes / 2;
    for (int dim = 0, next = 0; dim < shape.count - 1; dim++) {
        while (next < space.count && extent_of(space.at[next]) == 1)
            next++;
        const struct expr *index = read->args.at[dim];
        if (shape.at[dim] == 1)
            continue;
        if (next >= space.count - 1 || index->kind != EXPR_VAR || index->var != space.at[next++] ||
            extent_of(index->var) != shape.at[dim])
            return false;
        bytes /= shape.at[dim];
        if (bytes <= room) {
            *feed = (struct feed){feed->producer, dim,
                                  largest_divisor(shape.at[dim], min64(shape.at[dim] - 1, room / bytes)),
                                  index->var};
            return true;
        }
    }
    return false;
}

/* NULL if there is none, or several. */
static struct expr *only_read_of(struct context *cx, struct stmt *fold, const struct var *array)
{
    struct expr *found = NULL;
    struct exprs reads = reads_in(cx, fold);
    EACH (expr, read, reads) {
        if (read->var == array && found)
            return NULL;
        found = read->var == array ? read : found;
    }
    return found;
}

/* A histogram takes a copy of an operand that others read too, which leaves them free to nest theirs. */
static bool find_feed(const struct folds *f, struct stmt *fold, struct feed *feed)
{
    struct context *cx = f->c->cx;
    const struct target *target = &f->c->options.target;
    struct exprs reads = reads_in(cx, fold);
    EACH (expr, read, reads) {
        struct stmt *producer = table_get(&f->producers, read->var);
        feed->producer = producer;
        if (producer && !is_constant_stmt(producer) && is_plain_map(producer) &&
            holds_only_reduces(producer) && !vars_has(f->c->module.program->outputs, read->var) &&
            !read_fallback(read) && (fold->kind == STMT_HIST || table_number(&f->readers, read->var) == 1) &&
            only_read_of(cx, fold, read->var) && is_cheaper_than_memory(cx, target, producer) &&
            find_slices(target, read, stmt_space(cx, fold), feed) && vars_has(fold->folded, feed->axis))
            return true;
    }
    return false;
}

/* Splits the fold's axis. Returns the slice, and gives how many of the folded axes count the slices. */
static struct nesting plan_slice(struct context *cx, struct stmt *fold, struct feed feed, int *outer)
{
    const struct var *array = feed.producer->results.at[0];
    struct split split = split_axis(cx, fold, feed.axis, feed.rows);
    *outer = vars_find(fold->folded, split.outer) + 1;
    struct expr *read = only_read_of(cx, fold, array);
    struct exprs origin = zero_indices(cx, array->shape.count);
    struct shape shape = shape_of_axes(cx, feed.producer->axes);
    for (int d = 0; d <= feed.dim; d++) {
        origin.at[d] = substitute(cx, read->args.at[d], split.inner, make_index(cx, 0));
        shape.at[d] = d < feed.dim ? 1 : feed.rows;
    }
    struct rewriter rewriter = new_simplifying_rewriter(cx);
    struct stmt *slice = slice_box(&rewriter, feed.producer, origin, shape);
    return (struct nesting){slice, read,
                            read_results(cx, slice, shift_indices(cx, read_indices(read), origin, -1)).at[0]};
}

/* Leaves `map` its epilogue, and returns the histogram that it then reads. */
static struct stmt *sum_as_histogram(struct context *cx, struct stmt *map, int outer)
{
    struct stmt *sum = map->body.at[0];
    struct vars slices = vars_slice(sum->folded, 0, outer);
    sum->folded = vars_slice(sum->folded, outer, sum->folded.count);
    struct rewriter cloner = new_rewriter(cx);
    struct stmt *part = clone_stmt(
        &cloner, new_map(cx, "part", map->axes, map->body, read_results(cx, sum, (struct exprs){0})));
    struct vars bins = axes_over(cx, part->results.at[0]->shape);
    vars_append(cx, &slices, bins);
    struct stmt *hist = NEW(cx, struct stmt);
    *hist = (struct stmt){STMT_HIST,
                          map->loc,
                          .folded = slices,
                          .combiner = sum->combiner,
                          .place = make_vars(cx, bins),
                          .body = one_stmt(cx, part),
                          .values = read_results(cx, part, make_vars(cx, bins))};
    add_results(cx, hist, map->results.at[0]->name, part->results.at[0]->shape);
    struct rewriter reader = new_rewriter(cx);
    bind_var(&reader, sum->results.at[0], read_results(cx, hist, make_vars(cx, map->axes)).at[0]);
    map->body = (struct stmts){0};
    map->values = rewrite_exprs(&reader, map->values);
    return hist;
}

/* The one sum of a map whose results are enough for vectors, and fit the cache beside a slice. Else NULL. */
static struct stmt *small_sum_of(const struct target *target, const struct stmt *map)
{
    struct stmt *sum = is_plain_map(map) && map->body.count == 1 ? map->body.at[0] : NULL;
    if (!sum || sum->kind != STMT_REDUCE || sum->body.count || sum->start.count || sum->results.count > 1 ||
        !combiner_part_is(sum->combiner, 0, OP_ADD) || sum->results.at[0]->type == TYPE_F16)
        return NULL;
    int64_t points = point_count(map->axes);
    return points >= target->machine->tile_points &&
                   points * scalar_bytes(sum->results.at[0]->type) <= target->local_bytes / 2
               ? sum
               : NULL;
}

static void record_nesting(const struct folds *f, struct feed feed)
{
    struct layer_record *layer = layer_of(f->c->layers, feed.producer);
    layer->is_transient = table_number(&f->readers, feed.producer->results.at[0]) == 1;
    layer->execution = layer->is_transient ? EXECUTION_SLICES : layer->execution;
    layer->recomputed_macs += layer->is_transient ? 0 : layer->macs;
}

static void nest_in_layer(const struct folds *f, struct stmt *layer, struct stmts *before)
{
    struct context *cx = f->c->cx;
    struct stmt *fold = layer->kind == STMT_HIST ? layer : small_sum_of(&f->c->options.target, layer);
    struct feed feed;
    if (!fold || fold->body.count || !find_feed(f, fold, &feed))
        return;
    int outer;
    struct nesting nesting = plan_slice(cx, fold, feed, &outer);
    if (fold == layer) {
        apply_nesting(cx, layer, &nesting);
    } else {
        fold->values = replace_in(cx, fold->values, nesting.replaced, nesting.replacement);
        struct stmt *hist = sum_as_histogram(cx, layer, outer);
        apply_nesting(cx, hist, &nesting);
        PUSH(cx, *before, hist);
    }
    record_nesting(f, feed);
}

void pass_nest_in_folds(struct compilation *c)
{
    struct context *cx = c->cx;
    struct program *program = c->module.program;
    if (!c->options.target.machine->caches_blocks || c->options.algorithm || c->options.max_memory)
        return;
    struct folds folds = {c, find_producers(cx, program), count_readers(cx, program)};
    struct stmts body = {0};
    EACH (stmt, stmt, program->body) {
        if (!is_constant_stmt(stmt))
            nest_in_layer(&folds, stmt, &body);
        PUSH(cx, body, stmt);
    }
    program->body = live_stmts(cx, body, program->outputs);
}
