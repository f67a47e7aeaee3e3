/* ONNX's constants, and its operators that move elements. */
#include "lib/import/onnx/operators/operators.h"

#include "lib/ops/pointwise.h"
#include "lib/ops/view.h"

static struct var *add_list(const struct onnx_node *node, enum scalar type, size_t count, const void *values)
{
    return count ? add_constant(node->layer, type, SHAPE(node->cx, (int64_t)count), values)
                 : empty_array(node->cx, node->name, type);
}

static struct var *constant_value(const struct onnx_node *node)
{
    const Onnx__AttributeProto *value = ATTRIBUTE(node, "value", TENSOR);
    if (value && value->t)
        return onnx_constant(node->importer, value->t, node->name);
    if ((value = ATTRIBUTE(node, "sparse_value", SPARSE_TENSOR)) && value->sparse_tensor)
        return onnx_constant(node->importer, expand_sparse(node->importer, value->sparse_tensor), node->name);
    if ((value = ATTRIBUTE(node, "value_float", FLOAT)))
        return add_constant(node->layer, TYPE_F32, (struct shape){0}, &value->f);
    if ((value = ATTRIBUTE(node, "value_int", INT)))
        return add_constant(node->layer, TYPE_I64, (struct shape){0}, &value->i);
    if ((value = ATTRIBUTE(node, "value_floats", FLOATS)))
        return add_list(node, TYPE_F32, value->n_floats, value->floats);
    if ((value = ATTRIBUTE(node, "value_ints", INTS)))
        return add_list(node, TYPE_I64, value->n_ints, value->ints);
    fail_layer(node->layer, node->proto->n_attribute ? FAULT_UNSUPPORTED : FAULT_INPUT,
               "its value is not a tensor of numbers");
}

static void import_constant(const struct onnx_node *node)
{
    set_output(node, 0, constant_value(node));
}

/* A list that the node cannot do without, though it may be empty. */
static struct shape required_integers(const struct onnx_node *node, const char *name, int index)
{
    if (!ATTRIBUTE(node, name, INTS) && (index >= node->inputs.count || !node->inputs.at[index]))
        refuse_node(node, "'%s' is missing", name);
    return node_integers(node, name, (size_t)index);
}

static void import_constant_of_shape(const struct onnx_node *node)
{
    struct expr *value = ATTRIBUTE(node, "value", TENSOR)
                             ? read_only_element(node->layer, constant_value(node))
                             : make_int(node->cx, TYPE_F32, 0);
    set_output(node, 0, build_fill(node->layer, required_integers(node, "shape", 0), value));
}

static void import_shape(const struct onnx_node *node)
{
    struct shape shape = node_input(node, 0)->shape;
    const Onnx__AttributeProto *start = ATTRIBUTE(node, "start", INT);
    const Onnx__AttributeProto *end = ATTRIBUTE(node, "end", INT);
    struct slice part =
        clamped_slice(node->layer, shape.count, start ? start->i : 0, end ? end->i : MAX_RANK, 1);
    set_output(node, 0,
               add_list(node, TYPE_I64, (size_t)part.count, part.count ? shape.at + part.start : NULL));
}

static void import_size(const struct onnx_node *node)
{
    int64_t size = shape_elements(node_input(node, 0)->shape);
    set_output(
        node, 0,
        add_constant(node->layer, TYPE_I64, (struct shape){0}, arena_copy(node->cx, &size, 1, sizeof size)));
}

static void import_identity(const struct onnx_node *node)
{
    set_output(node, 0, node_input(node, 0));
}

static void import_dropout(const struct onnx_node *node)
{
    struct var *input = node_input(node, 0);
    if (known_real(node, 2, 0) != 0 && known_real(node, 1, 0.5) != 0)
        fail_layer(node->layer, FAULT_UNSUPPORTED, "training mode is not supported");
    set_output(node, 0, input);
    if (wants_output(node, 1))
        set_output(node, 1,
                   build_fill(node->layer, input->shape,
                              make_int(node->cx, node->importer->opset < 10 ? input->type : TYPE_BOOL, 1)));
}

static void import_reshape(const struct onnx_node *node)
{
    struct var *input = node_input(node, 0);
    struct shape shape = required_integers(node, "shape", 1);
    for (int d = 0; d < shape.count && d < input->shape.count; d++)
        if (!shape.at[d] && !int_attribute(node, "allowzero", 0, 0))
            shape.at[d] = input->shape.at[d];
    set_output(node, 0, build_reshape(node->layer, input, shape));
}

static void import_flatten(const struct onnx_node *node)
{
    struct var *input = node_input(node, 0);
    int rank = input->shape.count;
    int axis = int_attribute(node, "axis", 1, INT32_MIN) == rank ? rank : axis_attribute(node, 1, rank);
    int64_t rows = shape_elements(shape_slice(input->shape, 0, axis));
    int64_t columns = shape_elements(shape_slice(input->shape, axis, rank));
    set_output(node, 0, build_reshape(node->layer, input, SHAPE(node->cx, rows, columns)));
}

static void import_squeeze(const struct onnx_node *node)
{
    set_output(node, 0, build_squeeze(node->layer, node_input(node, 0), node_integers(node, "axes", 1)));
}

static void import_unsqueeze(const struct onnx_node *node)
{
    set_output(node, 0,
               build_unsqueeze(node->layer, node_input(node, 0), required_integers(node, "axes", 1)));
}

static void import_transpose(const struct onnx_node *node)
{
    struct var *input = node_input(node, 0);
    struct shape order = node_integers(node, "perm", 1);
    for (int d = order.count ? 0 : input->shape.count; d--;)
        PUSH(node->cx, order, d);
    set_output(node, 0, build_transpose(node->layer, input, order));
}

static void import_expand(const struct onnx_node *node)
{
    set_output(node, 0, build_expand(node->layer, node_input(node, 0), required_integers(node, "shape", 1)));
}

static void import_tile(const struct onnx_node *node)
{
    set_output(node, 0, build_tile(node->layer, node_input(node, 0), required_integers(node, "repeats", 1)));
}

static void import_concat(const struct onnx_node *node)
{
    struct vars parts = {0};
    for (size_t i = 0; i < (size_t)node->inputs.count; i++)
        if (optional_input(node, i))
            PUSH(node->cx, parts, node_input(node, i));
    if (!parts.count)
        parts = node_inputs(node, 1);
    set_output(node, 0, build_concat(node->layer, parts, int_attribute(node, "axis", 1, INT32_MIN)));
}

static void import_split(const struct onnx_node *node)
{
    struct var *input = node_input(node, 0);
    int axis = axis_attribute(node, 0, input->shape.count);
    int count = node->outputs.count;
    struct shape sizes = node_integers(node, "split", 1);
    int64_t extent = input->shape.at[axis];
    for (int i = sizes.count ? count : 0; i < count; i++)
        PUSH(node->cx, sizes, i + 1 < count ? ceil_div(extent, count) : extent - i * ceil_div(extent, count));
    if (sizes.count != count)
        refuse_node(node, "it has %d outputs and %d sizes", count, sizes.count);
    struct vars parts = build_split(node->layer, input, axis, sizes);
    for (int i = 0; i < count; i++)
        set_output(node, (size_t)i, parts.at[i]);
}

static void import_slice(const struct onnx_node *node)
{
    struct var *input = node_input(node, 0);
    struct shape starts = required_integers(node, "starts", 1);
    struct shape ends = required_integers(node, "ends", 2);
    struct shape axes = node_axes(node, 3, starts.count, input->shape.count);
    struct shape steps = node_integers(node, "steps", 4);
    if (ends.count != starts.count || axes.count != starts.count ||
        (steps.count && steps.count != starts.count))
        refuse_node(node, "its starts, ends, axes and steps differ in number");
    struct slice *slices = whole_slices(node->cx, input->shape);
    for (int i = 0; i < axes.count; i++) {
        int64_t extent = input->shape.at[axes.at[i]];
        /* Unlike Python, a start before the first element is moved onto it, whichever way the steps go. */
        slices[axes.at[i]] = clamped_slice(node->layer, extent, max64(starts.at[i], -extent), ends.at[i],
                                           steps.count ? steps.at[i] : 1);
    }
    set_output(node, 0, build_slice(node->layer, input, slices));
}

static void import_gather(const struct onnx_node *node)
{
    set_output(node, 0,
               build_gather(node->layer, node_input(node, 0), node_input(node, 1),
                            int_attribute(node, "axis", 0, INT32_MIN)));
}

static void import_pad(const struct onnx_node *node)
{
    static const char *const names[] = {"constant", "edge", "reflect", "wrap", NULL};
    static const enum pad_mode modes[] = {PAD_CONSTANT, PAD_EDGE, PAD_REFLECT, PAD_WRAP};
    struct var *input = node_input(node, 0);
    struct shape amounts = required_integers(node, "pads", 1);
    struct shape axes = node_axes(node, 3, input->shape.count, input->shape.count);
    if (amounts.count != 2 * axes.count)
        refuse_node(node, "'pads' has %d values, expected %d", amounts.count, 2 * axes.count);
    struct padding padding = {modes[choice_attribute(node, "mode", names)],
                              make_float(node->cx, input->type, float_attribute(node, "value", 0))};
    if (optional_input(node, 2))
        padding.value =
            make_convert(node->cx, input->type, read_only_element(node->layer, node_input(node, 2)));
    for (int i = 0; i < axes.count; i++) {
        padding.before[axes.at[i]] = amounts.at[i];
        padding.after[axes.at[i]] = amounts.at[axes.count + i];
    }
    set_output(node, 0, build_pad(node->layer, input, &padding));
}

static void import_blocks(const struct onnx_node *node)
{
    static const char *const modes[] = {"DCR", "CRD", NULL};
    struct blocks blocks = {int_attribute(node, "blocksize", 0, 1), false,
                            choice_attribute(node, "mode", modes)};
    set_output(node, 0,
               (node->variant ? build_space_to_depth : build_depth_to_space)(node->layer, node_input(node, 0),
                                                                             blocks));
}

const struct onnx_operator onnx_shape_operators[] = {
    {"Concat", import_concat},
    {"Constant", import_constant},
    {"ConstantOfShape", import_constant_of_shape},
    {"DepthToSpace", import_blocks, false, .on_integers = move_integers},
    {"Dropout", import_dropout},
    {"Expand", import_expand, .on_integers = move_integers},
    {"Flatten", import_flatten, .on_integers = move_integers},
    {"Gather", import_gather, .on_integers = move_integers},
    {"Identity", import_identity},
    {"Pad", import_pad, .since = 2},
    {"Reshape", import_reshape, .on_integers = move_integers},
    {"Shape", import_shape},
    {"Size", import_size},
    {"Slice", import_slice, .on_integers = move_integers},
    {"SpaceToDepth", import_blocks, true, .on_integers = move_integers},
    {"Split", import_split, .on_integers = move_integers},
    {"Squeeze", import_squeeze, .on_integers = move_integers},
    {"Tile", import_tile, .since = 6, .on_integers = move_integers},
    {"Transpose", import_transpose, .on_integers = move_integers},
    {"Unsqueeze", import_unsqueeze, .on_integers = move_integers},
    {NULL},
};
