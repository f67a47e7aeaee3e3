/* Sequences and optionals. Their lengths are known at import, so they are lists of arrays and cost nothing.
 */
#include "lib/import/onnx/control/control.h"

#include "lib/ops/pointwise.h"
#include "lib/ops/view.h"

#include <inttypes.h>

static void import_construct(const struct onnx_node *node)
{
    set_output(node, 0, new_sequence(node, node->inputs));
}

static void import_length(const struct onnx_node *node)
{
    set_output(node, 0, scalar_of(node, TYPE_I64, sequence_input(node, 0).count));
}

/* Input `index` as a position up to `last`, which is also the default. */
static int position_in(const struct onnx_node *node, struct vars tensors, size_t index, int last)
{
    int64_t given = optional_input(node, index) ? known_count(node, node_input(node, index)) : last;
    int64_t position = given < 0 ? given + tensors.count : given;
    if (position < 0 || position > last)
        refuse_node(node, "position %" PRId64 " is out of range for %d tensors", given, tensors.count);
    return (int)position;
}

static void import_at(const struct onnx_node *node)
{
    struct vars tensors = sequence_input(node, 0);
    read_only_element(node->layer, node_input(node, 1));
    set_output(node, 0, tensors.at[position_in(node, tensors, 1, tensors.count - 1)]);
}

/* With `added` in place of positions `first` up to `end`. */
static struct var *spliced(const struct onnx_node *node, struct vars tensors, int first, int end,
                           struct vars added)
{
    struct vars result = vars_slice(tensors, 0, first);
    vars_append(node->cx, &result, added);
    vars_append(node->cx, &result, vars_slice(tensors, end, tensors.count));
    return new_sequence(node, result);
}

static void import_insert(const struct onnx_node *node)
{
    struct vars tensors = sequence_input(node, 0);
    int position = position_in(node, tensors, 2, tensors.count);
    set_output(node, 0, spliced(node, tensors, position, position, ARRAYS(node_input(node, 1))));
}

static void import_erase(const struct onnx_node *node)
{
    struct vars tensors = sequence_input(node, 0);
    int position = position_in(node, tensors, 1, tensors.count - 1);
    set_output(node, 0, spliced(node, tensors, position, position + 1, (struct vars){0}));
}

static struct shape split_sizes(const struct onnx_node *node, int64_t extent)
{
    struct var *split = optional_input(node, 1);
    if (split && split->shape.count)
        return node_integers(node, "split", 1);
    int64_t size = split ? known_count(node, split) : 1;
    if (size < 1)
        refuse_node(node, "it splits into parts of %" PRId64, size);
    struct shape sizes = {0};
    for (int64_t left = extent; left > 0 && sizes.count <= MAX_OPERATIONS; left -= size)
        PUSH(node->cx, sizes, min64(size, left));
    return sizes;
}

static void import_split(const struct onnx_node *node)
{
    struct var *input = as_tensor(node, node_input(node, 0));
    int axis = axis_attribute(node, 0, input->shape.count);
    struct shape sizes = split_sizes(node, input->shape.at[axis]);
    take_steps(node->importer, sizes.count);
    struct vars parts = build_split(node->layer, input, axis, sizes);
    bool drops_axis = !optional_input(node, 1) && !int_attribute(node, "keepdims", 1, 0);
    for (int i = 0; drops_axis && i < parts.count; i++)
        parts.at[i] = build_squeeze(node->layer, parts.at[i], SHAPE(node->cx, axis));
    set_output(node, 0, new_sequence(node, parts));
}

static void import_concat(const struct onnx_node *node)
{
    struct vars tensors = sequence_input(node, 0);
    take_steps(node->importer, tensors.count);
    set_output(node, 0,
               (int_attribute(node, "new_axis", 0, 0) ? stack_tensors : join_tensors)(
                   node, tensors, int_attribute(node, "axis", 0, INT32_MIN)));
}

/* An optional is its value, or else an input that is left out. */
static struct var *optional_value(const struct onnx_node *node)
{
    return node->inputs.count ? node->inputs.at[0] : NULL;
}

static void import_optional(const struct onnx_node *node)
{
    set_output(node, 0, optional_value(node) ? optional_value(node) : node->importer->walk->nothing);
}

static void import_has_element(const struct onnx_node *node)
{
    set_output(node, 0, scalar_of(node, TYPE_BOOL, optional_value(node) != NULL));
}

static void import_get_element(const struct onnx_node *node)
{
    if (!optional_value(node))
        refuse_node(node, "its optional has no value");
    set_output(node, 0, optional_value(node));
}

const struct onnx_operator onnx_sequence_operators[] = {
    {"ConcatFromSequence", import_concat, .takes_any_value = true},
    {"Optional", import_optional, .takes_any_value = true},
    {"OptionalGetElement", import_get_element, .takes_any_value = true},
    {"OptionalHasElement", import_has_element, .takes_any_value = true},
    {"SequenceAt", import_at, .takes_any_value = true},
    {"SequenceConstruct", import_construct, .takes_any_value = true},
    {"SequenceEmpty", import_construct, .takes_any_value = true},
    {"SequenceErase", import_erase, .takes_any_value = true},
    {"SequenceInsert", import_insert, .takes_any_value = true},
    {"SequenceLength", import_length, .takes_any_value = true},
    {"SplitToSequence", import_split, .takes_any_value = true},
    {NULL},
};
