/* Convolutions that broke other libraries, from their users' reports, under each algorithm that applies.
 * A case is smaller than its report where the size was not the point. */
#include "tests/support/convolutions.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const clconv_convolution reports[] = {
    {LAYER("ComputeLibrary 551, 5x5"), IMAGE(35, 35, 5, 1, 2), CHANNELS(48, 64), NHWC},
    {LAYER("tvm 530, large groups"), IMAGE(224, 224, 7, 2, 3), CHANNELS(3, 64)},
    {LAYER("tensorflow 45974, f16 with SAME padding"), IMAGE(26, 26, 3, 1, 1), CHANNELS(64, 16), NHWC,
     .input_type = CLCONVRT_F16},
    {LAYER("tfjs 6808, long thin weights"), IMAGE(12, 10, 3, 1, 1), CHANNELS(816, 816), .groups = 816,
     .channels_last = true, .weight_layout = CLCONV_WEIGHTS_ISO},
    {LAYER("tensorflow 49269, one pixel"), IMAGE(1, 1, 1, 1, 0), CHANNELS(72, 24), NHWC, .has_bias = true},
    {LAYER("ComputeLibrary 78, 2x2"), IMAGE(4, 4, 2, 1, 0), CHANNELS(1, 1), .has_bias = true},
    {LAYER("ComputeLibrary 78, 4x4"), IMAGE(4, 4, 4, 1, 0), CHANNELS(1, 1), .has_bias = true},
    {LAYER("ComputeLibrary 346, two channels"), IMAGE(32, 32, 1, 1, 0), CHANNELS(2, 1), .has_bias = true},
    {LAYER("tvm 19524, output padding"), .rank = 2, .axes = {{7, 3, 2, 1, 1, 1, 1}, {7, 3, 2, 1, 1, 1, 1}},
     CHANNELS(16, 3), .transposed = true, .weight_layout = CLCONV_WEIGHTS_IOS},
    {LAYER("tvm 7090, not square"), IMAGE(23, 40, 3, 1, 1), CHANNELS(128, 16), NHWC},
    {LAYER("candle 3404, equal dimensions"), IMAGE(4, 4, 3, 1, 1), CHANNELS(4, 2)},
    {LAYER("cubek 519, 32768 pixels"), IMAGE(128, 256, 1, 1, 0), CHANNELS(96, 48), .has_bias = true,
     .input_type = CLCONVRT_F16},
    {CONVOLUTION, "oneDNN 6035, weight gradient", CLCONV_WEIGHT_GRADIENT, IMAGE(32, 32, 1, 2, 0), .batch = 32,
     CHANNELS(4, 8), NHWC},

    {CONVOLUTION, "Paddle-Lite 9958, batch", IMAGE(5, 6, 1, 1, 0), .batch = 3, CHANNELS(8, 12)},
    {LAYER("Paddle-Lite 6197, spare lanes"), IMAGE(6, 7, 3, 1, 1), CHANNELS(7, 8), NHWC},
    {LAYER("Paddle-Lite 5500, uneven padding"), .rank = 2, .axes = {{9, 5, 1, 1, 0, 1}, {10, 5, 1, 1, 0, 1}},
     CHANNELS(12, 12), .groups = 12},
    {LAYER("tvm 14996, three outputs"), IMAGE(8, 9, 3, 1, 1), CHANNELS(8, 3)},
    {LAYER("tensorflow 30311, one input"), IMAGE(8, 9, 3, 1, 0), CHANNELS(1, 8), NHWC},
    {LAYER("MNN 951, depthwise transposed"), IMAGE(6, 5, 4, 2, 1), CHANNELS(8, 8), .groups = 8,
     .transposed = true, .weight_layout = CLCONV_WEIGHTS_IOS},
    {LAYER("modular 6129, long 1-D kernel"), .rank = 1, .axes = {AXIS(20, 128, 1, 64)}, CHANNELS(768, 768),
     .groups = 16},
    {LAYER("ppl.nn 969, four channels"), IMAGE(80, 64, 3, 1, 1), CHANNELS(4, 24)},
    {LAYER("nd4j 2457, unequal dilations"), .rank = 2, .axes = {{3, 2, 1, 1}, {3, 2, 1, 2}}, CHANNELS(1, 1)},
    {LAYER("ComputeLibrary 1051, wide dilated"), .rank = 2, .axes = {{1, 1}, {104, 87, 1, 2, 86, 86}},
     CHANNELS(512, 512), .groups = 512},
};
enum { REPORT_COUNT = sizeof reports / sizeof *reports };

START_TEST(reports_pass_under_each_algorithm)
{
    clconv_convolution cases[REPORT_COUNT];
    int count = 0;
    for (int i = 0; i < REPORT_COUNT; i++)
        if (algorithm_applies(_i, &reports[i]))
            cases[count++] = reports[i];
    assert_convolutions_run(load_convolutions(cases, count, "algorithm=%s", algorithms[_i]), cases,
                            algorithms[_i]);
}
END_TEST

/* Many of the reports are from Mali boards, and this is the most limited of them. */
START_TEST(reports_pass_as_planned_for_an_old_mali)
{
    assert_convolutions_run(load_convolutions(reports, REPORT_COUNT, "target=mali-t860"), reports,
                            "mali-t860");
}
END_TEST

/* A description has no activation, so the ReLU of tfjs 6808 is written out. */
START_TEST(long_thin_weights_pass_with_a_fused_relu)
{
    static const char text[] =
        "fn f(x: f32[12, 10, 816], const w: f32[3, 3, 816]) -> (y) { let y = map(h < 12, v < 10, k < 816) {\n"
        "  max(reduce(; r < 3, s < 3) with add { (x[h + r - 1, v + s - 1, k] ?? 0) * w[r, s, k] }, 0) }; }";
    char options[64];
    snprintf(options, sizeof options, "target=mali-g52 algorithm=%s", algorithms[_i]);
    clconv_compiler *compiler = load_text(text, options);
    assert_agrees_with_reference(compiler, options);
    clconv_destroy(compiler);
}
END_TEST

/* PyTorch 9640: rounding (4 - 5) / 2 toward zero would give one output. */
START_TEST(a_window_that_does_not_fit_is_refused)
{
    clconv_convolution conv = {LAYER("small"), .rank = 2, .axes = {{4, 3, 2, 2}, {4, 3, 2, 2}},
                               CHANNELS(1, 1)};
    clconvrt_error error;
    clconv_compiler *compiler = compiler_with(NULL);
    ck_assert_int_eq(clconv_load_convolutions(compiler, &conv, 1, &error), CLCONVRT_BAD_INPUT);
    ck_assert_str_eq(
        error.message,
        "'small': the window does not fit: along spatial axis 0 it spans 5, and the padded input 4");
    clconv_destroy(compiler);
}
END_TEST

/* Two such products overflow a 16-bit partial sum. So do two of 255 and -128, which is what x86 multiplies.
 */
START_TEST(the_most_negative_bytes_do_not_saturate)
{
    enum { SIZE = 6, DEPTH = 32, CASE_COUNT = 3 };
    static const char *const options[] = {
        "algorithm=direct",        "algorithm=spatial-pack", "algorithm=im2col", "algorithm=im2col-tiled",
        "algorithm=implicit-gemm", "target=cpu-avx2",        "target=mali-g52"};
    const clconv_convolution cases[CASE_COUNT] = {
        {LAYER("signed"), IMAGE(SIZE, SIZE, 3, 1, 1), CHANNELS(DEPTH, DEPTH), NHWC,
         .input_type = CLCONVRT_I8},
        {LAYER("depthwise"), IMAGE(SIZE, SIZE, 3, 1, 1), CHANNELS(DEPTH, DEPTH), NHWC, .groups = DEPTH,
         .input_type = CLCONVRT_I8},
        {LAYER("mixed"), IMAGE(SIZE, SIZE, 3, 1, 1), CHANNELS(DEPTH, DEPTH), NHWC, .input_type = CLCONVRT_U8,
         .weight_type = CLCONVRT_I8}};
    clconvrt_error error;
    clconv_compiler *shapes = load_convolutions(cases, CASE_COUNT, " ");
    clconv_compiler *compiler = compiler_with(options[_i]);
    for (int i = 0; i < clconv_describe(shapes)->input_count; i++) {
        const clconvrt_tensor *tensor = &clconv_describe(shapes)->inputs[i].tensor;
        unsigned char bytes[DEPTH * 3 * 3 * DEPTH];
        memset(bytes, tensor->type == CLCONVRT_U8 ? 0xff : 0x80, sizeof bytes);
        ck_ok(clconv_bind(compiler, tensor, bytes, &error));
    }
    clconv_destroy(shapes);
    ck_ok(clconv_load_convolutions(compiler, cases, CASE_COUNT, &error));
    void **results = run_on_device(compiler, NULL);
    ck_assert_int_eq(((int32_t *)results[0])[0], (int64_t)4 * DEPTH * 128 * 128);
    assert_convolution_results(compiler, cases, results, options[_i]);
    free_results(compiler, results);
    clconv_destroy(compiler);
}
END_TEST

void add_tests(TCase *tests)
{
    add_sampled_test(tests, reports_pass_under_each_algorithm, 0, ALGORITHM_COUNT);
    if (getenv("FULL_TESTS"))
        tcase_add_test(tests, reports_pass_as_planned_for_an_old_mali);
    add_sampled_test(tests, long_thin_weights_pass_with_a_fused_relu, 0, ALGORITHM_COUNT);
    tcase_add_test(tests, a_window_that_does_not_fit_is_refused);
    add_sampled_test(tests, the_most_negative_bytes_do_not_saturate, 0, FIRST_WINOGRAD + 2);
}
