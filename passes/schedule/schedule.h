/* A schedule: how one statement's axes are split, and what is nested in it. */
#ifndef PASSES_SCHEDULE_SCHEDULE_H
#define PASSES_SCHEDULE_SCHEDULE_H

#include "passes/analysis/access.h"
#include "passes/machine/menu.h"

/* Where a statement stands, which decides what its outer loops can be shared among. */
enum level { LEVEL_GRID, LEVEL_GROUP, LEVEL_ITEM };

/* An axis becomes up to four: groups of `block` points, a loop over tiles, `unroll` copies, `lanes` lanes. */
struct cut {
    int64_t block;
    int unroll;
    int lanes;
};

struct schedule {
    struct cut cuts[MAX_AXES]; /* for each of the statement's axes */
    int order[MAX_AXES];       /* their positions, outermost first */
    int unrolled_folds;        /* how many of the hottest reduce's axes are unrolled, from the inside */
    int fold_copies;           /* and how many steps of the next, if more than one; they divide it */
    int64_t items;             /* that it takes to keep a GPU, or the part that runs the statement, busy */
    int cores;                 /* that share the map */
    struct accesses nested;    /* reads that are copied into a tile for each block */
    double cycles;             /* the model's estimate, on one core */
};

static inline int64_t tile_size(struct cut cut)
{
    return (int64_t)cut.unroll * cut.lanes;
}

/* Schedules a top-level statement, and everything in it. */
void schedule_launch(struct compilation *c, struct stmt *stmt);

/* Schedules a map and the reduces in it, but not the arrays that it holds. */
void schedule_map(struct compilation *c, struct stmt *map, enum level level);

/* Each of these offers `schedule` with a further part filled in, in every way that is worth a try. */

/* choose_tile.c: `unroll`, `lanes`, `unrolled_folds` and `cycles`. */
void offer_tiles(struct menu *menu, const struct survey *survey, const struct schedule *schedule);
/* Whether a read that is not constant is used often enough to pay for a launch that packs it. */
bool is_worth_packing(int64_t elements, int64_t executions);

/* choose_gpu_tile.c: the same with `fold_copies`, and the order. */
void offer_gpu_tiles(struct menu *menu, const struct survey *survey, const struct schedule *schedule);
void offer_gpu_order(struct menu *menu, const struct survey *survey, const struct schedule *schedule);

/* choose_blocks.c: nests come before the tile, and the order and then the blocks after it. */
void offer_nests(struct menu *menu, const struct survey *survey, const struct schedule *schedule);
void offer_orders(struct menu *menu, const struct survey *survey, const struct schedule *schedule);
void offer_blocks(struct menu *menu, const struct survey *survey, const struct schedule *schedule);
bool is_nested(const struct schedule *schedule, const struct access *access);

/* absorb_addends.c */
void absorb_addends(struct context *cx, struct stmt *map);

/* apply_schedule.c: rewrites the statement, and notes the list of rewrites on it. */
void apply_schedule(struct context *cx, const struct target *target, enum level level,
                    const struct survey *survey, const struct schedule *schedule);

#endif
