/* Long lives and many threads, on the real driver. */
#include "tests/support/harness.h"

#include <malloc.h>
#include <pthread.h>
#include <stdlib.h>

enum { N = 64, THREADS = 4 };

static const char program[] = "size SCALE = 1;\n"
                              "fn f(x: i32[64], const w: i32[3]) -> (y) {\n"
                              "  let taps = map(r < 3) { w[r] * SCALE };\n"
                              "  let y = reduce(i < 64; r < 3) with add { (x[i + r - 1] ?? 0) * taps[r] };\n"
                              "}\n";

/* Check's assertions allocate, and are not for threads, so the work below only notes how it ended. */
struct job {
    clconv_compiler *compiler;
    const void *bytes;
    size_t size;
    int32_t scale;
    clconvrt_error error;
};

static const int32_t weights[] = {3, -5, 7};

static bool compile(struct job *job)
{
    const clconvrt_tensor w = {"w", CLCONVRT_I32, 1, {3}};
    clconvrt_error *error = &job->error;
    clconv_compiler *compiler = job->compiler = clconv_create();
    return compiler && !clconv_set_option(compiler, "device", "Portable", error) &&
           !clconv_define(compiler, "SCALE", job->scale, error) &&
           !clconv_bind(compiler, &w, weights, error) &&
           !clconv_load(compiler, "test.seg", program, sizeof program - 1, error) &&
           !clconv_emit(compiler, CLCONV_PLAN, &job->bytes, &job->size, error);
}

static bool runs_right(struct job *job, clconvrt_instance *instance, int runs)
{
    for (int run = 0; run < runs; run++) {
        int32_t x[N + 2] = {0};
        int32_t y[N];
        for (int i = 1; i <= N; i++)
            x[i] = (i * 37 + run) % 101;
        if (clconvrt_run(instance, (const void *[]){x + 1}, (void *[]){y}, &job->error))
            return false;
        for (int i = 0; i < N; i++)
            if (y[i] != job->scale * (x[i] * weights[0] + x[i + 1] * weights[1] + x[i + 2] * weights[2])) {
                job->error = (clconvrt_error){CLCONVRT_INTERNAL, "a wrong result"};
                return false;
            }
    }
    return true;
}

struct loaded {
    clconvrt_plan *plan;
    clconvrt_device *device;
    clconvrt_instance *instance;
};

static bool load(struct job *job, struct loaded *loaded)
{
    return !clconvrt_plan_load(job->bytes, job->size, &loaded->plan, &job->error) &&
           !clconvrt_device_open("Portable", &loaded->device, &job->error) &&
           !clconvrt_instance_create(loaded->plan, loaded->device, NULL, &loaded->instance, &job->error);
}

static void unload(struct loaded *loaded)
{
    clconvrt_instance_free(loaded->instance);
    clconvrt_device_close(loaded->device);
    clconvrt_plan_free(loaded->plan);
}

/* Of the whole process, so an OpenCL object that is never released counts too. */
static int64_t heap_bytes(void)
{
    struct mallinfo2 heap = mallinfo2();
    return (int64_t)(heap.uordblks + heap.hblkhd);
}

/* The smallest block that can leak takes 32 bytes, so far less growth than that for each run is only the
 * allocator's own caches filling. */
enum { SMALLEST_BLOCK = 32 };

START_TEST(ten_thousand_runs_leak_nothing)
{
    enum { RUNS = 10000 };
    struct job job = {.scale = 1};
    struct loaded loaded = {0};
    ck_assert_msg(compile(&job) && load(&job, &loaded) && runs_right(&job, loaded.instance, RUNS / 10), "%s",
                  job.error.message);
    int64_t before = heap_bytes();
    ck_assert_msg(runs_right(&job, loaded.instance, RUNS), "%s", job.error.message);
    ck_assert_int_lt(heap_bytes() - before, (int64_t)RUNS * SMALLEST_BLOCK / 4);
    unload(&loaded);
    clconv_destroy(job.compiler);
}
END_TEST

/* Returns NULL if all was right. */
static void *compile_and_run(void *argument)
{
    struct job *job = argument;
    bool right = true;
    for (int round = 0; right && round < 3; round++) {
        struct loaded loaded = {0};
        right = compile(job) && load(job, &loaded) && runs_right(job, loaded.instance, 50);
        unload(&loaded);
        clconv_destroy(job->compiler);
    }
    return right ? NULL : job;
}

/* Each has weights of its own, which the LLVM reference folds. */
START_TEST(four_threads_compile_and_run_at_once)
{
    pthread_t threads[THREADS];
    struct job jobs[THREADS];
    for (int i = 0; i < THREADS; i++) {
        jobs[i] = (struct job){.scale = i + 2};
        ck_assert(!pthread_create(&threads[i], NULL, compile_and_run, &jobs[i]));
    }
    for (int i = 0; i < THREADS; i++) {
        void *wrong;
        ck_assert(!pthread_join(threads[i], &wrong));
        ck_assert_msg(!wrong, "thread %d: %s", i, jobs[i].error.message);
    }
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, ten_thousand_runs_leak_nothing);
    tcase_add_test(tests, four_threads_compile_and_run_at_once);
}
