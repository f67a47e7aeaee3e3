/* Hash tables in the arena. They cannot be iterated, so addresses never decide the order of output. */
#ifndef IR_TABLE_H
#define IR_TABLE_H

#include "ir/context.h"

struct table_slot {
    const void *key;
    union {
        void *pointer;
        int64_t number;
    };
};

/* Start from `{cx}` for keys compared by address, or `{cx, .by_text = true}` for string keys. */
struct table {
    struct context *cx;
    bool by_text;
    struct table_slot *slots;
    size_t count;
    size_t capacity;
};

/* NULL or 0 for a key that was never put. */
void *table_get(const struct table *table, const void *key);
int64_t table_number(const struct table *table, const void *key);

void table_put(struct table *table, const void *key, const void *value);
/* Adds to a key's number, and returns the sum. */
int64_t table_add(struct table *table, const void *key, int64_t amount);
/* True the first time that it sees a key. */
bool table_visit(struct table *table, const void *key);

uint64_t hash_mix(uint64_t hash, uint64_t word);
uint64_t hash_text(const char *text);

#endif
