/* A plan as C: its bytes, and typed functions over the runtime. */
#ifndef CODEGEN_C_C_WRITER_H
#define CODEGEN_C_C_WRITER_H

#include "ir/text.h"

struct c_files {
    const char *header;
    const char *source;
};

/* `plan` is a sound plan. `name` is that of the two files, without a folder or an extension. */
struct c_files write_c_files(struct context *cx, const char *name, const void *plan);

/* What a model in an object needs of its caller. */
struct object_needs {
    int64_t arena_bytes;
    int64_t stack_bytes;
};

/* The name of the function that runs it, and its header. The plan has one size. */
const char *object_function(struct context *cx, const char *name);
const char *write_object_header(struct context *cx, const char *name, const void *plan,
                                struct object_needs needs);

#endif
