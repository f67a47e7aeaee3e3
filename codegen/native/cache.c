/* An entry's name is a hash of the bitcode, which names its processor. Its checksum starts from a second such
 * hash, so an entry under the wrong name counts as damaged. */
#include "codegen/native/cache.h"

#include "runtime/file.h"
#include "runtime/plan_format.h"

#include <inttypes.h>
#include <stdlib.h>

enum { NAME_SEED = 1, CHECKSUM_SEED = 2 };

/* The object follows. */
struct entry {
    uint64_t checksum;
    int64_t stack_bytes;
};

static uint64_t hash_key(uint64_t seed, const struct unit_cache *cache, const struct unit *unit)
{
    return plan_hash(plan_hash(seed, cache->version, strlen(cache->version)), unit->bitcode.bytes,
                     unit->bitcode.size);
}

static const char *path_of(const struct unit_cache *cache, const struct unit *unit)
{
    return format(cache->cx, "%s/%016" PRIx64 ".native", cache->folder, hash_key(NAME_SEED, cache, unit));
}

static uint64_t checksum_of(const struct unit_cache *cache, const struct unit *unit, const char *entry,
                            size_t size)
{
    return plan_hash(hash_key(CHECKSUM_SEED, cache, unit) + size, entry + sizeof(uint64_t),
                     size - sizeof(uint64_t));
}

struct fetched {
    struct unit *unit;
    struct entry *entry;
    size_t size;
};

static void take_entry(struct context *cx, void *argument)
{
    const struct fetched *f = argument;
    f->unit->stack_bytes = f->entry->stack_bytes;
    f->unit->code = (struct text){cx};
    text_append(&f->unit->code, f->entry + 1, f->size - sizeof *f->entry);
}

bool fetch_unit(const struct unit_cache *cache, struct unit *unit)
{
    struct fetched f = {unit};
    f.entry = cache->folder ? read_regular_file(path_of(cache, unit), &f.size) : NULL;
    bool is_sound = f.entry && f.size > sizeof *f.entry &&
                    f.entry->checksum == checksum_of(cache, unit, (const char *)f.entry, f.size);
    enum fault fault = is_sound ? context_run(cache->cx, take_entry, &f) : FAULT_NONE;
    free(f.entry);
    if (fault)
        fail_again(cache->cx);
    return is_sound;
}

void keep_unit(const struct unit_cache *cache, const struct unit *unit)
{
    if (!cache->folder)
        return;
    size_t size = sizeof(struct entry) + unit->code.size;
    struct entry *entry = arena_alloc(cache->cx, size, 1);
    entry->stack_bytes = unit->stack_bytes;
    memcpy(entry + 1, unit->code.bytes, unit->code.size);
    entry->checksum = checksum_of(cache, unit, (const char *)entry, size);
    replace_file(path_of(cache, unit), entry, size);
}
