/* Times the peers of bench/segments.py with one pinned thread on each core, and prints JSON.
 *
 * usage: plain-loops memcpy|histogram BYTES */
#include <pthread.h>
#include <sched.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { WARM_UP_RUNS = 5, RUNS = 31, BINS = 256 };

struct job {
    bool copies;
    size_t bytes;
    int threads;
    unsigned char *input;
    unsigned char *output;
    uint32_t bins[BINS];
    pthread_barrier_t barrier;
    double milliseconds[RUNS];
};

struct worker {
    struct job *job;
    int number;
    int core;
    pthread_t thread;
};

static double now_ms(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec * 1e3 + (double)time.tv_nsec / 1e6;
}

static void count_bytes(struct job *job, size_t first, size_t end)
{
    uint32_t bins[BINS] = {0};
    for (size_t i = first; i < end; i++)
        bins[job->input[i]]++;
    for (int bin = 0; bin < BINS; bin++)
        __atomic_fetch_add(&job->bins[bin], bins[bin], __ATOMIC_RELAXED);
}

static void *work(void *argument)
{
    const struct worker *worker = argument;
    struct job *job = worker->job;
    size_t first = job->bytes * (size_t)worker->number / (size_t)job->threads;
    size_t end = job->bytes * ((size_t)worker->number + 1) / (size_t)job->threads;
    cpu_set_t core;
    CPU_ZERO(&core);
    CPU_SET((size_t)worker->core, &core);
    sched_setaffinity(0, sizeof core, &core);
    for (int run = -WARM_UP_RUNS; run < RUNS; run++) {
        pthread_barrier_wait(&job->barrier);
        double start = now_ms();
        if (job->copies)
            memcpy(job->output + first, job->input + first, end - first);
        else
            count_bytes(job, first, end);
        pthread_barrier_wait(&job->barrier);
        if (!worker->number && run >= 0)
            job->milliseconds[run] = now_ms() - start;
    }
    return NULL;
}

static _Noreturn void give_up(const char *reason)
{
    fprintf(stderr, "plain-loops: %s\n", reason);
    exit(EXIT_FAILURE);
}

static void run_workers(struct job *job)
{
    static struct worker workers[CPU_SETSIZE];
    cpu_set_t cores;
    if (sched_getaffinity(0, sizeof cores, &cores))
        give_up("cannot list the cores");
    job->threads = CPU_COUNT(&cores);
    pthread_barrier_init(&job->barrier, NULL, (unsigned)job->threads);
    for (int core = 0, count = 0; count < job->threads; core++) {
        if (!CPU_ISSET((size_t)core, &cores))
            continue;
        struct worker *worker = &workers[count];
        *worker = (struct worker){job, count++, core};
        if (pthread_create(&worker->thread, NULL, work, worker))
            give_up("cannot start a thread");
    }
    for (int i = 0; i < job->threads; i++)
        pthread_join(workers[i].thread, NULL);
}

static int ascending(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

int main(int count, char **words)
{
    static struct job job;
    if (count != 3 || (strcmp(words[1], "memcpy") != 0 && strcmp(words[1], "histogram") != 0))
        give_up("usage: plain-loops memcpy|histogram BYTES");
    job.copies = !strcmp(words[1], "memcpy");
    job.bytes = strtoull(words[2], NULL, 10);
    job.input = malloc(job.bytes);
    job.output = malloc(job.bytes);
    if (!job.input || !job.output)
        give_up("out of memory");
    uint64_t state = 1;
    for (size_t i = 0; i < job.bytes; i++) {
        state = state * 6364136223846793005U + 1442695040888963407U;
        job.input[i] = (unsigned char)(state >> 56);
    }
    run_workers(&job);
    qsort(job.milliseconds, RUNS, sizeof *job.milliseconds, ascending);
    printf("{\"latency_ms\": %g, \"threads\": %d}\n", job.milliseconds[RUNS / 2], job.threads);
    return EXIT_SUCCESS;
}
