/* Keeps one of the constant maps that have equal elements in the same order, so that a weight which several
 * layers share is folded, transformed and packed once. It runs before `pack`, and again after. */
#include "passes/passes.h"

#include "ir/linear.h"

#include <inttypes.h>

struct sharer {
    struct context *cx;
    struct table stand_ins; /* variables that every map is described with, by their purpose */
    struct table firsts;    /* the first array with each description */
    struct table twins;     /* for a later array, that one */
};

static struct var *stand_in(struct sharer *s, const char *purpose, struct var *fresh)
{
    if (!table_get(&s->stand_ins, purpose))
        table_put(&s->stand_ins, purpose, fresh);
    return table_get(&s->stand_ins, purpose);
}

/* Counts through `axes` with one variable, so that it does not matter how they were split. */
static void bind_in_order(struct sharer *s, struct rewriter *rewriter, struct vars axes, int depth)
{
    struct context *cx = s->cx;
    struct var *counter = stand_in(s, format(cx, "axis %d of %" PRId64, depth, point_count(axes)),
                                   new_axis(cx, "n", point_count(axes), ROLE_SERIAL));
    bind_vars(rewriter, axes, numbered_point(cx, axes, make_var(cx, counter)));
}

/* Each rewrite makes its own literals, as Winograd does its matrices, so they go by their values. */
static void bind_literals(struct sharer *s, struct rewriter *rewriter, const struct stmt *map)
{
    struct vars operands = free_vars(s->cx, map);
    EACH (var, literal, operands) {
        if (literal->kind != VAR_LITERAL)
            continue;
        struct text values = {s->cx};
        text_printf(&values, "%s ", array_text(s->cx, literal));
        for (int64_t i = 0; i < array_bytes(literal); i++)
            text_printf(&values, "%02x", ((const uint8_t *)literal->data)[i]);
        bind_array(rewriter, literal, stand_in(s, values.bytes, literal));
    }
}

/* Equal expressions are one node, so its number tells them apart. NULL for a form that is not compared. */
static const char *describe(struct sharer *s, const struct stmt *map)
{
    struct context *cx = s->cx;
    if (map->kind != STMT_MAP || map->results.count > 1 || map->place.count)
        return NULL;
    struct rewriter rewriter = new_simplifying_rewriter(cx);
    struct text text = {cx};
    bind_literals(s, &rewriter, map);
    bind_in_order(s, &rewriter, map->axes, 0);
    for (int i = 0; i < map->body.count; i++) {
        const struct stmt *fold = map->body.at[i];
        if (fold->kind != STMT_REDUCE || !fold->combiner->builtin || fold->body.count || fold->start.count ||
            fold->results.count > 1 || point_count(fold->folded) > MAX_ELEMENTS)
            return NULL;
        bind_in_order(s, &rewriter, fold->folded, i + 1);
        text_printf(&text, "%s over %" PRId64 " of %u; ", fold->combiner->name, point_count(fold->folded),
                    rewrite_expr(&rewriter, fold->values.at[0])->id);
        struct var *result = fold->results.at[0];
        bind_array(&rewriter, result, stand_in(s, format(cx, "%s %d", scalar_name(result->type), i), result));
    }
    const struct var *array = map->results.at[0];
    text_printf(&text, "%" PRId64 " of %u", shape_elements(array->shape),
                rewrite_expr(&rewriter, map->values.at[0])->id);
    return text.bytes;
}

static struct expr *read_twin(struct rewriter *rewriter, struct expr *e)
{
    struct context *cx = rewriter->cx;
    struct var *twin = e->kind == EXPR_READ ? table_get(rewriter->data, e->var) : NULL;
    if (!twin)
        return e;
    if (shapes_equal(twin->shape, e->var->shape))
        return make_read(cx, twin, read_indices(e), read_fallback(e));
    if (read_fallback(e))
        return e;
    return make_read(cx, twin, unflatten(cx, twin->shape, flat_offset(cx, e->var->shape, read_indices(e))),
                     NULL);
}

void pass_share_constants(struct compilation *c)
{
    struct context *cx = c->cx;
    struct program *program = c->module.program;
    struct sharer s = {cx, {cx, .by_text = true}, {cx, .by_text = true}, {cx}};
    struct rewriter redirector = new_visitor(cx, read_twin, &s.twins);
    EACH (stmt, stmt, program->body) {
        if (s.twins.count)
            rewrite_stmt(&redirector, stmt);
        const char *description = is_constant_stmt(stmt) ? describe(&s, stmt) : NULL;
        if (description && table_get(&s.firsts, description))
            table_put(&s.twins, stmt->results.at[0], table_get(&s.firsts, description));
        else if (description)
            table_put(&s.firsts, description, stmt->results.at[0]);
    }
    if (s.twins.count)
        program->body = live_stmts(cx, program->body, program->outputs);
}
