/* Marks the statements that `--keep-f32` names, while the source's names still stand. The mark follows a
 * statement into the layer that it is fused with, where `lower-precision` finds it. */
#include "passes/passes.h"

#include <string.h>

void pass_keep_f32(struct compilation *c)
{
    for (int i = 0; i < c->options.kept_in_f32.count; i++) {
        const char *name = c->options.kept_in_f32.at[i];
        bool found = false;
        EACH (stmt, stmt, c->module.program->body)
            EACH (var, result, stmt->results)
                if (!strcmp(result->name, name))
                    found = stmt->notes.keeps_f32 = true;
        if (!found)
            fail(c->cx, FAULT_INPUT, "there is no layer '%s' to keep in f32; `explain` lists the layers",
                 name);
    }
}
