/* TFLite's gathers and scatters, and the operators whose elements follow from their positions. */
#include "lib/import/tflite/tflite.h"

#include "ir/linear.h"
#include "lib/ops/indexing/moves.h"
#include "lib/ops/indexing/patterns.h"
#include "lib/ops/view.h"

#include <float.h>

static struct var *import_gather(const struct tflite_node *node)
{
    enum { AXIS, BATCH_DIMS };
    struct var *input = recoded_operand(node, 0);
    struct var *indices = operand_array(node, 1);
    int64_t batch_dims = int_option(node, BATCH_DIMS, 0);
    return build_gather_batched(node->layer, input, indices, int_option(node, AXIS, 0),
                                (int)(batch_dims < 0 ? batch_dims + indices->shape.count : batch_dims));
}

static struct var *import_gather_nd(const struct tflite_node *node)
{
    struct var *input = recoded_operand(node, 0);
    return build_gather_from(node->layer, input,
                             tuple_places(node->layer, input->shape, operand_array(node, 1), 0));
}

/* A table of bytes stays one, and only the rows that are looked up become floats. */
static struct var *import_embedding_lookup(const struct tflite_node *node)
{
    const struct layer *layer = node->layer;
    struct var *indices = operand_array(node, 0);
    if (!is_quantised(operand(node, 1)) || !is_float(result_tensor(node, 0)->type))
        return build_gather(layer, recoded_operand(node, 1), indices, 0);
    struct tflite_tensor table = signed_weights(node, 1);
    struct var *rows = build_cast(layer, build_gather(layer, table.array, indices, 0), TYPE_F32);
    struct var *scales = add_constant(layer, TYPE_F32, SHAPE(node->cx, table.scales.count), table.scales.at);
    for (int i = 0; i < table.scales.count; i++)
        if (table.zeros.at[i] || (i && table.axis))
            fail_layer(layer, FAULT_UNSUPPORTED,
                       "a table with zero points, or scales along its rows, is not supported");
    require_per_channel(node->cx, table.name, "scale", scales, table.array->shape.at[0]);
    if (table.scales.count > 1)
        scales = build_aligned(layer, build_gather(layer, scales, indices, 0), 0, rows->shape.count);
    return build_binary(layer, OP_MUL, ARRAYS(rows, scales));
}

/* Updates of one place add up. As in TFLite, that is a sum of the bytes themselves. */
static struct var *import_scatter_nd(const struct tflite_node *node)
{
    struct var *updates = operand_array(node, 1);
    struct var *zeros =
        build_fill(node->layer, operand_integers(node, 2), make_int(node->cx, updates->type, 0));
    return build_scatter_to(node->layer, zeros,
                            tuple_places(node->layer, zeros->shape, operand_array(node, 0), 0), updates,
                            updates->type == TYPE_BOOL ? SCATTER_MAX : SCATTER_ADD);
}

static struct var *import_sparse_to_dense(const struct tflite_node *node)
{
    const struct layer *layer = node->layer;
    struct var *base =
        build_fill(layer, operand_integers(node, 1), read_only_element(layer, recoded_operand(node, 3)));
    struct var *tuples = operand_array(node, 0);
    if (tuples->shape.count < 2)
        tuples = build_reshape(layer, tuples, SHAPE(node->cx, shape_elements(tuples->shape), 1));
    struct var *values = build_expand(layer, recoded_operand(node, 2), shape_slice(tuples->shape, 0, 1));
    return build_scatter_to(layer, base, tuple_places(layer, base->shape, tuples, 0), values,
                            SCATTER_REPLACE);
}

/* What a segment without members holds. */
static double first_in_segment(enum scatter_mode mode)
{
    return mode == SCATTER_MAX ? -FLT_MAX : mode == SCATTER_MIN ? FLT_MAX : mode == SCATTER_MUL ? 1.0F : 0.0F;
}

/* The sorted kind is not told, and its last number shows it. */
static int64_t segment_count(const struct tflite_node *node)
{
    if (optional_operand(node, 2))
        return operand_integer(node, 2);
    struct shape numbers = operand_integers(node, 1);
    return numbers.count ? saturating_add(numbers.at[numbers.count - 1], 1) : 0;
}

/* A member with a negative number is skipped. */
static struct var *import_segments(const struct tflite_node *node)
{
    struct context *cx = node->cx;
    enum scatter_mode mode = (enum scatter_mode)node->variant;
    struct var *data = plain_operand(node, 0);
    struct var *numbers = operand_array(node, 1);
    require_types(node->layer, numbers, ON_INTEGER);
    require_rank(node->layer, numbers, 0, data->shape.count);
    int64_t count = segment_count(node);
    struct shape row = shape_slice(data->shape, numbers->shape.count, data->shape.count);
    struct var *base = build_fill(node->layer, joined_dimensions(cx, SHAPE(cx, count), row),
                                  make_float(cx, data->type, first_in_segment(mode)));
    struct places places = {result_axes(node->layer, joined_dimensions(cx, numbers->shape, row))};
    struct exprs at = make_vars(cx, vars_slice(places.axes, 0, numbers->shape.count));
    PUSH(cx, places.at, narrowed_index(cx, read_broadcast(cx, numbers, at), count));
    exprs_append(cx, &places.at, make_vars(cx, vars_slice(places.axes, at.count, places.axes.count)));
    return as_result(node, build_scatter_to(node->layer, base, places, data, mode));
}

/* The starts are moved so that the whole update fits. */
static struct var *import_update_slice(const struct tflite_node *node)
{
    struct context *cx = node->cx;
    struct var *input = recoded_operand(node, 0);
    struct var *update = recoded_operand(node, 1);
    struct var *starts = operand_array(node, 2);
    require_same_type(node->layer, input, update);
    require_rank(node->layer, update, input->shape.count, input->shape.count);
    require_types(node->layer, starts, ON_INTEGER);
    require_shape(node->layer, "the start", starts, SHAPE(cx, input->shape.count));
    starts = settled_integers(node, starts);
    struct vars axes = result_axes(node->layer, input->shape);
    struct exprs within = make_vars(cx, axes);
    for (int d = 0; d < axes.count; d++) {
        int64_t room = input->shape.at[d] - update->shape.at[d];
        if (room < 0)
            refuse_layer(node->layer, "the update %s does not fit %s", array_text(cx, update),
                         array_text(cx, input));
        struct expr *start = starts->data
                                 ? make_const(cx, starts->type, load_number(starts->type, starts->data, d))
                                 : make_read(cx, starts, one_expr(cx, make_index(cx, d)), NULL);
        start = make_clamp(cx, narrowed_index(cx, start, room), make_index(cx, 0), make_index(cx, room));
        within.at[d] = make_binary(cx, OP_SUB, within.at[d], start);
    }
    return add_map(node->layer, axes,
                   make_select(cx, in_bounds(cx, update->shape, within), make_read(cx, update, within, NULL),
                               make_read(cx, input, make_vars(cx, axes), NULL)));
}

static struct var *import_reverse_sequence(const struct tflite_node *node)
{
    enum { TIME_AXIS, BATCH_AXIS };
    struct var *input = recoded_operand(node, 0);
    int batch = resolve_axis(node->layer, int_option(node, BATCH_AXIS, 0), input->shape.count);
    int time = resolve_axis(node->layer, int_option(node, TIME_AXIS, 0), input->shape.count);
    return build_gather_from(node->layer, input,
                             reversed_places(node->layer, input->shape, operand_array(node, 1), batch, time));
}

static struct var *import_one_hot(const struct tflite_node *node)
{
    struct var *indices = operand_array(node, 0);
    struct var *on = recoded_operand(node, 2);
    struct var *off = recoded_operand(node, 3);
    require_same_type(node->layer, on, off);
    struct one_hot hot = {resolve_axis(node->layer, int_option(node, 0, 0), indices->shape.count + 1)};
    hot.depth = operand_integer(node, 1);
    hot.on = read_only_element(node->layer, on);
    hot.off = read_only_element(node->layer, off);
    return build_one_hot(node->layer, indices, hot);
}

static struct var *import_range(const struct tflite_node *node)
{
    enum { START, LIMIT, STEP, BOUNDS };
    enum scalar type = operand(node, START)->type;
    union number bounds[BOUNDS];
    require_types(node->layer, operand_array(node, START), ON_NUMBER);
    for (int i = 0; i < BOUNDS; i++) {
        require_same_type(node->layer, operand_array(node, START), operand_array(node, i));
        bounds[i] = known_element(node, operand_array(node, i));
    }
    return build_range(node->layer,
                       range_length(node->layer, type, bounds[START], bounds[LIMIT], bounds[STEP]),
                       make_const(node->cx, type, bounds[START]), make_const(node->cx, type, bounds[STEP]));
}

/* With one input, the rest of each matrix is 0. */
static struct var *import_diagonal(const struct tflite_node *node)
{
    struct context *cx = node->cx;
    struct var *diagonal = recoded_operand(node, node->variant);
    struct var *rest = node->variant ? recoded_operand(node, 0) : NULL;
    struct shape line = diagonal->shape;
    require_rank(node->layer, diagonal, 1, MAX_RANK);
    if (rest) {
        require_same_type(node->layer, rest, diagonal);
        require_rank(node->layer, rest, line.count + 1, line.count + 1);
        line = copy_shape(cx, shape_slice(rest->shape, 0, line.count));
        line.at[line.count - 1] = min64(line.at[line.count - 1], rest->shape.at[line.count]);
        require_shape(node->layer, "the diagonal", diagonal, line);
    }
    struct vars axes = result_axes(
        node->layer,
        rest ? rest->shape : joined_dimensions(cx, line, shape_slice(line, line.count - 1, line.count)));
    struct exprs at = make_vars(cx, axes);
    struct expr *value = make_read(cx, diagonal, make_vars(cx, vars_slice(axes, 0, line.count)), NULL);
    return add_map(node->layer, axes,
                   make_select(cx, make_binary(cx, OP_EQ, at.at[line.count - 1], at.at[line.count]), value,
                               rest ? make_read(cx, rest, at, NULL) : make_int(cx, value->type, 0)));
}

const struct tflite_operator tflite_indexing_operators[] = {
    {"DYNAMIC_UPDATE_SLICE", import_update_slice},
    {"EMBEDDING_LOOKUP", import_embedding_lookup},
    {"GATHER", import_gather},
    {"GATHER_ND", import_gather_nd},
    {"MATRIX_DIAG", import_diagonal, 0},
    {"MATRIX_SET_DIAG", import_diagonal, 1},
    {"ONE_HOT", import_one_hot},
    {"RANGE", import_range},
    {"REVERSE_SEQUENCE", import_reverse_sequence},
    {"SCATTER_ND", import_scatter_nd},
    {"SEGMENT_SUM", import_segments, SCATTER_ADD},
    {"SPARSE_TO_DENSE", import_sparse_to_dense},
    {"UNSORTED_SEGMENT_MAX", import_segments, SCATTER_MAX},
    {"UNSORTED_SEGMENT_MIN", import_segments, SCATTER_MIN},
    {"UNSORTED_SEGMENT_PROD", import_segments, SCATTER_MUL},
    {"UNSORTED_SEGMENT_SUM", import_segments, SCATTER_ADD},
    {NULL},
};
