/* A strided transposed convolution, or the data gradient of a strided one, tests `(p - d * r + c) % s == 0`
 * and multiplies zero wherever that fails. Splitting p into its s phases leaves each a plain window over
 * the taps that can pass. Where some phases have fewer of those than others, each may get a launch. */
#include "passes/algorithms/algorithms.h"

#include "ir/linear.h"
#include "passes/rewrite/slices.h"
#include "passes/rewrite/split.h"

enum { LARGEST_STRIDE = 1024 };

/* `(position + dilation * tap + constant) % stride == 0`, with the dilation taken modulo the stride. */
struct phase_test {
    struct expr *test;
    struct var *position;
    struct var *tap; /* NULL if the window is one wide */
    int64_t stride;
    int64_t dilation;
    int64_t constant;
};

static bool read_phase_test(struct context *cx, const struct stmt *map, struct expr *e,
                            struct phase_test *found)
{
    if (!is_op(e, OP_EQ) || !is_value(e->args.at[1], 0) || !is_op(e->args.at[0], OP_MOD) ||
        e->args.at[0]->type != TYPE_I32)
        return false;
    const struct expr *stride = e->args.at[0]->args.at[1];
    if (stride->kind != EXPR_CONST || stride->value.i < 2 || stride->value.i > LARGEST_STRIDE)
        return false;
    struct linear sum = linear_of(cx, e->args.at[0]->args.at[0]);
    *found = (struct phase_test){e, .stride = stride->value.i,
                                 .constant = floor_mod(sum.constant, stride->value.i)};
    for (int i = 0; i < sum.count; i++) {
        struct var *axis = sum.at[i].atom->kind == EXPR_VAR ? sum.at[i].atom->var : NULL;
        if (!found->position && vars_has(map->axes, axis) && sum.at[i].scale == 1) {
            found->position = axis;
        } else if (!found->tap && vars_has(map->body.at[0]->folded, axis)) {
            found->tap = axis;
            found->dilation = floor_mod(sum.at[i].scale, found->stride);
        } else {
            return false;
        }
    }
    return found->position != NULL;
}

static struct expr *with_outcome(struct context *cx, struct expr *value, const struct expr *test,
                                 bool outcome)
{
    struct rewriter rewriter = new_simplifying_rewriter(cx);
    bind_expr(&rewriter, test, make_bool(cx, outcome));
    return rewrite_expr(&rewriter, value);
}

static bool find_phase_test(struct context *cx, const struct stmt *map, struct phase_test *found)
{
    struct exprs values = map->body.at[0]->values;
    struct exprs nodes = expr_nodes(cx, values);
    EACH (expr, e, nodes)
        if (read_phase_test(cx, map, e, found) && is_value(with_outcome(cx, values.at[0], e, false), 0))
            return true;
    return false;
}

/* The taps that pass are every `step`-th from a first one, which solves the test for the phase. */
static struct expr *first_tap(struct context *cx, const struct phase_test *t, struct expr *shifted_phase,
                              int64_t step)
{
    int64_t common = t->stride / step;
    int64_t factor = 0;
    while ((factor * (t->dilation / common) + 1) % step)
        factor++;
    struct expr *reduced = make_binary_int(cx, OP_DIV, shifted_phase, common);
    return simplify(cx, make_binary_int(cx, OP_MOD, make_binary_int(cx, OP_MUL, reduced, factor), step));
}

struct phases {
    struct var *phase;
    struct var *round; /* through the taps of the phase that has most; NULL if the window is one wide */
    struct expr *passes;
};

static struct phases split_at_test(struct context *cx, struct stmt *map, const struct phase_test *t)
{
    struct stmt *sum = map->body.at[0];
    sum->values = one_expr(cx, with_outcome(cx, sum->values.at[0], t->test, true));
    struct var *padded = pad_axis(cx, map, t->position, round_up(extent_of(t->position), t->stride));
    struct var *phase = split_axis(cx, map, padded, t->stride).inner;
    struct expr *shifted = make_binary_int(cx, OP_ADD, make_var(cx, phase), t->constant);
    int64_t common = gcd(t->stride, t->dilation);
    int64_t step = t->stride / common;
    struct expr *value = sum->values.at[0];
    struct expr *passes = make_binary_int(cx, OP_LT, make_binary_int(cx, OP_MOD, shifted, common), 1);
    struct var *round =
        t->tap ? new_axis(cx, t->tap->name, ceil_div(extent_of(t->tap), step), ROLE_SERIAL) : NULL;
    if (round) {
        struct expr *tap = make_binary(cx, OP_ADD, first_tap(cx, t, shifted, step),
                                       make_binary_int(cx, OP_MUL, make_var(cx, round), step));
        value = substitute(cx, value, t->tap, simplify(cx, tap));
        passes = make_binary(cx, OP_AND, passes, make_binary_int(cx, OP_LT, tap, extent_of(t->tap)));
        replace_axis(cx, sum, t->tap, (struct vars){&round, 1});
    }
    sum->values = one_expr(cx, simplify(cx, make_select(cx, passes, value, make_int(cx, value->type, 0))));
    return (struct phases){phase, round, simplify(cx, passes)};
}

/* A phase without a tap still has one round, which adds 0. */
static int64_t rounds_of(struct context *cx, struct phases split, int64_t phase)
{
    struct expr *passes = substitute(cx, split.passes, split.phase, make_index(cx, phase));
    int64_t rounds = extent_of(split.round);
    while (rounds > 1 && is_value(substitute(cx, passes, split.round, make_index(cx, rounds - 1)), 0))
        rounds--;
    return rounds;
}

/* A CPU skips the rounds that fail. A GPU would run them, and test each product. */
static bool needs_launches(const struct target *target, const struct stmt *map, struct phases split)
{
    enum { MOST_LAUNCHES = 4 };
    return !target->machine->branches_freely && split.round && !is_value(split.passes, 1) &&
           extent_of(split.phase) <= MOST_LAUNCHES && map->results.count == 1;
}

static struct stmt *one_phase(struct context *cx, const struct stmt *map, struct phases split, int64_t phase)
{
    struct rewriter copier = new_rewriter(cx);
    struct stmt *part = clone_stmt(&copier, map);
    struct var *axis = part->axes.at[vars_find(map->axes, split.phase)];
    struct var *round = part->body.at[0]->folded.at[vars_find(map->body.at[0]->folded, split.round)];
    struct var *shorter = new_axis(cx, round->name, rounds_of(cx, split, phase), ROLE_SERIAL);
    substitute_in(cx, part, axis, make_index(cx, phase));
    substitute_in(cx, part, round, make_var(cx, shorter));
    replace_axis(cx, part, axis, (struct vars){0});
    replace_axis(cx, part->body.at[0], round, (struct vars){&shorter, 1});
    return part;
}

struct stmts split_phases(struct context *cx, const struct target *target, struct stmt *map)
{
    struct product product;
    struct phase_test test;
    struct stmts parts = {0};
    while (map->axes.count < MAX_AXES / 4 && find_product(cx, map, &product) &&
           find_phase_test(cx, map, &test)) {
        struct phases split = split_at_test(cx, map, &test);
        if (!needs_launches(target, map, split))
            continue;
        for (int64_t phase = 0; phase < extent_of(split.phase); phase++)
            stmts_append(cx, &parts, split_phases(cx, target, one_phase(cx, map, split, phase)));
        return parts;
    }
    return one_stmt(cx, map);
}

void join_phases(struct context *cx, struct stmt *map, struct stmts phases, struct stmts *before)
{
    if (phases.count == 1)
        return;
    struct var *base = NULL;
    for (int i = 0; i < phases.count; i++) {
        bool is_last = i == phases.count - 1;
        struct var *result = is_last ? map->results.at[0] : copy_var(cx, map->results.at[0]);
        write_into(cx, phases.at[i], base, result, 0, 0);
        base = result;
        if (!is_last)
            PUSH(cx, *before, phases.at[i]);
    }
    *map = *phases.at[phases.count - 1];
}
