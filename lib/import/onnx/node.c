/* A node's inputs, outputs and attributes, checked as they are read. */
#include "lib/import/onnx/onnx.h"

#include <inttypes.h>
#include <string.h>

static struct var *given_input(const struct onnx_node *node, size_t index)
{
    return index < (size_t)node->inputs.count ? node->inputs.at[index] : NULL;
}

struct var *optional_input(const struct onnx_node *node, size_t index)
{
    struct var *array = given_input(node, index);
    return array && shape_elements(array->shape) ? array : NULL;
}

struct var *node_input(const struct onnx_node *node, size_t index)
{
    struct var *array = given_input(node, index);
    if (!array)
        refuse_node(node, "input %zu is missing", index);
    if (!shape_elements(array->shape) && !node->layer->allows_empty)
        fail_layer(node->layer, FAULT_UNSUPPORTED, "'%s' is %s, and this operator takes no empty tensors",
                   array->name, array_text(node->cx, array));
    return array;
}

struct vars node_inputs(const struct onnx_node *node, int least)
{
    for (int i = 0; i < max64(least, node->inputs.count); i++)
        node_input(node, (size_t)i);
    return node->inputs;
}

bool wants_output(const struct onnx_node *node, size_t index)
{
    return index < node->proto->n_output && *node->proto->output[index];
}

void set_output(const struct onnx_node *node, size_t index, struct var *array)
{
    if (index >= (size_t)node->outputs.count)
        refuse_node(node, "output %zu is missing", index);
    node->outputs.at[index] = array;
}

const Onnx__AttributeProto *find_attribute(const struct onnx_node *node, const char *name,
                                           Onnx__AttributeProto__AttributeType type)
{
    for (size_t i = 0; i < node->proto->n_attribute; i++) {
        const Onnx__AttributeProto *attribute = node->proto->attribute[i];
        if (!attribute->name || strcmp(attribute->name, name) != 0)
            continue;
        /* The oldest models leave the type out. */
        if (attribute->type && attribute->type != type)
            refuse_node(node, "'%s' is not of the type %s", name,
                        protobuf_c_enum_descriptor_get_value(
                            &onnx__attribute_proto__attribute_type__descriptor, (int)type)
                            ->name);
        return attribute;
    }
    return NULL;
}

static int64_t checked(const struct onnx_node *node, const char *name, int64_t value, int64_t least)
{
    if (value < least || value > INT32_MAX)
        refuse_node(node, "'%s' holds %" PRId64 ", expected %" PRId64 " to %d", name, value, least,
                    INT32_MAX);
    return value;
}

int64_t int_attribute(const struct onnx_node *node, const char *name, int64_t fallback, int64_t least)
{
    const Onnx__AttributeProto *attribute = ATTRIBUTE(node, name, INT);
    return attribute ? checked(node, name, attribute->i, least) : fallback;
}

int axis_attribute(const struct onnx_node *node, int64_t fallback, int rank)
{
    return resolve_axis(node->layer, int_attribute(node, "axis", fallback, INT32_MIN), rank);
}

double float_attribute(const struct onnx_node *node, const char *name, float fallback)
{
    const Onnx__AttributeProto *attribute = ATTRIBUTE(node, name, FLOAT);
    return attribute ? attribute->f : fallback;
}

const int64_t *ints_attribute(const struct onnx_node *node, const char *name, int count, int64_t fallback,
                              int64_t least)
{
    const Onnx__AttributeProto *attribute = ATTRIBUTE(node, name, INTS);
    bool given = attribute && attribute->n_ints;
    if (given && attribute->n_ints != (size_t)count)
        refuse_node(node, "'%s' has %zu values, expected %d", name, attribute->n_ints, count);
    int64_t *values = NEW_ARRAY(node->cx, int64_t, count);
    for (int i = 0; i < count; i++)
        values[i] = given ? checked(node, name, attribute->ints[i], least) : fallback;
    return values;
}

const char *string_attribute(const struct onnx_node *node, const char *name, const char *fallback)
{
    const Onnx__AttributeProto *attribute = ATTRIBUTE(node, name, STRING);
    return attribute && attribute->s.len ? format(node->cx, "%.*s", (int)attribute->s.len, attribute->s.data)
                                         : fallback;
}

int choice_attribute(const struct onnx_node *node, const char *name, const char *const *choices)
{
    const char *given = string_attribute(node, name, choices[0]);
    struct text expected = {node->cx};
    for (int i = 0; choices[i]; i++) {
        if (!strcmp(given, choices[i]))
            return i;
        text_printf(&expected, "%s%s", !i ? "" : choices[i + 1] ? ", " : " or ", choices[i]);
    }
    refuse_node(node, "'%s' is '%.60s', expected %s", name, given, expected.bytes);
}

struct shape node_integers(const struct onnx_node *node, const char *name, size_t index)
{
    const Onnx__AttributeProto *attribute = ATTRIBUTE(node, name, INTS);
    if (attribute)
        return copy_shape(node->cx, (struct shape){attribute->ints, (int)attribute->n_ints});
    struct var *input = optional_input(node, index);
    return input ? known_integers(&node->importer->known, node->layer, input) : (struct shape){0};
}

struct shape node_axes(const struct onnx_node *node, size_t index, int count, int rank)
{
    struct shape axes = node_integers(node, "axes", index);
    for (int d = axes.count ? count : 0; d < count; d++)
        PUSH(node->cx, axes, d);
    resolve_axes(node->layer, axes, rank);
    for (int i = 0; i < axes.count; i++)
        axes.at[i] = resolve_axis(node->layer, axes.at[i], rank);
    return axes;
}

void node_windows(const struct onnx_node *node, const int64_t *input, const int64_t *kernel, int rank,
                  bool transposed, struct window *windows)
{
    enum { NOTSET, VALID, SAME_UPPER, SAME_LOWER };
    static const char *const auto_pads[] = {"NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER", NULL};
    const int64_t *declared = ints_attribute(node, "kernel_shape", rank, 0, 1);
    const int64_t *strides = ints_attribute(node, "strides", rank, 1, 1);
    const int64_t *dilations = ints_attribute(node, "dilations", rank, 1, 1);
    const int64_t *pads = ints_attribute(node, "pads", 2 * rank, 0, 0);
    const int64_t *output_padding = ints_attribute(node, "output_padding", rank, 0, 0);
    const Onnx__AttributeProto *whole = ATTRIBUTE(node, "output_shape", INTS);
    int leading =
        whole && whole->n_ints == (size_t)rank + 2 ? 2 : 0; /* some write the batch and channels too */
    const int64_t *output = ints_attribute(node, "output_shape", leading + rank, 0, 1) + leading;
    int auto_pad = choice_attribute(node, "auto_pad", auto_pads);
    bool same = auto_pad == SAME_UPPER || auto_pad == SAME_LOWER;
    for (int d = 0; d < rank; d++) {
        if (declared[d] && declared[d] != kernel[d])
            refuse_node(node, "'kernel_shape' holds %" PRId64 " where the weights have %" PRId64, declared[d],
                        kernel[d]);
        windows[d] = (struct window){strides[d], dilations[d], pads[d], pads[rank + d], output_padding[d]};
        if (transposed && (output[d] || same))
            pad_transposed(&windows[d], input[d], kernel[d], output[d] ? output[d] : input[d] * strides[d],
                           auto_pad == SAME_UPPER);
        else if (same)
            pad_same(&windows[d], input[d], kernel[d], auto_pad == SAME_UPPER);
        else if (auto_pad == VALID)
            windows[d].pad_before = windows[d].pad_after = 0;
    }
}
