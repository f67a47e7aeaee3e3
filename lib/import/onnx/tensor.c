/* ONNX tensors as arrays with data. */
#include "lib/import/onnx/onnx.h"

#include "lib/import/onnx/protobuf.h"

#include <inttypes.h>
#include <string.h>

enum scalar onnx_scalar(struct context *cx, int64_t data_type, const char *tensor_name)
{
    static const int32_t data_types[SCALAR_COUNT] = {
        ONNX__TENSOR_PROTO__DATA_TYPE__BOOL,  ONNX__TENSOR_PROTO__DATA_TYPE__INT8,
        ONNX__TENSOR_PROTO__DATA_TYPE__UINT8, ONNX__TENSOR_PROTO__DATA_TYPE__INT16,
        ONNX__TENSOR_PROTO__DATA_TYPE__INT32, ONNX__TENSOR_PROTO__DATA_TYPE__UINT32,
        ONNX__TENSOR_PROTO__DATA_TYPE__INT64, ONNX__TENSOR_PROTO__DATA_TYPE__FLOAT16,
        ONNX__TENSOR_PROTO__DATA_TYPE__FLOAT, ONNX__TENSOR_PROTO__DATA_TYPE__DOUBLE,
    };
    for (int type = 0; type < SCALAR_COUNT; type++)
        if (data_types[type] == data_type)
            return (enum scalar)type;
    const ProtobufCEnumValue *known =
        protobuf_c_enum_descriptor_get_value(&onnx__tensor_proto__data_type__descriptor, (int)data_type);
    fail(cx, data_type ? FAULT_UNSUPPORTED : FAULT_INPUT,
         "tensor '%s' has the element type %s, which is not supported", tensor_name,
         known ? known->name : format(cx, "%" PRId64, data_type));
}

/* The list that holds elements of `type` when there is no raw data. Narrow types are widened in it. */
struct typed_list {
    const void *items;
    size_t count;
    size_t item_bytes;
};

static struct typed_list typed_list_of(const Onnx__TensorProto *tensor, enum scalar type)
{
    switch (type) {
    case TYPE_F32: return (struct typed_list){tensor->float_data, tensor->n_float_data, sizeof(float)};
    case TYPE_F64: return (struct typed_list){tensor->double_data, tensor->n_double_data, sizeof(double)};
    case TYPE_I64: return (struct typed_list){tensor->int64_data, tensor->n_int64_data, sizeof(int64_t)};
    case TYPE_U32: return (struct typed_list){tensor->uint64_data, tensor->n_uint64_data, sizeof(uint64_t)};
    default: return (struct typed_list){tensor->int32_data, tensor->n_int32_data, sizeof(int32_t)};
    }
}

static const void *elements_of(struct context *cx, const Onnx__TensorProto *tensor, const struct var *array)
{
    size_t width = (size_t)scalar_bytes(array->type);
    struct typed_list list = typed_list_of(tensor, array->type);
    size_t bytes = tensor->raw_data.len ? tensor->raw_data.len : list.count * width;
    if (bytes != (uint64_t)array_bytes(array))
        fail(cx, FAULT_INPUT, "tensor '%s' is %s, which is %" PRId64 " bytes, but it holds %zu", array->name,
             array_text(cx, array), array_bytes(array), bytes);
    if (tensor->raw_data.len)
        return tensor->raw_data.data;
    char *data = arena_alloc(cx, list.count, width);
    for (size_t i = 0; i < list.count; i++)
        memcpy(data + i * width, (const char *)list.items + i * list.item_bytes, width);
    return data;
}

struct var *declare_tensor(struct context *cx, const Onnx__TensorProto *tensor, const char *name)
{
    if (tensor->n_dims > MAX_RANK)
        fail(cx, FAULT_UNSUPPORTED, "tensor '%s' is over the limit of %d dimensions", name, MAX_RANK);
    for (size_t d = 0; d < tensor->n_dims; d++)
        if (tensor->dims[d] < 0)
            fail(cx, FAULT_INPUT, "tensor '%s' has a dimension of %" PRId64, name, tensor->dims[d]);
    return new_array(cx, name, onnx_scalar(cx, tensor->data_type, name),
                     (struct shape){tensor->dims, (int)tensor->n_dims});
}

struct var *empty_array(struct context *cx, const char *name, enum scalar type)
{
    return new_array(cx, name, type, SHAPE(cx, 0));
}

/* An array with its data, unless it is empty. */
static struct var *load_tensor(struct importer *im, const Onnx__TensorProto *tensor, const char *name)
{
    struct var *array = declare_tensor(im->cx, tensor, name);
    if (shape_elements(array->shape))
        array->data = tensor->data_location == ONNX__TENSOR_PROTO__DATA_LOCATION__EXTERNAL
                          ? read_external_data(im->cx, im->source, tensor, array)
                          : elements_of(im->cx, tensor, array);
    return array;
}

struct var *onnx_constant(struct importer *im, const Onnx__TensorProto *tensor, const char *name)
{
    struct var *array = table_get(&im->loaded, tensor);
    if (array)
        return array;
    array = load_tensor(im, tensor, name);
    if (shape_elements(array->shape))
        array = add_constant(&(struct layer){im->cx, im->program, .name = name}, array->type, array->shape,
                             array->data);
    table_put(&im->loaded, tensor, array);
    return array;
}

/* Each value has an offset in the flattened tensor, or else an index for each dimension. */
static int64_t sparse_offset(struct context *cx, const struct var *dense, const struct var *indices,
                             int64_t value)
{
    bool is_flat = indices->shape.count == 1;
    int rank = is_flat ? 1 : dense->shape.count;
    int64_t offset = 0;
    for (int d = 0; d < rank; d++) {
        int64_t extent = is_flat ? shape_elements(dense->shape) : dense->shape.at[d];
        int64_t index = load_number(indices->type, indices->data, value * rank + d).i;
        if (index < 0 || index >= extent)
            fail(cx, FAULT_INPUT, "sparse tensor '%s' has the index %" PRId64 ", which is out of range",
                 dense->name, index);
        offset = offset * extent + index;
    }
    return offset;
}

const Onnx__TensorProto *expand_sparse(struct importer *im, const Onnx__SparseTensorProto *sparse)
{
    struct context *cx = im->cx;
    if (table_get(&im->loaded, sparse))
        return table_get(&im->loaded, sparse);
    if (!sparse->values)
        fail(cx, FAULT_INPUT, "%s has a sparse tensor without values", im->source->text.name);
    const char *name = sparse->values->name ? sparse->values->name : "";
    Onnx__TensorProto *tensor = NEW(cx, Onnx__TensorProto);
    *tensor = (Onnx__TensorProto){.name = sparse->values->name,
                                  .data_type = sparse->values->data_type,
                                  .n_dims = sparse->n_dims,
                                  .dims = sparse->dims};
    const struct var *dense = declare_tensor(cx, tensor, name);
    const struct var *values = load_tensor(im, sparse->values, name);
    const struct var *indices = sparse->indices ? load_tensor(im, sparse->indices, name) : NULL;
    int64_t count = shape_elements(values->shape);
    if (count && (!indices || !is_integer(indices->type) ||
                  !(shapes_equal(indices->shape, SHAPE(cx, count)) ||
                    shapes_equal(indices->shape, SHAPE(cx, count, dense->shape.count)))))
        fail(cx, FAULT_INPUT, "the indices of sparse tensor '%s' do not fit its %" PRId64 " values", name,
             count);
    tensor->raw_data =
        (ProtobufCBinaryData){(size_t)array_bytes(dense), arena_alloc(cx, (size_t)array_bytes(dense), 1)};
    for (int64_t i = 0; i < count; i++)
        store_number(dense->type, tensor->raw_data.data, sparse_offset(cx, dense, indices, i),
                     load_number(values->type, values->data, i));
    table_put(&im->loaded, sparse, tensor);
    return tensor;
}

struct var *read_onnx_tensor(struct context *cx, const char *file_name, const void *bytes, size_t size)
{
    const Onnx__TensorProto *tensor = unpack_message(cx, &onnx__tensor_proto__descriptor, bytes, size);
    if (!tensor)
        fail(cx, FAULT_INPUT, "%s is truncated, or not an ONNX tensor", file_name);
    struct var *array = declare_tensor(cx, tensor, file_name);
    array->data = elements_of(cx, tensor, array);
    return array;
}
