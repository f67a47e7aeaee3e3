/* Operators that rank and select. */
#include "lib/import/onnx/operators/operators.h"

const struct onnx_operator onnx_detection_operators[] = {{NULL}};
