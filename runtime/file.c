#include "runtime/file.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

void *read_regular_file(const char *path, size_t *size)
{
    struct stat about;
    FILE *file = fopen(path, "rbe");
    if (!file)
        return NULL;
    bool is_known = !fstat(fileno(file), &about);
    bool fits = is_known && S_ISREG(about.st_mode) && about.st_size < SSIZE_MAX;
    if (is_known)
        errno = S_ISREG(about.st_mode) ? EFBIG : S_ISDIR(about.st_mode) ? EISDIR : ESPIPE;
    void *bytes = fits ? malloc((size_t)about.st_size + 1) : NULL;
    *size = bytes ? fread(bytes, 1, (size_t)about.st_size, file) : 0;
    int cause = errno;
    if (ferror(file)) {
        free(bytes);
        bytes = NULL;
    }
    fclose(file);
    errno = cause;
    return bytes;
}

void replace_file(const char *path, const void *bytes, size_t size)
{
    char temporary[PATH_MAX];
    if (snprintf(temporary, sizeof temporary, "%s.XXXXXX", path) >= (int)sizeof temporary)
        return;
    for (char *slash = temporary; (slash = strchr(slash + 1, '/'));) {
        *slash = 0;
        mkdir(temporary, S_IRWXU);
        *slash = '/';
    }
    int file = mkostemp(temporary, O_CLOEXEC);
    if (file < 0)
        return;
    bool written = write(file, bytes, size) == (ssize_t)size;
    if (close(file) || !written || rename(temporary, path))
        unlink(temporary);
}
