#include "codegen/opencl/emitter.h"

const char *var_name(struct emitter *em, const struct var *var)
{
    const char *name = table_get(&em->names, var);
    if (name)
        return name;
    /* The prefix keeps a user's name for an axis from being a keyword or a macro. */
    if (var->kind == VAR_INDEX)
        name = format(em->cx, "i%d_%s", em->name_count++, identifier_from(em->cx, var->name));
    else
        name = format(em->cx, "%s%d", var->kind == VAR_REGISTER ? var->name : "a", em->name_count++);
    table_put(&em->names, var, name);
    return name;
}

bool is_new_helper(struct emitter *em, const char *name)
{
    return !table_number(&em->defined_helpers, name) &&
           table_visit(&em->defined_helpers, format(em->helpers.cx, "%s", name));
}
