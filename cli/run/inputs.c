/* The plan fixes each input's type and shape, so a header only has to be compared with them. */
#include "cli/run/inputs.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define NPY_MAGIC "\x93NUMPY"
enum { VERSION_AT = 6, LENGTH_AT = 8, LONGEST_PREAMBLE = 12 };

/* What follows `'key':` in the header's dictionary. */
static const char *entry_of(const char *header, const char *key, const char *path)
{
    const char *at = strstr(header, key);
    if (!at || !(at = strchr(at, ':')))
        die(EXIT_USAGE, "%s is damaged: its header has no '%s'", path, key);
    return at + strspn(at, ": '\"(");
}

static clconvrt_tensor shape_in(const char *header, const char *path)
{
    clconvrt_tensor shape = {0};
    for (const char *at = entry_of(header, "shape", path); *at != ')';) {
        char *end;
        int64_t extent = strtoll(at, &end, 10);
        if (end == at || shape.rank == CLCONVRT_MAX_RANK)
            die(EXIT_USAGE, "%s is damaged: its shape is not a list of up to %d numbers", path,
                CLCONVRT_MAX_RANK);
        shape.dims[shape.rank++] = extent;
        /* Python 2 wrote long integers with an L. */
        at = end + strspn(end, "L, ");
    }
    return shape;
}

static void require_shape(const struct input_file *file, const clconvrt_tensor *tensor)
{
    if (file->shape.rank == tensor->rank &&
        !memcmp(file->shape.dims, tensor->dims, (size_t)tensor->rank * sizeof *tensor->dims))
        return;
    char wanted[CLCONVRT_MAX_RANK * sizeof "4294967295, "] = "";
    for (int d = 0; d < tensor->rank; d++) {
        size_t used = strlen(wanted);
        snprintf(wanted + used, sizeof wanted - used, "%s%" PRId64, d ? ", " : "", tensor->dims[d]);
    }
    const char *shape = entry_of(file->header, "shape", file->path);
    die(EXIT_USAGE, "%s has shape (%.*s), but input '%s' has shape (%s)", file->path,
        (int)strcspn(shape, ")"), shape, tensor->name, wanted);
}

/* Puts the elements in row-major order, with their low bytes first. */
static void *normalise(const char *stored, const clconvrt_tensor *tensor, bool column_major, bool big_endian)
{
    size_t bytes = clconvrt_tensor_bytes(tensor);
    size_t width = clconvrt_type_bytes(tensor->type);
    char *values = allocate(bytes, 1);
    if (!column_major && !big_endian)
        return memcpy(values, stored, bytes);
    for (size_t element = 0; element < bytes / width; element++) {
        size_t from = column_major ? 0 : element;
        size_t rest = element;
        for (int d = tensor->rank - 1; column_major && d >= 0; d--) {
            size_t extent = (size_t)tensor->dims[d];
            from = from * extent + rest % extent;
            rest /= extent;
        }
        for (size_t i = 0; i < width; i++)
            values[element * width + i] = stored[from * width + (big_endian ? width - 1 - i : i)];
    }
    return values;
}

struct input_file read_input_file(const char *path)
{
    struct bytes file = read_file(path);
    const char *bytes = file.data;
    if (file.size < LONGEST_PREAMBLE || memcmp(bytes, NPY_MAGIC, VERSION_AT) != 0)
        die(EXIT_USAGE, "%s is not a .npy file, and only clconvc run takes pictures and .pb tensors", path);
    uint32_t length = 0;
    size_t header_at = LENGTH_AT + (bytes[VERSION_AT] == 1 ? sizeof(uint16_t) : sizeof(uint32_t));
    memcpy(&length, bytes + LENGTH_AT, header_at - LENGTH_AT);
    if (length > file.size - header_at)
        die(EXIT_USAGE, "%s is truncated: it ends within its header", path);
    char *header = memcpy(allocate((size_t)length + 1, 1), bytes + header_at, length);
    return (struct input_file){path, file, header, header_at + length, shape_in(header, path)};
}

void free_input_file(struct input_file file)
{
    free(file.header);
    free(file.contents.data);
}

void *values_in(const struct input_file *file, const clconvrt_tensor *tensor)
{
    const char *path = file->path;
    const char *header = file->header;
    const char *type = entry_of(header, "descr", path);
    size_t type_length = strcspn(type, "'\"");
    const char *wanted = npy_type_code(tensor->type);
    if (type_length != strlen(wanted) || strncmp(type + 1, wanted + 1, type_length - 1) != 0)
        die(EXIT_USAGE, "%s holds elements of type '%.*s', but input '%s' is %s ('%s')", path,
            (int)type_length, type, tensor->name, clconvrt_type_name(tensor->type), wanted);
    require_shape(file, tensor);
    size_t size = file->contents.size - file->elements_at;
    if (size != clconvrt_tensor_bytes(tensor))
        die(EXIT_USAGE, "%s is %s: it has %zu bytes of elements, and should have %zu", path,
            size < clconvrt_tensor_bytes(tensor) ? "truncated" : "damaged", size,
            clconvrt_tensor_bytes(tensor));
    return normalise((const char *)file->contents.data + file->elements_at, tensor,
                     *entry_of(header, "fortran_order", path) == 'T', *type == '>');
}

void *made_up_values(const clconvrt_tensor *tensor)
{
    enum { HALF_QUARTER = 0x3400 };
    size_t width = clconvrt_type_bytes(tensor->type);
    size_t count = clconvrt_tensor_bytes(tensor) / width;
    void *values = allocate(count, width);
    for (size_t i = 0; i < count; i++) {
        uint8_t noise = (uint8_t)((uint32_t)i * 0x9E3779B1U >> 24);
        switch (tensor->type) {
        case CLCONVRT_F64: ((double *)values)[i] = noise / 128.0 - 1; break;
        case CLCONVRT_F32: ((float *)values)[i] = (float)noise / 128 - 1; break;
        case CLCONVRT_F16: ((uint16_t *)values)[i] = HALF_QUARTER | noise; break;
        case CLCONVRT_BOOL: ((uint8_t *)values)[i] = noise & 1; break;
        default: ((uint8_t *)values)[i * width] = noise;
        }
    }
    return values;
}
