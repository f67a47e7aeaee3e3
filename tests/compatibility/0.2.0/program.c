/* Uses both libraries as an application would, in the folder that scripts/keep-release made. It reaches one
 * layer in five ways, and holds each result against its own loops. Then it uses a plan of two sizes. */
#include <clconv.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { SIDE = 12, C = 8, K = 16 };

/* From model.c, which `--emit c` wrote. */
typedef struct model_model model_model;
clconvrt_status model_create(const char *device, const clconvrt_options *options, model_model **model,
                             clconvrt_error *error);
clconvrt_status model_run(model_model *model, const int8_t *x, int32_t *y, clconvrt_error *error);
void model_free(model_model *model);

static int8_t x[SIDE][SIDE][C];
static int8_t w[K][3][3][C];
static int32_t y[SIDE][SIDE][K];
static clconvrt_error error;

static void expect(int holds, const char *what)
{
    if (!holds) {
        fprintf(stderr, "failed: %s\n%s\n", what, error.message);
        exit(EXIT_FAILURE);
    }
}

#define EXPECT(condition) expect((condition) != 0, #condition)

static int32_t sum_at(int row, int column, int k)
{
    int32_t sum = 0;
    for (int r = row - 1; r <= row + 1; r++)
        for (int s = column - 1; s <= column + 1; s++)
            for (int c = 0; c < C && r >= 0 && r < SIDE && s >= 0 && s < SIDE; c++)
                sum += x[r][s][c] * w[k][r - row + 1][s - column + 1][c];
    return sum;
}

static void expect_result(const char *way)
{
    for (int i = 0; i < SIDE * SIDE * K; i++)
        expect(y[i / K / SIDE][i / K % SIDE][i % K] == sum_at(i / K / SIDE, i / K % SIDE, i % K), way);
    memset(y, 0, sizeof y);
}

static void run_and_free(clconvrt_plan *plan)
{
    const clconvrt_plan_info *info = clconvrt_plan_describe(plan);
    EXPECT(!strcmp(info->target, "mali-g610") && info->input_count == 1 && info->output_count == 1);
    EXPECT(info->inputs[0].type == CLCONVRT_I8 && clconvrt_tensor_bytes(&info->outputs[0]) == sizeof y);
    clconvrt_device *device;
    clconvrt_instance *instance;
    clconvrt_launch_info launch;
    clconvrt_options options = CLCONVRT_OPTIONS_INIT;
    options.time_launches = 1;
    EXPECT(!clconvrt_device_open("Portable", &device, &error) && clconvrt_device_describe(device)->is_cpu);
    EXPECT(!clconvrt_instance_create(plan, device, &options, &instance, &error));
    EXPECT(!clconvrt_run(instance, (const void *[]){x}, (void *[]){y}, &error));
    EXPECT(!clconvrt_describe_launch(instance, 0, &launch, &error) && launch.groups && launch.nanoseconds);
    EXPECT(clconvrt_write_input(instance, 1, x, sizeof x, &error) == CLCONVRT_BAD_INPUT);
    clconvrt_instance_free(instance);
    clconvrt_device_close(device);
    clconvrt_plan_free(plan);
}

/* A plan is kept for each architecture. */
static void run_kept_native_plan(size_t threads)
{
#if defined(__aarch64__)
    const char *path = "cpu-neon.plan";
#else
    const char *path = "cpu-sse.plan";
#endif
    clconvrt_plan *plan;
    clconvrt_device *device;
    clconvrt_instance *instance;
    clconvrt_options options = CLCONVRT_OPTIONS_INIT;
    options.threads = threads;
    EXPECT(!clconvrt_plan_load_file(path, &plan, &error) && clconvrt_plan_describe(plan)->is_native);
    EXPECT(!clconvrt_device_open(CLCONVRT_NATIVE, &device, &error));
    EXPECT(!clconvrt_instance_create(plan, device, &options, &instance, &error));
    EXPECT(!clconvrt_bind_input(instance, 0, x, &error) && !clconvrt_bind_output(instance, 0, y, &error));
    EXPECT(!clconvrt_enqueue(instance, &error) && !clconvrt_wait(instance, &error));
    expect_result("the kept native plan");
    clconvrt_instance_free(instance);
    clconvrt_device_close(device);
    clconvrt_plan_free(plan);
}

static void run_each_size(clconvrt_plan *plan)
{
    clconvrt_device *device;
    clconvrt_instance *instance;
    EXPECT(clconvrt_plan_describe(plan)->size_count == 2);
    EXPECT(!strcmp(clconvrt_plan_describe(clconvrt_plan_at_size(plan, 1))->size_name, "N=3"));
    EXPECT(!clconvrt_device_open("Portable", &device, &error));
    EXPECT(!clconvrt_instance_create(plan, device, NULL, &instance, &error));
    for (int count = 3; count >= 2; count--) {
        const clconvrt_plan_info *info;
        int32_t found[3] = {0};
        EXPECT(
            !clconvrt_fit_inputs(instance, &(clconvrt_tensor){"x", CLCONVRT_I32, 1, {count}}, &info, &error));
        EXPECT(info->size_index == count - 2);
        EXPECT(!clconvrt_run(instance, (const void *[]){(int32_t[]){7, 10, 3}}, (void *[]){found}, &error));
        EXPECT(found[0] == 49 && found[1] == -1 && found[2] == (count == 3 ? 9 : 0));
    }
    clconvrt_instance_free(instance);
    clconvrt_device_close(device);
    clconvrt_plan_free(plan);
}

static void use_sizes(void)
{
    static char text[1000];
    FILE *file = fopen("sizes.seg", "r");
    size_t length = file ? fread(text, 1, sizeof text, file) : 0;
    EXPECT(length && !fclose(file));
    clconvrt_plan *plan;
    EXPECT(!clconvrt_plan_load_file("sizes.plan", &plan, &error));
    run_each_size(plan);

    const clconv_interface *declared;
    const void *bytes;
    size_t size;
    clconv_compiler *compiler = clconv_create();
    EXPECT(compiler);
    EXPECT(!clconv_declare(compiler, "sizes.seg", text, length, &declared, &error));
    EXPECT(
        !clconv_define_list(compiler, declared->inputs[0].dimension_names[0], (int64_t[]){2, 3}, 2, &error));
    EXPECT(!clconv_set_option(compiler, "target", "mali-g52", &error));
    EXPECT(!clconv_load(compiler, "sizes.seg", text, length, &error));
    EXPECT(!clconv_select_size(compiler, 1, &error) && clconv_describe(compiler)->size_index == 1);
    EXPECT(!clconv_emit(compiler, CLCONV_PLAN, &bytes, &size, &error));
    EXPECT(!clconvrt_plan_borrow(bytes, size, &plan, &error));
    run_each_size(plan);
    clconv_destroy(compiler);
}

static clconv_compiler *describe_layer(void)
{
    const clconvrt_tensor tensors[] = {{"w", CLCONVRT_I8, 4, {K, 3, 3, C}},
                                       {"x", CLCONVRT_I8, 4, {1, SIDE, SIDE, C}}};
    const clconv_axis axis = {.size = SIDE, .kernel = 3, .pad_before = 1, .pad_after = 1};
    const clconv_convolution layer = {.struct_size = sizeof layer,
                                      .rank = 2,
                                      .axes = {axis, axis},
                                      .batch = 1,
                                      .input_channels = C,
                                      .output_channels = K,
                                      .const_weights = 1,
                                      .input_type = CLCONVRT_I8,
                                      .channels_last = 1,
                                      .weight_layout = CLCONV_WEIGHTS_OSI};
    clconv_compiler *compiler = clconv_create();
    EXPECT(compiler && !clconv_set_option(compiler, "target", "mali-g610", &error));
    EXPECT(!clconv_bind(compiler, &tensors[0], w, &error) && !clconv_bind(compiler, &tensors[1], x, &error));
    EXPECT(!clconv_load_convolutions(compiler, &layer, 1, &error));
    EXPECT(clconv_describe(compiler)->input_count == 2 && clconv_describe(compiler)->inputs[1].is_const);
    return compiler;
}

int main(void)
{
    for (int i = 0; i < SIDE * SIDE * C; i++)
        x[i / C / SIDE][i / C % SIDE][i % C] = (int8_t)(i * 37 % 255 - 127);
    for (int i = 0; i < K * 9 * C; i++) {
        int k = i / C / 9, r = i / C / 3 % 3, s = i / C % 3, c = i % C;
        w[k][r][s][c] = (int8_t)((k * 7 + r * 5 + s * 3 + c) % 11 - 5);
    }

    clconvrt_plan *plan;
    EXPECT(!clconvrt_plan_load_file("layer.plan", &plan, &error));
    run_and_free(plan);
    expect_result("the kept plan");

    model_model *model;
    EXPECT(!model_create("Portable", NULL, &model, &error) &&
           !model_run(model, (int8_t *)x, (int32_t *)y, &error));
    model_free(model);
    expect_result("the kept C");

    const void *bytes;
    size_t size;
    clconv_compiler *compiler = describe_layer();
    EXPECT(!clconv_emit(compiler, CLCONV_PLAN, &bytes, &size, &error));
    EXPECT(!clconvrt_plan_borrow(bytes, size, &plan, &error));
    run_and_free(plan);
    expect_result("a new plan");
    EXPECT(!clconv_evaluate(compiler, (void *[]){y}, &error));
    expect_result("the reference");
    clconv_destroy(compiler);

    run_kept_native_plan(2);
    run_kept_native_plan(CLCONVRT_OPENMP_THREADS);
    use_sizes();
    return EXIT_SUCCESS;
}
