/* The public description of a convolution: its signature, its refusals, and the edges of its arithmetic. */
#include "tests/support/convolutions.h"

#include <math.h>
#include <string.h>

#define SMALL LAYER(NULL), IMAGE(5, 6, 3, 1, 1), CHANNELS(4, 6)
#define SMALL_INT8 SMALL, .input_type = CLCONVRT_I8
#define LINE(...) LAYER(NULL), .rank = 1, .axes = {__VA_ARGS__}, CHANNELS(1, 1)
#define SCALES(how, ...)                                                                      \
    .requantisation = CLCONV_REQUANTISE_##how,                                                \
    .scale_count = sizeof(double[]){__VA_ARGS__} / sizeof(double), .scales = (const double[]) \
    {                                                                                         \
        __VA_ARGS__                                                                           \
    }

static void assert_tensor(const clconvrt_tensor *tensor, const char *name, clconvrt_type type,
                          size_t elements)
{
    ck_assert_str_eq(tensor->name, name);
    ck_assert_int_eq(tensor->type, type);
    ck_assert_uint_eq(clconvrt_tensor_bytes(tensor), elements * clconvrt_type_bytes(type));
}

START_TEST(tensors_are_named_and_ordered_as_documented)
{
    const clconv_convolution cases[] = {
        {LAYER("a"), IMAGE(5, 6, 3, 1, 1), CHANNELS(4, 6), .has_bias = true, .input_type = CLCONVRT_U8,
         .weight_type = CLCONVRT_I8, .input_zero_point = {1}, .weight_zero_point = {6},
         .output_zero_point = {1}, .requantisation = CLCONV_REQUANTISE_FLOAT, .scale_count = 6},
        {SMALL, .direction = CLCONV_WEIGHT_GRADIENT, .input_storage = {.offset = 7}}};
    clconv_compiler *compiler = load_convolutions(cases, 2, " ");
    const clconv_signature *signature = clconv_describe(compiler);
    static const struct {
        const char *name;
        clconvrt_type type;
        int elements;
        int is_const;
    } inputs[] = {{"a.x", CLCONVRT_U8, 120},          {"a.w", CLCONVRT_I8, 216, true},
                  {"a.bias", CLCONVRT_I32, 6, true},  {"a.x_zero_point", CLCONVRT_U8, 1},
                  {"a.w_zero_point", CLCONVRT_I8, 6}, {"a.y_zero_point", CLCONVRT_U8, 1},
                  {"a.scale", CLCONVRT_F32, 6},       {"1.x", CLCONVRT_F32, 127},
                  {"1.dy", CLCONVRT_F32, 180}};
    ck_assert_int_eq(signature->input_count, sizeof inputs / sizeof *inputs);
    for (int i = 0; i < signature->input_count; i++) {
        assert_tensor(&signature->inputs[i].tensor, inputs[i].name, inputs[i].type,
                      (size_t)inputs[i].elements);
        ck_assert_int_eq(signature->inputs[i].is_const, inputs[i].is_const);
    }
    assert_tensor(&signature->outputs[0], "a.y", CLCONVRT_U8, 180);
    assert_tensor(&signature->outputs[1], "1.dw", CLCONVRT_F32, 216);
    assert_convolutions_run(compiler, cases, "with parameters at run time");
}
END_TEST

static const struct refusal {
    const char *cause;
    clconv_convolution convolution;
    bool unsupported;
} refusals[] = {
    {"struct_size is 0", {0}},
    {"rank is 0, expected 1 to 3", {CONVOLUTION}},
    {"rank is 4, expected 1 to 3", {CONVOLUTION, .rank = 4}},
    {"axes[0].kernel is 0", {LINE({5})}},
    {"batch is 0", {CONVOLUTION, IMAGE(5, 6, 3, 1, 1), CHANNELS(4, 6)}},
    {"direction is 9", {SMALL, .direction = 9}},
    {"weight_layout is 9", {SMALL, .weight_layout = 9}},
    {"input_type is 99", {SMALL, .input_type = 99}},
    {"4 input and 6 output channels do not divide into 4 groups", {SMALL, .groups = 4}},
    {"the stride is -1", {LINE({5, 3, -1})}},
    {"padding along spatial axis 0 is negative", {LINE({5, 3, .pad_after = -1})}},
    {"padding along spatial axis 0 is negative", {LINE({5, 3, .pad_before = INT64_MAX})}},
    {"only a transposed convolution has output padding", {LINE({5, 3, .output_padding = 1})}},
    {"the padding leaves no output", {LINE(AXIS(2, 3, 1, 2)), .transposed = true}},
    {"over the limit", {LINE(AXIS(INT32_MAX, 3, INT32_MAX, 0)), .transposed = true}, true},
    {"over the limit", {LAYER(NULL), IMAGE(INT32_MAX, INT32_MAX, 1, 1, 0), CHANNELS(9, 9)}, true},
    {"reach 2 element(s) before", {LINE({5, 3}), .input_storage = {(const int64_t[]){0, 0, -1}, 2}}},
    {"over the limit", {LINE({5, 3}), .input_storage = {(const int64_t[]){0, 0, INT32_MAX}}}, true},
    {"the input is f32 and the weights are f16", {SMALL, .weight_type = CLCONVRT_F16}},
    {"the input is i32", {SMALL, .input_type = CLCONVRT_I32}},
    {"f32 cannot give i32", {SMALL, .result_type = CLCONVRT_I32}},
    {"i8 cannot give i8 without a requantisation", {SMALL_INT8, .result_type = CLCONVRT_I8}},
    {"f32 has no zero points", {SMALL, .input_zero_point = {1}}},
    {"does not fit i8", {SMALL_INT8, .input_zero_point = {1, (const int32_t[]){128}}}},
    {"one for each of 6 channels", {SMALL_INT8, .weight_zero_point = {4}}},
    {"count of x_zero_point is 0", {SMALL_INT8, .input_zero_point = {0, (const int32_t[]){1}}}},
    {"there are 2 scales", {SMALL_INT8, SCALES(FIXED_POINT, 0.5, 0.25)}},
    {"scales[0] is nan", {SMALL_INT8, SCALES(FLOAT, NAN)}},
    {"over the limit of 2^30", {SMALL_INT8, SCALES(FIXED_POINT, 1e10)}, true},
    {"needs its scales now", {SMALL_INT8, .requantisation = CLCONV_REQUANTISE_FIXED_POINT, .scale_count = 1}},
    {"need a requantisation", {SMALL_INT8, .output_max = 6}},
    {"output_max is 200", {SMALL_INT8, SCALES(FLOAT, 1), .output_max = 200}},
    {"gives i8, u8 or i16, not f32", {SMALL, SCALES(FLOAT, 1)}},
    {"a gradient has no zero points",
     {SMALL_INT8, .direction = CLCONV_DATA_GRADIENT, .input_zero_point = {1}},
     true},
};

static void assert_refused(clconv_compiler *compiler, const void *convolutions, int count,
                           clconvrt_status status, const char *cause)
{
    clconvrt_error error = {0};
    clconvrt_status got = clconv_load_convolutions(compiler, convolutions, count, &error);
    ck_assert_msg(got == status && strstr(error.message, cause), "status %d, '%s'; expected %d, '%s'", got,
                  error.message, status, cause);
}

START_TEST(a_bad_description_is_refused_and_the_compiler_stays_usable)
{
    const struct refusal *refusal = &refusals[_i];
    clconvrt_error error;
    clconv_compiler *compiler = compiler_with(NULL);
    assert_refused(compiler, &refusal->convolution, 1,
                   refusal->unsupported ? CLCONVRT_UNSUPPORTED : CLCONVRT_BAD_INPUT, refusal->cause);
    ck_ok(clconv_load_convolutions(compiler, &(clconv_convolution){SMALL}, 1, &error));
    ck_assert_str_eq(clconv_describe(compiler)->outputs[0].name, "y");
    clconv_destroy(compiler);
}
END_TEST

START_TEST(a_bad_call_is_refused)
{
    clconv_convolution twins[] = {{SMALL}, {SMALL}};
    twins[0].name = twins[1].name = "same";
    clconvrt_error error;
    clconv_compiler *compiler = compiler_with(NULL);
    assert_refused(compiler, NULL, 1, CLCONVRT_BAD_INPUT, "no convolution");
    assert_refused(compiler, twins, 0, CLCONVRT_BAD_INPUT, "no convolution");
    assert_refused(compiler, twins, 2, CLCONVRT_BAD_INPUT, "two convolutions are named 'same'");
    ck_ok(clconv_load_convolutions(compiler, twins, 1, &error));
    assert_refused(compiler, twins, 1, CLCONVRT_BAD_INPUT, "loads one source");
    clconv_destroy(compiler);
}
END_TEST

START_TEST(a_later_release_of_the_struct_works_until_it_uses_what_is_new)
{
    struct {
        clconv_convolution known;
        int64_t added;
    } later[2] = {{{SMALL}}, {{SMALL}, 1}};
    later[0].known.struct_size = later[1].known.struct_size = sizeof *later;
    clconvrt_error error;
    clconv_compiler *compiler = compiler_with(NULL);
    assert_refused(compiler, later, 2, CLCONVRT_UNSUPPORTED, "a clconv_convolution sets members");
    later[1].added = 0;
    ck_ok(clconv_load_convolutions(compiler, &later[0].known, 2, &error));
    ck_assert_int_eq(clconv_describe(compiler)->output_count, 2);
    clconv_destroy(compiler);
}
END_TEST

/* With weights of 0 the sums are the biases. A scale of 1/4 is a half, then a shift by one: TFLite takes 5 to
 * 3 and then to 2, where one rounding gives 1. */
START_TEST(requantisations_round_as_their_originals_do)
{
    enum { COUNT = 12 };
    static const int32_t sums[COUNT] = {5, -5, 2, -2, 10, -10, -7, 100, INT32_MAX, INT32_MIN, INT32_MAX, 999};
    static const double scales[COUNT] = {0.25, 0.25, 0.25,    0.25,    0.25, 0.25,
                                         0.5,  3,    0x1p-31, 0x1p-31, 1e-3, 1e-12};
    static const int16_t wanted[2][COUNT] = {{2, -1, 1, -1, 3, -3, -3, 300, 1, -1, INT16_MAX, 0},
                                             {1, -1, 0, 0, 2, -2, -4, 300, 1, -1, INT16_MAX, 0}};
    static const int8_t weights[COUNT];
    const clconv_convolution conv = {LAYER(NULL),
                                     .rank = 1,
                                     .axes = {{1, 1}},
                                     CHANNELS(1, COUNT),
                                     .has_bias = true,
                                     .input_type = CLCONVRT_I8,
                                     .result_type = CLCONVRT_I16,
                                     .scale_count = COUNT,
                                     .scales = scales,
                                     .requantisation =
                                         _i ? CLCONV_REQUANTISE_FLOAT : CLCONV_REQUANTISE_FIXED_POINT};
    clconvrt_error error;
    clconv_compiler *compiler = compiler_with(NULL);
    ck_ok(clconv_bind(compiler, &(clconvrt_tensor){"w", CLCONVRT_I8, 3, {COUNT, 1, 1}}, weights, &error));
    ck_ok(clconv_bind(compiler, &(clconvrt_tensor){"bias", CLCONVRT_I32, 1, {COUNT}}, sums, &error));
    ck_ok(clconv_load_convolutions(compiler, &conv, 1, &error));
    ck_ok(clconv_fill_inputs(compiler, 1, &error));
    void **results = run_on_device(compiler, NULL);
    ck_assert_mem_eq(results[0], wanted[_i], sizeof wanted[_i]);
    assert_convolution_results(compiler, &conv, results, "in plain loops");
    free_results(compiler, results);
    clconv_destroy(compiler);
}
END_TEST

/* A ReLU lets the halves all go up. These sums lie on both sides of each of TFLite's two roundings. */
START_TEST(fixed_point_is_exact_after_a_relu)
{
    enum { SUMS = 64, SCALES = 6, COUNT = SUMS * SCALES };
    static const double factors[SCALES] = {0x1p-3, 0x1.8p-3, 0x1p-5, 0.0123, 0x1.fffffffp-26, 1e-12};
    static const int8_t weights[COUNT];
    int32_t sums[COUNT] = {0};
    double scales[COUNT];
    for (int i = 0; i < COUNT; i++) {
        int at = i % SUMS;
        sums[i] = at == 0 ? INT32_MIN : at == 1 ? INT32_MAX : at - SUMS / 4;
        scales[i] = factors[i / SUMS];
    }
    const clconv_convolution conv = {LAYER(NULL),
                                     .rank = 1,
                                     .axes = {{1, 1}},
                                     CHANNELS(1, COUNT),
                                     .has_bias = true,
                                     .input_type = CLCONVRT_I8,
                                     .result_type = CLCONVRT_I8,
                                     .scale_count = COUNT,
                                     .scales = scales,
                                     .requantisation = CLCONV_REQUANTISE_FIXED_POINT,
                                     .output_zero_point = {1, (const int32_t[]){-7}},
                                     .output_min = -7,
                                     .output_max = 127};
    clconvrt_error error;
    clconv_compiler *compiler = compiler_with(NULL);
    ck_ok(clconv_bind(compiler, &(clconvrt_tensor){"w", CLCONVRT_I8, 3, {COUNT, 1, 1}}, weights, &error));
    ck_ok(clconv_bind(compiler, &(clconvrt_tensor){"bias", CLCONVRT_I32, 1, {COUNT}}, sums, &error));
    ck_ok(clconv_load_convolutions(compiler, &conv, 1, &error));
    ck_ok(clconv_fill_inputs(compiler, 1, &error));
    ck_assert_ptr_null(strstr(emitted(compiler, CLCONV_IR), ">> 31"));
    assert_convolutions_run(compiler, &conv, "after a ReLU");
}
END_TEST

static int skipped_launches(const clconvrt_plan *plan, const clconvrt_instance *instance)
{
    clconvrt_error error;
    clconvrt_launch_info info;
    int count = 0;
    for (int i = 0; i < clconvrt_plan_describe(plan)->launch_count; i++) {
        ck_ok(clconvrt_describe_launch(instance, i, &info, &error));
        count += info.is_skipped;
    }
    return count;
}

START_TEST(run_time_weights_are_packed_once_for_many_runs)
{
    enum { X, W };
    static const char *const packers[] = {"direct", "winograd-4"};
    static float y[14][14][32];
    const clconv_convolution conv = {CONVOLUTION, IMAGE(14, 14, 3, 1, 1), .batch = 1, CHANNELS(32, 32), NHWC};
    clconv_compiler *compiler = load_convolutions(&conv, 1, "algorithm=%s", packers[_i]);
    const clconv_input *inputs = clconv_describe(compiler)->inputs;
    clconvrt_error error;
    const void *bytes;
    size_t size;
    clconvrt_plan *plan;
    clconvrt_device *device;
    clconvrt_instance *instance;
    ck_ok(clconv_emit(compiler, CLCONV_PLAN, &bytes, &size, &error));
    ck_ok(clconvrt_plan_load(bytes, size, &plan, &error));
    ck_ok(clconvrt_device_open("Portable", &device, &error));
    ck_ok(clconvrt_instance_create(plan, device, NULL, &instance, &error));
    ck_ok(
        clconvrt_write_input(instance, W, inputs[W].data, clconvrt_tensor_bytes(&inputs[W].tensor), &error));
    ck_ok(clconvrt_prepare_input(instance, W, &error));

    /* The first run, on zeros, packs the weights. The second uses what it left. */
    ck_assert_int_eq(skipped_launches(plan, instance), 0);
    ck_ok(clconvrt_run(instance, (const void *[]){y, NULL}, (void *[]){NULL}, &error));
    ck_assert_int_gt(skipped_launches(plan, instance), 0);
    ck_ok(clconvrt_run(instance, (const void *[]){inputs[X].data, NULL}, (void *[]){y}, &error));
    assert_convolution_results(compiler, &conv, (void *[]){y}, packers[_i]);
    clconvrt_instance_free(instance);
    clconvrt_device_close(device);
    clconvrt_plan_free(plan);
    clconv_destroy(compiler);
}
END_TEST

/* The IR that a builder makes is a `.seg` program like any other. */
START_TEST(printed_ir_gives_the_same_results)
{
    const clconv_convolution cases[] = {
        {SMALL_INT8, SCALES(FIXED_POINT, 1e-3, 2e-3, 3e-3, 4e-3, 0.6, 5), .transposed = true,
         .input_zero_point = {1, (const int32_t[]){-128}}},
        {SMALL, .direction = CLCONV_DATA_GRADIENT, .groups = 2, .weight_storage = {.offset = 3}}};
    clconv_compiler *built = load_convolutions(cases, 2, " ");
    clconv_compiler *parsed = load_text(emitted(built, CLCONV_IR), NULL);
    void **results = run_on_reference(parsed);
    assert_convolution_results(built, cases, results, emitted(built, CLCONV_IR));
    free_results(parsed, results);
    clconv_destroy(parsed);
    clconv_destroy(built);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, tensors_are_named_and_ordered_as_documented);
    tcase_add_loop_test(tests, a_bad_description_is_refused_and_the_compiler_stays_usable, 0,
                        sizeof refusals / sizeof *refusals);
    tcase_add_test(tests, a_bad_call_is_refused);
    tcase_add_test(tests, a_later_release_of_the_struct_works_until_it_uses_what_is_new);
    tcase_add_test(tests, fixed_point_is_exact_after_a_relu);
    tcase_add_loop_test(tests, requantisations_round_as_their_originals_do, 0, 2);
    tcase_add_loop_test(tests, run_time_weights_are_packed_once_for_many_runs, 0, 2);
    tcase_add_test(tests, printed_ir_gives_the_same_results);
}
