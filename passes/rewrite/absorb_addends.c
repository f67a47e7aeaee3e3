#include "passes/rewrite/absorb_addends.h"

#include "ir/rewrite.h"

/* `x + addend`, if that is the only use of `x` among `nodes`. */
static struct expr *sole_addition(struct exprs roots, struct exprs nodes, const struct expr *x)
{
    struct expr *user = NULL;
    int uses = 0;
    EACH (expr, root, roots)
        uses += root == x;
    EACH (expr, node, nodes)
        EACH (expr, arg, node->args)
            if (arg == x) {
                user = node;
                uses++;
            }
    return uses == 1 && user && is_op(user, OP_ADD) ? user : NULL;
}

void absorb_addends(struct context *cx, struct stmt *map)
{
    struct stmt *sum = map->body.count ? map->body.at[map->body.count - 1] : NULL;
    if (!sum || sum->kind != STMT_REDUCE || sum->results.count != 1 || sum->start.count ||
        !combiner_part_is(sum->combiner, 0, OP_ADD))
        return;
    struct exprs roots = stmt_exprs(cx, map);
    struct exprs nodes = expr_nodes(cx, roots);
    struct vars free = free_vars(cx, sum);
    struct expr *result = make_scalar_read(cx, sum->results.at[0]);
    struct expr *absorbed = result;
    struct expr *start = sum->combiner->neutral.at[0];
    for (struct expr *addition; (addition = sole_addition(roots, nodes, absorbed)); absorbed = addition) {
        struct expr *addend = addition->args.at[addition->args.at[0] == absorbed];
        /* An axis that the sum ignores would make it run again for each value. */
        bool fits = true;
        EACH (var, var, addend->uses)
            fits = fits && (var->constant || (var->kind == VAR_INDEX && vars_has(free, var)));
        if (!fits)
            break;
        start = make_binary(cx, OP_ADD, start, addend);
    }
    if (absorbed == result)
        return;
    struct rewriter rewriter = new_rewriter(cx);
    bind_expr(&rewriter, absorbed, result);
    map->place = rewrite_exprs(&rewriter, map->place);
    map->values = rewrite_exprs(&rewriter, map->values);
    sum->start = one_expr(cx, start);
}
