/* Control flow, and the sequences and optionals that it uses. All of it is resolved at import. */
#ifndef LIB_IMPORT_ONNX_CONTROL_CONTROL_H
#define LIB_IMPORT_ONNX_CONTROL_CONTROL_H

#include "lib/import/onnx/graph.h"

/* Each ends with an entry without a name. */
extern const struct onnx_operator onnx_branch_operators[]; /* only If */
extern const struct onnx_operator onnx_loop_operators[];
extern const struct onnx_operator onnx_sequence_operators[];

/* values.c */
struct var *new_sequence(const struct onnx_node *node, struct vars tensors);
struct vars sequence_input(const struct onnx_node *node, size_t index);
/* Fails unless `value` is one. */
struct var *as_tensor(const struct onnx_node *node, struct var *value);
/* A constant integer or bool. */
struct var *scalar_of(const struct onnx_node *node, enum scalar type, int64_t value);
/* The one value of an array, computed now. */
int64_t known_count(const struct onnx_node *node, struct var *array);
bool known_truth(const struct onnx_node *node, struct var *condition);
struct var *join_tensors(const struct onnx_node *node, struct vars tensors, int64_t axis);
/* Joins `tensors` along a new dimension at `axis`. */
struct var *stack_tensors(const struct onnx_node *node, struct vars tensors, int64_t axis);
/* The elements at `position` along `axis`, without that dimension. */
struct var *take_position(const struct onnx_node *node, struct var *tensor, int axis, int64_t position);

/* choices.c */
/* `yes` or `no`, chosen at run time. They may be sequences. Fails if their shapes differ. */
struct var *select_value(const struct onnx_node *node, struct var *condition, struct var *yes,
                         struct var *no);
/* Tries `import`, which leaves a condition to run time. False if that fails, and `input`, which the condition
 * depends on, can be read now instead. */
bool imports_for_run_time(const struct onnx_node *node, const struct var *input,
                          void (*import)(const struct onnx_node *node, const void *state), const void *state);

#endif
