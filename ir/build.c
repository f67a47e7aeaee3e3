/* The builders of expressions. Each folds what it can decide from its arguments alone. */
#include "ir/expr.h"

#include <math.h>

static struct expr *constant(struct context *cx, enum scalar type, int lanes, union number value)
{
    if (is_float(type) && isnan(value.f))
        value.f = NAN;
    return intern_expr(cx, (struct expr){EXPR_CONST, .type = type, .lanes = lanes, .value = value});
}

struct expr *make_const(struct context *cx, enum scalar type, union number value)
{
    return constant(cx, type, 1, value);
}

struct expr *make_int(struct context *cx, enum scalar type, int64_t value)
{
    return make_const(cx, type, convert_number(type, TYPE_I64, (union number){.i = value}));
}

struct expr *make_float(struct context *cx, enum scalar type, double value)
{
    return make_const(cx, type, convert_number(type, TYPE_F64, (union number){.f = value}));
}

struct expr *make_index(struct context *cx, int64_t value)
{
    return make_int(cx, TYPE_I32, value);
}

struct expr *make_bool(struct context *cx, bool value)
{
    return make_int(cx, TYPE_BOOL, value);
}

/* Interns a node, unless its interval leaves it one value. */
static struct expr *finish(struct context *cx, struct expr pattern)
{
    struct expr *e = intern_expr(cx, pattern);
    return e->range.lo == e->range.hi ? constant(cx, e->type, e->lanes, (union number){.i = e->range.lo}) : e;
}

static struct expr *apply(struct context *cx, enum opcode op, enum scalar type, int lanes, struct exprs args)
{
    return finish(cx, (struct expr){EXPR_APPLY, op, type, lanes, .args = args});
}

struct expr *make_var(struct context *cx, struct var *var)
{
    return finish(cx, (struct expr){EXPR_VAR, .type = var->type, .lanes = var->lanes, .var = var});
}

struct exprs make_vars(struct context *cx, struct vars vars)
{
    struct exprs exprs = {0};
    EACH (var, var, vars)
        PUSH(cx, exprs, make_var(cx, var));
    return exprs;
}

struct expr *make_unary(struct context *cx, enum opcode op, struct expr *a)
{
    if (a->kind == EXPR_CONST)
        return constant(cx, a->type, a->lanes, evaluate_opcode(op, a->type, a->value, a->value));
    if (opcode_info(op)->notation == NOTATION_PREFIX && is_op(a, op))
        return a->args.at[0];
    if (op == OP_ABS && is_integer(a->type) && a->range.lo >= 0)
        return a;
    return apply(cx, op, a->type, a->lanes, (struct exprs){&a, 1});
}

/* 1 or 0 if the intervals decide an integer comparison, else -1. */
static int decide_comparison(enum opcode op, const struct expr *a, const struct expr *b)
{
    bool may_be_less = a != b && a->range.lo < b->range.hi;
    bool may_be_greater = a != b && a->range.hi > b->range.lo;
    bool may_be_equal = a->range.lo <= b->range.hi && b->range.lo <= a->range.hi;
    bool possible[] = {may_be_less, may_be_equal, may_be_greater};
    bool outcomes[2] = {false, false};
    for (int sign = -1; sign <= 1; sign++)
        if (possible[sign + 1])
            outcomes[evaluate_opcode(op, TYPE_I32, (union number){.i = sign}, (union number){.i = 0}).i] =
                true;
    return outcomes[0] && outcomes[1] ? -1 : outcomes[1];
}

static bool is_all_ones(const struct expr *e)
{
    return is_value(e, wrap_integer(e->type, UINT64_MAX));
}

/* The result of a commutative operation if `b` makes it trivial, or NULL. */
static struct expr *fold_either_side(struct context *cx, enum opcode op, struct expr *a, struct expr *b)
{
    bool integer = !is_float(a->type);
    switch (op) {
    case OP_ADD:
    case OP_XOR: return is_value(b, 0) ? a : NULL;
    case OP_MUL:
        if (is_value(b, -1))
            return make_unary(cx, OP_NEG, a);
        return is_value(b, 0) ? b : is_value(b, 1) ? a : NULL;
    case OP_AND: return is_value(b, 0) ? b : is_all_ones(b) || a == b ? a : NULL;
    case OP_OR: return is_all_ones(b) ? b : is_value(b, 0) || a == b ? a : NULL;
    case OP_MIN: return a == b || (integer && a->range.hi <= b->range.lo) ? a : NULL;
    case OP_MAX: return a == b || (integer && a->range.lo >= b->range.hi) ? a : NULL;
    default: return NULL;
    }
}

static struct expr *fold_binary(struct context *cx, enum opcode op, struct expr *a, struct expr *b)
{
    if ((op == OP_SUB || is_shift(op)) && is_value(b, 0))
        return a;
    if (op == OP_DIV && is_value(b, 1))
        return a;
    if (op == OP_MOD && a->range.lo >= 0 && a->range.hi < b->range.lo)
        return a;
    int decided = is_comparison(op) && !is_float(a->type) ? decide_comparison(op, a, b) : -1;
    if (decided >= 0)
        return constant(cx, TYPE_BOOL, a->lanes, (union number){.i = decided});
    struct expr *folded = fold_either_side(cx, op, a, b);
    return folded ? folded : fold_either_side(cx, op, b, a);
}

struct expr *make_binary(struct context *cx, enum opcode op, struct expr *a, struct expr *b)
{
    enum scalar type = is_comparison(op) ? TYPE_BOOL : a->type;
    op = is_float(a->type) ? op : dropping_nan(op);
    if (a->kind == EXPR_CONST && b->kind == EXPR_CONST)
        return constant(cx, type, a->lanes, evaluate_opcode(op, a->type, a->value, b->value));
    if (is_shift(op) && b->kind == EXPR_CONST)
        b = constant(cx, TYPE_I32, b->lanes, (union number){.i = b->value.i & (8 * scalar_bytes(type) - 1)});
    struct expr *folded = fold_binary(cx, op, a, b);
    return folded ? folded : apply(cx, op, type, a->lanes, (struct exprs){(struct expr *[]){a, b}, 2});
}

struct expr *make_binary_int(struct context *cx, enum opcode op, struct expr *a, int64_t b)
{
    return make_binary(cx, op, a, make_broadcast(cx, make_int(cx, a->type, b), a->lanes));
}

struct expr *make_clamp(struct context *cx, struct expr *e, struct expr *lo, struct expr *hi)
{
    return make_binary(cx, OP_MIN, make_binary(cx, OP_MAX, e, lo), hi);
}

struct expr *make_convert(struct context *cx, enum scalar type, struct expr *a)
{
    if (a->type == type)
        return a;
    if (a->kind == EXPR_CONST)
        return constant(cx, type, a->lanes, convert_number(type, a->type, a->value));
    if (type == TYPE_BOOL)
        return make_binary_int(cx, OP_NE, a, 0);
    /* A widening of an integer can be skipped. A narrowing stays, since it says how little need be stored. */
    if (is_op(a, OP_CONVERT) && is_integer(a->type) && is_integer(a->args.at[0]->type) &&
        interval_within(scalar_range(a->args.at[0]->type), scalar_range(a->type)))
        return make_convert(cx, type, a->args.at[0]);
    return apply(cx, OP_CONVERT, type, a->lanes, (struct exprs){&a, 1});
}

struct expr *make_select(struct context *cx, struct expr *condition, struct expr *yes, struct expr *no)
{
    if (condition->kind == EXPR_CONST || yes == no)
        return is_value(condition, 0) ? no : yes;
    return apply(cx, OP_SELECT, yes->type, yes->lanes,
                 (struct exprs){(struct expr *[]){condition, yes, no}, 3});
}

bool are_dot_factors(enum scalar a, enum scalar b)
{
    return b == TYPE_I8 ? a == TYPE_I8 || a == TYPE_U8 : a == TYPE_I16 && b == TYPE_I16;
}

struct expr *make_dot(struct context *cx, struct expr *a, struct expr *b)
{
    return intern_expr(cx,
                       (struct expr){EXPR_APPLY, OP_DOT, TYPE_I32, 1, .args = {(struct expr *[]){a, b}, 2}});
}

struct expr *without_dot(struct context *cx, struct expr *e)
{
    if (!is_op(e, OP_DOT))
        return e;
    struct expr *a = make_convert(cx, TYPE_I32, e->args.at[0]);
    return make_binary(cx, OP_MUL, a, make_convert(cx, TYPE_I32, e->args.at[1]));
}

struct expr *make_read(struct context *cx, struct var *array, struct exprs indices, struct expr *fallback)
{
    bool safe = true;
    bool fixed = array->kind == VAR_LITERAL;
    int64_t offset = 0;
    if (!fallback)
        fallback = make_int(cx, array->type, 0);
    for (int d = 0; d < indices.count; d++) {
        struct expr *index = indices.at[d];
        if (index->range.hi < 0 || index->range.lo >= array->shape.at[d])
            return fallback;
        safe = safe && index_in_range(index, array->shape.at[d]);
        fixed = fixed && index->kind == EXPR_CONST;
        offset = fixed ? offset * array->shape.at[d] + index->value.i : 0;
    }
    if (fixed)
        return make_const(cx, array->type, load_number(array->type, array->data, offset));
    struct exprs args = {indices.at, indices.count};
    if (!safe)
        PUSH(cx, args, fallback);
    return intern_expr(cx,
                       (struct expr){EXPR_READ, .type = array->type, .lanes = 1, .var = array, .args = args});
}

struct expr *make_scalar_read(struct context *cx, struct var *scalar)
{
    return make_read(cx, scalar, (struct exprs){0}, NULL);
}

struct expr *make_load_as(struct context *cx, enum scalar type, struct var *array, int lanes,
                          struct expr *offset, struct expr *guard, struct expr *fallback)
{
    if (guard && is_value(guard, 0))
        return fallback;
    struct exprs args = {(struct expr *[]){offset, guard, fallback}, guard && !is_value(guard, 1) ? 3 : 1};
    return intern_expr(cx,
                       (struct expr){EXPR_LOAD, .type = type, .lanes = lanes, .var = array, .args = args});
}

struct expr *make_load(struct context *cx, struct var *array, int lanes, struct expr *offset,
                       struct expr *guard, struct expr *fallback)
{
    return make_load_as(cx, array->type, array, lanes, offset, guard, fallback);
}

struct expr *make_word(struct context *cx, struct exprs parts)
{
    int bits = 32 / parts.count;
    uint64_t word = 0;
    for (int i = 0; i < parts.count; i++) {
        if (parts.at[i]->kind != EXPR_CONST)
            return apply(cx, OP_WORD, TYPE_I32, parts.at[0]->lanes, parts);
        word |= ((uint64_t)parts.at[i]->value.i & ((1U << bits) - 1)) << (i * bits);
    }
    return constant(cx, TYPE_I32, parts.at[0]->lanes, (union number){.i = wrap_integer(TYPE_I32, word)});
}

struct expr *make_dot_words(struct context *cx, enum dot_kind kind, struct expr *sum, struct expr *a,
                            struct expr *b)
{
    if (is_value(a, 0) || is_value(b, 0))
        return sum;
    return finish(cx, (struct expr){EXPR_APPLY,
                                    OP_DOT_WORDS,
                                    TYPE_I32,
                                    sum->lanes,
                                    {.i = kind},
                                    .args = {(struct expr *[]){sum, a, b}, 3}});
}

struct expr *make_bitcast(struct context *cx, enum scalar type, struct expr *a)
{
    if (is_op(a, OP_BITCAST))
        a = a->args.at[0];
    int lanes = a->lanes * scalar_bytes(a->type) / scalar_bytes(type);
    return a->type == type ? a : apply(cx, OP_BITCAST, type, lanes, (struct exprs){&a, 1});
}

struct expr *make_broadcast(struct context *cx, struct expr *a, int lanes)
{
    if (a->lanes > 1 || lanes == 1)
        return a;
    if (a->kind == EXPR_CONST)
        return constant(cx, a->type, lanes, a->value);
    return apply(cx, OP_BROADCAST, a->type, lanes, (struct exprs){&a, 1});
}

struct expr *make_concat(struct context *cx, struct exprs parts)
{
    struct expr *first = parts.at[0];
    int lanes = 0;
    bool alike = first->lanes == 1;
    EACH (expr, part, parts) {
        lanes += part->lanes;
        alike = alike && part == first;
    }
    if (alike || parts.count == 1)
        return make_broadcast(cx, first, lanes);
    return apply(cx, OP_CONCAT, first->type, lanes, parts);
}

struct expr *make_swizzle(struct context *cx, struct expr *a, int lanes, const int *sources)
{
    if (a->kind == EXPR_CONST)
        return constant(cx, a->type, lanes, a->value);
    if (a->lanes == 1 || is_op(a, OP_BROADCAST))
        return make_broadcast(cx, a->lanes == 1 ? a : a->args.at[0], lanes);
    bool nested = is_op(a, OP_SWIZZLE);
    struct expr *whole = nested ? a->args.at[0] : a;
    bool identity = lanes == whole->lanes;
    uint64_t packed = 0;
    for (int lane = 0; lane < lanes; lane++) {
        int source = nested ? swizzle_source(a, sources[lane]) : sources[lane];
        identity = identity && source == lane;
        packed |= (uint64_t)source << (4 * lane);
    }
    if (identity)
        return whole;
    if (lanes == 1 && is_op(whole, OP_CONCAT) && whole->args.count == whole->lanes)
        return whole->args.at[packed];
    return finish(
        cx,
        (struct expr){EXPR_APPLY, OP_SWIZZLE, a->type, lanes, {.i = (int64_t)packed}, .args = {&whole, 1}});
}

struct expr *make_lane(struct context *cx, struct expr *a, int lane)
{
    return make_swizzle(cx, a, 1, &lane);
}

static struct expr *reapply(struct context *cx, struct expr *e, struct expr **args)
{
    switch (e->op) {
    case OP_CONVERT: return make_convert(cx, e->type, args[0]);
    case OP_SELECT: return make_select(cx, args[0], args[1], args[2]);
    case OP_DOT: return make_dot(cx, args[0], args[1]);
    case OP_BITCAST: return make_bitcast(cx, e->type, args[0]);
    case OP_BROADCAST: return make_broadcast(cx, args[0], e->lanes);
    case OP_CONCAT: return make_concat(cx, (struct exprs){args, e->args.count});
    case OP_WORD: return make_word(cx, (struct exprs){args, e->args.count});
    case OP_DOT_WORDS: return make_dot_words(cx, (enum dot_kind)e->value.i, args[0], args[1], args[2]);
    case OP_SWIZZLE: {
        int sources[MAX_LANES];
        for (int lane = 0; lane < e->lanes; lane++)
            sources[lane] = swizzle_source(e, lane);
        return make_swizzle(cx, args[0], e->lanes, sources);
    }
    default:
        return e->args.count == 1 ? make_unary(cx, e->op, args[0]) : make_binary(cx, e->op, args[0], args[1]);
    }
}

struct expr *remake_expr(struct context *cx, struct expr *e, struct expr **args)
{
    bool guarded = e->args.count > 1;
    switch (e->kind) {
    case EXPR_CONST: return e;
    case EXPR_VAR: return make_var(cx, e->var);
    case EXPR_READ: {
        int rank = e->var->shape.count;
        return make_read(cx, e->var, (struct exprs){args, rank}, e->args.count > rank ? args[rank] : NULL);
    }
    case EXPR_LOAD:
        return make_load_as(cx, e->type, e->var, e->lanes, args[LOAD_OFFSET],
                            guarded ? args[LOAD_GUARD] : NULL, guarded ? args[LOAD_FALLBACK] : NULL);
    case EXPR_APPLY: return reapply(cx, e, args);
    }
    return e;
}
