#ifndef CODEGEN_PLAN_PLAN_WRITER_H
#define CODEGEN_PLAN_PLAN_WRITER_H

#include "ir/kernel.h"

struct plan_contents {
    const struct module *module;
    struct written_code code;
    const char *target;
    int64_t macs;
};

/* A plan in the arena, whose constants are still to be filled in. */
struct plan_draft {
    char *bytes;
    size_t size;
    char *constants; /* each goes at its offset in the module */
};

struct plan_draft draft_plan(struct context *cx, const struct plan_contents *contents);
/* Adds the checksum, once the constants are in place. */
void seal_plan(struct plan_draft draft);

#endif
