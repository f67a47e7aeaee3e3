#include "lib/ops/indexing/moves.h"

#include "lib/ops/pointwise.h"

struct var *build_gather_from(const struct layer *layer, struct var *data, struct places places)
{
    return add_map(layer, places.axes, make_read(layer->cx, data, places.at, NULL));
}

/* The `values` that reach each element of `shape`, combined by `op`. */
static struct stmt histogram(struct context *cx, struct places places, enum opcode op, struct exprs values)
{
    return (struct stmt){STMT_HIST, .folded = places.axes, .combiner = builtin_combiner(cx, op, values),
                         .place = places.at, .values = values};
}

static struct var *scatter_mean(const struct layer *layer, struct var *base, struct places places,
                                struct expr *update)
{
    struct context *cx = layer->cx;
    require_types(layer, base, ON_NUMBER);
    enum scalar type = is_float(base->type) ? update->type : TYPE_I64;
    struct exprs values = one_expr(cx, make_convert(cx, type, update));
    PUSH(cx, values, make_index(cx, 1));
    struct var *sums = add_statement(layer, histogram(cx, places, OP_ADD, values), base->shape);
    struct var *counts = layer->program->body.at[layer->program->body.count - 1]->results.at[1];
    struct point point = begin_point(layer, ARRAYS(base, sums, counts));
    struct expr *sum = make_binary(cx, OP_ADD, make_convert(cx, type, point.operands[0]), point.operands[1]);
    struct expr *count = make_convert(cx, type, make_binary_int(cx, OP_ADD, point.operands[2], 1));
    return end_point(layer, point, make_binary(cx, OP_DIV, sum, count));
}

static enum opcode combining(enum scatter_mode mode, enum scalar type)
{
    if (type == TYPE_BOOL)
        return mode == SCATTER_ADD || mode == SCATTER_MAX ? OP_OR : OP_AND;
    return mode == SCATTER_ADD   ? OP_ADD
           : mode == SCATTER_MUL ? OP_MUL
           : mode == SCATTER_MIN ? OP_MINIMUM
                                 : OP_MAXIMUM;
}

struct var *build_scatter_to(const struct layer *layer, struct var *base, struct places places,
                             struct var *updates, enum scatter_mode mode)
{
    struct context *cx = layer->cx;
    require_same_type(layer, base, updates);
    require_rank(layer, base, 1, MAX_RANK);
    require_shape(layer, "the update", updates, shape_of_axes(cx, places.axes));
    struct expr *update = read_broadcast(cx, updates, make_vars(cx, places.axes));
    if (mode == SCATTER_REPLACE)
        return add_statement(layer,
                             (struct stmt){STMT_SCATTER, .axes = places.axes, .base = base,
                                           .place = places.at, .values = one_expr(cx, update)},
                             base->shape);
    if (mode == SCATTER_MEAN)
        return scatter_mean(layer, base, places, widened(cx, update));
    enum opcode op = combining(mode, base->type);
    struct var *combined =
        add_statement(layer, histogram(cx, places, op, one_expr(cx, widened(cx, update))), base->shape);
    struct point point = begin_point(layer, ARRAYS(base, combined));
    return end_point(layer, point, make_binary(cx, op, point.operands[0], point.operands[1]));
}
