/* What marks each algorithm and each special form, read from the explanation and the IR. Nothing is run. */
#include "tests/support/convolutions.h"

#include "lib/driver/compiler.h"

#include <jansson.h>
#include <string.h>

#define SQUARE(size, kernel, pad, inputs, outputs) \
    LAYER(NULL), IMAGE(size, size, kernel, 1, pad), CHANNELS(inputs, outputs), NHWC

static const char *const targets[] = {"cpu-avx512-vnni", "cpu-avx2", "generic-gpu", "mali-g52"};
enum { TARGET_COUNT = COUNT_OF(targets), FIRST_GPU = 2 };

/* The two reads in a dump's last sum of products. */
struct product_reads {
    struct stmt *map;
    struct stmt *sum;
    struct expr *data;
    struct expr *weights;
};

/* Inputs are not filled, since some are large. `pass` is the one to dump. */
static clconv_compiler *compile(clconv_convolution convolution, const char *algorithm, int target,
                                const char *pass)
{
    clconvrt_error error;
    clconv_compiler *compiler = compiler_with(NULL);
    ck_ok(clconv_set_option(compiler, "algorithm", algorithm, &error));
    ck_ok(clconv_set_option(compiler, "target", targets[target], &error));
    ck_ok(clconv_set_option(compiler, "dump-after", pass, &error));
    ck_ok(clconv_load_convolutions(compiler, &convolution, 1, &error));
    return compiler;
}

/* The result lives until the test's process ends, so that the tests need no cleaning up. */
static json_t *report_of(clconv_compiler *compiler)
{
    static json_t *kept;
    kept = kept ? kept : json_array();
    json_t *report = json_loads(emitted(compiler, CLCONV_EXPLAIN_JSON), 0, NULL);
    ck_assert_int_eq(json_array_append_new(kept, report), 0);
    clconv_destroy(compiler);
    return report;
}

static json_t *explained(clconv_convolution convolution, const char *algorithm, int target)
{
    return report_of(compile(convolution, algorithm, target, "simplify"));
}

static int64_t figure(const json_t *object, const char *name)
{
    ck_assert_msg(json_is_integer(json_object_get(object, name)), "no figure '%s'", name);
    return json_integer_value(json_object_get(object, name));
}

static int launches(const json_t *report)
{
    return (int)json_array_size(json_object_get(report, "kernels"));
}

static const json_t *launch(const json_t *report, int index)
{
    return json_array_get(json_object_get(report, "kernels"), (size_t)index);
}

static const char *about_last_launch(const json_t *report, const char *name)
{
    return json_string_value(json_object_get(launch(report, launches(report) - 1), name));
}

static void assert_contains(const char *text, const char *part)
{
    ck_assert_msg(strstr(text, part), "no '%s' in: %.2000s", part, text);
}

/* The arena, and the most local and private memory that one group takes. */
static int64_t scratch_bytes(const json_t *report)
{
    int64_t most = 0;
    for (int i = 0; i < launches(report); i++)
        most = max64(most,
                     figure(launch(report, i), "local_bytes") + figure(launch(report, i), "private_bytes"));
    return figure(report, "arena_bytes") + most;
}

/* A compiler that holds the IR after `pass`, read back. */
static clconv_compiler *dumped(clconv_convolution convolution, const char *algorithm, int target,
                               const char *pass)
{
    clconv_compiler *compiler = compile(convolution, algorithm, target, pass);
    const char *text = emitted(compiler, CLCONV_DUMP);
    clconvrt_error error;
    clconv_compiler *parsed = compiler_with(NULL);
    ck_ok(clconv_load(parsed, "dump.seg", text, strlen(text), &error));
    clconv_destroy(compiler);
    return parsed;
}

static struct product_reads last_product(clconv_compiler *ir)
{
    struct stmts body = ir->program->body;
    struct stmt *map = body.at[body.count - 1];
    ck_assert_int_gt(map->body.count, 0);
    struct stmt *sum = map->body.at[map->body.count - 1];
    ck_assert(sum->kind == STMT_REDUCE && is_op(sum->values.at[0], OP_MUL));
    struct expr **factors = sum->values.at[0]->args.at;
    ck_assert(factors[0]->kind == EXPR_READ && factors[1]->kind == EXPR_READ);
    return (struct product_reads){map, sum, factors[0], factors[1]};
}

/* Whether an index of the data moves both with the results and with the sum. */
static bool slides_a_window(struct product_reads product)
{
    EACH (expr, index, product.data->args)
        if (expr_uses_any(index, product.map->axes) && expr_uses_any(index, product.sum->folded))
            return true;
    return false;
}

static bool reads_the_input(clconv_compiler *ir, struct product_reads product)
{
    return product.data->var == ir->program->params.at[0];
}

START_TEST(direct_has_no_patch_buffer)
{
    clconv_convolution conv = {SQUARE(56, 3, 1, 32, 32)};
    const json_t *report = explained(conv, "direct", _i);
    ck_assert_str_eq(about_last_launch(report, "algorithm"), "direct");
    ck_assert_int_eq(launches(report), 1);
    clconv_compiler *ir = dumped(conv, "direct", _i, "choose-algorithm");
    ck_assert(reads_the_input(ir, last_product(ir)));
    ck_assert_int_lt(scratch_bytes(report), (int64_t)sizeof(float[56][56][32]));
    clconv_destroy(ir);
}
END_TEST

START_TEST(spatial_pack_packs_tiles_with_their_halo_and_weights_by_vector)
{
    clconv_convolution conv = {SQUARE(56, 3, 1, 32, 32), .groups = _i % 2 ? 32 : 1};
    ck_assert_str_eq(about_last_launch(explained(conv, "spatial-pack", _i / 2), "algorithm"), "spatial-pack");
    clconv_compiler *ir = dumped(conv, "spatial-pack", _i / 2, "pack");
    struct product_reads product = last_product(ir);
    ck_assert_ptr_eq(product.data->var, product.map->body.at[0]->results.at[0]);
    ck_assert(slides_a_window(product) && !read_fallback(product.data));

    struct vars lanes = vars_with_role(&ir->cx, product.map->axes, ROLE_VECTOR);
    struct exprs indices = read_indices(product.weights);
    ck_assert(lanes.count == 1 && !vars_has(ir->program->params, product.weights->var));
    ck_assert_ptr_eq(indices.at[indices.count - 1]->var, lanes.at[0]);
    clconv_destroy(ir);
}
END_TEST

START_TEST(im2col_stores_a_whole_patch_matrix_and_then_multiplies_matrices)
{
    clconv_convolution conv = {SQUARE(28, 3, 1, 32, 32)};
    const json_t *report = explained(conv, "im2col", _i);
    ck_assert_str_eq(about_last_launch(report, "algorithm"), "im2col");
    ck_assert_int_eq(launches(report), 2);
    ck_assert_int_ge(figure(report, "arena_bytes"), (int64_t)sizeof(float[28 * 28][3 * 3 * 32]));
    clconv_compiler *ir = dumped(conv, "im2col", _i, "choose-algorithm");
    struct product_reads product = last_product(ir);
    ck_assert(!reads_the_input(ir, product) && !slides_a_window(product) && !read_fallback(product.data));
    clconv_destroy(ir);
}
END_TEST

START_TEST(tiled_im2col_scratch_does_not_grow_with_the_image)
{
    clconv_convolution conv = {SQUARE(1024, 3, 1, 32, 32)};
    const json_t *report = explained(conv, "im2col-tiled", _i);
    const json_t *larger = explained((clconv_convolution){SQUARE(4096, 3, 1, 32, 32)}, "im2col-tiled", _i);
    ck_assert_str_eq(about_last_launch(report, "algorithm"), "im2col-tiled");
    /* Blocks divide a row evenly, so their size moves a little. */
    ck_assert_int_le(scratch_bytes(larger), scratch_bytes(report) * 5 / 4);
    clconv_compiler *ir = dumped(conv, "im2col-tiled", _i, "choose-algorithm");
    struct product_reads product = last_product(ir);
    ck_assert(!reads_the_input(ir, product) && !slides_a_window(product));
    clconv_destroy(ir);
}
END_TEST

START_TEST(implicit_gemm_merges_axes_pads_channels_and_tests_only_bounds_that_need_it)
{
    for (int pad = 0; pad <= 1; pad++) {
        clconv_convolution conv = {SQUARE(28, 3, pad, 32, 30)};
        ck_assert_int_eq(figure(explained(conv, "implicit-gemm", _i), "arena_bytes"), 0);
        clconv_compiler *ir = dumped(conv, "implicit-gemm", _i, "choose-algorithm");
        struct product_reads product = last_product(ir);
        ck_assert_int_eq(product.map->axes.count, 2);
        ck_assert_int_eq(extent_of(product.map->axes.at[0]), output_size(&conv, 0) * output_size(&conv, 1));
        ck_assert_int_eq(extent_of(product.map->axes.at[1]), 32);
        ck_assert(reads_the_input(ir, product));
        ck_assert_int_eq(read_fallback(product.data) != NULL, pad);
        clconv_destroy(ir);
    }
    for (clconv_direction direction = CLCONV_FORWARD; direction <= CLCONV_WEIGHT_GRADIENT; direction++) {
        clconv_convolution conv = {SQUARE(14, 3, 1, 64, 64), .direction = direction};
        ck_assert_str_eq(about_last_launch(explained(conv, "implicit-gemm", _i), "algorithm"),
                         "implicit-gemm");
    }
}
END_TEST

START_TEST(winograd_multiplies_less_and_transforms_weights_at_compile_time)
{
    static const struct {
        int points; /* in a transformed tile */
        double most_work;
    } tiles[] = {{4 * 4, 0.6}, {6 * 6, 0.4}};
    const char *algorithm = algorithms[FIRST_WINOGRAD + _i % 2];
    clconv_convolution conv = {SQUARE(56, 3, 1, 128, 128)};
    const json_t *report = explained(conv, algorithm, _i / 2);
    ck_assert_str_eq(about_last_launch(report, "algorithm"), algorithm);
    ck_assert_double_lt((double)figure(report, "executed_macs") / (double)figure(report, "macs"),
                        tiles[_i % 2].most_work);
    ck_assert_int_ge(figure(report, "weight_bytes"), tiles[_i % 2].points * (int64_t)sizeof(float[128][128]));
    conv.const_weights = false;
    ck_assert_int_gt(launches(explained(conv, algorithm, _i / 2)), launches(report));
}
END_TEST

START_TEST(explain_gives_the_reason_for_each_choice)
{
    const json_t *chosen = report_of(load_file("examples/conv2d.seg", "target=cpu-avx2"));
    assert_contains(about_last_launch(chosen, "algorithm"), "winograd");
    assert_contains(about_last_launch(chosen, "reason"), "cycles");
    const json_t *refused = report_of(load_file("examples/conv1d.seg", "target=cpu-avx2 algorithm=winograd"));
    ck_assert_str_eq(about_last_launch(refused, "algorithm"), "direct");
    assert_contains(about_last_launch(refused, "reason"), "winograd was asked for, but");
    clconv_convolution half = {SQUARE(56, 3, 1, 64, 64), .input_type = CLCONVRT_F16};
    ck_assert_ptr_null(strstr(about_last_launch(explained(half, "auto", 0), "algorithm"), "winograd"));
}
END_TEST

START_TEST(a_1x1_convolution_is_a_plain_matrix_product)
{
    clconv_convolution conv = {SQUARE(14, 1, 0, 64, 128)};
    const json_t *report = explained(conv, "auto", _i);
    ck_assert_int_eq(launches(report), 1);
    ck_assert_int_eq(figure(report, "arena_bytes"), 0);
    clconv_compiler *ir = dumped(conv, "auto", _i, "align-axes");
    struct product_reads product = last_product(ir);
    ck_assert_int_eq(product.map->axes.count, 2);
    ck_assert_int_eq(product.sum->folded.count, 1);
    ck_assert(reads_the_input(ir, product) && !read_fallback(product.data));
    clconv_destroy(ir);
}
END_TEST

START_TEST(a_strided_transposed_convolution_multiplies_no_inserted_zeros)
{
    clconv_convolution conv = {LAYER(NULL), IMAGE(32, 32, 4, 2, 1), CHANNELS(64, 64), NHWC,
                               .transposed = true};
    clconv_convolution gradient = {LAYER(NULL), .direction = CLCONV_DATA_GRADIENT, IMAGE(64, 64, 4, 2, 1),
                                   CHANNELS(64, 64), NHWC};
    const int64_t useful = (int64_t)32 * 32 * 4 * 4 * 64 * 64;
    /* With the zeros it would be four times as many. Tiles may overlap a little. */
    ck_assert_int_le(figure(explained(conv, "auto", _i), "executed_macs"), useful * 5 / 4);
    ck_assert_int_le(figure(explained(gradient, "auto", _i), "executed_macs"), useful * 5 / 4);
}
END_TEST

/* Its phases have unequal taps. A CPU branches past the spare ones. */
START_TEST(a_3x3_transposed_convolution_counts_only_its_real_taps)
{
    clconv_convolution conv = {
        LAYER(NULL),      .rank = 2, .axes = {{32, 3, 2, 1, 1, 1, 1}, {32, 3, 2, 1, 1, 1, 1}},
        CHANNELS(64, 64), NHWC,      .transposed = true};
    const int64_t useful = (int64_t)32 * 32 * 3 * 3 * 64 * 64;
    const json_t *report = explained(conv, "auto", _i);
    ck_assert_int_eq(figure(report, "macs"), useful);
    ck_assert_int_le(figure(report, "executed_macs"), _i < FIRST_GPU ? useful * 5 / 4 : 2 * useful);
}
END_TEST

START_TEST(a_weight_gradient_with_few_results_shares_its_sum_among_groups)
{
    clconv_convolution conv = {CONVOLUTION,
                               .direction = CLCONV_WEIGHT_GRADIENT,
                               IMAGE(128, 128, 1, 1, 0),
                               .batch = 32,
                               CHANNELS(1, 2),
                               NHWC};
    const json_t *report = explained(conv, "auto", _i);
    ck_assert_int_gt(figure(launch(report, 0), "groups"), 2);
}
END_TEST

START_TEST(a_grouped_convolution_is_one_launch)
{
    for (int64_t groups = 2; groups <= 128; groups *= 4) {
        clconv_convolution conv = {LAYER(NULL), IMAGE(28, 28, 3, 2, 1), CHANNELS(128, 256), NHWC,
                                   .groups = groups};
        ck_assert_int_eq(launches(explained(conv, "auto", _i)), 1);
    }
}
END_TEST

START_TEST(a_grouped_layer_keeps_the_device_busy)
{
    clconv_convolution conv = {LAYER(NULL), IMAGE(56, 56, 3, 1, 1), CHANNELS(128, 128), NHWC, .groups = 2};
    const json_t *kernel = json_array_get(json_object_get(explained(conv, "auto", _i), "kernels"), 0);
    ck_assert_int_ge(figure(kernel, "groups"), 4);
}
END_TEST

START_TEST(bytes_use_the_dot_product_of_the_target)
{
    static const char *const instructions[][2] = {{"cpu-avx512-vnni", "vpdpbusd"},
                                                  {"cpu-avx2", "pmaddwd"},
                                                  {"cpu-neon", "sdot"},
                                                  {"mali-g52", "arm_dot"}};
    clconv_convolution conv = {SQUARE(14, 3, 1, 32, 32), .input_type = CLCONVRT_I8,
                               .input_zero_point = {1, (const int32_t[]){-3}}};
    clconv_compiler *compiler = load_convolutions(&conv, 1, "target=%s", instructions[_i][0]);
    const char *source = emitted(compiler, CLCONV_OPENCL);
    assert_contains(source, instructions[_i][1]);
    assert_contains(source, "#else");
    ck_assert_int_eq(count_occurrences(source, "maddubs"), 0);
    clconv_destroy(compiler);
}
END_TEST

START_TEST(convolutions_that_no_library_has_get_tiles_and_vectors)
{
    static const char *const paths[] = {"examples/max-plus.seg", "examples/padding.seg"};
    const json_t *report = report_of(load_file(paths[_i], "target=cpu-avx2 algorithm=direct"));
    assert_contains(about_last_launch(report, "schedule"), "vector");
    assert_contains(about_last_launch(report, "schedule"), "unroll");
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, direct_has_no_patch_buffer, 0, TARGET_COUNT);
    tcase_add_loop_test(tests, spatial_pack_packs_tiles_with_their_halo_and_weights_by_vector, 0,
                        2 * TARGET_COUNT);
    tcase_add_loop_test(tests, im2col_stores_a_whole_patch_matrix_and_then_multiplies_matrices, 0,
                        TARGET_COUNT);
    tcase_add_loop_test(tests, tiled_im2col_scratch_does_not_grow_with_the_image, 0, TARGET_COUNT);
    tcase_add_loop_test(tests, implicit_gemm_merges_axes_pads_channels_and_tests_only_bounds_that_need_it, 0,
                        TARGET_COUNT);
    tcase_add_loop_test(tests, winograd_multiplies_less_and_transforms_weights_at_compile_time, 0,
                        2 * TARGET_COUNT);
    tcase_add_test(tests, explain_gives_the_reason_for_each_choice);
    tcase_add_loop_test(tests, a_1x1_convolution_is_a_plain_matrix_product, 0, TARGET_COUNT);
    tcase_add_loop_test(tests, a_strided_transposed_convolution_multiplies_no_inserted_zeros, 0,
                        TARGET_COUNT);
    tcase_add_loop_test(tests, a_3x3_transposed_convolution_counts_only_its_real_taps, 0, TARGET_COUNT);
    tcase_add_loop_test(tests, a_weight_gradient_with_few_results_shares_its_sum_among_groups, 0,
                        TARGET_COUNT);
    tcase_add_loop_test(tests, a_grouped_convolution_is_one_launch, 0, TARGET_COUNT);
    tcase_add_loop_test(tests, a_grouped_layer_keeps_the_device_busy, 0, TARGET_COUNT);
    tcase_add_loop_test(tests, bytes_use_the_dot_product_of_the_target, 0, 4);
    tcase_add_loop_test(tests, convolutions_that_no_library_has_get_tiles_and_vectors, 0, 2);
}
