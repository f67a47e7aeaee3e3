#include "ir/context.h"

#include <limits.h>
#include <stdalign.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* AddressSanitizer sees only whole chunks, unless it is told where each block ends. */
#ifndef __has_feature
#define __has_feature(feature) 0
#endif
#if defined(__SANITIZE_ADDRESS__) || __has_feature(address_sanitizer)
#include <sanitizer/asan_interface.h>
enum { BLOCK_GAP = 16 };
#else
#define ASAN_POISON_MEMORY_REGION(start, size) ((void)0)
enum { BLOCK_GAP = 0 };
#endif

enum { FIRST_CHUNK_BYTES = 16 * 1024, CHUNK_BYTES = 256 * 1024, EXCERPT_REACH = 100 };

struct chunk {
    struct chunk *next;
    size_t used;
    size_t size;
    alignas(max_align_t) unsigned char bytes[];
};

struct reminder {
    struct expr **memo;
    struct reminder *next;
};

enum fault context_run(struct context *cx, void (*work)(struct context *, void *), void *argument)
{
    jmp_buf escape;
    jmp_buf *outer = cx->escape;
    cx->escape = &escape;
    cx->fault = FAULT_NONE;
    if (!setjmp(escape))
        work(cx, argument);
    if (cx->inner)
        close_scratch(cx->inner);
    cx->escape = outer;
    return cx->fault;
}

void context_release(struct context *cx)
{
    while (cx->chunks) {
        struct chunk *next = cx->chunks->next;
        free(cx->chunks);
        cx->chunks = next;
    }
}

struct context *open_scratch(struct context *cx)
{
    while (cx->inner)
        cx = cx->inner;
    struct context *scratch = calloc(1, sizeof *scratch);
    if (!scratch)
        fail(cx, FAULT_MEMORY, "out of memory: cannot allocate %zu bytes", sizeof *scratch);
    scratch->outer = cx;
    scratch->outer_exprs = root_of(cx)->expr_count;
    scratch->outer_vars = root_of(cx)->var_count;
    return cx->inner = scratch;
}

void close_scratch(struct context *scratch)
{
    if (scratch->inner)
        close_scratch(scratch->inner);
    for (const struct reminder *reminder = scratch->reminders; reminder; reminder = reminder->next)
        *reminder->memo = NULL;
    scratch->outer->inner = NULL;
    context_release(scratch);
    free(scratch);
}

void forget_on_close(struct context *scratch, struct expr **memo)
{
    scratch->reminders =
        arena_copy(scratch, &(struct reminder){memo, scratch->reminders}, 1, sizeof(struct reminder));
}

static bool continues_character(char byte)
{
    return ((unsigned char)byte & 0xC0) == 0x80;
}

/* Writes "file:line:column: what", then the line and a caret under the place. */
static void describe_place(struct context *cx, size_t offset, const char *what)
{
    const char *text = cx->source;
    size_t start = 0;
    int line = 1;
    int column = 1;
    for (size_t i = 0; i < offset; i++) {
        column += !continues_character(text[i]);
        if (text[i] == '\n') {
            start = i + 1;
            line++;
            column = 1;
        }
    }
    if (offset - start > EXCERPT_REACH)
        start = offset - EXCERPT_REACH;
    size_t end = offset;
    while (end < cx->source_size && end - offset < EXCERPT_REACH && text[end] != '\n' && text[end] != '\r')
        end++;

    char indent[EXCERPT_REACH + 1];
    size_t width = 0;
    for (size_t i = start; i < offset; i++)
        if (!continues_character(text[i]))
            indent[width++] = text[i] == '\t' ? '\t' : ' ';
    snprintf(cx->message, sizeof cx->message, "%.500s:%d:%d: %s\n  %.*s\n  %.*s^", cx->source_name, line,
             column, what, (int)(end - start), text + start, (int)width, indent);
}

void fail_at(struct context *cx, enum fault fault, struct loc loc, const char *format, ...)
{
    char what[1200];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(what, sizeof what, format, arguments);
    va_end(arguments);
    cx = root_of(cx);
    if (!loc.position && fault == FAULT_UNSUPPORTED)
        loc = cx->working_at;
    cx->working_at = NOWHERE;
    if (loc.position && cx->source)
        describe_place(cx, loc.position - 1, what);
    else
        snprintf(cx->message, sizeof cx->message, "%s", what);
    cx->fault = fault;
    fail_again(cx);
}

void fail_again(struct context *cx)
{
    longjmp(*root_of(cx)->escape, 1);
}

static struct chunk *add_chunk(struct context *cx, size_t bytes)
{
    /* A large block gets a chunk to itself, behind the one that small blocks are filling. */
    size_t usual = cx->chunks ? (size_t)min64(2 * (int64_t)cx->chunks->size, CHUNK_BYTES) : FIRST_CHUNK_BYTES;
    bool alone = bytes > usual / 4;
    size_t size = alone ? bytes : usual;
    struct chunk *chunk = calloc(1, sizeof *chunk + size);
    if (!chunk)
        fail(cx, FAULT_MEMORY, "out of memory: cannot allocate %zu bytes", size);
    chunk->size = size;
    struct chunk **link = alone && cx->chunks ? &cx->chunks->next : &cx->chunks;
    chunk->next = *link;
    *link = chunk;
    return chunk;
}

void *arena_alloc(struct context *cx, size_t count, size_t size)
{
    size_t bytes;
    if (__builtin_mul_overflow(count, size, &bytes) || bytes > SIZE_MAX / 2)
        fail(cx, FAULT_MEMORY, "out of memory: cannot allocate %zu items of %zu bytes", count, size);
    size_t padded = (bytes + BLOCK_GAP + alignof(max_align_t) - 1) & ~(alignof(max_align_t) - 1);
    struct chunk *chunk = cx->chunks;
    if (!chunk || chunk->size - chunk->used < padded)
        chunk = add_chunk(cx, padded);
    unsigned char *block = chunk->bytes + chunk->used;
    chunk->used += padded;
    ASAN_POISON_MEMORY_REGION(block + bytes, padded - bytes);
    return block;
}

void *arena_copy(struct context *cx, const void *items, size_t count, size_t size)
{
    void *copy = arena_alloc(cx, count, size);
    return count ? memcpy(copy, items, count * size) : copy;
}

void *list_make_room(struct context *cx, void *items, int count, int *capacity, size_t size)
{
    if (count < *capacity)
        return items;
    if (count > INT_MAX / 2)
        fail(cx, FAULT_UNSUPPORTED, "the program is too large: a list has over %d items", INT_MAX / 2);
    *capacity = count < 2 ? 4 : 2 * count;
    void *larger = arena_alloc(cx, (size_t)*capacity, size);
    return count ? memcpy(larger, items, (size_t)count * size) : larger;
}
