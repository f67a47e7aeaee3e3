/* ONNX's convolution operators. */
#ifndef LIB_IMPORT_ONNX_OPERATORS_CONV_H
#define LIB_IMPORT_ONNX_OPERATORS_CONV_H

#include "lib/import/onnx/operators/operators.h"

/* Completes `conv`, which has its operands, from the node's attributes. */
void read_conv(const struct onnx_node *node, struct conv *conv, bool of_floats);

void import_conv(const struct onnx_node *node);
void import_conv_transpose(const struct onnx_node *node);
void import_conv_integer(const struct onnx_node *node);
void import_qlinear_conv(const struct onnx_node *node);

#endif
