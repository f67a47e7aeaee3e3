/* What ends a detector, and the other operators that choose among elements by their values. */
#include "lib/import/onnx/operators/operators.h"

#include "lib/ops/pointwise.h"
#include "lib/ops/sequential/compact.h"
#include "lib/ops/sequential/sort.h"
#include "lib/ops/sequential/steps.h"
#include "lib/ops/sequential/suppress.h"
#include "lib/ops/view.h"

#include <math.h>

static int64_t known_count(const struct onnx_node *node, struct var *array)
{
    read_only_element(node->layer, array);
    return known_integers(&node->importer->known, node->layer, array).at[0];
}

static void set_wanted(const struct onnx_node *node, size_t index, struct var *array)
{
    if (wants_output(node, index))
        set_output(node, index, array);
}

static void import_top_k(const struct onnx_node *node)
{
    struct var *input = node_input(node, 0);
    int64_t count =
        node->importer->opset < 10 ? int_attribute(node, "k", -1, 0) : known_count(node, node_input(node, 1));
    struct ranking top = build_top(node->layer, input, axis_attribute(node, -1, input->shape.count), count,
                                   int_attribute(node, "largest", 1, 0));
    set_wanted(node, 0, top.values);
    set_wanted(node, 1,
               count ? build_cast(node->layer, top.positions, TYPE_I64)
                     : new_array(node->cx, node->name, TYPE_I64, top.positions->shape));
}

static struct var *float_input(const struct onnx_node *node, size_t index)
{
    require_types(node->layer, node_input(node, index), ON_FLOAT);
    require_rank(node->layer, node_input(node, index), 3, 3);
    return build_cast(node->layer, node_input(node, index), TYPE_F32);
}

static struct expr *threshold(const struct onnx_node *node, size_t index, double fallback)
{
    struct var *array = optional_input(node, index);
    return array ? make_convert(node->cx, TYPE_F32, read_only_element(node->layer, array))
                 : make_float(node->cx, TYPE_F32, fallback);
}

static struct var *survivor_offsets(const struct layer *layer, struct var *boxes)
{
    struct context *cx = layer->cx;
    struct grid p = GRID(layer, boxes->shape.at[0]);
    struct expr *survives = make_binary_int(cx, OP_GE, ELEMENT(cx, boxes, p.at[0]), 0);
    return build_true_offsets(layer, add_map(layer, p.axes, survives));
}

/* A row of picture, class and box for each. */
static struct var *list_survivors(const struct layer *layer, struct var *by_class)
{
    struct context *cx = layer->cx;
    const int64_t *shape = by_class->shape.at;
    struct var *boxes = build_reshape(layer, by_class, SHAPE(cx, -1));
    struct grid p = GRID(layer, boxes->shape.at[0], 3);
    /* The survivors of a lone class lie together already. */
    boxes->ends_in_filler = shape[0] * shape[1] == 1;
    struct expr *offset =
        boxes->ends_in_filler ? p.at[0] : ELEMENT(cx, survivor_offsets(layer, boxes), p.at[0]);
    struct expr *box = make_read(cx, boxes, EXPRS(offset), make_index(cx, -1));
    struct expr *picture = make_binary_int(cx, OP_DIV, offset, shape[1] * shape[2]);
    struct expr *class = make_binary_int(cx, OP_MOD, make_binary_int(cx, OP_DIV, offset, shape[2]), shape[1]);
    struct expr *index = make_select(cx, make_binary_int(cx, OP_EQ, p.at[1], 0), picture,
                                     make_select(cx, make_binary_int(cx, OP_EQ, p.at[1], 1), class, box));
    return add_map(layer, p.axes, index_or_filler(cx, box, index));
}

static void import_suppression(const struct onnx_node *node)
{
    enum { BOXES, SCORES, MOST, OVERLAP, LEAST_SCORE };
    struct suppression rule = {float_input(node, BOXES), float_input(node, SCORES)};
    rule.most = optional_input(node, MOST)
                    ? min64(known_count(node, node_input(node, MOST)), rule.scores->shape.at[2])
                    : 0;
    if (rule.most < 1) {
        set_output(node, 0, new_array(node->cx, node->name, TYPE_I64, SHAPE(node->cx, 0, 3)));
        return;
    }
    if (int_attribute(node, "center_point_box", 0, 0))
        rule.boxes = build_corners(node->layer, rule.boxes);
    rule.overlap = threshold(node, OVERLAP, 0);
    rule.least_score = threshold(node, LEAST_SCORE, -INFINITY);
    rule.keeps_equal_score = !optional_input(node, LEAST_SCORE);
    set_output(node, 0, list_survivors(node->layer, build_suppression(node->layer, rule).boxes));
}

static void import_nonzero(const struct onnx_node *node)
{
    set_output(node, 0, build_nonzero(node->layer, node_input(node, 0)));
}

/* Without an axis, it is flattened. */
static struct var *sliced_input(const struct onnx_node *node, int *axis)
{
    struct var *input = node_input(node, 0);
    bool has_axis = ATTRIBUTE(node, "axis", INT);
    *axis = has_axis ? axis_attribute(node, 0, input->shape.count) : 0;
    return has_axis ? input : build_reshape(node->layer, input, SHAPE(node->cx, -1));
}

static void import_compress(const struct onnx_node *node)
{
    int axis;
    struct var *input = sliced_input(node, &axis);
    set_output(node, 0, build_compress(node->layer, input, node_input(node, 1), axis));
}

static void import_unique(const struct onnx_node *node)
{
    int axis;
    struct var *input = sliced_input(node, &axis);
    struct distinct distinct = build_distinct(node->layer, input, axis, int_attribute(node, "sorted", 1, 0));
    set_wanted(node, 0, distinct.slices);
    set_wanted(node, 1, distinct.firsts);
    set_wanted(node, 2, distinct.inverse);
    set_wanted(node, 3, distinct.counts);
}

const struct onnx_operator onnx_detection_operators[] = {
    {"Compress", import_compress}, {"NonMaxSuppression", import_suppression},
    {"NonZero", import_nonzero},   {"TopK", import_top_k},
    {"Unique", import_unique},     {NULL},
};
