/* The tensors of a TFLite file: their types, scales and data, and the model's inputs. */
#include "lib/import/tflite/tflite.h"

#include <inttypes.h>
#include <math.h>

enum {
    TENSOR_SHAPE,
    TENSOR_TYPE,
    TENSOR_BUFFER,
    TENSOR_NAME,
    TENSOR_QUANTISATION,
    TENSOR_SPARSITY = 6,
    TENSOR_SIGNATURE
};
enum { QUANTISATION_SCALES = 2, QUANTISATION_ZEROS, QUANTISATION_DETAILS, QUANTISATION_AXIS = 6 };
enum { BUFFER_DATA, BUFFER_OFFSET, BUFFER_SIZE };

const char *tensor_name(const struct tflite_importer *im, int64_t index)
{
    const char *name = flat_string(flat_item(im->declared, index), TENSOR_NAME);
    return *name ? name : format(im->cx, "%" PRId64, index);
}

static enum scalar scalar_of(struct context *cx, int64_t code, const char *tensor)
{
    static const char *const names[] = {
        "f32", "f16",        "i32", "u8",       "i64",     "string", "bool", "i16", "complex64", "i8",
        "f64", "complex128", "u64", "resource", "variant", "u32",    "u16",  "i4",  "bfloat16"};
    const char *name = code < COUNT_OF(names) ? names[code] : format(cx, "%" PRId64, code);
    enum scalar type;
    if (!scalar_from_name(name, &type))
        fail(cx, FAULT_UNSUPPORTED, "tensor '%s' has the element type %s, which is not supported", tensor,
             name);
    return type;
}

static struct shape shape_of(struct context *cx, struct flat_table declared, const char *name)
{
    if (flat_list(declared, TENSOR_SHAPE, 4).count > MAX_RANK)
        fail(cx, FAULT_UNSUPPORTED, "tensor '%s' is over the limit of %d dimensions", name, MAX_RANK);
    return flat_integers(declared, TENSOR_SHAPE, TYPE_I32);
}

static void require_extents(struct context *cx, struct shape shape, const char *name)
{
    for (int d = 0; d < shape.count; d++)
        if (shape.at[d] < 1)
            fail(cx, shape.at[d] ? FAULT_INPUT : FAULT_UNSUPPORTED, "tensor '%s' has a dimension of %" PRId64,
                 name, shape.at[d]);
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

/* Large models keep their data after the FlatBuffer, at an offset in the file. */
static void read_data(struct tflite_importer *im, struct flat_table declared, struct tflite_tensor *tensor)
{
    struct context *cx = im->cx;
    int64_t number = flat_integer(declared, TENSOR_BUFFER, TYPE_U32, 0);
    if (!number)
        return;
    struct flat_table buffer = flat_item(im->buffers, number);
    struct flat_vector inline_data = flat_list(buffer, BUFFER_DATA, 1);
    int64_t offset = flat_integer(buffer, BUFFER_OFFSET, TYPE_I64, 0);
    int64_t size = offset > 1 ? flat_integer(buffer, BUFFER_SIZE, TYPE_I64, 0) : inline_data.count;
    const void *bytes = flat_take(buffer.file, offset > 1 ? offset : inline_data.position, size);
    struct shape shape = shape_of(cx, declared, tensor->name);
    struct layer owner = {cx, im->program, .name = tensor->name};
    struct flat_table sparsity = flat_child(declared, TENSOR_SPARSITY);
    if (sparsity.position) {
        require_extents(cx, shape, tensor->name);
        tensor->array = add_constant(&owner, tensor->type, shape, NULL);
        tensor->array->data = expand_sparse_tensor(cx, tensor->array, sparsity, bytes, size);
        return;
    }
    if (!size) {
        /* The shape of a scalar is an empty list. */
        if (shape.count == 1 && !shape.at[0])
            tensor->array = new_array(cx, tensor->name, tensor->type, shape);
        return;
    }
    require_extents(cx, shape, tensor->name);
    int64_t needed = saturating_mul(shape_elements(shape), scalar_bytes(tensor->type));
    if (size < needed)
        fail(cx, FAULT_INPUT, "tensor '%s' is %s, which is %" PRId64 " bytes, but it holds %" PRId64,
             tensor->name, type_text(cx, tensor->type, shape), needed, size);
    tensor->array = add_constant(&owner, tensor->type, shape, arena_copy(cx, bytes, (size_t)needed, 1));
}

struct tflite_tensor *tensor_at(struct tflite_importer *im, int64_t index)
{
    struct flat_table declared = flat_item(im->declared, index);
    if (im->tensors[index])
        return im->tensors[index];
    struct tflite_tensor *tensor = im->tensors[index] = NEW(im->cx, struct tflite_tensor);
    tensor->name = tensor_name(im, index);
    tensor->type = scalar_of(im->cx, flat_integer(declared, TENSOR_TYPE, TYPE_U8, 0), tensor->name);
    read_quantisation(im->cx, flat_child(declared, TENSOR_QUANTISATION), tensor);
    read_data(im, declared, tensor);
    return tensor;
}

/* A dimension that the signature leaves open is the given input's, or else the one that the file suggests. */
static struct shape input_shape(struct context *cx, struct flat_table declared,
                                const struct tflite_tensor *tensor, struct binding_offer *offer)
{
    struct shape shape = shape_of(cx, declared, tensor->name);
    struct shape signature = flat_integers(declared, TENSOR_SIGNATURE, TYPE_I32);
    struct var open = {.name = tensor->name, .type = tensor->type};
    for (int d = 0; d < shape.count; d++)
        PUSH(cx, open.shape, d < signature.count && signature.at[d] < 0 ? 0 : max64(0, shape.at[d]));
    const struct var *given = offered_value(cx, offer, &open);
    for (int d = 0; given && given->shape.count == shape.count && d < shape.count; d++)
        shape.at[d] = open.shape.at[d] ? shape.at[d] : given->shape.at[d];
    require_extents(cx, shape, tensor->name);
    return shape;
}

void declare_inputs(struct tflite_importer *im, struct shape indices)
{
    struct context *cx = im->cx;
    if (im->source->text.defines.count)
        fail(cx, FAULT_INPUT, "%s has no dimension named '%s': an input's shape settles its open ones",
             im->source->text.name, im->source->text.defines.at[0].name);
    const char **names = NEW_ARRAY(cx, const char *, indices.count);
    for (int i = 0; i < indices.count; i++)
        names[i] = tensor_name(im, indices.at[i]);
    struct binding_offer **offers = match_offers(cx, im->source->offers, names, indices.count);
    for (int i = 0; i < indices.count; i++) {
        struct tflite_tensor *tensor = tensor_at(im, indices.at[i]);
        struct flat_table declared = flat_item(im->declared, indices.at[i]);
        tensor->array = new_array(cx, names[i], tensor->type, input_shape(cx, declared, tensor, offers[i]));
        PUSH(cx, im->program->params, tensor->array);
        table_put(&im->known.offers, tensor->array, offered_value(cx, offers[i], tensor->array));
    }
}
