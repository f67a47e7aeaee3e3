/* A schedule: how one statement's axes are split, and what is nested in it. */
#ifndef PASSES_SCHEDULE_SCHEDULE_H
#define PASSES_SCHEDULE_SCHEDULE_H

#include "passes/analysis/access.h"
#include "passes/analysis/levels.h"
#include "passes/passes.h"

/* An axis becomes up to four: groups of `block` points, a loop over tiles, `unroll` copies, `lanes` lanes. */
struct cut {
    int64_t block;
    int unroll;
    int lanes;
};

struct schedule {
    struct vars axes;          /* of the statement */
    struct cut cuts[MAX_AXES]; /* for each of them */
    int order[MAX_AXES];       /* their positions, outermost first */
    int unrolled_folds;        /* how many of the hottest reduce's axes are unrolled, from the inside */
    int fold_copies;           /* and how many steps of the next, if more than one; they divide it */
    int64_t items;             /* that it takes to keep busy what runs the statement */
    int cores;                 /* that share the map, each with a block */
    struct accesses nested;    /* reads that are copied into a tile for each block */
    bool is_nested;            /* in a launch that has loops of its own */
    bool in_halves;            /* products of halves may be summed in halves */
    bool carries_in_halves;    /* and so may those sums */
    double cycles;             /* the model's estimate, on one core */
};

static inline int64_t tile_size(struct cut cut)
{
    return (int64_t)cut.unroll * cut.lanes;
}

static inline int64_t tiles_in(struct cut cut, int64_t points)
{
    return ceil_div(ceil_div(points, cut.lanes), cut.unroll);
}

static inline bool is_nested(const struct schedule *schedule, const struct access *access)
{
    EACH (access, nested, schedule->nested)
        if (nested == access)
            return true;
    return false;
}

/* Each offers `schedule` with a further part filled in, in every way that is worth a try. */
typedef void offer_part(struct menu *menu, const struct survey *survey, const struct schedule *schedule);
offer_part offer_nests, offer_tiles, offer_orders, offer_blocks;

/* Whether what follows the sum is better a loop than a copy for each point of the tile. */
bool has_long_epilogue(const struct target *target, const struct survey *survey,
                       const struct schedule *schedule);

/* What outlives the survey. */
struct subject {
    struct stmt *map;
    struct stmt *hottest;
    int pinned;
    struct vars nested; /* the arrays of the schedule's nested reads */
};

/* Rewrites the statement, and notes the rewrites on it. */
void apply_schedule(struct context *cx, enum role outer_role, const struct subject *subject,
                    const struct schedule *schedule);

/* Schedules a map and the reduces in it, but not the arrays that it holds. Its choices concern the layer of
 * `launch`. */
void schedule_map(struct compilation *c, const struct stmt *launch, struct stmt *map, enum level level);
/* The same for any statement, and everything in it. */
void schedule_stmt(struct compilation *c, const struct stmt *launch, struct stmt *stmt, enum level level);

#endif
