/* What the strategies are told, and how they answer. */
#ifndef PASSES_STRATEGY_SETTING_H
#define PASSES_STRATEGY_SETTING_H

#include "passes/analysis/levels.h"
#include "passes/passes.h"

/* Where a statement stands, and what has been decided around it. */
struct setting {
    struct compilation *c;
    const struct target *target;
    enum level level;
    struct vars tiled; /* the axes around it that the schedule may still put in a register tile */
    bool settled;      /* it came from a split, or lies in a tile: split it no further */
    struct tasks *answer;
};

enum task_kind {
    TASK_OPEN, /* it needs a strategy of its own */
    TASK_KEPT, /* only the statements in its body do */
    TASK_DONE,
};

/* A strategy answers with the statements that carry it out, in running order. */
struct task {
    enum task_kind kind;
    struct setting setting;
    struct stmt *stmt;
};

struct tasks {
    LIST_OF(struct task);
};

void add_task(struct setting setting, enum task_kind kind, struct stmt *stmt);
void keep_stmt(struct setting setting, struct stmt *stmt, enum reason_kind reason);
/* Gives each point of the map to an item, in place of a schedule. */
void share_among_items(struct context *cx, struct stmt *map);

/* How many points the statement and those in it run through. */
int64_t work_of(struct context *cx, const struct stmt *stmt);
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

#endif
