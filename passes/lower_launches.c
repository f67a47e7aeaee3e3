/* Gives: a kernel for each top-level statement that is not constant. A histogram or scatter changes an array
 * in place, which a launch before it fills. That launch is spared where a dead array already has the values.
 */
#include "passes/lower.h"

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

static void add_launch(struct compilation *c, const struct stmt *stmt, const struct rewriter *renamer)
{
    struct kernel *kernel = lower_kernel(c, stmt, renamer);
    PUSH(c->cx, c->module.kernels, kernel);
}

void pass_lower(struct compilation *c)
{
    const struct program *program = c->module.program;
    struct rewriter renamer = share_bases(c->cx, program);
    EACH (stmt, stmt, program->body) {
        if (is_constant_stmt(stmt))
            continue;
        bool in_place =
            stmt->base && rewrite_array(&renamer, stmt->base) == rewrite_array(&renamer, stmt->results.at[0]);
        struct stmt *prologue = in_place ? NULL : prologue_of(c->cx, stmt);
        if (prologue) {
            schedule_launch(c, prologue);
            add_launch(c, prologue, &renamer);
        }
        add_launch(c, stmt, &renamer);
    }
}
