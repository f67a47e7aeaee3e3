/* Quantised tensors, for the operators that take or give them. */
#ifndef LIB_IMPORT_ONNX_OPERATORS_QUANTISED_H
#define LIB_IMPORT_ONNX_OPERATORS_QUANTISED_H

#include "lib/import/onnx/operators/operators.h"
#include "lib/ops/reduction.h"

enum { PER_TENSOR = -1 };

/* The real numbers `(values - zero) * scale`. */
struct quantised {
    struct var *values;
    struct var *scale;
    struct var *zero; /* NULL for 0 */
    int axis;         /* along which the two vary */
    int64_t block;    /* 0, or how many steps along it share a value; they then vary along every axis */
    bool is_sum;      /* of products, which one multiplication may requantise */
};

/* The scale and zero point at inputs `index` and the next, for a whole tensor. */
struct quantised per_tensor(const struct onnx_node *node, struct var *values, size_t index);
struct var *dequantise(const struct onnx_node *node, struct quantised q, enum scalar type);
/* `q.values` is real here, and the result has its scale and zero point. */
struct var *quantise(const struct onnx_node *node, struct quantised q, enum scalar type);
/* The i32 matrix product of bytes, less their zero points, which may be NULL. A vector of them for the left
 * operand holds one for each row. */
struct var *byte_product(const struct onnx_node *node, struct product product);

#endif
