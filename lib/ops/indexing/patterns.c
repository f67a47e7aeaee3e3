#include "lib/ops/indexing/patterns.h"

#include <math.h>

int64_t range_length(const struct layer *layer, enum scalar type, union number start, union number limit,
                     union number step)
{
    const int64_t too_many = MAX_ELEMENTS + 1;
    if (is_float(type) ? step.f == 0 : !step.i)
        refuse_layer(layer, "a step of 0");
    if (is_float(type)) {
        double steps = ceil(round_float(working_type(type), limit.f - start.f) / step.f);
        if (isnan(steps))
            refuse_layer(layer, "the length from %g to %g in steps of %g is not a number", start.f, limit.f,
                         step.f);
        return (int64_t)fmin(fmax(steps, 0), (double)too_many);
    }
    bool rises = step.i > 0;
    if (rises ? limit.i <= start.i : limit.i >= start.i)
        return 0;
    uint64_t span = rises ? (uint64_t)limit.i - (uint64_t)start.i : (uint64_t)start.i - (uint64_t)limit.i;
    uint64_t steps = (span - 1) / (rises ? (uint64_t)step.i : 0 - (uint64_t)step.i);
    return steps < (uint64_t)too_many ? (int64_t)steps + 1 : too_many;
}

struct var *build_range(const struct layer *layer, int64_t count, struct expr *start, struct expr *step)
{
    struct context *cx = layer->cx;
    struct vars axes = result_axes(layer, SHAPE(cx, count));
    struct expr *steps = make_convert(cx, working_type(start->type), make_var(cx, axes.at[0]));
    struct expr *value =
        make_binary(cx, OP_ADD, widened(cx, start), make_binary(cx, OP_MUL, steps, widened(cx, step)));
    return add_map(layer, axes, make_convert(cx, start->type, value));
}

struct var *build_one_hot(const struct layer *layer, struct var *indices, struct one_hot hot)
{
    struct context *cx = layer->cx;
    require_types(layer, indices, ON_NUMBER);
    struct shape shape = copy_shape(cx, shape_slice(indices->shape, 0, hot.axis));
    PUSH(cx, shape, hot.depth);
    struct vars axes = result_axes(
        layer, joined_dimensions(cx, shape, shape_slice(indices->shape, hot.axis, indices->shape.count)));
    struct exprs at = make_vars(cx, vars_slice(axes, 0, hot.axis));
    exprs_append(cx, &at, make_vars(cx, vars_slice(axes, hot.axis + 1, axes.count)));
    struct expr *index = widened(cx, read_broadcast(cx, indices, at));
    if (is_float(index->type))
        index = make_convert(cx, TYPE_I32, index);
    index = (hot.wraps ? counted_index : narrowed_index)(cx, index, hot.depth);
    struct expr *is_hot = make_binary(cx, OP_EQ, index, make_var(cx, axes.at[hot.axis]));
    return add_map(layer, axes, make_select(cx, is_hot, hot.on, hot.off));
}

struct var *build_band(const struct layer *layer, struct var *input, enum opcode op, struct expr *diagonal)
{
    struct context *cx = layer->cx;
    require_rank(layer, input, 2, MAX_RANK);
    struct vars axes = result_axes(layer, input->shape);
    struct exprs at = make_vars(cx, axes);
    struct expr *offset = make_binary(cx, OP_SUB, at.at[at.count - 1], at.at[at.count - 2]);
    struct expr *kept = make_binary(cx, op, offset, narrowed_index(cx, diagonal, MAX_ELEMENTS));
    return add_map(layer, axes,
                   make_select(cx, kept, read_broadcast(cx, input, at), make_int(cx, input->type, 0)));
}
