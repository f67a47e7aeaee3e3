/* What ONNX Runtime's quantisers write in its own domain. */
#include "lib/import/onnx/operators/quantised.h"

#include "lib/ops/pointwise.h"
#include "lib/ops/view.h"

#include <inttypes.h>

/* Most take each operand as a tensor, a scale and a zero point. */
static struct var *real_operand(const struct onnx_node *node, size_t index)
{
    return dequantise(node, per_tensor(node, node_input(node, index), index + 1), TYPE_F32);
}

/* The result's scale and zero point follow the last operand, which begins at `last`, and has its type. */
static void set_quantised_output(const struct onnx_node *node, struct var *real, size_t last)
{
    set_output(node, 0, quantise(node, per_tensor(node, real, last + 3), node_input(node, last)->type));
}

static void import_qlinear_activation(const struct onnx_node *node)
{
    struct activation activation = {(enum activation_kind)node->variant,
                                    float_attribute(node, "alpha", 0.01F)};
    set_quantised_output(node, build_activation(node->layer, real_operand(node, 0), activation), 0);
}

static void import_qlinear_binary(const struct onnx_node *node)
{
    struct var *a = real_operand(node, 0);
    set_quantised_output(
        node, build_binary(node->layer, (enum opcode)node->variant, ARRAYS(a, real_operand(node, 3))), 3);
}

static void import_qlinear_where(const struct onnx_node *node)
{
    struct var *yes = real_operand(node, 1);
    set_quantised_output(node, build_select(node->layer, node_input(node, 0), yes, real_operand(node, 4)), 4);
}

/* Before opset 13 of the model that was quantised, it runs over the axis and all that follow. */
static void import_qlinear_softmax(const struct onnx_node *node)
{
    struct var *real = real_operand(node, 0);
    bool flattens = int_attribute(node, "opset", 13, 1) < 13;
    int axis = axis_attribute(node, flattens ? 1 : -1, real->shape.count);
    set_quantised_output(node, build_softmax(node->layer, real, (flattens ? UINT32_MAX : 1U) << axis), 0);
}

static void import_qlinear_average_pool(const struct onnx_node *node)
{
    struct pool pool = read_pool(node, real_operand(node, 0), int_attribute(node, "channels_last", 0, 0));
    set_quantised_output(node, build_average_pool(node->layer, &pool), 0);
}

static void import_qlinear_global_pool(const struct onnx_node *node)
{
    struct var *input = real_operand(node, 0);
    require_rank(node->layer, input, 3, MAX_RANK);
    uint32_t spatial = (1U << input->shape.count) - 4;
    struct reduced reduced = {int_attribute(node, "channels_last", 0, 0) ? spatial >> 1 : spatial, true};
    set_quantised_output(node, build_mean(node->layer, input, reduced), 0);
}

static void import_qlinear_concat(const struct onnx_node *node)
{
    struct vars parts = {0};
    for (size_t i = 2; i < (size_t)node->inputs.count; i += 3)
        PUSH(node->cx, parts,
             quantise(node, per_tensor(node, real_operand(node, i), 0), node_input(node, i)->type));
    set_output(node, 0, build_concat(node->layer, parts, int_attribute(node, "axis", 1, INT32_MIN)));
}

static struct var *float_product(const struct onnx_node *node, struct var *a, struct var *b)
{
    require_types(node->layer, a, ON_FLOAT);
    require_types(node->layer, b, ON_FLOAT);
    a = build_cast(node->layer, a, TYPE_F32);
    return build_binary(node->layer, OP_MUL, ARRAYS(a, build_cast(node->layer, b, TYPE_F32)));
}

/* Its bias counts in the steps of the sums. Without a scale for the result, that is real. */
static void import_qgemm(const struct onnx_node *node)
{
    const struct layer *layer = node->layer;
    struct product product = {product_operand(node, 0, node_input(node, 0)), NULL, optional_input(node, 2),
                              optional_input(node, 5)};
    product.b = product_operand(node, 1, node_input(node, 3));
    struct var *sums = byte_product(node, product);
    if (optional_input(node, 6))
        sums = build_binary(layer, OP_ADD, ARRAYS(sums, node_input(node, 6)));
    struct var *alpha = build_fill(layer, (struct shape){0},
                                   make_float(node->cx, TYPE_F32, float_attribute(node, "alpha", 1)));
    struct var *left =
        float_product(node, alpha, build_reshape(layer, node_input(node, 1), (struct shape){0}));
    struct quantised scaled = {sums, float_product(node, left, node_input(node, 4)), NULL,
                               sums->shape.count - 1, .is_sum = true};
    struct var *real = dequantise(node, scaled, TYPE_F32);
    struct var *typed = optional_input(node, 8) ? node_input(node, 8) : product.a;
    set_output(node, 0,
               optional_input(node, 7) ? quantise(node, per_tensor(node, real, 7), typed->type) : real);
}

/* `sums`, which are real or count in steps of `scale`, with the bias at input `bias` if there is one. */
static void set_real_output(const struct onnx_node *node, struct var *sums, struct var *scale, size_t bias,
                            enum scalar type)
{
    const struct layer *layer = node->layer;
    struct var *real = scale ? float_product(node, build_cast(layer, sums, TYPE_F32), scale) : sums;
    if (optional_input(node, bias))
        real =
            build_binary(layer, OP_ADD, ARRAYS(real, build_cast(layer, node_input(node, bias), real->type)));
    require_shape(layer, "the scaled product", real, sums->shape);
    set_output(node, 0, build_cast(layer, real, type));
}

static void import_matmul_integer_to_float(const struct onnx_node *node)
{
    struct product product = {node_input(node, 0), node_input(node, 1), optional_input(node, 4),
                              optional_input(node, 5)};
    struct var *sums = byte_product(node, product);
    struct var *scale = float_product(node, node_input(node, 2), node_input(node, 3));
    set_real_output(node, sums, scale, 6, node_input(node, 2)->type);
}

/* Unsigned bytes that span the elements of `real`, and 0. */
static struct quantised quantised_to_fit(const struct onnx_node *node, struct var *real)
{
    struct context *cx = node->cx;
    const struct layer *layer = node->layer;
    require_types(layer, real, ON_FLOAT);
    struct var *least = build_reduce(layer, OP_MIN, real, (struct reduced){UINT32_MAX});
    struct var *most = build_reduce(layer, OP_MAX, real, (struct reduced){UINT32_MAX});
    struct expr *low = with_number(cx, OP_MIN, widened(cx, make_scalar_read(cx, least)), 0);
    struct expr *span =
        make_binary(cx, OP_SUB, with_number(cx, OP_MAX, widened(cx, make_scalar_read(cx, most)), 0), low);
    struct expr *step = make_select(cx, with_number(cx, OP_EQ, span, 0), make_int(cx, span->type, 1),
                                    with_number(cx, OP_DIV, span, UINT8_MAX));
    struct expr *zero = round_to_quantised(cx, make_binary(cx, OP_DIV, make_unary(cx, OP_NEG, low), step),
                                           make_index(cx, 0), TYPE_U8, scalar_range(TYPE_U8));
    struct quantised q = {real, build_fill(layer, (struct shape){0}, step), NULL, PER_TENSOR};
    q.zero = build_fill(layer, (struct shape){0}, zero);
    q.values = quantise(node, q, TYPE_U8);
    return q;
}

static void import_dynamic_quantize_matmul(const struct onnx_node *node)
{
    struct quantised a = quantised_to_fit(node, node_input(node, 0));
    struct var *sums =
        byte_product(node, (struct product){a.values, node_input(node, 1), a.zero, optional_input(node, 3)});
    set_real_output(node, sums, float_product(node, a.scale, node_input(node, 2)), 4,
                    node_input(node, 0)->type);
}

/* Number `at` in a row of bytes, each of which holds several, from its lowest bits up. */
static struct expr *unpacked(const struct onnx_node *node, struct var *bytes, struct expr *row,
                             struct expr *at, int bits)
{
    struct context *cx = node->cx;
    if (bytes->type != TYPE_U8)
        refuse_node(node, "'%s' is %s, expected u8", bytes->name, scalar_name(bytes->type));
    struct expr *place[] = {row, make_binary_int(cx, OP_DIV, at, 8 / bits)};
    struct expr *byte = make_convert(cx, TYPE_I32, make_read(cx, bytes, (struct exprs){place, 2}, NULL));
    struct expr *shift = make_binary_int(cx, OP_MUL, make_binary_int(cx, OP_MOD, at, 8 / bits), bits);
    return make_convert(cx, TYPE_F32,
                        make_binary_int(cx, OP_AND, make_binary(cx, OP_SHR, byte, shift), (1 << bits) - 1));
}

static struct var *as_rows(const struct onnx_node *node, size_t index, int64_t rows, int64_t columns)
{
    return build_reshape(node->layer, node_input(node, index), SHAPE(node->cx, rows, columns));
}

/* The real [K, N] of MatMulNBits. Each column is stored apart, in blocks that have a scale and a zero point.
 */
static struct var *blocked_weights(const struct onnx_node *node, int bits, int64_t block)
{
    struct context *cx = node->cx;
    int64_t columns = int_attribute(node, "N", 0, 1);
    struct vars axes = result_axes(node->layer, SHAPE(cx, int_attribute(node, "K", 0, 1), columns));
    int64_t blocks = ceil_div(extent_of(axes.at[0]), block);
    struct expr *row = make_var(cx, axes.at[0]);
    struct exprs of_block = one_expr(cx, make_var(cx, axes.at[1]));
    PUSH(cx, of_block, make_binary_int(cx, OP_DIV, row, block));
    struct var *zeros = optional_input(node, 3);
    struct expr *zero = make_int(cx, TYPE_F32, 1 << (bits - 1));
    if (zeros && is_float(zeros->type))
        zero = make_convert(cx, TYPE_F32, make_read(cx, as_rows(node, 3, columns, blocks), of_block, NULL));
    else if (zeros)
        zero = unpacked(node, as_rows(node, 3, columns, ceil_div(blocks * bits, 8)), of_block.at[0],
                        of_block.at[1], bits);
    struct expr *code =
        unpacked(node, as_rows(node, 1, columns, blocks * (block / 8) * bits), of_block.at[0], row, bits);
    struct expr *scale =
        make_convert(cx, TYPE_F32, make_read(cx, as_rows(node, 2, columns, blocks), of_block, NULL));
    struct expr *weight = make_binary(cx, OP_MUL, make_binary(cx, OP_SUB, code, zero), scale);
    return add_map(node->layer, axes, make_convert(cx, node_input(node, 0)->type, weight));
}

static void import_matmul_nbits(const struct onnx_node *node)
{
    struct var *input = node_input(node, 0);
    int64_t bits = int_attribute(node, "bits", 4, 1);
    int64_t block = int_attribute(node, "block_size", 0, 8);
    require_types(node->layer, input, ON_FLOAT);
    if (!block || block % 8)
        refuse_node(node, "'block_size' holds %" PRId64 ", expected a multiple of 8", block);
    if (8 % bits)
        fail_layer(node->layer, FAULT_UNSUPPORTED, "weights of %" PRId64 " bits are not supported", bits);
    if (optional_input(node, 4))
        fail_layer(node->layer, FAULT_UNSUPPORTED, "its input 'g_idx' is not supported");
    struct var *sums =
        build_matmul(node->layer, (struct product){input, blocked_weights(node, (int)bits, block)});
    set_real_output(node, sums, NULL, 5, input->type);
}

const struct onnx_operator onnx_runtime_quantised_operators[] = {
    {"com.microsoft.DynamicQuantizeMatMul", import_dynamic_quantize_matmul},
    {"com.microsoft.MatMulIntegerToFloat", import_matmul_integer_to_float},
    {"com.microsoft.MatMulNBits", import_matmul_nbits},
    {"com.microsoft.QGemm", import_qgemm, PRODUCT_GEMM},
    {"com.microsoft.QLinearAdd", import_qlinear_binary, OP_ADD},
    {"com.microsoft.QLinearAveragePool", import_qlinear_average_pool},
    {"com.microsoft.QLinearConcat", import_qlinear_concat},
    {"com.microsoft.QLinearGlobalAveragePool", import_qlinear_global_pool},
    {"com.microsoft.QLinearLeakyRelu", import_qlinear_activation, ACTIVATION_LEAKY},
    {"com.microsoft.QLinearMul", import_qlinear_binary, OP_MUL},
    {"com.microsoft.QLinearSigmoid", import_qlinear_activation, ACTIVATION_SIGMOID},
    {"com.microsoft.QLinearSoftmax", import_qlinear_softmax},
    {"com.microsoft.QLinearWhere", import_qlinear_where},
    {NULL},
};
