/* The running values of a reduce: a register for each point of the tile. */
#include "passes/lower/lower.h"

#include "ir/linear.h"

#include <stdlib.h>
#include <string.h>

/* The lanes that the statement's values vary along, at this point. */
static struct var *lane_of_stmt(struct context *cx, const struct stmt *stmt, const struct point *point)
{
    struct vars sources = free_vars(cx, stmt);
    vars_append(cx, &sources, stmt->axes);
    EACH (var, var, sources) {
        struct expr *value = bound_value(point->rewriter, var);
        if (!value && (var->kind == VAR_INDEX || var->kind == VAR_REGISTER))
            value = make_var(cx, var);
        if (value && lane_axis_of(value))
            return lane_axis_of(value);
    }
    return NULL;
}

void start_sums(struct lowering *l, const struct stmt *stmt, struct points points, struct steps *out)
{
    const struct combiner *combiner = stmt->combiner;
    EACH (point, point, points) {
        struct exprs start =
            stmt->start.count ? rewrite_exprs(point->rewriter, stmt->start) : combiner->neutral;
        struct var *lane = lane_of_stmt(l->cx, stmt, point);
        point->sums = (struct vars){0};
        point->step = 0;
        for (int i = 0; i < start.count; i++) {
            struct var *sum = declare_register(l->cx, out, "sum", start.at[i]);
            sum->lane = lane;
            sum->never_nan = combiner->builtin && !stmt->start.count &&
                             (combiner_part_is(combiner, i, OP_MIN) || combiner_part_is(combiner, i, OP_MAX));
            PUSH(l->cx, point->sums, sum);
        }
    }
}

struct update {
    const struct point *point;
    struct exprs values;
    int64_t rank; /* in the order of emission */
    int position;
    const struct expr *load; /* the streamed value that it uses */
    int64_t turn;            /* among the updates of its sum */
};

static int compare_updates(const void *a, const void *b)
{
    const struct update *first = a;
    const struct update *second = b;
    if (first->rank != second->rank)
        return first->rank < second->rank ? -1 : 1;
    return first->position - second->position;
}

static void sort_updates(struct update *updates, int count)
{
    qsort(updates, (size_t)count, sizeof *updates, compare_updates);
    for (int i = 0; i < count; i++)
        updates[i].position = i;
}

/* The array that the updates load the most distinct values from. */
static const struct var *streamed_array(struct context *cx, const struct update *updates, int count)
{
    struct exprs roots = {0};
    for (int i = 0; i < count; i++)
        exprs_append(cx, &roots, updates[i].values);
    struct exprs nodes = expr_nodes(cx, roots);
    struct table loads = {cx};
    const struct var *streamed = NULL;
    int64_t most = 0;
    EACH (expr, e, nodes) {
        /* Between equals, a constant is the one to hold: it is what a sliding window reuses. */
        int64_t score = e->kind == EXPR_LOAD ? table_add(&loads, e->var, 2) - e->var->constant : 0;
        if (score > most) {
            most = score;
            streamed = e->var;
        }
    }
    return streamed;
}

/* Brings together the updates that use one streamed value, so that it is loaded once and soon dead. */
static void group_by_load(struct context *cx, struct update *updates, int count)
{
    const struct var *streamed = streamed_array(cx, updates, count);
    struct table first_use = {cx};
    for (int i = 0; i < count; i++) {
        struct exprs nodes = expr_nodes(cx, updates[i].values);
        updates[i].rank = i + 1;
        EACH (expr, e, nodes)
            if (e->kind == EXPR_LOAD && e->var == streamed) {
                updates[i].load = e;
                updates[i].rank = table_number(&first_use, e) ? table_number(&first_use, e)
                                                              : table_add(&first_use, e, i + 1);
                break;
            }
    }
    sort_updates(updates, count);
}

static bool loads_scalars(struct context *cx, struct exprs values)
{
    struct exprs nodes = expr_nodes(cx, values);
    EACH (expr, e, nodes)
        if (e->kind == EXPR_LOAD && !lane_axis_of(e))
            return true;
    return false;
}

static bool is_due(const struct table *turns, const struct update *update)
{
    return update->turn == table_number(turns, update->point->sums.at[0]);
}

/* The first load whose updates are all due; failing that, the first with one that is. */
static const struct expr *next_load(const struct table *turns, const struct update *updates, int count)
{
    const struct update *first_due = NULL;
    for (int i = 0; i < count; i++) {
        if (!is_due(turns, &updates[i]))
            continue;
        first_due = first_due ? first_due : &updates[i];
        int other = 0;
        while (other < count && (updates[other].load != updates[i].load || is_due(turns, &updates[other])))
            other++;
        if (other == count)
            return updates[i].load;
    }
    return first_due ? first_due->load : NULL;
}

/* Gives every sum its terms in the order that the first one has. Tiles may overlap, and the two that write
 * one element must round it alike. */
static void take_turns(struct context *cx, struct update *updates, int count)
{
    int64_t turn = 0;
    for (int i = 0; i < count; i++) {
        if (updates[i].point->sums.at[0] != updates[0].point->sums.at[0])
            continue;
        for (int other = 0; other < count; other++)
            if (updates[other].point->step == updates[i].point->step)
                updates[other].turn = turn;
        turn++;
    }
    struct table turns = {cx};
    for (int done = 0; done < count;) {
        const struct expr *load = next_load(&turns, updates + done, count - done);
        for (int i = done; i < count; i++) {
            struct update update = updates[i];
            if (update.load != load || !is_due(&turns, &update))
                continue;
            table_add(&turns, update.point->sums.at[0], 1);
            memmove(updates + done + 1, updates + done, (size_t)(i - done) * sizeof update);
            updates[done++] = update;
        }
    }
}

static void emit_update(struct lowering *l, const struct combiner *combiner, const struct update *update,
                        struct steps *out)
{
    struct context *cx = l->cx;
    struct vars sums = update->point->sums;
    struct point scope = {new_inner_rewriter(update->point->rewriter)};
    bind_vars(scope.rewriter, combiner->left, make_vars(cx, sums));
    bind_vars(scope.rewriter, combiner->right, update->values);
    EACH (stmt, stmt, combiner->body)
        l->lower_stmt(l, stmt, (struct points){(struct point *[]){&scope}, 1}, LEVEL_ITEM, out);
    struct exprs combined = rewrite_exprs(scope.rewriter, combiner->values);
    /* Every part is computed from the old values before any is replaced. */
    for (int i = 1; i < sums.count; i++)
        if (expr_uses_any(combined.at[i], vars_slice(sums, 0, i)))
            combined.at[i] = make_var(cx, declare_register(cx, out, "next", combined.at[i]));
    for (int i = 0; i < sums.count; i++)
        PUSH(cx, *out, assign_step(cx, sums.at[i], combined.at[i]));
}

/* A word whose parts lie side by side in memory, under one guard, is one load. */
static struct expr *load_word(struct context *cx, struct exprs parts)
{
    const struct expr *first = parts.at[0];
    struct exprs fallbacks = {0};
    for (int i = 0; i < parts.count; i++) {
        const struct expr *part = parts.at[i];
        if (part->kind != EXPR_LOAD || part->var != first->var || part->args.count != first->args.count ||
            !is_value(simplify(cx, make_binary(cx, OP_SUB, part->args.at[LOAD_OFFSET],
                                               first->args.at[LOAD_OFFSET])),
                      i) ||
            (part->args.count > 1 && part->args.at[LOAD_GUARD] != first->args.at[LOAD_GUARD]))
            return make_word(cx, parts);
        if (part->args.count > 1)
            PUSH(cx, fallbacks, part->args.at[LOAD_FALLBACK]);
    }
    return make_load_as(cx, TYPE_I32, first->var, 1, first->args.at[LOAD_OFFSET],
                        fallbacks.count ? first->args.at[LOAD_GUARD] : NULL,
                        fallbacks.count ? make_word(cx, fallbacks) : NULL);
}

static enum dot_kind dot_kind_for(const struct target *target, int width)
{
    if (target->dot_product == DOT_X86_VNNI)
        return width == 4 ? DOT_U8_I8_VNNI : DOT_I16_VNNI;
    return width == 4 ? DOT_I8 : DOT_I16;
}

/* The two words of the dot product that starts at `points`. */
static struct exprs dot_operands(struct lowering *l, const struct stmt *stmt, struct point *const *points)
{
    struct context *cx = l->cx;
    struct exprs words = {0};
    EACH (expr, operand, stmt->values.at[0]->args) {
        struct exprs parts = {0};
        for (int i = 0; i < dot_width_of(stmt); i++)
            PUSH(cx, parts, rewrite_expr(points[i]->rewriter, operand));
        PUSH(cx, words, load_word(cx, parts));
    }
    return words;
}

static void emit_dot(struct lowering *l, const struct stmt *stmt, const struct update *update,
                     struct steps *out)
{
    struct var *sum = update->point->sums.at[0];
    struct expr *dot = make_dot_words(l->cx, dot_kind_for(l->target, dot_width_of(stmt)),
                                      make_var(l->cx, sum), update->values.at[0], update->values.at[1]);
    PUSH(l->cx, *out, assign_step(l->cx, sum, dot));
}

/* x86 multiplies i16 faster than i32. A value that fits is a word whose upper half a zero can cancel. */
static bool multiplies_as_words(const struct lowering *l, const struct stmt *stmt)
{
    const struct expr *value = stmt->values.at[0];
    return is_x86(l->target) && stmt->values.count == 1 && value->type == TYPE_I32 && is_op(value, OP_MUL) &&
           combiner_part_is(stmt->combiner, 0, OP_ADD) &&
           interval_within(value->args.at[0]->range, scalar_range(TYPE_I16)) &&
           interval_within(value->args.at[1]->range, scalar_range(TYPE_I16));
}

static struct exprs update_values(struct lowering *l, const struct stmt *stmt, struct point *const *points,
                                  bool as_words)
{
    if (dot_width_of(stmt) > 1)
        return dot_operands(l, stmt, points);
    if (!as_words)
        return rewrite_exprs(points[0]->rewriter, stmt->values);
    struct exprs words = rewrite_exprs(points[0]->rewriter, stmt->values.at[0]->args);
    words.at[1] = make_binary_int(l->cx, OP_AND, words.at[1], UINT16_MAX);
    return words;
}

void update_sums(struct lowering *l, const struct stmt *stmt, struct points points, struct steps *out)
{
    int width = dot_width_of(stmt);
    int count = points.count / width;
    bool as_words = width > 1 || (points.at[0]->sums.at[0]->lane && multiplies_as_words(l, stmt));
    struct update *updates = NEW_ARRAY(l->cx, struct update, count);
    for (int i = 0; i < count; i++) {
        struct point **first = points.at + (ptrdiff_t)i * width;
        updates[i] = (struct update){*first, update_values(l, stmt, first, as_words), (*first)->step, i};
    }
    sort_updates(updates, count);
    /* Where registers are words, scalars come several to a load, so they stay in their registers anyway. */
    if (stmt->combiner->commutative &&
        (l->target->machine->computes_in_lanes || !loads_scalars(l->cx, updates[0].values)))
        group_by_load(l->cx, updates, count);
    if (stmt->combiner->commutative && !as_words)
        take_turns(l->cx, updates, count);
    for (int i = 0; i < count; i++)
        if (as_words)
            emit_dot(l, stmt, &updates[i], out);
        else
            emit_update(l, stmt->combiner, &updates[i], out);
}
