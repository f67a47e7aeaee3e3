/* ONNX Runtime's quantised forms of whole layers. Each dequantises its operands, and hands them to the layer
 * in floats, whose products then find the integers again where they can. */
#include "lib/import/onnx/graph.h"
#include "lib/import/onnx/operators/quantised.h"

static void import_as(const struct onnx_node *node, char *name, struct vars inputs)
{
    Onnx__NodeProto proto = *node->proto;
    proto.op_type = name;
    int count = node->outputs.count;
    while (count > 1 && !wants_output(node, (size_t)count - 1))
        count--;
    struct vars outputs = apply_for_node(node, proto, inputs, count);
    for (int i = 0; i < count; i++)
        set_output(node, (size_t)i, outputs.at[i]);
}

static struct var *real_input(const struct onnx_node *node, size_t values, size_t scale, size_t zero)
{
    struct quantised q = {node_input(node, values), node_input(node, scale), optional_input(node, zero),
                          PER_TENSOR};
    if (shape_elements(q.scale->shape) > 1)
        q.axis = q.values->shape.count - 1;
    return dequantise(node, q, q.scale->type);
}

static void import_attention(const struct onnx_node *node)
{
    struct vars inputs = one_var(node->cx, real_input(node, 0, 3, 6));
    PUSH(node->cx, inputs, real_input(node, 1, 4, 7));
    PUSH(node->cx, inputs, optional_input(node, 2));
    PUSH(node->cx, inputs, optional_input(node, 5));
    PUSH(node->cx, inputs, optional_input(node, 8));
    import_as(node, "Attention", inputs);
}

/* Inputs 2 to 6 are quantised. Their scales follow the mask, and then their zero points. */
static void import_embedding_norm(const struct onnx_node *node)
{
    struct vars inputs = {0};
    for (size_t i = 0; i < 8; i++)
        PUSH(node->cx, inputs,
             i >= 2 && i <= 6 && optional_input(node, i) ? real_input(node, i, i + 6, i + 11)
                                                         : optional_input(node, i));
    import_as(node, "EmbedLayerNormalization", inputs);
}

const struct onnx_operator onnx_quantised_layer_operators[] = {
    {"com.microsoft.QAttention", import_attention},
    {"com.microsoft.QEmbedLayerNormalization", import_embedding_norm},
    {NULL},
};
