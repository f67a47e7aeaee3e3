/* The structure of generated kernels, so that a lost optimisation fails without a stopwatch. */
#include "tests/support/harness.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char *const targets[] = {"cpu-avx512", "cpu-avx2", "cpu-neon"};
static const char *const vector_types[] = {"float16 sum", "float8 sum", "float4 sum"};
static const int registers[] = {32, 16, 32};
enum { TARGET_COUNT = 3 };

static const char dense[] =
    "size H = 28, C = 32, K = 64, G = 1;\n"
    "fn conv(x: f32[H, H, C], const w: f32[K, 3, 3, C / G], const b: f32[K]) -> (y) {\n"
    "  let sum = reduce(h < H, v < H, k < K; r < 3, s < 3, c < C / G) with add {\n"
    "    (x[h + r - 1, v + s - 1, k / (K / G) * (C / G) + c] ?? 0) * w[k, r, s, c]\n"
    "  };\n"
    "  let biased = map(h < H, v < H, k < K) { sum[h, v, k] + b[k] };\n"
    "  let y = map(h < H, v < H, k < K) { max(biased[h, v, k], 0) };\n"
    "}\n";

static const char *const shapes[] = {"G=1", "G=2", "C=64 G=64", "H=37 C=21 K=50"};
enum { SHAPE_COUNT = 4 };

static clconv_compiler *load_conv(int target, const char *sizes)
{
    char options[100];
    snprintf(options, sizeof options, "target=%s algorithm=direct %s", targets[target], sizes);
    return load_text(dense, options);
}

static bool accumulates(const char *line, size_t length)
{
    size_t indent = strspn(line, " ");
    return indent + 3 < length && !strncmp(line + indent, "sum", 3) &&
           memmem(line + indent + 3, length - indent - 3, "sum", 3);
}

/* The innermost block with the most accumulating lines, which is the interior's. The caller frees it. */
static char *hottest_block(const char *code)
{
    char *hottest = NULL;
    int most = 0;
    for (const char *open = code; (open = strchr(open, '{')); open++) {
        size_t length = strcspn(open + 1, "{}");
        int count = 0;
        for (const char *line = open + 2; line < open + length; line = strchr(line, '\n') + 1)
            count += accumulates(line, strcspn(line, "\n"));
        if (count > most) {
            most = count;
            free(hottest);
            hottest = strndup(open + 1, length);
        }
    }
    ck_assert_ptr_nonnull(hottest);
    return hottest;
}

START_TEST(inner_loop_has_no_test_or_division)
{
    clconv_compiler *compiler = load_conv(_i % TARGET_COUNT, shapes[_i / TARGET_COUNT]);
    char *loop = hottest_block(emitted(compiler, CLCONV_OPENCL));
    ck_assert_msg(!strpbrk(loop, "?/%<>") && !strstr(loop, "if (") && !strstr(loop, "floor_"), "%s", loop);
    free(loop);
    clconv_destroy(compiler);
}
END_TEST

START_TEST(bias_and_relu_add_no_launch)
{
    clconv_compiler *compiler = load_conv(_i % TARGET_COUNT, shapes[_i / TARGET_COUNT]);
    ck_assert_int_eq(count_occurrences(emitted(compiler, CLCONV_EXPLAIN_JSON), "\"groups\""), 1);
    ck_assert_ptr_nonnull(strstr(emitted(compiler, CLCONV_EXPLAIN_JSON), "\"arena_bytes\": 0"));
    clconv_destroy(compiler);
}
END_TEST

START_TEST(tile_fits_the_targets_registers)
{
    clconv_compiler *compiler = load_conv(_i, "H=56 C=64");
    int sums = count_occurrences(emitted(compiler, CLCONV_OPENCL), vector_types[_i]);
    ck_assert_int_ge(sums, 8);
    ck_assert_int_le(sums, registers[_i] - 3);
    clconv_destroy(compiler);
}
END_TEST

/* Without reuse, each product would need a load of the input as well as one of the weights. */
START_TEST(overlapping_windows_share_their_loads)
{
    clconv_compiler *compiler = load_conv(_i, "C=64 G=64");
    char *loop = hottest_block(emitted(compiler, CLCONV_OPENCL));
    int products = count_occurrences(loop, "= (sum");
    int loads = count_occurrences(loop, "vload");
    ck_assert_msg(loads > 0 && 3 * loads <= 2 * products, "%d loads for %d products", loads, products);
    free(loop);
    clconv_destroy(compiler);
}
END_TEST

START_TEST(only_weights_that_leave_the_cache_are_fetched_ahead)
{
    clconv_compiler *large = load_conv(_i, "H=7 C=256 K=256");
    clconv_compiler *small = load_conv(_i, "H=7 C=16 K=16");
    char *loop = hottest_block(emitted(large, CLCONV_OPENCL));
    ck_assert_ptr_nonnull(strstr(loop, "fetch_ahead("));
    ck_assert_ptr_null(strstr(emitted(small, CLCONV_OPENCL), "fetch_ahead("));
    free(loop);
    clconv_destroy(large);
    clconv_destroy(small);
}
END_TEST

/* A row of nine pixels suits a tile of eight vectors, whose 2.3 MB of weights every tile would fetch anew. */
START_TEST(a_long_sum_gets_a_panel_that_stays_in_the_cache)
{
    enum { BYTES_PER_VECTOR = 3 * 3 * 512 * 64, CACHE_BYTES = 1 << 20 };
    clconv_compiler *compiler = load_conv(0, "H=9 C=512 K=512");
    char *loop = hottest_block(emitted(compiler, CLCONV_OPENCL));
    int vectors = count_occurrences(loop, "vload");
    ck_assert_msg(vectors > 0 && vectors * BYTES_PER_VECTOR < CACHE_BYTES, "%s", loop);
    free(loop);
    clconv_destroy(compiler);
}
END_TEST

/* Weights that are left as bytes would be widened and paired again at each step. */
START_TEST(a_dot_product_of_pairs_loads_its_words_whole)
{
    clconv_compiler *compiler =
        load_text("fn f(x: i8[96, 64], const w: i8[32, 64]) -> (y) {"
                  "  let y = reduce(p < 96, k < 32; c < 64) with add { i32(x[p, c]) * i32(w[k, c]) }; }",
                  "target=cpu-avx2");
    char *loop = hottest_block(emitted(compiler, CLCONV_OPENCL));
    ck_assert_msg(strstr(loop, "dot_i16") && !strstr(loop, "convert_") && !strstr(loop, "<<"), "%s", loop);
    free(loop);
    clconv_destroy(compiler);
}
END_TEST

/* Seven positions fill no vector, so the lanes are channels, which lie 49 elements apart. */
START_TEST(a_channels_first_result_is_stored_in_rows)
{
    char options[32];
    snprintf(options, sizeof options, "target=%s", targets[_i]);
    clconv_compiler *compiler =
        load_text("fn f(x: f32[7, 7, 64], const w: f32[100, 64]) -> (y) {"
                  "  let y = reduce(k < 100, h < 7, v < 7; c < 64) with add { x[h, v, c] * w[k, c] }; }",
                  options);
    const char *code = emitted(compiler, CLCONV_OPENCL);
    ck_assert_msg(strstr(code, "  vstore_global_float4(") && !strstr(code, "] = "), "%s", code);
    assert_agrees_with_reference(compiler, options);
    clconv_destroy(compiler);
}
END_TEST

START_TEST(output_is_deterministic)
{
    clconv_compiler *first = load_conv(0, shapes[_i]);
    clconv_compiler *second = load_conv(0, shapes[_i]);
    ck_assert_str_eq(emitted(first, CLCONV_OPENCL), emitted(second, CLCONV_OPENCL));
    clconv_destroy(first);
    clconv_destroy(second);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, inner_loop_has_no_test_or_division, 0, TARGET_COUNT * SHAPE_COUNT);
    tcase_add_loop_test(tests, bias_and_relu_add_no_launch, 0, TARGET_COUNT * SHAPE_COUNT);
    tcase_add_loop_test(tests, tile_fits_the_targets_registers, 0, TARGET_COUNT);
    tcase_add_loop_test(tests, overlapping_windows_share_their_loads, 0, TARGET_COUNT);
    tcase_add_loop_test(tests, only_weights_that_leave_the_cache_are_fetched_ahead, 0, TARGET_COUNT);
    tcase_add_test(tests, a_long_sum_gets_a_panel_that_stays_in_the_cache);
    tcase_add_test(tests, a_dot_product_of_pairs_loads_its_words_whole);
    tcase_add_loop_test(tests, a_channels_first_result_is_stored_in_rows, 0, TARGET_COUNT);
    tcase_add_loop_test(tests, output_is_deterministic, 0, SHAPE_COUNT);
}
