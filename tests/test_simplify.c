/* The builders, the index simplifier and the intervals, held against plain evaluation of random trees. */
#include "tests/support/harness.h"

#include "ir/linear.h"
#include "ir/source.h"

#include <inttypes.h>
#include <string.h>

enum { ROUNDS = 12, TREES = 4000, POINTS = 24, AXES = 4, DEEPEST = 5 };

/* An expression as it was asked for, with the IR that the builders made of it. */
struct tree {
    enum expr_kind kind;
    enum opcode op;
    enum scalar type;
    int64_t number; /* a constant, or an axis's position */
    struct tree *args[3];
    struct expr *built;
};

struct trial {
    struct context cx;
    uint64_t seed;
    bool only_indices; /* sums, quotients and remainders with small constants, as real indices have */
    struct vars axes;
    int64_t point[AXES];
};

static int64_t pick(struct trial *t, int64_t least, int64_t most)
{
    return random_between(&t->seed, least, most);
}

/* ---- Plain evaluation, which shares nothing with the IR's own folding ---- */

static int64_t wrapped(enum scalar type, __int128 value)
{
    switch (type) {
    case TYPE_I8: return (int8_t)value;
    case TYPE_U8: return (uint8_t)value;
    case TYPE_I16: return (int16_t)value;
    case TYPE_I32: return (int32_t)value;
    case TYPE_U32: return (uint32_t)value;
    default: return (int64_t)value;
    }
}

static __int128 rounded_down(__int128 a, __int128 b)
{
    return !b ? 0 : a % b && (a < 0) != (b < 0) ? a / b - 1 : a / b;
}

static __int128 exact_result(enum opcode op, enum scalar type, const int64_t *args)
{
    __int128 a = args[0], b = args[1];
    __int128 power = (__int128)1 << (args[1] & (8 * scalar_bytes(type) - 1));
    switch (op) {
    case OP_NEG: return -a;
    case OP_ABS: return a < 0 ? -a : a;
    case OP_ADD: return a + b;
    case OP_SUB: return a - b;
    case OP_MUL: return a * b;
    case OP_DIV: return rounded_down(a, b);
    case OP_MOD: return b ? a - b * rounded_down(a, b) : 0;
    case OP_SHL: return a * power;
    case OP_SHR: return rounded_down(a, power);
    case OP_AND: return a & b;
    case OP_OR: return a | b;
    case OP_XOR: return a ^ b;
    case OP_MIN: return a < b ? a : b;
    case OP_MAX: return a > b ? a : b;
    case OP_LT: return a < b;
    case OP_LE: return a <= b;
    case OP_GT: return a > b;
    case OP_GE: return a >= b;
    case OP_EQ: return a == b;
    case OP_NE: return a != b;
    case OP_SELECT: return a ? b : args[2];
    case OP_CONVERT: return a;
    default: ck_abort_msg("no rule for '%s'", opcode_info(op)->spelling);
    }
    return 0;
}

static int64_t tree_value(const struct trial *t, const struct tree *tree)
{
    if (tree->kind != EXPR_APPLY)
        return tree->kind == EXPR_CONST ? tree->number : t->point[tree->number];
    int64_t args[3] = {0};
    for (int i = 0; i < 3 && tree->args[i]; i++)
        args[i] = tree_value(t, tree->args[i]);
    return wrapped(tree->type, exact_result(tree->op, tree->type, args));
}

/* On the way, it holds each node to its interval, and to its claim that it does not wrap. */
static int64_t expr_value(struct trial *t, struct expr *e)
{
    if (e->kind != EXPR_APPLY)
        return e->kind == EXPR_CONST ? e->value.i : t->point[vars_find(t->axes, e->var)];
    int64_t args[3] = {0};
    for (int i = 0; i < e->args.count; i++)
        args[i] = expr_value(t, e->args.at[i]);
    __int128 exact = exact_result(e->op, e->type, args);
    int64_t value = wrapped(e->type, exact);
    if (value < e->range.lo || value > e->range.hi || (value != exact && !e->wraps))
        ck_abort_msg("%s is %" PRId64 ", with the interval %" PRId64 "..%" PRId64, expr_text(&t->cx, e),
                     value, e->range.lo, e->range.hi);
    return value;
}

/* ---- Random trees ---- */

static struct tree *keep(struct trial *t, struct tree tree)
{
    return arena_copy(&t->cx, &tree, 1, sizeof tree);
}

static struct tree *constant(struct trial *t, enum scalar type)
{
    static const int64_t factors[] = {1, 2, 2, 3, 4, 4, 6, 8, 12, 16, 24, -1, -2, -3};
    int64_t value = factors[pick(t, 0, COUNT_OF(factors) - 1)];
    if (!t->only_indices && !pick(t, 0, 2)) {
        __int128 power = (__int128)1 << pick(t, 0, 8 * scalar_bytes(type) - 1);
        power *= pick(t, 0, 1) ? 1 : -1;
        value = (int64_t)(power + pick(t, -1, 1));
    }
    value = wrapped(type, value);
    return keep(
        t, (struct tree){EXPR_CONST, .type = type, .number = value, .built = make_int(&t->cx, type, value)});
}

static struct tree *applied(struct trial *t, enum opcode op, struct tree *a, struct tree *b)
{
    struct expr *built = b ? make_binary(&t->cx, op, a->built, b->built) : make_unary(&t->cx, op, a->built);
    return keep(t, (struct tree){EXPR_APPLY, op, is_comparison(op) ? TYPE_BOOL : a->type, 0, {a, b}, built});
}

static struct tree *converted(struct trial *t, enum scalar type, struct tree *a)
{
    return keep(t, (struct tree){EXPR_APPLY, OP_CONVERT, type, 0, {a}, make_convert(&t->cx, type, a->built)});
}

static struct tree *random_tree(struct trial *t, enum scalar type, int depth);

static struct tree *random_choice(struct trial *t, enum scalar type, int depth)
{
    struct tree *left = random_tree(t, type, depth);
    struct tree *right = random_tree(t, type, (int)pick(t, 0, depth));
    struct tree *test = applied(t, (enum opcode)pick(t, OP_LT, OP_NE), left, right);
    struct tree *no = random_tree(t, type, 0);
    return keep(t, (struct tree){EXPR_APPLY,
                                 OP_SELECT,
                                 type,
                                 0,
                                 {test, left, no},
                                 make_select(&t->cx, test->built, left->built, no->built)});
}

/* `a / n * m + a % n`, which is how a reshape takes a number apart and joins it again. */
static struct tree *rejoined(struct trial *t, struct tree *a)
{
    struct tree *n = constant(t, a->type);
    struct tree *m = pick(t, 0, 3) ? n : constant(t, a->type);
    return applied(t, OP_ADD, applied(t, OP_MUL, applied(t, OP_DIV, a, n), m), applied(t, OP_MOD, a, n));
}

static struct tree *random_tree(struct trial *t, enum scalar type, int depth)
{
    static const enum opcode ops[] = {OP_ADD, OP_ADD, OP_ADD, OP_SUB, OP_MUL, OP_MUL, OP_DIV,
                                      OP_DIV, OP_MOD, OP_MOD, OP_MIN, OP_MAX, OP_NEG, OP_ABS,
                                      OP_AND, OP_OR,  OP_XOR, OP_SHL, OP_SHR};
    enum { INDEX_OPS = 11 };
    if (depth-- == 0) {
        int axis = (int)pick(t, -1, AXES - 1);
        return axis < 0 ? constant(t, type)
                        : converted(t, type,
                                    keep(t, (struct tree){EXPR_VAR, .type = TYPE_I32, .number = axis,
                                                          .built = make_var(&t->cx, t->axes.at[axis])}));
    }
    int64_t form = pick(t, 0, 15);
    if (form == 0)
        return random_choice(t, type, depth);
    if (form == 1 && !t->only_indices)
        return converted(t, type, random_tree(t, (enum scalar)pick(t, TYPE_I8, TYPE_I64), depth));
    struct tree *a = random_tree(t, type, depth);
    if (form == 2)
        return rejoined(t, a);
    enum opcode op = ops[pick(t, 0, (t->only_indices ? INDEX_OPS : COUNT_OF(ops)) - 1)];
    if (opcode_info(op)->operands == 1)
        return applied(t, op, a, NULL);
    bool scales = (op == OP_MUL || op == OP_DIV || op == OP_MOD) && (t->only_indices || pick(t, 0, 2));
    return applied(t, op, a, scales ? constant(t, type) : random_tree(t, type, (int)pick(t, 0, depth)));
}

static void choose_axes(struct trial *t)
{
    static const int64_t extents[] = {1, 2, 2, 3, 4, 4, 7, 8, 16, 100, 65536, 1 << 30, INT32_MAX};
    enum { SMALL_EXTENTS = 10 };
    t->axes = (struct vars){0};
    for (int i = 0; i < AXES; i++) {
        int64_t extent = extents[pick(t, 0, (t->only_indices ? SMALL_EXTENTS : COUNT_OF(extents)) - 1)];
        PUSH(&t->cx, t->axes,
             new_axis(&t->cx, format(&t->cx, "i%d_of_%" PRId64, i, extent), extent, ROLE_SERIAL));
    }
}

/* Often a corner, where the extremes are. */
static void choose_point(struct trial *t)
{
    for (int i = 0; i < AXES; i++) {
        int64_t last = extent_of(t->axes.at[i]) - 1;
        t->point[i] = pick(t, 0, 1) ? pick(t, 0, last) : pick(t, 0, 1) * last;
    }
}

/* Check records each assertion that it passes, which is too slow for a million of them. */
static void expect_equal(struct trial *t, int64_t got, int64_t wanted, struct expr *made, struct expr *from)
{
    if (got != wanted)
        ck_abort_msg("%s gives %" PRId64 ", not %" PRId64 "; it was made from %s", expr_text(&t->cx, made),
                     got, wanted, expr_text(&t->cx, from));
}

START_TEST(simplifying_changes_no_value)
{
    struct trial t = {.seed = (uint64_t)_i << 32, .only_indices = _i % 2};
    int changed = 0;
    for (int n = 0; n < TREES; n++) {
        choose_axes(&t);
        enum scalar type = t.only_indices || n % 2 ? TYPE_I32 : (enum scalar)pick(&t, TYPE_I8, TYPE_I64);
        const struct tree *tree = random_tree(&t, type, 1 + n % DEEPEST);
        struct expr *simple = simplify(&t.cx, tree->built);
        changed += simple != tree->built;
        ck_assert(interval_within(simple->range, tree->built->range));
        for (int p = 0; p < POINTS; p++) {
            choose_point(&t);
            int64_t wanted = tree_value(&t, tree);
            expect_equal(&t, expr_value(&t, tree->built), wanted, tree->built, tree->built);
            expect_equal(&t, expr_value(&t, simple), wanted, simple, tree->built);
        }
    }
    ck_assert_int_gt(changed, TREES / 20);
    context_release(&t.cx);
}
END_TEST

static void check_sum(struct trial *t, struct expr *e)
{
    int64_t constant, stride;
    struct expr *rest = split_constant(&t->cx, e, &constant);
    int64_t value = expr_value(t, e);
    expect_equal(t, wrapped(TYPE_I32, expr_value(t, rest) + constant), value, rest, e);
    if (t->point[0] && stride_along(&t->cx, e, t->axes.at[0], &stride)) {
        t->point[0]--;
        expect_equal(t, value - expr_value(t, e), stride, e, e);
    }
}

static void check_offset(struct trial *t, struct shape shape, struct exprs indices)
{
    bool inside = true;
    int64_t offset = 0;
    for (int d = 0; d < shape.count; d++) {
        int64_t index = expr_value(t, indices.at[d]);
        inside = inside && index >= 0 && index < shape.at[d];
        offset = offset * shape.at[d] + index;
    }
    struct expr *test = in_bounds(&t->cx, shape, indices);
    expect_equal(t, expr_value(t, test), inside, test, indices.at[0]);
    if (!inside)
        return;
    struct expr *flat = flat_offset(&t->cx, shape, indices);
    struct exprs back = unflatten(&t->cx, shape, flat);
    expect_equal(t, expr_value(t, flat), offset, flat, indices.at[0]);
    for (int d = 0; d < shape.count; d++)
        expect_equal(t, expr_value(t, back.at[d]), expr_value(t, indices.at[d]), back.at[d], flat);
}

START_TEST(offsets_strides_and_bounds_are_exact)
{
    struct trial t = {.seed = (uint64_t)_i << 32, .only_indices = _i % 2};
    for (int n = 0; n < TREES; n++) {
        struct shape shape = {0};
        struct exprs indices = {0};
        choose_axes(&t);
        for (int d = 0; d <= n % 3; d++) {
            PUSH(&t.cx, shape, pick(&t, 1, 24));
            PUSH(&t.cx, indices, simplify(&t.cx, random_tree(&t, TYPE_I32, (int)pick(&t, 0, 3))->built));
        }
        for (int p = 0; p < POINTS / 4; p++) {
            choose_point(&t);
            check_offset(&t, shape, indices);
            check_sum(&t, indices.at[0]);
        }
    }
    context_release(&t.cx);
}
END_TEST

/* Being right is not enough: a division that stays is paid for in a loop. */
static const struct {
    const char *given;
    const char *simplified;
} rules[] = {
    {"(a * 8 + b) / 8", "a"},
    {"(a * 8 + b) % 8", "b"},
    {"a / 4 * 4 + a % 4", "a"},
    {"(a * 8 + b) / 16", "a / 2"},
    {"(a * 16 + c) / 8", "a * 2 + c / 8"},
    {"c / 2 / 5", "c / 10"},
    {"c % 12 % 4", "c % 4"},
    {"min(a + b, a + 8)", "a + b"},
    {"a + 3 - (b + a)", "-b + 3"},
    {"a + b - 1 >= 0", "a + b >= 1"},
};

START_TEST(known_forms_come_out_plain)
{
    struct context cx = {0};
    const char *text =
        format(&cx, "fn f() -> (y) { let y = map(a < 50, b < 8, c < 99) { %s }; }", rules[_i].given);
    struct program *program = read_program(&cx, &(struct source){"rule.seg", text, strlen(text)});
    ck_assert_str_eq(expr_text(&cx, simplify(&cx, program->body.at[0]->values.at[0])), rules[_i].simplified);
    context_release(&cx);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, simplifying_changes_no_value, 0, ROUNDS);
    tcase_add_loop_test(tests, offsets_strides_and_bounds_are_exact, 0, ROUNDS / 2);
    tcase_add_loop_test(tests, known_forms_come_out_plain, 0, COUNT_OF(rules));
}
