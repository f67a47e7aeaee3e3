/* ONNX's gathers and scatters, and its operators whose elements follow from their positions. */
#include "lib/import/onnx/operators/operators.h"

#include "lib/ops/indexing/moves.h"
#include "lib/ops/indexing/patterns.h"
#include "lib/ops/pointwise.h"
#include "lib/ops/view.h"

enum { BY_ELEMENTS, BY_TUPLES };

static struct places indexed_places(const struct onnx_node *node)
{
    struct shape data = node_input(node, 0)->shape;
    struct var *indices = node_input(node, 1);
    return node->variant == BY_TUPLES
               ? tuple_places(node->layer, data, indices, (int)int_attribute(node, "batch_dims", 0, 0))
               : element_places(node->layer, data, indices, axis_attribute(node, 0, data.count));
}

static void import_gather(const struct onnx_node *node)
{
    set_output(node, 0, build_gather_from(node->layer, node_input(node, 0), indexed_places(node)));
}

static void import_scatter(const struct onnx_node *node)
{
    static const char *const modes[] = {"none", "add", "mul", "min", "max", "mean", NULL};
    struct places places = indexed_places(node);
    set_output(node, 0,
               build_scatter_to(node->layer, node_input(node, 0), places, node_input(node, 2),
                                (enum scatter_mode)choice_attribute(node, "reduction", modes)));
}

static void import_tensor_scatter(const struct onnx_node *node)
{
    static const char *const modes[] = {"linear", "circular", NULL};
    struct var *cache = node_input(node, 0);
    struct var *update = node_input(node, 1);
    int axis = axis_attribute(node, -2, cache->shape.count);
    struct var *starts = optional_input(node, 2);
    if (!starts)
        starts = build_fill(node->layer, shape_slice(cache->shape, 0, 1), make_index(node->cx, 0));
    struct places places = shifted_places(node->layer, cache->shape, update->shape, starts, axis,
                                          choice_attribute(node, "mode", modes));
    set_output(node, 0, build_scatter_to(node->layer, cache, places, update, SCATTER_REPLACE));
}

static void import_reverse_sequence(const struct onnx_node *node)
{
    struct var *input = node_input(node, 0);
    int batch = resolve_axis(node->layer, int_attribute(node, "batch_axis", 1, 0), input->shape.count);
    int time = resolve_axis(node->layer, int_attribute(node, "time_axis", 0, 0), input->shape.count);
    struct places places = reversed_places(node->layer, input->shape, node_input(node, 1), batch, time);
    set_output(node, 0, build_gather_from(node->layer, input, places));
}

static void import_range(const struct onnx_node *node)
{
    struct var *first = node_input(node, 0);
    require_types(node->layer, first, ON_NUMBER);
    struct expr *numbers[3];
    for (size_t i = 0; i < 3; i++) {
        require_same_type(node->layer, first, node_input(node, i));
        numbers[i] = known_number(node, i);
    }
    int64_t count =
        range_length(node->layer, first->type, numbers[0]->value, numbers[1]->value, numbers[2]->value);
    set_output(node, 0, build_range(node->layer, count, numbers[0], numbers[2]));
}

static void import_one_hot(const struct onnx_node *node)
{
    struct context *cx = node->cx;
    struct var *indices = node_input(node, 0);
    struct var *values = node_input(node, 2);
    require_shape(node->layer, "the pair", values, SHAPE(cx, 2));
    struct one_hot hot = {axis_attribute(node, -1, indices->shape.count + 1), known_integer(node, 1, 0),
                          make_read(cx, values, one_expr(cx, make_index(cx, 0)), NULL),
                          make_read(cx, values, one_expr(cx, make_index(cx, 1)), NULL), .wraps = true};
    set_output(node, 0, build_one_hot(node->layer, indices, hot));
}

static void import_trilu(const struct onnx_node *node)
{
    struct var *k = optional_input(node, 1);
    if (k)
        require_types(node->layer, k, ON_INTEGER);
    struct expr *diagonal = k ? read_only_element(node->layer, k) : make_index(node->cx, 0);
    set_output(node, 0,
               build_band(node->layer, node_input(node, 0),
                          int_attribute(node, "upper", 1, 0) ? OP_GE : OP_LE, diagonal));
}

static void import_eye_like(const struct onnx_node *node)
{
    struct var *like = node_input(node, 0);
    int64_t named = int_attribute(node, "dtype", 0, 0);
    enum scalar type = named ? onnx_scalar(node->cx, named, node->name) : like->type;
    struct var *ones = build_fill(node->layer, like->shape, make_int(node->cx, type, 1));
    set_output(
        node, 0,
        build_band(node->layer, ones, OP_EQ, make_index(node->cx, int_attribute(node, "k", 0, INT32_MIN))));
}

const struct onnx_operator onnx_indexing_operators[] = {
    {"EyeLike", import_eye_like},
    {"GatherElements", import_gather, BY_ELEMENTS, .on_integers = move_integers},
    {"GatherND", import_gather, BY_TUPLES, .on_integers = move_integers},
    {"OneHot", import_one_hot},
    {"Range", import_range},
    {"ReverseSequence", import_reverse_sequence},
    {"Scatter", import_scatter, BY_ELEMENTS},
    {"ScatterElements", import_scatter, BY_ELEMENTS},
    {"ScatterND", import_scatter, BY_TUPLES},
    {"TensorScatter", import_tensor_scatter},
    {"Trilu", import_trilu},
    {NULL},
};
