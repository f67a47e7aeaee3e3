/* The tensors of a TFLite file: their types, scales and data. */
#include "lib/import/tflite/tflite.h"

#include <inttypes.h>
#include <math.h>

enum {
    TENSOR_SHAPE,
    TENSOR_TYPE,
    TENSOR_BUFFER,
    TENSOR_NAME,
    TENSOR_QUANTISATION,
    TENSOR_IS_VARIABLE,
    TENSOR_SPARSITY,
    TENSOR_SIGNATURE
};
enum { QUANTISATION_SCALES = 2, QUANTISATION_ZEROS, QUANTISATION_DETAILS, QUANTISATION_AXIS = 6 };
enum { BUFFER_DATA, BUFFER_OFFSET, BUFFER_SIZE };
enum { CODE_I4 = 17 };

const char *tensor_name(const struct tflite_importer *im, int64_t index)
{
    const char *name = flat_string(flat_item(im->graph->declared, index), TENSOR_NAME);
    return *name ? name : format(im->cx, "%" PRId64, index);
}

static enum scalar scalar_of(struct context *cx, int64_t code, const char *tensor)
{
    static const char *const names[] = {"f32",      "f16",      "i32",       "u8",  "i64", "string",
                                        "bool",     "i16",      "complex64", "i8",  "f64", "complex128",
                                        "u64",      "resource", "variant",   "u32", "u16", "i4",
                                        "bfloat16", "i2",       "u4"};
    const char *name = code < COUNT_OF(names) ? names[code] : format(cx, "%" PRId64, code);
    enum scalar type;
    if (!scalar_from_name(name, &type))
        fail(cx, FAULT_UNSUPPORTED, "tensor '%s' has the element type %s, which is not supported", tensor,
             name);
    return type;
}

struct shape declared_shape(const struct tflite_importer *im, int64_t index)
{
    struct flat_table declared = flat_item(im->graph->declared, index);
    if (flat_list(declared, TENSOR_SHAPE, 4).count > MAX_RANK)
        fail(im->cx, FAULT_UNSUPPORTED, "tensor '%s' is over the limit of %d dimensions",
             tensor_name(im, index), MAX_RANK);
    return flat_integers(declared, TENSOR_SHAPE, TYPE_I32);
}

struct shape declared_signature(const struct tflite_importer *im, int64_t index)
{
    return flat_integers(flat_item(im->graph->declared, index), TENSOR_SIGNATURE, TYPE_I32);
}

void require_extents(struct context *cx, struct shape shape, const char *name)
{
    for (int d = 0; d < shape.count; d++)
        if (shape.at[d] < 0)
            fail(cx, FAULT_INPUT, "tensor '%s' has a dimension of %" PRId64, name, shape.at[d]);
}

static void read_quantisation(struct context *cx, struct flat_table table, struct tflite_tensor *tensor)
{
    struct flat_vector scales = flat_list(table, QUANTISATION_SCALES, sizeof(float));
    if (flat_integer(table, QUANTISATION_DETAILS, TYPE_U8, 0))
        fail(cx, FAULT_UNSUPPORTED, "tensor '%s' has a kind of quantisation that is not supported",
             tensor->name);
    if (!scales.count || !is_integer(tensor->type))
        return;
    tensor->scales.at =
        arena_copy(cx, flat_take(table.file, scales.position, scales.count * (int64_t)sizeof(float)),
                   (size_t)scales.count, sizeof(float));
    tensor->scales.count = scales.count;
    tensor->zeros = flat_integers(table, QUANTISATION_ZEROS, TYPE_I64);
    tensor->axis = flat_integer(table, QUANTISATION_AXIS, TYPE_I32, 0);
    /* One zero point may serve every channel. */
    for (int64_t zero = tensor->zeros.count ? tensor->zeros.at[0] : 0; tensor->zeros.count < scales.count;)
        PUSH(cx, tensor->zeros, zero);
    for (int i = 0; i < scales.count; i++) {
        int64_t zero = tensor->zeros.at[i];
        if (!isfinite(tensor->scales.at[i]) || tensor->scales.at[i] < 0 ||
            !interval_within((struct interval){zero, zero},
                             scalar_range(tensor->type == TYPE_I64 ? TYPE_I32 : tensor->type)))
            fail(cx, FAULT_INPUT, "tensor '%s' is %s, with the scale %g and the zero point %" PRId64,
                 tensor->name, scalar_name(tensor->type), tensor->scales.at[i], zero);
    }
}

/* Two to a byte, the lower half first. */
static const void *unpack_nibbles(struct context *cx, const uint8_t *bytes, int64_t count)
{
    int8_t *values = NEW_ARRAY(cx, int8_t, count);
    for (int64_t i = 0; i < count; i++)
        values[i] = (int8_t)((((bytes[i / 2] >> 4 * (i % 2)) & 15) ^ 8) - 8);
    return values;
}

/* Large models keep their data after the FlatBuffer, at an offset in the file. */
static void read_data(struct tflite_importer *im, int64_t index, bool is_packed)
{
    struct context *cx = im->cx;
    struct flat_table declared = flat_item(im->graph->declared, index);
    struct tflite_tensor *tensor = im->graph->tensors[index];
    int64_t number = flat_integer(declared, TENSOR_BUFFER, TYPE_U32, 0);
    if (!number)
        return;
    struct flat_table buffer = flat_item(im->buffers, number);
    struct flat_vector inline_data = flat_list(buffer, BUFFER_DATA, 1);
    int64_t offset = flat_integer(buffer, BUFFER_OFFSET, TYPE_I64, 0);
    int64_t size = offset > 1 ? flat_integer(buffer, BUFFER_SIZE, TYPE_I64, 0) : inline_data.count;
    const void *bytes = flat_take(buffer.file, offset > 1 ? offset : inline_data.position, size);
    struct shape shape = declared_shape(im, index);
    struct flat_table sparsity = flat_child(declared, TENSOR_SPARSITY);
    if (!size && !sparsity.position)
        return;
    require_extents(cx, shape, tensor->name);
    int64_t count = shape_elements(shape);
    if (!count)
        return;
    tensor->array =
        add_constant(&(struct layer){cx, im->program, .name = tensor->name}, tensor->type, shape, NULL);
    if (is_packed) {
        size *= 2;
        bytes = unpack_nibbles(cx, bytes, size);
    }
    int64_t needed = array_bytes(tensor->array);
    if (!sparsity.position && size < needed)
        fail(cx, FAULT_INPUT, "tensor '%s' is %s, which is %" PRId64 " bytes, but it holds %" PRId64,
             tensor->name, type_text(cx, tensor->type, shape), needed, size);
    tensor->array->data = sparsity.position ? expand_sparse_tensor(cx, tensor->array, sparsity, bytes, size)
                                            : arena_copy(cx, bytes, (size_t)needed, 1);
}

/* Weights of 4 bits are widened to bytes. */
struct tflite_tensor *tensor_at(struct tflite_importer *im, int64_t index)
{
    struct flat_table declared = flat_item(im->graph->declared, index);
    if (im->graph->tensors[index])
        return im->graph->tensors[index];
    struct tflite_tensor *tensor = im->graph->tensors[index] = NEW(im->cx, struct tflite_tensor);
    int64_t code = flat_integer(declared, TENSOR_TYPE, TYPE_U8, 0);
    tensor->name = tensor_name(im, index);
    tensor->type = code == CODE_I4 ? TYPE_I8 : scalar_of(im->cx, code, tensor->name);
    read_quantisation(im->cx, flat_child(declared, TENSOR_QUANTISATION), tensor);
    read_data(im, index, code == CODE_I4);
    if (code == CODE_I4 && !tensor->array)
        fail(im->cx, FAULT_UNSUPPORTED, "tensor '%s' has 4 bits, which is supported only for weights",
             tensor->name);
    return tensor;
}

struct expr *real_zero(struct context *cx, const struct tflite_tensor *tensor)
{
    return make_int(cx, tensor->type, tensor->scales.count ? tensor->zeros.at[0] : 0);
}

struct tflite_tensor *given_tensor(struct tflite_importer *im, int64_t index)
{
    struct tflite_tensor *tensor = tensor_at(im, index);
    if (tensor->array)
        return tensor;
    struct shape shape = declared_shape(im, index);
    struct layer owner = {im->cx, im->program, "variable", tensor->name};
    require_extents(im->cx, shape, tensor->name);
    if (!shape_elements(shape))
        tensor->array = new_array(im->cx, tensor->name, tensor->type, shape);
    else if (flat_integer(flat_item(im->graph->declared, index), TENSOR_IS_VARIABLE, TYPE_U8, 0))
        tensor->array = build_fill(&owner, shape, real_zero(im->cx, tensor));
    return tensor;
}
