/* Refusals of a model as a whole: it is too large, or has operators that are not supported. */
#include "lib/import/import.h"

void require_model_size(struct context *cx, const struct model_source *source, int64_t nodes, int64_t inputs,
                        int64_t outputs)
{
    if (max64(nodes, max64(inputs, outputs)) > MAX_OPERATIONS)
        fail(cx, FAULT_UNSUPPORTED, "%s is over the limit of %d %s", source->text.name, MAX_OPERATIONS,
             nodes > MAX_OPERATIONS ? "nodes" : "inputs or outputs");
}

void note_missing(struct missing_operators *missing, const char *kind, const char *node_name)
{
    if (table_visit(&missing->seen, kind))
        text_printf(&missing->text, "%s%.60s (node '%.60s')", missing->text.size ? ", " : "", kind,
                    node_name);
}

void require_none_missing(const struct missing_operators *missing, const struct model_source *source)
{
    if (missing->text.size)
        fail(missing->text.cx, FAULT_UNSUPPORTED, "%s uses operators that are not supported: %s",
             source->text.name, missing->text.bytes);
}
