/* How much arithmetic a program holds. */
#ifndef IR_WORK_H
#define IR_WORK_H

#include "ir/program.h"

/* How many times each statement in the body of `stmt` runs, for one run of `stmt`. */
int64_t *body_repeats(struct context *cx, const struct stmt *stmt);

/* Whether `e` is a product, perhaps converted, or one that counts only under a condition. */
bool is_product(const struct expr *e);

/* The products that sums add up at run time, padding included, and a transposed convolution's inserted
 * zeros left out. */
int64_t count_macs(struct context *cx, struct stmts stmts);

/* Whether the statement is evaluated at compile time. */
static inline bool is_constant_stmt(const struct stmt *stmt)
{
    return stmt->results.at[0]->constant;
}

#endif
