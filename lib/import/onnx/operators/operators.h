/* What the files of operators offer each other. */
#ifndef LIB_IMPORT_ONNX_OPERATORS_OPERATORS_H
#define LIB_IMPORT_ONNX_OPERATORS_OPERATORS_H

#include "lib/import/onnx/onnx.h"
#include "lib/ops/pool.h"

/* Each ends with an entry without a name. */
extern const struct onnx_operator onnx_detection_operators[];
extern const struct onnx_operator onnx_indexing_operators[];
extern const struct onnx_operator onnx_layer_operators[];
extern const struct onnx_operator onnx_math_operators[];
extern const struct onnx_operator onnx_pool_operators[];
extern const struct onnx_operator onnx_quantised_layer_operators[];
extern const struct onnx_operator onnx_quantised_operators[];
extern const struct onnx_operator onnx_recurrent_operators[];
extern const struct onnx_operator onnx_resize_operators[];
extern const struct onnx_operator onnx_row_operators[];
extern const struct onnx_operator onnx_runtime_quantised_operators[];
extern const struct onnx_operator onnx_sampling_operators[];
extern const struct onnx_operator onnx_shape_operators[];
extern const struct onnx_operator onnx_signal_operators[];

/* known.c */
/* The constant that an input of one element holds. */
struct expr *known_number(const struct onnx_node *node, size_t index);
/* The same as a number, or `fallback` if the input is left out. */
int64_t known_integer(const struct onnx_node *node, size_t index, int64_t fallback);
double known_real(const struct onnx_node *node, size_t index, double fallback);

/* quantised.c: ways for `on_integers` */
bool move_integers(const struct onnx_node *node, void (*import)(const struct onnx_node *node));
bool convolve_integers(const struct onnx_node *node, void (*import)(const struct onnx_node *node));
bool multiply_integers(const struct onnx_node *node, void (*import)(const struct onnx_node *node));

/* pools.c */
struct pool read_pool(const struct onnx_node *node, struct var *input, bool channels_last);

/* product.c */
enum { PRODUCT_MATMUL, PRODUCT_GEMM };
/* Operand 0 or 1 of a MatMul or Gemm, transposed if the node says so. */
struct var *product_operand(const struct onnx_node *node, int index, struct var *array);
/* Scales the sums, adds `addend` if there is one, and makes that the node's output. */
void finish_product(const struct onnx_node *node, struct var *sums, struct var *addend);

#endif
