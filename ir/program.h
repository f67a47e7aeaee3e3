/* The segmented IR.
 *
 * It is the language in a normal form. `def`s and scalar `let`s are inlined into expressions. Every
 * segmented operation is a statement of its own, and its body gives scalars. A `reduce` has no segment
 * axes: a map around it holds them. A statement in a body runs once for each value of the axes up to the
 * last one that it uses, not once for each point; that is how a tile is shared by the points that read it. */
#ifndef IR_PROGRAM_H
#define IR_PROGRAM_H

#include "ir/expr.h"
#include "ir/notes.h"

enum { MAX_AXES = 64 };
enum { MAX_OPERATIONS = 50000 }; /* in a function or a model, as its source has them */

struct stmts {
    LIST_OF(struct stmt *);
};

/* An associative operator on tuples. It is immutable, and statements share it. */
struct combiner {
    const char *name;
    bool builtin;
    bool commutative;
    struct vars left;
    struct vars right;
    struct exprs neutral; /* constants */
    struct stmts body;
    struct exprs values;
};

enum stmt_kind { STMT_MAP, STMT_REDUCE, STMT_SCAN, STMT_HIST, STMT_SCATTER, STMT_LOOP };

struct stmt {
    enum stmt_kind kind;
    struct loc loc;
    struct vars results;
    struct vars axes;   /* independent points, outermost first */
    struct vars folded; /* the axes that `combiner` runs along */
    struct combiner *combiner;
    struct exprs start; /* stands in for the neutral value, if given; it sees `axes` */
    struct var *base;   /* what a scatter starts from */
    /* Where the values go; a place out of range is skipped. A histogram's is the bin. A map or scan
     * without one writes at its axes, and with one must write every element, any repeats alike. */
    struct exprs place;
    struct stmts body;
    struct exprs values;
    struct notes notes;
    /* Of a loop; ir/loop.h says what it keeps in the members above. */
    struct vars carried;
    struct var *condition; /* one of them, a bool without which no step runs; or NULL */
};

struct program {
    const char *name;
    struct vars params;
    struct stmts body;
    struct vars outputs; /* distinct results of `body` */
};

const char *stmt_kind_name(enum stmt_kind kind);

/* Whether each point gives its values whatever the others do. */
static inline bool has_free_points(const struct stmt *stmt)
{
    return stmt->kind == STMT_MAP || stmt->kind == STMT_SCATTER;
}

/* The built-in operator `op` on each part of a tuple like `values`. */
struct combiner *builtin_combiner(struct context *cx, enum opcode op, struct exprs values);
bool builtin_combiner_opcode(const char *name, enum opcode *op);
/* Whether part `part` is just `left op right`, and so independent of the other parts. */
bool combiner_part_is(const struct combiner *combiner, int part, enum opcode op);

/* Gives `stmt` one result of `shape` for each of its values. */
void add_results(struct context *cx, struct stmt *stmt, const char *name, struct shape shape);
struct stmt *new_map(struct context *cx, const char *name, struct vars axes, struct stmts body,
                     struct exprs values);
struct stmt *new_reduce(struct context *cx, const char *name, struct vars folded, struct combiner *combiner,
                        struct stmts body, struct exprs values);
/* A map that copies any array. */
struct stmt *new_copy(struct context *cx, const char *name, struct var *array);
/* Each result at `indices`. */
struct exprs read_results(struct context *cx, const struct stmt *stmt, struct exprs indices);

/* `axes`, then `folded`. */
struct vars stmt_space(struct context *cx, const struct stmt *stmt);
/* The index into the results at which a point's values go. */
struct exprs stmt_destination(struct context *cx, const struct stmt *stmt);
/* The expressions of the statement itself, not of those in its body. */
struct exprs stmt_exprs(struct context *cx, const struct stmt *stmt);
/* The statements at every depth, each before those in its body. */
struct stmts all_stmts(struct context *cx, struct stmts stmts);
/* What the statement uses and does not define. */
struct vars free_vars(struct context *cx, const struct stmt *stmt);
/* For each statement in the body of `stmt`, the axes of `stmt` that it depends on, directly or not. */
struct vars *body_dependences(struct context *cx, const struct stmt *stmt);
/* How many leading axes of `space` must be bound before all of `axes` are. */
int depth_of(struct vars space, struct vars axes);

/* How many of a reduce's products one instruction sums, along its last axis; 1 if that has no such role. */
int dot_width_of(const struct stmt *stmt);
/* What is wrong with the statement's use of ROLE_DOT, or NULL. */
const char *dot_fault(const struct stmt *stmt);

/* Makes every axis serial, at every depth. */
void clear_roles(struct context *cx, struct stmts stmts);

/* Drops the statements whose results neither `live` nor a later statement needs. */
struct stmts live_stmts(struct context *cx, struct stmts stmts, struct vars live);
/* Drops from a statement's body, at every depth, what its expressions do not need. */
void prune_body(struct context *cx, struct stmt *stmt);

void stmts_append(struct context *cx, struct stmts *stmts, struct stmts more);
struct stmts one_stmt(struct context *cx, struct stmt *stmt);

#endif
