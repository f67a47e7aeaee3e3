/* What ends a detector, and the other operators that choose among elements by their values. */
#include "lib/import/tflite/flexbuffer.h"
#include "lib/ops/sequential/compact.h"
#include "lib/ops/sequential/detect.h"
#include "lib/ops/sequential/sort.h"
#include "lib/ops/sequential/steps.h"
#include "lib/ops/sequential/suppress.h"
#include "lib/ops/view.h"

#include <inttypes.h>
#include <math.h>

static void set_indices(const struct tflite_node *node, int index, struct var *indices)
{
    enum scalar type = result_tensor(node, index)->type;
    bool is_kept = !is_integer(type) || !shape_elements(indices->shape);
    set_result(node, index, is_kept ? indices : build_cast(node->layer, indices, type));
}

static struct var *import_top_k(const struct tflite_node *node)
{
    struct var *input = operand_array(node, 0);
    require_rank(node->layer, input, 1, MAX_RANK);
    struct ranking top =
        build_top(node->layer, input, input->shape.count - 1, operand_integer(node, 1), true);
    set_indices(node, 1, top.positions);
    return top.values;
}

static struct var *import_where(const struct tflite_node *node)
{
    return build_matrix_transpose(node->layer, build_nonzero(node->layer, operand_array(node, 0)));
}

static struct var *import_unique(const struct tflite_node *node)
{
    require_rank(node->layer, operand_array(node, 0), 1, 1);
    struct distinct distinct = build_distinct(node->layer, operand_array(node, 0), 0, false);
    set_indices(node, 1, distinct.inverse);
    return distinct.slices;
}

static struct var *real_operand(const struct tflite_node *node, int index, int rank)
{
    require_rank(node->layer, operand_array(node, index), rank, rank);
    return real_values(node, operand(node, index));
}

static struct expr *real_number(const struct tflite_node *node, int index)
{
    return read_only_element(node->layer, real_values(node, operand(node, index)));
}

/* One class of one picture, made `length` long with zeros. */
static struct var *as_list(const struct layer *layer, struct var *array, int64_t length)
{
    struct context *cx = layer->cx;
    struct grid p = GRID(layer, length);
    struct expr *element = ELEMENT(cx, array, make_index(cx, 0), make_index(cx, 0), p.at[0]);
    return add_map(layer, p.axes, is_float(array->type) ? element : make_binary_int(cx, OP_MAX, element, 0));
}

/* The variant says whether it is soft. */
static struct var *import_suppression(const struct tflite_node *node)
{
    enum { BOXES, SCORES, MOST, OVERLAP, LEAST_SCORE, SOFTNESS };
    const struct layer *layer = node->layer;
    int64_t length = operand_integer(node, MOST);
    require_result_shape(layer, SHAPE(node->cx, length));
    struct suppression rule = {build_unsqueeze(layer, real_operand(node, BOXES, 2), SHAPE(node->cx, 0))};
    rule.scores = build_unsqueeze(layer, real_operand(node, SCORES, 1), SHAPE(node->cx, 0, 1));
    rule.most = min64(length, rule.scores->shape.at[2]);
    rule.overlap = real_number(node, OVERLAP);
    rule.least_score = real_number(node, LEAST_SCORE);
    rule.drops_equal_overlap = true;
    rule.softness = node->variant ? real_number(node, SOFTNESS) : NULL;
    struct survivors survivors = build_suppression(layer, rule);
    if (node->variant)
        set_result(node, 1, as_list(layer, survivors.scores, length));
    set_result(node, 1 + node->variant, count_survivors(layer, survivors.boxes));
    return as_list(layer, survivors.boxes, length);
}

static int64_t count_option(const struct tflite_node *node, const char *key, double fallback)
{
    double count = custom_option(node, key, fallback);
    if (count < 1 || count > INT32_MAX)
        refuse_layer(node->layer, "its option '%s' is %g, expected 1 to %d", key, count, INT32_MAX);
    return (int64_t)count;
}

/* Without the background, which comes first if there is one. */
static struct var *class_scores(const struct tflite_node *node)
{
    struct var *scores = real_operand(node, 1, 3);
    int64_t classes = count_option(node, "num_classes", NAN);
    int64_t background = scores->shape.at[2] - classes;
    if (background != 0 && background != 1)
        refuse_layer(node->layer, "its scores are %s, where it has %" PRId64 " classes",
                     array_text(node->cx, scores), classes);
    struct slice *slices = whole_slices(node->cx, scores->shape);
    slices[2] = (struct slice){background, 1, classes};
    return build_slice(node->layer, scores, slices);
}

static struct var *import_post_process(const struct tflite_node *node)
{
    enum { USUAL_PER_CLASS = 100 };
    static const char *const scale_keys[] = {"y_scale", "x_scale", "h_scale", "w_scale"};
    const struct layer *layer = node->layer;
    float scales[COUNT_OF(scale_keys)];
    for (int i = 0; i < COUNT_OF(scale_keys); i++)
        scales[i] = (float)round_float(TYPE_F32, custom_option(node, scale_keys[i], NAN));
    struct var *offsets = real_operand(node, 0, 3);
    struct detector detector = {build_anchored_boxes(layer, offsets, real_operand(node, 2, 2), scales)};
    detector.scores = class_scores(node);
    detector.most = count_option(node, "max_detections", NAN);
    detector.classes_per_box = count_option(node, "max_classes_per_detection", NAN);
    if (custom_option(node, "use_regular_nms", 0) != 0)
        detector.most_per_class = count_option(node, "detections_per_class", USUAL_PER_CLASS);
    detector.overlap = custom_option(node, "nms_iou_threshold", NAN);
    detector.least_score = custom_option(node, "nms_score_threshold", NAN);
    struct detections found = build_detections(layer, detector);
    set_result(node, 1, found.classes);
    set_result(node, 2, found.scores);
    set_result(node, 3, found.count);
    return found.boxes;
}

const struct tflite_operator tflite_detection_operators[] = {
    {"NON_MAX_SUPPRESSION_V4", import_suppression, false},
    {"NON_MAX_SUPPRESSION_V5", import_suppression, true},
    {"TOPK_V2", import_top_k},
    {"UNIQUE", import_unique},
    {"WHERE", import_where},
    {"custom TFLite_Detection_PostProcess", import_post_process},
    {NULL},
};
