/* A node's operands, results and options, checked as they are read. */
#include "lib/import/tflite/tflite.h"

#include <inttypes.h>
#include <math.h>

/* NULL if it is left out. */
static struct tflite_tensor *find_operand(const struct tflite_node *node, int index)
{
    if (index >= node->inputs.count || node->inputs.at[index] == -1)
        return NULL;
    struct tflite_tensor *tensor = given_tensor(node->importer, node->inputs.at[index]);
    if (!tensor->array)
        refuse_layer(node->layer,
                     "its input '%s' has no data, and nothing before it makes it; the graph may have a cycle",
                     tensor->name);
    return tensor;
}

struct tflite_tensor *optional_operand(const struct tflite_node *node, int index)
{
    struct tflite_tensor *tensor = find_operand(node, index);
    return tensor && shape_elements(tensor->array->shape) ? tensor : NULL;
}

struct tflite_tensor *operand(const struct tflite_node *node, int index)
{
    struct tflite_tensor *tensor = find_operand(node, index);
    if (!tensor)
        refuse_layer(node->layer, "input %d is missing", index);
    if (!node->layer->allows_empty && !shape_elements(tensor->array->shape))
        fail_layer(node->layer, FAULT_UNSUPPORTED, "input %d is empty, which is not supported here", index);
    return tensor;
}

struct var *operand_array(const struct tflite_node *node, int index)
{
    return operand(node, index)->array;
}

struct shape operand_integers(const struct tflite_node *node, int index)
{
    const struct tflite_tensor *tensor = optional_operand(node, index);
    return tensor ? known_integers(&node->importer->known, node->layer, tensor->array) : (struct shape){0};
}

int64_t operand_integer(const struct tflite_node *node, int index)
{
    struct shape values = operand_integers(node, index);
    if (values.count != 1)
        refuse_layer(node->layer, "input %d has %d values, expected one", index, values.count);
    return values.at[0];
}

union number known_element(const struct tflite_node *node, struct var *array)
{
    read_only_element(node->layer, array);
    return load_number(array->type, known_data(&node->importer->known, node->layer, array), 0);
}

struct var *settled_integers(const struct tflite_node *node, struct var *array)
{
    struct known_values *known = &node->importer->known;
    int64_t count = shape_elements(array->shape);
    if (array->data || !is_integer(array->type) || !count || count > MAX_RANK ||
        input_behind(known, node->layer, array))
        return array;
    return add_constant(node->layer, array->type, array->shape, known_data(known, node->layer, array));
}

struct tflite_tensor *result_tensor(const struct tflite_node *node, int index)
{
    if (index >= node->outputs.count)
        refuse_layer(node->layer, "output %d is missing", index);
    return tensor_at(node->importer, node->outputs.at[index]);
}

void set_result(const struct tflite_node *node, int index, struct var *array)
{
    struct tflite_tensor *tensor = result_tensor(node, index);
    if (tensor->array)
        refuse_layer(node->layer, "its output '%s' is made twice", tensor->name);
    if (tensor->type != array->type)
        refuse_layer(node->layer, "it gives %s, but its output is declared as %s", scalar_name(array->type),
                     scalar_name(tensor->type));
    tensor->array = array;
}

bool is_quantised(const struct tflite_tensor *tensor)
{
    return tensor->scales.count && scalar_bytes(tensor->type) <= 2;
}

bool on_integers(const struct tflite_node *node)
{
    return is_quantised(operand(node, 0));
}

struct coding coding_of(const struct tflite_node *node, const struct tflite_tensor *tensor)
{
    if (tensor->type == TYPE_I16 || tensor->scales.count > 1)
        fail_layer(node->layer, FAULT_UNSUPPORTED, "'%s' has %s, which is not supported here", tensor->name,
                   tensor->type == TYPE_I16 ? "16-bit quantisation" : "a scale for each channel");
    if (!is_quantised(tensor) || tensor->scales.at[0] == 0)
        refuse_layer(node->layer, "'%s' is %s, expected 8-bit integers with a scale", tensor->name,
                     scalar_name(tensor->type));
    return (struct coding){tensor->type, tensor->scales.at[0], (int32_t)tensor->zeros.at[0],
                           scalar_range(tensor->type)};
}

struct coded coded_operand(const struct tflite_node *node, int index)
{
    return (struct coded){operand_array(node, index), coding_of(node, operand(node, index))};
}

struct coding result_coding(const struct tflite_node *node)
{
    return coding_of(node, result_tensor(node, 0));
}

struct var *recoded_operand(const struct tflite_node *node, int index)
{
    const struct tflite_tensor *result = result_tensor(node, 0);
    bool are_coded = is_quantised(result) && is_quantised(operand(node, index)) && result->type != TYPE_I16 &&
                     result->type == operand(node, index)->type && result->scales.at[0] != 0;
    return are_coded ? build_recode(node->layer, coded_operand(node, index), result_coding(node))
                     : operand_array(node, index);
}

struct var *plain_operand(const struct tflite_node *node, int index)
{
    return is_quantised(operand(node, index)) ? real_values(node, operand(node, index))
                                              : operand_array(node, index);
}

struct var *as_result(const struct tflite_node *node, struct var *array)
{
    bool encodes = is_float(array->type) && is_quantised(result_tensor(node, 0));
    return encodes ? build_encode(node->layer, array, result_coding(node)) : array;
}

struct var *real_values(const struct tflite_node *node, const struct tflite_tensor *tensor)
{
    struct context *cx = node->cx;
    struct var *array = tensor->array;
    if (is_float(array->type))
        return build_cast(node->layer, array, TYPE_F32);
    if (tensor->scales.count <= 1)
        return build_decode(node->layer, (struct coded){array, coding_of(node, tensor)});
    int axis = array->shape.count == 1 ? 0 : resolve_axis(node->layer, tensor->axis, array->shape.count);
    struct var *scales = literal_vector(cx, "scale", TYPE_F32, tensor->scales.count, tensor->scales.at);
    struct var *zeros = literal_vector(cx, "zero", TYPE_I64, tensor->scales.count, tensor->zeros.at);
    require_per_channel(cx, tensor->name, "scale", scales, array->shape.at[axis]);
    struct point point = begin_point(node->layer, ARRAYS(array));
    struct expr *channel = make_var(cx, point.axes.at[axis]);
    struct expr *steps = make_binary(cx, OP_SUB, make_convert(cx, TYPE_F32, point.operands[0]),
                                     channel_value(cx, TYPE_F32, zeros, channel));
    return add_map(node->layer, point.axes,
                   make_binary(cx, OP_MUL, steps, channel_value(cx, TYPE_F32, scales, channel)));
}

struct tflite_tensor signed_weights(const struct tflite_node *node, int index)
{
    struct tflite_tensor weights = *operand(node, index);
    if (weights.type == TYPE_U8) {
        weights.type = TYPE_I8;
        weights.array = build_cast(node->layer, weights.array, TYPE_I8);
        weights.zeros.at = NEW_ARRAY(node->cx, int64_t, weights.zeros.count);
    }
    return weights;
}

int64_t int_option(const struct tflite_node *node, int field, int64_t fallback)
{
    return flat_integer(node->options, field, TYPE_I32, fallback);
}

int byte_option(const struct tflite_node *node, int field)
{
    return (int)flat_integer(node->options, field, TYPE_U8, 0);
}

struct activation clamp_of(enum fused fused)
{
    static const double bounds[][2] = {{-INFINITY, INFINITY}, {0, INFINITY}, {-1, 1}, {0, 6}, {0, 1}};
    return (struct activation){ACTIVATION_CLAMP, bounds[fused][0], bounds[fused][1]};
}

struct activation fused_clamp(const struct tflite_node *node, int64_t fused)
{
    if (fused < 0 || fused > FUSED_RELU6)
        fail_layer(node->layer, FAULT_UNSUPPORTED, "the fused activation number %" PRId64 " is not supported",
                   fused);
    return clamp_of((enum fused)fused);
}

struct coding activated_coding(const struct tflite_node *node, int field)
{
    struct activation clamp = fused_clamp(node, byte_option(node, field));
    return limited(result_coding(node), clamp.a, clamp.b);
}

struct var *apply_activation(const struct tflite_node *node, int field, struct var *array)
{
    if (!byte_option(node, field))
        return array;
    struct activation clamp = fused_clamp(node, byte_option(node, field));
    if (is_quantised(result_tensor(node, 0))) {
        struct interval limits = activated_coding(node, field).limits;
        clamp = (struct activation){ACTIVATION_CLAMP, (double)limits.lo, (double)limits.hi};
    }
    return build_activation(node->layer, array, clamp);
}
