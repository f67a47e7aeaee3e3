#include "lib/import/onnx/operators/conv.h"

#include "lib/ops/conv.h"

enum { FIRST_SPATIAL = 2 };

void read_conv(const struct onnx_node *node, struct conv *conv, bool of_floats)
{
    struct shape input = conv->input->shape;
    struct shape weights = conv->weights->shape;
    if (input.count <= FIRST_SPATIAL || weights.count != input.count ||
        is_float(conv->input->type) != of_floats)
        refuse_node(node, "expected %s input and weights with the same 3 or more dimensions, found %s and %s",
                    of_floats ? "float" : "8-bit", type_text(node->cx, conv->input->type, input),
                    type_text(node->cx, conv->weights->type, weights));
    conv->name = node->name;
    conv->groups = int_attribute(node, "group", 1, 1);
    node_windows(node, input.at + FIRST_SPATIAL, weights.at + FIRST_SPATIAL, input.count - FIRST_SPATIAL,
                 conv->transposed, conv->windows);
}

static void add_conv(const struct onnx_node *node, struct conv conv, bool of_floats)
{
    read_conv(node, &conv, of_floats);
    set_output(node, 0, build_conv(node->cx, &node->importer->program->body, &conv));
}

static struct conv float_operands(const struct onnx_node *node)
{
    return (struct conv){
        .input = node_input(node, 0), .weights = node_input(node, 1), .bias = optional_input(node, 2)};
}

void import_conv(const struct onnx_node *node)
{
    add_conv(node, float_operands(node), true);
}

void import_conv_transpose(const struct onnx_node *node)
{
    struct conv conv = float_operands(node);
    conv.transposed = true;
    conv.weight_layout = WEIGHTS_IOS;
    add_conv(node, conv, true);
}

void import_conv_integer(const struct onnx_node *node)
{
    add_conv(node,
             (struct conv){.input = node_input(node, 0),
                           .weights = node_input(node, 1),
                           .input_zero_point = optional_input(node, 2),
                           .weight_zero_point = optional_input(node, 3)},
             false);
}

static struct expr *read_scale(const struct onnx_node *node, size_t index, struct vars channels)
{
    struct var *scale = node_input(node, index);
    if (!is_float(scale->type))
        refuse_node(node, "the scale '%s' is %s, expected a float", scale->name, scalar_name(scale->type));
    require_per_channel(node->cx, node->name, format(node->cx, "scale '%s'", scale->name), scale,
                        point_count(channels));
    return channel_value(node->cx, TYPE_F32, scale,
                         channels.count ? make_var(node->cx, channels.at[0]) : NULL);
}

/* The input's scale times the weights', over the output's: in that order, since each step rounds. */
static struct var *combined_scale(const struct onnx_node *node, const struct var *weights)
{
    struct context *cx = node->cx;
    bool per_channel = shape_elements(node_input(node, 4)->shape) > 1 && weights->shape.count;
    struct vars channels = axes_over(cx, (struct shape){weights->shape.at, per_channel});
    struct expr *scale = read_scale(node, 1, (struct vars){0});
    scale = make_binary(cx, OP_MUL, scale, read_scale(node, 4, channels));
    scale = make_binary(cx, OP_DIV, scale, read_scale(node, 6, (struct vars){0}));
    struct stmt *map = new_map(cx, "scale", channels, (struct stmts){0}, one_expr(cx, scale));
    PUSH(cx, node->importer->program->body, map);
    return map->results.at[0];
}

void import_qlinear_conv(const struct onnx_node *node)
{
    struct var *weights = node_input(node, 3);
    struct var *zero_point = node_input(node, 7);
    if (zero_point->type != TYPE_I8 && zero_point->type != TYPE_U8)
        refuse_node(node, "the output's zero point is %s, expected i8 or u8", scalar_name(zero_point->type));
    struct requantisation requantisation = {.scale = combined_scale(node, weights),
                                            .zero_point = zero_point,
                                            .type = zero_point->type,
                                            .limits = scalar_range(zero_point->type)};
    add_conv(node,
             (struct conv){.input = node_input(node, 0),
                           .weights = weights,
                           .bias = optional_input(node, 8),
                           .input_zero_point = node_input(node, 2),
                           .weight_zero_point = node_input(node, 5),
                           .requantisation = &requantisation},
             false);
}
