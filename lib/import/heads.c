/* Decodes the raw output of a YOLO model, in which each candidate has a centre, a size and scores. */
#include "lib/import/endings.h"

#include "lib/ops/reduction.h"
#include "lib/ops/sequential/suppress.h"
#include "lib/ops/view.h"

enum { CORNERS = 4, MOST_BOXES = 100 };
static const double MOST_OVERLAP = 0.45;
static const double LEAST_SCORE = 0.001;

struct head {
    struct var *array; /* NULL if the outputs are no head */
    bool fields_first;
    int64_t fields;
    int64_t candidates;
    int first_class; /* an objectness may stand between the box and the classes */
};

static struct head head_of(const struct program *program, enum head_kind kind, bool fields_first)
{
    struct var *array = program->outputs.at[0];
    int rank = array->shape.count;
    if (program->outputs.count != 1 || rank < 2 || !is_float(array->type))
        return (struct head){0};
    const int64_t *last = &array->shape.at[rank - 2];
    struct head head = {array, fields_first, last[!fields_first], last[fields_first],
                        CORNERS + (kind == HEAD_YOLOV5)};
    bool fits = shape_elements(array->shape) == last[0] * last[1] && head.fields > head.first_class;
    return fits ? head : (struct head){0};
}

/* The grids have strides that double, from 4 or 8 up to 32 or 64. */
static bool counts_cells(int64_t count, int64_t height, int64_t width)
{
    for (int finest = 4; finest <= 8; finest *= 2) {
        int64_t cells = 0;
        for (int stride = finest; stride <= 64; stride *= 2) {
            cells += ceil_div(height, stride) * ceil_div(width, stride);
            if (stride >= 32 && cells == count)
                return true;
        }
    }
    return false;
}

static bool covers_an_input(const struct program *program, struct head head, int anchors)
{
    EACH (var, input, program->params) {
        if (!head.array || head.candidates % anchors || input->constant || input->shape.count < 3)
            continue;
        const int64_t *dims = &input->shape.at[input->shape.count - 3];
        bool channels_last = dims[2] < dims[0];
        if (counts_cells(head.candidates / anchors, dims[!channels_last], dims[1 + !channels_last]))
            return true;
    }
    return false;
}

static struct head recognised_head(const struct program *program)
{
    enum { YOLOV5_ANCHORS = 3 };
    struct head head = head_of(program, HEAD_YOLOV8, true);
    if (covers_an_input(program, head, 1))
        return head;
    head = head_of(program, HEAD_YOLOV5, false);
    return covers_an_input(program, head, YOLOV5_ANCHORS) ? head : (struct head){0};
}

/* The candidates lie along the longer dimension, unless the input's grids say otherwise. */
static struct head named_head(struct context *cx, const struct program *program, enum head_kind kind)
{
    struct head across = head_of(program, kind, true);
    struct head down = head_of(program, kind, false);
    bool is_across =
        !down.array || covers_an_input(program, across, 1) || across.candidates > down.candidates;
    struct head head = across.array && is_across ? across : down;
    if (!head.array)
        fail(cx, FAULT_INPUT,
             "output '%s', %s, is not a %s head: that is the only output, a table of floats with a box%s and "
             "class scores for each candidate",
             program->outputs.at[0]->name, array_text(cx, program->outputs.at[0]),
             ((const char *const[]){HEAD_NAMES})[kind], kind == HEAD_YOLOV5 ? ", an objectness" : "");
    return head;
}

static struct expr *field_of(struct context *cx, struct head head, struct var *candidate, struct expr *field)
{
    struct exprs indices = {0};
    for (int d = 2; d < head.array->shape.count; d++)
        PUSH(cx, indices, make_index(cx, 0));
    PUSH(cx, indices, head.fields_first ? field : make_var(cx, candidate));
    PUSH(cx, indices, head.fields_first ? make_var(cx, candidate) : field);
    return make_convert(cx, TYPE_F32, make_read(cx, head.array, indices, NULL));
}

static struct var *build_centres_and_sizes(const struct layer *layer, struct head head)
{
    struct context *cx = layer->cx;
    struct vars axes = result_axes(layer, SHAPE(cx, head.candidates, CORNERS));
    return add_map(layer, axes, field_of(cx, head, axes.at[0], make_var(cx, axes.at[1])));
}

static struct var *build_class_scores(const struct layer *layer, struct head head)
{
    struct context *cx = layer->cx;
    struct vars axes = result_axes(layer, SHAPE(cx, head.candidates, head.fields - head.first_class));
    struct expr *field = make_binary_int(cx, OP_ADD, make_var(cx, axes.at[1]), head.first_class);
    struct expr *score = field_of(cx, head, axes.at[0], field);
    if (head.first_class > CORNERS)
        score = make_binary(cx, OP_MUL, score, field_of(cx, head, axes.at[0], make_index(cx, CORNERS)));
    return add_map(layer, axes, score);
}

struct candidates_of_head {
    struct var *corners;
    struct var *scores;
    struct var *classes;
};

/* Each class is moved to a stretch of its own along x, so that only boxes of one class overlap. */
static struct var *build_parted_corners(const struct layer *layer, struct candidates_of_head all)
{
    struct context *cx = layer->cx;
    const struct reduced whole = {3};
    struct expr *span =
        make_binary(cx, OP_SUB, make_scalar_read(cx, build_reduce(layer, OP_MAX, all.corners, whole)),
                    make_scalar_read(cx, build_reduce(layer, OP_MIN, all.corners, whole)));
    struct vars axes = result_axes(layer, all.corners->shape);
    struct expr *class = make_read(cx, all.classes, one_expr(cx, make_var(cx, axes.at[0])), NULL);
    struct expr *is_y = make_binary_int(cx, OP_MOD, make_var(cx, axes.at[1]), 2);
    struct expr *stretch = make_binary(cx, OP_MUL, class, make_binary(cx, OP_SUB, make_index(cx, 1), is_y));
    struct expr *shift = make_binary(cx, OP_MUL, make_convert(cx, TYPE_F32, stretch), span);
    return add_map(layer, axes,
                   make_binary(cx, OP_ADD, make_read(cx, all.corners, make_vars(cx, axes), NULL), shift));
}

/* Of the candidates that are kept, best first, and then -1. */
static struct var *build_positions(const struct layer *layer, struct candidates_of_head all)
{
    struct context *cx = layer->cx;
    int64_t count = all.scores->shape.at[0];
    struct suppression suppression = {
        .boxes = build_reshape(layer, build_parted_corners(layer, all), SHAPE(cx, 1, count, CORNERS)),
        .scores = build_reshape(layer, all.scores, SHAPE(cx, 1, 1, count)),
        .most = min64(MOST_BOXES, count),
        .overlap = make_float(cx, TYPE_F32, MOST_OVERLAP),
        .least_score = make_float(cx, TYPE_F32, LEAST_SCORE)};
    return build_reshape(layer, build_suppression(layer, suppression).boxes, SHAPE(cx, suppression.most));
}

/* A position of -1 reads nothing, and so gives a row of zeros. */
static struct var *build_rows(const struct layer *layer, struct candidates_of_head all, struct var *positions)
{
    struct context *cx = layer->cx;
    struct vars axes = result_axes(layer, SHAPE(cx, MOST_BOXES, CORNERS + 2));
    struct expr *column = make_var(cx, axes.at[1]);
    struct expr *position =
        make_read(cx, positions, one_expr(cx, make_var(cx, axes.at[0])), make_index(cx, -1));
    struct exprs row = one_expr(cx, position);
    struct expr *rest =
        make_select(cx, make_binary_int(cx, OP_EQ, column, CORNERS), make_read(cx, all.scores, row, NULL),
                    make_convert(cx, TYPE_F32, make_read(cx, all.classes, row, NULL)));
    struct exprs place = one_expr(cx, position);
    PUSH(cx, place, column);
    return add_map(layer, axes, make_read(cx, all.corners, place, rest));
}

void finish_head(struct context *cx, struct program *program, enum head_kind kind)
{
    if (kind == HEAD_NONE)
        return;
    struct head head = kind == HEAD_AUTO ? recognised_head(program) : named_head(cx, program, kind);
    if (!head.array)
        return;
    int first_added = program->body.count;
    const struct layer layer = {cx, program, "head", "boxes"};
    const struct reduced along_classes = {1U << 1};
    struct var *class_scores = build_class_scores(&layer, head);
    struct candidates_of_head all = {build_corners(&layer, build_centres_and_sizes(&layer, head)),
                                     build_reduce(&layer, OP_MAX, class_scores, along_classes),
                                     build_arg_extreme(&layer, OP_MAX, class_scores, along_classes, false)};
    program->outputs = (struct vars){0};
    add_output(&layer, build_rows(&layer, all, build_positions(&layer, all)));
    /* Halves cannot tell apart the corners of classes that were moved far along. */
    for (int i = first_added; i < program->body.count; i++)
        program->body.at[i]->notes.keeps_f32 = true;
}
