#include "lib/driver/records.h"

#include <string.h>

enum { MOST_WARNINGS = 10, MOST_EXTENTS = 4096 };

json_t *parse_tuning(struct context *cx, const void *bytes, size_t size, const char **fault)
{
    static const char byte_order_mark[] = "\xEF\xBB\xBF";
    size_t skipped = size >= 3 && !memcmp(bytes, byte_order_mark, 3) ? 3 : 0;
    json_error_t error = {0};
    /* A writer creates the file in order to lock it, so an empty one is sound. */
    json_t *root = size == skipped ? json_pack("{s:i, s:[]}", "clconv_tuning", TUNING_VERSION, "records")
                                   : json_loadb((const char *)bytes + skipped, size - skipped, 0, &error);
    /* Jansson gives no text for some of the allocations that fail. */
    if (!root && (!*error.text || json_error_code(&error) == json_error_out_of_memory))
        fail(cx, FAULT_MEMORY, "out of memory while reading a tuning file");
    if (!root) {
        *fault = format(cx, "is not JSON in UTF-8: line %d: %s", error.line, error.text);
        return NULL;
    }
    json_int_t version = json_integer_value(json_object_get(root, "clconv_tuning"));
    if (version == TUNING_VERSION && json_is_array(json_object_get(root, "records")))
        return root;
    json_decref(root);
    *fault = version > TUNING_VERSION
                 ? format(cx, "has version %" JSON_INTEGER_FORMAT ", and this release reads version %d",
                          version, TUNING_VERSION)
                 : "is not a tuning file: it needs \"clconv_tuning\": 1 and a list of \"records\"";
    return NULL;
}

static bool read_shape(struct context *cx, const json_t *list, struct shape *shape)
{
    size_t count = json_array_size(list);
    for (size_t i = 0; i < count && count <= MOST_EXTENTS; i++)
        if (json_integer_value(json_array_get(list, i)) > 0)
            PUSH(cx, *shape, json_integer_value(json_array_get(list, i)));
    return count && (size_t)shape->count == count;
}

const char *read_record(struct context *cx, const json_t *json, struct record *record)
{
    *record = (struct record){0};
    const struct {
        const char *name;
        const char **value;
    } strings[] = {{"key", &record->key},       {"target", &record->target},
                   {"device", &record->device}, {"driver", &record->driver},
                   {"kind", &record->kind},     {"family", &record->family},
                   {"choice", &record->choice}, {"default", &record->default_choice}};
    for (int i = 0; i < COUNT_OF(strings); i++) {
        *strings[i].value = json_string_value(json_object_get(json, strings[i].name));
        if (!*strings[i].value)
            return format(cx, "it has no text for \"%s\"", strings[i].name);
    }
    record->speedup = json_number_value(json_object_get(json, "speedup"));
    if (record->speedup < 1)
        return "its \"speedup\" is not a number of at least 1";
    return read_shape(cx, json_object_get(json, "shape"), &record->shape)
               ? NULL
               : "its \"shape\" is not a list of positive integers";
}

json_t *record_json(const struct record *record)
{
    json_t *shape = json_array();
    for (int i = 0; i < record->shape.count; i++)
        if (json_array_append_new(shape, json_integer(record->shape.at[i]))) {
            json_decref(shape);
            return NULL;
        }
    return json_pack("{s:s, s:s, s:s, s:s, s:f, s:o, s:s, s:s, s:s, s:s}", "key", record->key, "kind",
                     record->kind, "choice", record->choice, "default", record->default_choice, "speedup",
                     record->speedup, "shape", shape, "family", record->family, "target", record->target,
                     "device", record->device, "driver", record->driver);
}

const char *identity_of(struct context *cx, const struct record *record)
{
    return format(cx, "%s\n%s\n%s\n%s", record->target, record->device, record->driver, record->key);
}

bool is_better(const struct record *a, const struct record *b)
{
    if (a->speedup != b->speedup)
        return a->speedup > b->speedup;
    int order = strcmp(a->choice, b->choice);
    return (order ? order : strcmp(a->default_choice, b->default_choice)) < 0;
}

static struct record *copy_record(struct context *cx, const struct record *record)
{
    struct record *copy = arena_copy(cx, record, 1, sizeof *record);
    const char **strings[] = {&copy->key,  &copy->target, &copy->device, &copy->driver,
                              &copy->kind, &copy->family, &copy->choice, &copy->default_choice};
    for (int i = 0; i < COUNT_OF(strings); i++)
        *strings[i] = *strings[i] ? format(cx, "%s", *strings[i]) : NULL;
    return copy;
}

struct loading {
    clconv_compiler *compiler;
    const char *file_name;
    json_t *root;
};

static void load_each(struct context *cx, void *argument)
{
    const struct loading *loading = argument;
    const json_t *list = json_object_get(loading->root, "records");
    size_t damaged = 0;
    for (size_t i = 0; i < json_array_size(list); i++) {
        struct record record;
        const char *fault = read_record(cx, json_array_get(list, i), &record);
        if (fault && ++damaged <= MOST_WARNINGS)
            warn(loading->compiler,
                 format(cx, "%s: record %zu is damaged, so the default stands in for it: %s",
                        loading->file_name, i + 1, fault));
        if (fault)
            record = (struct record){record.key};
        if (record.key)
            PUSH(cx, loading->compiler->records, copy_record(cx, &record));
    }
    if (damaged > MOST_WARNINGS)
        warn(loading->compiler,
             format(cx, "%s: %zu more records are damaged", loading->file_name, damaged - MOST_WARNINGS));
}

void load_records(clconv_compiler *compiler, const char *file_name, const void *bytes, size_t size)
{
    struct context *cx = &compiler->cx;
    const char *cause;
    struct loading loading = {compiler, file_name, parse_tuning(cx, bytes, size, &cause)};
    if (!loading.root) {
        warn(compiler, format(cx, "%s %s; the default schedules stand in for it", file_name, cause));
        return;
    }
    enum fault fault = context_run(cx, load_each, &loading);
    json_decref(loading.root);
    if (fault)
        fail_again(cx);
}

static void add_tuning(clconv_compiler *compiler, void *argument)
{
    const struct source *file = argument;
    if (has_compiled(compiler) || compiler->plan)
        fail(&compiler->cx, FAULT_INPUT, "%s cannot be used: the schedules of %s are already fixed",
             file->name, compiler->source.text.name);
    load_records(compiler, file->name, file->bytes, file->size);
}

clconvrt_status clconv_add_tuning(clconv_compiler *compiler, const char *file_name, const void *bytes,
                                  size_t size, clconvrt_error *error)
{
    return compiler_run(compiler, add_tuning, &(struct source){file_name, bytes, size}, error);
}
