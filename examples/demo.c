/* Runs a bank of edge filters over a generated picture, checks the result, and prints the speed. */
#include <clconv.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum { SIDE = 256, COLOURS = 3, FILTERS = 32, TAPS = 7, RUNS = 50 };

static const char source[] =
    "size N = 1, C = 1, K = 1, R = 1;\n"
    "fn edges(picture: f32[N, N, C], const filters: f32[K, R, R, C]) -> (response) {\n"
    "  let response = map(h < N, v < N, k < K) {\n"
    "    abs(reduce(; r < R, s < R, c < C) with add {\n"
    "      (picture[h + r - R / 2, v + s - R / 2, c] ?? 0) * filters[k, r, s, c]\n"
    "    })\n"
    "  };\n"
    "}\n";

static clconvrt_error error;
static float picture[SIDE][SIDE][COLOURS];
static float filters[FILTERS][TAPS][TAPS][COLOURS];
static float response[SIDE][SIDE][FILTERS];
static float reference[SIDE][SIDE][FILTERS];

static void require(clconvrt_status status)
{
    if (status) {
        fprintf(stderr, "demo: %s\n", error.message);
        exit((int)status);
    }
}

/* Coloured rings. */
static void draw_picture(void)
{
    for (int h = 0; h < SIDE; h++)
        for (int v = 0; v < SIDE; v++)
            for (int c = 0; c < COLOURS; c++)
                picture[h][v][c] = sin(hypot(h - SIDE / 2.0, v - SIDE / 2.0) / (4 + c)) > 0 ? 1.0F : 0.0F;
}

/* Each is the slope of a blur, in another direction. */
static void design_filters(void)
{
    for (int k = 0; k < FILTERS; k++)
        for (int tap = 0; tap < TAPS * TAPS; tap++) {
            int r = tap / TAPS;
            int s = tap % TAPS;
            double down = r - (TAPS - 1) / 2.0;
            double across = s - (TAPS - 1) / 2.0;
            double slope = down * sin(M_PI * k / FILTERS) + across * cos(M_PI * k / FILTERS);
            for (int c = 0; c < COLOURS; c++)
                filters[k][r][s][c] = (float)(slope * exp(-(down * down + across * across) / 4));
        }
}

static clconvrt_plan *compile(clconv_compiler *compiler)
{
    require(clconv_define(compiler, "N", SIDE, &error));
    require(clconv_define(compiler, "C", COLOURS, &error));
    require(clconv_define(compiler, "K", FILTERS, &error));
    require(clconv_define(compiler, "R", TAPS, &error));
    require(clconv_bind(compiler, &(clconvrt_tensor){"picture", CLCONVRT_F32, 3, {SIDE, SIDE, COLOURS}},
                        picture, &error));
    require(clconv_bind(compiler,
                        &(clconvrt_tensor){"filters", CLCONVRT_F32, 4, {FILTERS, TAPS, TAPS, COLOURS}},
                        filters, &error));
    require(clconv_load(compiler, "edges.seg", source, sizeof source - 1, &error));
    const void *bytes;
    size_t size;
    clconvrt_plan *plan;
    require(clconv_emit(compiler, CLCONV_PLAN, &bytes, &size, &error));
    require(clconvrt_plan_load(bytes, size, &plan, &error));
    return plan;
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

int main(void)
{
    draw_picture();
    design_filters();
    clconv_compiler *compiler = clconv_create();
    if (!compiler)
        return EXIT_FAILURE;
    clconvrt_plan *plan = compile(compiler);
    clconvrt_device *device;
    clconvrt_instance *instance;
    require(clconvrt_device_open(NULL, &device, &error));
    require(clconvrt_instance_create(plan, device, NULL, &instance, &error));
    require(clconvrt_run(instance, (const void *[]){picture}, (void *[]){response}, &error));
    require(clconv_evaluate(compiler, (void *[]){reference}, &error));
    clconv_difference difference = clconv_compare(compiler, 0, response, reference);
    double seconds = seconds_per_run(instance);

    printf("%d filters of %dx%d over a %dx%d picture, on %s\n", FILTERS, TAPS, TAPS, SIDE, SIDE,
           clconvrt_device_describe(device)->name);
    printf("result: %s the reference (largest error %.2g, allowed %.2g)\n",
           difference.count ? "DIFFERS from" : "agrees with", difference.largest, difference.allowed);
    printf("speed:  %.3f ms, %.0f GFLOP/s\n", 1e3 * seconds,
           2e-9 * (double)clconvrt_plan_describe(plan)->macs / seconds);
    clconvrt_instance_free(instance);
    clconvrt_device_close(device);
    clconvrt_plan_free(plan);
    clconv_destroy(compiler);
    return difference.count ? EXIT_FAILURE : EXIT_SUCCESS;
}
