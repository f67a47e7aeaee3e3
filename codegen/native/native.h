/* Kernel IR to machine code. Kernels are kept as LLVM's bitcode, and compiled when their code is asked for.
 */
#ifndef CODEGEN_NATIVE_NATIVE_H
#define CODEGEN_NATIVE_NATIVE_H

#include "codegen/native/backend.h"

/* `cache_folder` may be NULL. */
struct kernel_writer *new_native_writer(struct context *cx, const struct backend *backend,
                                        const struct processor *processor, const char *cache_folder);

/* Of all that such a writer has been given. */
const char *native_assembly_of(struct kernel_writer *writer);

struct object_file {
    struct text bytes;
    int64_t arena_bytes; /* with room to align it */
    int64_t stack_bytes;
};

/* `plan` is the module's, and its code is not used. The only global symbol is `function`. */
struct object_file native_object_of(const struct module *module, const void *plan, const char *function);

#endif
