/* Adds to a tuning file that other processes may be adding to. */
#include "lib/driver/records.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

/* What a failure must let go of is kept here. */
struct store {
    const char *path;
    struct records records;
    const struct table *superseded;
    int file; /* locked */
    json_t *root;
};

static _Noreturn void fail_on(struct context *cx, const char *action, const char *path)
{
    fail(cx, FAULT_INPUT, "cannot %s %s: %s", action, path, strerror(errno));
}

static void require_memory(struct context *cx, bool succeeded)
{
    if (!succeeded)
        fail(cx, FAULT_MEMORY, "out of memory while writing the tuning file");
}

static void read_rest(struct context *cx, int file, const char *path, struct text *text)
{
    char block[16384];
    for (ssize_t got; (got = TEMP_FAILURE_RETRY(read(file, block, sizeof block)));) {
        if (got < 0)
            fail_on(cx, "read", path);
        text_append(text, block, (size_t)got);
    }
}

struct reading {
    const char *path;
    int file;
    struct text text;
};

static void read_open_file(struct context *cx, void *argument)
{
    struct reading *reading = argument;
    read_rest(cx, reading->file, reading->path, &reading->text);
}

struct text read_whole_file(struct context *cx, const char *path)
{
    struct reading reading = {path, open(path, O_RDONLY | O_CLOEXEC), {cx}};
    if (reading.file < 0)
        fail_on(cx, "read", path);
    enum fault fault = context_run(cx, read_open_file, &reading);
    close(reading.file);
    if (fault)
        fail_again(cx);
    return reading.text;
}

/* The writer that held the lock has put another file under the name, so a lock counts only if the name still
 * leads to it. Returns the file's permissions. */
static mode_t lock_file(struct context *cx, struct store *store)
{
    for (;; close(store->file)) {
        struct stat locked;
        struct stat named;
        store->file = open(store->path, O_RDWR | O_CREAT | O_CLOEXEC, 0666);
        if (store->file < 0 || fstat(store->file, &locked))
            fail_on(cx, "write", store->path);
        if (!S_ISREG(locked.st_mode))
            fail(cx, FAULT_INPUT, "cannot keep tuning records in %s: it is not a plain file", store->path);
        if (TEMP_FAILURE_RETRY(flock(store->file, LOCK_EX)))
            fail_on(cx, "lock", store->path);
        if (!stat(store->path, &named) && named.st_ino == locked.st_ino && named.st_dev == locked.st_dev)
            return locked.st_mode & ALLPERMS;
    }
}

static bool gives_way(struct context *cx, const struct store *store, const json_t *held,
                      const struct record *record)
{
    struct record old;
    if (read_record(cx, held, &old) || is_better(record, &old))
        return true;
    const struct record *known =
        store->superseded ? table_get(store->superseded, identity_of(cx, &old)) : NULL;
    return known && known->speedup == old.speedup && !strcmp(known->choice, old.choice);
}

/* Records that cannot be read stay, unless one with their identity arrives. */
static void merge_records(struct context *cx, const struct store *store)
{
    json_t *list = json_object_get(store->root, "records");
    struct table places = {cx, .by_text = true};
    for (size_t i = 0; i < json_array_size(list); i++) {
        struct record held;
        read_record(cx, json_array_get(list, i), &held);
        if (held.driver && !table_number(&places, identity_of(cx, &held)))
            table_add(&places, identity_of(cx, &held), (int64_t)i + 1);
    }
    EACH (record, record, store->records) {
        const char *identity = identity_of(cx, record);
        size_t place = (size_t)table_number(&places, identity);
        if (!place) {
            require_memory(cx, !json_array_append_new(list, record_json(record)));
            table_add(&places, identity, (int64_t)json_array_size(list));
        } else if (gives_way(cx, store, json_array_get(list, place - 1), record)) {
            require_memory(cx, !json_array_set_new(list, place - 1, record_json(record)));
        }
    }
}

static void print_json(struct text *text, const json_t *json)
{
    const size_t flags = JSON_ENCODE_ANY | JSON_REAL_PRECISION(15);
    size_t size = json_dumpb(json, NULL, 0, flags);
    char *bytes = arena_alloc(text->cx, size, 1);
    require_memory(text->cx, size && json_dumpb(json, bytes, size, flags) == size);
    text_append(text, bytes, size);
}

/* A record has a line to itself, so that files can be compared and kept under version control. */
static struct text print_document(struct context *cx, json_t *root)
{
    struct text text = {cx};
    const json_t *list = json_object_get(root, "records");
    struct text records = {cx};
    for (size_t i = 0; i < json_array_size(list); i++) {
        text_printf(&records, "%s\n", i ? "," : "");
        print_json(&records, json_array_get(list, i));
    }
    json_object_del(root, "records");
    print_json(&text, root);
    text.size -= strlen("}");
    text_printf(&text, ", \"records\": [%s\n]}\n", text_string(&records));
    return text;
}

static bool write_synced(int file, struct text text)
{
    for (size_t done = 0; done < text.size;) {
        ssize_t written = TEMP_FAILURE_RETRY(write(file, text.bytes + done, text.size - done));
        if (written < 0)
            return false;
        done += (size_t)written;
    }
    return !fsync(file);
}

static void replace_file(struct context *cx, const char *path, mode_t mode, struct text text)
{
    char destination[PATH_MAX];
    if (!realpath(path, destination))
        fail_on(cx, "write", path);
    char *temporary = format(cx, "%s.XXXXXX", destination);
    int file = mkostemp(temporary, O_CLOEXEC);
    if (file < 0)
        fail_on(cx, "write a file beside", path);
    /* Some file systems have no permissions to set. */
    (void)fchmod(file, mode);
    bool is_written = write_synced(file, text);
    if (!close(file) && is_written && !rename(temporary, destination))
        return;
    int cause = errno;
    unlink(temporary);
    errno = cause;
    fail_on(cx, "write", path);
}

static void update_file(struct context *cx, void *argument)
{
    struct store *store = argument;
    mode_t mode = lock_file(cx, store);
    struct text old = {cx};
    const char *fault;
    read_rest(cx, store->file, store->path, &old);
    store->root = parse_tuning(cx, old.bytes, old.size, &fault);
    if (!store->root)
        fail(cx, FAULT_INPUT, "%s %s; it was left as it is", store->path, fault);
    merge_records(cx, store);
    replace_file(cx, store->path, mode, print_document(cx, store->root));
}

void store_records(struct context *cx, const char *path, struct records records,
                   const struct table *superseded)
{
    struct store store = {path, records, superseded, -1};
    enum fault fault = context_run(cx, update_file, &store);
    json_decref(store.root);
    if (store.file >= 0)
        close(store.file);
    if (fault)
        fail_again(cx);
}

static void save_tuning(clconv_compiler *compiler, void *path)
{
    struct records sound = {0};
    EACH (record, record, compiler->records)
        if (record->choice)
            PUSH(&compiler->cx, sound, record);
    store_records(&compiler->cx, path, sound, NULL);
}

clconvrt_status clconv_save_tuning(clconv_compiler *compiler, const char *path, clconvrt_error *error)
{
    return compiler_run(compiler, save_tuning, (void *)path, error);
}
