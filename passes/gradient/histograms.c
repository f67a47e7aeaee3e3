/* Joins the updates that one expression sends to an array into one histogram, as for the corners of an
 * interpolated sample. It then passes over its operands once, and there is one array of bins. */
#include "passes/gradient/gradient.h"

#include "ir/text.h"

enum { MOST_JOINED = 8 };

static bool can_join(struct context *cx, const struct update *a, const struct update *b)
{
    return a->array == b->array && a->space.count == b->space.count &&
           !vars_without(cx, a->space, b->space).count && point_count(a->space) <= MAX_ELEMENTS / MOST_JOINED;
}

static struct expr *chosen(struct context *cx, struct var *choice, int number, struct expr *own,
                           struct expr *other)
{
    return own == other
               ? own
               : make_select(cx, make_binary_int(cx, OP_EQ, make_var(cx, choice), number), own, other);
}

/* An axis chooses among them. It goes outside the innermost, along which the bins often lie. */
static struct update joined_update(struct context *cx, const struct update *first, struct updates alike)
{
    if (alike.count < 2)
        return *first;
    struct var *choice = new_axis(cx, "read", alike.count, ROLE_SERIAL);
    int outer = (int)max64(0, first->space.count - 1);
    struct update all = {first->array, vars_slice(first->space, 0, outer), .value = first->value};
    PUSH(cx, all.space, choice);
    vars_append(cx, &all.space, vars_slice(first->space, outer, first->space.count));
    exprs_append(cx, &all.place, first->place);
    for (int i = 1; i < alike.count; i++) {
        all.value = chosen(cx, choice, i, alike.at[i]->value, all.value);
        for (int d = 0; d < all.place.count; d++)
            all.place.at[d] = chosen(cx, choice, i, alike.at[i]->place.at[d], all.place.at[d]);
    }
    return all;
}

/* Leading axes that only pass through, such as a batch, become segments, which share no bins. */
static struct var *histogram_of(struct tape *tape, struct update update)
{
    struct context *cx = tape->cx;
    struct shape shape = update.array->shape;
    struct stmt hist = {STMT_HIST, .place = update.place, .values = one_expr(cx, update.value)};
    while (hist.place.count > 1 && hist.place.at[0]->kind == EXPR_VAR) {
        struct var *axis = hist.place.at[0]->var;
        if (vars_has(hist.axes, axis) || extent_of(axis) != shape.at[hist.axes.count])
            break;
        PUSH(cx, hist.axes, axis);
        hist.place = (struct exprs){hist.place.at + 1, hist.place.count - 1};
    }
    hist.folded = vars_without(cx, update.space, hist.axes);
    hist.combiner = builtin_combiner(cx, OP_ADD, hist.values);
    return add_flat(tape, format(cx, "d_%s", update.array->name), hist, shape).at[0];
}

void add_histograms(struct tape *tape, struct updates updates)
{
    struct context *cx = tape->cx;
    while (updates.count) {
        const struct update *first = updates.at[0];
        struct updates alike = {0};
        struct updates others = {0};
        EACH (update, update, updates) {
            bool joins = update == first || (alike.count < MOST_JOINED && can_join(cx, first, update));
            PUSH(cx, *(joins ? &alike : &others), update);
        }
        add_part(tape, first->array, histogram_of(tape, joined_update(cx, first, alike)));
        updates = others;
    }
}
