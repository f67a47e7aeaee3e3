#ifndef LIB_STRUCT_SIZE_H
#define LIB_STRUCT_SIZE_H

#include "ir/context.h"

/* For a public struct that opens with its `struct_size`, and has `known` bytes in this release. A caller
 * built against a later one has longer structs. They will do while what is new is left at 0. */
static inline void require_struct_size(struct context *cx, const void *given, size_t known, const char *type)
{
    size_t size = given ? *(const size_t *)given : 0;
    if (size < known || size % _Alignof(size_t))
        fail(cx, FAULT_INPUT, "struct_size is %zu; set it to sizeof(%s)", size, type);
    for (size_t i = known; i < size; i++)
        if (((const char *)given)[i])
            fail(cx, FAULT_UNSUPPORTED, "a %s sets members that this release does not have", type);
}

#endif
