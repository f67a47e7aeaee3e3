/* Takes bounds tests out of inner loops. Tests that compare one index sum with constants cut its range
 * into stretches, and within each they are all decided. As soon as that sum is known, the code branches
 * once to a copy for each stretch, in which padding has folded away.
 * Not on a GPU, where the items that run together would take turns through the copies.
 * Runs before `vectorise`, so that a test that differs between lanes becomes a constant mask. */
#include "passes/passes.h"

#include "ir/linear.h"

enum { MOST_ENUMERATED = 4096 }; /* values of a sum */

/* A comparison of `position + lane_stride * lane` with a constant. */
struct test {
    struct expr *comparison;
    struct expr *position;
    struct var *lane;
    int64_t lane_stride;
};

struct tests {
    LIST_OF(struct test);
};

struct stretch {
    int64_t first;
    int64_t last;
    int64_t values; /* how many the position takes in it */
};

struct stretches {
    LIST_OF(struct stretch);
};

struct splitter {
    struct context *cx;
    struct table *known;    /* indices that have their value here */
    struct exprs abandoned; /* positions whose tests stay as they are */
    int64_t budget;
};

static bool read_test(struct context *cx, struct expr *e, struct test *test)
{
    if ((!is_op(e, OP_GE) && !is_op(e, OP_LT)) || e->args.at[0]->type != TYPE_I32 ||
        e->args.at[1]->kind != EXPR_CONST || !is_index_math(e))
        return false;
    *test = (struct test){e, e->args.at[0], lane_axis_of(e)};
    if (!test->lane)
        return true;
    if (!stride_along(cx, test->position, test->lane, &test->lane_stride))
        return false;
    test->position = substitute(cx, test->position, test->lane, make_index(cx, 0));
    return test->position->kind != EXPR_CONST && !test->position->wraps;
}

static bool is_ready(const struct splitter *s, const struct expr *position)
{
    EACH (expr, abandoned, s->abandoned)
        if (abandoned == position)
            return false;
    EACH (var, var, position->uses)
        if (!table_number(s->known, var))
            return false;
    return true;
}

/* The tests in `step` on `position`; with none given, on the first position that is ready. */
static void find_tests(const struct splitter *s, struct steps steps, struct expr **position,
                       struct tests *tests)
{
    struct exprs nodes = step_nodes(s->cx, steps);
    EACH (expr, e, nodes) {
        struct test test;
        if (!read_test(s->cx, e, &test) ||
            (*position ? test.position != *position : !is_ready(s, test.position)))
            continue;
        *position = test.position;
        PUSH(s->cx, *tests, test);
    }
}

/* The values from which some test, in some lane, has another outcome. The last is past the range. */
static struct shape thresholds_of(struct context *cx, struct tests tests)
{
    struct shape thresholds = {0};
    for (int i = 0; i < tests.count; i++)
        for (int64_t lane = 0; lane < (tests.at[i].lane ? extent_of(tests.at[i].lane) : 1); lane++)
            PUSH(cx, thresholds,
                 tests.at[i].comparison->args.at[1]->value.i - lane * tests.at[i].lane_stride);
    PUSH(cx, thresholds, tests.at[0].position->range.hi + 1);
    sort_numbers(thresholds);
    return thresholds;
}

static int64_t evaluate(const struct expr *e, struct vars vars, const int64_t *values)
{
    if (e->kind != EXPR_APPLY)
        return e->kind == EXPR_CONST ? e->value.i : values[vars_find(vars, e->var)];
    union number a = {evaluate(e->args.at[0], vars, values)};
    union number b = {e->args.count > 1 ? evaluate(e->args.at[1], vars, values) : 0};
    return evaluate_opcode(e->op, TYPE_I32, a, b).i;
}

static bool is_enumerable(struct context *cx, struct expr *position)
{
    enum { MOST_NODES = 24 };
    struct exprs nodes = expr_nodes(cx, (struct exprs){&position, 1});
    EACH (expr, e, nodes)
        if (e->type != TYPE_I32)
            return false;
    return nodes.count <= MOST_NODES && position->depth <= MOST_NODES / 2 &&
           point_count(position->uses) <= MOST_ENUMERATED;
}

/* Tiles start at few of the positions in the interval, so many stretches are never reached. */
static void count_values(struct context *cx, struct expr *position, struct stretches stretches)
{
    struct vars vars = position->uses;
    int64_t *values = NEW_ARRAY(cx, int64_t, vars.count);
    for (int i = 0; i < stretches.count; i++)
        stretches.at[i].values = 0;
    for (int64_t point = 0; point < point_count(vars); point++) {
        int64_t rest = point;
        for (int v = 0; v < vars.count; rest /= extent_of(vars.at[v++]))
            values[v] = rest % extent_of(vars.at[v]);
        int64_t value = evaluate(position, vars, values);
        for (int i = 0; i < stretches.count; i++)
            stretches.at[i].values += value >= stretches.at[i].first && value <= stretches.at[i].last;
    }
}

/* How many values in the interval the position can take, going by the common factor of its terms. */
static int64_t multiples_within(struct context *cx, struct expr *position, int64_t first, int64_t last)
{
    struct linear sum = linear_of(cx, position);
    int64_t factor = 0;
    for (int i = 0; i < sum.count; i++)
        factor = gcd(factor, sum.at[i].scale);
    factor = max64(1, factor);
    return floor_div(last - sum.constant, factor) - floor_div(first - 1 - sum.constant, factor);
}

static struct stretches stretches_of(struct context *cx, struct tests tests)
{
    struct expr *position = tests.at[0].position;
    struct shape thresholds = thresholds_of(cx, tests);
    struct stretches all = {0};
    int64_t first = position->range.lo;
    for (int i = 0; i < thresholds.count && first <= position->range.hi; i++)
        if (thresholds.at[i] > first) {
            int64_t last = thresholds.at[i] - 1;
            PUSH(cx, all, (struct stretch){first, last, multiples_within(cx, position, first, last)});
            first = thresholds.at[i];
        }
    if (is_enumerable(cx, position))
        count_values(cx, position, all);
    struct stretches reached = {0};
    for (int i = 0; i < all.count; i++)
        if (all.at[i].values)
            PUSH(cx, reached, all.at[i]);
    return reached;
}

static struct steps specialise(struct context *cx, struct steps steps, struct tests tests,
                               struct stretch stretch)
{
    struct rewriter rewriter = new_rewriter(cx);
    for (int i = 0; i < tests.count; i++) {
        const struct test *test = &tests.at[i];
        struct linear sum = {.constant = stretch.first};
        if (test->lane)
            linear_add(cx, &sum, make_var(cx, test->lane), test->lane_stride);
        struct expr *decided =
            make_binary(cx, test->comparison->op, linear_expr(cx, sum), test->comparison->args.at[1]);
        bind_expr(&rewriter, test->comparison, simplify(cx, decided));
    }
    return rewrite_steps(&rewriter, steps);
}

static struct steps split_block(struct splitter s, struct steps steps);

static struct steps copy_for_each(struct splitter s, struct steps steps, struct tests tests,
                                  struct stretches stretches)
{
    struct steps chain = {0};
    s.budget /= stretches.count;
    for (int i = stretches.count - 1; i >= 0; i--) {
        struct steps copy = split_block(s, specialise(s.cx, steps, tests, stretches.at[i]));
        struct expr *within = make_binary_int(s.cx, OP_LE, tests.at[0].position, stretches.at[i].last);
        chain = i == stretches.count - 1 ? copy : one_step(s.cx, if_step(s.cx, within, copy, chain));
    }
    return chain;
}

/* When a copy for each stretch is too much code, only the busiest gets one. */
static struct steps copy_for_interior(struct splitter s, struct steps steps, struct tests tests,
                                      struct stretches stretches)
{
    struct context *cx = s.cx;
    struct expr *position = tests.at[0].position;
    struct stretch interior = stretches.at[0];
    for (int i = 1; i < stretches.count; i++)
        if (stretches.at[i].values > interior.values)
            interior = stretches.at[i];
    struct expr *within = make_binary(cx, OP_AND, make_binary_int(cx, OP_GT, position, interior.first - 1),
                                      make_binary_int(cx, OP_LE, position, interior.last));
    struct splitter border = s;
    border.budget = 0;
    s.budget /= 2;
    return one_step(cx, if_step(cx, within, split_block(s, specialise(cx, steps, tests, interior)),
                                split_block(border, steps)));
}

static bool declares(struct steps steps)
{
    EACH (step, step, steps)
        if (step->kind == STEP_DECLARE)
            return true;
    return false;
}

/* Branches on `position` around the first of `steps` and as many more as need it. Returns how many. */
static int branch_on(struct splitter s, struct steps steps, struct expr *position, struct steps *out)
{
    struct tests tests = {0};
    int end = 0;
    for (int i = 0; i < steps.count; i++) {
        int found = tests.count;
        find_tests(&s, steps_slice(steps, i, i + 1), &position, &tests);
        end = tests.count > found ? i + 1 : end;
    }
    /* What is declared inside a branch cannot be used after it. */
    steps = declares(steps_slice(steps, 0, end)) ? steps : steps_slice(steps, 0, end);
    struct stretches stretches = stretches_of(s.cx, tests);
    int64_t nodes = step_nodes(s.cx, steps).count;
    if (stretches.count == 1 || nodes * stretches.count <= s.budget) {
        steps_append(s.cx, out, copy_for_each(s, steps, tests, stretches));
    } else if (2 * nodes <= s.budget && position->range.lo > INT32_MIN) {
        steps_append(s.cx, out, copy_for_interior(s, steps, tests, stretches));
    } else {
        s.abandoned.capacity = 0;
        PUSH(s.cx, s.abandoned, position);
        steps_append(s.cx, out, split_block(s, steps));
    }
    return steps.count;
}

static struct steps split_block(struct splitter s, struct steps steps)
{
    struct steps out = {0};
    struct vars declared = {0};
    int last_shared = steps.count;
    while (last_shared && !most_items(s.cx, steps_slice(steps, last_shared - 1, last_shared)))
        last_shared--;
    for (int i = 0; i < steps.count;) {
        struct expr *position = NULL;
        struct tests tests = {0};
        /* A branch around shared loops would put their barriers under a condition. */
        if (s.budget && i >= last_shared)
            find_tests(&s, steps_slice(steps, i, i + 1), &position, &tests);
        if (position) {
            i += branch_on(s, steps_slice(steps, i, steps.count), position, &out);
            continue;
        }
        struct step *step = arena_copy(s.cx, steps.at[i++], 1, sizeof *step);
        if (step->kind == STEP_LOOP || step->kind == STEP_DECLARE)
            table_add(s.known, step->var, 1);
        step->body = split_block(s, step->body);
        step->otherwise = split_block(s, step->otherwise);
        if (step->kind == STEP_LOOP)
            table_add(s.known, step->var, -1);
        if (step->kind == STEP_DECLARE)
            PUSH(s.cx, declared, step->var);
        PUSH(s.cx, out, step);
    }
    EACH (var, var, declared)
        table_add(s.known, var, -1);
    return out;
}

void pass_split_borders(struct compilation *c, struct kernel *kernel)
{
    if (!c->options.target.machine->branches_freely)
        return;
    struct table known = {c->cx};
    table_add(&known, kernel->group_id, 1);
    struct rewriter tidier = new_rewriter(c->cx);
    struct splitter splitter = {c->cx, &known, .budget = c->options.target.machine->most_border_nodes};
    kernel->body = rewrite_steps(&tidier, split_block(splitter, kernel->body));
}
