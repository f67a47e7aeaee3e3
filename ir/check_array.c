/* Array literals, and `if` between arrays. Whatever is not plain data becomes a map. */
#include "ir/check.h"

#include <string.h>

static struct part emit_map(struct checker *c, struct loc loc, struct vars axes, struct expr *value)
{
    return emit(c, new_map(c->cx, unnamed, axes, (struct stmts){0}, one_expr(c->cx, value)), loc).at[0];
}

struct part choose_part(struct checker *c, struct expr *condition, struct part yes, struct part no)
{
    struct vars axes = axes_over(c->cx, part_shape(yes));
    struct expr *value = make_select(c->cx, condition, element_of(c, yes, axes), element_of(c, no, axes));
    return axes.count ? emit_map(c, yes.loc, axes, value) : scalar_part(yes.loc, value);
}

static bool is_data(struct part part)
{
    return part.array ? part.array->kind == VAR_LITERAL : part.scalar->kind == EXPR_CONST;
}

static struct var *literal_of(struct context *cx, struct parts elements, struct shape shape)
{
    struct var *array = new_array(cx, unnamed, part_type(elements.at[0]), shape);
    size_t stride = (size_t)(array_bytes(array) / elements.count);
    char *data = arena_alloc(cx, (size_t)elements.count, stride);
    for (int i = 0; i < elements.count; i++)
        if (elements.at[i].array)
            memcpy(data + (size_t)i * stride, elements.at[i].array->data, stride);
        else
            store_number(array->type, data, i, elements.at[i].scalar->value);
    return as_literal(array, data);
}

/* Picks among elements `first` up to `end` by halving, which keeps the expression shallow. */
static struct expr *pick(struct checker *c, struct parts elements, int first, int end, struct vars axes)
{
    if (end - first == 1)
        return element_of(c, elements.at[first], vars_slice(axes, 1, axes.count));
    int middle = (first + end) / 2;
    struct expr *before = pick(c, elements, first, middle, axes);
    struct expr *after = pick(c, elements, middle, end, axes);
    return make_select(c->cx, make_binary_int(c->cx, OP_LT, make_var(c->cx, axes.at[0]), middle), before,
                       after);
}

struct part check_array(struct checker *c, const struct node *node)
{
    struct parts elements = {NEW_ARRAY(c->cx, struct part, node->args.count), node->args.count};
    for (int i = 0; i < elements.count; i++)
        elements.at[i] = check_single(c, node->args.at[i]);
    unify(c, elements.at, elements.count, (struct token){TOKEN_SYMBOL, node->token.loc, "[...]"});

    struct shape inner = part_shape(elements.at[0]);
    struct shape shape = {0};
    PUSH(c->cx, shape, elements.count);
    for (int d = 0; d < inner.count; d++)
        PUSH(c->cx, shape, inner.at[d]);

    /* Arrays made by doubling named ones would grow without bound, so only small ones are copied. */
    bool all_data = !inner.count || shape_elements(shape) <= (int64_t)c->cx->source_size;
    for (int i = 0; i < elements.count; i++)
        all_data = all_data && is_data(elements.at[i]);
    if (all_data)
        return part_of_array(c, node->token.loc, literal_of(c->cx, elements, shape));
    struct vars axes = axes_over(c->cx, shape);
    return emit_map(c, node->token.loc, axes, pick(c, elements, 0, elements.count, axes));
}
