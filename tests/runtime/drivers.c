/* Drivers, their limits and their faults. */
#include "runtime/opencl.h"
#include "runtime/plan_format.h"
#include "tests/runtime/fixture.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

START_TEST(device_names_pick_their_profiles)
{
    static const char *const cases[][2] = {
        {"Mali-T860", "mali-t860"},
        {"Mali-T628", "mali-t860"},
        {"Mali-T860 (Panfrost)", "mali-t860"},
        {"Mali-G52", "mali-g52"},
        {"Mali-G52 MC4 (Panfrost)", "mali-g52"},
        {"Mali G31 (Panfrost)", "mali-g52"},
        {"Mali-G72", "mali-g52"},
        {"Mali-G71 r0p0", "mali-g52"},
        {"Mali-G710", "mali-g610"},
        {"Mali-G78AE", "mali-g610"},
        {"Mali-G310", "mali-g610"},
        {"Mali-G610 MC6 r0p0", "mali-g610"},
        {"Mali-LODX r0p0", "mali-g610"},
        {"Immortalis-G715", "mali-g610"},
        {"Mali-G720-Immortalis", "mali-g720"},
        {"Mali-G1-Ultra MC12", "mali-g720"},
        {"Mali", "mali-g720"},
        {"QUALCOMM Adreno(TM)", "adreno-740"},
        {"FD660", "adreno-740"},
        {"Vivante GC7000", "generic-gpu"},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        mock->gpu_name = cases[i][0];
        ck_ok(clconvrt_device_open(NULL, &device, &error));
        ck_assert_str_eq(clconv_target_of(clconvrt_device_describe(device)), cases[i][1]);
        close_all();
    }
}
END_TEST

START_TEST(a_mali_that_allows_small_groups_gives_right_results)
{
    mock->gpu_name = "Mali-LODX r0p0";
    compile(NULL);
    *(_i ? &mock->hidden_group_limit : &mock->kernel_group_limit) = 2;
    ck_ok(open_all());
    ck_assert_str_eq(clconvrt_plan_describe(plan)->target, "mali-g610");
    run_right(inputs[X], inputs[W]);
    const struct plan_launch *planned =
        (const void *)((const char *)plan_bytes + plan_layout_of(plan_bytes).launches);
    int shrunk = 0;
    for (int i = 0; i < clconvrt_plan_describe(plan)->launch_count; i++) {
        clconvrt_launch_info launch;
        ck_ok(clconvrt_describe_launch(instance, i, &launch, &error));
        shrunk += launch.group_size < planned[i].group_size;
    }
    ck_assert_int_gt(shrunk, 0);
}
END_TEST

START_TEST(a_plan_past_a_limit_of_the_device_is_refused)
{
    static const struct {
        cl_device_info query;
        const char *message;
    } limits[] = {{CL_DEVICE_MAX_PARAMETER_SIZE, "of kernel arguments, and Mali-G52 allows 8"},
                  {CL_DEVICE_LOCAL_MEM_SIZE, "of local memory, and Mali-G52 allows 8"},
                  {CL_DEVICE_MAX_MEM_ALLOC_SIZE, "in one buffer, and Mali-G52 allows 8"},
                  {CL_DEVICE_GLOBAL_MEM_SIZE, "of memory, and Mali-G52 allows 8"}};
    compile("target=mali-g52");
    mock->gpu_name = "Mali-G52";
    mock->device_number.query = limits[_i].query;
    mock->device_number.answer = 8;
    ck_fails(open_all(), CLCONVRT_UNSUPPORTED, limits[_i].message);
    ck_assert_int_eq(mock->launches, 0);
}
END_TEST

START_TEST(a_buffer_must_allow_what_the_kernels_do)
{
    struct opencl cl;
    cl_platform_id platform;
    cl_device_id id;
    ck_ok(opencl_open(&cl, &error));
    ck_assert(!cl.GetPlatformIDs(1, &platform, NULL) &&
              !cl.GetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &id, NULL));
    cl_context context = cl.CreateContext(NULL, 1, &id, NULL, NULL, NULL);
    cl_mem write_only = cl.CreateBuffer(context, CL_MEM_WRITE_ONLY, sizeof inputs[X], NULL, NULL);
    cl_mem read_only = cl.CreateBuffer(context, CL_MEM_READ_ONLY, sizeof inputs[X], NULL, NULL);
    compile_text("fn f(x: i32[96]) -> (a, y) { let a = map(i < 96) { x[i] + 1 };"
                 "  let y = map(i < 96) { a[i] * a[95 - i] }; }",
                 "target=cpu-sse");
    ck_ok(clconvrt_device_adopt(context, id, &device, &error));
    ck_ok(open_all());
    ck_fails(clconvrt_bind_input(instance, X, write_only, &error), CLCONVRT_BAD_INPUT, "a kernel reads it");
    ck_fails(clconvrt_bind_output(instance, 0, write_only, &error), CLCONVRT_BAD_INPUT, "a kernel reads it");
    ck_fails(clconvrt_bind_output(instance, 1, read_only, &error), CLCONVRT_BAD_INPUT, "a kernel writes it");
    ck_ok(clconvrt_bind_input(instance, X, read_only, &error));
    ck_ok(clconvrt_bind_output(instance, 1, write_only, &error));
    cl.ReleaseMemObject(write_only);
    cl.ReleaseMemObject(read_only);
    cl.ReleaseContext(context);
}
END_TEST

/* How many quotients and roots are not the correctly rounded ones. */
static int count_misrounded(void)
{
    enum { COUNT = 4096 };
    static float a[COUNT], b[COUNT], quotients[COUNT], roots[COUNT];
    uint64_t seed = 1;
    for (int i = 0; i < COUNT; i++) {
        a[i] = ldexpf((float)random_between(&seed, 0, i % 2 ? 1 << 24 : 40), i % 61 - 40);
        b[i] = ldexpf((float)random_between(&seed, i % 4 ? -(1 << 24) : 0, i % 4 ? 1 << 24 : 9), i % 37 - 30);
    }
    ck_ok(open_all());
    ck_ok(clconvrt_run(instance, (const void *[]){a, b}, (void *[]){quotients, roots}, &error));
    close_all();
    int wrong = 0;
    for (int i = 0; i < COUNT; i++)
        wrong += (quotients[i] != a[i] / b[i] && (a[i] || b[i])) + (roots[i] != sqrtf(a[i]));
    return wrong;
}

START_TEST(kernels_correct_a_division_that_the_device_rounds_loosely)
{
    compile_text("fn f(a: f32[4096], b: f32[4096]) -> (q, r) {"
                 "  let q, r = map(i < 4096) { (a[i] / b[i], sqrt(a[i])) }; }",
                 "target=mali-g52");
    mock->divides_roughly = true;
    ck_assert_int_gt(count_misrounded(), 4096);
    mock->device_number.query = CL_DEVICE_SINGLE_FP_CONFIG;
    mock->device_number.answer = CL_FP_ROUND_TO_NEAREST | CL_FP_INF_NAN;
    ck_assert_int_eq(count_misrounded(), 0);
}
END_TEST

START_TEST(a_failed_build_shows_its_log)
{
    mock->build_log = "error: 100% of the %s registers are in use";
    ck_fails(open_all(), CLCONVRT_DEVICE_FAILURE, mock->build_log);
}
END_TEST

START_TEST(a_missing_driver_is_named)
{
    setenv("CLCONV_OPENCL_LIBRARY", "libnothing.so", 1);
    ck_fails(open_all(), CLCONVRT_DEVICE_FAILURE, "libnothing.so");
    close_all();
    setenv("CLCONV_OPENCL_LIBRARY", "libm.so.6", 1);
    ck_fails(open_all(), CLCONVRT_DEVICE_FAILURE, "lacks clGetPlatformIDs");
}
END_TEST

START_TEST(a_lost_job_is_an_error_and_the_next_run_is_right)
{
    ck_ok(open_all());
    ck_ok(clconvrt_prepare_input(instance, W, &error));
    for (int lost = 1; lost <= clconvrt_plan_describe(plan)->launch_count; lost++) {
        int32_t y[N];
        fill(inputs[W], 10 + (uint64_t)lost);
        mock->launches_until_loss = lost;
        ck_fails(clconvrt_run(instance, (const void *[]){inputs[X], inputs[W]}, (void *[]){y}, &error),
                 CLCONVRT_DEVICE_FAILURE, "lost the kernel");
        ck_fails(clconvrt_read_output(instance, 0, y, sizeof y, &error), CLCONVRT_BAD_INPUT, "run failed");
        run_right(NULL, NULL);
    }
}
END_TEST

START_TEST(a_priority_is_passed_on_where_the_driver_takes_one)
{
    enum { HIGH = 1, LOW = 4 };
    mock->extensions = _i ? "cl_khr_priority_hints" : "cl_khr_fp64";
    options.priority = _i == 1 ? -1 : 1;
    ck_ok(open_all());
    run_right(inputs[X], inputs[W]);
    ck_assert_int_eq(mock->priority, ((int[]){0, LOW, HIGH})[_i]);
}
END_TEST

START_TEST(a_run_can_start_early_and_watch_only_its_last_launch)
{
    options.flush_every = 2;
    options.last_event_only = 1;
    ck_ok(open_all());
    int launches = run_right(inputs[X], inputs[W]);
    ck_assert_int_eq(mock->flushes, (launches + 1) / 2);
    ck_assert_int_eq(mock->events, 1);
}
END_TEST

START_TEST(options_end_where_their_size_says)
{
    options.struct_size = offsetof(clconvrt_options, priority);
    options.last_event_only = 1;
    ck_ok(open_all());
    int launches = run_right(inputs[X], inputs[W]);
    ck_assert_int_eq(mock->events, launches);
}
END_TEST

void add_driver_tests(TCase *tests)
{
    tcase_add_test(tests, device_names_pick_their_profiles);
    tcase_add_loop_test(tests, a_mali_that_allows_small_groups_gives_right_results, 0, 2);
    tcase_add_loop_test(tests, a_plan_past_a_limit_of_the_device_is_refused, 0, 4);
    tcase_add_test(tests, a_buffer_must_allow_what_the_kernels_do);
    tcase_add_test(tests, kernels_correct_a_division_that_the_device_rounds_loosely);
    tcase_add_loop_test(tests, a_priority_is_passed_on_where_the_driver_takes_one, 0, 3);
    tcase_add_test(tests, a_run_can_start_early_and_watch_only_its_last_launch);
    tcase_add_test(tests, options_end_where_their_size_says);
    tcase_add_test(tests, a_failed_build_shows_its_log);
    tcase_add_test(tests, a_missing_driver_is_named);
    tcase_add_test(tests, a_lost_job_is_an_error_and_the_next_run_is_right);
}
