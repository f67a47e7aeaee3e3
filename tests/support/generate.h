/* A seeded generator of well-typed programs, which covers every form, type and nesting.
 *
 * Its floats are whole numbers, small enough that every sum and product is exact in any order. So they may
 * be compared, converted and used as indices, and a device must still agree with the reference. */
#ifndef TESTS_SUPPORT_GENERATE_H
#define TESTS_SUPPORT_GENERATE_H

#include "tests/support/batch.h"

#include "ir/table.h"
#include "ir/var.h"

/* How often each feature was met. */
struct tally {
    struct table counts;
    LIST_OF(const char *);
};

struct tally new_tally(struct context *cx);
void tally_add(struct tally *tally, const char *feature);

/* Programs `first` up to `first + count`; those with odd numbers nest. Each counts once for a feature. */
struct pieces generate_programs(struct context *cx, int first, int count, struct tally *tally);

/* ---- Private to generate*.c ---- */

enum { UNBOUNDED = INT32_MAX, MOST_PARTS = 2 };

/* A name in scope. */
struct value {
    const char *name;
    enum scalar type;
    struct shape shape;
    int64_t bound;  /* on a float's magnitude */
    int64_t extent; /* of an axis, else 0 */
};

struct values {
    LIST_OF(struct value *);
};

struct generator {
    struct context *cx;
    struct piece *piece;
    int number;
    int names;
    int inner_operations;
    uint64_t seed;
    struct values scope;
    bool in_def; /* where the function's parameters cannot be seen */
    bool in_group;
    int depth;
    int64_t most_points;
    struct tally *tally;
    struct table features;
};

/* An operator, and what it asks of the values that it combines. */
struct operator_choice {
    const char *name;
    int parts;
    enum scalar types[MOST_PARTS];
    int64_t limits[MOST_PARTS]; /* on each value */
    int64_t bounds[MOST_PARTS]; /* on each result */
    bool wants_odd;             /* or a product would soon be 0 */
};

/* generate_expr.c */
int64_t pick(struct generator *g, int64_t least, int64_t most);
bool one_in(struct generator *g, int count);
#define PICK_FROM(g, array) ((array)[pick(g, 0, COUNT_OF(array) - 1)])
enum scalar pick_type(struct generator *g);
void note_feature(struct generator *g, const char *feature);
const char *fresh_name(struct generator *g, const char *stem);
struct value *add_to_scope(struct generator *g, struct value value);
struct values axes_in_scope(struct generator *g);
const char *shape_list(struct generator *g, struct shape shape);
/* The largest magnitude up to which the type's arithmetic on whole numbers is exact. */
int64_t exact_limit(enum scalar type);
struct value *new_input(struct generator *g, enum scalar type, struct shape shape);

/* Each gives an expression of `type`, of magnitude at most `limit` if that is a float. */
const char *generate_expr(struct generator *g, enum scalar type, int64_t limit, int depth);
const char *generate_use(struct generator *g, const struct value *value, enum scalar type, int64_t limit);
/* It reads a new input that varies along every axis in scope. */
const char *generate_spanning_read(struct generator *g, enum scalar type, int64_t limit);
/* An index that is sometimes outside 0..extent-1, and depends on data. */
const char *generate_place(struct generator *g, int64_t extent);

/* generate_operator.c */
struct operator_choice generate_operator(struct generator *g, int64_t length, bool must_commute);

#endif
