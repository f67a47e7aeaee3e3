/* The linker sends malloc, calloc and free here. */
#include "tests/runtime/fixture.h"

_Thread_local struct heap heap;

/* NOLINTBEGIN(bugprone-reserved-identifier) */
void *__real_calloc(size_t count, size_t size);
void __real_free(void *block);
void *__wrap_calloc(size_t count, size_t size);
void *__wrap_malloc(size_t size);
void __wrap_free(void *block);

void *__wrap_calloc(size_t count, size_t size)
{
    if (heap.until_failure && !--heap.until_failure)
        return NULL;
    heap.allocations++;
    heap.live++;
    return __real_calloc(count, size);
}

void *__wrap_malloc(size_t size)
{
    return __wrap_calloc(size, 1);
}

void __wrap_free(void *block)
{
    heap.live -= block != NULL;
    __real_free(block);
}
/* NOLINTEND(bugprone-reserved-identifier) */
