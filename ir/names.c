#include "ir/names.h"

#include "ir/lex.h"
#include "ir/text.h"

#include <inttypes.h>

struct names new_names(struct context *cx)
{
    return (struct names){cx, {cx}, {cx, .by_text = true}, {cx, .by_text = true}};
}

const char *give_name(struct names *names, const void *key, const char *wish)
{
    const char *base = identifier_from(names->cx, wish);
    const char *name = base;
    /* The cut leaves room for the suffix, so that a name is its own wish when printed text is read again. */
    while (table_get(&names->taken, name) || is_keyword(name))
        name = format(names->cx, "%.20s_%" PRId64, base, table_add(&names->suffixes, base, 1) + 1);
    table_put(&names->taken, name, key);
    table_put(&names->of_key, key, name);
    PUSH(names->cx, names->in_scope, key);
    return name;
}

const char *name_of(const struct names *names, const void *key)
{
    return table_get(&names->of_key, key);
}

int open_scope(const struct names *names)
{
    return names->in_scope.count;
}

void close_scope(struct names *names, int scope)
{
    while (names->in_scope.count > scope) {
        const void *key = names->in_scope.at[--names->in_scope.count];
        table_put(&names->taken, name_of(names, key), NULL);
        table_put(&names->of_key, key, NULL);
    }
}
