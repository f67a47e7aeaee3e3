/* Substitution in expressions and statements, and copies of statements with fresh variables. */
#ifndef IR_REWRITE_H
#define IR_REWRITE_H

#include "ir/program.h"
#include "ir/table.h"

/* It remembers its results, so bind a variable before rewriting anything that uses it. */
struct rewriter {
    struct context *cx;
    struct table values; /* a scalar variable's replacement */
    struct table arrays; /* an array's replacement */
    struct table done;
    const struct rewriter *outer; /* whose bindings hold too */
    bool simplify;
    /* If set, sees each node after its arguments, and returns it or a replacement. */
    struct expr *(*visit)(struct rewriter *rewriter, struct expr *e);
    void *data;
};

struct rewriter new_rewriter(struct context *cx);
/* One whose results are also simplified. */
struct rewriter new_simplifying_rewriter(struct context *cx);
/* These two with a `visit` and its `data`. */
typedef struct expr *visitor(struct rewriter *rewriter, struct expr *e);
struct rewriter new_visitor(struct context *cx, visitor *visit, void *data);
struct rewriter new_simplifying_visitor(struct context *cx, visitor *visit, void *data);
/* One that acts like `outer`, and can have further bindings. */
struct rewriter *new_inner_rewriter(const struct rewriter *outer);

/* `var` is an index, an operand, a register or an array of no dimensions. */
void bind_var(struct rewriter *rewriter, const struct var *var, struct expr *value);
void bind_vars(struct rewriter *rewriter, struct vars vars, struct exprs values);
void bind_array(struct rewriter *rewriter, const struct var *array, struct var *replacement);
void bind_expr(struct rewriter *rewriter, const struct expr *e, struct expr *replacement);

/* NULL if `var` is not bound to a value. */
struct expr *bound_value(const struct rewriter *rewriter, const struct var *var);
struct var *rewrite_array(const struct rewriter *rewriter, struct var *array);
struct expr *rewrite_expr(struct rewriter *rewriter, struct expr *e);
struct exprs rewrite_exprs(struct rewriter *rewriter, struct exprs exprs);
/* In place, at every depth. */
void rewrite_stmt(struct rewriter *rewriter, struct stmt *stmt);

/* A rewritten copy that defines fresh variables. Later rewrites see the copy's results. */
struct stmt *clone_stmt(struct rewriter *rewriter, const struct stmt *stmt);
struct stmts clone_stmts(struct rewriter *rewriter, struct stmts stmts);
/* Fresh axes like `axes`, bound in their place. */
struct vars clone_axes(struct rewriter *rewriter, struct vars axes);
/* The copy shares the parameters. */
struct program *clone_program(struct context *cx, const struct program *program);

/* `e` with `var` replaced by `value`, simplified. */
struct expr *substitute(struct context *cx, struct expr *e, const struct var *var, struct expr *value);

/* The same in place, at every depth. */
void substitute_in(struct context *cx, struct stmt *stmt, const struct var *var, struct expr *value);
/* `exprs` with the node `old` replaced. */
struct exprs replace_in(struct context *cx, struct exprs exprs, const struct expr *old,
                        struct expr *replacement);

/* `left` combined with `right`. The statements that it takes are added to `body`. */
struct exprs apply_combiner(struct context *cx, const struct combiner *combiner, struct exprs left,
                            struct exprs right, struct stmts *body);

#endif
