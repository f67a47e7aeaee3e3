#include "cli/common.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static void require_within_limit(const char *path, uint64_t size)
{
    if (size > UINT64_C(1) << 32 || size > SIZE_MAX / 2)
        die(EXIT_UNSUPPORTED, "%s is over the limit of %d GiB for a file", path, sizeof(size_t) > 4 ? 4 : 2);
}

struct bytes read_file(const char *path)
{
    FILE *file = fopen(path, "rb");
    struct stat about;
    if (!file || fstat(fileno(file), &about))
        die(EXIT_USAGE, "cannot read %s: %s", path, strerror(errno));
    require_within_limit(path, (uint64_t)about.st_size);
    struct bytes bytes = {NULL, 0};
    /* A pipe has no size, so the buffer may have to grow. */
    for (size_t more = (size_t)about.st_size + BUFSIZ; !feof(file); more = bytes.size / 2) {
        bytes.data = realloc(bytes.data, bytes.size + more);
        if (!bytes.data)
            die(EXIT_UNSUPPORTED, "out of memory while reading %s", path);
        bytes.size += fread((char *)bytes.data + bytes.size, 1, more, file);
        if (ferror(file))
            die(EXIT_USAGE, "cannot read %s: %s", path, strerror(errno));
        require_within_limit(path, bytes.size);
    }
    fclose(file);
    refuse_stand_in(path, bytes);
    return bytes;
}

static bool write_and_close(FILE *file, const struct output_file *output)
{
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

/* Those of the file that is replaced, or else a new file's. */
static mode_t permissions_for(const char *path)
{
    struct stat about;
    mode_t mask = umask(0);
    umask(mask);
    return stat(path, &about) ? 0666 & ~mask : about.st_mode & 0777;
}

static FILE *open_replacement(struct replacement *replacement, const char *path)
{
    char *destination = realpath(path, NULL);
    replacement->destination = destination = destination ? destination : string_printf("%s", path);
    const char *slash = strrchr(destination, '/');
    replacement->temporary =
        string_printf("%.*s.clconv-XXXXXX", slash ? (int)(slash + 1 - destination) : 0, destination);
    int file = mkstemp(replacement->temporary);
    if (file < 0)
        return NULL;
    /* A file system without permissions, such as a memory card's, refuses this. */
    (void)fchmod(file, permissions_for(destination));
    return fdopen(file, "wb");
}

void write_files(const struct output_file *files, int count)
{
    struct replacement *replacements = allocate((size_t)count, sizeof *replacements);
    for (int i = 0; i < count; i++) {
        const char *path = files[i].path;
        FILE *file = is_special(path) ? fopen(path, "wb") : open_replacement(&replacements[i], path);
        if (!write_and_close(file, &files[i]))
            abandon(replacements, count, path);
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
