/* ONNX's convolutions, products and normalisations. */
#include "lib/import/onnx/operators/conv.h"

#include "lib/ops/pointwise.h"
#include "lib/ops/products/einsum.h"
#include "lib/ops/reduction.h"
#include "lib/ops/view.h"

static void import_product(const struct onnx_node *node)
{
    struct product product = {product_operand(node, 0, node_input(node, 0))};
    product.b = product_operand(node, 1, node_input(node, 1));
    finish_product(node, build_matmul(node->layer, product), optional_input(node, 2));
}

static void import_einsum(const struct onnx_node *node)
{
    set_output(node, 0,
               build_einsum(node->layer, string_attribute(node, "equation", ""), node_inputs(node, 1)));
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
    {"BatchNormalization", import_batch_norm},
    {"Conv", import_conv, .on_integers = convolve_integers},
    {"ConvInteger", import_conv_integer},
    {"ConvTranspose", import_conv_transpose, .on_integers = convolve_integers},
    {"Einsum", import_einsum},
    {"Gemm", import_product, PRODUCT_GEMM, .on_integers = multiply_integers},
    {"InstanceNormalization", import_instance_norm},
    {"MatMul", import_product, PRODUCT_MATMUL, .on_integers = multiply_integers},
    {"QLinearConv", import_qlinear_conv},
    {NULL},
};
