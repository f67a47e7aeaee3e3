/* Takes statements apart into flat ones, so that every intermediate that a gradient needs has an array. The
 * pass `fuse` joins again what the gradient does not read. */
#include "passes/gradient/gradient.h"

#include "passes/rewrite/flatten.h"

bool uses_active(const struct tape *tape, struct vars vars)
{
    EACH (var, var, vars)
        if (table_get(&tape->active, var))
            return true;
    return false;
}

/* A reduce gets its map back. */
static struct stmt *in_normal_form(struct context *cx, struct stmt *flat)
{
    if (flat->kind != STMT_REDUCE)
        return flat;
    struct stmt *reduce =
        new_reduce(cx, "sum", flat->folded, flat->combiner, (struct stmts){0}, flat->values);
    reduce->start = flat->start;
    struct stmt *map = NEW(cx, struct stmt);
    *map = (struct stmt){STMT_MAP,
                         flat->loc,
                         flat->results,
                         flat->axes,
                         .body = one_stmt(cx, reduce),
                         .values = read_results(cx, reduce, (struct exprs){0})};
    return map;
}

struct vars add_flat(struct tape *tape, const char *name, struct stmt stmt, struct shape shape)
{
    stmt.results = (struct vars){0};
    add_results(tape->cx, &stmt, name, shape);
    struct rewriter cloner = new_simplifying_rewriter(tape->cx);
    struct stmt *copy = clone_stmt(&cloner, in_normal_form(tape->cx, &stmt));
    clear_roles(tape->cx, one_stmt(tape->cx, copy));
    PUSH(tape->cx, tape->body, copy);
    return copy->results;
}

struct var *add_flat_map(struct tape *tape, const char *name, struct vars axes, struct expr *value)
{
    struct stmt map = {STMT_MAP, .axes = axes, .values = one_expr(tape->cx, value)};
    return add_flat(tape, name, map, shape_of_axes(tape->cx, axes)).at[0];
}

static bool is_bare_reduce(struct context *cx, const struct stmt *map)
{
    if (map->kind != STMT_MAP || map->place.count || map->body.count != 1 ||
        map->body.at[0]->kind != STMT_REDUCE)
        return false;
    struct exprs sums = read_results(cx, map->body.at[0], (struct exprs){0});
    bool is_bare = sums.count == map->values.count;
    for (int i = 0; is_bare && i < sums.count; i++)
        is_bare = sums.at[i] == map->values.at[i];
    return is_bare;
}

static struct stmt *without_map(struct context *cx, const struct stmt *map)
{
    struct stmt *reduce = arena_copy(cx, map->body.at[0], 1, sizeof *reduce);
    reduce->axes = map->axes;
    reduce->results = map->results;
    return reduce;
}

void record_stmt(struct tape *tape, struct stmt *stmt, struct stmts *flat)
{
    struct context *cx = tape->cx;
    if (!uses_active(tape, free_vars(cx, stmt))) {
        PUSH(cx, tape->body, stmt);
        return;
    }
    if (is_bare_reduce(cx, stmt))
        stmt = without_map(cx, stmt);
    struct stmts lifted = stmt->kind == STMT_LOOP ? (struct stmts){0} : lift_body(cx, stmt);
    EACH (stmt, inner, lifted)
        record_stmt(tape, inner, flat);
    EACH (var, result, stmt->results)
        if (is_float(result->type))
            table_put(&tape->active, result, result);
    PUSH(cx, *flat, stmt);
    PUSH(cx, tape->body, in_normal_form(cx, stmt));
}
