/* Segmented IR to kernel IR. Private to lower*.c. */
#ifndef PASSES_LOWER_H
#define PASSES_LOWER_H

#include "passes/passes.h"
#include "passes/schedule.h"

struct lowering {
    struct context *cx;
    const struct target *target;
    struct kernel *kernel;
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

/* lower_fold.c */
void start_sums(struct lowering *l, const struct stmt *stmt, struct points points, struct steps *out);
void update_sums(struct lowering *l, const struct stmt *stmt, struct points points, struct steps *out);

#endif
