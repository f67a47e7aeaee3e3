/* What the LLVM module does for native code. */
#ifndef CODEGEN_NATIVE_BACKEND_H
#define CODEGEN_NATIVE_BACKEND_H

#include "codegen/native/processor.h"
#include "ir/kernel.h"

#define BACKEND_SYMBOL "clconv_backend"
/* Every unit calls its function so, whatever name it is linked under. Thus equal kernels have equal bitcode.
 */
#define UNIT_ENTRY "entry"

/* One function, which is compiled by itself. */
struct unit {
    const char *name;
    struct text bitcode;
    struct text code;    /* an ELF object, or assembly; empty until it is compiled */
    int64_t stack_bytes; /* of all its frames */
};

struct units {
    LIST_OF(struct unit *);
};

/* The function that runs a whole plan in an object. */
struct runner {
    const void *plan;
    struct dispatches launches; /* for the names of their functions */
};

/* The runner's name for the plan's constants. */
#define RUNNER_CONSTANTS "constants"
enum { RUN_DONE = 0, RUN_NULL_POINTER = 2, RUN_WRONG_CPU = 3 };

struct backend {
    /* These two give bitcode. A kernel becomes a clconv_task on the addresses of its `kernel_buffers`. */
    struct text (*translate_kernel)(struct context *cx, const struct processor *processor,
                                    const struct kernel *kernel);
    struct text (*translate_runner)(struct context *cx, const struct processor *processor,
                                    const struct runner *runner);
    /* On all cores. */
    void (*compile)(struct context *cx, const struct processor *processor, struct units units,
                    bool as_assembly);
    const char *version; /* of all that decides what a unit compiles to */
};

#endif
