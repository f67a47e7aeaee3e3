/* Carries out a schedule as a list of splits and nests. */
#include "passes/schedule/schedule.h"

#include "passes/rewrite/nest.h"
#include "passes/rewrite/split.h"

struct application {
    struct context *cx;
    struct stmt *stmt;
    int pinned;
    struct var *rest[MAX_AXES]; /* what is left of each axis */
    struct vars outer;
    struct vars unrolled;
    struct vars lanes;
};

static struct split split_and_note(struct application *a, struct stmt *owner, struct var *axis, int64_t size,
                                   enum role role)
{
    note_rewrite(a->cx, &a->stmt->notes, (struct rewrite){REWRITE_SPLIT, axis, size, role});
    return split_axis(a->cx, owner, axis, size);
}

static void split_block(struct application *a, int position, int64_t block)
{
    if (block >= extent_of(a->rest[position]))
        return;
    struct split split = split_and_note(a, a->stmt, a->rest[position], block, ROLE_GROUP);
    split.outer->role = ROLE_GROUP;
    PUSH(a->cx, a->outer, split.outer);
    a->rest[position] = split.inner;
}

static void split_tile(struct application *a, int position, int size, enum role role)
{
    if (size == 1)
        return;
    if (size > extent_of(a->rest[position]))
        a->rest[position] = pad_axis(a->cx, a->stmt, a->rest[position], size);
    struct split split = split_and_note(a, a->stmt, a->rest[position], size, role);
    split.inner->role = role;
    PUSH(a->cx, *(role == ROLE_VECTOR ? &a->lanes : &a->unrolled), split.inner);
    a->rest[position] = split.outer;
}

/* Makes the tile hold the i16 that a dot product of pairs takes, in place of the bytes that it copies. */
static void widen_tile(struct context *cx, struct nesting *nesting)
{
    const struct stmt *bytes = nesting->tile;
    nesting->tile = new_map(cx, "tile", bytes->axes, bytes->body,
                            one_expr(cx, make_convert(cx, TYPE_I16, bytes->values.at[0])));
    nesting->replaced = make_convert(cx, TYPE_I16, nesting->replaced);
    nesting->replacement = read_results(cx, nesting->tile, read_indices(nesting->replacement)).at[0];
}

static void nest_reads_of(struct application *a, const struct var *array)
{
    struct context *cx = a->cx;
    struct survey survey = survey_stmt(cx, a->stmt);
    struct vars inner = {0};
    EACH (var, axis, a->stmt->axes)
        if (axis->role == ROLE_SERIAL && !vars_has((struct vars){a->rest, a->pinned}, axis))
            PUSH(cx, inner, axis);
    inner = with_folds(cx, inner, survey.hottest);
    EACH (access, access, survey.hottest->accesses) {
        struct nesting nesting;
        if (access->array != array || !access->operand || !is_index_math(access->offset) ||
            (!plan_nesting(cx, access->operand, access->indices, inner, &nesting) &&
             !plan_nesting(cx, access->read, access->indices, inner, &nesting)) ||
            point_count(nesting.tile->axes) > point_count(inner))
            continue;
        if (needs_widening(survey.hottest, access) && scalar_bytes(nesting.replaced->type) == 1)
            widen_tile(cx, &nesting);
        note_rewrite(cx, &a->stmt->notes, (struct rewrite){REWRITE_NEST, array});
        apply_nesting(cx, a->stmt, &nesting);
    }
}

static void unroll_folds(struct application *a, struct stmt *reduce, int count, int copies)
{
    int end = reduce->folded.count - (dot_width_of(reduce) > 1);
    if (copies > 1) {
        split_and_note(a, reduce, reduce->folded.at[end - count - 1], copies, ROLE_SERIAL);
        end++;
        count++;
    }
    for (int i = end - count; i < end; i++) {
        reduce->folded.at[i]->role = ROLE_UNROLL;
        note_rewrite(a->cx, &a->stmt->notes, (struct rewrite){REWRITE_UNROLL, reduce->folded.at[i]});
    }
}

void apply_schedule(struct context *cx, enum role outer_role, const struct subject *subject,
                    const struct schedule *schedule)
{
    struct application a = {cx, subject->map, subject->pinned};
    int count = a.stmt->axes.count;
    for (int i = 0; i < count; i++)
        a.rest[i] = a.stmt->axes.at[i];
    for (int i = 0; i < count; i++)
        split_block(&a, schedule->order[i], schedule->cuts[schedule->order[i]].block);
    EACH (var, array, subject->nested)
        nest_reads_of(&a, array);
    for (int i = 0; i < count; i++) {
        int position = schedule->order[i];
        struct cut cut = schedule->cuts[position];
        split_tile(&a, position, cut.lanes, ROLE_VECTOR);
        split_tile(&a, position, (int)min64(cut.unroll, extent_of(a.rest[position])), ROLE_UNROLL);
        a.rest[position]->role = !subject->pinned || i < subject->pinned ? outer_role : ROLE_SERIAL;
        PUSH(cx, a.outer, a.rest[position]);
    }
    unroll_folds(&a, subject->hottest, schedule->unrolled_folds, schedule->fold_copies);
    vars_append(cx, &a.outer, a.unrolled);
    vars_append(cx, &a.outer, a.lanes);
    reorder_axes(cx, a.stmt, a.outer);
    drop_unit_axes(cx, a.stmt);
}
