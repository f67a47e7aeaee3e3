/* NumPy's `.npy` files: versions 1 to 3, in either byte order and either element order. */
#include "lib/import/import.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#define NPY_MAGIC "\x93NUMPY"
enum { MAGIC_BYTES = 6, LENGTH_AT = 8 };

struct npy {
    struct context *cx;
    const char *file_name;
    const char *header;
    bool big_endian;
    bool lacks_sign; /* uint16 and uint64, which the IR does not have, are read as its signed types */
};

/* What follows `key` and its colon in the header's dictionary. */
static const char *value_of(const struct npy *npy, const char *key)
{
    const char *at = strstr(npy->header, key);
    at = at ? strchr(at, ':') : NULL;
    if (!at)
        fail(npy->cx, FAULT_INPUT, "%s is damaged: its header has no '%s'", npy->file_name, key);
    return at + 1 + strspn(at + 1, " ");
}

static enum scalar read_type(struct npy *npy)
{
    static const char *const codes[SCALAR_COUNT] = {"b1", "i1", "u1", "i2", "i4",
                                                    "u4", "i8", "f2", "f4", "f8"};
    const char *at = value_of(npy, "descr");
    at += strspn(at, "'\"");
    int length = (int)strcspn(at, "'\"");
    npy->big_endian = *at == '>';
    npy->lacks_sign = length == 3 && at[1] == 'u' && (at[2] == '2' || at[2] == '8');
    if (npy->lacks_sign)
        return at[2] == '2' ? TYPE_I16 : TYPE_I64;
    for (int type = 0; type < SCALAR_COUNT && length == 3; type++)
        if (!strncmp(at + 1, codes[type], 2))
            return (enum scalar)type;
    fail(npy->cx, FAULT_INPUT,
         "%s holds elements of type '%.*s'; expected bools, integers or floats of up to 64 bits",
         npy->file_name, (int)min64(length, 20), at);
}

static struct shape read_shape(const struct npy *npy)
{
    struct shape shape = {0};
    const char *at = value_of(npy, "shape");
    for (at += strspn(at, "( "); *at != ')'; at += strspn(at, "L, ")) {
        char *end;
        int64_t extent = strtoll(at, &end, 10);
        if (end == at || extent < 0)
            fail(npy->cx, FAULT_INPUT, "%s is damaged: its shape cannot be read", npy->file_name);
        if (shape.count == MAX_RANK)
            fail(npy->cx, FAULT_UNSUPPORTED, "%s is over the limit of %d dimensions", npy->file_name,
                 MAX_RANK);
        PUSH(npy->cx, shape, extent);
        at = end;
    }
    return shape;
}

/* Where the element with row-major number `index` is, when the first index varies fastest. */
static int64_t column_major(struct shape shape, int64_t index)
{
    int64_t position = 0;
    for (int d = shape.count - 1; d >= 0; index /= shape.at[d--])
        position = position * shape.at[d] + index % shape.at[d];
    return position;
}

static const void *read_elements(const struct npy *npy, const struct var *array, const char *stored)
{
    bool fortran = *value_of(npy, "fortran_order") == 'T';
    char *data = arena_copy(npy->cx, stored, (size_t)array_bytes(array), 1);
    int width = scalar_bytes(array->type);
    for (int64_t i = 0, count = shape_elements(array->shape); i < count && (fortran || npy->big_endian);
         i++) {
        const char *element = stored + (fortran ? column_major(array->shape, i) : i) * width;
        for (int byte = 0; byte < width; byte++)
            data[i * width + byte] = element[npy->big_endian ? width - 1 - byte : byte];
    }
    return data;
}

static struct var *without_sign(struct context *cx, const struct var *stored)
{
    struct var *array =
        new_array(cx, stored->name, stored->type == TYPE_I16 ? TYPE_I32 : TYPE_I64, stored->shape);
    void *data = arena_alloc(cx, (size_t)array_bytes(array), 1);
    for (int64_t i = 0, count = shape_elements(array->shape); i < count; i++) {
        union number value = load_number(stored->type, stored->data, i);
        if (stored->type == TYPE_I16)
            value.i = (uint16_t)value.i;
        if (value.i < 0)
            fail(cx, FAULT_INPUT, "%s is uint64, and element %" PRId64 " is too large for i64", array->name,
                 i);
        store_number(array->type, data, i, value);
    }
    array->data = data;
    return array;
}

struct var *read_npy(struct context *cx, const char *file_name, const void *bytes, size_t size)
{
    const char *file = bytes;
    if (size < LENGTH_AT + sizeof(uint32_t) || memcmp(file, NPY_MAGIC, MAGIC_BYTES) != 0)
        fail(cx, FAULT_INPUT, "%s is not a .npy file: %s", file_name,
             !size                                ? "it is empty"
             : size > 2 && !memcmp(file, "PK", 2) ? "it is a zip archive, such as numpy.savez writes"
                                                  : "it does not start as one");
    if (file[MAGIC_BYTES] < 1 || file[MAGIC_BYTES] > 3)
        fail(cx, FAULT_UNSUPPORTED, "%s has .npy version %d; versions 1 to 3 are read", file_name,
             file[MAGIC_BYTES]);
    uint32_t length = 0;
    size_t header_at = LENGTH_AT + (file[MAGIC_BYTES] == 1 ? sizeof(uint16_t) : sizeof(uint32_t));
    memcpy(&length, file + LENGTH_AT, header_at - LENGTH_AT);
    if (length > size - header_at)
        fail(cx, FAULT_INPUT, "%s is truncated within its header", file_name);
    struct text header = {cx};
    text_append(&header, file + header_at, length);

    struct npy npy = {cx, file_name, text_string(&header)};
    enum scalar type = read_type(&npy);
    struct var *array = new_array(cx, file_name, type, read_shape(&npy));
    size_t present = size - header_at - length;
    if ((uint64_t)array_bytes(array) > present)
        fail(cx, FAULT_INPUT, "%s is truncated: %s needs %" PRId64 " bytes, and it has %zu", file_name,
             type_text(cx, type, array->shape), array_bytes(array), present);
    array->data = read_elements(&npy, array, file + header_at + length);
    return npy.lacks_sign ? without_sign(cx, array) : array;
}
