/* Segmented IR to kernel IR. Private to lower*.c. */
#ifndef PASSES_LOWER_LOWER_H
#define PASSES_LOWER_LOWER_H

#include "passes/passes.h"
#include "passes/schedule/schedule.h"

struct lowering {
    struct context *cx;
    const struct target *target;
    struct kernel *kernel;
    struct compilation *compilation;
};

/* One copy of the code in a register tile. Its rewriter turns the source's expressions into the kernel's. */
struct point {
    struct rewriter *rewriter;
    struct vars sums; /* the registers of the reduce being lowered; its unrolled steps share them */
    int step;         /* which of those steps this is */
};

struct points {
    LIST_OF(struct point *);
};

/* Lowers the statement once for each distinct point, with all the copies sharing its loops. */
void lower_stmt(struct lowering *l, const struct stmt *stmt, struct points points, enum level level,
                struct steps *out);

/* The kernel for a top-level statement. `renamer` binds each array to the one whose memory it uses. */
struct kernel *lower_kernel(struct compilation *c, const struct stmt *stmt, const struct rewriter *renamer);
/* Stores what the statement gives at one point, unless its place is out of range. */
void store_point(struct lowering *l, const struct stmt *stmt, const struct point *point, struct exprs values,
                 struct steps *out);

/* lower_launches.c: a map that gives the results of a histogram or scatter their first values; else NULL. */
struct stmt *prologue_of(struct context *cx, const struct stmt *stmt);

/* lower_update.c */
void update_bins(struct lowering *l, const struct stmt *hist, struct points points, struct steps *out);
void update_prefixes(struct lowering *l, const struct stmt *scan, struct points points, struct steps *out);
/* Whether several items may update one bin. */
bool shares_bins(const struct stmt *stmt);

/* lower_fold.c */
void start_sums(struct lowering *l, const struct stmt *stmt, struct points points, struct steps *out);
void update_sums(struct lowering *l, const struct stmt *stmt, struct points points, struct steps *out);

#endif
