#include "codegen/plan/joined_plan.h"

#include "ir/text.h"
#include "runtime/plan_format.h"

#include <inttypes.h>

struct constant {
    const char *bytes;
    size_t size;
    size_t offset; /* in the pool */
};

struct pool {
    struct context *cx;
    struct table by_hash;
    LIST_OF(struct constant *);
    size_t size;
};

static uint32_t pooled_block(struct pool *pool, const char *bytes, size_t size)
{
    struct context *cx = pool->cx;
    const char *hash = format(cx, "%zu %" PRIx64, size, plan_hash(0, bytes, size));
    struct constant *constant = table_get(&pool->by_hash, hash);
    if (!constant || memcmp(constant->bytes, bytes, size) != 0) {
        constant = NEW(cx, struct constant);
        *constant = (struct constant){bytes, size, pool->size};
        table_put(&pool->by_hash, hash, constant);
        PUSH(cx, *pool, constant);
        pool->size += size;
    }
    /* A size's kernels may have been compiled with offsets of 32 bits. */
    if (pool->size > UINT32_MAX)
        fail(cx, FAULT_UNSUPPORTED, "the weights of a plan of several sizes are over the limit of 4 GiB");
    return (uint32_t)(constant->offset / PLAN_BLOCK);
}

/* Each constant is some launch's argument, and so reaches to where the next of them starts. */
static void pool_constants(struct pool *pool, struct plan_header *header, const char *constants)
{
    struct plan_argument *arguments = (void *)((char *)header + plan_layout_of(header).arguments);
    size_t blocks = (size_t)header->constant_bytes / PLAN_BLOCK;
    bool *starts = NEW_ARRAY(pool->cx, bool, blocks + 1);
    uint32_t *moved = NEW_ARRAY(pool->cx, uint32_t, blocks);
    starts[blocks] = true;
    for (uint32_t i = 0; i < header->argument_count; i++)
        if (arguments[i].buffer == PLAN_CONSTANTS)
            starts[arguments[i].block] = true;
    for (size_t start = 0, end = 1; end <= blocks; end++)
        if (starts[end]) {
            moved[start] = pooled_block(pool, constants + start * PLAN_BLOCK, (end - start) * PLAN_BLOCK);
            start = end;
        }
    for (uint32_t i = 0; i < header->argument_count; i++)
        if (arguments[i].buffer == PLAN_CONSTANTS)
            arguments[i].block = moved[arguments[i].block];
}

static void pad(struct text *file)
{
    static const char zeros[PLAN_BLOCK];
    text_append(file, zeros, -file->size % PLAN_BLOCK);
}

/* Appends all but the constants. The size's name becomes its last string. */
static struct plan_entry add_size(struct text *file, struct pool *pool, struct sized_plan sized)
{
    const struct plan_header *own = (const void *)sized.plan.bytes;
    size_t start = file->size;
    text_append(file, own, (size_t)plan_layout_of(own).strings + own->string_bytes);
    text_append(file, sized.name, strlen(sized.name) + 1);
    pad(file);
    struct plan_header *header = (void *)(file->bytes + start);
    header->string_bytes += (uint32_t)strlen(sized.name) + 1;
    pool_constants(pool, header, sized.plan.constants);
    return (struct plan_entry){(uint32_t)(start / PLAN_BLOCK), own->string_bytes};
}

static void require_same_tensors(struct context *cx, struct sized_plan a, struct sized_plan b)
{
    const struct plan_header *first = (const void *)a.plan.bytes;
    const struct plan_header *second = (const void *)b.plan.bytes;
    if (first->input_count != second->input_count || first->output_count != second->output_count)
        fail(cx, FAULT_UNSUPPORTED,
             "%s and %s differ in their number of inputs or outputs, so one plan cannot hold both", a.name,
             b.name);
}

struct plan_draft join_plans(struct context *cx, const struct sized_plan *plans, int count)
{
    struct pool pool = {cx, {cx, .by_text = true}};
    struct plan_directory directory = {.version = PLAN_VERSION_OF_SIZES, .entry_count = (uint64_t)count};
    memcpy(directory.magic, PLAN_MAGIC, sizeof directory.magic);
    struct plan_entry *entries = NEW_ARRAY(cx, struct plan_entry, count);
    struct text records = {cx};
    text_append(&records, &directory, sizeof directory);
    text_append(&records, entries, (size_t)count * sizeof *entries);
    pad(&records);
    for (int i = 0; i < count; i++) {
        require_same_tensors(cx, plans[0], plans[i]);
        entries[i] = add_size(&records, &pool, plans[i]);
    }

    size_t size = records.size + pool.size;
    char *bytes = memcpy(arena_alloc(cx, size, 1), records.bytes, records.size);
    struct plan_draft joined = {bytes, size, bytes + records.size};
    ((struct plan_directory *)bytes)->size = size;
    memcpy(bytes + sizeof directory, entries, (size_t)count * sizeof *entries);
    for (int i = 0; i < count; i++) {
        size_t start = (size_t)entries[i].block * PLAN_BLOCK;
        struct plan_header *header = (void *)(bytes + start);
        header->size = size - start;
        header->checksum = 0;
        header->constant_bytes = pool.size;
    }
    EACH (constant, constant, pool)
        memcpy(joined.constants + constant->offset, constant->bytes, constant->size);
    seal_plan(joined);
    return joined;
}
