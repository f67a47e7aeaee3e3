/* The type checker, which turns syntax into IR. Private to check*.c. */
#ifndef IR_CHECK_H
#define IR_CHECK_H

#include "ir/syntax.h"

/* One part of a tuple. Exactly one of `scalar`, `array` and `literal` is set. */
struct part {
    struct loc loc;
    struct expr *scalar;
    struct var *array;          /* of one dimension or more */
    const struct node *literal; /* a number still waiting for its type */
};

struct parts {
    LIST_OF(struct part);
};

enum binding_kind { BINDING_VALUE, BINDING_OPERATOR, BINDING_FUNCTION };

struct binding {
    enum binding_kind kind;
    const char *name;
    const struct scope *earlier; /* what was in scope before it */
    bool is_size;
    union {
        struct part value;
        struct combiner *combiner;
        const struct item *def;
    };
};

/* A tree that branches on the bits of a name's hash. A declaration copies one path, so older scopes last. */
struct scope {
    const struct binding *binding;
    const struct scope *branches[2];
};

struct checker {
    struct context *cx;
    const struct scope *scope;
    struct stmts *body; /* where statements go */
    const char *inlining;
    bool in_size;
    bool in_group;
    int depth;
    int64_t steps;
};

/* The name, by address, of an array that no `let` has named yet. */
extern const char unnamed[];

#define refuse(c, loc, ...) fail_at((c)->cx, FAULT_INPUT, loc, __VA_ARGS__)

/* check_value.c: names, and values with their types */
struct binding *declare(struct checker *c, enum binding_kind kind, const char *name);
void declare_value(struct checker *c, const char *name, struct part value);
const struct binding *look_up(const struct checker *c, enum binding_kind kind, const char *name);
struct var *look_up_array(struct checker *c, struct token name);
struct part scalar_part(struct loc loc, struct expr *scalar);
struct part part_of_array(struct checker *c, struct loc loc, struct var *array);
struct parts one_part(struct checker *c, struct part part);
enum scalar part_type(struct part part);
struct shape part_shape(struct part part);
const char *part_text(struct checker *c, struct part part);
/* A literal takes `type` if it can; any other part is returned as it is. */
struct part settle(struct checker *c, struct part part, enum scalar type);
/* Literals take the type of the other parts, and all must then agree in type and shape. */
void unify(struct checker *c, struct part *parts, int count, struct token where);
/* `part`, which must have `type` and `shape`; `what` names it in the message. */
struct part require(struct checker *c, struct part part, enum scalar type, struct shape shape,
                    const char *what);
struct expr *require_scalar(struct checker *c, struct part part);
/* The element of `part` at `axes`, or the scalar itself. */
struct expr *element_of(struct checker *c, struct part part, struct vars axes);
/* Adds the statement to the current body, and returns its results. */
struct parts emit(struct checker *c, struct stmt *stmt, struct loc loc);

/* check_expr.c */
struct parts check_expr(struct checker *c, const struct node *node);
struct part check_single(struct checker *c, const struct node *node);
void check_lets(struct checker *c, const struct block *block);
int64_t check_size(struct checker *c, const struct node *node);
int64_t check_extent(struct checker *c, const struct node *node);
struct shape check_shape(struct checker *c, struct nodes dims);
/* Indices as i32. One that was out of range for its dimension stays so. */
struct exprs check_indices(struct checker *c, struct nodes nodes, struct shape shape, struct loc loc);

/* check_array.c */
struct part check_array(struct checker *c, const struct node *node);
struct part choose_part(struct checker *c, struct expr *condition, struct part yes, struct part no);

/* check_segop.c */
struct parts check_segop(struct checker *c, const struct node *node);

#endif
