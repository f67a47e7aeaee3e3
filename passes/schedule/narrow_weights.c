#include "passes/schedule/narrow_weights.h"

/* Enough for a zero point, a scale and a folded batch norm. */
enum { MOST_WIDENING_STEPS = 6, DEEPEST_INLINED = 32 };

static struct expr *inline_producer(struct rewriter *rewriter, struct expr *e)
{
    const struct stmt *map =
        e->kind == EXPR_READ && !read_fallback(e) ? table_get(rewriter->data, e->var) : NULL;
    if (!map || map->kind != STMT_MAP || map->results.count > 1 || map->place.count || map->base ||
        map->body.count || map->values.at[0]->depth > DEEPEST_INLINED || !is_float(e->type) ||
        e->type == TYPE_F16)
        return e;
    struct rewriter at_indices = new_simplifying_rewriter(rewriter->cx);
    bind_vars(&at_indices, map->axes, read_indices(e));
    return rewrite_expr(rewriter, rewrite_expr(&at_indices, map->values.at[0]));
}

static bool holds_only(const struct var *array, enum scalar type)
{
    for (int64_t i = 0, count = shape_elements(array->shape); i < count; i++) {
        union number value = load_number(array->type, array->data, i);
        if (convert_number(array->type, type, convert_number(type, array->type, value)).i != value.i)
            return false;
    }
    return true;
}

/* A file may hold as floats what was trained in halves. */
static struct expr *in_narrow_type(struct context *cx, struct expr *read)
{
    static const enum scalar types[] = {TYPE_I8, TYPE_F16};
    if (scalar_bytes(read->type) < scalar_bytes(TYPE_F32))
        return read;
    for (int i = 0; i < COUNT_OF(types) && read->type == TYPE_F32 && read->var->data && !read_fallback(read);
         i++)
        if (holds_only(read->var, types[i]))
            return make_convert(cx, types[i], read);
    return NULL;
}

/* The read at the end of the one short path through `e` that changes along the sum. */
static struct expr *summed_read(struct expr *e, struct vars folded)
{
    for (int step = 0; e->kind == EXPR_APPLY && step < MOST_WIDENING_STEPS; step++) {
        struct expr *next = NULL;
        EACH (expr, arg, e->args) {
            if (next && expr_uses_any(arg, folded))
                return NULL;
            next = expr_uses_any(arg, folded) ? arg : next;
        }
        if (!next || (e->op != OP_CONVERT && e->op != OP_MUL && e->op != OP_ADD && e->op != OP_SUB))
            return NULL;
        e = next;
    }
    return e->kind == EXPR_READ ? e : NULL;
}

struct narrow_weights find_narrow_weights(struct context *cx, const struct table *producers,
                                          const struct stmt *sum, struct expr *weight)
{
    struct rewriter inliner = new_visitor(cx, inline_producer, (void *)producers);
    struct expr *whole = rewrite_expr(&inliner, weight);
    struct expr *read = summed_read(whole, sum->folded);
    struct expr *stored = read ? in_narrow_type(cx, read) : NULL;
    if (!stored)
        return (struct narrow_weights){0};
    return (struct narrow_weights){
        replace_in(cx, one_expr(cx, whole), read, make_convert(cx, read->type, stored)).at[0], stored};
}
