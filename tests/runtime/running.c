/* Runs, their tensors and their threads. */
#include "runtime/opencl.h"
#include "tests/runtime/fixture.h"

#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

START_TEST(a_prepared_input_is_worked_on_once_for_each_value)
{
    options.guard_buffers = true;
    ck_ok(open_all());
    int all = clconvrt_plan_describe(plan)->launch_count;
    ck_assert_int_eq(run_right(inputs[X], inputs[W]), all);
    ck_assert_int_eq(run_right(NULL, NULL), all);
    ck_ok(clconvrt_prepare_input(instance, W, &error));
    ck_assert_int_eq(run_right(NULL, NULL), all);
    fill(inputs[X], 3);
    int fewer = run_right(inputs[X], NULL);
    ck_assert_int_lt(fewer, all);
    clconvrt_launch_info first;
    ck_ok(clconvrt_describe_launch(instance, 0, &first, &error));
    ck_assert(first.is_skipped);

    fill(inputs[W], 4);
    ck_assert_int_eq(run_right(NULL, inputs[W]), all);
    ck_assert_int_eq(run_right(NULL, NULL), fewer);
    void *mapped;
    ck_ok(clconvrt_map_input(instance, W, &mapped, &error));
    fill(inputs[W], 5);
    fill(mapped, 5);
    ck_assert_int_eq(run_right(NULL, NULL), all);
    /* What depends on both inputs is never skipped. */
    ck_ok(clconvrt_prepare_input(instance, X, &error));
    run_right(NULL, NULL);
    ck_assert_int_eq(run_right(NULL, NULL), fewer);
}
END_TEST

START_TEST(mapped_tensors_run_without_blocking_or_allocating)
{
    options.time_launches = true;
    ck_ok(open_all());
    for (int i = X; i <= W; i++) {
        void *mapped;
        ck_ok(clconvrt_map_input(instance, i, &mapped, &error));
        memcpy(mapped, inputs[i], sizeof inputs[i]);
    }
    int before = heap.allocations + mock->allocations;
    clconvrt_status status = clconvrt_enqueue(instance, &error);
    while (!clconvrt_is_finished(instance))
        usleep(1000);
    status = status ? status : clconvrt_wait(instance, &error);
    int after = heap.allocations + mock->allocations;
    ck_ok(status);
    ck_assert_int_eq(after, before);
    const void *y;
    ck_ok(clconvrt_map_output(instance, 0, &y, &error));
    assert_right(y);
    uint64_t last_start = 0;
    for (int i = 0; i < clconvrt_plan_describe(plan)->launch_count; i++) {
        clconvrt_launch_info launch;
        ck_ok(clconvrt_describe_launch(instance, i, &launch, &error));
        ck_assert_uint_gt(launch.nanoseconds, 0);
        ck_assert_uint_gt(launch.start_nanoseconds, last_start);
        last_start = launch.start_nanoseconds;
    }
}
END_TEST

START_TEST(the_callers_context_queue_and_buffers_are_used)
{
    struct opencl cl;
    cl_platform_id platform;
    cl_device_id id;
    ck_ok(opencl_open(&cl, &error));
    ck_assert(!cl.GetPlatformIDs(1, &platform, NULL) &&
              !cl.GetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &id, NULL));
    cl_context context = cl.CreateContext(NULL, 1, &id, NULL, NULL, NULL);
    cl_command_queue queue = cl.CreateCommandQueue(context, id, 0, NULL);
    cl_mem x = cl.CreateBuffer(context, CL_MEM_COPY_HOST_PTR, sizeof inputs[X], inputs[X], NULL);
    cl_mem y = cl.CreateBuffer(context, 0, sizeof inputs[X], NULL, NULL);
    cl_mem small = cl.CreateBuffer(context, 0, 4, NULL, NULL);
    options.queue = queue;
    ck_fails(open_all(), CLCONVRT_BAD_INPUT, "another context");
    close_all();

    ck_ok(clconvrt_device_adopt(context, id, &device, &error));
    ck_ok(open_all());
    ck_fails(clconvrt_bind_output(instance, 0, small, &error), CLCONVRT_BAD_INPUT, "384 bytes, but 4");
    ck_ok(clconvrt_bind_input(instance, X, x, &error));
    ck_ok(clconvrt_bind_output(instance, 0, y, &error));
    cl.ReleaseMemObject(x);
    ck_ok(clconvrt_write_input(instance, W, inputs[W], sizeof inputs[W], &error));
    ck_ok(clconvrt_enqueue(instance, &error));
    int32_t result[N];
    ck_assert(!cl.EnqueueReadBuffer(queue, y, CL_TRUE, 0, sizeof result, result, 0, NULL, NULL));
    assert_right(result);
    ck_ok(clconvrt_bind_output(instance, 0, y, &error));
    ck_fails(clconvrt_read_output(instance, 0, result, sizeof result, &error), CLCONVRT_BAD_INPUT,
             "no value");
    cl.ReleaseMemObject(y);
    cl.ReleaseMemObject(small);
    cl.ReleaseCommandQueue(queue);
    cl.ReleaseContext(context);
}
END_TEST

/* Returns NULL if every run was right. */
static void *run_many(void *seed)
{
    clconvrt_instance *own;
    bool right = !clconvrt_instance_create(plan, device, NULL, &own, NULL);
    for (int run = 0; right && run < 200; run++) {
        int32_t x[N];
        int32_t y[N];
        int32_t wanted[N];
        fill(x, ++*(uint64_t *)seed);
        compute(x, inputs[W], wanted);
        right = !clconvrt_run(own, (const void *[]){x, inputs[W]}, (void *[]){y}, NULL) &&
                !memcmp(y, wanted, sizeof y);
    }
    clconvrt_instance_free(own);
    return right ? NULL : seed;
}

START_TEST(instances_share_a_plan_and_a_device_across_threads)
{
    /* The mock's counters are not for threads. */
    unsetenv("CLCONV_OPENCL_LIBRARY");
    ck_ok(open_all());
    pthread_t threads[3];
    uint64_t seeds[] = {1000, 2000, 3000};
    for (int i = 0; i < 3; i++)
        ck_assert(!pthread_create(&threads[i], NULL, run_many, &seeds[i]));
    for (int i = 0; i < 3; i++) {
        void *wrong;
        ck_assert(!pthread_join(threads[i], &wrong) && !wrong);
    }
}
END_TEST

START_TEST(misuse_is_named)
{
    int32_t y[N];
    clconvrt_launch_info launch;
    ck_ok(open_all());
    ck_fails(clconvrt_read_output(instance, 0, y, sizeof y, &error), CLCONVRT_BAD_INPUT, "'y' has no value");
    ck_fails(clconvrt_write_input(instance, X, y, 8, &error), CLCONVRT_BAD_INPUT, "384 bytes, but 8");
    ck_fails(clconvrt_prepare_input(instance, 2, &error), CLCONVRT_BAD_INPUT, "no input 2");
    ck_fails(clconvrt_bind_input(instance, X, NULL, &error), CLCONVRT_BAD_INPUT, "but 0");
    ck_fails(clconvrt_describe_launch(instance, -1, &launch, &error), CLCONVRT_BAD_INPUT, "no launch -1");
    ck_fails(clconvrt_run(instance, (const void *[]){inputs[X], NULL}, (void *[]){y}, &error),
             CLCONVRT_BAD_INPUT, "'w' has no value");
    run_right(NULL, inputs[W]);

    clconvrt_instance *other;
    ck_fails(clconvrt_instance_create(plan, device, &(clconvrt_options){.time_launches = 1}, &other, &error),
             CLCONVRT_BAD_INPUT, "CLCONVRT_OPTIONS_INIT");
}
END_TEST

void add_running_tests(TCase *tests)
{
    tcase_add_test(tests, a_prepared_input_is_worked_on_once_for_each_value);
    tcase_add_test(tests, mapped_tensors_run_without_blocking_or_allocating);
    tcase_add_test(tests, the_callers_context_queue_and_buffers_are_used);
    tcase_add_test(tests, instances_share_a_plan_and_a_device_across_threads);
    tcase_add_test(tests, misuse_is_named);
}
