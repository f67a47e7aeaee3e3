/* Seeded convolutions of every form and type, under every algorithm and on every kind of target.
 * The variable FUZZ_FIRST picks other cases than the usual ones. */
#include "tests/support/batch.h"
#include "tests/support/convolutions.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum { MOST_CHANNELS = 80, MAX_DIMS = 2 + CLCONV_MAX_SPATIAL, DIRECTION_COUNT = CLCONV_BIAS_GRADIENT + 1 };

enum form { PLAIN, POINTWISE, GROUPED, DEPTHWISE, MULTIPLIED, TRANSPOSED, STRIDED_STORAGE, FORM_COUNT };
enum types { F32, F16, F64, WIDENED, INTEGER_SUMS, FIXED_POINT, FLOAT_SCALED, TYPES_COUNT };

static const char *const targets[] = {"host", "cpu-avx2", "generic-gpu", "mali-g52"};
enum { TARGET_COUNT = COUNT_OF(targets), PROGRAM_COUNT = (ALGORITHM_COUNT + 1) * TARGET_COUNT };
enum { CASES_ON_DEVICE = 2, MOST_CASES = 14 };

/* What a description points to. */
struct parts {
    int64_t strides[3][MAX_DIMS];
    int32_t zero_points[3][MOST_CHANNELS];
    double scales[MOST_CHANNELS];
};

static uint64_t seeded(int test, int index)
{
    return ((uint64_t)first_batch() << 40) + ((uint64_t)test << 32) + ((uint64_t)index << 20);
}

static bool one_in(uint64_t *state, int64_t count)
{
    return random_between(state, 1, count) == 1;
}

static void choose_axis(uint64_t *state, clconv_convolution *c, int d, enum form form, bool for_winograd)
{
    static const int64_t longest[] = {0, 70, 19, 7};
    clconv_axis *axis = &c->axes[d];
    do {
        axis->size = random_between(state, 1, longest[c->rank]);
        axis->kernel = for_winograd ? 3 : form == POINTWISE ? 1 : random_between(state, 1, 6 - c->rank);
        axis->stride = for_winograd || one_in(state, 2) ? 1 : random_between(state, 2, 3);
        axis->dilation = for_winograd || !one_in(state, 4) ? 1 : random_between(state, 2, 3);
        axis->pad_before = random_between(state, 0, axis->kernel - !one_in(state, 8));
        axis->pad_after = one_in(state, 2) ? axis->pad_before : random_between(state, 0, axis->kernel - 1);
        axis->output_padding = c->transposed ? random_between(state, 0, axis->stride - 1) : 0;
    } while (c->transposed
                 ? output_size(c, d) < 1
                 : axis->size + axis->pad_before + axis->pad_after <= axis->dilation * (axis->kernel - 1));
}

static void choose_shape(uint64_t *state, clconv_convolution *c, enum form form, bool for_winograd)
{
    bool depthwise = form == DEPTHWISE || form == MULTIPLIED;
    bool grouped = form == GROUPED || (form >= TRANSPOSED && one_in(state, 3));
    c->rank = for_winograd || one_in(state, 2) ? 2 : one_in(state, 2) ? 1 : 3;
    c->batch = one_in(state, 2) ? 1 : random_between(state, 2, 3);
    c->groups = depthwise ? random_between(state, 2, 24) : grouped ? random_between(state, 2, 4) : 1;
    c->input_channels = c->groups * (depthwise ? 1 : random_between(state, 1, 36 / c->groups));
    c->output_channels = c->groups * (form == DEPTHWISE    ? 1
                                      : form == MULTIPLIED ? random_between(state, 2, 3)
                                                           : random_between(state, 1, 48 / c->groups));
    c->transposed = form == TRANSPOSED || (form != PLAIN && one_in(state, 6));
    c->has_bias = one_in(state, 2);
    c->const_weights = !one_in(state, 4);
    c->channels_last = one_in(state, 2);
    c->weight_layout = (clconv_weight_layout)random_between(state, 0, CLCONV_WEIGHTS_IOS);
    for (int d = 0; d < c->rank; d++)
        choose_axis(state, c, d, form, for_winograd);
}

static clconv_zero_points choose_zero_points(uint64_t *state, int32_t *values, int64_t channels,
                                             clconvrt_type type)
{
    int count = one_in(state, 4) ? 0 : one_in(state, 2) ? 1 : (int)channels;
    for (int i = 0; i < count; i++)
        values[i] = (int32_t)random_between(state, -40, 40) + (type == CLCONVRT_U8 ? 128 : 0);
    return (clconv_zero_points){count, count && !one_in(state, 4) ? values : NULL};
}

/* The scales spread the sums over the output's range, so that few results are clamped. */
static void choose_requantisation(uint64_t *state, clconv_convolution *c, struct parts *parts, bool fixed)
{
    c->requantisation = fixed ? CLCONV_REQUANTISE_FIXED_POINT : CLCONV_REQUANTISE_FLOAT;
    c->result_type = one_in(state, 5) ? CLCONVRT_I16 : c->input_type;
    c->output_zero_point = choose_zero_points(state, parts->zero_points[2], 1, c->result_type);
    c->scale_count = one_in(state, 3) ? 1 : (int)c->output_channels;
    c->scales = parts->scales;
    double usual =
        (c->result_type == CLCONVRT_I16 ? 1 : 0.004) / sqrt((double)c->input_channels / (double)c->groups);
    for (int i = 0; i < c->scale_count; i++)
        parts->scales[i] = one_in(state, 4) ? exp2(floor(log2(usual)))
                                            : usual * (double)random_between(state, 200, 2000) / 1000;
    if (one_in(state, 3)) {
        c->output_min = 10;
        c->output_max = 120;
    }
}

static void choose_types(uint64_t *state, clconv_convolution *c, struct parts *parts, enum types types)
{
    if (types < INTEGER_SUMS) {
        static const clconvrt_type inputs[] = {CLCONVRT_F32, CLCONVRT_F16, CLCONVRT_F64, CLCONVRT_F16};
        c->input_type = types == WIDENED && one_in(state, 3) ? CLCONVRT_F32 : inputs[types];
        c->result_type = (clconvrt_type)(c->input_type + (types == WIDENED));
        return;
    }
    c->input_type = one_in(state, 2) ? CLCONVRT_I8 : CLCONVRT_U8;
    c->weight_type = one_in(state, 3) ? CLCONVRT_U8 : CLCONVRT_I8;
    if (c->direction != CLCONV_FORWARD)
        return;
    c->input_zero_point = choose_zero_points(state, parts->zero_points[0],
                                             one_in(state, 4) ? c->input_channels : 1, c->input_type);
    if (c->weight_type == CLCONVRT_U8 || one_in(state, 3))
        c->weight_zero_point =
            choose_zero_points(state, parts->zero_points[1], c->output_channels, c->weight_type);
    if (types != INTEGER_SUMS)
        choose_requantisation(state, c, parts, types == FIXED_POINT);
}

/* The dimensions lie in a rotated order, with gaps between them, and some run backwards. */
static clconv_storage scatter(uint64_t *state, const clconvrt_tensor *tensor, int64_t *strides)
{
    clconv_storage storage = {strides, random_between(state, 0, 9)};
    int64_t step = random_between(state, 1, 2);
    int64_t innermost = one_in(state, 2) ? tensor->rank - 1 : random_between(state, 0, tensor->rank - 1);
    for (int i = 0; i < tensor->rank; i++) {
        int64_t d = (innermost + tensor->rank - i) % tensor->rank;
        strides[d] = one_in(state, 6) ? -step : step;
        storage.offset += strides[d] < 0 ? step * (tensor->dims[d] - 1) : 0;
        step = step * tensor->dims[d] + random_between(state, 0, 2);
    }
    return storage;
}

static void choose_storage(uint64_t *state, clconv_convolution *c, struct parts *parts)
{
    clconv_convolution forward = *c;
    forward.direction = CLCONV_FORWARD;
    clconv_compiler *compiler = load_convolutions(&forward, 1, " ");
    const clconv_signature *signature = clconv_describe(compiler);
    c->input_storage = scatter(state, &signature->inputs[0].tensor, parts->strides[0]);
    c->weight_storage = scatter(state, &signature->inputs[1].tensor, parts->strides[1]);
    c->gradient_storage = scatter(state, &signature->outputs[0], parts->strides[2]);
    clconv_destroy(compiler);
}

static clconv_convolution choose(uint64_t *state, struct parts *parts, clconv_direction direction,
                                 enum form form, enum types types, bool for_winograd)
{
    clconv_convolution c = {CONVOLUTION, .direction = direction};
    choose_shape(state, &c, form, for_winograd);
    choose_types(state, &c, parts, types);
    if (form == STRIDED_STORAGE)
        choose_storage(state, &c, parts);
    return c;
}

START_TEST(the_reference_agrees_with_plain_loops)
{
    uint64_t state = seeded(0, _i);
    static struct parts parts[FORM_COUNT * TYPES_COUNT];
    clconv_convolution cases[FORM_COUNT * TYPES_COUNT];
    for (int i = 0; i < FORM_COUNT * TYPES_COUNT; i++)
        cases[i] = choose(&state, &parts[i], (clconv_direction)_i, i % FORM_COUNT, i / FORM_COUNT, false);
    clconv_compiler *compiler = load_convolutions(cases, FORM_COUNT * TYPES_COUNT, " ");
    void **results = run_on_reference(compiler);
    assert_convolution_results(compiler, cases, results, "on the reference");
    free_results(compiler, results);
    clconv_destroy(compiler);
}
END_TEST

/* Convolutions for one algorithm on one target. */
struct sweep {
    char options[64];
    struct parts parts[MOST_CASES];
    clconv_convolution cases[MOST_CASES];
};

/* The cases go round the forms, and on from one target's program to the next. The types go round at another
 * pace, so that the pairs differ. */
static clconv_compiler *load_sweep(struct sweep *sweep, int test, int index, int count)
{
    uint64_t state = seeded(test, index);
    int algorithm = index / TARGET_COUNT;
    bool automatic = algorithm == ALGORITHM_COUNT;
    bool for_winograd = !automatic && algorithm >= FIRST_WINOGRAD;
    bool with_gradients =
        automatic || algorithm_applies(algorithm, &(clconv_convolution){.direction = CLCONV_DATA_GRADIENT});
    for (int i = 0, serial = index * count; i < count; i++, serial++) {
        clconv_direction direction = with_gradients && serial % 2 ? 1 + serial / 2 % 3 : CLCONV_FORWARD;
        enum types types = (2 * serial + serial / FORM_COUNT) % TYPES_COUNT;
        sweep->cases[i] = choose(&state, &sweep->parts[i], direction, serial % FORM_COUNT,
                                 for_winograd ? types % INTEGER_SUMS : types, for_winograd);
    }
    snprintf(sweep->options, sizeof sweep->options, "algorithm=%s target=%s",
             automatic ? "auto" : algorithms[algorithm], targets[index % TARGET_COUNT]);
    return load_convolutions(sweep->cases, count, "%s dump-after=pack", sweep->options);
}

/* A program that repeats a failure. The caller frees it. */
static char *reproducer(const struct sweep *sweep, clconv_compiler *compiler)
{
    char *text;
    ck_assert_int_gt(asprintf(&text, "# %s\n%s", sweep->options, emitted(compiler, CLCONV_IR)), 0);
    return text;
}

START_TEST(every_algorithm_runs_on_every_target)
{
    static struct sweep sweep;
    clconv_compiler *compiler = load_sweep(&sweep, 1, _i, CASES_ON_DEVICE);
    char *context = reproducer(&sweep, compiler);
    assert_convolutions_run(compiler, sweep.cases, context);
    free(context);
}
END_TEST

/* The reference runs the IR as the algorithm, the schedule and the packing left it. That needs no OpenCL
 * build, so it affords many more cases. */
START_TEST(every_algorithm_and_schedule_keeps_the_results)
{
    static struct sweep sweep;
    clconv_compiler *compiler = load_sweep(&sweep, 3, _i, MOST_CASES);
    clconv_compiler *rewritten = load_text(emitted(compiler, CLCONV_DUMP), NULL);
    char *context = reproducer(&sweep, compiler);
    void **results = run_on_reference(rewritten);
    assert_convolution_results(compiler, sweep.cases, results, context);
    free(context);
    free_results(rewritten, results);
    clconv_destroy(rewritten);
    clconv_destroy(compiler);
}
END_TEST

static double inner_product(const clconv_input *input, const void *other)
{
    double sum = 0;
    for (size_t i = 0; i < clconvrt_tensor_bytes(&input->tensor) / sizeof(double); i++)
        sum += ((const double *)input->data)[i] * ((const double *)other)[i];
    return sum;
}

/* The forward result is linear in each operand, so <y, dy> = <x, dx> + <bias, dbias> = <w, dw> + <bias,
 * dbias>. */
START_TEST(gradients_are_adjoint_to_the_forward_convolution)
{
    enum { X, W, BIAS, DY };
    uint64_t state = seeded(2, _i);
    struct parts parts;
    clconv_convolution cases[DIRECTION_COUNT] = {choose(&state, &parts, CLCONV_FORWARD, _i, F64, false)};
    cases[0].has_bias = true;
    for (int i = 1; i < DIRECTION_COUNT; i++) {
        cases[i] = cases[0];
        cases[i].direction = (clconv_direction)i;
    }
    clconv_compiler *seeder = load_convolutions(cases, 2, " ");
    const clconv_input *values = clconv_describe(seeder)->inputs;
    static const int operands[] = {X, W, BIAS, DY, W, X, DY, DY};
    clconv_compiler *compiler =
        load_sharing_inputs(cases, DIRECTION_COUNT, seeder, operands, sizeof operands / sizeof *operands);
    void **results = run_on_device(compiler, NULL);
    double linear = inner_product(&values[DY], results[CLCONV_FORWARD]) -
                    inner_product(&values[BIAS], results[CLCONV_BIAS_GRADIENT]);
    ck_assert_double_gt(fabs(linear), 1e-3);
    ck_assert_double_eq_tol(inner_product(&values[X], results[CLCONV_DATA_GRADIENT]), linear, 1e-8);
    ck_assert_double_eq_tol(inner_product(&values[W], results[CLCONV_WEIGHT_GRADIENT]), linear, 1e-8);
    free_results(compiler, results);
    clconv_destroy(compiler);
    clconv_destroy(seeder);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, the_reference_agrees_with_plain_loops, 0, DIRECTION_COUNT);
    add_sampled_test(tests, every_algorithm_runs_on_every_target, 0, PROGRAM_COUNT);
    add_sampled_test(tests, every_algorithm_and_schedule_keeps_the_results, 0, PROGRAM_COUNT);
    tcase_add_loop_test(tests, gradients_are_adjoint_to_the_forward_convolution, 0, STRIDED_STORAGE);
}
