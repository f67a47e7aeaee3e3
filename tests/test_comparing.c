/* What `check` is built on: seeded inputs, and the error that a result is allowed. */
#include "tests/support/harness.h"

START_TEST(seeded_integers_reach_the_ends_of_their_types)
{
    clconv_compiler *compiler = load_text("fn f(a: i16[2000], b: i32[2000], c: i64[2000]) -> (low, high) {"
                                          "  let low = reduce(; i < 2000) with min { i64(a[i]) + i64(b[i]) };"
                                          "  let high = reduce(; i < 2000) with max { c[i] }; }",
                                          NULL);
    void **results = run_on_reference(compiler);
    ck_assert_int_le(*(int64_t *)results[0], INT32_MIN);
    ck_assert_int_eq(*(int64_t *)results[1], INT64_MAX);
    free_results(compiler, results);
    clconv_destroy(compiler);
}
END_TEST

START_TEST(a_double_is_held_to_the_precision_that_made_it)
{
    clconv_compiler *compiler = load_text("fn f(x: f64, y: f32) -> (exact, widened) {"
                                          "  let exact = map() { x * x };"
                                          "  let widened = map() { f64(exp(y)) }; }",
                                          NULL);
    const double wanted = 1;
    ck_assert_int_eq(clconv_compare(compiler, 0, &(double){1 + 1e-12}, &wanted).count, 0);
    ck_assert_int_eq(clconv_compare(compiler, 0, &(double){1 + 1e-7}, &wanted).count, 1);
    ck_assert_int_eq(clconv_compare(compiler, 1, &(double){1 + 1e-7}, &wanted).count, 0);
    clconv_destroy(compiler);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, seeded_integers_reach_the_ends_of_their_types);
    tcase_add_test(tests, a_double_is_held_to_the_precision_that_made_it);
}
