/* TFLite's operators that move elements. */
#include "lib/import/tflite/tflite.h"

#include "lib/ops/view.h"

#include <inttypes.h>

/* A list with `each` values for every dimension of the first operand. */
static struct shape per_dimension(const struct tflite_node *node, int index, int each)
{
    struct shape values = operand_integers(node, index);
    int expected = each * operand_array(node, 0)->shape.count;
    if (values.count != expected)
        refuse_layer(node->layer, "input %d has %d values, expected %d", index, values.count, expected);
    return values;
}

static struct var *integer_result(const struct tflite_node *node, struct shape shape, const int64_t *values)
{
    enum scalar type = result_tensor(node, 0)->type;
    if (!shape_elements(shape))
        return new_array(node->cx, node->layer->name, type, shape);
    return build_cast(node->layer, add_constant(node->layer, TYPE_I64, shape, values), type);
}

static struct var *import_shape(const struct tflite_node *node)
{
    struct shape shape = operand_array(node, 0)->shape;
    return integer_result(node, SHAPE(node->cx, shape.count), shape.at);
}

static struct var *import_rank(const struct tflite_node *node)
{
    return integer_result(node, (struct shape){0}, SHAPE(node->cx, operand_array(node, 0)->shape.count).at);
}

static struct var *import_broadcast_args(const struct tflite_node *node)
{
    struct shape first = operand_integers(node, 0);
    struct shape shape = broadcast_shapes(node->layer, first, operand_integers(node, 1));
    return integer_result(node, SHAPE(node->cx, shape.count), shape.at);
}

static struct var *import_zeros_like(const struct tflite_node *node)
{
    return build_fill(node->layer, operand_array(node, 0)->shape,
                      real_zero(node->cx, result_tensor(node, 0)));
}

static struct var *import_fill(const struct tflite_node *node)
{
    return build_expand(node->layer, operand_array(node, 1), operand_integers(node, 0));
}

static struct var *import_broadcast_to(const struct tflite_node *node)
{
    return build_expand(node->layer, operand_array(node, 0), operand_integers(node, 1));
}

/* Older files give the shape as an option, in which a lone 0 stands for a scalar. */
static struct var *import_reshape(const struct tflite_node *node)
{
    const struct tflite_tensor *given = optional_operand(node, 1);
    struct shape shape = given && given->array->shape.count == 1 ? operand_integers(node, 1)
                                                                 : flat_integers(node->options, 0, TYPE_I32);
    if (shape.count == 1 && !shape.at[0] && shape_elements(operand_array(node, 0)->shape))
        shape.count = 0;
    return build_reshape(node->layer, operand_array(node, 0), shape);
}

static struct var *import_squeeze(const struct tflite_node *node)
{
    return build_squeeze(node->layer, operand_array(node, 0), flat_integers(node->options, 0, TYPE_I32));
}

static struct var *import_expand_dims(const struct tflite_node *node)
{
    return build_unsqueeze(node->layer, operand_array(node, 0), SHAPE(node->cx, operand_integer(node, 1)));
}

static struct var *import_transpose(const struct tflite_node *node)
{
    return build_transpose(node->layer, operand_array(node, 0), operand_integers(node, 1));
}

/* A sparse tensor is expanded when it is read. */
static struct var *import_densify(const struct tflite_node *node)
{
    return operand_array(node, 0);
}

static struct var *import_concatenation(const struct tflite_node *node)
{
    struct vars parts = {0};
    for (int i = 0; i < node->inputs.count; i++)
        if (node->inputs.at[i] != -1)
            PUSH(node->cx, parts, recoded_operand(node, i));
    return apply_activation(node, 1, build_concat(node->layer, parts, int_option(node, 0, 0)));
}

static struct var *import_pack(const struct tflite_node *node)
{
    struct shape axis = SHAPE(node->cx, int_option(node, 1, 0));
    struct vars parts = {0};
    for (int i = 0; i < node->inputs.count; i++)
        PUSH(node->cx, parts, build_unsqueeze(node->layer, recoded_operand(node, i), axis));
    return build_concat(node->layer, parts, axis.at[0]);
}

enum { SPLIT_EVENLY, SPLIT_BY_SIZES, SPLIT_AND_SQUEEZE };

static struct var *import_split(const struct tflite_node *node)
{
    struct var *input = operand_array(node, node->variant == SPLIT_EVENLY);
    int64_t axis = node->variant == SPLIT_AND_SQUEEZE
                       ? int_option(node, 1, 0)
                       : operand_integer(node, node->variant == SPLIT_EVENLY ? 0 : 2);
    int64_t rest = input->shape.at[resolve_axis(node->layer, axis, input->shape.count)];
    int count = node->outputs.count;
    struct shape sizes = node->variant == SPLIT_BY_SIZES ? operand_integers(node, 1) : (struct shape){0};
    for (int i = sizes.count ? count : 0; i < count; i++)
        PUSH(node->cx, sizes, rest / count);
    if (!count || sizes.count != count)
        refuse_layer(node->layer, "it has %d outputs and %d sizes", count, sizes.count);
    for (int i = 0; i < count; i++)
        rest = max64(0, rest - max64(0, sizes.at[i]));
    for (int i = 0; i < count; i++)
        sizes.at[i] = sizes.at[i] == -1 ? rest : sizes.at[i];
    struct vars parts = build_split(node->layer, input, axis, sizes);
    for (int i = 0; i < count; i++) {
        if (node->variant == SPLIT_AND_SQUEEZE)
            parts.at[i] = build_squeeze(node->layer, parts.at[i], SHAPE(node->cx, axis));
        parts.at[i]->name = result_tensor(node, i)->name;
        if (i)
            set_result(node, i, parts.at[i]);
    }
    return parts.at[0];
}

static struct var *import_slice(const struct tflite_node *node)
{
    struct var *input = operand_array(node, 0);
    struct shape starts = per_dimension(node, 1, 1);
    struct shape sizes = per_dimension(node, 2, 1);
    struct slice *slices = whole_slices(node->cx, input->shape);
    for (int d = 0; d < starts.count; d++) {
        if (starts.at[d] < 0 || sizes.at[d] > input->shape.at[d] - starts.at[d])
            refuse_layer(node->layer, "the slice leaves axis %d of %s", d, array_text(node->cx, input));
        slices[d] = (struct slice){starts.at[d], 1,
                                   sizes.at[d] == -1 ? input->shape.at[d] - starts.at[d] : sizes.at[d]};
    }
    return build_slice(node->layer, input, slices);
}

enum { OPEN_START, OPEN_END, ELLIPSIS, NEW_AXIS, SHRINKS, END_IS_OFFSET };

/* Whether the mask in option `field` has the bit of a subscript. */
static bool is_marked(const struct tflite_node *node, int field, int subscript)
{
    return (uint32_t)int_option(node, field, 0) >> subscript & 1;
}

static struct slice subscript_slice(const struct tflite_node *node, int subscript, int64_t extent,
                                    int64_t start, int64_t end, int64_t step)
{
    if (is_marked(node, OPEN_START, subscript))
        start = step < 0 ? INT32_MAX : 0;
    if (is_marked(node, SHRINKS, subscript))
        return clamped_slice(node->layer, extent, start, start == -1 ? extent : saturating_add(start, 1), 1);
    if (byte_option(node, END_IS_OFFSET))
        end = saturating_add(clamped_slice(node->layer, extent, start, end, step).start, end);
    if (is_marked(node, OPEN_END, subscript))
        end = step < 0 ? INT32_MIN : INT32_MAX;
    return clamped_slice(node->layer, extent, start, end, step);
}

/* NumPy's subscripts: each is a range, an index, a new axis, or an ellipsis. */
static struct var *import_strided_slice(const struct tflite_node *node)
{
    struct var *input = operand_array(node, 0);
    struct shape starts = operand_integers(node, 1);
    struct shape ends = operand_integers(node, 2);
    struct shape steps = operand_integers(node, 3);
    if (starts.count > MAX_RANK || ends.count != starts.count || steps.count != starts.count)
        refuse_layer(node->layer, "it has %d starts, %d ends and %d strides", starts.count, ends.count,
                     steps.count);
    int unnamed = input->shape.count;
    for (int i = 0; i < starts.count; i++)
        unnamed -= !is_marked(node, ELLIPSIS, i) && !is_marked(node, NEW_AXIS, i);
    if (unnamed < 0)
        refuse_layer(node->layer, "it has too many subscripts for %s", array_text(node->cx, input));
    struct slice *slices = whole_slices(node->cx, input->shape);
    struct shape shape = {0};
    for (int i = 0, d = 0; i <= starts.count; i++) {
        if (i == starts.count || is_marked(node, ELLIPSIS, i)) {
            for (; unnamed; unnamed--)
                PUSH(node->cx, shape, slices[d++].count);
        } else if (is_marked(node, NEW_AXIS, i)) {
            PUSH(node->cx, shape, 1);
        } else {
            slices[d] = subscript_slice(node, i, input->shape.at[d], starts.at[i], ends.at[i], steps.at[i]);
            if (!is_marked(node, SHRINKS, i))
                PUSH(node->cx, shape, slices[d].count);
            d++;
        }
    }
    return build_reshape(node->layer, build_slice(node->layer, input, slices), shape);
}

static struct var *import_reverse(const struct tflite_node *node)
{
    struct var *input = operand_array(node, 0);
    uint32_t axes = resolve_axes(node->layer, operand_integers(node, 1), input->shape.count);
    struct slice *slices = whole_slices(node->cx, input->shape);
    for (int d = 0; d < input->shape.count; d++)
        if (axes >> d & 1)
            slices[d] = (struct slice){slices[d].count - 1, -1, slices[d].count};
    return build_slice(node->layer, input, slices);
}

static struct var *import_tile(const struct tflite_node *node)
{
    struct var *input = operand_array(node, 0);
    return build_tile(node->layer, input, operand_integers(node, 1));
}

/* Padding of real zeros, from pairs of amounts for the dimensions from `first` on. */
static struct padding zero_padding(const struct tflite_node *node, struct shape amounts, int first)
{
    struct expr *zero = real_zero(node->cx, result_tensor(node, 0));
    struct padding padding = {PAD_CONSTANT, make_convert(node->cx, operand(node, 0)->type, zero)};
    for (int i = 0; i < amounts.count; i++) {
        if (amounts.at[i] < 0)
            refuse_layer(node->layer, "a padding of %" PRId64, amounts.at[i]);
        (i % 2 ? padding.after : padding.before)[first + i / 2] = amounts.at[i];
    }
    return padding;
}

static struct var *import_pad(const struct tflite_node *node)
{
    struct var *input = operand_array(node, 0);
    struct padding padding = zero_padding(node, per_dimension(node, 1, 2), 0);
    if (node->variant == PAD_REFLECT)
        padding.mode = byte_option(node, 0) ? PAD_SYMMETRIC : PAD_REFLECT;
    if (optional_operand(node, 2)) {
        require_same_type(node->layer, input, operand_array(node, 2));
        padding.value = read_only_element(node->layer, recoded_operand(node, 2));
    }
    return build_pad(node->layer, input, &padding);
}

static struct var *import_blocks(const struct tflite_node *node)
{
    struct blocks blocks = {int_option(node, 0, 0), true};
    return (node->variant ? build_space_to_depth : build_depth_to_space)(node->layer, operand_array(node, 0),
                                                                         blocks);
}

/* Older converters write a dilated convolution as a plain one between these two. */
static struct var *import_batch_blocks(const struct tflite_node *node)
{
    struct var *array = operand_array(node, 0);
    struct shape block = operand_integers(node, 1);
    struct shape amounts = operand_integers(node, 2);
    if (block.count >= array->shape.count || amounts.count != 2 * block.count)
        refuse_layer(node->layer, "a block of %d dimensions and %d amounts do not fit %s", block.count,
                     amounts.count, array_text(node->cx, array));
    require_result_shape(node->layer, block);
    struct padding padding = zero_padding(node, amounts, 1);
    if (node->variant)
        return build_space_to_batch(node->layer, build_pad(node->layer, array, &padding), block);
    for (int d = 1; d <= block.count; d++) {
        padding.before[d] *= -1;
        padding.after[d] *= -1;
    }
    return build_pad(node->layer, build_batch_to_space(node->layer, array, block), &padding);
}

const struct tflite_operator tflite_shape_operators[] = {
    {"BATCH_TO_SPACE_ND", import_batch_blocks, false},
    {"BROADCAST_ARGS", import_broadcast_args},
    {"BROADCAST_TO", import_broadcast_to},
    {"CONCATENATION", import_concatenation},
    {"DENSIFY", import_densify},
    {"DEPTH_TO_SPACE", import_blocks, false},
    {"EXPAND_DIMS", import_expand_dims},
    {"FILL", import_fill},
    {"MIRROR_PAD", import_pad, PAD_REFLECT},
    {"PACK", import_pack},
    {"PAD", import_pad, PAD_CONSTANT},
    {"PADV2", import_pad, PAD_CONSTANT},
    {"RANK", import_rank},
    {"RESHAPE", import_reshape},
    {"REVERSE_V2", import_reverse},
    {"SHAPE", import_shape},
    {"SLICE", import_slice},
    {"SPACE_TO_BATCH_ND", import_batch_blocks, true},
    {"SPACE_TO_DEPTH", import_blocks, true},
    {"SPLIT", import_split, SPLIT_EVENLY},
    {"SPLIT_V", import_split, SPLIT_BY_SIZES},
    {"SQUEEZE", import_squeeze},
    {"STRIDED_SLICE", import_strided_slice},
    {"TILE", import_tile},
    {"TRANSPOSE", import_transpose},
    {"UNPACK", import_split, SPLIT_AND_SQUEEZE},
    {"ZEROS_LIKE", import_zeros_like},
    {NULL},
};
