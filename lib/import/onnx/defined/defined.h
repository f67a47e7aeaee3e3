/* Operators that are defined in terms of others. */
#ifndef LIB_IMPORT_ONNX_DEFINED_DEFINED_H
#define LIB_IMPORT_ONNX_DEFINED_DEFINED_H

#include "lib/import/onnx/onnx.h"

/* Each ends with an entry without a name. */
extern const struct onnx_operator onnx_activation_definitions[];
extern const struct onnx_operator onnx_attention_definitions[];
extern const struct onnx_operator onnx_norm_definitions[];
extern const struct onnx_operator onnx_other_definitions[];
extern const struct onnx_operator onnx_state_definitions[];

#endif
