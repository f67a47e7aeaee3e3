#include "lib/ops/sequential/compact.h"

#include "ir/linear.h"
#include "lib/ops/pointwise.h"
#include "lib/ops/sequential/sort.h"
#include "lib/ops/sequential/steps.h"
#include "lib/ops/view.h"

/* For each point of the line `p`, at how many up to and including it `holds`. */
static struct var *running_count(const struct layer *layer, struct grid p, struct expr *holds)
{
    struct context *cx = layer->cx;
    struct exprs values = one_expr(cx, make_convert(cx, TYPE_I32, holds));
    struct stmt scan = {STMT_SCAN, .folded = p.axes, .combiner = builtin_combiner(cx, OP_ADD, values),
                        .values = values};
    return add_statement(layer, scan, shape_of_axes(cx, p.axes));
}

/* A vector as long as the line `p`, which is -1 but for each `value` at its `place`. */
static struct var *scattered(const struct layer *layer, struct grid p, struct expr *place, struct expr *value)
{
    struct context *cx = layer->cx;
    struct var *base = build_fill(layer, shape_of_axes(cx, p.axes), make_index(cx, -1));
    struct stmt scatter = {STMT_SCATTER, .axes = p.axes, .base = base, .place = one_expr(cx, place),
                           .values = one_expr(cx, value)};
    return add_statement(layer, scatter, base->shape);
}

static struct expr *is_true_at(struct context *cx, struct var *input, struct expr *offset)
{
    return make_convert(cx, TYPE_BOOL, make_read(cx, input, unflatten(cx, input->shape, offset), NULL));
}

struct var *build_true_offsets(const struct layer *layer, struct var *input)
{
    struct context *cx = layer->cx;
    struct grid p = GRID(layer, shape_elements(input->shape));
    struct var *counts = running_count(layer, p, is_true_at(cx, input, p.at[0]));
    p = grid_over(layer, counts->shape);
    struct expr *place = make_binary_int(cx, OP_SUB, ELEMENT(cx, counts, p.at[0]), 1);
    place = make_select(cx, is_true_at(cx, input, p.at[0]), place, make_index(cx, -1));
    struct var *offsets = scattered(layer, p, place, p.at[0]);
    offsets->ends_in_filler = true;
    return offsets;
}

struct expr *index_or_filler(struct context *cx, struct expr *offset, struct expr *index)
{
    return make_convert(
        cx, TYPE_I64,
        make_select(cx, make_binary_int(cx, OP_LT, offset, 0), make_index(cx, NO_INDEX), index));
}

struct var *build_nonzero(const struct layer *layer, struct var *input)
{
    struct context *cx = layer->cx;
    struct var *offsets = build_true_offsets(layer, input);
    struct grid p = GRID(layer, max64(1, input->shape.count), offsets->shape.at[0]);
    struct expr *offset = ELEMENT(cx, offsets, p.at[1]);
    struct exprs indices =
        unflatten(cx, input->shape,
                  make_clamp(cx, offset, make_index(cx, 0), make_index(cx, offsets->shape.at[0] - 1)));
    struct expr *index = indices.count ? indices.at[0] : make_index(cx, 0);
    for (int d = 1; d < indices.count; d++)
        index = make_select(cx, make_binary_int(cx, OP_EQ, p.at[0], d), indices.at[d], index);
    return add_map(layer, p.axes, index_or_filler(cx, offset, index));
}

/* The slices at `positions`, with zeros for one that is negative. */
static struct var *taken(const struct layer *layer, struct var *input, struct var *positions, int axis)
{
    struct context *cx = layer->cx;
    struct shape shape = copy_shape(cx, input->shape);
    shape.at[axis] = positions->shape.at[0];
    struct vars axes = result_axes(layer, shape);
    struct exprs source = make_vars(cx, axes);
    source.at[axis] = ELEMENT(cx, positions, source.at[axis]);
    return add_map(layer, axes, make_read(cx, input, source, NULL));
}

struct var *build_compress(const struct layer *layer, struct var *input, struct var *keeps, int axis)
{
    require_types(layer, keeps, ON_BOOL);
    require_rank(layer, keeps, 1, 1);
    struct slice used = {0, 1, min64(keeps->shape.at[0], input->shape.at[axis])};
    return taken(layer, input, build_true_offsets(layer, build_slice(layer, keeps, &used)), axis);
}

static struct expr *slice_element(struct context *cx, struct var *input, int axis, struct expr *slice,
                                  struct expr *offset)
{
    struct shape shape = copy_shape(cx, input->shape);
    shape.at[axis] = 1;
    struct exprs at = unflatten(cx, shape, offset);
    at.at[axis] = slice;
    struct expr *element = make_read(cx, input, at, NULL);
    return element->type == TYPE_BOOL ? make_convert(cx, TYPE_I32, element) : element;
}

/* A number for each slice, in the order of the slices as words: how many others are less. */
static struct var *keys_of_slices(const struct layer *layer, struct var *input, int axis)
{
    struct context *cx = layer->cx;
    int64_t size = shape_elements(input->shape) / input->shape.at[axis];
    struct grid own = GRID(layer, input->shape.at[axis]);
    if (size == 1)
        return add_map(layer, own.axes, slice_element(cx, input, axis, own.at[0], make_index(cx, 0)));
    struct grid other = GRID(layer, input->shape.at[axis]);
    struct grid p = GRID(layer, size);
    struct expr *a = slice_element(cx, input, axis, other.at[0], p.at[0]);
    struct expr *b = slice_element(cx, input, axis, own.at[0], p.at[0]);
    /* The first difference decides, so it gets the largest weight. */
    struct expr *weight = make_binary(cx, OP_SUB, make_index(cx, size), p.at[0]);
    struct exprs weights = {0};
    PUSH(cx, weights, make_select(cx, make_binary(cx, OP_LT, a, b), weight, make_index(cx, 0)));
    PUSH(cx, weights, make_select(cx, make_binary(cx, OP_GT, a, b), weight, make_index(cx, 0)));
    struct stmt *first =
        new_reduce(cx, "first", p.axes, builtin_combiner(cx, OP_MAX, weights), (struct stmts){0}, weights);
    struct exprs found = read_results(cx, first, (struct exprs){0});
    struct stmts body = {0};
    struct expr *less =
        add_fold(cx, &body, OP_ADD, other.axes,
                 make_convert(cx, TYPE_I32, make_binary(cx, OP_GT, found.at[0], found.at[1])));
    body.at[0]->body = one_stmt(cx, first);
    return add_nest(layer, own.axes, body, less);
}

/* For each slice, the position of the first that equals it. */
static struct var *first_equals(const struct layer *layer, struct ranking sorted)
{
    struct context *cx = layer->cx;
    struct grid p = grid_over(layer, sorted.values->shape);
    struct expr *differs = make_binary(cx, OP_NE, ELEMENT(cx, sorted.values, p.at[0]),
                                       ELEMENT(cx, sorted.values, make_binary_int(cx, OP_SUB, p.at[0], 1)));
    struct exprs start = one_expr(cx, make_select(cx, differs, p.at[0], make_index(cx, 0)));
    struct stmt scan = {STMT_SCAN, .folded = p.axes, .combiner = builtin_combiner(cx, OP_MAX, start),
                        .values = start};
    struct var *starts = add_statement(layer, scan, sorted.values->shape);
    p = grid_over(layer, starts->shape);
    return scattered(layer, p, ELEMENT(cx, sorted.positions, p.at[0]),
                     ELEMENT(cx, sorted.positions, ELEMENT(cx, starts, p.at[0])));
}

/* The slices that are the first of their kind, in the order of `order` if that is given. Then -1. */
static struct var *first_of_each(const struct layer *layer, struct var *equals, struct var *order)
{
    struct context *cx = layer->cx;
    struct grid p = grid_over(layer, equals->shape);
    struct expr *slice = order ? ELEMENT(cx, order, p.at[0]) : p.at[0];
    struct var *offsets = build_true_offsets(
        layer, add_map(layer, p.axes, make_binary(cx, OP_EQ, ELEMENT(cx, equals, slice), slice)));
    if (!order)
        return offsets;
    p = grid_over(layer, equals->shape);
    return add_map(layer, p.axes,
                   make_read(cx, order, EXPRS(ELEMENT(cx, offsets, p.at[0])), make_index(cx, -1)));
}

static struct var *counts_of(const struct layer *layer, struct var *inverse)
{
    struct context *cx = layer->cx;
    struct grid p = grid_over(layer, inverse->shape);
    struct exprs one = one_expr(cx, make_index(cx, 1));
    struct stmt hist = {STMT_HIST, .folded = p.axes, .combiner = builtin_combiner(cx, OP_ADD, one),
                        .place = one_expr(cx, ELEMENT(cx, inverse, p.at[0])), .values = one};
    return add_statement(layer, hist, inverse->shape);
}

struct distinct build_distinct(const struct layer *layer, struct var *input, int axis, bool rising)
{
    struct context *cx = layer->cx;
    require_result_shape(layer, input->shape);
    struct ranking sorted =
        build_top(layer, keys_of_slices(layer, input, axis), 0, input->shape.at[axis], false);
    struct var *equals = first_equals(layer, sorted);
    struct var *firsts = first_of_each(layer, equals, rising ? sorted.positions : NULL);
    struct grid p = grid_over(layer, firsts->shape);
    struct var *numbers = scattered(layer, p, ELEMENT(cx, firsts, p.at[0]), p.at[0]);
    struct var *inverse = taken(layer, numbers, equals, 0);
    struct point point = begin_point(layer, ARRAYS(firsts));
    struct distinct distinct = {taken(layer, input, firsts, axis)};
    distinct.firsts = add_map(layer, point.axes, index_or_filler(cx, point.operands[0], point.operands[0]));
    distinct.inverse = build_cast(layer, inverse, TYPE_I64);
    /* The filler's counts are 0 anyway; the test shows that they have the length of `firsts`. */
    point = begin_point(layer, ARRAYS(firsts, counts_of(layer, inverse)));
    struct expr *count = make_select(cx, make_binary_int(cx, OP_GE, point.operands[0], 0), point.operands[1],
                                     make_index(cx, 0));
    distinct.counts = add_map(layer, point.axes, make_convert(cx, TYPE_I64, count));
    return distinct;
}
