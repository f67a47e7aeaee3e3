/* Lists the launches, and settles all that `lower` would otherwise have to decide. A histogram or scatter
 * changes an array in place, which a launch before it fills. That launch is spared where a dead array has the
 * values. */
#include "passes/schedule/schedule.h"

#include "ir/linear.h"
#include "passes/analysis/readers.h"
#include "passes/schedule/items.h"

/* A map that gives the results of a histogram or scatter their first values; else NULL. */
static struct stmt *prologue_of(struct context *cx, const struct stmt *stmt)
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

static const char *describe_group(struct context *cx, const void *choice)
{
    return format(cx, "%d items", *(const int *)choice);
}

/* Where items share nothing, any size is right, and only a measurement tells which is fastest. */
static int free_group_size(const struct compilation *c, const struct stmt *stmt, int64_t items)
{
    enum { LEAST = 8, MOST = 128 };
    if (c->options.group_size)
        return c->options.target.group_size;
    int usual = (int)min64(c->options.target.group_size, items);
    const int sizes[] = {usual, usual / 2, usual * 2, usual / 4};
    struct menu *menu = menu_for(c, stmt, sizeof usual);
    for (int i = 0; i < COUNT_OF(sizes); i++)
        if (!i || (sizes[i] >= LEAST && sizes[i] <= min64(MOST, items)))
            offer(menu, 0, 1 + i, &sizes[i]);
    return *(const int *)take_choice(menu, "group", stmt, describe_group);
}

/* Where a group is one thread, its local memory is the place for all but small arrays. */
static void settle_nested(struct compilation *c, struct stmts body, const enum level *levels)
{
    const struct target *target = &c->options.target;
    int64_t most = target->machine->private_bytes;
    for (int i = 0; i < body.count; i++) {
        struct stmt *stmt = body.at[i];
        enum level level = levels ? levels[i] : LEVEL_ITEM;
        EACH (var, result, stmt->results)
            result->memory =
                most && (array_bytes(result) > most || shares_bins(stmt)) ? MEMORY_LOCAL : result->memory;
        stmt->notes.prologue = prologue_of(c->cx, stmt);
        if (stmt->notes.prologue)
            schedule_stmt(c, NULL, stmt->notes.prologue, level);
        settle_nested(c, stmt->body, body_levels(c->cx, target, stmt, level));
        if (stmt->combiner)
            settle_nested(c, stmt->combiner->body, NULL);
    }
}

static void add_launch(struct compilation *c, struct stmt *stmt)
{
    struct context *cx = c->cx;
    const struct target *target = &c->options.target;
    struct vars space = stmt_space(cx, stmt);
    int shared = 0;
    while (shared < space.count && space.at[shared]->role == ROLE_ITEM)
        shared++;
    if (shared)
        stmt->notes.group_size = free_group_size(c, stmt, point_count(vars_slice(space, 0, shared)));
    if (shared && shared == vars_with_role(cx, space, ROLE_ITEM).count) {
        lay_out_warps(c, stmt);
        share_sums(c, stmt);
    }
    stmt->notes.streams = stmt->kind == STMT_SCAN && vars_with_role(cx, stmt->folded, ROLE_VECTOR).count &&
                          array_bytes(stmt->results.at[0]) >=
                              target->machine->streaming_caches * target->cache_bytes * target->cores;
    settle_nested(c, stmt->body, body_levels(cx, target, stmt, LEVEL_GRID));
    if (stmt->combiner)
        settle_nested(c, stmt->combiner->body, NULL);
    PUSH(cx, c->launched, stmt);
}

static void add_prologue(struct compilation *c, const struct stmt *stmt)
{
    bool in_place =
        stmt->base && rewrite_array(&c->homes, stmt->base) == rewrite_array(&c->homes, stmt->results.at[0]);
    struct stmt *prologue = in_place ? NULL : prologue_of(c->cx, stmt);
    if (!prologue)
        return;
    prologue->notes.layer = stmt->notes.layer;
    note_why(c->cx, &prologue->notes, REASON_GIVES_FIRST_VALUES);
    schedule_stmt(c, NULL, prologue, LEVEL_GRID);
    add_launch(c, prologue);
}

void pass_plan_launches(struct compilation *c)
{
    struct context *cx = c->cx;
    c->homes = share_bases(cx, c->module.program);
    struct table users = count_users(cx, c->module.program);
    struct stmts stmts = layers_of(cx, c->module.program);
    for (int i = 0; i < stmts.count; i++) {
        struct stmt *stmt = stmts.at[i];
        bool one_user = i + 1 < stmts.count && table_number(&users, stmt->results.at[0]) == 1;
        struct stmt *first = one_user ? first_values_in(cx, stmts.at[i + 1], stmt) : NULL;
        if (first) {
            bind_array(&c->homes, stmt->results.at[0], rewrite_array(&c->homes, first->results.at[0]));
            add_launch(c, first);
            i++;
        } else {
            add_prologue(c, stmt);
        }
        add_launch(c, stmt);
    }
}
