#include "ir/table.h"

#include <string.h>

uint64_t hash_mix(uint64_t hash, uint64_t word)
{
    hash = (hash ^ word) * 0x9E3779B97F4A7C15U;
    return hash ^ (hash >> 32);
}

uint64_t hash_text(const char *text)
{
    uint64_t hash = 0;
    for (; *text; text++)
        hash = hash_mix(hash, (unsigned char)*text);
    return hash;
}

static uint64_t hash_key(const struct table *table, const void *key)
{
    return table->by_text ? hash_text(key) : hash_mix(0, (uintptr_t)key);
}

/* The key's slot, or the empty one where it belongs. */
static struct table_slot *find(const struct table *table, const void *key)
{
    for (size_t i = hash_key(table, key);; i++) {
        struct table_slot *slot = &table->slots[i & (table->capacity - 1)];
        if (!slot->key || slot->key == key || (table->by_text && !strcmp(slot->key, key)))
            return slot;
    }
}

static void grow(struct table *table)
{
    struct table old = *table;
    table->capacity = old.capacity ? 4 * old.capacity : 16;
    table->slots = NEW_ARRAY(table->cx, struct table_slot, table->capacity);
    for (size_t i = 0; i < old.capacity; i++)
        if (old.slots[i].key)
            *find(table, old.slots[i].key) = old.slots[i];
}

static struct table_slot *claim(struct table *table, const void *key)
{
    if (4 * table->count >= 3 * table->capacity)
        grow(table);
    struct table_slot *slot = find(table, key);
    if (!slot->key) {
        slot->key = key;
        table->count++;
    }
    return slot;
}

void *table_get(const struct table *table, const void *key)
{
    return table->count ? find(table, key)->pointer : NULL;
}

int64_t table_number(const struct table *table, const void *key)
{
    return table->count ? find(table, key)->number : 0;
}

void table_put(struct table *table, const void *key, const void *value)
{
    claim(table, key)->pointer = (void *)value;
}

int64_t table_add(struct table *table, const void *key, int64_t amount)
{
    struct table_slot *slot = claim(table, key);
    slot->number = saturating_add(slot->number, amount);
    return slot->number;
}

bool table_visit(struct table *table, const void *key)
{
    return table_add(table, key, 1) == 1;
}
