#include "tests/support/harness.h"

#include "lib/driver/compiler.h"

#include <string.h>

struct overruling {
    struct decisions decisions;
    const char *kind;
    int rank;
};

static struct answer decide(struct decisions *self, struct context *cx, const struct decision *decision)
{
    (void)cx;
    const struct overruling *o = (const struct overruling *)self;
    return (struct answer){strcmp(decision->kind, o->kind) != 0 ? 0
                                                                : (int)min64(o->rank, decision->count - 1)};
}

void overrule_model(clconv_compiler *compiler, const char *kind, int rank)
{
    struct overruling *o = NEW(&compiler->cx, struct overruling);
    *o = (struct overruling){{decide, rank + 1}, kind, rank};
    compiler->options.decisions = &o->decisions;
}
