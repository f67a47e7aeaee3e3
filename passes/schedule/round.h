/* One round of a site's innermost loop, under a tile that is on trial. */
#ifndef PASSES_SCHEDULE_ROUND_H
#define PASSES_SCHEDULE_ROUND_H

#include "passes/analysis/halves.h"
#include "passes/schedule/schedule.h"

struct round {
    const struct target *target;
    const struct survey *survey;
    const struct schedule *trial;
    const struct var *lane; /* NULL for scalar code */
    int lanes;
    struct sweeps tile; /* a point for each register of sums, so with the lanes only where those are words */
    const struct site *site;
    struct vars unrolled;   /* of the site's loops */
    const struct var *loop; /* NULL if all are */
    struct sweeps body;     /* the tile, then the unrolled folds */
    bool in_halves;
    struct {
        bool is_wide; /* it computes in 64 bits */
        int numbers;  /* its integers that need a register */
    } epilogue;
};

/* What a round reads of one array: `rows` runs of adjacent bytes. */
struct runs {
    int64_t rows;
    int64_t bytes;
    int64_t alignment; /* of their starts, and so the widest load */
};

/* Whether it has too many terms for one sum of halves. */
static inline bool has_long_sum(const struct round *round)
{
    return point_count(round->site->loops) > MOST_HALF_TERMS;
}

/* moves.c */
/* Whether `pack` will lay the operand out in reading order. */
bool gets_packed(const struct round *round, const struct access *access);
/* Whether its address is a pointer that runs along the loop. */
bool is_walked(const struct round *round, const struct access *access);
struct runs runs_of(const struct round *round, const struct access *access, struct sweeps sweeps);
/* Adds what it takes to load or store it, and to compute its operand. */
void add_moves(const struct round *round, const struct access *access, struct work *work);

/* registers.c */
bool sums_fit(const struct round *round);
/* For one that has 64-bit arithmetic. */
bool epilogue_fits(const struct round *round);

#endif
