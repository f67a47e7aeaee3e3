/* Keeps each launch within the arguments that the target allows. Where a statement reads too many arrays, the
 * smallest of one type are first copied end to end into one. Needs: `pack`, which adds arrays. */
#include "passes/passes.h"

#include "ir/linear.h"
#include "passes/schedule/schedule.h"

#include <stdlib.h>

/* Later passes add scratch, locks, rows of padding and the like. */
enum { SPARE_BUFFERS = 6, LEAST_BUFFERS = 4 };

/* An argument is a pointer and an offset, which a driver may pad to two pointers. */
enum { ARRAY_BYTES = 16 };

struct bundle {
    struct var *array;
    struct table starts; /* of each member, plus one */
};

static bool is_same_kind(const struct var *a, const struct var *b)
{
    return a->type == b->type && a->constant == b->constant;
}

static int smaller_first(const void *a, const void *b)
{
    const struct var *first = *(struct var *const *)a;
    const struct var *second = *(struct var *const *)b;
    if (array_bytes(first) != array_bytes(second))
        return array_bytes(first) < array_bytes(second) ? -1 : 1;
    return first->id < second->id ? -1 : 1;
}

/* Each member starts at a block, as it did alone. */
static int64_t room_for(const struct var *member)
{
    return arena_bytes_for(array_bytes(member)) / scalar_bytes(member->type);
}

/* The longest list of at most `most` arrays that can lie in one. Constants cost no launch, so they go first.
 */
static struct vars choose_members(struct context *cx, struct vars arrays, const struct var *excluded,
                                  int most)
{
    struct vars best = {0};
    qsort(arrays.at, (size_t)arrays.count, sizeof *arrays.at, smaller_first);
    EACH (var, example, arrays) {
        if (best.count && is_same_kind(best.at[0], example))
            continue;
        struct vars members = {0};
        int64_t elements = 0;
        EACH (var, array, arrays)
            if (array != excluded && is_same_kind(array, example) && members.count < most &&
                (elements += room_for(array)) <= MAX_ELEMENTS)
                PUSH(cx, members, array);
        if (members.count > best.count || (members.count == best.count && example->constant))
            best = members;
    }
    return best;
}

static struct stmt *copy_into_bundle(struct context *cx, struct vars members, struct bundle *bundle)
{
    int64_t end = 0;
    EACH (var, member, members) {
        table_add(&bundle->starts, member, end + 1);
        end += room_for(member);
    }
    struct vars axes = one_var(cx, new_axis(cx, "i", end, ROLE_SERIAL));
    struct expr *at = make_var(cx, axes.at[0]);
    struct expr *value = NULL;
    for (int i = members.count - 1; i >= 0; i--) {
        struct var *member = members.at[i];
        int64_t start = table_number(&bundle->starts, member) - 1;
        struct expr *offset = make_clamp(cx, make_binary_int(cx, OP_SUB, at, start), make_index(cx, 0),
                                         make_index(cx, shape_elements(member->shape) - 1));
        struct expr *read = make_read(cx, member, unflatten(cx, member->shape, offset), NULL);
        value = value ? make_select(cx, make_binary_int(cx, OP_LT, at, end), read, value) : read;
        end = start;
    }
    struct stmt *copy = new_map(cx, "bundle", axes, (struct stmts){0}, one_expr(cx, value));
    note_why(cx, &copy->notes, REASON_JOINS_ARRAYS);
    bundle->array = copy->results.at[0];
    bundle->array->constant = members.at[0]->constant;
    return copy;
}

static struct expr *read_from_bundle(struct rewriter *rewriter, struct expr *e)
{
    struct context *cx = rewriter->cx;
    const struct bundle *bundle = rewriter->data;
    if (e->kind != EXPR_READ || !table_number(&bundle->starts, e->var))
        return e;
    struct expr *offset = make_binary_int(cx, OP_ADD, flat_offset(cx, e->var->shape, read_indices(e)),
                                          table_number(&bundle->starts, e->var) - 1);
    struct expr *read = make_read(cx, bundle->array, one_expr(cx, simplify(cx, offset)), NULL);
    if (!read_fallback(e))
        return read;
    return make_select(cx, in_bounds(cx, e->var->shape, read_indices(e)), read, read_fallback(e));
}

static void bound_stmt(struct compilation *c, struct stmt *stmt, struct stmts *before)
{
    struct context *cx = c->cx;
    int most = (int)max64(LEAST_BUFFERS, c->options.target.argument_bytes / ARRAY_BYTES - SPARE_BUFFERS);
    for (;;) {
        struct vars arrays = free_vars(cx, stmt);
        int excess = arrays.count + stmt->results.count - most;
        struct vars members = excess > 0
                                  ? choose_members(cx, arrays, stmt->base, (int)min64(excess + 1, most - 1))
                                  : (struct vars){0};
        if (members.count < 2)
            return;
        struct bundle bundle = {.starts = {cx}};
        struct stmt *copy = copy_into_bundle(cx, members, &bundle);
        if (!bundle.array->constant)
            schedule_stmt(c, NULL, copy, LEVEL_GRID);
        PUSH(cx, *before, copy);
        struct rewriter rewriter = new_visitor(cx, read_from_bundle, &bundle);
        rewrite_stmt(&rewriter, stmt);
        if (free_vars(cx, stmt).count >= arrays.count)
            return;
    }
}

void pass_bound_arguments(struct compilation *c)
{
    visit_layers(c, bound_stmt);
}
