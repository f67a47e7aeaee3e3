/* Files that end up where a model or a tensor was meant to be. */
#include "cli/common.h"

#include <string.h>
#include <strings.h>

#define LFS_POINTER "a Git LFS pointer, not the file that it stands for: fetch that with 'git lfs pull'"
#define WEB_PAGE "an HTML page, not the file that it shows: download it again by its raw or download link"

static const struct {
    const char *start; /* in any case */
    const char *what;
} stand_ins[] = {
    {"version https://git-lfs.", LFS_POINTER},
    {"<!doctype html", WEB_PAGE},
    {"<html", WEB_PAGE},
    {"<?xml", "an XML page, such as a server sends when a download fails"},
    {"PK\3\4", "a zip archive, as .npz, .pt and .keras files are: unpack it, or export from it"},
    {"\x1F\x8B\x08", "a gzip archive: unpack it"},
    {"\x89HDF", "an HDF5 file, as Keras saves: export it as ONNX or TFLite"},
};

static bool starts_with(struct bytes file, size_t at, const char *start)
{
    return file.size - at >= strlen(start) &&
           !strncasecmp((const char *)file.data + at, start, strlen(start));
}

void refuse_stand_in(const char *path, struct bytes file)
{
    const char *text = file.data;
    size_t at = starts_with(file, 0, BYTE_ORDER_MARK) ? strlen(BYTE_ORDER_MARK) : 0;
    while (at < file.size && text[at] && strchr(" \t\r\n", text[at]))
        at++;
    for (size_t i = 0; i < sizeof stand_ins / sizeof *stand_ins; i++)
        if (starts_with(file, at, stand_ins[i].start))
            die(EXIT_USAGE, "%s is %s", path, stand_ins[i].what);
}
