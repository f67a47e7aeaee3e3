#include "passes/rewrite/transpose_stores.h"

#include "ir/linear.h"

/* The stores of a vector's first lanes, in order. */
struct column {
    struct steps stores;
    struct expr *vector;
    int64_t places[MAX_LANES]; /* past the base that its neighbours share */
    bool is_stored;
};

struct columns {
    LIST_OF(struct column *);
};

static struct expr *base_of(struct context *cx, const struct step *store)
{
    int64_t place;
    return split_constant(cx, store->args.at[STORE_OFFSET], &place);
}

static bool stores_lane(const struct step *step, int lane)
{
    if (step->kind != STEP_STORE)
        return false;
    struct expr *const *args = step->args.at;
    return is_op(args[STORE_VALUE], OP_SWIZZLE) && args[STORE_VALUE]->lanes == 1 &&
           swizzle_source(args[STORE_VALUE], 0) == lane &&
           args[STORE_VALUE]->args.at[0]->lanes % TRANSPOSED_WORDS == 0 &&
           scalar_bytes(step->var->type) == 4 && is_index_math(args[STORE_OFFSET]) &&
           is_index_math(args[STORE_GUARD]) && !expr_uses(args[STORE_VALUE], step->var);
}

static bool are_alike(struct context *cx, const struct step *a, const struct step *b)
{
    return a->var == b->var && a->args.at[STORE_GUARD] == b->args.at[STORE_GUARD] &&
           base_of(cx, a) == base_of(cx, b);
}

/* The column that opens `steps`, if its stores are like `first`; else NULL. */
static struct column *read_column(struct context *cx, struct steps steps, const struct step *first)
{
    if (!steps.count || !stores_lane(steps.at[0], 0) || !are_alike(cx, steps.at[0], first))
        return NULL;
    struct column *column = NEW(cx, struct column);
    column->vector = steps.at[0]->args.at[STORE_VALUE]->args.at[0];
    for (int lane = 0; lane < steps.count && stores_lane(steps.at[lane], lane); lane++) {
        struct step *store = steps.at[lane];
        if (store->args.at[STORE_VALUE]->args.at[0] != column->vector || !are_alike(cx, store, first))
            break;
        column->places[lane] = constant_term(cx, store->args.at[STORE_OFFSET]);
        PUSH(cx, column->stores, store);
    }
    return column;
}

/* The column that lies one element after `column`, or NULL. */
static struct column *neighbour_of(struct columns all, const struct column *column)
{
    EACH (column, other, all) {
        bool lies_there = !other->is_stored && other->stores.count == column->stores.count &&
                          other->vector->lanes == column->vector->lanes;
        for (int lane = 0; lies_there && lane < column->stores.count; lane++)
            lies_there = other->places[lane] == column->places[lane] + 1;
        if (lies_there)
            return other;
    }
    return NULL;
}

/* In each 128 bits, runs of `run` lanes from `a` and `b` in turn, out of the lower or upper half of each. */
static struct expr *interleave(struct context *cx, struct expr *a, struct expr *b, int run, bool is_upper)
{
    int sources[MAX_LANES];
    struct exprs takes_a = {0};
    for (int lane = 0; lane < a->lanes; lane++) {
        int within = lane % TRANSPOSED_WORDS;
        sources[lane] = lane - within + 2 * is_upper + (run == 1 ? within / 2 : within % 2);
        PUSH(cx, takes_a, make_bool(cx, within / run % 2 == 0));
    }
    return make_select(cx, make_concat(cx, takes_a), make_swizzle(cx, a, a->lanes, sources),
                       make_swizzle(cx, b, a->lanes, sources));
}

/* Of four columns that lie side by side. */
static void store_rows(struct context *cx, struct column *const *columns, struct steps *out)
{
    for (int lane = 0; lane < columns[0]->stores.count; lane++) {
        int within = lane % TRANSPOSED_WORDS;
        struct expr *left = interleave(cx, columns[0]->vector, columns[1]->vector, 1, within / 2);
        struct expr *right = interleave(cx, columns[2]->vector, columns[3]->vector, 1, within / 2);
        struct expr *rows = interleave(cx, left, right, 2, within % 2);
        int first = lane - within;
        struct expr *row =
            make_swizzle(cx, rows, TRANSPOSED_WORDS, (int[]){first, first + 1, first + 2, first + 3});
        const struct step *store = columns[0]->stores.at[lane];
        PUSH(cx, *out,
             store_step(cx, store->var, store->args.at[STORE_OFFSET], row, store->args.at[STORE_GUARD]));
    }
}

/* Stores `first` and those that follow it in memory. The last four overlap the ones before. */
static void store_from(struct context *cx, struct columns all, struct column *first, struct steps *out)
{
    struct columns run = {0};
    for (struct column *next = first; next; next = neighbour_of(all, next)) {
        next->is_stored = true;
        PUSH(cx, run, next);
    }
    for (int at = 0; at < run.count; at++)
        if (run.count < TRANSPOSED_WORDS)
            steps_append(cx, out, run.at[at]->stores);
        else if (at % TRANSPOSED_WORDS == 0)
            store_rows(cx, run.at + min64(at, run.count - TRANSPOSED_WORDS), out);
}

/* Stores can change places unless two write one element, as those of a scatter may. */
static bool are_disjoint(struct context *cx, struct columns all)
{
    struct shape places = {0};
    EACH (column, column, all)
        for (int lane = 0; lane < column->stores.count; lane++)
            PUSH(cx, places, column->places[lane]);
    sort_numbers(places);
    for (int i = 1; i < places.count; i++)
        if (places.at[i] == places.at[i - 1])
            return false;
    return true;
}

struct steps transpose_stores(struct context *cx, struct steps steps)
{
    struct steps out = {0};
    for (int first = 0, end = 0; first < steps.count; first = end) {
        struct columns all = {0};
        struct column *column;
        while ((column = read_column(cx, steps_slice(steps, end, steps.count), steps.at[first]))) {
            PUSH(cx, all, column);
            end += column->stores.count;
        }
        end += !all.count;
        if (all.count < TRANSPOSED_WORDS || !are_disjoint(cx, all)) {
            steps_append(cx, &out, steps_slice(steps, first, end));
            continue;
        }
        EACH (column, each, all)
            if (!each->is_stored)
                store_from(cx, all, each, &out);
    }
    return out;
}
