#include "passes/analysis/rescale.h"

#include <stdlib.h>

/* Whether `e` is an i32 that is known for each channel. All must have the same channels. */
static bool is_term(struct rescale *found, const struct expr *e)
{
    if (e->type != TYPE_I32 || e->kind == EXPR_CONST)
        return e->type == TYPE_I32;
    if (e->kind != EXPR_READ || e->var->kind != VAR_LITERAL || e->var->shape.count != 1 || read_fallback(e) ||
        (found->channel && (found->channel != e->args.at[0] || found->count != e->var->shape.at[0])))
        return false;
    found->channel = e->args.at[0];
    found->count = e->var->shape.at[0];
    return true;
}

/* A term that has been folded away is NULL, and was 0. */
static int64_t term_at(const struct expr *term, int64_t channel)
{
    return !term                      ? 0
           : term->kind == EXPR_CONST ? term->value.i
                                      : load_number(TYPE_I32, term->var->data, channel).i;
}

/* If `*e` is `op` of something and a term, leaves the something and returns the term. */
static struct expr *take_term(struct rescale *found, struct expr **e, enum opcode op)
{
    if (!is_op(*e, op) || !is_term(found, (*e)->args.at[1]))
        return NULL;
    struct expr *term = (*e)->args.at[1];
    *e = (*e)->args.at[0];
    return term;
}

static bool take_number(struct expr **e, enum opcode op, int64_t *number)
{
    if (!is_op(*e, op) || (*e)->args.at[1]->kind != EXPR_CONST)
        return false;
    *number = (*e)->args.at[1]->value.i;
    *e = (*e)->args.at[0];
    return true;
}

/* The i32 that `e` widens, or NULL. */
static struct expr *before_64_bits(struct context *cx, struct expr *e)
{
    const struct expr *source = is_op(e, OP_CONVERT) ? e->args.at[0] : e;
    return (source != e || e->kind == EXPR_CONST) && is_integer(source->type) &&
                   interval_within(source->range, scalar_range(TYPE_I32))
               ? make_convert(cx, TYPE_I32, (struct expr *)source)
               : NULL;
}

/* The multiplier in `i32((i64(x) * i64(multiplier) + 2^30) >> dropped)`, or NULL. */
static struct expr *take_product(struct context *cx, struct rescale *found, struct expr *e, int dropped)
{
    int64_t shift;
    int64_t nudge;
    if (!is_op(e, OP_CONVERT) || e->type != TYPE_I32 || e->args.at[0]->type != TYPE_I64)
        return NULL;
    e = e->args.at[0];
    if (!take_number(&e, OP_SHR, &shift) || shift != dropped || !take_number(&e, OP_ADD, &nudge) ||
        nudge != 1 << 30 || !is_op(e, OP_MUL))
        return NULL;
    found->x = before_64_bits(cx, e->args.at[0]);
    struct expr *multiplier = before_64_bits(cx, e->args.at[1]);
    return found->x && multiplier && is_term(found, multiplier) ? multiplier : NULL;
}

/* The shift is `first` and then `last`, between which it rounds. */
static bool list_factors(struct context *cx, struct rescale *found, const struct expr *multiplier,
                         const struct expr *first, const struct expr *last)
{
    found->factors = NEW_ARRAY(cx, struct factor, found->count);
    for (int64_t i = 0; i < found->count; i++) {
        int64_t rounds = term_at(last, i);
        int64_t shift = term_at(first, i) + rounds + found->rounds_upwards;
        if (term_at(multiplier, i) < 0 || term_at(first, i) < 0 || shift > 31 ||
            (rounds != 1 && (rounds || shift)))
            return false;
        found->factors[i] = (struct factor){term_at(multiplier, i), (int)shift};
    }
    return true;
}

bool find_bare_rescale(struct context *cx, struct expr *e, struct rescale *found)
{
    *found = (struct rescale){.count = 1, .limits = scalar_range(TYPE_I32)};
    struct expr *last = take_term(found, &e, OP_SHR);
    if (last && take_term(found, &e, OP_ADD) != last)
        return false;
    struct expr *first = last ? take_term(found, &e, OP_SHR) : NULL;
    if (last) {
        if (!is_op(e, OP_ADD))
            return false;
        struct expr *sign = make_binary_int(cx, OP_SHR, e->args.at[0], 31);
        if (e->args.at[1] != make_binary(cx, OP_AND, sign, make_unary(cx, OP_NEG, last)))
            return false;
        e = e->args.at[0];
    }
    const struct expr *multiplier = take_product(cx, found, e, 31);
    return multiplier && list_factors(cx, found, multiplier, first, last);
}

/* `((high >> first) + 2 * zero + 1) >> 1`, where `high` is the product's upper word. */
static bool find_upward_rescale(struct context *cx, struct expr *e, struct rescale *found)
{
    *found = (struct rescale){.count = 1, .rounds_upwards = true};
    int64_t last;
    int64_t odd;
    if (!take_number(&e, OP_SHR, &last) || last != 1 || !take_number(&e, OP_ADD, &odd) || odd % 2 == 0 ||
        llabs(odd) > UINT16_MAX)
        return false;
    found->zero = floor_div(odd, 2);
    const struct expr *first = take_term(found, &e, OP_SHR);
    const struct expr *multiplier = take_product(cx, found, e, 32);
    return multiplier && list_factors(cx, found, multiplier, first, make_index(cx, 1));
}

/* With no shift and a multiplier near 1, adding the zero point could wrap. */
static bool may_wrap(const struct rescale *rescale)
{
    for (int64_t i = 0; i < rescale->count; i++)
        if (!rescale->factors[i].shift && rescale->factors[i].multiplier > INT32_MAX - llabs(rescale->zero))
            return true;
    return false;
}

bool find_rescale(struct context *cx, struct expr *e, struct rescale *found)
{
    if (!is_op(e, OP_CONVERT) || (e->type != TYPE_I8 && e->type != TYPE_U8) ||
        e->args.at[0]->type != TYPE_I32)
        return false;
    struct interval bytes = scalar_range(e->type);
    e = e->args.at[0];
    struct interval limits = e->range;
    int64_t number;
    take_number(&e, OP_MIN, &number);
    take_number(&e, OP_MAX, &number);
    if (!interval_within(limits, bytes))
        return false;
    if (!find_upward_rescale(cx, e, found)) {
        int64_t zero = 0;
        take_number(&e, OP_ADD, &zero);
        if (llabs(zero) > UINT16_MAX || !find_bare_rescale(cx, e, found))
            return false;
        found->zero = zero;
    }
    found->limits = limits;
    return !may_wrap(found);
}

int64_t rescaled(const struct rescale *rescale, int64_t channel, int64_t x)
{
    struct factor factor = rescale->factors[channel];
    int64_t high = (x * factor.multiplier + (1 << 30)) >> 31;
    int64_t unit = (int64_t)1 << factor.shift;
    return (high + unit / 2 - (factor.shift && high < 0 && !rescale->rounds_upwards)) >> factor.shift;
}

struct expr *for_channel(struct context *cx, const struct rescale *rescale, const char *name,
                         enum scalar type, const union number *values)
{
    bool are_equal = true;
    void *data = arena_alloc(cx, (size_t)rescale->count, (size_t)scalar_bytes(type));
    for (int64_t i = 0; i < rescale->count; i++) {
        are_equal = are_equal && values[i].i == values[0].i;
        store_number(type, data, i, values[i]);
    }
    if (are_equal)
        return make_const(cx, type, values[0]);
    struct shape shape = {0};
    PUSH(cx, shape, rescale->count);
    return make_read(cx, as_literal(new_array(cx, name, type, shape), data), one_expr(cx, rescale->channel),
                     NULL);
}
