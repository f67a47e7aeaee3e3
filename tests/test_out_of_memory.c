/* Each allocation of a compilation fails in turn. LLVM's own are left out, since it cannot survive one. */
#include "tests/support/harness.h"

#include "ir/context.h"

#include <jansson.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_BLOCKS = 4096, ARENA_SAMPLES = 200 };

/* ---- The linker sends the allocations here ---- */

struct countdown {
    int until_failure;
    int calls;
};

static struct countdown heap;
static struct countdown arena;
static bool watching;
static void *live[MOST_BLOCKS];
static int live_count;

static bool is_due(struct countdown *countdown)
{
    return watching && ++countdown->calls == countdown->until_failure;
}

static void *remember(void *block)
{
    if (watching && block && live_count < MOST_BLOCKS)
        live[live_count++] = block;
    return block;
}

static void forget(const void *block)
{
    for (int i = 0; i < live_count; i++)
        if (live[i] == block)
            live[i] = live[--live_count];
}

/* NOLINTBEGIN(bugprone-reserved-identifier) */
#pragma GCC visibility push(default) /* the linker also renames what the shared libraries call */
__typeof__(malloc) __wrap_malloc;
__typeof__(calloc) __real_calloc, __wrap_calloc;
__typeof__(realloc) __real_realloc, __wrap_realloc;
__typeof__(free) __real_free, __wrap_free;
__typeof__(arena_alloc) __real_arena_alloc, __wrap_arena_alloc;
#pragma GCC visibility pop

void *__wrap_calloc(size_t count, size_t size)
{
    return is_due(&heap) ? NULL : remember(__real_calloc(count, size));
}

void *__wrap_malloc(size_t size)
{
    return __wrap_calloc(size, 1);
}

void *__wrap_realloc(void *block, size_t size)
{
    if (is_due(&heap))
        return NULL;
    forget(block);
    return remember(__real_realloc(block, size));
}

void __wrap_free(void *block)
{
    forget(block);
    __real_free(block);
}

void *__wrap_arena_alloc(struct context *cx, size_t count, size_t size)
{
    return is_due(&arena) ? __real_arena_alloc(cx, SIZE_MAX, 1) : __real_arena_alloc(cx, count, size);
}
/* NOLINTEND(bugprone-reserved-identifier) */

/* ---- A compilation ---- */

static const char model[] = "/usr/share/libonnx-testdata/data/pytorch-converted/test_Conv2d/model.onnx";
static char *model_bytes;
static size_t model_size;

/* A sum of all that was made, so that a result which lost a part differs. */
static void digest(uint64_t *sum, const void *bytes, size_t size)
{
    for (size_t i = 0; i < size; i++)
        *sum = *sum * 31 + ((const unsigned char *)bytes)[i];
}

static clconvrt_status make_products(clconv_compiler *compiler, uint64_t *sum, clconvrt_error *error)
{
    static const clconv_product products[] = {CLCONV_PLAN, CLCONV_IR, CLCONV_EXPLAIN, CLCONV_EXPLAIN_JSON};
    clconvrt_status status = clconv_set_option(compiler, "target", "mali-g52", error);
    if (!status)
        status = clconv_load(compiler, model, model_bytes, model_size, error);
    for (int i = 0; !status && i < COUNT_OF(products); i++) {
        const void *bytes = NULL;
        size_t size = 0;
        status = clconv_emit(compiler, products[i], &bytes, &size, error);
        digest(sum, bytes, status ? 0 : size);
    }
    return status;
}

static clconvrt_status compile(uint64_t *sum, clconvrt_error *error)
{
    heap.calls = arena.calls = 0;
    *sum = 0;
    *error = (clconvrt_error){CLCONVRT_NO_MEMORY, "out of memory: no compiler"};
    watching = true;
    clconv_compiler *compiler = clconv_create();
    clconvrt_status status = compiler ? make_products(compiler, sum, error) : CLCONVRT_NO_MEMORY;
    clconv_destroy(compiler);
    watching = false;
    return status;
}

/* Most of the compiler's memory is cut from a few large chunks, so a sample of those blocks fails too. */
START_TEST(a_failed_allocation_gives_an_error_or_the_same_result_and_no_leak)
{
    struct countdown *countdown = _i ? &arena : &heap;
    clconvrt_error error;
    uint64_t wanted;
    json_set_alloc_funcs(__wrap_malloc, __wrap_free);
    model_bytes = read_whole_file(model, &model_size);
    ck_ok(compile(&wanted, &error));
    int calls = countdown->calls;
    int errors = 0;
    for (int call = 1; call <= calls; call += _i ? calls / ARENA_SAMPLES + 1 : 1) {
        uint64_t got;
        countdown->until_failure = call;
        clconvrt_status status = compile(&got, &error);
        ck_assert_msg(!live_count, "failing allocation %d of %d leaks", call, calls);
        if (status)
            ck_assert_msg(status == CLCONVRT_NO_MEMORY && strstr(error.message, "out of memory"),
                          "allocation %d of %d: %s", call, calls, error.message);
        else
            ck_assert_msg(got == wanted, "failing allocation %d of %d changes the result", call, calls);
        errors += status != CLCONVRT_OK;
    }
    ck_assert_int_gt(errors, 20);
    free(model_bytes);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, a_failed_allocation_gives_an_error_or_the_same_result_and_no_leak, 0, 2);
}
