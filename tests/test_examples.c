/* The programs in examples/. */
#include "tests/support/convolutions.h"

#include <glob.h>
#include <string.h>

#define GRADIENT(of) CONVOLUTION, .direction = (of), IMAGE(12, 10, 3, 2, 1), .batch = 2, CHANNELS(8, 16), NHWC
#define ZERO_POINT(value)    \
    {                        \
        1, (const int32_t[]) \
        {                    \
            value            \
        }                    \
    }

/* An example, and the convolution that it says it is, if a description can say that. */
static const struct example {
    const char *path;
    clconv_convolution described;
} examples[] = {
    {"examples/conv1d.seg",
     {LAYER(NULL), .rank = 1, .axes = {{200, 9, .pad_before = 8}}, CHANNELS(16, 16),
      .input_type = CLCONVRT_F64}},
    {"examples/conv2d.seg"},
    {"examples/conv3d.seg",
     {LAYER(NULL), .rank = 3, .axes = {AXIS(6, 3, 1, 1), AXIS(10, 3, 1, 1), AXIS(12, 3, 1, 1)},
      CHANNELS(8, 16), NHWC, .input_type = CLCONVRT_F16}},
    {"examples/depthwise.seg",
     {LAYER(NULL), IMAGE(14, 14, 3, 1, 1), CHANNELS(16, 32), .groups = 16, .channels_last = true,
      .weight_layout = CLCONV_WEIGHTS_ISO}},
    {"examples/gradients.seg"},
    {"examples/grouped.seg", {LAYER(NULL), IMAGE(14, 14, 3, 1, 1), CHANNELS(32, 64), .groups = 4, NHWC}},
    {"examples/int8-fixed-point.seg",
     {LAYER(NULL), IMAGE(14, 14, 3, 1, 1), CHANNELS(16, 4), NHWC, .has_bias = true, .input_type = CLCONVRT_I8,
      .input_zero_point = ZERO_POINT(3), .output_zero_point = ZERO_POINT(5),
      .requantisation = CLCONV_REQUANTISE_FIXED_POINT, .scale_count = 4,
      .scales = (const double[]){0.5 / 512, 0.625 / 1024, 0.75 / 512, 0.875 / 2048}}},
    {"examples/max-plus.seg"},
    {"examples/padding.seg"},
    {"examples/recurrent.seg"},
    {"examples/strided.seg",
     {CONVOLUTION, .rank = 2, .axes = {{20, 3, 2, 2, 1, 2}, {23, 3, 2, 2, 1, 2}}, .batch = 2,
      CHANNELS(8, 16)}},
    {"examples/transformer.seg"},
    {"examples/transposed.seg",
     {LAYER(NULL), .rank = 2, .axes = {{7, 3, 2, 1, 1, 1, 1}, {9, 3, 2, 1, 1, 1, 1}}, CHANNELS(16, 8),
      .transposed = true, .weight_layout = CLCONV_WEIGHTS_IOS}},
    {"examples/uint8-float-scale.seg",
     {LAYER(NULL), IMAGE(14, 14, 3, 1, 1), CHANNELS(16, 16), .input_type = CLCONVRT_U8,
      .input_zero_point = ZERO_POINT(120), .weight_zero_point = ZERO_POINT(131),
      .output_zero_point = ZERO_POINT(128), .requantisation = CLCONV_REQUANTISE_FLOAT, .scale_count = 1,
      .scales = (const double[]){0.0007}}},
    {"examples/view.seg",
     {LAYER(NULL), IMAGE(12, 10, 3, 1, 1), CHANNELS(8, 16), NHWC,
      .input_storage = {(const int64_t[]){0, 100, 8, 1}, 24}}},
};
enum { EXAMPLE_COUNT = sizeof examples / sizeof *examples };

/* The inputs are seeded by their positions, so both compilers hold the same values. */
START_TEST(an_example_computes_what_it_says)
{
    const struct example *example = &examples[_i];
    clconv_compiler *compiler = load_file(example->path, NULL);
    if (example->described.struct_size) {
        clconv_compiler *described = load_convolutions(&example->described, 1, " ");
        ck_assert_uint_eq(clconvrt_tensor_bytes(clconv_describe(compiler)->outputs),
                          clconvrt_tensor_bytes(clconv_describe(described)->outputs));
        void **results = run_on_device(compiler, NULL);
        assert_convolution_results(described, &example->described, results, example->path);
        free_results(compiler, results);
        clconv_destroy(described);
    } else {
        assert_agrees_with_reference(compiler, example->path);
    }
    clconv_destroy(compiler);
}
END_TEST

START_TEST(the_gradient_example_gives_the_gradients)
{
    enum { X, W, DY };
    static const int operands[] = {DY, W, X, DY, DY};
    const clconv_convolution gradients[] = {{GRADIENT(CLCONV_DATA_GRADIENT)},
                                            {GRADIENT(CLCONV_WEIGHT_GRADIENT)},
                                            {GRADIENT(CLCONV_BIAS_GRADIENT)}};
    clconv_compiler *example = load_file("examples/gradients.seg", NULL);
    clconv_compiler *described = load_sharing_inputs(gradients, 3, example, operands, 5);
    void **results = run_on_reference(example);
    assert_convolution_results(described, gradients, results, "examples/gradients.seg");
    free_results(example, results);
    clconv_destroy(described);
    clconv_destroy(example);
}
END_TEST

START_TEST(every_example_is_listed)
{
    glob_t found;
    ck_assert_int_eq(glob("examples/*.seg", 0, NULL, &found), 0);
    for (size_t i = 0; i < found.gl_pathc; i++) {
        bool listed = false;
        for (int j = 0; j < EXAMPLE_COUNT; j++)
            listed = listed || !strcmp(examples[j].path, found.gl_pathv[i]);
        ck_assert_msg(listed, "%s has no test", found.gl_pathv[i]);
    }
    globfree(&found);
}
END_TEST

void add_tests(TCase *tests)
{
    add_sampled_test(tests, an_example_computes_what_it_says, 0, EXAMPLE_COUNT);
    tcase_add_test(tests, the_gradient_example_gives_the_gradients);
    tcase_add_test(tests, every_example_is_listed);
}
