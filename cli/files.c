#include "cli/common.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

struct bytes read_file(const char *path)
{
    FILE *file = fopen(path, "rb");
    if (!file)
        die(EXIT_USAGE, "cannot read %s: %s", path, strerror(errno));
    /* A pipe has no size, so the buffer may have to grow. */
    struct stat about;
    size_t capacity = (fstat(fileno(file), &about) ? 0 : (size_t)about.st_size) + BUFSIZ;
    struct bytes bytes = {NULL, 0};
    for (; !feof(file) && !ferror(file); capacity *= 2) {
        void *larger = realloc(bytes.data, capacity);
        if (!larger)
            die(EXIT_UNSUPPORTED, "out of memory while reading %s", path);
        bytes.data = larger;
        bytes.size += fread((char *)bytes.data + bytes.size, 1, capacity - bytes.size, file);
    }
    if (ferror(file))
        die(EXIT_USAGE, "cannot read %s: %s", path, strerror(errno));
    fclose(file);
    return bytes;
}

static bool write_parts(const char *path, const char *mode, const struct output_file *output)
{
    FILE *file = fopen(path, mode);
    if (!file)
        return false;
    for (size_t i = 0; i < sizeof output->parts / sizeof *output->parts; i++)
        if (output->parts[i].size)
            fwrite(output->parts[i].data, 1, output->parts[i].size, file);
    bool written = !ferror(file);
    return !fclose(file) && written;
}

/* A device or a pipe, such as /dev/stdout, cannot be replaced by renaming. */
static bool is_special(const char *path)
{
    struct stat about;
    return !stat(path, &about) && !S_ISREG(about.st_mode);
}

struct replacement {
    char *destination; /* what the path leads to, if it is a link */
    char *temporary;
};

static _Noreturn void abandon(const struct replacement *replacements, int count, const char *path)
{
    int cause = errno;
    for (int i = 0; i < count; i++)
        if (replacements[i].temporary)
            unlink(replacements[i].temporary);
    die(EXIT_USAGE, "cannot write %s: %s", path, strerror(cause));
}

void write_files(const struct output_file *files, int count)
{
    struct replacement *replacements = allocate((size_t)count, sizeof *replacements);
    for (int i = 0; i < count; i++) {
        struct replacement *replacement = &replacements[i];
        if (!is_special(files[i].path)) {
            replacement->destination = realpath(files[i].path, NULL);
            if (!replacement->destination)
                replacement->destination = string_printf("%s", files[i].path);
            replacement->temporary = string_printf("%s.%ld.tmp", replacement->destination, (long)getpid());
        }
        if (!(replacement->temporary ? write_parts(replacement->temporary, "wbx", &files[i])
                                     : write_parts(files[i].path, "wb", &files[i])))
            abandon(replacements, count, files[i].path);
    }
    for (int i = 0; i < count; i++)
        if (replacements[i].temporary && rename(replacements[i].temporary, replacements[i].destination))
            abandon(replacements, count, files[i].path);
    for (int i = 0; i < count; i++) {
        free(replacements[i].destination);
        free(replacements[i].temporary);
    }
    free(replacements);
}

void make_directories(const char *path)
{
    for (size_t end = 0; path[end];) {
        end += strspn(path + end, "/");
        end += strcspn(path + end, "/");
        char *folder = string_printf("%.*s", (int)end, path);
        if (mkdir(folder, 0777) && errno != EEXIST)
            die(EXIT_USAGE, "cannot create %s: %s", folder, strerror(errno));
        free(folder);
    }
}
