/* Expressions, shared by the segmented IR and the kernel IR.
 *
 * Nodes are immutable and interned, so equal expressions are one pointer and a program is a DAG: a walk
 * must remember what it has seen. The builders fold constants and identities but never reorder operands,
 * which is what lets printed IR parse back to the same nodes. */
#ifndef IR_EXPR_H
#define IR_EXPR_H

#include "ir/opcode.h"
#include "ir/var.h"

enum { MAX_EXPR_DEPTH = 2000, MAX_EXPRS = 4000000, MAX_LANES = 16 };

enum expr_kind {
    EXPR_CONST, /* `value`, in every lane */
    EXPR_VAR,   /* `var`, which is an array only among the start and values of a loop */
    EXPR_READ,  /* array `var` at one i32 for each dimension; one more argument is the value after `??` */
    EXPR_LOAD,  /* kernel IR: `lanes` elements of `var` from an offset; then maybe a guard and a fallback */
    EXPR_APPLY, /* `op` on the arguments; a swizzle keeps its lane numbers in `value`, four bits each */
};

struct exprs {
    LIST_OF(struct expr *);
};

struct expr {
    enum expr_kind kind;
    enum opcode op;
    enum scalar type;
    int lanes;
    union number value;
    struct var *var;
    struct exprs args;

    /* Derived from the above. */
    uint32_t id;
    int depth;
    struct interval range;
    bool wraps;              /* the exact result of this operation may not fit its type */
    struct vars uses;        /* every variable and array below this node, by id */
    struct expr *simplified; /* remembered by `simplify` */
    uint64_t last_walk;      /* of `expr_nodes`, which is called too often to make a table each time */
};

/* What the words of a dot product hold; it is kept in `value`. The VNNI kinds need that extension of x86. */
enum dot_kind { DOT_I8, DOT_I16, DOT_I16_VNNI, DOT_U8_I8_VNNI };

enum { LOAD_OFFSET, LOAD_GUARD, LOAD_FALLBACK };

/* The one node equal to `pattern`, without folding. */
struct expr *intern_expr(struct context *cx, struct expr pattern);

struct expr *make_const(struct context *cx, enum scalar type, union number value);
/* `value` converted to any type. */
struct expr *make_int(struct context *cx, enum scalar type, int64_t value);
struct expr *make_float(struct context *cx, enum scalar type, double value);
struct expr *make_index(struct context *cx, int64_t value);
struct expr *make_bool(struct context *cx, bool value);
struct expr *make_var(struct context *cx, struct var *var);
struct exprs make_vars(struct context *cx, struct vars vars);

struct expr *make_unary(struct context *cx, enum opcode op, struct expr *a);
struct expr *make_binary(struct context *cx, enum opcode op, struct expr *a, struct expr *b);
/* `a op b`, where the number `b` takes the type and lanes of `a`. */
struct expr *make_binary_int(struct context *cx, enum opcode op, struct expr *a, int64_t b);
struct expr *make_clamp(struct context *cx, struct expr *e, struct expr *lo, struct expr *hi);
struct expr *make_convert(struct context *cx, enum scalar type, struct expr *a);
struct expr *make_select(struct context *cx, struct expr *condition, struct expr *yes, struct expr *no);

/* The i32 product of factors that a dot product takes: an i8 or u8 by an i8, or two i16. It is never folded.
 */
struct expr *make_dot(struct context *cx, struct expr *a, struct expr *b);
bool are_dot_factors(enum scalar a, enum scalar b);
/* Such a product as an ordinary one. Any other `e` is returned as it is. */
struct expr *without_dot(struct context *cx, struct expr *e);

/* `array[indices] ?? fallback`. The fallback is dropped where the intervals show that it is not needed.
 * Where it is needed and NULL it becomes 0, so a rewrite can never make a read unsafe. */
struct expr *make_read(struct context *cx, struct var *array, struct exprs indices, struct expr *fallback);
struct expr *make_scalar_read(struct context *cx, struct var *scalar);

/* Kernel IR. A load with a NULL guard always happens; one with a false guard touches no memory. */
struct expr *make_load(struct context *cx, struct var *array, int lanes, struct expr *offset,
                       struct expr *guard, struct expr *fallback);
/* The same for any `type`: each lane is as many adjacent elements as fill it. */
struct expr *make_load_as(struct context *cx, enum scalar type, struct var *array, int lanes,
                          struct expr *offset, struct expr *guard, struct expr *fallback);
/* Two i16, or four bytes, side by side in an i32. */
struct expr *make_word(struct context *cx, struct exprs parts);
/* `sum` plus the products of the parts of two words. */
struct expr *make_dot_words(struct context *cx, enum dot_kind kind, struct expr *sum, struct expr *a,
                            struct expr *b);
struct expr *make_bitcast(struct context *cx, enum scalar type, struct expr *a);
/* A vector is returned as it is. */
struct expr *make_broadcast(struct context *cx, struct expr *a, int lanes);
struct expr *make_concat(struct context *cx, struct exprs parts);
struct expr *make_swizzle(struct context *cx, struct expr *a, int lanes, const int *sources);
struct expr *make_lane(struct context *cx, struct expr *a, int lane);
int swizzle_source(const struct expr *swizzle, int lane);

/* `e` with other arguments, folded again. */
struct expr *remake_expr(struct context *cx, struct expr *e, struct expr **args);

static inline bool is_op(const struct expr *e, enum opcode op)
{
    return e->kind == EXPR_APPLY && e->op == op;
}

/* Whether `e` is a constant of any type that equals `value`. */
bool is_value(const struct expr *e, int64_t value);
bool expr_uses(const struct expr *e, const struct var *var);
bool expr_uses_any(const struct expr *e, struct vars vars);
/* Those of `vars` that `e` uses, in their order; and all the indices that it uses. */
struct vars vars_used_by(struct context *cx, const struct expr *e, struct vars vars);
struct vars indices_used_by(struct context *cx, const struct expr *e);
/* Whether `e` depends on nothing but indices. */
bool is_index_math(const struct expr *e);

bool index_in_range(const struct expr *index, int64_t extent);
struct exprs read_indices(const struct expr *read);
/* NULL if the read is always in range. */
struct expr *read_fallback(const struct expr *read);

/* The distinct nodes under `roots`, each after its arguments. */
struct exprs expr_nodes(struct context *cx, struct exprs roots);
struct exprs one_expr(struct context *cx, struct expr *e);
void exprs_append(struct context *cx, struct exprs *exprs, struct exprs more);

/* Sets `range` and `wraps` by the language's rules for intervals. */
void derive_interval(struct expr *e);

#endif
