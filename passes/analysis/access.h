/* What a statement touches, and how that moves along its axes. Schedules are read from this alone. */
#ifndef PASSES_ANALYSIS_ACCESS_H
#define PASSES_ANALYSIS_ACCESS_H

#include "ir/program.h"

enum { IRREGULAR = INT32_MIN }; /* the stride along an axis that is inside a quotient, a clamp or a read */

struct access {
    struct expr *read; /* NULL for the statement's own write */
    struct var *array;
    struct exprs indices;
    struct expr *offset;
    struct expr *guard;
    struct expr *operand; /* the largest expression around the read that needs no other array */
    int operations;       /* in the operand, beyond the read */
    int bytes;            /* that one step of a loop takes from the operand */
    struct vars axes;     /* of the survey's space, that it depends on */
    int64_t *strides;     /* in elements, for each of `axes` */
};

struct accesses {
    LIST_OF(struct access *);
};

/* The arithmetic at one place: in the statement itself, or in a reduce within it. */
struct site {
    struct stmt *stmt;
    struct vars loops; /* the folded axes around it, outermost first */
    struct accesses accesses;
    int operations; /* for each point, outside the operands; a product and its sum count as one */
};

struct sites {
    LIST_OF(struct site *);
};

struct survey {
    struct stmt *stmt;
    struct sites sites; /* the first is the statement's own */
    struct site *hottest;
    struct vars as_values; /* axes used other than in an index */
    /* The leading axes that inner arrays depend on. They keep their order, and stay out of the tile. */
    int pinned;
};

struct survey survey_stmt(struct context *cx, struct stmt *stmt);
/* The statement's write; of its last result, if it has several. */
const struct access *write_of(const struct survey *survey);

/* How often the site runs. */
int64_t executions_of(const struct survey *survey, const struct site *site);
/* The axes that the site folds, with that of a dot product, after `axes`. */
struct vars with_folds(struct context *cx, struct vars axes, const struct site *site);

/* Whether the operand is a byte, where the site's dot product takes i16. */
bool needs_widening(const struct site *site, const struct access *access);

/* 0 if the access ignores the axis. */
int64_t stride_of(const struct access *access, const struct var *axis);
/* The highest score first; equal ones keep their order. */
typedef int64_t axis_score(const struct site *site, const struct var *axis);
struct vars axes_by_score(struct context *cx, const struct site *site, struct vars axes, axis_score *score);

/* Some consecutive or evenly spaced values of an axis. */
struct sweep {
    const struct var *axis;
    int64_t count;
    int64_t step;
};

struct sweeps {
    struct sweep at[2 * MAX_AXES];
    int count;
};

void add_sweep(struct sweeps *sweeps, const struct var *axis, int64_t count, int64_t step);
void add_whole_sweeps(struct sweeps *sweeps, struct vars axes);
int64_t points_of(const struct sweeps *sweeps);
/* How many distinct elements the access touches over the sweeps. Overlapping windows count once. */
int64_t footprint(const struct access *access, const struct sweeps *sweeps);
/* The same over every point of the statement. */
int64_t whole_footprint(const struct access *access);

/* Whether packing could lay a read out in reading order without storing any element twice. */
bool is_packable(const struct access *access);

#endif
