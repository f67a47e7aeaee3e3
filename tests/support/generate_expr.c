/* Scalar expressions. Each random choice is a statement of its own, since C leaves the order of arguments
 * open and a seed must give the same program everywhere. */
#include "tests/support/generate.h"

#include <inttypes.h>
#include <math.h>

enum { INPUT_BOUND = 4 };

int64_t pick(struct generator *g, int64_t least, int64_t most)
{
    return random_between(&g->seed, least, most);
}

bool one_in(struct generator *g, int count)
{
    return pick(g, 1, count) == 1;
}

enum scalar pick_type(struct generator *g)
{
    if (one_in(g, 4))
        return one_in(g, 2) ? TYPE_I32 : TYPE_F32;
    return (enum scalar)pick(g, 0, SCALAR_COUNT - 1);
}

static enum scalar pick_integer_type(struct generator *g)
{
    return (enum scalar)pick(g, TYPE_I8, TYPE_I64);
}

void note_feature(struct generator *g, const char *feature)
{
    if (table_visit(&g->features, feature))
        tally_add(g->tally, feature);
}

const char *fresh_name(struct generator *g, const char *stem)
{
    return format(g->cx, "%s%d_%d", stem, g->number, g->names++);
}

struct value *add_to_scope(struct generator *g, struct value value)
{
    PUSH(g->cx, g->scope, arena_copy(g->cx, &value, 1, sizeof value));
    return g->scope.at[g->scope.count - 1];
}

struct values axes_in_scope(struct generator *g)
{
    struct values axes = {0};
    EACH (value, value, g->scope)
        if (value->extent)
            PUSH(g->cx, axes, value);
    return axes;
}

const char *shape_list(struct generator *g, struct shape shape)
{
    struct text list = {g->cx};
    for (int d = 0; d < shape.count; d++)
        append_listed(&list, format(g->cx, "%" PRId64, shape.at[d]));
    return text_string(&list);
}

int64_t exact_limit(enum scalar type)
{
    return type == TYPE_F16 ? 1 << 11 : 1 << 24;
}

struct value *new_input(struct generator *g, enum scalar type, struct shape shape)
{
    struct value input = {fresh_name(g, "x"), type, shape, UNBOUNDED};
    bool constant = one_in(g, 6);
    if (constant)
        note_feature(g, "const input");
    piece_add_param(g->piece, format(g->cx, "%s%s: %s", constant ? "const " : "", input.name,
                                     type_text(g->cx, type, shape)));
    return arena_copy(g->cx, &input, 1, sizeof input);
}

static const char *literal(struct generator *g, enum scalar type, int64_t limit)
{
    struct interval range = is_float(type) ? (struct interval){-limit, limit} : scalar_range(type);
    if (type == TYPE_BOOL)
        return one_in(g, 2) ? "true" : "false";
    int64_t value = pick(g, max64(range.lo, -9), min64(range.hi, 9));
    if (is_integer(type) && one_in(g, 4))
        value = one_in(g, 3) ? range.lo : range.hi / pick(g, 1, 3);
    return format(g->cx, "%s(%" PRId64 ")", scalar_name(type), value);
}

static const char *converted(struct generator *g, const char *e, enum scalar from, int64_t bound,
                             enum scalar to, int64_t limit)
{
    if (is_float(to) && is_float(from) && bound > limit)
        e = format(g->cx, "clamp(%s, -%" PRId64 ", %" PRId64 ")", e, min64(limit, exact_limit(from)),
                   min64(limit, exact_limit(from)));
    if (is_float(to) && is_integer(from))
        e = format(g->cx, "%s %% %" PRId64, e, min64(limit, 100) + 1);
    if (to == TYPE_BOOL && from != TYPE_BOOL && !one_in(g, 4))
        return format(g->cx, is_float(from) ? "(%s > 0)" : "(%s %% 3 == 1)", e);
    return from == to ? e : format(g->cx, "%s(%s)", scalar_name(to), e);
}

/* Clears `*safe` if the index may be out of range. */
static const char *generate_index(struct generator *g, int64_t extent, bool *safe)
{
    struct values axes = axes_in_scope(g);
    if (!axes.count)
        return format(g->cx, "%" PRId64, pick(g, 0, extent - 1));
    const struct value *a = axes.at[pick(g, 0, axes.count - 1)];
    const struct value *b = axes.at[pick(g, 0, axes.count - 1)];
    EACH (value, axis, axes)
        if (axis->extent == extent && !one_in(g, 4))
            a = axis;
    int64_t small = pick(g, 1, 4);
    switch (pick(g, 0, 11)) {
    case 0: return format(g->cx, "(%s * %" PRId64 " + %s) %% %" PRId64, a->name, small, b->name, extent);
    case 1: return format(g->cx, "min(%s / %" PRId64 ", %" PRId64 ")", a->name, small, extent - 1);
    case 2: return format(g->cx, "max(%" PRId64 " - %s, 0)", extent - 1, a->name);
    case 3: *safe = false; return format(g->cx, "%s - %" PRId64, a->name, small);
    case 4: *safe = false; return format(g->cx, "%s + %s - %" PRId64, a->name, b->name, small);
    case 5:
        note_feature(g, "index from data");
        *safe = false;
        return generate_expr(g, pick_integer_type(g), 0, 0);
    default: *safe = *safe && a->extent <= extent; return a->name;
    }
}

static const char *read_of(struct generator *g, const struct value *array)
{
    struct text indices = {g->cx};
    bool safe = true;
    for (int d = 0; d < array->shape.count; d++)
        append_listed(&indices, generate_index(g, array->shape.at[d], &safe));
    if (!array->shape.count)
        return array->name;
    if (safe)
        return format(g->cx, "%s[%s]", array->name, indices.bytes);
    note_feature(g, "padded read");
    return format(g->cx, "(%s[%s] ?? %s)", array->name, indices.bytes, literal(g, array->type, 1));
}

const char *generate_use(struct generator *g, const struct value *value, enum scalar type, int64_t limit)
{
    return converted(g, read_of(g, value), value->type, value->bound, type, limit);
}

/* A seeded float lies in -1..1, so it is scaled and rounded to a whole number. */
static const char *input_value(struct generator *g, const char *read, enum scalar from, enum scalar to,
                               int64_t limit)
{
    if (is_float(from))
        read = format(g->cx, "round(%s * %d)", read, INPUT_BOUND);
    return converted(g, read, from, INPUT_BOUND, to, limit);
}

const char *generate_spanning_read(struct generator *g, enum scalar type, int64_t limit)
{
    struct values axes = axes_in_scope(g);
    struct shape shape = {0};
    struct text indices = {g->cx};
    int first = axes.count && one_in(g, 4) ? (int)pick(g, 0, axes.count - 1) : 0;
    for (int i = 0; i < axes.count; i++) {
        const struct value *axis = axes.at[(first + i) % axes.count];
        PUSH(g->cx, shape, axis->extent);
        append_listed(&indices, axis->name);
    }
    const struct value *input = new_input(g, one_in(g, 4) ? pick_type(g) : type, shape);
    return input_value(g, axes.count ? format(g->cx, "%s[%s]", input->name, indices.bytes) : input->name,
                       input->type, type, limit);
}

const char *generate_place(struct generator *g, int64_t extent)
{
    struct values axes = axes_in_scope(g);
    if (extent <= 32 && one_in(g, 2))
        return generate_spanning_read(g, pick_integer_type(g), 0);
    const char *data = generate_spanning_read(g, TYPE_I32, 0);
    return format(g->cx, "(%s * 7919 + %s) %% %" PRId64 " - 1", data,
                  axes.count ? axes.at[axes.count - 1]->name : "0", extent + 2);
}

static const char *generate_leaf(struct generator *g, enum scalar type, int64_t limit)
{
    if (!g->in_def && one_in(g, 4)) {
        struct values axes = axes_in_scope(g);
        struct shape shape = {0};
        EACH (value, axis, axes)
            if (one_in(g, 2))
                PUSH(g->cx, shape, axis->extent);
        const struct value *input = new_input(g, type, shape);
        return input_value(g, read_of(g, input), type, type, limit);
    }
    if (!g->scope.count || one_in(g, 5))
        return literal(g, type, limit);
    return generate_use(g, g->scope.at[pick(g, 0, g->scope.count - 1)], type, limit);
}

/* `pattern` has a %s for each of two operands. */
static const char *binary(struct generator *g, const char *pattern, enum scalar type, int64_t limit,
                          int depth)
{
    const char *a = generate_expr(g, type, limit, depth);
    const char *b = generate_expr(g, type, limit, depth);
    return format(g->cx, pattern, a, b);
}

static const char *generate_bool(struct generator *g, int depth)
{
    static const char *const logical[] = {"(%s && %s)", "(%s || %s)", "(%s ^ %s)", "(%s & !%s)",
                                          "(%s | %s)",  "(%s == %s)", "(%s != %s)"};
    static const char *const orders[] = {"(%s < %s)",  "(%s <= %s)", "(%s > %s)",
                                         "(%s >= %s)", "(%s == %s)", "(%s != %s)"};
    enum scalar type = pick_type(g);
    return binary(g, type == TYPE_BOOL ? PICK_FROM(g, logical) : PICK_FROM(g, orders), type,
                  exact_limit(type), depth);
}

static const char *generate_integer(struct generator *g, enum scalar type, int depth)
{
    static const char *const patterns[] = {"(%s + %s)",  "(%s - %s)",   "(%s * %s)",   "(%s / %s)",
                                           "(%s %% %s)", "(%s & ~%s)",  "(%s | %s)",   "(%s ^ %s)",
                                           "(%s + -%s)", "min(%s, %s)", "max(%s, %s)", "(abs(%s) - %s)"};
    if (!one_in(g, 6))
        return binary(g, PICK_FROM(g, patterns), type, 0, depth);
    const char *value = generate_expr(g, type, 0, depth);
    const char *count = generate_expr(g, pick_integer_type(g), 0, depth);
    return format(g->cx, "(%s %s %s)", value, one_in(g, 2) ? "<<" : ">>", count);
}

static const char *generate_float(struct generator *g, enum scalar type, int64_t limit, int depth)
{
    static const char *const choices[] = {"min(%s, %s)", "max(%s, -%s)", "min(abs(%s), %s)"};
    static const char *const sums[] = {"(%s + %s)", "(%s - %s)", "floor(%s * 0.5 + %s)",
                                       "round(%s * 0.5 - %s)"};
    int64_t form = pick(g, 0, 3);
    if (form == 0)
        return binary(g, "(%s * %s)", type, (int64_t)sqrt((double)limit), depth);
    if (form == 1 || limit < 4)
        return binary(g, PICK_FROM(g, choices), type, limit, depth);
    return binary(g, PICK_FROM(g, sums), type, limit / 4, depth);
}

static const char *generate_call(struct generator *g, enum scalar type, int64_t limit, int depth)
{
    enum scalar taken = pick_type(g);
    struct values scope = g->scope;
    bool in_def = g->in_def;
    g->scope = (struct values){0};
    g->in_def = true;
    const struct value *param =
        add_to_scope(g, (struct value){fresh_name(g, "p"), taken, .bound = exact_limit(taken)});
    const char *body = generate_expr(g, type, limit, depth);
    g->scope = scope;
    g->in_def = in_def;
    const char *name = fresh_name(g, "f");
    text_line(&g->piece->items, 0, "def %s(%s: %s) { %s }", name, param->name, scalar_name(taken), body);
    note_feature(g, "def");
    return format(g->cx, "%s(%s)", name, generate_expr(g, taken, exact_limit(taken), depth));
}

const char *generate_expr(struct generator *g, enum scalar type, int64_t limit, int depth)
{
    if (depth-- == 0)
        return generate_leaf(g, type, limit);
    switch (pick(g, 0, 11)) {
    case 0: return generate_call(g, type, limit, depth);
    case 1: {
        const char *condition = generate_bool(g, depth);
        note_feature(g, "if");
        return format(g->cx, "(if %s %s)", condition, binary(g, "then %s else %s", type, limit, depth));
    }
    case 2:
    case 3: {
        enum scalar from = pick_type(g);
        return converted(g, generate_expr(g, from, exact_limit(from), depth), from, exact_limit(from), type,
                         limit);
    }
    default: break;
    }
    if (is_float(type))
        return generate_float(g, type, limit, depth);
    return type == TYPE_BOOL ? generate_bool(g, depth) : generate_integer(g, type, depth);
}
