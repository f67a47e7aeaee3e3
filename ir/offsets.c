/* Between the indices of an array and its row-major offsets. */
#include "ir/linear.h"

struct expr *flat_offset(struct context *cx, struct shape shape, struct exprs indices)
{
    struct linear sum = {0};
    int64_t stride = 1;
    for (int d = shape.count - 1; d >= 0; d--) {
        linear_add(cx, &sum, indices.at[d], stride);
        stride *= shape.at[d];
    }
    return simplify(cx, linear_expr(cx, sum));
}

struct expr *access_offset(struct context *cx, struct shape shape, struct exprs indices)
{
    struct expr *offset = flat_offset(cx, shape, indices);
    if (!offset->wraps)
        return offset;
    struct exprs bounded = {0};
    for (int d = 0; d < shape.count; d++) {
        int64_t mask = 0;
        while (mask < shape.at[d] - 1)
            mask = 2 * mask + 1;
        struct expr *index = indices.at[d];
        bool is_bounded = is_index_math(index) || interval_within(index->range, (struct interval){0, mask});
        PUSH(cx, bounded, is_bounded ? index : make_binary_int(cx, OP_AND, index, mask));
    }
    return flat_offset(cx, shape, bounded);
}

struct exprs unflatten(struct context *cx, struct shape shape, struct expr *offset)
{
    struct exprs indices = {NEW_ARRAY(cx, struct expr *, shape.count), shape.count};
    int64_t stride = 1;
    for (int d = shape.count - 1; d >= 0; d--) {
        struct expr *quotient = make_binary_int(cx, OP_DIV, offset, stride);
        indices.at[d] = simplify(cx, make_binary_int(cx, OP_MOD, quotient, shape.at[d]));
        stride *= shape.at[d];
    }
    return indices;
}

struct expr *point_number(struct context *cx, struct vars axes)
{
    return flat_offset(cx, shape_of_axes(cx, axes), make_vars(cx, axes));
}

struct exprs numbered_point(struct context *cx, struct vars axes, struct expr *number)
{
    return unflatten(cx, shape_of_axes(cx, axes), number);
}

struct expr *in_bounds(struct context *cx, struct shape shape, struct exprs indices)
{
    struct expr *inside = make_bool(cx, true);
    for (int d = 0; d < shape.count; d++) {
        inside = make_binary(cx, OP_AND, inside, make_binary_int(cx, OP_GE, indices.at[d], 0));
        inside = make_binary(cx, OP_AND, inside, make_binary_int(cx, OP_LT, indices.at[d], shape.at[d]));
    }
    return simplify(cx, inside);
}
