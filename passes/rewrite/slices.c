#include "passes/rewrite/slices.h"

#include "ir/linear.h"
#include "passes/analysis/readers.h"

/* Each piece is a launch, and a level of the expression that joins them. */
enum { MOST_PIECES = 128 };

struct exprs shift_index(struct context *cx, struct exprs indices, int dim, struct expr *amount)
{
    struct exprs shifted = {0};
    exprs_append(cx, &shifted, indices);
    shifted.at[dim] = simplify(cx, make_binary(cx, OP_ADD, indices.at[dim], amount));
    return shifted;
}

struct exprs zero_indices(struct context *cx, int count)
{
    struct exprs zeros = {0};
    while (zeros.count < count)
        PUSH(cx, zeros, make_index(cx, 0));
    return zeros;
}

struct exprs shift_indices(struct context *cx, struct exprs indices, struct exprs origin, int sign)
{
    for (int d = 0; d < origin.count; d++)
        if (!is_value(origin.at[d], 0))
            indices =
                shift_index(cx, indices, d, sign < 0 ? make_unary(cx, OP_NEG, origin.at[d]) : origin.at[d]);
    return indices;
}

struct stmt *slice_map(struct rewriter *rewriter, const struct stmt *map, int dim, struct expr *origin,
                       int64_t size)
{
    struct exprs corner = zero_indices(rewriter->cx, map->axes.count);
    struct shape shape = shape_of_axes(rewriter->cx, map->axes);
    corner.at[dim] = origin;
    shape.at[dim] = size;
    return slice_box(rewriter, map, corner, shape);
}

struct stmt *slice_box(struct rewriter *rewriter, const struct stmt *map, struct exprs origin,
                       struct shape shape)
{
    struct context *cx = rewriter->cx;
    struct vars axes = {0};
    for (int d = 0; d < map->axes.count; d++)
        PUSH(cx, axes, new_axis(cx, map->axes.at[d]->name, shape.at[d], ROLE_SERIAL));
    bind_vars(rewriter, map->axes, shift_indices(cx, make_vars(cx, axes), origin, 1));
    struct stmts body = clone_stmts(rewriter, map->body);
    struct stmt *slice =
        new_map(cx, map->results.at[0]->name, axes, body, rewrite_exprs(rewriter, map->values));
    slice->loc = map->loc;
    slice->notes = map->notes;
    prune_body(cx, slice);
    return slice;
}

/* The axis that `e` compares with a constant to make its choice, or NULL. */
static const struct var *choosing_axis(const struct expr *e)
{
    const struct expr *test = is_op(e, OP_SELECT) ? e->args.at[0] : NULL;
    bool simple = test && (is_op(test, OP_LT) || is_op(test, OP_GE)) && test->args.at[0]->kind == EXPR_VAR &&
                  test->args.at[1]->kind == EXPR_CONST;
    return simple ? test->args.at[0]->var : NULL;
}

struct stmts pieces_of(struct context *cx, const struct stmt *map, int *dim)
{
    struct stmts pieces = {0};
    if (!is_plain_map(map) || map->body.count)
        return pieces;
    struct exprs nodes = expr_nodes(cx, map->values);
    const struct var *axis = NULL;
    EACH (expr, e, nodes)
        if (choosing_axis(e) && !is_index_math(e->args.at[1]) && !is_index_math(e->args.at[2]))
            axis = choosing_axis(e);
    *dim = vars_find(map->axes, axis);
    if (!axis || *dim < 0)
        return pieces;
    struct shape ends = {0};
    PUSH(cx, ends, extent_of(axis));
    EACH (expr, e, nodes)
        if (choosing_axis(e) == axis)
            PUSH(cx, ends, min64(e->args.at[0]->args.at[1]->value.i, extent_of(axis)));
    sort_numbers(ends);
    for (int64_t i = 0, start = 0; i < ends.count && ends.count <= MOST_PIECES; i++)
        if (ends.at[i] > start) {
            struct rewriter rewriter = new_simplifying_rewriter(cx);
            PUSH(cx, pieces, slice_map(&rewriter, map, *dim, make_index(cx, start), ends.at[i] - start));
            start = ends.at[i];
        }
    return pieces;
}

void join_pieces(struct context *cx, struct stmt *map, int dim, struct stmts pieces)
{
    struct exprs at = make_vars(cx, map->axes);
    struct expr *value = NULL;
    int64_t end = extent_of(map->axes.at[dim]);
    for (int i = pieces.count - 1; i >= 0; i--) {
        struct var *piece = pieces.at[i]->results.at[0];
        int64_t start = end - piece->shape.at[dim];
        struct expr *read = make_read(cx, piece, shift_index(cx, at, dim, make_index(cx, -start)), NULL);
        value = value ? make_select(cx, make_binary_int(cx, OP_LT, at.at[dim], end), read, value) : read;
        end = start;
    }
    map->body = (struct stmts){0};
    map->values = one_expr(cx, value);
}

void write_into(struct context *cx, struct stmt *map, struct var *base, struct var *result, int dim,
                int64_t start)
{
    map->place = shift_index(cx, stmt_destination(cx, map), dim, make_index(cx, start));
    map->kind = base ? STMT_SCATTER : STMT_MAP;
    map->base = base;
    map->results = one_var(cx, result);
}
