/* Distinct identifiers for variables and shared expressions, in nested scopes. */
#ifndef IR_NAMES_H
#define IR_NAMES_H

#include "ir/table.h"

struct names {
    struct context *cx;
    struct table of_key;
    struct table taken;
    struct table suffixes;
    struct {
        LIST_OF(const void *);
    } in_scope;
};

struct names new_names(struct context *cx);
/* Gives `key` an identifier like `wish` that is neither in scope nor a word of the language. */
const char *give_name(struct names *names, const void *key, const char *wish);
/* NULL if `key` is not in scope. */
const char *name_of(const struct names *names, const void *key);

int open_scope(const struct names *names);
void close_scope(struct names *names, int scope);

#endif
