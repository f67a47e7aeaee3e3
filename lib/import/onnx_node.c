/* A node's inputs, outputs and attributes, checked as they are read. */
#include "lib/import/onnx.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

void refuse_node(const struct onnx_node *node, const char *format, ...)
{
    char what[800];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(what, sizeof what, format, arguments);
    va_end(arguments);
    fail(node->cx, FAULT_INPUT, "%s node '%.200s': %s", node->proto->op_type, node->name, what);
}

struct var *optional_input(const struct onnx_node *node, size_t index)
{
    if (index >= node->proto->n_input || !node->proto->input[index][0])
        return NULL;
    struct var *array = table_get(&node->importer->tensors, node->proto->input[index]);
    if (!array)
        refuse_node(node, "nothing before it makes its input '%s'; the graph has a cycle, or is not sorted",
                    node->proto->input[index]);
    return array;
}

struct var *node_input(const struct onnx_node *node, size_t index)
{
    struct var *array = optional_input(node, index);
    if (!array)
        refuse_node(node, "input %zu is missing", index);
    return array;
}

void set_output(const struct onnx_node *node, size_t index, struct var *array)
{
    if (index >= node->proto->n_output)
        refuse_node(node, "output %zu is missing", index);
    array->name = node->proto->output[index];
    table_put(&node->importer->tensors, array->name, array);
}

static const Onnx__AttributeProto *find_attribute(const struct onnx_node *node, const char *name)
{
    for (size_t i = 0; i < node->proto->n_attribute; i++)
        if (node->proto->attribute[i]->name && !strcmp(node->proto->attribute[i]->name, name))
            return node->proto->attribute[i];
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
    const Onnx__AttributeProto *attribute = find_attribute(node, name);
    return attribute ? checked(node, name, attribute->i, least) : fallback;
}

const int64_t *ints_attribute(const struct onnx_node *node, const char *name, int count, int64_t fallback,
                              int64_t least)
{
    const Onnx__AttributeProto *attribute = find_attribute(node, name);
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
    const Onnx__AttributeProto *attribute = find_attribute(node, name);
    return attribute && attribute->s.len ? format(node->cx, "%.*s", (int)attribute->s.len, attribute->s.data)
                                         : fallback;
}
