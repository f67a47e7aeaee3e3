/* Segmented IR to kernel IR. Private to this folder. */
#ifndef PASSES_LOWER_LOWER_H
#define PASSES_LOWER_LOWER_H

#include "passes/analysis/levels.h"
#include "passes/passes.h"

/* One copy of the code in a register tile. Its rewriter turns the source's expressions into the kernel's. */
struct point {
    struct rewriter *rewriter;
    struct vars sums; /* the registers of the reduce being lowered; its unrolled steps share them */
    int step;         /* which of those steps this is */
};

struct points {
    LIST_OF(struct point *);
};

struct lowering {
    struct context *cx;
    const struct target *target;
    struct kernel *kernel;
    /* For the statements that an operator may hold. */
    void (*lower_stmt)(struct lowering *l, const struct stmt *stmt, struct points points, enum level level,
                       struct steps *out);
};

/* updates.c */
/* Stores what the statement gives at one point, unless its place is out of range. */
void store_point(struct lowering *l, const struct stmt *stmt, const struct point *point, struct exprs values,
                 struct steps *out);
void update_bins(struct lowering *l, const struct stmt *hist, struct points points, struct steps *out);
void update_prefixes(struct lowering *l, const struct stmt *scan, struct points points, struct steps *out);

/* carry.c */
void start_carried(struct lowering *l, const struct stmt *loop, const struct point *point, enum level level,
                   struct steps *out);
/* Adds the loop around `step`, which is the lowered body, and gives the results. */
void repeat_step(struct lowering *l, const struct stmt *loop, const struct point *point, enum level level,
                 struct steps step, struct steps *out);

/* epilogue.c */
bool can_roll_epilogue(struct context *cx, const struct stmt *map, struct points points);
void roll_epilogue(struct lowering *l, const struct stmt *map, struct points points, struct steps *out);

/* sums.c */
void start_sums(struct lowering *l, const struct stmt *stmt, struct points points, struct steps *out);
void update_sums(struct lowering *l, const struct stmt *stmt, struct points points, struct steps *out);

#endif
