/* ONNX's convolutions, matrix products, pools and normalisations. */
#include "lib/import/onnx/operators/conv.h"

#include "lib/ops/pointwise.h"
#include "lib/ops/pool.h"
#include "lib/ops/reduction.h"
#include "lib/ops/view.h"

#include <string.h>

static void import_product(const struct onnx_node *node)
{
    struct product product = {product_operand(node, 0, node_input(node, 0))};
    product.b = product_operand(node, 1, node_input(node, 1));
    finish_product(node, build_matmul(node->layer, product), optional_input(node, 2));
}

static struct pool read_pool(const struct onnx_node *node)
{
    bool has_own_pads = !strcmp(string_attribute(node, "auto_pad", "NOTSET"), "NOTSET");
    struct pool pool = {node_input(node, 0),
                        .rounds_up = has_own_pads && int_attribute(node, "ceil_mode", 0, 0),
                        .keeps_nan = true, .counts_padding = int_attribute(node, "count_include_pad", 0, 0)};
    require_rank(node->layer, pool.input, 3, MAX_RANK);
    int rank = pool.input->shape.count - 2;
    const int64_t *kernel = ints_attribute(node, "kernel_shape", rank, 0, 1);
    if (!kernel[0])
        refuse_node(node, "'kernel_shape' is missing");
    for (int d = 0; d < rank; d++)
        pool.kernel[d] = kernel[d];
    node_windows(node, pool.input->shape.at + 2, kernel, rank, false, pool.windows);
    return pool;
}

static void import_max_pool(const struct onnx_node *node)
{
    struct pool pool = read_pool(node);
    struct var *maxima = build_max_pool(node->layer, &pool);
    set_output(node, 0, maxima);
    if (wants_output(node, 1))
        set_output(
            node, 1,
            build_max_pool_indices(node->layer, &pool, maxima, int_attribute(node, "storage_order", 0, 0)));
}

static void import_average_pool(const struct onnx_node *node)
{
    struct pool pool = read_pool(node);
    require_types(node->layer, pool.input, ON_FLOAT);
    set_output(node, 0, build_average_pool(node->layer, &pool));
}

static void import_global_pool(const struct onnx_node *node)
{
    struct var *input = node_input(node, 0);
    struct reduced spatial = {UINT32_MAX << 2, true};
    require_rank(node->layer, input, 2, MAX_RANK);
    set_output(node, 0,
               node->variant == OP_MAX ? build_reduce(node->layer, OP_MAXIMUM, input, spatial)
                                       : build_mean(node->layer, input, spatial));
}

static struct normalisation read_normalisation(const struct onnx_node *node)
{
    return (struct normalisation){node_input(node, 1), node_input(node, 2),
                                  .epsilon = float_attribute(node, "epsilon", 1e-5F)};
}

static void import_batch_norm(const struct onnx_node *node)
{
    if (int_attribute(node, "training_mode", 0, 0) || wants_output(node, 1))
        fail_layer(node->layer, FAULT_UNSUPPORTED, "training mode is not supported");
    struct normalisation norm = read_normalisation(node);
    norm.mean = node_input(node, 3);
    norm.variance = node_input(node, 4);
    /* A vector is a batch with one channel. */
    struct var *input = node_input(node, 0);
    struct var *batch =
        input->shape.count == 1 ? build_reshape(node->layer, input, SHAPE(node->cx, -1, 1)) : input;
    set_output(node, 0, build_reshape(node->layer, build_batch_norm(node->layer, batch, norm), input->shape));
}

static void import_instance_norm(const struct onnx_node *node)
{
    set_output(node, 0, build_instance_norm(node->layer, node_input(node, 0), read_normalisation(node)));
}

const struct onnx_operator onnx_layer_operators[] = {
    {"AveragePool", import_average_pool},
    {"BatchNormalization", import_batch_norm},
    {"Conv", import_conv, .on_integers = convolve_integers},
    {"ConvInteger", import_conv_integer},
    {"ConvTranspose", import_conv_transpose, .on_integers = convolve_integers},
    {"Gemm", import_product, PRODUCT_GEMM, .on_integers = multiply_integers},
    {"GlobalAveragePool", import_global_pool, OP_ADD},
    {"GlobalMaxPool", import_global_pool, OP_MAX},
    {"InstanceNormalization", import_instance_norm},
    {"MatMul", import_product, PRODUCT_MATMUL, .on_integers = multiply_integers},
    {"MaxPool", import_max_pool, .on_integers = move_integers},
    {"QLinearConv", import_qlinear_conv},
    {NULL},
};
