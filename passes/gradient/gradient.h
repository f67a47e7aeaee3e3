/* The parts of reverse-mode differentiation.
 *
 * They work on flat statements: those have no body, and a reduce keeps its segment axes itself. */
#ifndef PASSES_GRADIENT_GRADIENT_H
#define PASSES_GRADIENT_GRADIENT_H

#include "ir/rewrite.h"

struct tape {
    struct context *cx;
    struct stmts body;   /* of the new function */
    struct table active; /* the float arrays that depend on a chosen parameter */
    struct table parts;  /* for an array, the `struct vars` that add up to its gradient */
};

/* A gradient at one point, which counts only where `guard` holds. Elsewhere `value` may be NaN. */
struct flow {
    struct expr *guard;
    struct expr *value;
};

/* At each point of `space`, `value` goes to `place` in the gradient of `array`. */
struct update {
    struct var *array;
    struct vars space;
    struct exprs place;
    struct expr *value;
};

struct updates {
    LIST_OF(struct update *);
};

/* Gradients of halves are kept in f32. */
static inline enum scalar gradient_type(enum scalar type)
{
    return type == TYPE_F16 ? TYPE_F32 : type;
}

static inline struct expr *guarded(struct context *cx, struct flow flow)
{
    return make_select(cx, flow.guard, flow.value, make_int(cx, flow.value->type, 0));
}

/* flat.c */
bool uses_active(const struct tape *tape, struct vars vars);
/* Adds `stmt` to the tape, and appends to `flat` those of its parts that are active. */
void record_stmt(struct tape *tape, struct stmt *stmt, struct stmts *flat);
/* Adds a copy of a flat statement, with fresh axes, and returns its results. */
struct vars add_flat(struct tape *tape, const char *name, struct stmt stmt, struct shape shape);
struct var *add_flat_map(struct tape *tape, const char *name, struct vars axes, struct expr *value);

/* seeds.c: what one of a flat statement's values gets at each point, given its result's gradient. */
struct flow seed_value(struct tape *tape, const struct stmt *stmt, int part, struct var *gradient);

/* chain.c: passes `flow` from `value` down to the arrays that it reads, at all the points of `space`. */
void pass_down(struct tape *tape, struct vars space, struct expr *value, struct flow flow);

/* adjoint.c */
void add_part(struct tape *tape, const struct var *array, struct var *part);
/* An array over `axes`, of the sums of `flow` over `folded`. */
struct var *sum_flow(struct tape *tape, const char *name, struct vars axes, struct vars folded,
                     struct flow flow);
/* Adds what `flow` sends through `read` to the gradient of its array, or else to `updates`. */
void reverse_read(struct tape *tape, struct vars space, struct expr *read, struct flow flow,
                  struct updates *updates);

/* histograms.c: adds the updates to the gradients of their arrays. */
void add_histograms(struct tape *tape, struct updates updates);

/* inverse.c: the points of a space at which some indices equal `axes`. */
struct inverse {
    struct vars axes;   /* one for each index */
    struct vars folded; /* what the indices leave open */
    struct flow flow;   /* in terms of those two */
};

/* False if an index is not affine in any axis. */
bool invert_indices(struct context *cx, struct vars space, struct expr *read, struct flow flow,
                    struct inverse *inverse);

#endif
