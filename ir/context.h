/* The state of one compilation: its arena, its source text and the way out on failure. */
#ifndef IR_CONTEXT_H
#define IR_CONTEXT_H

#include <setjmp.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define PRINTF_LIKE(text, first) __attribute__((format(printf, text, first)))
#define COUNT_OF(array) ((int)(sizeof(array) / sizeof((array)[0])))

/* Whose fault a failure is. */
enum fault { FAULT_NONE, FAULT_INPUT, FAULT_UNSUPPORTED, FAULT_DEVICE, FAULT_MEMORY, FAULT_BUG };

/* A place in the source text, as its byte offset plus one; 0 is nowhere. */
struct loc {
    uint32_t position;
};
#define NOWHERE ((struct loc){0})

struct context {
    struct chunk *chunks;
    jmp_buf *escape;
    enum fault fault;
    char message[2048];

    const char *source_name;
    const char *source;
    size_t source_size;
    struct loc working_at; /* shown if a limit is met by code that knows no place */

    /* Equal expressions are one node, so pointers compare them and rewrites share work. */
    struct expr **interned;
    size_t interned_capacity;
    uint32_t interned_count;

    uint32_t expr_count; /* these three count for the whole compilation, in its root */
    uint32_t var_count;
    uint64_t walks;

    struct context *outer; /* of a scratch context */
    struct context *inner; /* the scratch that is open on this one */
    uint32_t outer_exprs;  /* the last ids that were given before it opened */
    uint32_t outer_vars;
    struct reminder *reminders;
};

/* Runs `work`. A `fail` inside it returns here, so `work` may own nothing but arena memory. */
enum fault context_run(struct context *cx, void (*work)(struct context *, void *), void *argument);
void context_release(struct context *cx);

/* A context that sees all of `cx`, and whose own memory and expressions go when it is closed or a `fail`
 * passes it. Meanwhile `cx` may allocate, but not build expressions. */
struct context *open_scratch(struct context *cx);
void close_scratch(struct context *scratch);
/* Sets `*memo`, which belongs to an outer context, back to NULL when the scratch closes. */
void forget_on_close(struct context *scratch, struct expr **memo);

static inline struct context *root_of(struct context *cx)
{
    while (cx->outer)
        cx = cx->outer;
    return cx;
}

/* Records a message, with the source line and a caret if there is a place, and leaves `context_run`. */
_Noreturn void fail_at(struct context *cx, enum fault fault, struct loc loc, const char *format, ...)
    PRINTF_LIKE(4, 5);
#define fail(cx, fault, ...) fail_at(cx, fault, NOWHERE, __VA_ARGS__)
/* Passes on the failure of an inner `context_run`, once its resources are freed. */
_Noreturn void fail_again(struct context *cx);

/* Zeroed memory that lives until `context_release`. Never NULL. */
void *arena_alloc(struct context *cx, size_t count, size_t size);
void *arena_copy(struct context *cx, const void *items, size_t count, size_t size);
#define NEW(cx, type) ((type *)arena_alloc(cx, 1, sizeof(type)))
#define NEW_ARRAY(cx, type, count) ((type *)arena_alloc(cx, (size_t)(count), sizeof(type)))

/* The members of a growable arena list. A copy of a list shares its items: do not push to both. */
#define LIST_OF(type) \
    type *at;         \
    int count;        \
    int capacity

void *list_make_room(struct context *cx, void *items, int count, int *capacity, size_t size);

/* The item must not itself push to the list. */
#define PUSH(cx, list, ...)                                                                        \
    ((list).at = list_make_room(cx, (list).at, (list).count, &(list).capacity, sizeof *(list).at), \
     (list).at[(list).count] = (__VA_ARGS__), (void)(list).count++)

/* Loops over a list of pointers to `struct tag`. */
#define EACH(tag, name, list)                                                           \
    for (struct tag *name = NULL, **name##_at = (list).at,                              \
                    **name##_end = (list).count ? name##_at + (list).count : name##_at; \
         name##_at != name##_end && ((name) = *name##_at, true); name##_at++)

static inline int64_t min64(int64_t a, int64_t b)
{
    return a < b ? a : b;
}

static inline int64_t max64(int64_t a, int64_t b)
{
    return a > b ? a : b;
}

/* For a >= 0 and b > 0. */
static inline int64_t ceil_div(int64_t a, int64_t b)
{
    return a / b + (a % b != 0);
}

static inline int64_t round_up(int64_t a, int64_t multiple)
{
    return ceil_div(a, multiple) * multiple;
}

static inline int64_t gcd(int64_t a, int64_t b)
{
    return b ? gcd(b, a % b) : a < 0 ? -a : a;
}

/* For counts of work, which are only compared: a product past INT64_MAX stays there. */
static inline int64_t saturating_mul(int64_t a, int64_t b)
{
    int64_t product;
    return __builtin_mul_overflow(a, b, &product) ? INT64_MAX : product;
}

static inline int64_t saturating_add(int64_t a, int64_t b)
{
    int64_t sum;
    return __builtin_add_overflow(a, b, &sum) ? INT64_MAX : sum;
}

#endif
