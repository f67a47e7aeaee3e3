/* Plans of one size and of several, and the cache of their programs. */
#include "runtime/plan_format.h"
#include "tests/runtime/fixture.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static void reseal(void *copy)
{
    ((struct plan_header *)copy)->checksum = plan_checksum(copy, plan_size);
}

START_TEST(a_damaged_plan_is_refused)
{
    unsigned char *copy = malloc(plan_size);
    for (size_t at = 0; at < plan_size; at++) {
        memcpy(copy, plan_bytes, plan_size);
        ck_assert_int_eq(clconvrt_plan_load(copy, at, &plan, NULL), CLCONVRT_BAD_INPUT);
        copy[at] ^= 0x40;
        ck_assert_int_ne(clconvrt_plan_borrow(copy, plan_size, &plan, NULL), CLCONVRT_OK);
    }
    /* With a right checksum, every number that points into the plan is still checked. */
    const struct plan_layout layout = plan_layout_of(plan_bytes);
    for (size_t at = layout.arguments; at < layout.strings; at += sizeof(struct plan_argument))
        for (size_t member = 0; member < offsetof(struct plan_argument, prepared_block); member += 4) {
            memcpy(copy, plan_bytes, plan_size);
            copy[at + member + 3] = 0x7F;
            reseal(copy);
            ck_fails(clconvrt_plan_borrow(copy, plan_size, &plan, &error), CLCONVRT_BAD_INPUT, "invalid");
        }
    free(copy);
}
END_TEST

/* Writes the list over the start of the plan's source. */
static clconvrt_status open_needing(const char *features)
{
    const void *original = plan_bytes;
    struct plan_header *copy = memcpy(malloc(plan_size), plan_bytes, plan_size);
    memcpy((char *)copy + plan_layout_of(copy).strings + copy->source, features, strlen(features) + 1);
    copy->extensions = copy->source;
    reseal(copy);
    plan_bytes = copy;
    clconvrt_status status = open_all();
    close_all();
    plan_bytes = original;
    free(copy);
    return status;
}

START_TEST(a_missing_feature_is_named)
{
    ck_fails(open_needing("cl_khr_fp64 cl_khr_fp6"), CLCONVRT_UNSUPPORTED, "needs cl_khr_fp6,");
#if defined(__x86_64__)
    ck_fails(open_needing("x86_sse2 arm_dotprod"), CLCONVRT_UNSUPPORTED, "needs arm_dotprod,");
#endif
    mock->gpu_name = "Mali-G52";
    ck_fails(open_needing("x86_sse2"), CLCONVRT_UNSUPPORTED, "needs x86_sse2, which Mali-G52 lacks");
}
END_TEST

/* ---- The cache ---- */

static void overwrite(const char *path, long at)
{
    FILE *file = fopen(path, "r+b");
    ck_assert(file && !fseek(file, at, SEEK_SET) && fputs("damage", file) >= 0 && !fclose(file));
}

START_TEST(the_cache_rebuilds_what_is_damaged_or_stale)
{
    options.cache_folder = mkdtemp(cache);
    ck_assert(open_run_and_close());
    ck_assert(!open_run_and_close());
    char *entry = first_entry(1);
    ck_assert_ptr_nonnull(entry);
    for (int damage = 0; damage < 4; damage++) {
        if (damage < 2)
            overwrite(entry, damage * 1000L);
        else
            ck_assert(!truncate(entry, (damage - 2) * 1000L));
        ck_assert(open_run_and_close());
        ck_assert(!open_run_and_close());
    }
    free(entry);
    mock->refuses_binaries = true;
    ck_assert(open_run_and_close());
    mock->refuses_binaries = false;
    mock->driver_version = "v1.r54p1";
    ck_assert(open_run_and_close());
    mock->gpu_name = "Mali-G52";
    ck_assert(open_run_and_close());
    ck_assert(!open_run_and_close());
    options.cache_folder = SOURCE_DIR "/configure.ac/not-a-folder";
    ck_assert(open_run_and_close());
}
END_TEST

static void compile_sizes(void)
{
    static const char text[] = "size N = 1;\n"
                               "fn f(x: i32[N], const w: i32[96], step: i32) -> (y) {\n"
                               "  let y = map(i < N) { x[i] * w[x[i] % 96] + step };\n"
                               "}\n";
    clconv_destroy(compiler);
    compiler = clconv_create();
    ck_ok(clconv_set_option(compiler, "target", "cpu-sse", &error));
    ck_ok(clconv_define_list(compiler, "N", (int64_t[]){5, N}, 2, &error));
    ck_ok(clconv_bind(compiler, &(clconvrt_tensor){"w", CLCONVRT_I32, 1, {N}}, inputs[W], &error));
    ck_ok(clconv_load(compiler, "sizes.seg", text, strlen(text), &error));
    ck_ok(clconv_emit(compiler, CLCONV_PLAN, &plan_bytes, &plan_size, &error));
}

static clconvrt_status fit(int64_t count, const clconvrt_plan_info **info)
{
    const clconvrt_tensor shapes[] = {{.rank = 1, .dims = {count}}, {.rank = -1}};
    return clconvrt_fit_inputs(instance, shapes, info, &error);
}

START_TEST(one_instance_runs_every_size)
{
    const int32_t step = 7;
    compile_sizes();
    options.guard_buffers = true;
    ck_ok(open_all());
    ck_assert_int_eq(clconvrt_plan_describe(plan)->size_count, 2);
    ck_assert_uint_eq(clconvrt_plan_describe(plan)->weight_bytes, sizeof inputs[W]);
    ck_ok(clconvrt_write_input(instance, 1, &step, sizeof step, &error));
    int objects = mock->live_objects;
    for (int turn = 0; turn < 4; turn++) {
        const clconvrt_plan_info *info;
        int32_t y[N];
        ck_ok(fit(turn % 2 ? 5 : N, &info));
        ck_assert_str_eq(info->size_name, turn % 2 ? "N=5" : "N=96");
        ck_fails(clconvrt_enqueue(instance, &error), CLCONVRT_BAD_INPUT, "input 'x' has no value");
        ck_ok(clconvrt_run(instance, (const void *[]){inputs[X], NULL}, (void *[]){y}, &error));
        for (int i = 0; i < info->outputs[0].dims[0]; i++)
            ck_assert_int_eq(y[i], inputs[X][i] * inputs[W][inputs[X][i] % N] + step);
        /* The second size adds a program and its kernel, and no buffer. */
        ck_assert_int_eq(mock->live_objects, objects + 2);
    }
    ck_fails(fit(6, NULL), CLCONVRT_BAD_INPUT, "no size takes x[6]; the sizes:\n  N=5 x[5]\n  N=96 x[96]");
    ck_fails(clconvrt_select_size(instance, 2, &error), CLCONVRT_BAD_INPUT, "there is no size 2");
    ck_assert_ptr_null(clconvrt_plan_at_size(plan, -1));
}
END_TEST

START_TEST(a_size_that_fails_to_build_can_be_tried_again)
{
    compile_sizes();
    ck_ok(open_all());
    int objects = mock->live_objects;
    int call = 0;
    for (mock->calls_until_failure = ++call; fit(N, NULL); mock->calls_until_failure = ++call)
        ck_assert_int_eq(mock->live_objects, objects);
    mock->calls_until_failure = 0;
    ck_assert_int_gt(call, 1);
}
END_TEST

START_TEST(a_damaged_plan_of_sizes_is_refused)
{
    compile_sizes();
    unsigned char *copy = malloc(plan_size);
    for (size_t at = 0; at < plan_size; at++) {
        memcpy(copy, plan_bytes, plan_size);
        ck_assert_int_eq(clconvrt_plan_load(copy, at, &plan, NULL), CLCONVRT_BAD_INPUT);
        copy[at] ^= 0x40;
        ck_assert_int_ne(clconvrt_plan_borrow(copy, plan_size, &plan, NULL), CLCONVRT_OK);
    }
    const size_t entry = sizeof(struct plan_directory) + sizeof(struct plan_entry);
    const size_t second = (size_t)plan_entry_at(plan_bytes, 1).block * PLAN_BLOCK;
    const size_t numbers[] = {offsetof(struct plan_directory, entry_count),
                              entry + offsetof(struct plan_entry, block),
                              entry + offsetof(struct plan_entry, name),
                              second + offsetof(struct plan_header, size),
                              second + offsetof(struct plan_header, constant_bytes),
                              second + offsetof(struct plan_header, input_count),
                              second + (size_t)plan_layout_of(plan_header_at(plan_bytes, 1)).arguments};
    for (size_t i = 0; i < sizeof numbers / sizeof *numbers; i++) {
        memcpy(copy, plan_bytes, plan_size);
        copy[numbers[i] + 2] = 0x7F;
        reseal(copy);
        ck_fails(clconvrt_plan_borrow(copy, plan_size, &plan, &error), CLCONVRT_BAD_INPUT, "damaged");
    }
    free(copy);
}
END_TEST

void add_plan_tests(TCase *tests)
{
    tcase_add_test(tests, a_damaged_plan_is_refused);
    tcase_add_test(tests, a_missing_feature_is_named);
    tcase_add_test(tests, the_cache_rebuilds_what_is_damaged_or_stale);
    tcase_add_test(tests, one_instance_runs_every_size);
    tcase_add_test(tests, a_size_that_fails_to_build_can_be_tried_again);
    tcase_add_test(tests, a_damaged_plan_of_sizes_is_refused);
}
