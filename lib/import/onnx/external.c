/* Weights that lie in a file beside the model. A model is not trusted, so it reaches nothing outside its
 * folder by any path, nor by a link unless the caller allows that. */
#include "lib/import/onnx/onnx.h"

#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

static const char *entry_of(const Onnx__TensorProto *tensor, const char *key)
{
    for (size_t i = 0; i < tensor->n_external_data; i++)
        if (tensor->external_data[i]->key && !strcmp(tensor->external_data[i]->key, key))
            return tensor->external_data[i]->value;
    return NULL;
}

static int64_t number_entry(struct context *cx, const Onnx__TensorProto *tensor, const char *name,
                            const char *key, int64_t fallback)
{
    const char *text = entry_of(tensor, key);
    if (!text)
        return fallback;
    char *end;
    int64_t value = strtoll(text, &end, 10);
    if (end == text || *end || value < 0)
        fail(cx, FAULT_INPUT, "the external data of tensor '%s' has the %s '%.40s'", name, key, text);
    return value;
}

static const char *resolve_location(struct context *cx, const struct model_source *source,
                                    const char *location, const char *name)
{
    const char *model_path = source->text.name;
    const char *slash = strrchr(model_path, '/');
    const char *folder = format(cx, "%.*s./", slash ? (int)(slash + 1 - model_path) : 0, model_path);
    char *real_folder = arena_alloc(cx, PATH_MAX, 1);
    char *real_file = arena_alloc(cx, PATH_MAX, 1);
    if (*location == '/' || strstr(format(cx, "/%s/", location), "/../"))
        fail(cx, FAULT_INPUT, "tensor '%s' is stored in '%.300s', which is outside the model's folder", name,
             location);
    if (!realpath(folder, real_folder) || !realpath(format(cx, "%s%s", folder, location), real_file))
        fail(cx, FAULT_INPUT, "cannot open '%.300s', which holds tensor '%s' and belongs beside %s: %s",
             location, name, model_path, strerror(errno));
    size_t length = strlen(real_folder);
    bool inside = !strncmp(real_file, real_folder, length) && (length == 1 || real_file[length] == '/');
    if (!inside && !source->follows_links)
        fail(cx, FAULT_INPUT,
             "tensor '%s' is stored in '%.300s', and a link leads from there to outside the model's folder: "
             "if you trust it, as in a Hugging Face cache, pass --follow-links",
             name, location);
    return real_file;
}

/* A pointer is long enough to pass for a small tensor. */
static bool is_lfs_pointer(const char *path)
{
    static const char mark[] = "version https://git-lfs.";
    char start[sizeof mark] = "";
    FILE *file = fopen(path, "rbe");
    bool is_pointer = file && fgets(start, sizeof start, file) && !strcmp(start, mark);
    if (file)
        fclose(file);
    return is_pointer;
}

const void *read_external_data(struct context *cx, const struct model_source *source,
                               const Onnx__TensorProto *tensor, const struct var *array)
{
    const char *location = entry_of(tensor, "location");
    if (!location || !*location)
        fail(cx, FAULT_INPUT, "tensor '%s' is stored in another file, but names none", array->name);
    int64_t bytes = array_bytes(array);
    int64_t offset = number_entry(cx, tensor, array->name, "offset", 0);
    int64_t length = number_entry(cx, tensor, array->name, "length", bytes);
    if (length != bytes)
        fail(cx, FAULT_INPUT,
             "tensor '%s' is %s, which is %" PRId64 " bytes, but its external data is %" PRId64, array->name,
             array_text(cx, array), bytes, length);
    const char *path = resolve_location(cx, source, location, array->name);
    struct stat status;
    if (stat(path, &status) || !S_ISREG(status.st_mode))
        fail(cx, FAULT_INPUT, "'%.300s', which holds tensor '%s', is not a regular file", location,
             array->name);
    if (is_lfs_pointer(path))
        fail(cx, FAULT_INPUT, "'%.300s', which holds tensor '%s', is a Git LFS pointer: run 'git lfs pull'",
             location, array->name);
    if (offset > status.st_size - bytes)
        fail(cx, FAULT_INPUT, "'%.300s' is truncated: tensor '%s' is %" PRId64 " bytes from offset %" PRId64,
             location, array->name, bytes, offset);
    void *data = arena_alloc(cx, (size_t)bytes, 1);
    FILE *file = fopen(path, "rbe");
    bool complete = file && !fseeko(file, offset, SEEK_SET) && fread(data, (size_t)bytes, 1, file);
    int cause = errno;
    if (file)
        fclose(file);
    if (!complete)
        fail(cx, FAULT_INPUT, "cannot read tensor '%s' from '%.300s': %s", array->name, location,
             strerror(cause));
    return data;
}
