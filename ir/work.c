#include "ir/work.h"

#include "ir/rewrite.h"

#include <math.h>

/* Operands may be shared, so a walk along both sides would double its time at each level. */
enum { MOST_FORKS = 10 };

int64_t *body_repeats(struct context *cx, const struct stmt *stmt)
{
    struct vars space = stmt_space(cx, stmt);
    const struct vars *dependences = body_dependences(cx, stmt);
    int64_t *repeats = NEW_ARRAY(cx, int64_t, stmt->body.count);
    for (int i = 0; i < stmt->body.count; i++)
        repeats[i] = point_count(vars_slice(space, 0, depth_of(space, dependences[i])));
    return repeats;
}

bool is_product(const struct expr *e)
{
    if (is_op(e, OP_SELECT))
        return is_product(e->args.at[1]) && e->args.at[2]->kind == EXPR_CONST;
    return is_op(e, OP_CONVERT) ? is_product(e->args.at[0]) : is_op(e, OP_MUL) || is_op(e, OP_DOT);
}

/* The stride of `position % stride == 0`, by which a transposed convolution inserts zeros; else 1. */
static int64_t strides_tested(const struct expr *test, int forks)
{
    if (is_op(test, OP_AND) && forks < MOST_FORKS)
        return saturating_mul(strides_tested(test->args.at[0], forks + 1),
                              strides_tested(test->args.at[1], forks + 1));
    if (!is_op(test, OP_EQ) || !is_index_math(test) || !is_op(test->args.at[0], OP_MOD))
        return 1;
    const struct expr *stride = test->args.at[0]->args.at[1];
    return stride->kind == EXPR_CONST && stride->type == TYPE_I32 ? max64(1, stride->value.i) : 1;
}

static int64_t points_passing(struct context *cx, struct expr *test, struct vars axes)
{
    if (!axes.count)
        return !is_value(test, 0);
    int64_t passing = 0;
    for (int64_t i = 0; i < extent_of(axes.at[0]); i++)
        passing += points_passing(cx, substitute(cx, test, axes.at[0], make_index(cx, i)),
                                  vars_slice(axes, 1, axes.count));
    return passing;
}

/* A test of a few loops' counters is a branch. One that differs between lanes or items saves no work. */
static bool is_branch(const struct expr *test)
{
    enum { MOST_POINTS = 64 };
    if (!is_index_math(test) || point_count(test->uses) > MOST_POINTS)
        return false;
    EACH (var, axis, test->uses)
        if (axis->role == ROLE_ITEM || axis->role == ROLE_VECTOR)
            return false;
    return true;
}

/* The share of the points at which a term is multiplied. Padding counts, and inserted zeros do not. */
static double share_multiplied(struct context *cx, const struct expr *e, int forks)
{
    bool in_factor = forks > 0;
    if (is_op(e, OP_CONVERT) || (in_factor && (is_op(e, OP_SUB) || is_op(e, OP_ADD))))
        return share_multiplied(cx, e->args.at[0], forks);
    if ((is_op(e, OP_MUL) || is_op(e, OP_DOT)) && forks < MOST_FORKS)
        return share_multiplied(cx, e->args.at[0], forks + 1) *
               share_multiplied(cx, e->args.at[1], forks + 1);
    if (!is_op(e, OP_SELECT))
        return 1;
    struct expr *test = e->args.at[0];
    double share = !in_factor && is_branch(test)
                       ? (double)points_passing(cx, test, test->uses) / (double)point_count(test->uses)
                       : 1.0 / (double)(e->args.at[2]->kind == EXPR_CONST ? strides_tested(test, forks) : 1);
    return share * share_multiplied(cx, e->args.at[1], forks);
}

static double macs_of(struct context *cx, const struct stmt *stmt)
{
    double macs = 0;
    for (int i = 0; stmt->combiner && i < stmt->values.count; i++)
        if (combiner_part_is(stmt->combiner, i, OP_ADD) && is_product(stmt->values.at[i]))
            macs += (double)point_count(stmt_space(cx, stmt)) * share_multiplied(cx, stmt->values.at[i], 0);
    const int64_t *repeats = body_repeats(cx, stmt);
    for (int i = 0; i < stmt->body.count; i++)
        macs += (double)repeats[i] * macs_of(cx, stmt->body.at[i]);
    return macs;
}

int64_t count_macs(struct context *cx, struct stmts stmts)
{
    struct context *scratch = open_scratch(cx);
    double macs = 0;
    EACH (stmt, stmt, stmts)
        if (!is_constant_stmt(stmt))
            macs += macs_of(scratch, stmt);
    close_scratch(scratch);
    return macs < (double)INT64_MAX ? llround(macs) : INT64_MAX;
}
