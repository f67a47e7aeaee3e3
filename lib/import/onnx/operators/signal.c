/* ONNX's Fourier transforms. */
#include "lib/import/onnx/operators/operators.h"

#include "lib/ops/pointwise.h"
#include "lib/ops/products/fourier.h"
#include "lib/ops/view.h"

/* The axis is an attribute before opset 20, and an input since. */
static void import_dft(const struct onnx_node *node)
{
    struct var *input = node_input(node, 0);
    int rank = input->shape.count;
    struct fourier fourier = {
        node->importer->opset < 20 ? axis_attribute(node, 1, rank)
                                   : resolve_axis(node->layer, known_integer(node, 2, -2), rank),
        .inverse = int_attribute(node, "inverse", 0, 0), .one_sided = int_attribute(node, "onesided", 0, 0)};
    int64_t extent = input->shape.at[fourier.axis];
    fourier.length = known_integer(node, 1, fourier.inverse && fourier.one_sided ? 2 * (extent - 1) : extent);
    set_output(node, 0, build_fourier(node->layer, input, fourier));
}

static void import_stft(const struct onnx_node *node)
{
    struct var *given = node_input(node, 0);
    struct var *window = optional_input(node, 2);
    /* PyTorch leaves out the dimension of the parts. */
    require_rank(node->layer, given, 2, 3);
    struct var *signal = build_aligned(node->layer, given, 0, 3);
    int64_t length = known_integer(node, 3, window ? shape_elements(window->shape) : given->shape.at[1]);
    struct var *frames = build_frames(node->layer, signal, length, known_integer(node, 1, 0), window);
    struct fourier fourier = {2, length, .one_sided = int_attribute(node, "onesided", 1, 0)};
    set_output(node, 0, build_cast(node->layer, build_fourier(node->layer, frames, fourier), given->type));
}

static void import_mel_weight_matrix(const struct onnx_node *node)
{
    node_inputs(node, 5);
    struct mel_bands bands = {known_integer(node, 0, 0), known_integer(node, 1, 0), known_real(node, 2, 0),
                              known_real(node, 3, 0), known_real(node, 4, 0)};
    int64_t type = int_attribute(node, "output_datatype", ONNX__TENSOR_PROTO__DATA_TYPE__FLOAT, 0);
    set_output(node, 0, build_mel_weights(node->layer, bands, onnx_scalar(node->cx, type, node->name)));
}

const struct onnx_operator onnx_signal_operators[] = {
    {"DFT", import_dft},
    {"MelWeightMatrix", import_mel_weight_matrix},
    {"STFT", import_stft},
    {NULL},
};
