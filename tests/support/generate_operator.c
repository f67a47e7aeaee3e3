/* Operators: the built-in ones, and `op`s that are associative on every value that a program gives them. */
#include "tests/support/generate.h"

#include <inttypes.h>

enum { LONGEST_LOOPING_FOLD = 500 };

/* `definition` has the operands a and b, or (a, i) and (b, j). */
static void define(struct generator *g, struct operator_choice *op, const char *definition,
                   const char *feature)
{
    const char *first = scalar_name(op->types[0]);
    const char *second = scalar_name(op->types[1]);
    op->name = fresh_name(g, "op");
    if (op->parts == 1)
        text_line(&g->piece->items, 0, "op %s(a: %s; b: %s) neutral %s", op->name, first, first, definition);
    else
        text_line(&g->piece->items, 0, "op %s(a: %s, i: %s; b: %s, j: %s) neutral %s", op->name, first,
                  second, first, second, definition);
    note_feature(g, feature);
}

static const char *least_of(struct generator *g, enum scalar type)
{
    return is_float(type) ? "-inf" : format(g->cx, "%" PRId64, scalar_range(type).lo);
}

static void limit_to_sums(struct operator_choice *op, int part, int64_t length)
{
    op->limits[part] = max64(1, exact_limit(op->types[part]) / length);
    op->bounds[part] = exact_limit(op->types[part]);
}

static bool sums_exactly(enum scalar type, int64_t length)
{
    return type != TYPE_BOOL && (!is_float(type) || length <= exact_limit(type));
}

static void choose_builtin(struct generator *g, struct operator_choice *op, int64_t length)
{
    static const char *const on_bits[] = {"and", "or", "xor", "xor"};
    enum scalar type = op->types[0];
    int64_t form = pick(g, 0, 7);
    if (one_in(g, 5)) {
        op->types[op->parts++] = type;
        note_feature(g, "built-in operator on a tuple");
    }
    op->name = one_in(g, 2) ? "min" : "max";
    if (type == TYPE_BOOL || (is_integer(type) && form == 0)) {
        op->name = PICK_FROM(g, on_bits);
    } else if (form == 1) {
        op->name = "mul";
        op->limits[0] = op->limits[1] = 1;
        op->wants_odd = true;
    } else if (form > 3 && sums_exactly(type, length)) {
        op->name = "add";
        for (int part = 0; part < op->parts; part++)
            limit_to_sums(op, part, length);
    }
    note_feature(g, format(g->cx, "operator %s", op->name));
}

static void choose_single(struct generator *g, struct operator_choice *op, int64_t length)
{
    enum scalar type = op->types[0];
    if (type == TYPE_BOOL)
        define(g, op, "false commutative { a != b }", "op of one value");
    else if (is_float(type))
        define(g, op, "0 commutative { if abs(a) > abs(b) || abs(a) == abs(b) && a > b then a else b }",
               "op of one value");
    else if (length <= LONGEST_LOOPING_FOLD && one_in(g, 2))
        define(g, op, "0 commutative { reduce(; k < 2) with add { if k == 0 then a else b } }",
               "op that holds a reduce");
    else
        define(g, op, "0 commutative { a + b + 2 * a * b }", "op of one value");
}

static void choose_pair(struct generator *g, struct operator_choice *op, int64_t length)
{
    enum scalar second = pick_type(g);
    op->parts = 2;
    if (op->types[0] == TYPE_BOOL)
        op->types[0] = TYPE_U8;
    const char *least = least_of(g, op->types[0]);
    if (sums_exactly(second, length) && one_in(g, 2)) {
        op->types[1] = second;
        limit_to_sums(op, 1, length);
        define(g, op, format(g->cx, "(%s, 0) commutative { (max(a, b), i + j) }", least),
               "op of independent parts");
        return;
    }
    op->types[1] = TYPE_I32;
    define(g, op,
           format(g->cx,
                  "(%s, 2147483647) commutative { if a > b || a == b && i < j then (a, i) else (b, j) }",
                  least),
           "op of parts that change together");
}

static void choose_ordered(struct generator *g, struct operator_choice *op)
{
    enum scalar type = op->types[0];
    if (is_integer(type) && !one_in(g, 3)) {
        op->types[op->parts++] = type;
        op->wants_odd = true;
        define(g, op, "(1, 0) { (a * b, i * b + j) }", "op that does not commute");
    } else if (type == TYPE_BOOL) {
        op->types[op->parts++] = TYPE_I16;
        define(g, op, "(false, 0) { (a | b, if b then j else i + j) }", "op that does not commute");
    } else {
        define(g, op, one_in(g, 2) ? "0 { if b != 0 then b else a }" : "0 { if a != 0 then a else b }",
               "op that does not commute");
    }
}

struct operator_choice generate_operator(struct generator *g, int64_t length, bool must_commute)
{
    enum scalar type = pick_type(g);
    struct operator_choice op = {
        .parts = 1, {type}, {exact_limit(type), exact_limit(type)}, {UNBOUNDED, UNBOUNDED}};
    int64_t form = pick(g, must_commute ? 2 : 0, 9);
    if (form < 2)
        choose_ordered(g, &op);
    else if (form < 4)
        choose_pair(g, &op, length);
    else if (form < 5)
        choose_single(g, &op, length);
    else
        choose_builtin(g, &op, length);
    return op;
}
