/* A reader of FlatBuffers that checks every access against the end of the file, and fails on a bad one. */
#ifndef LIB_IMPORT_TFLITE_FLATBUFFER_H
#define LIB_IMPORT_TFLITE_FLATBUFFER_H

#include "ir/source.h"

struct flat_file {
    struct context *cx;
    const struct source *source;
    int64_t *taken; /* bytes so far, by flat_take */
};

/* One at position 0 is absent, and all its fields have their defaults. */
struct flat_table {
    const struct flat_file *file;
    int64_t position;
};

struct flat_vector {
    const struct flat_file *file;
    int64_t position; /* of the first item */
    int count;
};

_Noreturn void fail_damaged(const struct flat_file *file);
const void *flat_bytes(const struct flat_file *file, int64_t position, int64_t size);
/* The same, for bytes that will be copied. They count towards a limit. */
const void *flat_take(const struct flat_file *file, int64_t position, int64_t size);
struct flat_table flat_root(const struct flat_file *file);

/* `field` is the position in the schema. */
int64_t flat_integer(struct flat_table table, int field, enum scalar type, int64_t fallback);
float flat_float(struct flat_table table, int field);
struct flat_table flat_child(struct flat_table table, int field);
/* Empty if absent. Tables are items of 4 bytes. */
struct flat_vector flat_list(struct flat_table table, int field, int item_bytes);
const char *flat_string(struct flat_table table, int field);
struct shape flat_integers(struct flat_table table, int field, enum scalar type);

struct flat_table flat_item(struct flat_vector tables, int64_t index);

#endif
