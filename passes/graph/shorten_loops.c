/* Drops the last steps of a loop if nothing reads what they give, as when only the first boxes of a
 * suppression are kept. The maps that lie between the loop and those readers lose their unread ends first.
 * Needs: simplified indices, and no dead statement. */
#include "passes/passes.h"

#include "ir/loop.h"
#include "passes/analysis/readers.h"

struct shortener {
    struct context *cx;
    struct table needs;        /* for each array, how far its readers go along each dimension */
    struct rewriter shortened; /* binds an array to its shorter form */
};

static int64_t *needs_of(struct shortener *s, const struct var *array)
{
    if (!table_get(&s->needs, array))
        table_put(&s->needs, array, NEW_ARRAY(s->cx, int64_t, array->shape.count + 1));
    return table_get(&s->needs, array);
}

/* Without `read`, all of it is needed. */
static void note_need(struct shortener *s, const struct var *array, const struct expr *read)
{
    int64_t *needs = needs_of(s, array);
    for (int d = 0; d < array->shape.count; d++) {
        int64_t end = read ? min64(read->args.at[d]->range.hi + 1, array->shape.at[d]) : array->shape.at[d];
        needs[d] = max64(needs[d], max64(1, end));
    }
}

static void note_needs_of(struct shortener *s, struct stmt *stmt)
{
    struct exprs reads = reads_in(s->cx, stmt);
    EACH (expr, read, reads)
        note_need(s, read->var, read);
    struct stmts all = all_stmts(s->cx, one_stmt(s->cx, stmt));
    EACH (stmt, inner, all)
        if (inner->base)
            note_need(s, inner->base, NULL);
}

static bool shorten_axis(struct context *cx, struct stmt *stmt, struct vars *axes, int position,
                         int64_t extent)
{
    struct var *axis = axes->at[position];
    if (!extent || extent >= extent_of(axis))
        return false;
    axes->at[position] = new_axis(cx, axis->name, extent, ROLE_SERIAL);
    substitute_in(cx, stmt, axis, make_var(cx, axes->at[position]));
    return true;
}

static bool shorten_map(struct shortener *s, struct stmt *map)
{
    bool is_shorter = false;
    for (int d = 0; d < map->axes.count; d++)
        is_shorter |= shorten_axis(s->cx, map, &map->axes, d, needs_of(s, map->results.at[0])[d]);
    return is_shorter;
}

static bool shorten_loop(struct shortener *s, struct stmt *loop)
{
    int64_t steps = 0;
    for (int i = 0; i < loop->results.count; i++) {
        const int64_t *needs = table_get(&s->needs, loop->results.at[i]);
        if (needs && i < loop->carried.count)
            return false;
        steps = needs ? max64(steps, needs[loop->axes.count]) : steps;
    }
    return shorten_axis(s->cx, loop, &loop->folded, 0, steps);
}

static void renew_results(struct shortener *s, struct stmt *stmt)
{
    struct vars old = stmt->results;
    stmt->results = (struct vars){0};
    if (stmt->kind == STMT_LOOP)
        add_loop_results(s->cx, stmt, "");
    else
        add_results(s->cx, stmt, "", shape_of_axes(s->cx, stmt->axes));
    for (int i = 0; i < old.count; i++) {
        stmt->results.at[i]->name = old.at[i]->name;
        bind_array(&s->shortened, old.at[i], stmt->results.at[i]);
    }
}

/* The loops that run on the device, and the maps that only pass on their results. */
static struct table find_candidates(struct context *cx, const struct program *program)
{
    struct table candidates = {cx};
    EACH (stmt, stmt, program->body) {
        bool follows_loop = stmt->kind == STMT_LOOP && !is_constant_stmt(stmt);
        struct vars operands = candidates.count && is_plain_map(stmt) && !stmt->body.count
                                   ? free_vars(cx, stmt)
                                   : (struct vars){0};
        EACH (var, operand, operands)
            follows_loop = follows_loop || table_number(&candidates, operand);
        for (int i = 0; follows_loop && i < stmt->results.count; i++)
            table_visit(&candidates, stmt->results.at[i]);
    }
    return candidates;
}

void pass_shorten_loops(struct compilation *c)
{
    struct context *cx = c->cx;
    const struct program *program = c->module.program;
    struct table candidates = find_candidates(cx, program);
    if (!candidates.count)
        return;
    struct shortener s = {cx, {cx}, new_rewriter(cx)};
    EACH (var, output, program->outputs)
        note_need(&s, output, NULL);
    for (int i = program->body.count - 1; i >= 0; i--) {
        struct stmt *stmt = program->body.at[i];
        if (table_number(&candidates, stmt->results.at[0]) &&
            (stmt->kind == STMT_LOOP ? shorten_loop : shorten_map)(&s, stmt))
            renew_results(&s, stmt);
        note_needs_of(&s, stmt);
    }
    EACH (stmt, stmt, program->body)
        rewrite_stmt(&s.shortened, stmt);
}
