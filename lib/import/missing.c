/* One message for all the operators of a model that are not supported. */
#include "lib/import/import.h"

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
