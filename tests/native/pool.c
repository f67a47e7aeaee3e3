/* Runs two instances of net.plan from two threads, and shares one pool between two callers. */
#include <clconvrt.h>
#include <glob.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define EXPECT(holds) ((holds) ? (void)0 : (fprintf(stderr, "line %d: %s\n", __LINE__, #holds), exit(1)))

enum { ROUNDS = 300, MOST_BYTES = 1 << 16, MOST_GROUPS = 40 };

static _Alignas(4) char x[MOST_BYTES];
static char wanted[MOST_BYTES];
static clconvrt_plan *plan;
static clconvrt_device *device;

static void read_file(const char *path, char *bytes)
{
    FILE *file = fopen(path, "rb");
    EXPECT(file && fread(bytes, 1, MOST_BYTES, file) && !fclose(file));
}

static void *run_instance(void *threads)
{
    _Alignas(4) char y[MOST_BYTES];
    size_t bytes = clconvrt_tensor_bytes(clconvrt_plan_describe(plan)->outputs);
    clconvrt_options options = CLCONVRT_OPTIONS_INIT;
    options.threads = *(size_t *)threads;
    clconvrt_instance *instance;
    EXPECT(!clconvrt_instance_create(plan, device, &options, &instance, NULL));
    for (int round = 0; round < ROUNDS; round++) {
        memset(y, 0, bytes);
        EXPECT(!clconvrt_run(instance, (const void *[]){x}, (void *[]){y}, NULL) &&
               !memcmp(y, wanted, bytes));
    }
    memset(y, 0, bytes);
    EXPECT(!clconvrt_bind_input(instance, 0, x, NULL) && !clconvrt_bind_output(instance, 0, y, NULL));
    EXPECT(!clconvrt_enqueue(instance, NULL) && clconvrt_is_finished(instance) && !memcmp(y, wanted, bytes));
    clconvrt_instance_free(instance);
    return NULL;
}

/* The sanitizer does not see into kernels, but it sees that these plain writes are ordered. */
static void count_visits(void *visits, size_t first, size_t end)
{
    for (size_t i = first; i < end; i++)
        ((int *)visits)[i]++;
}

static void *use_pool(void *argument)
{
    const clconv_threads *threads = argument;
    for (size_t round = 0; round < (size_t)10 * ROUNDS; round++) {
        int visits[MOST_GROUPS] = {0};
        threads->parallel_for(threads->pool, count_visits, visits, round % MOST_GROUPS);
        for (size_t i = 0; i < MOST_GROUPS; i++)
            EXPECT(visits[i] == (i < round % MOST_GROUPS));
    }
    return NULL;
}

static void run_side_by_side(void *(*work)(void *), void *first, void *second)
{
    pthread_t other;
    EXPECT(!pthread_create(&other, NULL, work, second));
    work(first);
    EXPECT(!pthread_join(other, NULL));
}

/* A thread that spins is never anything but running, even while it has no core. */
static int running_threads(void)
{
    glob_t found;
    int running = 0;
    EXPECT(!glob("/proc/self/task/*/stat", 0, NULL, &found));
    for (size_t i = 0; i < found.gl_pathc; i++) {
        static char status[MOST_BYTES];
        read_file(found.gl_pathv[i], status);
        running += strchr(status, ')')[2] == 'R';
    }
    globfree(&found);
    return running;
}

static bool falls_asleep(void)
{
    for (int tries = 0; tries < 6000; tries++) {
        if (running_threads() == 1)
            return true;
        usleep(10000);
    }
    return false;
}

int main(void)
{
    read_file("x.bin", x);
    read_file("y.bin", wanted);
    EXPECT(!clconvrt_plan_load_file("net.plan", &plan, NULL));
    EXPECT(!clconvrt_device_open(CLCONVRT_NATIVE, &device, NULL));
    run_side_by_side(run_instance, &(size_t){0}, &(size_t){5});

    clconv_threads *threads;
    EXPECT(clconvrt_threads_create(1 << 20, &threads, NULL) == CLCONVRT_BAD_INPUT);
    /* No OpenMP is loaded, so these are threads of its own. */
    EXPECT(!clconvrt_threads_create(CLCONVRT_OPENMP_THREADS, &threads, NULL));
    use_pool(threads);
    clconvrt_threads_free(threads);
    EXPECT(!clconvrt_threads_create(3, &threads, NULL));
    for (int round = 0; round < 2; round++) {
        run_side_by_side(use_pool, threads, threads);
        EXPECT(falls_asleep());
    }
    clconvrt_threads_free(threads);
    clconvrt_device_close(device);
    clconvrt_plan_free(plan);
    return 0;
}
