/* The passes across layers: what they fuse, lay out, cut and nest, and that results stay as they were. */
#include "tests/support/harness.h"

#include <jansson.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Channels first, with a batch norm, hard swish, SiLU and a residual as statements of their own. */
static const char block[] =
    "size H = 12, C = 8, E = 32;\n"
    "fn block(x: f32[C, H, H], const we: f32[E, C], const scale: f32[E], const shift: f32[E],\n"
    "         const wd: f32[E, 3, 3], const wp: f32[C, E]) -> (y) {\n"
    "  let sum = reduce(k < E, h < H, v < H; c < C) with add { x[c, h, v] * we[k, c] };\n"
    "  let norm = map(k < E, h < H, v < H) { (sum[k, h, v] - shift[k]) * scale[k] + 1.0 };\n"
    "  let gate = map(k < E, h < H, v < H) { clamp(norm[k, h, v] + 3.0, 0.0, 6.0) };\n"
    "  let expanded = map(k < E, h < H, v < H) { norm[k, h, v] * gate[k, h, v] / 6.0 };\n"
    "  let padded = map(k < E, h < H + 2, v < H + 2) { expanded[k, h - 1, v - 1] ?? 0.5 };\n"
    "  let window = reduce(k < E, h < H, v < H; r < 3, s < 3) with add {\n"
    "    padded[k, h + r, v + s] * wd[k, r, s] };\n"
    "  let sigmoid = map(k < E, h < H, v < H) { 1.0 / (1.0 + exp(-window[k, h, v])) };\n"
    "  let filtered = map(k < E, h < H, v < H) { window[k, h, v] * sigmoid[k, h, v] };\n"
    "  let projected = reduce(k < C, h < H, v < H; c < E) with add { filtered[c, h, v] * wp[k, c] };\n"
    "  let y = map(k < C, h < H, v < H) { projected[k, h, v] + x[k, h, v] };\n"
    "}\n";

/* Wide early layers in integers, with a stride, uneven padding that is not 0, and a residual. */
static const char funnel[] =
    "size H = 22;\n"
    "fn funnel(x: i8[H, 8], const wa: i8[3, 3], const wb: i8[5], const wc: i8[3]) -> (y) {\n"
    "  let a = map(h < H, v < 64) { i8(reduce(; r < 3, s < 3) with add {\n"
    "    i32(x[h + r - 1, v / 8 + s - 1] ?? 3) * i32(wa[r, s]) } >> 3) };\n"
    "  let b = map(h < H, v < 64) { a[h, v] + i8(reduce(; r < 5) with add {\n"
    "    i32(a[h + r - 2, 63 - v] ?? -7) * i32(wb[r]) } >> 4) };\n"
    "  let y = map(h < H / 2, v < 2) { reduce(; r < 3, s < 32) with add {\n"
    "    i32(b[2 * h + r, 32 * v + s] ?? 5) * i32(wc[r]) } };\n"
    "}\n";

/* Every result of the first and last layers needs all of their input, so patches cannot help. */
static const char depthwise[] =
    "fn f(x: i32[36], const w: i32[3, 3, 32]) -> (y) {\n"
    "  let a = map(h < 6, v < 6, k < 32) { x[(h * 6 + v + k) % 36] + k };\n"
    "  let most = reduce(; h < 6, v < 6, k < 32) with max { a[h, v, k] };\n"
    "  let b = map(h < 6, v < 6, k < 32) { most + reduce(; r < 3, s < 3) with add {\n"
    "    (a[h + r - 1, v + s - 1, k] ?? 0) * w[r, s, k] } };\n"
    "  let y = reduce(j < 4; h < 6, v < 6, k < 32) with add { b[h, v, k] * (h + v * k + j) };\n"
    "}\n";

static const char branches[] =
    "fn f(x: f32[8, 25], const wa: f32[16, 8], const wb: f32[4, 8], const wc: f32[3, 28]) -> (y, z) {\n"
    "  let a = reduce(k < 16, p < 25; c < 8) with add { x[c, p] * wa[k, c] };\n"
    "  let b = reduce(k < 4, p < 25; c < 8) with add { x[c, p] * wb[k, c] };\n"
    "  let joined = map(k < 28, p < 25) {\n"
    "    if k < 4 then b[k, p] ?? 0 else if k < 12 then x[k - 4, p] ?? 0 else a[k - 12, p] ?? 0 };\n"
    "  let active = map(k < 28, p < 25) { max(joined[k, p], 0.0) };\n"
    "  let shuffled = map(k < 28, p < 25) { active[k % 2 * 14 + k / 2, p] };\n"
    "  let y = reduce(k < 3, p < 25; c < 28) with add { shuffled[c, p] * wc[k, c] };\n"
    "  let first = reduce(k < 3, p < 25; c < 8) with add { x[c, p] * wc[k, c] };\n"
    "  let second = reduce(k < 2, p < 25; c < 8) with max { x[c, p] + f32(k) };\n"
    "  let z = map(k < 5, p < 25) { if k < 3 then first[k, p] ?? 0 else second[k - 3, p] ?? 0 };\n"
    "}\n";

/* The same block in bytes, with a zero point as the padding. */
static const char quantised_block[] =
    "size H = 14, C = 16, E = 96;\n"
    "def narrow(sum: i32) { i8(clamp((sum >> 8) + 5, -128, 127)) }\n"
    "fn block(x: i8[H, H, C], const we: i8[E, C], const wd: i8[3, 3, E], const wp: i8[C, E]) -> (y) {\n"
    "  let a = map(h < H, v < H, k < E) { narrow(reduce(; c < C) with add {\n"
    "    (i32(x[h, v, c]) - 3) * i32(we[k, c]) }) };\n"
    "  let b = map(h < H, v < H, k < E) { narrow(reduce(; r < 3, s < 3) with add {\n"
    "    (i32(a[h + r - 1, v + s - 1, k] ?? 5) - 5) * i32(wd[r, s, k]) }) };\n"
    "  let y = map(h < H, v < H, k < C) { narrow(reduce(; c < E) with add {\n"
    "    (i32(b[h, v, c]) - 5) * i32(wp[k, c]) }) };\n"
    "}\n";

/* Each channel is scaled by a function of the means of all. */
static const char gated[] =
    "size H = 15, C = 40, S = 6, K = 48;\n"
    "fn gated(x: f32[H, H, C], const w1: f32[S, C], const w2: f32[C, S], const w: f32[K, C]) -> (y) {\n"
    "  let mean = reduce(c < C; h < H, v < H) with add { x[h, v, c] / 225.0 };\n"
    "  let few = reduce(k < S; c < C) with add { mean[c] * w1[k, c] };\n"
    "  let many = reduce(k < C; c < S) with add { few[c] * w2[k, c] };\n"
    "  let gate = map(c < C) { tanh(many[c]) };\n"
    "  let scaled = map(h < H, v < H, c < C) { x[h, v, c] * gate[c] };\n"
    "  let y = reduce(h < H, v < H, k < K; c < C) with add { scaled[h, v, c] * w[k, c] };\n"
    "}\n";

static const char *const targets[] = {"target=cpu-avx2", "target=mali-g52"};

/* The number at `key` of the explanation, or of its member `within`. */
static int64_t explained(clconv_compiler *compiler, const char *within, const char *key)
{
    json_t *root = json_loads(emitted(compiler, CLCONV_EXPLAIN_JSON), 0, NULL);
    const json_t *value = json_object_get(within ? json_object_get(root, within) : root, key);
    ck_assert_msg(json_is_integer(value), "the explanation has no %s", key);
    int64_t number = json_integer_value(value);
    json_decref(root);
    return number;
}

static int mentions(clconv_compiler *compiler, const char *text)
{
    return count_occurrences(emitted(compiler, CLCONV_EXPLAIN_JSON), text);
}

static clconv_compiler *load_capped(const char *text, const char *target, int64_t cap)
{
    char options[100];
    snprintf(options, sizeof options, "%s max-memory=%lld", target, (long long)cap);
    return load_text(text, options);
}

START_TEST(each_convolution_is_one_launch_with_channels_last)
{
    clconv_compiler *compiler = load_text(block, "target=mali-g52");
    ck_assert_int_eq(explained(compiler, "total", "launches"), 3);
    ck_assert_int_gt(mentions(compiler, "f32[12, 12, 32]"), 0);
    ck_assert_int_eq(mentions(compiler, "f32[32, 12, 12]"), 0);
    ck_assert_int_gt(mentions(compiler, "f32[8, 12, 12]"), 0);
    assert_agrees_with_reference(compiler, "a block, layer by layer");
    clconv_destroy(compiler);
}
END_TEST

START_TEST(a_batch_norm_leaves_one_bias_and_no_scale)
{
    clconv_compiler *compiler = load_text(block, "target=mali-g52");
    ck_assert_int_eq(explained(compiler, "total", "macs"), (int64_t)12 * 12 * 32 * (8 + 9 + 8));
    ck_assert_int_eq(explained(compiler, "total", "weight_bytes"), (int64_t)4 * 32 * (8 + 9 + 8));
    ck_assert_int_eq(explained(compiler, "total", "bias_bytes"), (int64_t)4 * 32);
    ck_assert_int_eq(explained(compiler, "total", "scale_bytes"), 0);
    ck_assert_int_eq(explained(compiler, "total", "activation_bytes"), (int64_t)4 * 12 * 12 * (32 + 32 + 8));
    clconv_destroy(compiler);
}
END_TEST

START_TEST(small_layers_share_a_launch_on_a_cpu)
{
    clconv_compiler *compiler = load_text(block, "target=cpu-avx2 H=13 E=16");
    ck_assert_int_eq(explained(compiler, "total", "launches"), 1);
    ck_assert_int_gt(explained(compiler, "total", "recomputed_macs"), 0);
    assert_agrees_with_reference(compiler, "a nested block");
    clconv_destroy(compiler);
}
END_TEST

START_TEST(quantised_layers_share_a_launch_on_a_cpu)
{
    static const char *const cpus[] = {"target=cpu-avx2", "target=cpu-neon", "target=host"};
    clconv_compiler *compiler = load_text(quantised_block, cpus[_i]);
    if (_i < 2)
        ck_assert_int_lt(explained(compiler, "total", "launches"), 3);
    assert_agrees_with_reference(compiler, "a quantised block");
    clconv_destroy(compiler);
}
END_TEST

static clconv_compiler *load_transformer(const char *target, const char *sizes)
{
    char options[100];
    snprintf(options, sizeof options, "target=%s %s", target, sizes);
    return load_file("examples/transformer.seg", options);
}

START_TEST(a_transformer_block_takes_at_most_eight_launches)
{
    static const char *const all[] = {"cpu-avx512", "cpu-avx2",  "cpu-neon",   "mali-t860",
                                      "mali-g52",   "mali-g610", "generic-gpu"};
    clconv_compiler *compiler = load_transformer(all[_i], "T=197 D=64");
    ck_assert_int_le(explained(compiler, "total", "launches"), 8);
    clconv_destroy(compiler);
}
END_TEST

START_TEST(attention_never_stores_its_scores)
{
    static const char *const all[] = {"cpu-avx2", "cpu-neon", "mali-g52", "mali-g720"};
    clconv_compiler *compiler = load_transformer(all[_i], "T=2000 H=4 D=16");
    ck_assert_int_lt(explained(compiler, NULL, "arena_bytes"), (int64_t)4 * 2000 * 2000 * 4 / 3);
    clconv_destroy(compiler);
}
END_TEST

START_TEST(strips_of_a_transformer_change_no_result)
{
    clconv_compiler *compiler = load_transformer(_i ? "mali-g610" : "cpu-avx2", "T=37 H=4 D=10");
    ck_assert_int_gt(mentions(compiler, "layers in one launch"), 10);
    assert_agrees_with_reference(compiler, "a transformer block");
    clconv_destroy(compiler);
}
END_TEST

START_TEST(a_gate_is_computed_whole_beside_the_layer_that_it_scales)
{
    clconv_compiler *compiler = load_text(gated, "target=cpu-avx2");
    ck_assert_int_eq(explained(compiler, "total", "launches"), 1);
    ck_assert_int_gt(mentions(compiler, "this one whole"), 2);
    assert_agrees_with_reference(compiler, "a gate");
    clconv_destroy(compiler);
}
END_TEST

START_TEST(producers_write_straight_into_a_concatenation)
{
    clconv_compiler *compiler = load_text(branches, targets[_i]);
    ck_assert_int_eq(explained(compiler, "total", "launches"), 6);
    ck_assert_int_le(explained(compiler, NULL, "arena_bytes"), 28 * 25 * 4 + 63);
    assert_agrees_with_reference(compiler, "concatenations");
    clconv_destroy(compiler);
}
END_TEST

START_TEST(patches_fit_a_cap_and_change_no_result)
{
    enum { CAP = 2048 };
    clconv_compiler *whole = load_text(funnel, "target=mali-g52 algorithm=direct");
    ck_assert_int_gt(explained(whole, NULL, "arena_bytes"), CAP);
    clconv_compiler *compiler = load_capped(funnel, targets[_i], CAP);
    ck_assert_int_le(explained(compiler, NULL, "arena_bytes"), CAP);
    ck_assert_int_gt(mentions(compiler, "patches along dimension 0"), 0);
    int64_t recomputed = explained(compiler, "total", "recomputed_macs");
    ck_assert_int_gt(recomputed, 0);
    ck_assert_int_lt(recomputed, explained(compiler, NULL, "macs") / 4);
    assert_agrees_with_reference(compiler, "patches");
    clconv_destroy(compiler);
    clconv_destroy(whole);
}
END_TEST

START_TEST(a_generous_cap_cuts_nothing)
{
    clconv_compiler *compiler = load_capped(funnel, targets[_i], 1 << 20);
    ck_assert_int_eq(mentions(compiler, "patches"), 0);
    ck_assert_int_eq(mentions(compiler, "in place"), 0);
    clconv_destroy(compiler);
}
END_TEST

START_TEST(a_depthwise_layer_runs_in_place)
{
    enum { TENSOR = 6 * 6 * 32 * 4, CAP = TENSOR * 7 / 4 };
    clconv_compiler *compiler = load_capped(depthwise, targets[_i], CAP);
    ck_assert_int_le(explained(compiler, NULL, "arena_bytes"), CAP);
    ck_assert_int_eq(mentions(compiler, "\"in place"), 1);
    ck_assert_int_eq(explained(compiler, "total", "recomputed_macs"), 0);
    assert_agrees_with_reference(compiler, "in place");
    clconv_destroy(compiler);
}
END_TEST

static clconvrt_status try_cap(const char *target, int64_t cap, clconvrt_error *error)
{
    clconv_compiler *compiler = load_capped(funnel, target, cap);
    const void *bytes;
    size_t size;
    clconvrt_status status = clconv_emit(compiler, CLCONV_EXPLAIN, &bytes, &size, error);
    clconv_destroy(compiler);
    return status;
}

START_TEST(a_refusal_gives_the_least_cap_that_works)
{
    static const char phrase[] = "the least is ";
    clconvrt_error error;
    ck_assert_int_eq(try_cap(targets[_i], 100, &error), CLCONVRT_UNSUPPORTED);
    const char *found = strstr(error.message, phrase);
    ck_assert_msg(found, "%s", error.message);
    int64_t least = strtoll(found + strlen(phrase), NULL, 10);
    ck_assert_int_lt(least, 2048);
    ck_ok(try_cap(targets[_i], least, &error));
    ck_assert_int_eq(try_cap(targets[_i], least - 1, &error), CLCONVRT_UNSUPPORTED);
}
END_TEST

/* The device sums in f32, where 1 is lost beside 1e9; the reference sums in f64. */
START_TEST(exposed_layers_show_the_first_that_differs)
{
    static const char text[] = "fn f(x: f32[4, 4]) -> (y) {\n"
                               "  let sound = reduce(i < 4; j < 4) with max { x[i, j] };\n"
                               "  let lossy = reduce(i < 4; j < 4) with add {\n"
                               "    if j == 0 then 1e9 else if j == 3 then -1e9 else sound[(i + j) % 4] };\n"
                               "  let y = reduce(i < 4; j < 4) with max { lossy[j] * x[i, j] };\n"
                               "}\n";
    clconv_compiler *compiler = load_text(text, "target=mali-g52 algorithm=direct");
    clconvrt_error error;
    ck_ok(clconv_expose_layers(compiler, &error));
    const clconv_signature *signature = clconv_describe(compiler);
    ck_assert_int_eq(signature->output_count, 3);
    ck_assert_str_eq(signature->outputs[0].name, "sound");
    ck_assert_str_eq(signature->outputs[1].name, "lossy");
    void **got = run_on_device(compiler, NULL);
    void **wanted = run_on_reference(compiler);
    ck_assert_int_eq(clconv_compare(compiler, 0, got[0], wanted[0]).count, 0);
    ck_assert_int_gt(clconv_compare(compiler, 1, got[1], wanted[1]).count, 0);
    free_results(compiler, got);
    free_results(compiler, wanted);
    clconv_destroy(compiler);
}
END_TEST

struct progress {
    int steps;
    bool is_over;
};

static void hear(void *data, const char *step, int done, int total)
{
    struct progress *progress = data;
    ck_assert(!progress->is_over && done <= total);
    progress->steps += step != NULL;
    progress->is_over = !step;
}

START_TEST(progress_is_reported_to_the_end)
{
    struct progress progress = {0};
    clconv_compiler *compiler = load_text(funnel, "target=mali-g52");
    clconv_set_progress(compiler, hear, &progress);
    emitted(compiler, CLCONV_PLAN);
    ck_assert_int_gt(progress.steps, 10);
    ck_assert(progress.is_over);
    clconv_destroy(compiler);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, each_convolution_is_one_launch_with_channels_last);
    tcase_add_test(tests, a_batch_norm_leaves_one_bias_and_no_scale);
    tcase_add_test(tests, exposed_layers_show_the_first_that_differs);
    tcase_add_test(tests, progress_is_reported_to_the_end);
    tcase_add_test(tests, small_layers_share_a_launch_on_a_cpu);
    add_sampled_test(tests, quantised_layers_share_a_launch_on_a_cpu, 0, 3);
    tcase_add_loop_test(tests, a_transformer_block_takes_at_most_eight_launches, 0, 7);
    tcase_add_loop_test(tests, attention_never_stores_its_scores, 0, 4);
    tcase_add_loop_test(tests, strips_of_a_transformer_change_no_result, 0, 2);
    tcase_add_test(tests, a_gate_is_computed_whole_beside_the_layer_that_it_scales);
    add_sampled_test(tests, producers_write_straight_into_a_concatenation, 0, 2);
    add_sampled_test(tests, patches_fit_a_cap_and_change_no_result, 0, 2);
    tcase_add_loop_test(tests, a_generous_cap_cuts_nothing, 0, 2);
    add_sampled_test(tests, a_depthwise_layer_runs_in_place, 0, 2);
    add_sampled_test(tests, a_refusal_gives_the_least_cap_that_works, 0, 2);
}
