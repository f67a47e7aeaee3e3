/* Each way of running a fold gives the reference's results, and Oclgrind finds no race in any. */
#include "tests/support/harness.h"

#include "runtime/plan_format.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { MOST_INPUTS = 8 };

struct trial {
    const char *program;
    const char *options;
};

static const struct trial on_pocl[] = {
    {"reduces", "target=host LONG=600011"},
    {"scans", "target=host LONG=1100003"},
    {"histograms", "target=host T=70001"},
    {"histograms", "target=host atomics=cas"},
    {"groups", "target=host"},
    {"groups", "target=host max-groups=3 group-size=24"},
    {"loops", "target=host"},
    {"scans", "target=mali-g52"},
    {"histograms", "target=generic-gpu atomics=lock"},
};

static const struct trial natively[] = {
    {"reduces", "device=native LONG=600011"},   {"scans", "device=native LONG=1100003"},
    {"histograms", "device=native T=70001"},    {"histograms", "device=native atomics=cas threads=5"},
    {"groups", "device=native target=cpu-sse"}, {"loops", "device=native"},
};

static const struct trial on_oclgrind[] = {
    {"reduces", "target=generic-gpu"},
    {"reduces", "target=mali-g52 max-groups=3 group-size=24"},
    {"scans", "target=generic-gpu"},
    {"scans", "target=generic-gpu max-groups=3 group-size=24"},
    {"histograms", "target=generic-gpu"},
    {"histograms", "target=generic-gpu atomics=cas max-groups=3 group-size=24"},
    {"histograms", "target=mali-g52 atomics=lock max-groups=2"},
    {"groups", "target=generic-gpu"},
    {"groups", "target=generic-gpu atomics=lock max-groups=3 group-size=24"},
    {"loops", "target=mali-g52 max-groups=2 group-size=24"},
};

static clconv_compiler *load_trial(struct trial trial)
{
    char path[100];
    snprintf(path, sizeof path, "tests/strategies/%s.seg", trial.program);
    return load_file(path, trial.options);
}

START_TEST(results_agree_on_pocl)
{
    clconv_compiler *compiler = load_trial(on_pocl[_i]);
    assert_agrees_with_reference(compiler, on_pocl[_i].options);
    clconv_destroy(compiler);
}
END_TEST

START_TEST(results_agree_natively)
{
    clconv_compiler *compiler = load_trial(natively[_i]);
    assert_agrees_with_reference(compiler, natively[_i].options);
    clconv_destroy(compiler);
}
END_TEST

/* The `oclgrind` command cannot reach a driver that is opened with dlopen, so it is made the only driver. */
static void select_oclgrind(char *log)
{
    int file = mkstemp(log);
    ck_assert_int_ge(file, 0);
    close(file);
    setenv("OCL_ICD_VENDORS", "/usr/lib/oclgrind/liboclgrind-rt-icd.so", 1);
    setenv("OCLGRIND_DATA_RACES", "1", 1);
    setenv("OCLGRIND_UNINITIALIZED", "1", 1);
    setenv("OCLGRIND_MAX_ERRORS", "3", 1);
    setenv("OCLGRIND_LOG", log, 1);
}

static char *take_log(const char *log)
{
    char *findings = read_whole_file(log, NULL);
    unlink(log);
    return findings;
}

/* Without guard zones: Oclgrind checks bounds itself, and takes an input behind one for uninitialised. */
static void **run_on_oclgrind(const clconv_compiler *compiler, const void *bytes, size_t size)
{
    const clconv_signature *signature = clconv_describe(compiler);
    const void *inputs[MOST_INPUTS];
    for (int i = 0, count = 0; i < signature->input_count; i++)
        if (!signature->inputs[i].is_const)
            inputs[count++] = signature->inputs[i].data;
    void **results = allocate_results(compiler);
    clconvrt_error error;
    clconvrt_device *device;
    clconvrt_plan *plan;
    clconvrt_instance *instance;
    ck_ok(clconvrt_device_open("Oclgrind", &device, &error));
    ck_ok(clconvrt_plan_load(bytes, size, &plan, &error));
    ck_ok(clconvrt_instance_create(plan, device, NULL, &instance, &error));
    ck_ok(clconvrt_run(instance, inputs, results, &error));
    clconvrt_instance_free(instance);
    clconvrt_plan_free(plan);
    clconvrt_device_close(device);
    return results;
}

/* The caller frees it. */
static char *copy_of_plan(clconv_compiler *compiler, size_t *size)
{
    clconvrt_error error;
    const void *bytes;
    ck_ok(clconv_emit(compiler, CLCONV_PLAN, &bytes, size, &error));
    char *plan = malloc(*size);
    ck_assert_ptr_nonnull(plan);
    return memcpy(plan, bytes, *size);
}

START_TEST(oclgrind_finds_nothing)
{
    char log[] = BUILD_DIR "/oclgrind-XXXXXX";
    select_oclgrind(log);
    clconv_compiler *compiler = load_trial(on_oclgrind[_i]);
    size_t size;
    char *plan = copy_of_plan(compiler, &size);
    void **got = run_on_oclgrind(compiler, plan, size);
    void **wanted = run_on_reference(compiler);
    char *findings = take_log(log);
    ck_assert_msg(!*findings, "%s, %s:\n%s", on_oclgrind[_i].program, on_oclgrind[_i].options, findings);
    assert_same_results(compiler, got, wanted, on_oclgrind[_i].options);
    free(findings);
    free(plan);
    free_results(compiler, got);
    free_results(compiler, wanted);
    clconv_destroy(compiler);
}
END_TEST

/* Two barriers order the levels of the tree, and the third closes a round of the virtual groups. */
enum { BARRIERS_IN_ROW_SUM = 3 };

START_TEST(oclgrind_catches_a_missing_barrier)
{
    char log[] = BUILD_DIR "/oclgrind-XXXXXX";
    select_oclgrind(log);
    clconv_compiler *compiler =
        load_text("fn f(x: i32[2, 200]) -> (y) { let y = reduce(n < 2; t < 200) with add { x[n, t] }; }",
                  "target=generic-gpu max-groups=1");
    ck_assert_int_eq(count_occurrences(emitted(compiler, CLCONV_OPENCL), "barrier("), BARRIERS_IN_ROW_SUM);
    size_t size;
    char *plan = copy_of_plan(compiler, &size);
    char *barrier = plan;
    for (int i = 0; i <= _i; i++)
        barrier = memmem(barrier + 1, size - (size_t)(barrier + 1 - plan), "barrier(", strlen("barrier("));
    memset(barrier, ' ', strcspn(barrier, ";"));
    ((struct plan_header *)plan)->checksum = plan_checksum(plan, size);
    free_results(compiler, run_on_oclgrind(compiler, plan, size));
    char *findings = take_log(log);
    ck_assert_msg(*findings, "nothing was found without barrier %d", _i);
    free(findings);
    free(plan);
    clconv_destroy(compiler);
}
END_TEST

void add_tests(TCase *tests)
{
    add_sampled_test(tests, results_agree_on_pocl, 0, sizeof on_pocl / sizeof *on_pocl);
    tcase_add_loop_test(tests, results_agree_natively, 0, sizeof natively / sizeof *natively);
    tcase_add_loop_test(tests, oclgrind_finds_nothing, 0, sizeof on_oclgrind / sizeof *on_oclgrind);
    /* Without the closing barrier, the next round's first one still keeps this kernel right. */
    tcase_add_loop_test(tests, oclgrind_catches_a_missing_barrier, 0, BARRIERS_IN_ROW_SUM - 1);
}
