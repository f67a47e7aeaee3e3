/* Recurrent layers. */
#include "lib/import/onnx/operators/operators.h"

const struct onnx_operator onnx_recurrent_operators[] = {{NULL}};
