/* Tuning files: their records, how they are read, and how they are added to. */
#ifndef LIB_DRIVER_RECORDS_H
#define LIB_DRIVER_RECORDS_H

#include "lib/driver/compiler.h"

#include <jansson.h>

enum { TUNING_VERSION = 1 };

/* The winner of one decision on one device. */
struct record {
    const char *key; /* `exact`, `family` and `shape` of key.h */
    const char *family;
    struct shape shape;
    const char *kind;
    const char *target;
    const char *device;
    const char *driver;
    const char *choice;         /* NULL in a damaged record, which has only its key */
    const char *default_choice; /* if it is also the choice, nothing beat the default */
    double speedup; /* of the layers that it belongs to, with all their records, over the default */
};

/* records.c */
/* The document, for the caller to release. If the bytes are not one, NULL, with the cause in `*fault`. */
json_t *parse_tuning(struct context *cx, const void *bytes, size_t size, const char **fault);
/* Returns what is wrong with it, or NULL. The record borrows its strings from the JSON. */
const char *read_record(struct context *cx, const json_t *json, struct record *record);
/* NULL if out of memory. */
json_t *record_json(const struct record *record);
/* Adds the records of a file to `compiler->records`, with a warning for whatever cannot be used. */
void load_records(clconv_compiler *compiler, const char *file_name, const void *bytes, size_t size);
/* Records with one identity compete, and a file keeps one of them. */
const char *identity_of(struct context *cx, const struct record *record);
/* A total order, so that merging does not depend on the order of the files. */
bool is_better(const struct record *a, const struct record *b);

/* store.c */
/* Merges records into the file at `path`, which may not exist yet. Other writers wait, and readers see the
 * old file or the new. A record gives way to a better one, and so does one that `superseded` lists by
 * identity. */
void store_records(struct context *cx, const char *path, struct records records,
                   const struct table *superseded);
/* The whole file, in the arena. */
struct text read_whole_file(struct context *cx, const char *path);

#endif
