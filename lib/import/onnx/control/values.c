/* What control flow does with its values. */
#include "lib/import/onnx/control/control.h"

#include "lib/ops/view.h"

enum { MAX_SEQUENCE_LENGTH = 10000, JOINED_AT_ONCE = 256 };

struct var *new_sequence(const struct onnx_node *node, struct vars tensors)
{
    if (tensors.count > MAX_SEQUENCE_LENGTH)
        fail_layer(node->layer, FAULT_UNSUPPORTED, "its sequence is over the limit of %d tensors",
                   MAX_SEQUENCE_LENGTH);
    take_steps(node->importer, tensors.count / (16 * NAMES_IN_A_STEP));
    EACH (var, tensor, tensors)
        require_same_type(node->layer, tensors.at[0], as_tensor(node, tensor));
    struct var *sequence = empty_array(node->cx, node->name, TYPE_F32);
    tensors = vars_slice(tensors, 0, tensors.count);
    table_put(&node->importer->walk->sequences, sequence, arena_copy(node->cx, &tensors, 1, sizeof tensors));
    return sequence;
}

struct vars sequence_input(const struct onnx_node *node, size_t index)
{
    const struct vars *tensors = sequence_behind(node->importer, node_input(node, index));
    if (!tensors)
        refuse_node(node, "'%s' is a tensor, expected a sequence", node_input(node, index)->name);
    return *tensors;
}

struct var *as_tensor(const struct onnx_node *node, struct var *value)
{
    if (!is_tensor(node->importer, value))
        refuse_node(node, "expected a tensor, found %s",
                    sequence_behind(node->importer, value)
                        ? format(node->cx, "the sequence '%s'", value->name)
                        : "no value");
    return value;
}

struct var *scalar_of(const struct onnx_node *node, enum scalar type, int64_t value)
{
    void *data = NEW(node->cx, int64_t);
    store_number(type, data, 0, (union number){.i = value});
    return add_constant(node->layer, type, (struct shape){0}, data);
}

static int64_t known_element(const struct onnx_node *node, struct var *array, int types)
{
    require_types(node->layer, as_tensor(node, array), types);
    read_only_element(node->layer, array);
    return load_number(array->type, known_data(&node->importer->known, node->layer, array), 0).i;
}

int64_t known_count(const struct onnx_node *node, struct var *array)
{
    return known_element(node, array, ON_INTEGER);
}

bool known_truth(const struct onnx_node *node, struct var *condition)
{
    return known_element(node, condition, ON_BOOL);
}

/* In rounds, since one concatenation is an expression as deep as it has parts. */
struct var *join_tensors(const struct onnx_node *node, struct vars tensors, int64_t axis)
{
    if (tensors.count <= JOINED_AT_ONCE)
        return build_concat(node->layer, tensors, axis);
    struct vars runs = {0};
    for (int first = 0; first < tensors.count; first += JOINED_AT_ONCE)
        PUSH(node->cx, runs,
             build_concat(node->layer,
                          vars_slice(tensors, first, (int)min64(tensors.count, first + JOINED_AT_ONCE)),
                          axis));
    return join_tensors(node, runs, axis);
}

struct var *stack_tensors(const struct onnx_node *node, struct vars tensors, int64_t axis)
{
    struct vars parts = {0};
    EACH (var, tensor, tensors)
        PUSH(node->cx, parts, build_unsqueeze(node->layer, as_tensor(node, tensor), SHAPE(node->cx, axis)));
    return join_tensors(node, parts, axis);
}

struct var *take_position(const struct onnx_node *node, struct var *tensor, int axis, int64_t position)
{
    struct slice *slices = whole_slices(node->cx, tensor->shape);
    slices[axis] = (struct slice){position, 1, 1};
    return build_squeeze(node->layer, build_slice(node->layer, tensor, slices), SHAPE(node->cx, axis));
}
