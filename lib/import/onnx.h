/* The ONNX importer's state, and what its operators use. Private to onnx*.c. */
#ifndef LIB_IMPORT_ONNX_H
#define LIB_IMPORT_ONNX_H

#include "ir/table.h"
#include "lib/import/import.h"

#include <onnx.pb-c.h>

struct importer {
    struct context *cx;
    const struct model_source *source;
    struct program *program;
    struct table tensors; /* by name */
};

/* A node being imported. */
struct onnx_node {
    struct context *cx;
    struct importer *importer;
    const Onnx__NodeProto *proto;
    const char *name; /* for messages */
};

/* onnx_tensor.c */
enum scalar onnx_scalar(struct context *cx, int32_t data_type, const char *tensor_name);
struct var *onnx_array(struct context *cx, const Onnx__TensorProto *tensor, const char *name);

/* onnx_node.c */
_Noreturn void refuse_node(const struct onnx_node *node, const char *format, ...) PRINTF_LIKE(2, 3);
struct var *node_input(const struct onnx_node *node, size_t index);
/* NULL if it is left out. */
struct var *optional_input(const struct onnx_node *node, size_t index);
void set_output(const struct onnx_node *node, size_t index, struct var *array);
int64_t int_attribute(const struct onnx_node *node, const char *name, int64_t fallback, int64_t least);
/* `count` values, each `fallback` if the attribute is absent. */
const int64_t *ints_attribute(const struct onnx_node *node, const char *name, int count, int64_t fallback,
                              int64_t least);
const char *string_attribute(const struct onnx_node *node, const char *name, const char *fallback);

/* The operators */
void import_conv(const struct onnx_node *node);

#endif
