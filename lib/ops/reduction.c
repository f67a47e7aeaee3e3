#include "lib/ops/reduction.h"

#include "lib/ops/pointwise.h"
#include "lib/ops/quantise.h"

/* One point of a reduction's input. */
struct segment {
    struct vars axes; /* of the result */
    struct vars folded;
    struct exprs indices;
    struct expr *element; /* widened */
    struct stmts body;
};

static struct segment begin_segment(const struct layer *layer, struct var *input, struct reduced reduced)
{
    struct context *cx = layer->cx;
    struct vars all = axes_over(cx, input->shape);
    struct segment segment = {.indices = make_vars(cx, all)};
    for (int d = 0; d < all.count; d++) {
        bool folds = reduced.axes >> d & 1;
        PUSH(cx, *(folds ? &segment.folded : &segment.axes), all.at[d]);
        if (folds && reduced.kept)
            PUSH(cx, segment.axes, new_axis(cx, "one", 1, ROLE_SERIAL));
    }
    segment.element = widened(cx, make_read(cx, input, segment.indices, NULL));
    return segment;
}

/* `value` combined by `op` over the segment, and divided by `divisor`. */
static struct var *end_segment(const struct layer *layer, struct segment segment, enum opcode op,
                               struct expr *value, int64_t divisor)
{
    struct context *cx = layer->cx;
    struct expr *total = add_fold(cx, &segment.body, op, segment.folded, value);
    if (divisor != 1)
        total = truncating_quotient(cx, total, make_int(cx, total->type, divisor));
    return add_nest(layer, segment.axes, segment.body, total);
}

int64_t reduced_count(struct shape shape, uint32_t axes)
{
    int64_t count = 1;
    for (int d = 0; d < shape.count; d++)
        count *= axes >> d & 1 ? shape.at[d] : 1;
    return count;
}

struct shape reduced_shape(struct context *cx, struct shape shape, struct reduced reduced)
{
    struct shape result = {0};
    for (int d = 0; d < shape.count; d++) {
        bool folds = reduced.axes >> d & 1;
        if (!folds || reduced.kept)
            PUSH(cx, result, folds ? 1 : shape.at[d]);
    }
    return result;
}

/* The result is widened. */
static struct var *reduce_and_divide(const struct layer *layer, enum opcode op, struct var *input,
                                     struct reduced reduced, int64_t divisor)
{
    require_types(layer, input, opcode_info(op)->types);
    struct segment segment = begin_segment(layer, input, reduced);
    return end_segment(layer, segment, op, segment.element, divisor);
}

struct var *build_reduce(const struct layer *layer, enum opcode op, struct var *input, struct reduced reduced)
{
    return build_cast(layer, reduce_and_divide(layer, op, input, reduced, 1), input->type);
}

/* No type is wider, so the elements' quotients and remainders are summed apart. */
static struct var *mean_of_i64(const struct layer *layer, struct var *input, struct reduced reduced,
                               int64_t count)
{
    struct context *cx = layer->cx;
    struct var *sums[2];
    for (int i = 0; i < 2; i++) {
        struct segment segment = begin_segment(layer, input, reduced);
        sums[i] = end_segment(layer, segment, OP_ADD,
                              make_binary_int(cx, i ? OP_MOD : OP_DIV, segment.element, count), 1);
    }
    struct point point = begin_point(layer, ARRAYS(sums[0], sums[1]));
    struct expr *floored =
        make_binary(cx, OP_ADD, point.operands[0], make_binary_int(cx, OP_DIV, point.operands[1], count));
    struct expr *inexact =
        make_binary_int(cx, OP_NE, make_binary_int(cx, OP_MOD, point.operands[1], count), 0);
    return end_point(layer, point, towards_zero(cx, floored, inexact));
}

struct var *build_mean(const struct layer *layer, struct var *input, struct reduced reduced)
{
    int64_t count = reduced_count(input->shape, reduced.axes);
    if (input->type == TYPE_I64)
        return mean_of_i64(layer, input, reduced, count);
    /* The sum of integers need not fit where their mean does. */
    struct var *terms = is_integer(input->type) ? build_cast(layer, input, TYPE_I64) : input;
    return build_cast(layer, reduce_and_divide(layer, OP_ADD, terms, reduced, count), input->type);
}

struct var *build_arg_extreme(const struct layer *layer, enum opcode op, struct var *input,
                              struct reduced reduced, bool last)
{
    struct context *cx = layer->cx;
    struct var *extreme = reduce_and_divide(layer, op, input, (struct reduced){reduced.axes, true}, 1);
    struct segment segment = begin_segment(layer, input, reduced);
    struct var *axis = segment.folded.at[0];
    struct expr *found =
        make_binary(cx, OP_EQ, segment.element, read_broadcast(cx, extreme, segment.indices));
    struct expr *position =
        make_select(cx, found, make_var(cx, axis), make_index(cx, last ? 0 : axis->range.hi));
    return end_segment(layer, segment, last ? OP_MAX : OP_MIN, position, 1);
}

/* How far the segment's element lies above the value that `centre` holds for it. */
static struct expr *deviation(struct context *cx, const struct segment *segment, struct var *centre)
{
    return make_binary(cx, OP_SUB, segment->element, read_broadcast(cx, centre, segment->indices));
}

struct var *build_softmax(const struct layer *layer, struct var *input, uint32_t axes)
{
    struct context *cx = layer->cx;
    require_types(layer, input, ON_FLOAT);
    struct reduced reduced = {axes, true};
    struct var *largest = reduce_and_divide(layer, OP_MAX, input, reduced, 1);
    struct point point = begin_point(layer, ARRAYS(input, largest));
    struct var *powers =
        add_map(layer, point.axes,
                make_unary(cx, OP_EXP, make_binary(cx, OP_SUB, point.operands[0], point.operands[1])));
    struct segment segment = begin_segment(layer, powers, reduced);
    struct expr *sum = add_fold(cx, &segment.body, OP_ADD, segment.folded, segment.element);
    struct var *shares = add_nest(layer, segment.axes, segment.body,
                                  activated(cx, sum, (struct activation){ACTIVATION_RECIPROCAL}));
    point = begin_point(layer, ARRAYS(powers, shares));
    point.type = input->type;
    return end_point(layer, point, make_binary(cx, OP_MUL, point.operands[0], point.operands[1]));
}

/* Old batch norms may hold a value for each position as well. */
static void require_statistics(const struct layer *layer, const struct var *input, struct vars arrays)
{
    require_types(layer, input, ON_FLOAT);
    require_rank(layer, input, 2, MAX_RANK);
    int rank = arrays.at[0]->shape.count == 1 ? 1 : input->shape.count - 1;
    EACH (var, array, arrays) {
        require_types(layer, array, ON_FLOAT);
        if (!shapes_equal(array->shape, shape_slice(input->shape, 1, 1 + rank)))
            refuse_layer(layer, "'%s' is %s, which does not fit the channels of %s", array->name,
                         array_text(layer->cx, array), array_text(layer->cx, input));
    }
}

static struct expr *read_per_channel(struct context *cx, struct var *array, struct vars axes,
                                     enum scalar type)
{
    struct exprs indices = make_vars(cx, vars_slice(axes, 1, 1 + array->shape.count));
    return make_convert(cx, type, make_read(cx, array, indices, NULL));
}

/* `scale / sqrt(variance + epsilon)` */
static struct expr *gain(struct context *cx, struct expr *scale, struct expr *variance, double epsilon)
{
    struct expr *safe = make_binary(cx, OP_ADD, variance, make_float(cx, variance->type, epsilon));
    return make_binary(cx, OP_DIV, make_convert(cx, variance->type, scale), make_unary(cx, OP_SQRT, safe));
}

struct var *build_batch_norm(const struct layer *layer, struct var *input, struct normalisation norm)
{
    struct context *cx = layer->cx;
    require_statistics(layer, input, ARRAYS(norm.scale, norm.bias, norm.mean, norm.variance));
    enum scalar type = input->type == TYPE_F64 ? TYPE_F64 : TYPE_F32;
    struct point point = begin_point(layer, ARRAYS(norm.scale, norm.variance));
    struct var *scale =
        add_map(layer, point.axes,
                gain(cx, point.operands[0], make_convert(cx, type, point.operands[1]), norm.epsilon));
    point = begin_point(layer, ARRAYS(norm.bias, norm.mean, scale));
    struct expr *moved =
        make_binary(cx, OP_MUL, make_convert(cx, type, point.operands[1]), point.operands[2]);
    struct var *shift =
        add_map(layer, point.axes, make_binary(cx, OP_SUB, make_convert(cx, type, point.operands[0]), moved));
    point = begin_point(layer, ARRAYS(input));
    struct expr *scaled =
        make_binary(cx, OP_MUL, point.operands[0], read_per_channel(cx, scale, point.axes, type));
    return end_point(layer, point,
                     make_binary(cx, OP_ADD, scaled, read_per_channel(cx, shift, point.axes, type)));
}

struct var *build_instance_norm(const struct layer *layer, struct var *input, struct normalisation norm)
{
    struct context *cx = layer->cx;
    require_statistics(layer, input, ARRAYS(norm.scale, norm.bias));
    struct reduced spatial = {(1U << input->shape.count) - 4, true};
    int64_t count = reduced_count(input->shape, spatial.axes);
    struct var *mean = reduce_and_divide(layer, OP_ADD, input, spatial, count);
    struct segment segment = begin_segment(layer, input, spatial);
    struct expr *gap = deviation(cx, &segment, mean);
    struct var *variance = end_segment(layer, segment, OP_ADD, make_binary(cx, OP_MUL, gap, gap), count);

    struct point point = begin_point(layer, ARRAYS(variance));
    struct expr *scale = read_per_channel(cx, norm.scale, point.axes, mean->type);
    struct var *gains = end_point(layer, point, gain(cx, scale, point.operands[0], norm.epsilon));
    point = begin_point(layer, ARRAYS(input, mean, gains));
    struct expr *centred = make_binary(cx, OP_SUB, point.operands[0], point.operands[1]);
    return end_point(layer, point,
                     make_binary(cx, OP_ADD, make_binary(cx, OP_MUL, centred, point.operands[2]),
                                 read_per_channel(cx, norm.bias, point.axes, mean->type)));
}

static void require_zero_point(const struct layer *layer, const struct var *array, const struct var *zero)
{
    require_same_type(layer, array, zero);
    if (!shapes_equal(broadcast_shapes(layer, array->shape, zero->shape), array->shape))
        refuse_layer(layer, "the zero point %s does not fit %s", array_text(layer->cx, zero),
                     array_text(layer->cx, array));
}

static struct expr *read_factor(const struct layer *layer, struct var *array, struct var *zero,
                                struct exprs indices)
{
    struct context *cx = layer->cx;
    require_types(layer, array, ON_NUMBER);
    struct expr *factor = widened(cx, read_broadcast(cx, array, indices));
    if (scalar_bytes(factor->type) == 1)
        factor = make_convert(cx, TYPE_I32, factor);
    if (!zero)
        return factor;
    require_zero_point(layer, array, zero);
    /* As a number, it leaves the factor the narrow interval that a dot product needs. */
    struct expr *offset = is_uniform_constant(zero) ? channel_value(cx, zero->type, zero, NULL)
                                                    : read_broadcast(cx, zero, indices);
    return make_binary(cx, OP_SUB, factor, make_convert(cx, factor->type, offset));
}

static struct var *sum_products(const struct layer *layer, struct product product)
{
    struct context *cx = layer->cx;
    struct shape a = product.a->shape;
    struct shape b = product.b->shape;
    if (!a.count || !b.count || a.at[a.count - 1] != b.at[max64(0, b.count - 2)])
        refuse_layer(layer, "cannot multiply %s by %s", array_text(cx, product.a), array_text(cx, product.b));
    if (scalar_bytes(product.a->type) > 1 || scalar_bytes(product.b->type) > 1)
        require_same_type(layer, product.a, product.b);
    struct shape shape =
        broadcast_shapes(layer, shape_slice(a, 0, a.count - 2), shape_slice(b, 0, b.count - 2));
    int batches = shape.count;
    if (a.count > 1)
        PUSH(cx, shape, a.at[a.count - 2]);
    int rows_end = shape.count;
    if (b.count > 1)
        PUSH(cx, shape, b.at[b.count - 1]);
    struct vars axes = result_axes(layer, shape);
    struct vars depth = axes_over(cx, shape_slice(a, a.count - 1, a.count));

    struct exprs in_a = make_vars(cx, vars_slice(axes, 0, rows_end));
    struct exprs in_b = make_vars(cx, vars_slice(axes, 0, batches));
    exprs_append(cx, &in_a, make_vars(cx, depth));
    exprs_append(cx, &in_b, make_vars(cx, depth));
    exprs_append(cx, &in_b, make_vars(cx, vars_slice(axes, rows_end, axes.count)));
    struct expr *left = read_factor(layer, product.a, product.a_zero, in_a);
    struct expr *right = read_factor(layer, product.b, product.b_zero, in_b);
    struct stmts body = {0};
    struct expr *sum = add_fold(cx, &body, OP_ADD, depth, make_binary(cx, OP_MUL, left, right));
    return add_nest(layer, axes, body, sum);
}

struct var *build_matmul(const struct layer *layer, struct product product)
{
    struct var *zero = product.a_zero;
    int rank = product.a->shape.count;
    if (!is_taken_off_later(zero, product.b) || min64(rank, product.b->shape.count) < 2 ||
        (zero->shape.count && zero->shape.at[zero->shape.count - 1] > 1))
        return sum_products(layer, product);
    require_zero_point(layer, product.a, zero);
    product.a_zero = NULL;
    struct var *sums = sum_products(layer, product);
    product.a = build_fill(layer, SHAPE(layer->cx, 1, product.a->shape.at[rank - 1]),
                           make_int(layer->cx, product.a->type, 1));
    struct point point = begin_point(layer, ARRAYS(sums, sum_products(layer, product), zero));
    struct expr *excess = make_binary(layer->cx, OP_MUL, point.operands[1],
                                      make_convert(layer->cx, sums->type, point.operands[2]));
    return end_point(layer, point, make_binary(layer->cx, OP_SUB, point.operands[0], excess));
}
