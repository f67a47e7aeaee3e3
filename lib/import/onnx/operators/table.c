/* Finds an operator by its name. */
#include "lib/import/onnx/operators/operators.h"

#include <string.h>

static const struct onnx_operator *const tables[] = {
    onnx_detection_operators,
    onnx_indexing_operators,
    onnx_layer_operators,
    onnx_math_operators,
    onnx_pool_operators,
    onnx_quantised_layer_operators,
    onnx_quantised_operators,
    onnx_recurrent_operators,
    onnx_resize_operators,
    onnx_row_operators,
    onnx_runtime_quantised_operators,
    onnx_sampling_operators,
    onnx_shape_operators,
    onnx_signal_operators,
};

const struct onnx_operator *find_onnx_operator(const char *name)
{
    for (int i = 0; i < COUNT_OF(tables); i++)
        for (const struct onnx_operator *op = tables[i]; op->name; op++)
            if (!strcmp(op->name, name))
                return op;
    return NULL;
}
