/* Runs two objects of one network on its standard input: alone, on our pool, and on a pool of its own. */
#include "first.h"
#include "second.h"

#include <clconvrt.h>
#include <stdio.h>

/* Any order is allowed, and so is a range with nothing in it. */
static void go_backwards(void *calls, clconv_task *task, void *data, size_t count)
{
    ++*(int *)calls;
    task(data, count, count);
    for (size_t end = count; end; end--)
        task(data, end - 1, end);
}

int main(void)
{
    static char arena[FIRST_ARENA_BYTES + SECOND_ARENA_BYTES];
    static int8_t x[FIRST_INPUT0_ELEMENTS];
    static int32_t y[3][FIRST_OUTPUT0_ELEMENTS];
    const void *inputs[] = {x};
    int calls = 0;
    second_threads own = {go_backwards, &calls};
    first_threads *ours;
    if (fread(x, sizeof x, 1, stdin) != 1 || clconvrt_threads_create(3, &ours, NULL))
        return 1;
    int failed = first_run(arena, inputs, (void *[]){y[0]}, NULL) ||
                 first_run(arena, inputs, (void *[]){y[1]}, ours) ||
                 second_run(arena, inputs, (void *[]){y[2]}, &own) || !calls ||
                 first_run(arena, NULL, (void *[]){y[0]}, NULL) != FIRST_NULL_POINTER ||
                 first_run(arena, inputs, (void *[]){NULL}, NULL) != FIRST_NULL_POINTER;
    clconvrt_threads_free(ours);
    return failed || fwrite(y, sizeof y, 1, stdout) != 1;
}
