/* ONNX's quantised operators.
 *
 * Each dequantised array remembers the integers behind it. An operator that can work on those does, and
 * dequantises its own result; a QuantizeLinear after it then starts from the integers again. So a
 * dequantise-operate-quantise group becomes an integer kernel, and its float statements are never used. */
#include "lib/import/onnx/operators/quantised.h"

#include "lib/import/onnx/operators/conv.h"
#include "lib/ops/pointwise.h"
#include "lib/ops/view.h"

#include <math.h>

static void require_parameter(const struct onnx_node *node, struct quantised q, const struct var *parameter)
{
    if (shape_elements(parameter->shape) == 1 && !q.block)
        return;
    bool fits = q.axis != PER_TENSOR;
    if (fits) {
        struct shape shape = copy_shape(node->cx, q.values->shape);
        shape.at[q.axis] = ceil_div(shape.at[q.axis], max64(q.block, 1));
        fits = shapes_equal(parameter->shape, q.block ? shape : shape_slice(shape, q.axis, q.axis + 1));
    }
    if (!fits)
        refuse_node(node, "the scale or zero point '%s' is %s, which does not fit %s", parameter->name,
                    array_text(node->cx, parameter), array_text(node->cx, q.values));
}

static struct expr *read_parameter(const struct onnx_node *node, struct quantised q, struct var *parameter,
                                   struct vars axes)
{
    struct context *cx = node->cx;
    if (!parameter)
        return make_index(cx, 0);
    require_parameter(node, q, parameter);
    struct exprs indices = make_vars(cx, axes);
    if (!q.block)
        return channel_value(cx, parameter->type, parameter,
                             q.axis == PER_TENSOR ? NULL : indices.at[q.axis]);
    indices.at[q.axis] = make_binary_int(cx, OP_DIV, indices.at[q.axis], q.block);
    return make_read(cx, parameter, indices, NULL);
}

static struct expr *read_scale(const struct onnx_node *node, struct quantised q, struct vars axes)
{
    require_types(node->layer, q.scale, ON_FLOAT);
    return make_convert(node->cx, TYPE_F32, read_parameter(node, q, q.scale, axes));
}

struct quantised per_tensor(const struct onnx_node *node, struct var *values, size_t index)
{
    return (struct quantised){values, node_input(node, index), optional_input(node, index + 1), PER_TENSOR};
}

static struct quantised with_axis_attributes(const struct onnx_node *node)
{
    struct quantised q = per_tensor(node, node_input(node, 0), 1);
    if (shape_elements(q.scale->shape) > 1) {
        q.axis = axis_attribute(node, q.values->shape.count > 1, q.values->shape.count);
        q.block = int_attribute(node, "block_size", 0, 0);
    }
    return q;
}

struct var *dequantise(const struct onnx_node *node, struct quantised q, enum scalar type)
{
    struct context *cx = node->cx;
    require_types(node->layer, q.values, ON_INTEGER);
    if (q.zero)
        require_same_type(node->layer, q.values, q.zero);
    struct point point = begin_point(node->layer, ARRAYS(q.values));
    struct expr *steps = make_binary(cx, OP_SUB, make_convert(cx, TYPE_I32, point.operands[0]),
                                     make_convert(cx, TYPE_I32, read_parameter(node, q, q.zero, point.axes)));
    point.type = type;
    struct var *real = end_point(
        node->layer, point,
        make_binary(cx, OP_MUL, make_convert(cx, TYPE_F32, steps), read_scale(node, q, point.axes)));
    if (!q.block)
        table_put(&node->importer->quantised, real, arena_copy(cx, &q, 1, sizeof q));
    return real;
}

/* NaN unless it is one constant. */
static double constant_number(const struct var *array)
{
    if (!array)
        return 0;
    if (!array->constant || !array->data || shape_elements(array->shape) != 1)
        return NAN;
    return convert_number(TYPE_F64, array->type, load_number(array->type, array->data, 0)).f;
}

static const struct quantised *integers_behind(const struct onnx_node *node, const struct var *real)
{
    return real ? table_get(&node->importer->quantised, real) : NULL;
}

/* Since opset 23 it is the scale's, unless the node names one. */
static enum scalar division_type(const struct onnx_node *node, const struct var *scale)
{
    int64_t named = int_attribute(node, "precision", 0, 0);
    enum scalar type = named                         ? onnx_scalar(node->cx, named, node->name)
                       : node->importer->opset >= 23 ? scale->type
                                                     : TYPE_F32;
    return is_float(type) ? type : TYPE_F32;
}

static struct expr *rounded_to(struct context *cx, enum scalar type, struct expr *e)
{
    return widened(cx, make_convert(cx, type, e));
}

struct var *quantise(const struct onnx_node *node, struct quantised q, enum scalar type)
{
    struct context *cx = node->cx;
    if (!is_integer(type) || scalar_bytes(type) > 2)
        refuse_node(node, "cannot quantise to %s", scalar_name(type));
    require_types(node->layer, q.values, ON_NUMBER);
    const struct quantised *source = integers_behind(node, q.values);
    bool is_lossless = q.values->type != TYPE_F16 || scalar_bytes(type) == 1;
    if (source && source->values->type == type && is_lossless &&
        constant_number(source->scale) == constant_number(q.scale) &&
        constant_number(source->zero) == constant_number(q.zero))
        return source->values;
    bool from_sums = source && q.axis == PER_TENSOR && source->is_sum;
    struct point point = begin_point(node->layer, ARRAYS(from_sums ? source->values : q.values));
    struct expr *value = make_convert(cx, TYPE_F32, point.operands[0]);
    if (from_sums) {
        struct point factor = begin_point(node->layer, ARRAYS(source->scale));
        struct quantised combined = *source;
        struct expr *ratio = make_binary(cx, OP_DIV, make_convert(cx, TYPE_F32, factor.operands[0]),
                                         read_scale(node, q, point.axes));
        combined.scale = add_map(node->layer, factor.axes, ratio);
        value = make_binary(cx, OP_MUL, value, read_scale(node, combined, point.axes));
    } else {
        enum scalar precision = division_type(node, q.scale);
        value = make_binary(cx, OP_DIV, rounded_to(cx, precision, point.operands[0]),
                            rounded_to(cx, precision, read_scale(node, q, point.axes)));
        value = rounded_to(cx, precision, value);
    }
    return add_map(
        node->layer, point.axes,
        round_to_quantised(cx, value, read_parameter(node, q, q.zero, point.axes), type, scalar_range(type)));
}

static enum scalar output_type(const struct onnx_node *node, enum scalar fallback)
{
    int64_t declared = int_attribute(node, "output_dtype", 0, 0);
    return declared ? onnx_scalar(node->cx, declared, node->name) : fallback;
}

static void import_quantize(const struct onnx_node *node)
{
    struct quantised q = with_axis_attributes(node);
    set_output(node, 0, quantise(node, q, q.zero ? q.zero->type : output_type(node, TYPE_U8)));
}

static void import_dequantize(const struct onnx_node *node)
{
    struct quantised q = with_axis_attributes(node);
    set_output(node, 0, dequantise(node, q, output_type(node, q.scale->type)));
}

bool move_integers(const struct onnx_node *node, void (*import)(const struct onnx_node *node))
{
    struct var *real = optional_input(node, 0);
    const struct quantised *source = integers_behind(node, real);
    if (!source || source->axis != PER_TENSOR || !(constant_number(source->scale) > 0) ||
        scalar_bytes(source->values->type) > 2)
        return false;
    node->inputs.at[0] = source->values;
    import(node);
    for (int i = 0; i < node->outputs.count; i++) {
        struct quantised moved = *source;
        moved.values = node->outputs.at[i];
        if (moved.values && moved.values->type == source->values->type && shape_elements(moved.values->shape))
            node->outputs.at[i] = dequantise(node, moved, real->type);
    }
    return true;
}

/* The bytes behind input `index`, if their scale varies along `axis` at most. */
static const struct quantised *bytes_behind(const struct onnx_node *node, size_t index, int axis)
{
    const struct quantised *q = integers_behind(node, optional_input(node, index));
    return q && scalar_bytes(q->values->type) == 1 && (q->axis == PER_TENSOR || q->axis == axis) ? q : NULL;
}

/* Sums of products of `a` and `b`, whose scale varies along `axis` if that of `b` does. */
static struct quantised scaled_sums(const struct onnx_node *node, struct var *sums, const struct quantised *a,
                                    const struct quantised *b, int axis)
{
    struct var *left =
        build_cast(node->layer, build_reshape(node->layer, a->scale, (struct shape){0}), TYPE_F32);
    struct var *right = build_cast(node->layer, b->scale, TYPE_F32);
    return (struct quantised){sums, build_binary(node->layer, OP_MUL, ARRAYS(left, right)), NULL,
                              b->axis == PER_TENSOR ? PER_TENSOR : axis, .is_sum = true};
}

/* The i32 vector behind a bias, if it counts in the same steps as the sums. */
static struct var *integer_bias(const struct onnx_node *node, const struct quantised *a,
                                const struct quantised *b)
{
    const struct quantised *bias = integers_behind(node, optional_input(node, 2));
    if (!bias || bias->values->type != TYPE_I32 || bias->values->shape.count != 1 || !bias->scale->data ||
        !b->scale->data || shape_elements(bias->scale->shape) != shape_elements(b->scale->shape) ||
        !is_value(channel_value(node->cx, TYPE_I32, bias->zero, make_index(node->cx, 0)), 0))
        return NULL;
    for (int64_t i = 0; i < shape_elements(b->scale->shape); i++) {
        double step = constant_number(a->scale) * load_number(b->scale->type, b->scale->data, i).f;
        if (!(fabs(load_number(bias->scale->type, bias->scale->data, i).f - step) <= 2e-7 * fabs(step)))
            return NULL;
    }
    return bias->values;
}

bool convolve_integers(const struct onnx_node *node, void (*import)(const struct onnx_node *node))
{
    bool transposed = import == import_conv_transpose;
    int64_t groups = int_attribute(node, "group", 1, 1);
    const struct quantised *x = bytes_behind(node, 0, PER_TENSOR);
    const struct quantised *w = bytes_behind(node, 1, !transposed ? 0 : groups == 1 ? 1 : PER_TENSOR);
    int rank = x ? x->values->shape.count : 0;
    if (!w || rank < 3 || w->values->shape.count != rank)
        return false;
    struct conv conv = {node->name,
                        x->values,
                        w->values,
                        integer_bias(node, x, w),
                        groups,
                        .transposed = transposed,
                        .weight_layout = transposed ? WEIGHTS_IOS : WEIGHTS_OIS,
                        .input_zero_point = x->zero,
                        .weight_zero_point = w->zero};
    node_windows(node, x->values->shape.at + 2, w->values->shape.at + 2, rank - 2, transposed, conv.windows);
    struct var *sums = build_conv(node->cx, &node->importer->program->body, &conv);
    struct var *result = dequantise(node, scaled_sums(node, sums, x, w, 1), node_input(node, 0)->type);
    if (optional_input(node, 2) && !conv.bias) {
        require_per_channel(node->cx, node->name, "bias", node_input(node, 2), sums->shape.at[1]);
        struct var *bias = build_aligned(node->layer, node_input(node, 2), 1, rank);
        result = build_binary(node->layer, OP_ADD, ARRAYS(result, bias));
    }
    set_output(node, 0, result);
    return true;
}

bool multiply_integers(const struct onnx_node *node, void (*import)(const struct onnx_node *node))
{
    (void)import;
    int rank = node_input(node, 1)->shape.count;
    int columns = rank < 2 ? PER_TENSOR : int_attribute(node, "transB", 0, 0) ? 0 : rank - 1;
    const struct quantised *a = bytes_behind(node, 0, PER_TENSOR);
    const struct quantised *b = bytes_behind(node, 1, columns);
    if (!a || !b)
        return false;
    struct product product = {product_operand(node, 0, a->values), NULL, a->zero, b->zero};
    product.b = product_operand(node, 1, b->values);
    struct var *sums = build_matmul(node->layer, product);
    struct var *bias = float_attribute(node, "beta", 1) == float_attribute(node, "alpha", 1)
                           ? integer_bias(node, a, b)
                           : NULL;
    if (bias)
        sums = build_binary(node->layer, OP_ADD, ARRAYS(sums, bias));
    struct quantised scaled = scaled_sums(node, sums, a, b, sums->shape.count - 1);
    finish_product(node, dequantise(node, scaled, TYPE_F32), bias ? NULL : optional_input(node, 2));
    return true;
}

/* A vector for the left operand of a product holds one value for each row. */
static struct var *per_row(const struct onnx_node *node, struct var *array)
{
    if (array && is_uniform_constant(array))
        return add_constant(node->layer, array->type, (struct shape){0}, array->data);
    return array && array->shape.count == 1 ? build_aligned(node->layer, array, 0, 2) : array;
}

struct var *byte_product(const struct onnx_node *node, struct product product)
{
    product.a_zero = per_row(node, product.a_zero);
    if (scalar_bytes(product.a->type) > 1 || scalar_bytes(product.b->type) > 1)
        refuse_node(node, "expected 8-bit operands, found %s and %s", array_text(node->cx, product.a),
                    array_text(node->cx, product.b));
    return build_matmul(node->layer, product);
}

static struct var *integer_product(const struct onnx_node *node, size_t b, size_t a_zero, size_t b_zero)
{
    return byte_product(node, (struct product){node_input(node, 0), node_input(node, b),
                                               optional_input(node, a_zero), optional_input(node, b_zero)});
}

static void import_matmul_integer(const struct onnx_node *node)
{
    set_output(node, 0, integer_product(node, 1, 2, 3));
}

static void import_qlinear_matmul(const struct onnx_node *node)
{
    const struct layer *layer = node->layer;
    struct context *cx = node->cx;
    struct var *sums = integer_product(node, 3, 2, 5);
    struct var *left = per_row(node, node_input(node, 1));
    struct point point = begin_point(layer, ARRAYS(left, node_input(node, 4), node_input(node, 6)));
    for (int i = 0; i < 3; i++)
        point.operands[i] = make_convert(cx, TYPE_F32, point.operands[i]);
    struct expr *product = make_binary(cx, OP_MUL, point.operands[0], point.operands[1]);
    struct var *scale = add_map(layer, point.axes, make_binary(cx, OP_DIV, product, point.operands[2]));
    struct var *zero = node_input(node, 7);
    require_types(layer, zero, ON_INTEGER);
    point = begin_point(layer, ARRAYS(sums, scale, zero));
    struct expr *real =
        make_binary(cx, OP_MUL, make_convert(cx, TYPE_F32, point.operands[0]), point.operands[1]);
    set_output(
        node, 0,
        add_map(layer, point.axes,
                round_to_quantised(cx, real, point.operands[2], zero->type, scalar_range(zero->type))));
}

const struct onnx_operator onnx_quantised_operators[] = {
    {"DequantizeLinear", import_dequantize},
    {"MatMulInteger", import_matmul_integer},
    {"QLinearMatMul", import_qlinear_matmul},
    {"QuantizeLinear", import_quantize},
    {"com.microsoft.DequantizeLinear", import_dequantize},
    {"com.microsoft.QuantizeLinear", import_quantize},
    {NULL},
};
