/* How the gradient of a statement's result reaches the value at each of its points. */
#include "passes/gradient/gradient.h"

#include "ir/linear.h"
#include "ir/text.h"

static _Noreturn void refuse(struct context *cx, const struct stmt *stmt, const char *form)
{
    fail_at(cx, FAULT_UNSUPPORTED, stmt->loc, "cannot differentiate '%s': a %s%s has no rule",
            stmt->results.at[0]->name, stmt_kind_name(stmt->kind), form);
}

/* Of pairs of a value and a position, it keeps the one whose value is `better`, or else the earlier. */
static struct combiner *first_best(struct context *cx, enum opcode better, struct exprs pair)
{
    struct combiner *best = builtin_combiner(cx, OP_MIN, pair);
    struct exprs a = make_vars(cx, best->left);
    struct exprs b = make_vars(cx, best->right);
    struct expr *is_earlier = make_binary(cx, OP_AND, make_binary(cx, OP_EQ, a.at[0], b.at[0]),
                                          make_binary(cx, OP_LT, a.at[1], b.at[1]));
    struct expr *keeps_left = make_binary(cx, OP_OR, make_binary(cx, better, a.at[0], b.at[0]), is_earlier);
    for (int i = 0; i < pair.count; i++)
        best->values.at[i] = make_select(cx, keeps_left, a.at[i], b.at[i]);
    if (better == OP_GT)
        best->neutral.at[0] = make_unary(cx, OP_NEG, best->neutral.at[0]);
    best->name = better == OP_GT ? "first_greatest" : "first_least";
    best->builtin = false;
    return best;
}

static struct exprs flat_destination(struct context *cx, const struct stmt *stmt)
{
    return stmt->kind == STMT_REDUCE ? make_vars(cx, stmt->axes) : stmt_destination(cx, stmt);
}

static struct expr *position_in(struct context *cx, const struct stmt *stmt, struct vars axes)
{
    if (point_count(axes) > MAX_ELEMENTS)
        refuse(cx, stmt, " that chooses among more than 2^31 points");
    return point_number(cx, axes);
}

/* Whether a point is the first to give the extreme. A comparison with the result would not do, since the
 * value that is computed again may differ in its last bit. */
static struct expr *is_winner(struct tape *tape, const struct stmt *stmt, int part, enum opcode op)
{
    struct context *cx = tape->cx;
    struct expr *position = position_in(cx, stmt, stmt->folded);
    struct stmt search = *stmt;
    /* NaN would make the operator depend on the order. */
    search.values =
        one_expr(cx, make_binary(cx, op, stmt->values.at[part], stmt->combiner->neutral.at[part]));
    PUSH(cx, search.values, position);
    search.combiner = first_best(cx, op == OP_MAX ? OP_GT : OP_LT, search.values);
    struct var *winners = add_flat(tape, "winner", search, stmt->results.at[0]->shape).at[1];
    struct exprs at = flat_destination(cx, stmt);
    return make_binary(cx, OP_EQ, make_read(cx, winners, at, make_index(cx, -1)), position);
}

/* Of the points that write one element, only the last gets its gradient. */
static struct expr *is_last_writer(struct tape *tape, const struct stmt *stmt)
{
    struct context *cx = tape->cx;
    struct exprs position = one_expr(cx, position_in(cx, stmt, stmt->axes));
    struct stmt search = {STMT_HIST, .folded = stmt->axes, .place = stmt->place, .values = position,
                          .combiner = builtin_combiner(cx, OP_MAX, position)};
    struct var *writers = add_flat(tape, "writer", search, stmt->results.at[0]->shape).at[0];
    return make_binary(cx, OP_EQ, make_read(cx, writers, stmt->place, make_index(cx, -1)), position.at[0]);
}

/* Each value gets the sum of the gradients from its own position on. */
static struct expr *sum_from_here(struct tape *tape, const struct stmt *scan, struct var *gradient)
{
    struct context *cx = tape->cx;
    struct exprs mirrored = make_vars(cx, scan->axes);
    EACH (var, axis, scan->folded)
        PUSH(cx, mirrored, make_binary(cx, OP_SUB, make_index(cx, extent_of(axis) - 1), make_var(cx, axis)));
    struct exprs values = one_expr(cx, make_read(cx, gradient, mirrored, NULL));
    struct stmt backwards = {STMT_SCAN, .axes = scan->axes, .folded = scan->folded, .values = values,
                             .combiner = builtin_combiner(cx, OP_ADD, values)};
    return make_read(cx, add_flat(tape, gradient->name, backwards, gradient->shape).at[0], mirrored, NULL);
}

static struct expr *counts_in_fold(struct tape *tape, const struct stmt *stmt, int part)
{
    static const enum opcode extremes[] = {OP_MIN, OP_MAX, OP_MINIMUM, OP_MAXIMUM};
    if (combiner_part_is(stmt->combiner, part, OP_ADD))
        return make_bool(tape->cx, true);
    for (int i = 0; i < COUNT_OF(extremes) && stmt->kind != STMT_SCAN; i++)
        if (combiner_part_is(stmt->combiner, part, extremes[i]))
            return is_winner(tape, stmt, part, dropping_nan(extremes[i]));
    refuse(tape->cx, stmt, format(tape->cx, " with '%s'", stmt->combiner->name));
}

struct flow seed_value(struct tape *tape, const struct stmt *stmt, int part, struct var *gradient)
{
    struct context *cx = tape->cx;
    if (stmt->kind == STMT_LOOP)
        refuse(cx, stmt, "");
    if (stmt->start.count || (stmt->kind == STMT_SCAN && stmt->place.count))
        refuse(cx, stmt, stmt->start.count ? " with 'from'" : " with 'into'");
    struct expr *counts = stmt->combiner      ? counts_in_fold(tape, stmt, part)
                          : stmt->place.count ? is_last_writer(tape, stmt)
                                              : make_bool(cx, true);
    if (stmt->kind == STMT_SCAN)
        return (struct flow){counts, sum_from_here(tape, stmt, gradient)};
    struct exprs at = flat_destination(cx, stmt);
    return (struct flow){make_binary(cx, OP_AND, counts, in_bounds(cx, gradient->shape, at)),
                         make_read(cx, gradient, at, NULL)};
}
