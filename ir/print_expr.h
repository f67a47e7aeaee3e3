/* Expressions as text, for the printers of both IRs. */
#ifndef IR_PRINT_EXPR_H
#define IR_PRINT_EXPR_H

#include "ir/expr.h"
#include "ir/names.h"
#include "ir/text.h"

/* A variable or expression that has a name in `names` is written by it. */
void print_expr(struct text *text, const struct names *names, struct expr *e);
/* Separated by commas. */
void print_exprs(struct text *text, const struct names *names, struct exprs exprs);

#endif
