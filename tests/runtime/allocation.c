/* Leaks, and allocations that fail. */
#include "tests/runtime/fixture.h"

#include <stdlib.h>

/* Nothing here may allocate but the runtime, so it holds no assertion. */
static clconvrt_status whole_life(int32_t *y)
{
    const void *mapped = NULL;
    clconvrt_status status = open_all();
    if (!status)
        status = clconvrt_prepare_input(instance, W, &error);
    if (!status)
        status = clconvrt_run(instance, (const void *[]){inputs[X], inputs[W]}, (void *[]){y}, &error);
    if (!status)
        status = clconvrt_map_output(instance, 0, &mapped, &error);
    close_all();
    return status;
}

/* This counts the runtime's own blocks and OpenCL objects, because PoCL keeps a little for each context. */
START_TEST(two_hundred_loads_leak_nothing)
{
    options.cache_folder = mkdtemp(cache);
    options.time_launches = true;
    for (int cycle = 0; cycle < 200; cycle++) {
        int32_t y[N] = {0};
        int live = heap.live;
        clconvrt_status status = whole_life(y);
        int leaked = heap.live - live;
        ck_ok(status);
        ck_assert_msg(!leaked && !mock->live_objects, "cycle %d leaks", cycle);
        assert_right(y);
    }
}
END_TEST

/* Fails each call of the driver in turn, and then each of the runtime's own allocations. */
START_TEST(any_failed_allocation_gives_an_error_or_a_right_result)
{
    int *countdown = _i ? &heap.until_failure : &mock->calls_until_failure;
    options.cache_folder = mkdtemp(cache);
    options.time_launches = true;
    open_run_and_close();
    int errors = 0;
    for (int call = 1, left = 0; !left; call++) {
        int32_t y[N] = {0};
        int live = heap.live;
        error.message[0] = 0;
        *countdown = call;
        clconvrt_status status = whole_life(y);
        left = *countdown;
        *countdown = 0;
        int leaked = heap.live - live;
        ck_assert_msg(!leaked && !mock->live_objects, "failing call %d leaks", call);
        if (status)
            ck_assert_msg(!left && error.message[0] && error.status == status, "call %d: %s", call,
                          error.message);
        else
            assert_right(y);
        errors += status != CLCONVRT_OK;
    }
    ck_assert_int_ge(errors, _i ? 10 : 30);
}
END_TEST

void add_allocation_tests(TCase *tests)
{
    tcase_add_test(tests, two_hundred_loads_leak_nothing);
    tcase_add_loop_test(tests, any_failed_allocation_gives_an_error_or_a_right_result, 0, 2);
}
