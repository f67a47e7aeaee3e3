/* Weights of 4 bits. The language has no such type, so they become bytes for the node that dequantises them.
 */
#include "lib/import/onnx/onnx.h"

enum { DATA_TYPE_UINT4 = 21, DATA_TYPE_INT4 = 22 }; /* newer than the schema that this is built with */

/* Two lie in each byte, the first in its low half. */
static struct var *unpacked(struct importer *im, const Onnx__TensorProto *tensor, const char *name)
{
    struct context *cx = im->cx;
    bool has_sign = tensor->data_type == DATA_TYPE_INT4;
    Onnx__TensorProto *bytes = arena_copy(cx, tensor, 1, sizeof *tensor);
    bytes->data_type = has_sign ? ONNX__TENSOR_PROTO__DATA_TYPE__INT8 : ONNX__TENSOR_PROTO__DATA_TYPE__UINT8;
    struct var *array = declare_tensor(cx, bytes, name);
    int64_t count = shape_elements(array->shape);
    if (!count)
        return array;
    bytes->dims = SHAPE(cx, ceil_div(count, 2)).at;
    bytes->n_dims = 1;
    const uint8_t *pairs = onnx_constant(im, bytes, name)->data;
    int8_t *data = NEW_ARRAY(cx, int8_t, count);
    for (int64_t i = 0; i < count; i++) {
        int nibble = pairs[i / 2] >> (i % 2 * 4) & 15;
        data[i] = (int8_t)(has_sign && nibble > 7 ? nibble - 16 : nibble);
    }
    return add_constant(&(struct layer){cx, im->program, .name = name}, array->type, array->shape, data);
}

struct var *onnx_quantised_constant(struct importer *im, const Onnx__TensorProto *tensor, const char *name)
{
    if (tensor->data_type != DATA_TYPE_INT4 && tensor->data_type != DATA_TYPE_UINT4)
        return onnx_constant(im, tensor, name);
    /* Under another key than the tensor's own, so that no other operator finds it. */
    if (!table_get(&im->loaded, &tensor->data_type))
        table_put(&im->loaded, &tensor->data_type, unpacked(im, tensor, name));
    return table_get(&im->loaded, &tensor->data_type);
}
