#include "lib/ops/sequential/detect.h"

#include "lib/ops/activation.h"
#include "lib/ops/pointwise.h"
#include "lib/ops/quantise.h"
#include "lib/ops/reduction.h"
#include "lib/ops/sequential/sort.h"
#include "lib/ops/sequential/steps.h"
#include "lib/ops/sequential/suppress.h"
#include "lib/ops/view.h"

#include <math.h>

enum { SIDES = 4, DIMENSIONS = 2 };

struct var *build_anchored_boxes(const struct layer *layer, struct var *offsets, struct var *anchors,
                                 const float *scales)
{
    struct context *cx = layer->cx;
    int64_t count = offsets->shape.at[1];
    require_shape(layer, "boxes", offsets, SHAPE(cx, 1, count, max64(SIDES, offsets->shape.at[2])));
    require_shape(layer, "anchors", anchors, SHAPE(cx, count, SIDES));
    struct grid p = GRID(layer, 1, count, SIDES);
    struct expr *dimension = make_binary_int(cx, OP_MOD, p.at[2], DIMENSIONS);
    struct expr *offset =
        make_binary(cx, OP_DIV, ELEMENT(cx, offsets, p.at[0], p.at[1], p.at[2]),
                    ELEMENT(cx, literal_vector(cx, "scales", TYPE_F32, SIDES, scales), p.at[2]));
    struct expr *size = ELEMENT(cx, anchors, p.at[1], make_binary_int(cx, OP_ADD, dimension, DIMENSIONS));
    struct expr *centre = make_binary(cx, OP_ADD, make_binary(cx, OP_MUL, offset, size),
                                      ELEMENT(cx, anchors, p.at[1], dimension));
    struct expr *scaled = make_binary(cx, OP_MUL, make_unary(cx, OP_EXP, offset), size);
    return build_corners(
        layer,
        add_map(layer, p.axes, make_select(cx, make_binary(cx, OP_EQ, p.at[2], dimension), centre, scaled)));
}

/* For each row, i32 vectors. One that is too short, or holds -1 for the box, leaves the row empty. */
struct picks {
    struct var *boxes;
    struct var *classes;
    struct var *count; /* a scalar */
};

static struct var *flattened(const struct layer *layer, struct var *array)
{
    return build_reshape(layer, array, SHAPE(layer->cx, -1));
}

static struct survivors suppress(const struct layer *layer, const struct detector *d, struct var *scores,
                                 int64_t most)
{
    struct context *cx = layer->cx;
    return build_suppression(
        layer, (struct suppression){d->boxes, build_matrix_transpose(layer, scores),
                                    min64(most, scores->shape.at[1]), make_float(cx, TYPE_F32, d->overlap),
                                    make_float(cx, TYPE_F32, d->least_score), .keeps_equal_score = true});
}

/* Only the survivors' classes are ranked. */
static struct picks pick_across_classes(const struct layer *layer, const struct detector *d)
{
    struct context *cx = layer->cx;
    struct var *best = build_reduce(layer, OP_MAX, d->scores, (struct reduced){1U << 2, true});
    struct var *boxes = flattened(layer, suppress(layer, d, best, d->most).boxes);
    struct grid p = GRID(layer, boxes->shape.at[0], d->scores->shape.at[2]);
    struct var *scores = add_map(
        layer, p.axes, ELEMENT(cx, d->scores, make_index(cx, 0), ELEMENT(cx, boxes, p.at[0]), p.at[1]));
    int64_t listed = min64(d->classes_per_box, scores->shape.at[1]);
    struct var *classes = build_top(layer, scores, 1, listed, true).positions;

    p = GRID(layer, boxes->shape.at[0], d->classes_per_box);
    struct expr *box = make_select(cx, make_binary_int(cx, OP_LT, p.at[1], listed),
                                   ELEMENT(cx, boxes, p.at[0]), make_index(cx, -1));
    struct picks picks = {flattened(layer, add_map(layer, p.axes, box))};
    p = GRID(layer, boxes->shape.at[0], d->classes_per_box);
    picks.classes = flattened(layer, add_map(layer, p.axes, ELEMENT(cx, classes, p.at[0], p.at[1])));
    picks.count = count_survivors(layer, boxes);
    return picks;
}

static struct picks pick_within_classes(const struct layer *layer, const struct detector *d)
{
    struct context *cx = layer->cx;
    /* No class can have more than `most` among the best. */
    struct survivors survivors = suppress(layer, d, d->scores, min64(d->most_per_class, d->most));
    struct point point = begin_point(layer, ARRAYS(survivors.boxes, survivors.scores));
    struct var *scores = add_map(layer, point.axes,
                                 make_select(cx, make_binary_int(cx, OP_GE, point.operands[0], 0),
                                             point.operands[1], make_float(cx, TYPE_F32, -INFINITY)));
    int64_t count = min64(d->most, shape_elements(scores->shape));
    struct var *best = build_top(layer, flattened(layer, scores), 0, count, true).positions;
    struct picks picks = {build_gather(layer, flattened(layer, survivors.boxes), best, 0)};
    point = begin_point(layer, ARRAYS(best));
    picks.classes =
        end_point(layer, point, make_binary_int(cx, OP_DIV, point.operands[0], scores->shape.at[2]));
    picks.count = count_survivors(layer, picks.boxes);
    return picks;
}

static struct expr *box_in_row(struct context *cx, struct picks picks, struct expr *row)
{
    return make_read(cx, picks.boxes, EXPRS(row), make_index(cx, -1));
}

struct detections build_detections(const struct layer *layer, struct detector detector)
{
    struct context *cx = layer->cx;
    struct picks picks =
        (detector.most_per_class ? pick_within_classes : pick_across_classes)(layer, &detector);
    int64_t rows = detector.most * detector.classes_per_box;
    struct detections found;
    struct grid p = GRID(layer, 1, rows, SIDES);
    found.boxes =
        add_map(layer, p.axes, ELEMENT(cx, detector.boxes, p.at[0], box_in_row(cx, picks, p.at[1]), p.at[2]));
    p = GRID(layer, 1, rows);
    struct expr *class = make_select(cx, make_binary_int(cx, OP_GE, box_in_row(cx, picks, p.at[1]), 0),
                                     ELEMENT(cx, picks.classes, p.at[1]), make_index(cx, 0));
    found.classes = add_map(layer, p.axes, make_convert(cx, TYPE_F32, class));
    p = GRID(layer, 1, rows);
    found.scores = add_map(layer, p.axes,
                           ELEMENT(cx, detector.scores, p.at[0], box_in_row(cx, picks, p.at[1]),
                                   ELEMENT(cx, picks.classes, p.at[1])));
    found.count =
        build_fill(layer, SHAPE(cx, 1), make_convert(cx, TYPE_F32, make_scalar_read(cx, picks.count)));
    return found;
}
