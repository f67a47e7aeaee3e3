/* A FlexBuffer is read from its end, where the root's place, type and width stand. Offsets point backwards. A
 * map is a row of values and then a byte of type for each. Before it lie its length, the width of its row of
 * keys, and the offset of that row. */
#include "lib/import/tflite/flexbuffer.h"

#include <math.h>
#include <string.h>

enum { FLEX_NULL, FLEX_INT, FLEX_UINT, FLEX_FLOAT, FLEX_MAP = 9, FLEX_BOOL = 26 };

struct row {
    int64_t start;
    int64_t width;
};

static _Noreturn void refuse_options(const struct tflite_node *node)
{
    refuse_layer(node->layer, "its options are damaged, or are no FlexBuffer of a map");
}

static const uint8_t *bytes_at(const struct tflite_node *node, int64_t position, int64_t size)
{
    if (position < 0 || size > node->custom.count - position)
        refuse_options(node);
    return flat_bytes(node->custom.file, node->custom.position + position, size);
}

static uint64_t bits_at(const struct tflite_node *node, struct row row, int64_t index)
{
    uint64_t bits = 0;
    if (row.width != 1 && row.width != 2 && row.width != 4 && row.width != 8)
        refuse_options(node);
    memcpy(&bits, bytes_at(node, row.start + index * row.width, row.width), (size_t)row.width);
    return bits;
}

/* An offset or a count, neither of which can pass the buffer's size. */
static int64_t size_at(const struct tflite_node *node, struct row row, int64_t index)
{
    uint64_t size = bits_at(node, row, index);
    if (size > (uint64_t)node->custom.count)
        refuse_options(node);
    return (int64_t)size;
}

static int64_t target_of(const struct tflite_node *node, struct row row, int64_t index)
{
    return row.start + index * row.width - size_at(node, row, index);
}

static bool is_key(const struct tflite_node *node, int64_t position, const char *key)
{
    int64_t size = (int64_t)strlen(key) + 1;
    return size <= node->custom.count - position &&
           !memcmp(bytes_at(node, position, size), key, (size_t)size);
}

/* NaN for any other type. */
static double number_of(uint64_t bits, int64_t width, int type)
{
    int unused = 64 - 8 * (int)width;
    if (type == FLEX_FLOAT && width >= 4)
        return load_number(width == 4 ? TYPE_F32 : TYPE_F64, &bits, 0).f;
    if (type == FLEX_INT)
        return (double)((int64_t)(bits << unused) >> unused);
    return type == FLEX_UINT || type == FLEX_BOOL ? (double)bits : NAN;
}

double custom_option(const struct tflite_node *node, const char *key, double fallback)
{
    const uint8_t *end = bytes_at(node, node->custom.count - 2, 2);
    if (end[0] >> 2 != FLEX_MAP)
        refuse_options(node);
    struct row values = {target_of(node, (struct row){node->custom.count - 2 - end[1], end[1]}, 0),
                         1 << (end[0] & 3)};
    struct row keys = {target_of(node, values, -3), size_at(node, values, -2)};
    int64_t count = size_at(node, values, -1);
    double value = fallback;
    for (int64_t i = 0; i < count; i++) {
        int type = *bytes_at(node, values.start + count * values.width + i, 1) >> 2;
        if (type != FLEX_NULL && is_key(node, target_of(node, keys, i), key))
            value = number_of(bits_at(node, values, i), values.width, type);
    }
    if (isnan(value))
        refuse_layer(node->layer, "its option '%s' is missing, or is no number", key);
    return value;
}
