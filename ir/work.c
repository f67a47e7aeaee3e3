#include "ir/work.h"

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
    return is_op(e, OP_CONVERT) ? is_product(e->args.at[0]) : is_op(e, OP_MUL);
}

static int64_t macs_of(struct context *cx, const struct stmt *stmt)
{
    int64_t macs = 0;
    for (int i = 0; stmt->combiner && i < stmt->values.count; i++)
        if (combiner_part_is(stmt->combiner, i, OP_ADD) && is_product(stmt->values.at[i]))
            macs = saturating_add(macs, point_count(stmt_space(cx, stmt)));
    const int64_t *repeats = body_repeats(cx, stmt);
    for (int i = 0; i < stmt->body.count; i++)
        macs = saturating_add(macs, saturating_mul(repeats[i], macs_of(cx, stmt->body.at[i])));
    return macs;
}

int64_t count_macs(struct context *cx, struct stmts stmts)
{
    int64_t macs = 0;
    EACH (stmt, stmt, stmts)
        if (!is_constant_stmt(stmt))
            macs = saturating_add(macs, macs_of(cx, stmt));
    return macs;
}
