/* One side of a race that turns.py holds. */
#ifndef BENCH_TURNS_H
#define BENCH_TURNS_H

#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum { MOST_TURN_SAMPLES = 2000 };

static inline double now_ms(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec * 1e3 + (double)now.tv_nsec * 1e-6;
}

static inline int by_time(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

/* For each line that gives a turn's milliseconds, prints the median time of one of the `runs` that `run`
 * makes. The first quarter of a turn is not counted: the caches hold the other side's data. */
static inline void take_turns(void (*run)(void *data), void *data, int runs)
{
    static double samples[MOST_TURN_SAMPLES];
    char line[64];
    while (!fflush(stdout) && fgets(line, sizeof line, stdin)) {
        double start = now_ms();
        double length = strtod(line, NULL);
        do
            run(data);
        while (now_ms() < start + length / 4);
        size_t count = 0;
        do {
            double before = now_ms();
            run(data);
            samples[count++] = (now_ms() - before) / runs;
        } while (count < MOST_TURN_SAMPLES && now_ms() < start + length);
        qsort(samples, count, sizeof *samples, by_time);
        printf("%.6f\n", samples[count / 2]);
    }
}

#endif
