/* Inputs of which an operator needs one number at once. */
#include "lib/import/onnx/operators/operators.h"

struct expr *known_number(const struct onnx_node *node, size_t index)
{
    struct var *array = node_input(node, index);
    read_only_element(node->layer, array);
    const void *data = known_data(&node->importer->known, node->layer, array);
    return make_const(node->cx, array->type, load_number(array->type, data, 0));
}

int64_t known_integer(const struct onnx_node *node, size_t index, int64_t fallback)
{
    if (!optional_input(node, index))
        return fallback;
    return make_convert(node->cx, TYPE_I64, known_number(node, index))->value.i;
}

double known_real(const struct onnx_node *node, size_t index, double fallback)
{
    if (!optional_input(node, index))
        return fallback;
    return make_convert(node->cx, TYPE_F64, known_number(node, index))->value.f;
}
