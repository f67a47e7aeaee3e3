/* Keeps compiled units in a folder, one to a file. What cannot be read or written is compiled again. */
#ifndef CODEGEN_NATIVE_CACHE_H
#define CODEGEN_NATIVE_CACHE_H

#include "codegen/native/backend.h"

struct unit_cache {
    struct context *cx;
    const char *folder; /* NULL keeps nothing */
    const char *version;
};

bool fetch_unit(const struct unit_cache *cache, struct unit *unit);
void keep_unit(const struct unit_cache *cache, const struct unit *unit);

#endif
