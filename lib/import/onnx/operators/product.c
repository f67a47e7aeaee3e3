/* What MatMul and Gemm do around their sums, in floats or in integers. */
#include "lib/import/onnx/operators/operators.h"

#include "lib/ops/pointwise.h"
#include "lib/ops/view.h"

#include <math.h>

struct var *product_operand(const struct onnx_node *node, int index, struct var *array)
{
    if (node->variant != PRODUCT_GEMM)
        return array;
    bool any_rank = !index && node->importer->opset >= 29;
    require_rank(node->layer, array, any_rank ? 1 : 2, any_rank ? MAX_RANK : 2);
    bool swaps = array->shape.count > 1 && int_attribute(node, index ? "transB" : "transA", 0, 0);
    return swaps ? build_matrix_transpose(node->layer, array) : array;
}

static struct expr *scaled_by(const struct onnx_node *node, const char *attribute, struct expr *e)
{
    return make_binary(node->cx, OP_MUL, e,
                       make_float(node->cx, e->type, float_attribute(node, attribute, 1)));
}

static bool has_whole_factors(const struct onnx_node *node)
{
    return fmod(float_attribute(node, "alpha", 1), 1) == 0 && fmod(float_attribute(node, "beta", 1), 1) == 0;
}

void finish_product(const struct onnx_node *node, struct var *sums, struct var *addend)
{
    const struct layer *layer = node->layer;
    enum scalar type = node_input(node, 0)->type;
    if (!addend && float_attribute(node, "alpha", 1) == 1) {
        set_output(node, 0, build_cast(layer, sums, type));
        return;
    }
    struct point point = begin_point(layer, addend ? ARRAYS(sums, addend) : ARRAYS(sums));
    enum scalar working =
        is_float(sums->type) || has_whole_factors(node) ? point.operands[0]->type : TYPE_F64;
    struct expr *value = scaled_by(node, "alpha", make_convert(node->cx, working, point.operands[0]));
    if (addend) {
        require_same_type(layer, node_input(node, 0), addend);
        if (!shapes_equal(sums->shape, shape_of_axes(node->cx, point.axes)))
            refuse_node(node, "cannot add %s to the product %s", array_text(node->cx, addend),
                        array_text(node->cx, sums));
        value = make_binary(node->cx, OP_ADD, value,
                            scaled_by(node, "beta", make_convert(node->cx, value->type, point.operands[1])));
    }
    point.type = type;
    set_output(node, 0, end_point(layer, point, value));
}
