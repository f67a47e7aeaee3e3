/* Makes a small network that tells the direction of stripes, and runs it on generated pictures: once for
 * speed, and once in little memory. Both results are held against the reference. */
#include <clconv.h>
#include <math.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum { SIDE = 128, COLOURS = 3, FILTERS = 32, TAPS = 5, CLASSES = 8, RUNS = 50 };

static const char source[] =
    "size N = 128, C = 3, K = 32, R = 5, CLASSES = 8;\n"
    "fn stripes(picture: f32[C, N, N], const filters: f32[K, C, R, R], const blur: f32[3, 3],\n"
    "           const votes: f32[CLASSES, K]) -> (chances) {\n"
    "  let slopes = reduce(k < K, h < N, v < N; c < C, r < R, s < R) with add {\n"
    "    (picture[c, h + r - R / 2, v + s - R / 2] ?? 0) * filters[k, c, r, s]\n"
    "  };\n"
    "  let edges = map(k < K, h < N, v < N) { abs(slopes[k, h, v]) };\n"
    "  let smooth = reduce(k < K, h < N / 2, v < N / 2; r < 3, s < 3) with add {\n"
    "    (edges[k, 2 * h + r - 1, 2 * v + s - 1] ?? 0) * blur[r, s]\n"
    "  };\n"
    "  let scores = reduce(j < CLASSES, h < N / 2, v < N / 2; k < K) with add {\n"
    "    smooth[k, h, v] * votes[j, k]\n"
    "  };\n"
    "  let means = reduce(j < CLASSES; h < N / 2, v < N / 2) with add {\n"
    "    max(scores[j, h, v], 0.0) / f32(N * N / 4)\n"
    "  };\n"
    "  let total = reduce(; j < CLASSES) with add { exp(means[j]) };\n"
    "  let chances = map(j < CLASSES) { exp(means[j]) / total };\n"
    "}\n";

static const float blur[3][3] = {
    {0.0625F, 0.125F, 0.0625F}, {0.125F, 0.25F, 0.125F}, {0.0625F, 0.125F, 0.0625F}};

static clconvrt_error error;
static float picture[COLOURS][SIDE][SIDE];
static float filters[FILTERS][COLOURS][TAPS][TAPS];
static float votes[CLASSES][FILTERS];

static void require(clconvrt_status status)
{
    if (status) {
        fprintf(stderr, "demo: %s\n", error.message);
        exit((int)status);
    }
}

/* The distance along direction `which` of `count`, which cover half a turn. */
static double along(int which, int count, double down, double across)
{
    return down * sin(M_PI * which / count) + across * cos(M_PI * which / count);
}

static void draw_stripes(int direction)
{
    for (int c = 0; c < COLOURS; c++)
        for (int h = 0; h < SIDE; h++)
            for (int v = 0; v < SIDE; v++)
                picture[c][h][v] = (float)sin(along(direction, CLASSES, h, v) / (2 + c));
}

/* Each filter is the slope of a blur in one direction, and votes for the classes that lie near it. */
static void design_weights(void)
{
    for (int k = 0; k < FILTERS; k++) {
        for (int tap = 0; tap < TAPS * TAPS; tap++) {
            int r = tap / TAPS;
            int s = tap % TAPS;
            double down = r - (TAPS - 1) / 2.0;
            double across = s - (TAPS - 1) / 2.0;
            for (int c = 0; c < COLOURS; c++)
                filters[k][c][r][s] =
                    (float)(along(k, FILTERS, down, across) * exp(-(down * down + across * across) / 4));
        }
        for (int j = 0; j < CLASSES; j++)
            votes[j][k] = (float)cos(2 * M_PI * ((double)k / FILTERS - (double)j / CLASSES));
    }
}

static void bind(clconv_compiler *compiler, clconvrt_tensor tensor, const void *data)
{
    require(clconv_bind(compiler, &tensor, data, &error));
}

/* `cap` may be NULL. The picture is bound for the reference; a plan takes any. */
static clconv_compiler *load(const char *cap)
{
    clconv_compiler *compiler = clconv_create();
    if (!compiler)
        exit(EXIT_FAILURE);
    if (cap)
        require(clconv_set_option(compiler, "max-memory", cap, &error));
    bind(compiler, (clconvrt_tensor){"picture", CLCONVRT_F32, 3, {COLOURS, SIDE, SIDE}}, picture);
    bind(compiler, (clconvrt_tensor){"filters", CLCONVRT_F32, 4, {FILTERS, COLOURS, TAPS, TAPS}}, filters);
    bind(compiler, (clconvrt_tensor){"blur", CLCONVRT_F32, 2, {3, 3}}, blur);
    bind(compiler, (clconvrt_tensor){"votes", CLCONVRT_F32, 2, {CLASSES, FILTERS}}, votes);
    require(clconv_load(compiler, "stripes.seg", source, sizeof source - 1, &error));
    return compiler;
}

static double seconds_per_run(clconvrt_instance *instance)
{
    struct timespec start;
    struct timespec end;
    clock_gettime(CLOCK_MONOTONIC, &start);
    for (int i = 0; i < RUNS; i++)
        require(clconvrt_enqueue(instance, &error));
    require(clconvrt_wait(instance, &error));
    clock_gettime(CLOCK_MONOTONIC, &end);
    return ((double)(end.tv_sec - start.tv_sec) + 1e-9 * (double)(end.tv_nsec - start.tv_nsec)) / RUNS;
}

/* Returns how many directions it told right. `chances` are those of the last picture. */
static int classify_all(clconvrt_instance *instance, float *chances)
{
    int right = 0;
    for (int direction = 0; direction < CLASSES; direction++) {
        draw_stripes(direction);
        require(clconvrt_run(instance, (const void *[]){picture}, (void *[]){chances}, &error));
        int likeliest = 0;
        for (int j = 1; j < CLASSES; j++)
            likeliest = chances[j] > chances[likeliest] ? j : likeliest;
        right += likeliest == direction;
    }
    return right;
}

static bool show(clconvrt_device *device, const char *cap)
{
    draw_stripes(CLASSES - 1);
    clconv_compiler *compiler = load(cap);
    const void *bytes;
    size_t size;
    clconvrt_plan *plan;
    clconvrt_instance *instance;
    require(clconv_emit(compiler, CLCONV_PLAN, &bytes, &size, &error));
    require(clconvrt_plan_load(bytes, size, &plan, &error));
    require(clconvrt_instance_create(plan, device, NULL, &instance, &error));

    float chances[CLASSES];
    float reference[CLASSES];
    int right = classify_all(instance, chances);
    require(clconv_evaluate(compiler, (void *[]){reference}, &error));
    clconv_difference difference = clconv_compare(compiler, 0, chances, reference);
    double seconds = seconds_per_run(instance);
    const clconvrt_plan_info *info = clconvrt_plan_describe(plan);
    printf("\n%s%s\n", cap ? "With --max-memory " : "For speed", cap ? cap : "");
    printf("  result: %d of %d directions right; %s the reference (largest error %.2g, allowed %.2g)\n",
           right, CLASSES, difference.count ? "DIFFERS from" : "agrees with", difference.largest,
           difference.allowed);
    printf("  plan:   %d launches, an arena of %.0f KiB\n", info->launch_count,
           (double)info->arena_bytes / 1024);
    printf("  speed:  %.3f ms, %.0f GFLOP/s\n", 1e3 * seconds, 2e-9 * (double)info->macs / seconds);
    clconvrt_instance_free(instance);
    clconvrt_plan_free(plan);
    clconv_destroy(compiler);
    return right == CLASSES && !difference.count;
}

int main(void)
{
    design_weights();
    clconvrt_device *device;
    require(clconvrt_device_open(NULL, &device, &error));
    printf("A network (5x5, depthwise 3x3, 1x1, mean, softmax) that tells the direction of stripes\n"
           "in %dx%d pictures, on %s\n",
           SIDE, SIDE, clconvrt_device_describe(device)->name);
    bool is_right = show(device, NULL);
    is_right = show(device, "768K") && is_right;
    clconvrt_device_close(device);
    return is_right ? EXIT_SUCCESS : EXIT_FAILURE;
}
