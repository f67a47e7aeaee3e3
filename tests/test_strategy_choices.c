/* Which strategy, atomics and memory a program gets, read from the explanation and the code. Nothing is run.
 */
#include "tests/support/harness.h"

#include "ir/kernel.h"

#include <jansson.h>
#include <stdio.h>
#include <string.h>

#define ARGMAX                                                                             \
    "op argmax(a: f32, i: i32; b: f32, j: i32) neutral (-inf, 2147483647) commutative {\n" \
    "  if a > b || (a == b && i < j) then (a, i) else (b, j) }\n"
#define HISTOGRAM(outputs, op, value)                   \
    "size T = 100000, BINS = 100000;\n"                 \
    "fn f(key: i32[T], x: f32[T]) -> (" outputs ") {\n" \
    "  let " outputs " = hist(; t < T) into [BINS] with " op " { [key[t]] => " value " }; }"

static const char integer_sum[] = HISTOGRAM("y", "add", "1");
static const char float_sum[] = HISTOGRAM("y", "add", "x[t]");
static const char argmax[] = ARGMAX HISTOGRAM("y, at", "argmax", "(x[t], t)");
static const char long_sum[] =
    "size T = 1; fn f(x: f32[T]) -> (y) { let y = reduce(; t < T) with add { x[t] }; }";

struct figures {
    int64_t arena_bytes;
    int64_t most_local_bytes;
    int64_t most_groups;
    int launches;
};

static struct figures figures_of(clconv_compiler *compiler)
{
    json_t *report = json_loads(emitted(compiler, CLCONV_EXPLAIN_JSON), 0, NULL);
    const json_t *kernels = json_object_get(report, "kernels");
    struct figures figures = {json_integer_value(json_object_get(report, "arena_bytes")),
                              .launches = (int)json_array_size(kernels)};
    for (int i = 0; i < figures.launches; i++) {
        const json_t *kernel = json_array_get(kernels, (size_t)i);
        figures.most_local_bytes =
            max64(figures.most_local_bytes, json_integer_value(json_object_get(kernel, "local_bytes")));
        figures.most_groups =
            max64(figures.most_groups, json_integer_value(json_object_get(kernel, "groups")));
    }
    json_decref(report);
    clconv_destroy(compiler);
    return figures;
}

/* Inputs are not filled, since some are large. */
static struct figures figures_for(const char *text, const char *options)
{
    clconvrt_error error;
    clconv_compiler *compiler = compiler_with(options);
    ck_ok(clconv_load(compiler, "test.seg", text, strlen(text), &error));
    return figures_of(compiler);
}

static const struct {
    const char *text;
    const char *options;
    const char *tier;
} tiers[] = {
    {integer_sum, "target=generic-gpu", "prim"},
    {float_sum, "target=generic-gpu", "cas"},
    {argmax, "target=generic-gpu", "lock"},
    {integer_sum, "target=generic-gpu BINS=16 atomics=prim", "prim"},
    {integer_sum, "target=generic-gpu BINS=16 atomics=cas", "cas"},
    {integer_sum, "target=generic-gpu BINS=16 atomics=lock", "lock"},
    {integer_sum, "target=cpu-avx2 atomics=cas", "cas"},
    {float_sum, "target=mali-g52 atomics=prim", "cas"},
    {argmax, "target=mali-g52 atomics=cas", "lock"},
};

/* A lock is taken by compare-and-swap, and its holder stores by exchanging. */
START_TEST(the_code_uses_the_tier_that_is_explained)
{
    char member[32];
    snprintf(member, sizeof member, "\"atomics\": \"%s\"", tiers[_i].tier);
    clconv_compiler *compiler = load_text(tiers[_i].text, tiers[_i].options);
    ck_assert_int_eq(count_occurrences(emitted(compiler, CLCONV_EXPLAIN_JSON), member), 1);
    const char *code = emitted(compiler, CLCONV_OPENCL);
    const char *found = strstr(code, "atomic_xchg(")      ? "lock"
                        : strstr(code, "atomic_cmpxchg(") ? "cas"
                        : strstr(code, "atomic_add(")     ? "prim"
                                                          : "none";
    ck_assert_str_eq(found, tiers[_i].tier);
    clconv_destroy(compiler);
}
END_TEST

static const char *const targets[] = {"cpu-avx2", "generic-gpu", "mali-g52"};

START_TEST(scratch_does_not_grow_with_the_input)
{
    static const char *const texts[] = {long_sum, integer_sum, argmax};
    int64_t bytes[2];
    for (int i = 0; i < 2; i++) {
        char options[100];
        snprintf(options, sizeof options, "target=%s T=%d %s", targets[_i / 3], i ? 160000000 : 16000000,
                 _i % 3 ? "BINS=256" : "");
        struct figures figures = figures_for(texts[_i % 3], options);
        ck_assert_int_gt(figures.most_groups, 2);
        bytes[i] = figures.arena_bytes + figures.most_local_bytes;
    }
    ck_assert_int_le(bytes[1], bytes[0]);
}
END_TEST

START_TEST(shared_arrays_leave_local_memory_only_when_they_are_too_large)
{
    static const char text[] =
        "size N = 2000, T = 1; fn f(x: f32[N, T]) -> (y) { let y = group map(n < N) {\n"
        "  let sums = scan(; t < T) with add { x[n, t] };\n"
        "  map(t < T) { sums[t] / sums[T - 1] } }; }";
    struct figures small = figures_for(text, "target=generic-gpu T=500");
    ck_assert_int_ge(small.most_local_bytes, (int64_t)sizeof(float[500]));
    ck_assert_int_eq(small.arena_bytes, 0);
    struct figures large = figures_for(text, "target=generic-gpu T=50000");
    ck_assert_int_le(large.most_local_bytes, 16384);
    ck_assert_int_ge(large.arena_bytes, (int64_t)sizeof(float[50000]));
    ck_assert_int_le(figures_for(text, "target=generic-gpu T=50000 N=20000").most_groups, 256);
}
END_TEST

START_TEST(a_convolution_is_staged_only_where_local_memory_is_fast)
{
    static const char reason[] = "stages its input in local memory";
    clconv_compiler *compiler = load_file("tests/strategies/groups.seg", "target=generic-gpu");
    ck_assert_int_eq(count_occurrences(emitted(compiler, CLCONV_EXPLAIN_JSON), reason), 1);
    clconv_destroy(compiler);
    compiler = load_file("tests/strategies/groups.seg", "target=mali-g52");
    ck_assert_int_eq(count_occurrences(emitted(compiler, CLCONV_EXPLAIN_JSON), reason), 0);
    clconv_destroy(compiler);
}
END_TEST

START_TEST(a_cap_on_groups_holds)
{
    char options[100];
    snprintf(options, sizeof options, "target=%s max-groups=4 T=16000000", targets[_i]);
    ck_assert_int_eq(figures_for(long_sum, options).most_groups, 4);
}
END_TEST

START_TEST(adding_a_histogram_to_an_array_costs_no_launch)
{
    static const char added[] = "size T = 100000, BINS = 100000; fn f(key: i32[T], old: i32[BINS]) -> (z) {\n"
                                "  let y = hist(; t < T) into [BINS] with add { [key[t]] => 1 };\n"
                                "  let z = map(b < BINS) { old[b] + y[b] }; }";
    char options[100];
    snprintf(options, sizeof options, "target=%s %s", targets[_i / 2], _i % 2 ? "BINS=256" : "");
    struct figures alone = figures_for(integer_sum, options);
    struct figures both = figures_for(added, options);
    ck_assert_int_eq(both.launches, alone.launches);
    ck_assert_int_eq(both.arena_bytes, alone.arena_bytes);
}
END_TEST

static void verify_branch_with_barrier(struct context *cx, void *varies)
{
    struct stmt *origin =
        new_map(cx, "y", (struct vars){0}, (struct stmts){0}, one_expr(cx, make_index(cx, 0)));
    struct kernel kernel = {origin, .group_id = new_axis(cx, "group", 4, ROLE_SERIAL),
                            .item_id = new_axis(cx, "item", 4, ROLE_SERIAL)};
    struct var *held = declare_register(cx, &kernel.body, "held",
                                        make_var(cx, *(bool *)varies ? kernel.item_id : kernel.group_id));
    struct steps barrier = one_step(cx, copy_step(cx, (struct step){STEP_BARRIER}));
    steps_append(cx, &kernel.body, steps_if(cx, make_binary_int(cx, OP_LT, make_var(cx, held), 2), barrier));
    verify_kernel(cx, &kernel, "the test");
}

START_TEST(the_verifier_rejects_a_barrier_that_only_some_items_reach)
{
    struct context cx = {0};
    ck_assert_msg(!context_run(&cx, verify_branch_with_barrier, &(bool){false}), "%s", cx.message);
    ck_assert(context_run(&cx, verify_branch_with_barrier, &(bool){true}));
    ck_assert_msg(strstr(cx.message, "varies in the group"), "%s", cx.message);
    context_release(&cx);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, the_code_uses_the_tier_that_is_explained, 0, COUNT_OF(tiers));
    tcase_add_loop_test(tests, scratch_does_not_grow_with_the_input, 0, 3 * COUNT_OF(targets));
    tcase_add_test(tests, shared_arrays_leave_local_memory_only_when_they_are_too_large);
    tcase_add_test(tests, a_convolution_is_staged_only_where_local_memory_is_fast);
    tcase_add_loop_test(tests, a_cap_on_groups_holds, 0, COUNT_OF(targets));
    tcase_add_loop_test(tests, adding_a_histogram_to_an_array_costs_no_launch, 0, 2 * COUNT_OF(targets));
    tcase_add_test(tests, the_verifier_rejects_a_barrier_that_only_some_items_reach);
}
