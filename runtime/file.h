#ifndef RUNTIME_FILE_H
#define RUNTIME_FILE_H

#include <stddef.h>

/* The caller frees it. NULL, with the cause in errno, on a failure. */
void *read_regular_file(const char *path, size_t *size);
/* Creates the folders that lead to `path`, for this user alone. A reader sees the old file or the whole of
 * the new one; on a failure the old one stays. */
void replace_file(const char *path, const void *bytes, size_t size);

#endif
