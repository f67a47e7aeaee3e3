/* A loop runs a step a fixed number of times for each segment, and carries arrays from step to step.
 *
 * `axes` are the segments, and `folded` is the counter. A statement of the body that reads a carried array
 * depends on them all, so the rule for any body puts it into the step, and the others before it.
 *
 * `start` holds the first value of each carried array. `values` holds the next value of each, and then what
 * is stacked. Each is an EXPR_VAR that stands for a whole array, which a statement of the body gives. So a
 * pass that rewrites reads need not know of loops. There is a result for each value, with a shape of its own:
 * the last value of a carried array, or the values of all the steps, with zeros for those that did not run.
 */
#ifndef IR_LOOP_H
#define IR_LOOP_H

#include "ir/program.h"

/* Returns the new carried array, which starts as `first`. */
struct var *add_carried(struct context *cx, struct stmt *loop, const char *name, struct var *first);
/* Makes a loop of a statement that has its axes, carried arrays and body. Each step gives `given`. */
void close_loop(struct context *cx, struct stmt *loop, const char *name, struct vars given);
void add_loop_results(struct context *cx, struct stmt *loop, const char *name);
/* Adds to the body a copy of each first or given array that no statement there stores. */
void copy_outer_arrays(struct context *cx, struct stmt *loop);

static inline struct var *first_array(const struct stmt *loop, int position)
{
    return loop->start.at[position]->var;
}

static inline struct var *given_array(const struct stmt *loop, int position)
{
    return loop->values.at[position]->var;
}

struct loop_body {
    struct stmts before; /* run once for each segment, or less */
    struct stmts step;
};

struct loop_body split_loop_body(struct context *cx, const struct stmt *loop);

/* What breaks the rules above, or NULL. */
const char *loop_fault(struct context *cx, const struct stmt *loop);

#endif
