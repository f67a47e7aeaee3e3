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

#endif
