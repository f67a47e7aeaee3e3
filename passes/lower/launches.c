/* Gives: a kernel for each top-level statement that is not constant. A histogram or scatter changes an array
 * in place, which a launch before it fills. That launch is spared where a dead array already has the values.
 */
#include "passes/lower/lower.h"

#include "ir/linear.h"
#include "ir/work.h"

struct stmt *prologue_of(struct context *cx, const struct stmt *stmt)
{
    if (stmt->kind != STMT_HIST && stmt->kind != STMT_SCATTER)
        return NULL;
    struct stmt *map = NEW(cx, struct stmt);
    *map = (struct stmt){STMT_MAP, stmt->loc, stmt->results, axes_over(cx, stmt->results.at[0]->shape)};
    struct exprs indices = make_vars(cx, map->axes);
    if (stmt->base) {
        map->values = one_expr(cx, make_read(cx, stmt->base, indices, NULL));
        return map;
    }
    struct rewriter rewriter = new_simplifying_rewriter(cx);
    bind_vars(&rewriter, stmt->axes, indices);
    map->values = rewrite_exprs(&rewriter, stmt->start.count ? stmt->start : stmt->combiner->neutral);
    return map;
}

/* How many statements use each array. The caller counts as a user of the parameters and outputs. */
static struct table count_users(struct context *cx, const struct program *program)
{
    struct table users = {cx};
    EACH (stmt, stmt, program->body) {
        struct vars free = free_vars(cx, stmt);
        EACH (var, var, free)
            table_add(&users, var, 1);
    }
    EACH (var, param, program->params)
        table_add(&users, param, 1);
    EACH (var, output, program->outputs)
        table_add(&users, output, 1);
    return users;
}

static bool reads_own_base(struct context *cx, const struct stmt *scatter)
{
    struct stmt baseless = *scatter;
    baseless.base = NULL;
    return vars_has(free_vars(cx, &baseless), scatter->base);
}

/* Binds the base of each scatter that is its last user to the array that ends the chain. */
static struct rewriter share_bases(struct context *cx, const struct program *program)
{
    struct rewriter renamer = new_rewriter(cx);
    struct table users = count_users(cx, program);
    EACH (stmt, stmt, program->body) {
        struct vars free = free_vars(cx, stmt);
        EACH (var, var, free)
            table_add(&users, var, -1);
        if (stmt->base && !stmt->base->constant && !table_number(&users, stmt->base) &&
            !reads_own_base(cx, stmt))
            bind_array(&renamer, stmt->base, stmt->results.at[0]);
    }
    for (int i = program->body.count - 1; i >= 0; i--) {
        const struct stmt *stmt = program->body.at[i];
        if (stmt->base && rewrite_array(&renamer, stmt->base) == stmt->results.at[0])
            bind_array(&renamer, stmt->base, rewrite_array(&renamer, stmt->results.at[0]));
    }
    return renamer;
}

/* If `map` only combines the bins of `hist` with other values, by the histogram's own operator, a map that
 * gives just those values. The histogram can then start from them, in the map's result. Else NULL. */
static struct stmt *first_values_in(struct context *cx, const struct stmt *map, const struct stmt *hist)
{
    const struct var *bins = hist->results.at[0];
    struct expr *value = map->values.at[0];
    if (hist->kind != STMT_HIST || hist->results.count > 1 || hist->start.count || map->kind != STMT_MAP ||
        map->results.count > 1 || map->body.count || value->kind != EXPR_APPLY ||
        !combiner_part_is(hist->combiner, 0, value->op) ||
        array_bytes(bins) != array_bytes(map->results.at[0]))
        return NULL;
    struct expr *own = flat_offset(cx, map->results.at[0]->shape, stmt_destination(cx, map));
    for (int side = 0; side < 2; side++) {
        const struct expr *read = value->args.at[side];
        if (read->kind != EXPR_READ || read->var != bins || read_fallback(read) ||
            flat_offset(cx, bins->shape, read_indices(read)) != own || expr_uses(value->args.at[!side], bins))
            continue;
        struct stmt *first = arena_copy(cx, map, 1, sizeof *map);
        first->values = one_expr(cx, value->args.at[!side]);
        return first;
    }
    return NULL;
}

static void add_launch(struct compilation *c, const struct stmt *stmt, const struct rewriter *renamer)
{
    struct kernel *kernel = lower_kernel(c, stmt, renamer);
    PUSH(c->cx, c->module.kernels, kernel);
}

static void add_launches(struct compilation *c, const struct stmt *stmt, const struct rewriter *renamer)
{
    bool in_place =
        stmt->base && rewrite_array(renamer, stmt->base) == rewrite_array(renamer, stmt->results.at[0]);
    struct stmt *prologue = in_place ? NULL : prologue_of(c->cx, stmt);
    if (prologue) {
        prologue->notes.reason = "gives the next launch its first values";
        schedule_launch(c, prologue);
        add_launch(c, prologue, renamer);
    }
    add_launch(c, stmt, renamer);
}

void pass_lower(struct compilation *c)
{
    struct context *cx = c->cx;
    const struct program *program = c->module.program;
    struct rewriter renamer = share_bases(cx, program);
    struct table users = count_users(cx, program);
    struct stmts launched = {0};
    EACH (stmt, stmt, program->body)
        if (!is_constant_stmt(stmt))
            PUSH(cx, launched, stmt);
    for (int i = 0; i < launched.count; i++) {
        const struct stmt *stmt = launched.at[i];
        bool one_user = i + 1 < launched.count && table_number(&users, stmt->results.at[0]) == 1;
        const struct stmt *first = one_user ? first_values_in(cx, launched.at[i + 1], stmt) : NULL;
        if (!first) {
            add_launches(c, stmt, &renamer);
            continue;
        }
        bind_array(&renamer, stmt->results.at[0], rewrite_array(&renamer, first->results.at[0]));
        add_launch(c, first, &renamer);
        add_launch(c, stmt, &renamer);
        i++;
    }
}
