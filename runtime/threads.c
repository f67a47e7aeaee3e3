/* The pool that runs native kernels.
 *
 * Each thread is dealt an equal share of a launch's groups, so that from launch to launch it works on the
 * same part of a picture, which is in its cache. It takes its own from the front, and then the others' from
 * the back. A launch is over when its groups are done, so a thread that is slow to start holds nothing up. */
#include "runtime/cpu.h"
#include "runtime/error.h"

#include <dlfcn.h>
#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

enum {
    LINE_BYTES = 128, /* CPUs fetch lines in pairs */
    MOST_THREADS = 1024,
    /* A waiting thread offers its core to others every few microseconds, and sleeps after about a
     * millisecond. */
    SPINS_PER_YIELD = 64,
    SPINS_BEFORE_SLEEP = 256 * SPINS_PER_YIELD,
};

struct member {
    /* The first group that is unclaimed, and in the upper half the end of them. Who has claimed one may read
     * the task, since the launch cannot end meanwhile. */
    _Alignas(LINE_BYTES) _Atomic uint64_t share;
    clconv_task *task;
    void *data;
    atomic_bool is_asleep;
    struct pool *pool;
    sem_t alarm;
    pthread_t thread;
};

/* GCC's interface to OpenMP, which LLVM's and Intel's libraries have too. */
struct openmp {
    void (*run_team)(void (*work)(void *), void *data, unsigned threads, unsigned flags);
    int (*thread_number)(void);
};

struct pool {
    clconv_threads threads;
    struct openmp openmp; /* if it has calls, its threads stand in for those of the members */
    size_t count;
    atomic_bool is_ending;
    _Alignas(LINE_BYTES) atomic_size_t unfinished; /* groups */
    _Alignas(LINE_BYTES) atomic_bool is_busy;
    struct member members[]; /* the first is the caller */
};

static uint32_t groups_in(uint64_t share)
{
    return (uint32_t)(share >> 32) - (uint32_t)share;
}

static void spin(unsigned turn)
{
    if (turn % SPINS_PER_YIELD == 0)
        sched_yield();
#if defined(__x86_64__)
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    __asm__ volatile("isb");
#endif
}

/* Returns how many groups it ran. Its claims shrink with what is left, so that the threads end together. */
static size_t drain(struct member *owner, bool from_front)
{
    size_t done = 0;
    for (uint64_t share = owner->share; groups_in(share);) {
        uint32_t taken = (groups_in(share) + 3) / 4;
        uint64_t rest = from_front ? share + taken : share - ((uint64_t)taken << 32);
        if (!atomic_compare_exchange_weak(&owner->share, &share, rest))
            continue;
        uint32_t first = (uint32_t)(from_front ? share : rest >> 32);
        owner->task(owner->data, first, first + taken);
        done += taken;
        share = rest;
    }
    return done;
}

static void take_part(struct pool *pool, size_t own)
{
    for (size_t i = 0; i < pool->count; i++) {
        size_t done = drain(&pool->members[(own + i) % pool->count], i == 0);
        if (done && atomic_fetch_sub(&pool->unfinished, done) == done)
            return;
    }
}

static void take_part_in_team(void *argument)
{
    struct pool *pool = argument;
    take_part(pool, (size_t)pool->openmp.thread_number());
}

static void wake(struct member *member)
{
    if (member->is_asleep && atomic_exchange(&member->is_asleep, false))
        sem_post(&member->alarm);
}

static void *serve(void *argument)
{
    struct member *self = argument;
    struct pool *pool = self->pool;
    for (unsigned turn = 1; !pool->is_ending; turn++) {
        if (groups_in(self->share)) {
            take_part(pool, (size_t)(self - pool->members));
            turn = 0;
        } else if (turn < SPINS_BEFORE_SLEEP) {
            spin(turn);
        } else {
            /* Work that is dealt after this either shows here, or rings the alarm. */
            self->is_asleep = true;
            if (groups_in(self->share) || pool->is_ending)
                wake(self);
            sem_wait(&self->alarm);
            turn = 0;
        }
    }
    return NULL;
}

static void share_out(void *argument, clconv_task *task, void *data, size_t count)
{
    struct pool *pool = argument;
    if (count < 2 || count > UINT32_MAX || pool->count < 2 || atomic_exchange(&pool->is_busy, true)) {
        task(data, 0, count);
        return;
    }
    atomic_store_explicit(&pool->unfinished, count, memory_order_relaxed);
    size_t sharers = count < pool->count ? count : pool->count;
    for (size_t i = sharers; i--;) {
        struct member *member = &pool->members[i];
        member->task = task;
        member->data = data;
        member->share = (uint64_t)count * i / sharers | (uint64_t)count * (i + 1) / sharers << 32;
        wake(member);
    }
    if (pool->openmp.run_team)
        pool->openmp.run_team(take_part_in_team, pool, 0, 0);
    else
        take_part(pool, 0);
    for (unsigned turn = 1; pool->unfinished; turn++)
        spin(turn);
    atomic_store_explicit(&pool->is_busy, false, memory_order_release);
}

/* Returns 0, or the cause of a failure. The application's signals are left to its own threads. */
static int start_threads(struct pool *pool, size_t count)
{
    sigset_t all;
    sigset_t callers;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &callers);
    int cause = 0;
    for (pool->count = 1; !cause && pool->count < count; pool->count += !cause) {
        struct member *member = &pool->members[pool->count];
        member->pool = pool;
        sem_init(&member->alarm, 0, 0);
        cause = pthread_create(&member->thread, NULL, serve, member);
    }
    pthread_sigmask(SIG_SETMASK, &callers, NULL);
    return cause;
}

static struct openmp find_openmp(void)
{
    void *calls[] = {dlsym(RTLD_DEFAULT, "GOMP_parallel"), dlsym(RTLD_DEFAULT, "omp_get_thread_num")};
    struct openmp openmp = {0};
    if (calls[0] && calls[1])
        memcpy(&openmp, calls, sizeof openmp);
    return openmp;
}

clconvrt_status clconvrt_threads_create(size_t count, clconv_threads **threads, clconvrt_error *error)
{
    *threads = NULL;
    struct openmp openmp = count == CLCONVRT_OPENMP_THREADS ? find_openmp() : (struct openmp){0};
    count = count == CLCONVRT_OPENMP_THREADS ? 0 : count;
    if (count > MOST_THREADS)
        return report(error, CLCONVRT_BAD_INPUT, "%zu threads are over the limit of %d", count, MOST_THREADS);
    count = count ? count : (size_t)usable_cores();
    size_t bytes = sizeof(struct pool) + count * sizeof(struct member);
    struct pool *pool = aligned_alloc(LINE_BYTES, bytes);
    if (!pool)
        return report_no_memory(error);
    memset(pool, 0, bytes);
    pool->threads = (clconv_threads){share_out, pool};
    pool->openmp = openmp;
    pool->count = openmp.run_team && count < 2 ? 2 : count; /* OpenMP has the say on its team */
    int cause = openmp.run_team ? 0 : start_threads(pool, count);
    if (cause) {
        clconvrt_threads_free(&pool->threads);
        return report(error, CLCONVRT_UNSUPPORTED, "cannot start %zu threads: %s", count, strerror(cause));
    }
    *threads = &pool->threads;
    return CLCONVRT_OK;
}

void clconvrt_threads_free(clconv_threads *threads)
{
    if (!threads)
        return;
    struct pool *pool = threads->pool;
    pool->is_ending = true;
    for (size_t i = 1; i < pool->count && !pool->openmp.run_team; i++) {
        wake(&pool->members[i]);
        pthread_join(pool->members[i].thread, NULL);
    }
    free(pool);
}
