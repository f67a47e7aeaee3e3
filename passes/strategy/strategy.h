/* What choose_strategy.c and schedule.c share with the files that hold each form's strategies. */
#ifndef PASSES_STRATEGY_STRATEGY_H
#define PASSES_STRATEGY_STRATEGY_H

#include "passes/schedule/schedule.h"

/* schedule.c: schedules a statement that stands at `level`, and everything in it. */
void schedule_stmt(struct compilation *c, struct stmt *stmt, enum level level);
/* The leading axes that have the group role. */
struct vars group_axes(const struct stmt *stmt);
/* The level of each statement in the body of one that stands at `level`. */
enum level *body_levels(const struct compilation *c, const struct stmt *stmt, enum level level);

/* Where a statement stands, and what has been decided around it. */
struct setting {
    struct compilation *c;
    enum level level;
    struct vars tiled; /* the axes around it that the schedule may still put in a register tile */
    bool settled;      /* it came from a split, or lies in a tile: split it no further */
    struct stmts *out;
};

/* choose_strategy.c: adds the statement to `out`, as the statements that carry out its strategy. */
void choose_for(struct setting setting, struct stmt *stmt);
/* Adds it as it is, but for the strategies in its body. */
void keep_stmt(struct setting setting, struct stmt *stmt, const char *reason);
/* Gives `role` to as many of the leading axes as one loop can count through. */
void give_role(struct vars axes, enum role role);
/* A group for each point of the first `count` axes of a top-level map. */
void give_groups(struct context *cx, struct stmt *map, int count);
/* How many points the statement and those in it run through. */
int64_t work_of(struct context *cx, const struct stmt *stmt);
/* Whether it takes arrays to run the statement's body or its operator. */
bool holds_arrays(struct context *cx, const struct stmt *stmt);
/* Whether some array that changes at run time is read one element further for each step along `axis`. */
bool reads_along(struct context *cx, const struct stmt *stmt, const struct var *axis);
/* How many of the statement's values fill a vector, but no more than `most`. A power of two. */
int lanes_for(const struct target *target, const struct stmt *stmt, int64_t most);
/* Into how many parts a group's items cut a fold, so that the fold of the parts is short too. 1 for none. */
int64_t parts_in_group(const struct target *target, int64_t segments, int64_t length);

static inline struct setting settled(struct setting setting)
{
    setting.settled = true;
    return setting;
}

/* The work-items that keep a GPU busy. */
static inline int64_t items_to_fill(const struct target *target)
{
    return (int64_t)target->cores * target->group_size;
}

/* Less work than this does not pay for one more launch on a CPU. */
enum { WORK_OF_LAUNCH = 1 << 19 };

/* strategy_reduce.c, strategy_scan.c, strategy_hist.c */
void choose_for_reduce(struct setting setting, struct stmt *reduce);
/* For a map whose body is one reduce. False if it is best left whole. */
bool split_reduce_of(struct setting setting, struct stmt *map);
bool wants_group_for_reduce(struct setting setting, const struct stmt *map);
void choose_for_scan(struct setting setting, struct stmt *scan);
void choose_for_hist(struct setting setting, struct stmt *hist);

/* stage_tiles.c: gives each group a block of the map, and a copy in local memory of what the block reads. */
bool stage_tiles(struct compilation *c, struct stmt *map);

#endif
