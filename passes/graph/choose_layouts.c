/* Stores each intermediate with its channels last, so that a vector of them is one load or store in every
 * layer. The channels are the dimension that moves with a layer's weights; layers without weights pass that
 * on from what they read. Inputs and outputs keep the caller's layout. Needs: views inlined. */
#include "passes/passes.h"

#include "ir/linear.h"
#include "passes/analysis/readers.h"

/* Fewer would not fill a vector, and the positions can. */
enum { LEAST_CHANNELS = 4 };

struct chooser {
    struct context *cx;
    const struct program *program;
    struct table readers;
    struct table channels; /* an array's dimension, plus one */
    struct table fixed;    /* arrays whose layout cannot change */
    struct table moved;    /* the array that replaces one */
};

static int channel_dim(const struct chooser *c, const struct var *array)
{
    return (int)table_number(&c->channels, array) - 1;
}

static void propose(struct chooser *c, const struct var *array, int dim)
{
    if (dim >= 0 && channel_dim(c, array) < 0)
        table_add(&c->channels, array, dim + 1);
}

/* The one index that moves only with variables that `guide` uses, or -1. */
static int index_following(struct exprs indices, const struct expr *guide)
{
    int found = -1;
    for (int d = 0; d < indices.count; d++) {
        bool follows = indices.at[d]->uses.count;
        EACH (var, var, indices.at[d]->uses)
            follows = follows && expr_uses(guide, var);
        if (follows && found >= 0)
            return -1;
        found = follows ? d : found;
    }
    return found;
}

/* A constant if there is one, else a parameter beside a computed operand. NULL if neither. */
static const struct expr *weights_among(const struct chooser *c, struct exprs reads)
{
    const struct expr *weights = NULL;
    int params = 0;
    EACH (expr, read, reads)
        if (read->var->constant &&
            (!weights || shape_elements(read->var->shape) > shape_elements(weights->var->shape)))
            weights = read;
    if (weights)
        return weights;
    EACH (expr, read, reads)
        if (vars_has(c->program->params, read->var)) {
            weights = read;
            params++;
        }
    return params == 1 && reads.count > 1 ? weights : NULL;
}

static void learn_from_weights(struct chooser *c, struct stmt *map, struct stmt *reduce)
{
    struct exprs reads = reads_in(c->cx, reduce);
    const struct expr *weights = weights_among(c, reads);
    if (!weights)
        return;
    propose(c, map->results.at[0], index_following(make_vars(c->cx, map->axes), weights));
    EACH (expr, read, reads)
        if (read != weights && !read->var->constant)
            propose(c, read->var, index_following(read_indices(read), weights));
}

/* A product of two computed arrays has no weights. Its lanes lie along its last axis, so the factor that
 * moves with those should have them last. Its producer is asked to store it so, unless others read it too. */
static void learn_from_product(struct chooser *c, struct stmt *map, struct stmt *reduce)
{
    struct exprs reads = reads_in(c->cx, reduce);
    if (reads.count != 2 || !map->axes.count || !is_product(reduce->values.at[0]) || weights_among(c, reads))
        return;
    struct var *lanes = map->axes.at[map->axes.count - 1];
    int side = expr_uses(reads.at[1], lanes);
    bool is_reused = false;
    EACH (var, axis, map->axes)
        is_reused = is_reused || (extent_of(axis) >= LEAST_CHANNELS && !expr_uses(reads.at[side], axis));
    if (!is_reused || extent_of(lanes) < LEAST_CHANNELS || expr_uses(reads.at[!side], lanes))
        return;
    propose(c, map->results.at[0], map->axes.count - 1);
    if (table_number(&c->readers, reads.at[side]->var) == 1)
        propose(c, reads.at[side]->var,
                index_following(read_indices(reads.at[side]), make_var(c->cx, lanes)));
}

/* The axis that moves with `index`, unless it only counts groups of channels, such as heads. Else -1. */
static int axis_along_channels(struct context *cx, const struct stmt *map, struct expr *index)
{
    int dim = index_following(make_vars(cx, map->axes), index);
    int64_t stride;
    bool counts_groups = dim >= 0 && index->uses.count > 1 &&
                         stride_along(cx, index, map->axes.at[dim], &stride) && stride >= LEAST_CHANNELS;
    return counts_groups ? -1 : dim;
}

/* Carries what is known between a map's result and what it reads, in either direction. */
static void pass_on(struct chooser *c, struct stmt *map)
{
    struct exprs axes = make_vars(c->cx, map->axes);
    struct exprs reads = reads_in(c->cx, map);
    struct var *result = map->results.at[0];
    EACH (expr, read, reads)
        if (channel_dim(c, read->var) >= 0)
            propose(c, result, axis_along_channels(c->cx, map, read->args.at[channel_dim(c, read->var)]));
    EACH (expr, read, reads)
        if (channel_dim(c, result) >= 0 && !read->var->constant)
            propose(c, read->var, index_following(read_indices(read), axes.at[channel_dim(c, result)]));
}

/* Where position `at` of `count` comes from, once `dim` has moved to the end. */
static int source_of(int at, int dim, int count)
{
    return at == count - 1 ? dim : at + (at >= dim);
}

static struct expr *move_read(struct rewriter *rewriter, struct expr *e)
{
    const struct chooser *c = rewriter->data;
    struct context *cx = c->cx;
    struct var *array = e->kind == EXPR_READ ? table_get(&c->moved, e->var) : NULL;
    if (!array)
        return e;
    struct exprs indices = {0};
    for (int d = 0; d < array->shape.count; d++)
        PUSH(cx, indices, e->args.at[source_of(d, channel_dim(c, e->var), array->shape.count)]);
    return make_read(cx, array, indices, read_fallback(e));
}

static void move_result(struct chooser *c, struct stmt *map)
{
    struct context *cx = c->cx;
    struct var *result = map->results.at[0];
    int dim = channel_dim(c, result);
    if (dim < 0 || dim == map->axes.count - 1 || result->shape.at[dim] < LEAST_CHANNELS ||
        table_number(&c->fixed, result) || !holds_only_reduces(map))
        return;
    struct vars axes = {0};
    for (int d = 0; d < map->axes.count; d++)
        PUSH(cx, axes, map->axes.at[source_of(d, dim, map->axes.count)]);
    map->axes = axes;
    map->results = (struct vars){0};
    add_results(cx, map, result->name, shape_of_axes(cx, map->axes));
    table_put(&c->moved, result, map->results.at[0]);
}

void pass_choose_layouts(struct compilation *compilation)
{
    struct context *cx = compilation->cx;
    const struct program *program = compilation->module.program;
    struct chooser c = {cx, program, count_readers(cx, program), {cx}, {cx}, {cx}};
    EACH (var, output, program->outputs)
        table_visit(&c.fixed, output);
    struct stmts all = all_stmts(cx, program->body);
    EACH (stmt, stmt, all)
        if (stmt->base)
            table_visit(&c.fixed, stmt->base);

    struct stmts maps = {0};
    EACH (stmt, stmt, program->body)
        if (is_plain_map(stmt))
            PUSH(cx, maps, stmt);
    EACH (stmt, map, maps)
        EACH (stmt, inner, map->body)
            if (inner->kind == STMT_REDUCE)
                learn_from_product(&c, map, inner);
    EACH (stmt, map, maps)
        EACH (stmt, inner, map->body)
            if (inner->kind == STMT_REDUCE)
                learn_from_weights(&c, map, inner);
    EACH (stmt, map, maps)
        pass_on(&c, map);
    for (int i = maps.count - 1; i >= 0; i--)
        pass_on(&c, maps.at[i]);

    EACH (stmt, map, maps)
        move_result(&c, map);
    struct rewriter rewriter = new_visitor(cx, move_read, &c);
    EACH (stmt, stmt, program->body)
        rewrite_stmt(&rewriter, stmt);
}
