/* Each group must run once, and within a parallel region of the program's own OpenMP. */
#include <clconvrt.h>

int omp_get_level(void);

enum { MOST_GROUPS = 40, ROUNDS = 1000 };

static void count_visits(void *visits, size_t first, size_t end)
{
    for (size_t i = first; i < end; i++)
        ((int *)visits)[i] += omp_get_level();
}

int main(void)
{
    clconv_threads *threads;
    if (clconvrt_threads_create(CLCONVRT_OPENMP_THREADS, &threads, NULL))
        return 1;
    int faults = 0;
    for (size_t round = 0; round < ROUNDS; round++) {
        int visits[MOST_GROUPS] = {0};
        size_t groups = 2 + round % (MOST_GROUPS - 2);
        threads->parallel_for(threads->pool, count_visits, visits, groups);
        for (size_t i = 0; i < MOST_GROUPS; i++)
            faults += visits[i] != (i < groups);
    }
    clconvrt_threads_free(threads);
    return faults != 0;
}
