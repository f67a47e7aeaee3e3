#include "lib/import/tflite/flatbuffer.h"

/* Any number of tables may point to one list, so a small file can stand for a vast one. */
enum { MAX_REREADS = 16, FREE_BYTES = 64 << 20 };

void fail_damaged(const struct flat_file *file)
{
    fail(file->cx, FAULT_INPUT, "%s is truncated or damaged", file->source->name);
}

const void *flat_bytes(const struct flat_file *file, int64_t position, int64_t size)
{
    if (position < 0 || size < 0 || position > (int64_t)file->source->size - size)
        fail_damaged(file);
    return (const char *)file->source->bytes + position;
}

const void *flat_take(const struct flat_file *file, int64_t position, int64_t size)
{
    const void *bytes = flat_bytes(file, position, size);
    *file->taken += size;
    if (*file->taken > MAX_REREADS * (int64_t)file->source->size + FREE_BYTES)
        fail(file->cx, FAULT_UNSUPPORTED,
             "with what it shares written out, %s is over the limit of %d times its size", file->source->name,
             MAX_REREADS);
    return bytes;
}

static union number number_at(const struct flat_file *file, int64_t position, enum scalar type)
{
    return load_number(type, flat_bytes(file, position, scalar_bytes(type)), 0);
}

static int64_t short_at(const struct flat_file *file, int64_t position)
{
    return number_at(file, position, TYPE_I16).i & UINT16_MAX;
}

/* A reference counts forwards from where it stands. */
static int64_t follow(const struct flat_file *file, int64_t position)
{
    return position + number_at(file, position, TYPE_U32).i;
}

struct flat_table flat_root(const struct flat_file *file)
{
    return (struct flat_table){file, follow(file, 0)};
}

/* A table starts with the distance back to its index: two sizes, then each field's offset. 0 if absent. */
static int64_t field_position(struct flat_table table, int field)
{
    if (!table.position)
        return 0;
    int64_t index = table.position - number_at(table.file, table.position, TYPE_I32).i;
    int64_t entry = 4 + 2 * (int64_t)field;
    int64_t offset = entry < short_at(table.file, index) ? short_at(table.file, index + entry) : 0;
    return offset ? table.position + offset : 0;
}

int64_t flat_integer(struct flat_table table, int field, enum scalar type, int64_t fallback)
{
    int64_t position = field_position(table, field);
    return position ? number_at(table.file, position, type).i : fallback;
}

float flat_float(struct flat_table table, int field)
{
    int64_t position = field_position(table, field);
    return position ? (float)number_at(table.file, position, TYPE_F32).f : 0;
}

struct flat_table flat_child(struct flat_table table, int field)
{
    int64_t position = field_position(table, field);
    return (struct flat_table){table.file, position ? follow(table.file, position) : 0};
}

struct flat_vector flat_list(struct flat_table table, int field, int item_bytes)
{
    int64_t position = flat_child(table, field).position;
    int64_t count = position ? number_at(table.file, position, TYPE_I32).i : 0;
    flat_bytes(table.file, position + 4, count * item_bytes);
    return (struct flat_vector){table.file, position + 4, (int)count};
}

const char *flat_string(struct flat_table table, int field)
{
    struct flat_vector text = flat_list(table, field, 1);
    return format(table.file->cx, "%.*s", text.count,
                  (const char *)flat_take(table.file, text.position, text.count));
}

struct shape flat_integers(struct flat_table table, int field, enum scalar type)
{
    struct flat_vector list = flat_list(table, field, scalar_bytes(type));
    const void *items = flat_take(table.file, list.position, (int64_t)list.count * scalar_bytes(type));
    struct shape values = {NEW_ARRAY(table.file->cx, int64_t, list.count), list.count};
    for (int i = 0; i < list.count; i++)
        values.at[i] = load_number(type, items, i).i;
    return values;
}

struct flat_table flat_item(struct flat_vector tables, int64_t index)
{
    if (index < 0 || index >= tables.count)
        fail_damaged(tables.file);
    return (struct flat_table){tables.file, follow(tables.file, tables.position + 4 * index)};
}
