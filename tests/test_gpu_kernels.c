/* What is particular to kernels for GPUs, and half precision. scripts/mali-check has the checks that need
 * Mesa.
 */
#include "runtime/opencl.h"
#include "tests/mock/driver.h"
#include "tests/support/harness.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

static const char two_layers[] =
    "size H = 28, C = 32;\n"
    "fn f(x: f32[H, H, C], const u: f32[C, C], const w: f32[C, 3, 3, C]) -> (y) {\n"
    "  let t = reduce(h < H, v < H, k < C; c < C) with add { x[h, v, c] * u[k, c] };\n"
    "  let y = reduce(h < H, v < H, k < C; r < 3, s < 3, c < C) with add {\n"
    "    (t[h + r - 1, v + s - 1, c] ?? 0) * w[k, r, s, c]\n"
    "  };\n"
    "}\n";

static const char *const malis[] = {"target=mali-g52 algorithm=direct H=56 C=64",
                                    "target=mali-g610 algorithm=direct H=56 C=64",
                                    "target=mali-g720 algorithm=direct H=56 C=64"};

static long figure(clconv_compiler *compiler, const char *name)
{
    const char *at = strstr(emitted(compiler, CLCONV_EXPLAIN_JSON), name);
    ck_assert_ptr_nonnull(at);
    return strtol(strchr(at, ':') + 1, NULL, 10);
}

START_TEST(padded_inner_loop_has_wide_loads_and_no_test_or_multiplied_index)
{
    clconv_compiler *compiler = load_text(two_layers, malis[_i]);
    const char *kernel = strstr(emitted(compiler, CLCONV_OPENCL), "_y(");
    const char *start = strchr(strstr(kernel, "OPAQUE"), '{');
    char *loop = strndup(start, strcspn(start, "}"));
    int loads = count_occurrences(loop, "load_");
    ck_assert_msg(!strpbrk(loop, "?/%<>") && !strstr(loop, "_at *"), "%s", loop);
    ck_assert_int_eq(count_occurrences(loop, "load_float4_at16"), loads);
    ck_assert_int_ge(count_occurrences(loop, "= (sum"), loads * 5 / 3);
    ck_assert_ptr_null(strstr(kernel, "barrier"));
    free(loop);
    clconv_destroy(compiler);
}
END_TEST

static const char *const in_halves[] = {"precision=f16", "precision=f16 target=mali-g52",
                                        "precision=f16 target=mali-g610 H=9 C=21",
                                        "precision=f16 target=generic-gpu algorithm=winograd"};

START_TEST(half_precision_agrees_with_the_reference)
{
    clconv_compiler *compiler = load_text(two_layers, in_halves[_i]);
    ck_assert_ptr_nonnull(strstr(emitted(compiler, CLCONV_OPENCL), "global half *"));
    assert_agrees_with_reference(compiler, in_halves[_i]);
    clconv_destroy(compiler);
}
END_TEST

START_TEST(half_precision_halves_weights_and_intermediates)
{
    clconv_compiler *floats = load_text(two_layers, "target=mali-g610 algorithm=direct");
    clconv_compiler *halves = load_text(two_layers, "target=mali-g610 algorithm=direct precision=f16");
    ck_assert_int_eq(2 * figure(halves, "arena_bytes"), figure(floats, "arena_bytes"));
    ck_assert_int_le(10 * figure(halves, "weight_bytes"), 6 * figure(floats, "weight_bytes"));
    ck_assert_int_eq(clconv_describe(halves)->outputs[0].type, CLCONVRT_F32);
    ck_assert_ptr_nonnull(strstr(emitted(halves, CLCONV_OPENCL), "f16x8 part"));
    clconv_destroy(floats);
    clconv_destroy(halves);
}
END_TEST

START_TEST(long_launch_is_cut_into_launches_of_one_function)
{
    static const char source[] = "fn f(x: i32[1400], w: i32[500000]) -> (y) {\n"
                                 "  let y = reduce(i < 498000; r < 1400) with max { x[r] ^ w[i + r] };\n"
                                 "}\n";
    clconv_compiler *compiler = load_text(source, "target=mali-t860");
    ck_assert_int_ge(count_occurrences(emitted(compiler, CLCONV_EXPLAIN_JSON), "\"groups\""), 2);
    ck_assert_int_eq(count_occurrences(emitted(compiler, CLCONV_OPENCL), "kernel void"), 1);
    assert_agrees_with_reference(compiler, "a launch in pieces");
    clconv_destroy(compiler);
}
END_TEST

static const char *const menus[] = {"weights", "warp", "share", "fusion"};

/* Each of three candidates that the model would not take, in floats and in halves. */
START_TEST(what_a_tuner_may_choose_agrees_with_the_reference)
{
    static const char block[] =
        "fn f(x: f32[9, 9, 256], const u: f32[48, 256], const w: f32[3, 3, 48], const z: f32[16, 48]) -> (y) "
        "{\n"
        "  let s = reduce(h < 9, v < 9, k < 48; c < 256) with add { x[h, v, c] * u[k, c] };\n"
        "  let t = reduce(h < 9, v < 9, c < 48; i < 3, j < 3) with add {\n"
        "    (s[h + i - 1, v + j - 1, c] ?? 0) * w[i, j, c]\n"
        "  };\n"
        "  let y = reduce(h < 9, v < 9, k < 16; c < 48) with add { t[h, v, c] * z[k, c] };\n"
        "}\n";
    const char *settings = _i / 4 % 2 ? "target=mali-g610 precision=f16" : "target=mali-g610";
    clconv_compiler *usual = load_text(block, settings);
    clconv_compiler *compiler = load_text(block, settings);
    overrule_model(compiler, menus[_i % 4], 1 + _i / 8);
    ck_assert_str_ne(emitted(compiler, CLCONV_OPENCL), emitted(usual, CLCONV_OPENCL));
    assert_agrees_with_reference(compiler, menus[_i % 4]);
    clconv_destroy(usual);
    clconv_destroy(compiler);
}
END_TEST

START_TEST(weights_are_an_image_only_on_a_device_with_room_for_it)
{
    enum { TEXELS = 16 * 64 / 4 };
    static const cl_device_info queries[] = {CL_DEVICE_IMAGE_MAX_BUFFER_SIZE, CL_DEVICE_IMAGE_MAX_BUFFER_SIZE,
                                             CL_DEVICE_IMAGE_SUPPORT};
    static const int answers[] = {TEXELS, TEXELS - 1, CL_FALSE};
    setenv("CLCONV_OPENCL_LIBRARY", MOCK_LIBRARY, 1);
    struct mock *mock = dlsym(dlopen(MOCK_LIBRARY, RTLD_NOW), "mock");
    mock->device_number.query = queries[_i];
    mock->device_number.answer = (uint64_t)answers[_i];
    clconv_compiler *compiler =
        load_text("fn f(x: f32[8, 64], const w: f32[16, 64]) -> (y) {"
                  "  let y = reduce(p < 8, k < 16; c < 64) with add { x[p, c] * w[k, c] }; }",
                  "target=mali-g610");
    overrule_model(compiler, "weights", 1);
    assert_agrees_with_reference(compiler, "weights as an image");
    ck_assert_int_eq(mock->images, !_i);
    ck_assert_int_eq(mock->live_objects, 0);
    clconv_destroy(compiler);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, padded_inner_loop_has_wide_loads_and_no_test_or_multiplied_index, 0, 3);
    tcase_add_loop_test(tests, half_precision_agrees_with_the_reference, 0, 4);
    tcase_add_test(tests, half_precision_halves_weights_and_intermediates);
    add_sampled_test(tests, what_a_tuner_may_choose_agrees_with_the_reference, 0, 24);
    tcase_add_loop_test(tests, weights_are_an_image_only_on_a_device_with_room_for_it, 0, 3);
    tcase_add_test(tests, long_launch_is_cut_into_launches_of_one_function);
}
