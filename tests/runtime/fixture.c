#include "tests/runtime/fixture.h"

#include <dlfcn.h>
#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

/* A scan is never fused, so each is a launch or more. The second one takes the first's place in the arena
 * unless that is kept. */
static const char program[] = "fn f(x: i32[96], w: i32[96]) -> (y) {\n"
                              "  let sums = scan(; i < 96) with add { w[i] };\n"
                              "  let a = scan(; i < 96) with add { x[i] * sums[95 - i] };\n"
                              "  let b = scan(; i < 96) with max { a[95 - i] % 1000 };\n"
                              "  let y = map(i < 96) { b[95 - i] + b[i] };\n"
                              "}\n";

void compute(const int32_t *x, const int32_t *w, int32_t *y)
{
    int32_t sums[N];
    int32_t a[N];
    int32_t b[N];
    for (int i = 0; i < N; i++)
        sums[i] = (i ? sums[i - 1] : 0) + w[i];
    for (int i = 0; i < N; i++)
        a[i] = (i ? a[i - 1] : 0) + x[i] * sums[N - 1 - i];
    for (int i = 0; i < N; i++)
        b[i] = i && b[i - 1] > a[N - 1 - i] % 1000 ? b[i - 1] : a[N - 1 - i] % 1000;
    for (int i = 0; i < N; i++)
        y[i] = b[N - 1 - i] + b[i];
}

struct mock *mock;
clconv_compiler *compiler;
const void *plan_bytes;
size_t plan_size;
clconvrt_plan *plan;
clconvrt_device *device;
clconvrt_instance *instance;
clconvrt_options options = CLCONVRT_OPTIONS_INIT;
clconvrt_error error;
char cache[] = CACHE_PATTERN;
int32_t inputs[2][N];

void fill(int32_t *values, uint64_t seed)
{
    for (int i = 0; i < N; i++)
        values[i] = (int32_t)random_between(&seed, 0, 99);
}

void compile_text(const char *text, const char *settings)
{
    clconv_destroy(compiler);
    compiler = load_text(text, settings);
    ck_ok(clconv_emit(compiler, CLCONV_PLAN, &plan_bytes, &plan_size, &error));
}

void compile(const char *settings)
{
    compile_text(program, settings);
}

void set_up(void)
{
    setenv("CLCONV_OPENCL_LIBRARY", MOCK_LIBRARY, 1);
    void *library = dlopen(MOCK_LIBRARY, RTLD_NOW);
    ck_assert_msg(library, "%s", dlerror());
    mock = dlsym(library, "mock");
    /* Under its own name, PoCL is trusted to cache the larger programs itself. */
    mock->platform_name = "Portable Mock";
    fill(inputs[X], 1);
    fill(inputs[W], 2);
    compile("target=cpu-sse");
}

clconvrt_status open_all(void)
{
    clconvrt_status status = clconvrt_plan_load(plan_bytes, plan_size, &plan, &error);
    if (!status && !device)
        status = clconvrt_device_open(NULL, &device, &error);
    return status ? status : clconvrt_instance_create(plan, device, &options, &instance, &error);
}

void close_all(void)
{
    clconvrt_instance_free(instance);
    clconvrt_device_close(device);
    clconvrt_plan_free(plan);
    instance = NULL;
    device = NULL;
    plan = NULL;
}

char *first_entry(size_t count)
{
    char pattern[sizeof cache + 2];
    snprintf(pattern, sizeof pattern, "%s/*", cache);
    glob_t found = {0};
    glob(pattern, 0, NULL, &found);
    char *path = found.gl_pathc && (!count || found.gl_pathc == count) ? strdup(found.gl_pathv[0]) : NULL;
    globfree(&found);
    return path;
}

void empty_cache(void)
{
    for (char *path; (path = first_entry(0)); free(path))
        ck_assert_int_eq(unlink(path), 0);
}

void tear_down(void)
{
    close_all();
    clconv_destroy(compiler);
    empty_cache();
    rmdir(cache);
    ck_assert_int_eq(mock->live_objects, 0);
}

void assert_right(const int32_t *y)
{
    int32_t wanted[N];
    compute(inputs[X], inputs[W], wanted);
    ck_assert_mem_eq(y, wanted, sizeof wanted);
}

int run_right(const void *x, const void *w)
{
    int32_t y[N];
    int before = mock->launches;
    ck_ok(clconvrt_run(instance, (const void *[]){x, w}, (void *[]){y}, &error));
    assert_right(y);
    return mock->launches - before;
}

bool open_run_and_close(void)
{
    int before = mock->source_builds;
    ck_ok(open_all());
    run_right(inputs[X], inputs[W]);
    close_all();
    return mock->source_builds > before;
}
