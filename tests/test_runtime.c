/* The runtime's API, through a mock driver that stands in front of the real one. */
#include "runtime/opencl.h"
#include "runtime/plan_format.h"
#include "tests/mock/driver.h"
#include "tests/support/harness.h"

#include <dlfcn.h>
#include <glob.h>
#include <math.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define MOCK_LIBRARY BUILD_DIR "/.libs/libmock-opencl.so"
#define ck_fails(call, wanted, part)                                                           \
    do {                                                                                       \
        ck_assert_int_eq(call, wanted);                                                        \
        ck_assert_msg(strstr(error.message, part), "'%s' is not in: %s", part, error.message); \
    } while (0)

enum { N = 96, X = 0, W = 1 };

/* A scan is never fused, so each is a launch or more. The second one takes the first's place in the arena
 * unless that is kept. */
static const char program[] = "fn f(x: i32[96], w: i32[96]) -> (y) {\n"
                              "  let sums = scan(; i < 96) with add { w[i] };\n"
                              "  let a = scan(; i < 96) with add { x[i] * sums[95 - i] };\n"
                              "  let b = scan(; i < 96) with max { a[95 - i] % 1000 };\n"
                              "  let y = map(i < 96) { b[95 - i] + b[i] };\n"
                              "}\n";

static void compute(const int32_t *x, const int32_t *w, int32_t *y)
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

/* ---- The linker sends malloc, calloc and free here ---- */

static _Thread_local struct {
    int until_failure;
    int allocations;
    int live;
} heap;

/* NOLINTBEGIN(bugprone-reserved-identifier) */
void *__real_calloc(size_t count, size_t size);
void __real_free(void *block);
void *__wrap_calloc(size_t count, size_t size);
void *__wrap_malloc(size_t size);
void __wrap_free(void *block);

void *__wrap_calloc(size_t count, size_t size)
{
    if (heap.until_failure && !--heap.until_failure)
        return NULL;
    heap.allocations++;
    heap.live++;
    return __real_calloc(count, size);
}

void *__wrap_malloc(size_t size)
{
    return __wrap_calloc(size, 1);
}

void __wrap_free(void *block)
{
    heap.live -= block != NULL;
    __real_free(block);
}
/* NOLINTEND(bugprone-reserved-identifier) */

/* ---- The fixture ---- */

static struct mock *mock;
static clconv_compiler *compiler;
static const void *plan_bytes;
static size_t plan_size;
static clconvrt_plan *plan;
static clconvrt_device *device;
static clconvrt_instance *instance;
static clconvrt_options options = CLCONVRT_OPTIONS_INIT;
static clconvrt_error error;
static char cache[] = BUILD_DIR "/cache-XXXXXX";
static int32_t inputs[2][N];

static void fill(int32_t *values, uint64_t seed)
{
    for (int i = 0; i < N; i++)
        values[i] = (int32_t)random_between(&seed, 0, 99);
}

static void compile_text(const char *text, const char *settings)
{
    clconv_destroy(compiler);
    compiler = load_text(text, settings);
    ck_ok(clconv_emit(compiler, CLCONV_PLAN, &plan_bytes, &plan_size, &error));
}

static void compile(const char *settings)
{
    compile_text(program, settings);
}

static void set_up(void)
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

static clconvrt_status open_all(void)
{
    clconvrt_status status = clconvrt_plan_load(plan_bytes, plan_size, &plan, &error);
    if (!status && !device)
        status = clconvrt_device_open(NULL, &device, &error);
    return status ? status : clconvrt_instance_create(plan, device, &options, &instance, &error);
}

static void close_all(void)
{
    clconvrt_instance_free(instance);
    clconvrt_device_close(device);
    clconvrt_plan_free(plan);
    instance = NULL;
    device = NULL;
    plan = NULL;
}

/* The caller frees it. NULL unless the cache holds just `count` entries. */
static char *first_entry(size_t count)
{
    char pattern[sizeof cache + 2];
    snprintf(pattern, sizeof pattern, "%s/*", cache);
    glob_t found = {0};
    glob(pattern, 0, NULL, &found);
    char *path = found.gl_pathc && (!count || found.gl_pathc == count) ? strdup(found.gl_pathv[0]) : NULL;
    globfree(&found);
    return path;
}

static void empty_cache(void)
{
    for (char *path; (path = first_entry(0)); free(path))
        ck_assert_int_eq(unlink(path), 0);
}

static void tear_down(void)
{
    close_all();
    clconv_destroy(compiler);
    empty_cache();
    rmdir(cache);
    ck_assert_int_eq(mock->live_objects, 0);
}

static void assert_right(const int32_t *y)
{
    int32_t wanted[N];
    compute(inputs[X], inputs[W], wanted);
    ck_assert_mem_eq(y, wanted, sizeof wanted);
}

/* Returns the launches that the run made. */
static int run_right(const void *x, const void *w)
{
    int32_t y[N];
    int before = mock->launches;
    ck_ok(clconvrt_run(instance, (const void *[]){x, w}, (void *[]){y}, &error));
    assert_right(y);
    return mock->launches - before;
}

/* Returns whether the program was built from its source. */
static bool open_run_and_close(void)
{
    int before = mock->source_builds;
    ck_ok(open_all());
    run_right(inputs[X], inputs[W]);
    close_all();
    return mock->source_builds > before;
}

/* ---- Running ---- */

START_TEST(a_prepared_input_is_worked_on_once_for_each_value)
{
    options.guard_buffers = true;
    ck_ok(open_all());
    int all = clconvrt_plan_describe(plan)->launch_count;
    ck_assert_int_eq(run_right(inputs[X], inputs[W]), all);
    ck_assert_int_eq(run_right(NULL, NULL), all);
    ck_ok(clconvrt_prepare_input(instance, W, &error));
    ck_assert_int_eq(run_right(NULL, NULL), all);
    fill(inputs[X], 3);
    int fewer = run_right(inputs[X], NULL);
    ck_assert_int_lt(fewer, all);
    clconvrt_launch_info first;
    ck_ok(clconvrt_describe_launch(instance, 0, &first, &error));
    ck_assert(first.is_skipped);

    fill(inputs[W], 4);
    ck_assert_int_eq(run_right(NULL, inputs[W]), all);
    ck_assert_int_eq(run_right(NULL, NULL), fewer);
    void *mapped;
    ck_ok(clconvrt_map_input(instance, W, &mapped, &error));
    fill(inputs[W], 5);
    fill(mapped, 5);
    ck_assert_int_eq(run_right(NULL, NULL), all);
    /* What depends on both inputs is never skipped. */
    ck_ok(clconvrt_prepare_input(instance, X, &error));
    run_right(NULL, NULL);
    ck_assert_int_eq(run_right(NULL, NULL), fewer);
}
END_TEST

START_TEST(mapped_tensors_run_without_blocking_or_allocating)
{
    options.time_launches = true;
    ck_ok(open_all());
    for (int i = X; i <= W; i++) {
        void *mapped;
        ck_ok(clconvrt_map_input(instance, i, &mapped, &error));
        memcpy(mapped, inputs[i], sizeof inputs[i]);
    }
    int before = heap.allocations + mock->allocations;
    clconvrt_status status = clconvrt_enqueue(instance, &error);
    while (!clconvrt_is_finished(instance))
        usleep(1000);
    status = status ? status : clconvrt_wait(instance, &error);
    int after = heap.allocations + mock->allocations;
    ck_ok(status);
    ck_assert_int_eq(after, before);
    const void *y;
    ck_ok(clconvrt_map_output(instance, 0, &y, &error));
    assert_right(y);
    uint64_t last_start = 0;
    for (int i = 0; i < clconvrt_plan_describe(plan)->launch_count; i++) {
        clconvrt_launch_info launch;
        ck_ok(clconvrt_describe_launch(instance, i, &launch, &error));
        ck_assert_uint_gt(launch.nanoseconds, 0);
        ck_assert_uint_gt(launch.start_nanoseconds, last_start);
        last_start = launch.start_nanoseconds;
    }
}
END_TEST

START_TEST(the_callers_context_queue_and_buffers_are_used)
{
    struct opencl cl;
    cl_platform_id platform;
    cl_device_id id;
    ck_ok(opencl_open(&cl, &error));
    ck_assert(!cl.GetPlatformIDs(1, &platform, NULL) &&
              !cl.GetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &id, NULL));
    cl_context context = cl.CreateContext(NULL, 1, &id, NULL, NULL, NULL);
    cl_command_queue queue = cl.CreateCommandQueue(context, id, 0, NULL);
    cl_mem x = cl.CreateBuffer(context, CL_MEM_COPY_HOST_PTR, sizeof inputs[X], inputs[X], NULL);
    cl_mem y = cl.CreateBuffer(context, 0, sizeof inputs[X], NULL, NULL);
    cl_mem small = cl.CreateBuffer(context, 0, 4, NULL, NULL);
    options.queue = queue;
    ck_fails(open_all(), CLCONVRT_BAD_INPUT, "another context");
    close_all();

    ck_ok(clconvrt_device_adopt(context, id, &device, &error));
    ck_ok(open_all());
    ck_fails(clconvrt_bind_output(instance, 0, small, &error), CLCONVRT_BAD_INPUT, "384 bytes, but 4");
    ck_ok(clconvrt_bind_input(instance, X, x, &error));
    ck_ok(clconvrt_bind_output(instance, 0, y, &error));
    cl.ReleaseMemObject(x);
    ck_ok(clconvrt_write_input(instance, W, inputs[W], sizeof inputs[W], &error));
    ck_ok(clconvrt_enqueue(instance, &error));
    int32_t result[N];
    ck_assert(!cl.EnqueueReadBuffer(queue, y, CL_TRUE, 0, sizeof result, result, 0, NULL, NULL));
    assert_right(result);
    ck_ok(clconvrt_bind_output(instance, 0, y, &error));
    ck_fails(clconvrt_read_output(instance, 0, result, sizeof result, &error), CLCONVRT_BAD_INPUT,
             "no value");
    cl.ReleaseMemObject(y);
    cl.ReleaseMemObject(small);
    cl.ReleaseCommandQueue(queue);
    cl.ReleaseContext(context);
}
END_TEST

/* Returns NULL if every run was right. */
static void *run_many(void *seed)
{
    clconvrt_instance *own;
    bool right = !clconvrt_instance_create(plan, device, NULL, &own, NULL);
    for (int run = 0; right && run < 200; run++) {
        int32_t x[N];
        int32_t y[N];
        int32_t wanted[N];
        fill(x, ++*(uint64_t *)seed);
        compute(x, inputs[W], wanted);
        right = !clconvrt_run(own, (const void *[]){x, inputs[W]}, (void *[]){y}, NULL) &&
                !memcmp(y, wanted, sizeof y);
    }
    clconvrt_instance_free(own);
    return right ? NULL : seed;
}

START_TEST(instances_share_a_plan_and_a_device_across_threads)
{
    /* The mock's counters are not for threads. */
    unsetenv("CLCONV_OPENCL_LIBRARY");
    ck_ok(open_all());
    pthread_t threads[3];
    uint64_t seeds[] = {1000, 2000, 3000};
    for (int i = 0; i < 3; i++)
        ck_assert(!pthread_create(&threads[i], NULL, run_many, &seeds[i]));
    for (int i = 0; i < 3; i++) {
        void *wrong;
        ck_assert(!pthread_join(threads[i], &wrong) && !wrong);
    }
}
END_TEST

START_TEST(misuse_is_named)
{
    int32_t y[N];
    clconvrt_launch_info launch;
    ck_ok(open_all());
    ck_fails(clconvrt_read_output(instance, 0, y, sizeof y, &error), CLCONVRT_BAD_INPUT, "'y' has no value");
    ck_fails(clconvrt_write_input(instance, X, y, 8, &error), CLCONVRT_BAD_INPUT, "384 bytes, but 8");
    ck_fails(clconvrt_prepare_input(instance, 2, &error), CLCONVRT_BAD_INPUT, "no input 2");
    ck_fails(clconvrt_bind_input(instance, X, NULL, &error), CLCONVRT_BAD_INPUT, "but 0");
    ck_fails(clconvrt_describe_launch(instance, -1, &launch, &error), CLCONVRT_BAD_INPUT, "no launch -1");
    ck_fails(clconvrt_run(instance, (const void *[]){inputs[X], NULL}, (void *[]){y}, &error),
             CLCONVRT_BAD_INPUT, "'w' has no value");
    run_right(NULL, inputs[W]);

    clconvrt_instance *other;
    ck_fails(clconvrt_instance_create(plan, device, &(clconvrt_options){.time_launches = 1}, &other, &error),
             CLCONVRT_BAD_INPUT, "CLCONVRT_OPTIONS_INIT");
}
END_TEST

/* ---- Plans ---- */

static void reseal(void *copy)
{
    ((struct plan_header *)copy)->checksum = plan_checksum(copy, plan_size);
}

START_TEST(a_damaged_plan_is_refused)
{
    unsigned char *copy = malloc(plan_size);
    for (size_t at = 0; at < plan_size; at++) {
        memcpy(copy, plan_bytes, plan_size);
        ck_assert_int_eq(clconvrt_plan_load(copy, at, &plan, NULL), CLCONVRT_BAD_INPUT);
        copy[at] ^= 0x40;
        ck_assert_int_ne(clconvrt_plan_borrow(copy, plan_size, &plan, NULL), CLCONVRT_OK);
    }
    /* With a right checksum, every number that points into the plan is still checked. */
    const struct plan_layout layout = plan_layout_of(plan_bytes);
    for (size_t at = layout.arguments; at < layout.strings; at += sizeof(struct plan_argument))
        for (size_t member = 0; member < offsetof(struct plan_argument, prepared_block); member += 4) {
            memcpy(copy, plan_bytes, plan_size);
            copy[at + member + 3] = 0x7F;
            reseal(copy);
            ck_fails(clconvrt_plan_borrow(copy, plan_size, &plan, &error), CLCONVRT_BAD_INPUT, "invalid");
        }
    free(copy);
}
END_TEST

/* Writes the list over the start of the plan's source. */
static clconvrt_status open_needing(const char *features)
{
    const void *original = plan_bytes;
    struct plan_header *copy = memcpy(malloc(plan_size), plan_bytes, plan_size);
    memcpy((char *)copy + plan_layout_of(copy).strings + copy->source, features, strlen(features) + 1);
    copy->extensions = copy->source;
    reseal(copy);
    plan_bytes = copy;
    clconvrt_status status = open_all();
    close_all();
    plan_bytes = original;
    free(copy);
    return status;
}

START_TEST(a_missing_feature_is_named)
{
    ck_fails(open_needing("cl_khr_fp64 cl_khr_fp6"), CLCONVRT_UNSUPPORTED, "needs cl_khr_fp6,");
#if defined(__x86_64__)
    ck_fails(open_needing("x86_sse2 arm_dotprod"), CLCONVRT_UNSUPPORTED, "needs arm_dotprod,");
#endif
    mock->gpu_name = "Mali-G52";
    ck_fails(open_needing("x86_sse2"), CLCONVRT_UNSUPPORTED, "needs x86_sse2, which Mali-G52 lacks");
}
END_TEST

/* ---- The cache ---- */

static void overwrite(const char *path, long at)
{
    FILE *file = fopen(path, "r+b");
    ck_assert(file && !fseek(file, at, SEEK_SET) && fputs("damage", file) >= 0 && !fclose(file));
}

START_TEST(the_cache_rebuilds_what_is_damaged_or_stale)
{
    options.cache_folder = mkdtemp(cache);
    ck_assert(open_run_and_close());
    ck_assert(!open_run_and_close());
    char *entry = first_entry(1);
    ck_assert_ptr_nonnull(entry);
    for (int damage = 0; damage < 4; damage++) {
        if (damage < 2)
            overwrite(entry, damage * 1000L);
        else
            ck_assert(!truncate(entry, (damage - 2) * 1000L));
        ck_assert(open_run_and_close());
        ck_assert(!open_run_and_close());
    }
    free(entry);
    mock->refuses_binaries = true;
    ck_assert(open_run_and_close());
    mock->refuses_binaries = false;
    mock->driver_version = "v1.r54p1";
    ck_assert(open_run_and_close());
    mock->gpu_name = "Mali-G52";
    ck_assert(open_run_and_close());
    ck_assert(!open_run_and_close());
    options.cache_folder = SOURCE_DIR "/configure.ac/not-a-folder";
    ck_assert(open_run_and_close());
}
END_TEST

/* ---- Several sizes ---- */

static void compile_sizes(void)
{
    static const char text[] = "size N = 1;\n"
                               "fn f(x: i32[N], const w: i32[96], step: i32) -> (y) {\n"
                               "  let y = map(i < N) { x[i] * w[x[i] % 96] + step };\n"
                               "}\n";
    clconv_destroy(compiler);
    compiler = clconv_create();
    ck_ok(clconv_set_option(compiler, "target", "cpu-sse", &error));
    ck_ok(clconv_define_list(compiler, "N", (int64_t[]){5, N}, 2, &error));
    ck_ok(clconv_bind(compiler, &(clconvrt_tensor){"w", CLCONVRT_I32, 1, {N}}, inputs[W], &error));
    ck_ok(clconv_load(compiler, "sizes.seg", text, strlen(text), &error));
    ck_ok(clconv_emit(compiler, CLCONV_PLAN, &plan_bytes, &plan_size, &error));
}

static clconvrt_status fit(int64_t count, const clconvrt_plan_info **info)
{
    const clconvrt_tensor shapes[] = {{.rank = 1, .dims = {count}}, {.rank = -1}};
    return clconvrt_fit_inputs(instance, shapes, info, &error);
}

START_TEST(one_instance_runs_every_size)
{
    const int32_t step = 7;
    compile_sizes();
    options.guard_buffers = true;
    ck_ok(open_all());
    ck_assert_int_eq(clconvrt_plan_describe(plan)->size_count, 2);
    ck_assert_uint_eq(clconvrt_plan_describe(plan)->weight_bytes, sizeof inputs[W]);
    ck_ok(clconvrt_write_input(instance, 1, &step, sizeof step, &error));
    int objects = mock->live_objects;
    for (int turn = 0; turn < 4; turn++) {
        const clconvrt_plan_info *info;
        int32_t y[N];
        ck_ok(fit(turn % 2 ? 5 : N, &info));
        ck_assert_str_eq(info->size_name, turn % 2 ? "N=5" : "N=96");
        ck_fails(clconvrt_enqueue(instance, &error), CLCONVRT_BAD_INPUT, "input 'x' has no value");
        ck_ok(clconvrt_run(instance, (const void *[]){inputs[X], NULL}, (void *[]){y}, &error));
        for (int i = 0; i < info->outputs[0].dims[0]; i++)
            ck_assert_int_eq(y[i], inputs[X][i] * inputs[W][inputs[X][i] % N] + step);
        /* The second size adds a program and its kernel, and no buffer. */
        ck_assert_int_eq(mock->live_objects, objects + 2);
    }
    ck_fails(fit(6, NULL), CLCONVRT_BAD_INPUT, "no size takes x[6]; the sizes:\n  N=5 x[5]\n  N=96 x[96]");
    ck_fails(clconvrt_select_size(instance, 2, &error), CLCONVRT_BAD_INPUT, "there is no size 2");
    ck_assert_ptr_null(clconvrt_plan_at_size(plan, -1));
}
END_TEST

START_TEST(a_size_that_fails_to_build_can_be_tried_again)
{
    compile_sizes();
    ck_ok(open_all());
    int objects = mock->live_objects;
    int call = 0;
    for (mock->calls_until_failure = ++call; fit(N, NULL); mock->calls_until_failure = ++call)
        ck_assert_int_eq(mock->live_objects, objects);
    mock->calls_until_failure = 0;
    ck_assert_int_gt(call, 1);
}
END_TEST

START_TEST(a_damaged_plan_of_sizes_is_refused)
{
    compile_sizes();
    unsigned char *copy = malloc(plan_size);
    for (size_t at = 0; at < plan_size; at++) {
        memcpy(copy, plan_bytes, plan_size);
        ck_assert_int_eq(clconvrt_plan_load(copy, at, &plan, NULL), CLCONVRT_BAD_INPUT);
        copy[at] ^= 0x40;
        ck_assert_int_ne(clconvrt_plan_borrow(copy, plan_size, &plan, NULL), CLCONVRT_OK);
    }
    const size_t entry = sizeof(struct plan_directory) + sizeof(struct plan_entry);
    const size_t second = (size_t)plan_entry_at(plan_bytes, 1).block * PLAN_BLOCK;
    const size_t numbers[] = {offsetof(struct plan_directory, entry_count),
                              entry + offsetof(struct plan_entry, block),
                              entry + offsetof(struct plan_entry, name),
                              second + offsetof(struct plan_header, size),
                              second + offsetof(struct plan_header, constant_bytes),
                              second + offsetof(struct plan_header, input_count),
                              second + (size_t)plan_layout_of(plan_header_at(plan_bytes, 1)).arguments};
    for (size_t i = 0; i < sizeof numbers / sizeof *numbers; i++) {
        memcpy(copy, plan_bytes, plan_size);
        copy[numbers[i] + 2] = 0x7F;
        reseal(copy);
        ck_fails(clconvrt_plan_borrow(copy, plan_size, &plan, &error), CLCONVRT_BAD_INPUT, "damaged");
    }
    free(copy);
}
END_TEST

/* ---- Drivers, and their faults ---- */

START_TEST(device_names_pick_their_profiles)
{
    static const char *const cases[][2] = {
        {"Mali-T860", "mali-t860"},
        {"Mali-T628", "mali-t860"},
        {"Mali-T860 (Panfrost)", "mali-t860"},
        {"Mali-G52", "mali-g52"},
        {"Mali-G52 MC4 (Panfrost)", "mali-g52"},
        {"Mali G31 (Panfrost)", "mali-g52"},
        {"Mali-G72", "mali-g52"},
        {"Mali-G71 r0p0", "mali-g52"},
        {"Mali-G710", "mali-g610"},
        {"Mali-G78AE", "mali-g610"},
        {"Mali-G310", "mali-g610"},
        {"Mali-G610 MC6 r0p0", "mali-g610"},
        {"Mali-LODX r0p0", "mali-g610"},
        {"Immortalis-G715", "mali-g610"},
        {"Mali-G720-Immortalis", "mali-g720"},
        {"Mali-G1-Ultra MC12", "mali-g720"},
        {"Mali", "mali-g720"},
        {"QUALCOMM Adreno(TM)", "generic-gpu"},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        mock->gpu_name = cases[i][0];
        ck_ok(clconvrt_device_open(NULL, &device, &error));
        ck_assert_str_eq(clconv_target_of(clconvrt_device_describe(device)), cases[i][1]);
        close_all();
    }
}
END_TEST

START_TEST(a_mali_that_allows_small_groups_gives_right_results)
{
    mock->gpu_name = "Mali-LODX r0p0";
    compile(NULL);
    *(_i ? &mock->hidden_group_limit : &mock->kernel_group_limit) = 2;
    ck_ok(open_all());
    ck_assert_str_eq(clconvrt_plan_describe(plan)->target, "mali-g610");
    run_right(inputs[X], inputs[W]);
    const struct plan_launch *planned =
        (const void *)((const char *)plan_bytes + plan_layout_of(plan_bytes).launches);
    int shrunk = 0;
    for (int i = 0; i < clconvrt_plan_describe(plan)->launch_count; i++) {
        clconvrt_launch_info launch;
        ck_ok(clconvrt_describe_launch(instance, i, &launch, &error));
        shrunk += launch.group_size < planned[i].group_size;
    }
    ck_assert_int_gt(shrunk, 0);
}
END_TEST

START_TEST(a_plan_past_a_limit_of_the_device_is_refused)
{
    static const struct {
        cl_device_info query;
        const char *message;
    } limits[] = {{CL_DEVICE_MAX_PARAMETER_SIZE, "of kernel arguments, and Mali-G52 allows 8"},
                  {CL_DEVICE_LOCAL_MEM_SIZE, "of local memory, and Mali-G52 allows 8"},
                  {CL_DEVICE_MAX_MEM_ALLOC_SIZE, "in one buffer, and Mali-G52 allows 8"},
                  {CL_DEVICE_GLOBAL_MEM_SIZE, "of memory, and Mali-G52 allows 8"}};
    compile("target=mali-g52");
    mock->gpu_name = "Mali-G52";
    mock->device_number.query = limits[_i].query;
    mock->device_number.answer = 8;
    ck_fails(open_all(), CLCONVRT_UNSUPPORTED, limits[_i].message);
    ck_assert_int_eq(mock->launches, 0);
}
END_TEST

START_TEST(a_buffer_must_allow_what_the_kernels_do)
{
    struct opencl cl;
    cl_platform_id platform;
    cl_device_id id;
    ck_ok(opencl_open(&cl, &error));
    ck_assert(!cl.GetPlatformIDs(1, &platform, NULL) &&
              !cl.GetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &id, NULL));
    cl_context context = cl.CreateContext(NULL, 1, &id, NULL, NULL, NULL);
    cl_mem write_only = cl.CreateBuffer(context, CL_MEM_WRITE_ONLY, sizeof inputs[X], NULL, NULL);
    cl_mem read_only = cl.CreateBuffer(context, CL_MEM_READ_ONLY, sizeof inputs[X], NULL, NULL);
    compile_text("fn f(x: i32[96]) -> (a, y) { let a = map(i < 96) { x[i] + 1 };"
                 "  let y = map(i < 96) { a[i] * a[95 - i] }; }",
                 "target=cpu-sse");
    ck_ok(clconvrt_device_adopt(context, id, &device, &error));
    ck_ok(open_all());
    ck_fails(clconvrt_bind_input(instance, X, write_only, &error), CLCONVRT_BAD_INPUT, "a kernel reads it");
    ck_fails(clconvrt_bind_output(instance, 0, write_only, &error), CLCONVRT_BAD_INPUT, "a kernel reads it");
    ck_fails(clconvrt_bind_output(instance, 1, read_only, &error), CLCONVRT_BAD_INPUT, "a kernel writes it");
    ck_ok(clconvrt_bind_input(instance, X, read_only, &error));
    ck_ok(clconvrt_bind_output(instance, 1, write_only, &error));
    cl.ReleaseMemObject(write_only);
    cl.ReleaseMemObject(read_only);
    cl.ReleaseContext(context);
}
END_TEST

/* How many quotients and roots are not the correctly rounded ones. */
static int count_misrounded(void)
{
    enum { COUNT = 4096 };
    static float a[COUNT], b[COUNT], quotients[COUNT], roots[COUNT];
    uint64_t seed = 1;
    for (int i = 0; i < COUNT; i++) {
        a[i] = ldexpf((float)random_between(&seed, 0, i % 2 ? 1 << 24 : 40), i % 61 - 40);
        b[i] = ldexpf((float)random_between(&seed, i % 4 ? -(1 << 24) : 0, i % 4 ? 1 << 24 : 9), i % 37 - 30);
    }
    ck_ok(open_all());
    ck_ok(clconvrt_run(instance, (const void *[]){a, b}, (void *[]){quotients, roots}, &error));
    close_all();
    int wrong = 0;
    for (int i = 0; i < COUNT; i++)
        wrong += (quotients[i] != a[i] / b[i] && (a[i] || b[i])) + (roots[i] != sqrtf(a[i]));
    return wrong;
}

START_TEST(kernels_correct_a_division_that_the_device_rounds_loosely)
{
    compile_text("fn f(a: f32[4096], b: f32[4096]) -> (q, r) {"
                 "  let q, r = map(i < 4096) { (a[i] / b[i], sqrt(a[i])) }; }",
                 "target=mali-g52");
    mock->divides_roughly = true;
    ck_assert_int_gt(count_misrounded(), 4096);
    mock->device_number.query = CL_DEVICE_SINGLE_FP_CONFIG;
    mock->device_number.answer = CL_FP_ROUND_TO_NEAREST | CL_FP_INF_NAN;
    ck_assert_int_eq(count_misrounded(), 0);
}
END_TEST

START_TEST(a_failed_build_shows_its_log)
{
    mock->build_log = "error: 100% of the %s registers are in use";
    ck_fails(open_all(), CLCONVRT_DEVICE_FAILURE, mock->build_log);
}
END_TEST

START_TEST(a_missing_driver_is_named)
{
    setenv("CLCONV_OPENCL_LIBRARY", "libnothing.so", 1);
    ck_fails(open_all(), CLCONVRT_DEVICE_FAILURE, "libnothing.so");
    close_all();
    setenv("CLCONV_OPENCL_LIBRARY", "libm.so.6", 1);
    ck_fails(open_all(), CLCONVRT_DEVICE_FAILURE, "lacks clGetPlatformIDs");
}
END_TEST

START_TEST(a_lost_job_is_an_error_and_the_next_run_is_right)
{
    ck_ok(open_all());
    ck_ok(clconvrt_prepare_input(instance, W, &error));
    for (int lost = 1; lost <= clconvrt_plan_describe(plan)->launch_count; lost++) {
        int32_t y[N];
        fill(inputs[W], 10 + (uint64_t)lost);
        mock->launches_until_loss = lost;
        ck_fails(clconvrt_run(instance, (const void *[]){inputs[X], inputs[W]}, (void *[]){y}, &error),
                 CLCONVRT_DEVICE_FAILURE, "lost the kernel");
        ck_fails(clconvrt_read_output(instance, 0, y, sizeof y, &error), CLCONVRT_BAD_INPUT, "run failed");
        run_right(NULL, NULL);
    }
}
END_TEST

/* Nothing here may allocate but the runtime, so it holds no assertion. */
static clconvrt_status whole_life(int32_t *y)
{
    const void *mapped = NULL;
    clconvrt_status status = open_all();
    if (!status)
        status = clconvrt_prepare_input(instance, W, &error);
    if (!status)
        status = clconvrt_run(instance, (const void *[]){inputs[X], inputs[W]}, (void *[]){y}, &error);
    if (!status)
        status = clconvrt_map_output(instance, 0, &mapped, &error);
    close_all();
    return status;
}

/* This counts the runtime's own blocks and OpenCL objects, because PoCL keeps a little for each context. */
START_TEST(two_hundred_loads_leak_nothing)
{
    options.cache_folder = mkdtemp(cache);
    options.time_launches = true;
    for (int cycle = 0; cycle < 200; cycle++) {
        int32_t y[N] = {0};
        int live = heap.live;
        clconvrt_status status = whole_life(y);
        int leaked = heap.live - live;
        ck_ok(status);
        ck_assert_msg(!leaked && !mock->live_objects, "cycle %d leaks", cycle);
        assert_right(y);
    }
}
END_TEST

/* Fails each call of the driver in turn, and then each of the runtime's own allocations. */
START_TEST(any_failed_allocation_gives_an_error_or_a_right_result)
{
    int *countdown = _i ? &heap.until_failure : &mock->calls_until_failure;
    options.cache_folder = mkdtemp(cache);
    options.time_launches = true;
    open_run_and_close();
    int errors = 0;
    for (int call = 1, left = 0; !left; call++) {
        int32_t y[N] = {0};
        int live = heap.live;
        error.message[0] = 0;
        *countdown = call;
        clconvrt_status status = whole_life(y);
        left = *countdown;
        *countdown = 0;
        int leaked = heap.live - live;
        ck_assert_msg(!leaked && !mock->live_objects, "failing call %d leaks", call);
        if (status)
            ck_assert_msg(!left && error.message[0] && error.status == status, "call %d: %s", call,
                          error.message);
        else
            assert_right(y);
        errors += status != CLCONVRT_OK;
    }
    ck_assert_int_ge(errors, _i ? 10 : 30);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_checked_fixture(tests, set_up, tear_down);
    tcase_add_test(tests, a_prepared_input_is_worked_on_once_for_each_value);
    tcase_add_test(tests, mapped_tensors_run_without_blocking_or_allocating);
    tcase_add_test(tests, the_callers_context_queue_and_buffers_are_used);
    tcase_add_test(tests, instances_share_a_plan_and_a_device_across_threads);
    tcase_add_test(tests, misuse_is_named);
    tcase_add_test(tests, a_damaged_plan_is_refused);
    tcase_add_test(tests, a_missing_feature_is_named);
    tcase_add_test(tests, the_cache_rebuilds_what_is_damaged_or_stale);
    tcase_add_test(tests, one_instance_runs_every_size);
    tcase_add_test(tests, a_size_that_fails_to_build_can_be_tried_again);
    tcase_add_test(tests, a_damaged_plan_of_sizes_is_refused);
    tcase_add_test(tests, device_names_pick_their_profiles);
    tcase_add_loop_test(tests, a_mali_that_allows_small_groups_gives_right_results, 0, 2);
    tcase_add_loop_test(tests, a_plan_past_a_limit_of_the_device_is_refused, 0, 4);
    tcase_add_test(tests, a_buffer_must_allow_what_the_kernels_do);
    tcase_add_test(tests, kernels_correct_a_division_that_the_device_rounds_loosely);
    tcase_add_test(tests, a_failed_build_shows_its_log);
    tcase_add_test(tests, a_missing_driver_is_named);
    tcase_add_test(tests, a_lost_job_is_an_error_and_the_next_run_is_right);
    tcase_add_test(tests, two_hundred_loads_leak_nothing);
    tcase_add_loop_test(tests, any_failed_allocation_gives_an_error_or_a_right_result, 0, 2);
}
