/* Carries out a schedule as a list of splits and nests. */
#include "passes/schedule/schedule.h"

#include "ir/text.h"
#include "passes/rewrite/nest.h"
#include "passes/rewrite/split.h"

#include <inttypes.h>

struct application {
    struct context *cx;
    struct stmt *stmt;
    struct text list;
    int pinned;
    struct var *rest[MAX_AXES]; /* what is left of each axis */
    struct vars outer;
    struct vars unrolled;
    struct vars lanes;
};

static struct split split_and_note(struct application *a, int position, int64_t size, const char *purpose)
{
    text_printf(&a->list, "%ssplit %s %" PRId64 " %s", a->list.size ? "; " : "",
                identifier_from(a->cx, a->rest[position]->name), size, purpose);
    return split_axis(a->cx, a->stmt, a->rest[position], size);
}

static void split_block(struct application *a, int position, int64_t block)
{
    if (block >= extent_of(a->rest[position]))
        return;
    struct split split = split_and_note(a, position, block, "block");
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
    struct split split = split_and_note(a, position, size, role_name(role));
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
    struct expr *read = read_results(cx, nesting->tile, read_indices(nesting->replacement)).at[0];
    nesting->replaced = make_convert(cx, TYPE_I32, nesting->replaced);
    nesting->replacement = make_convert(cx, TYPE_I32, read);
}

static void nest_reads_of(struct application *a, const struct var *array)
{
    struct context *cx = a->cx;
    struct survey survey = survey_stmt(cx, a->stmt);
    struct vars inner = {0};
    EACH (var, axis, a->stmt->axes)
        if (axis->role == ROLE_SERIAL && !vars_has((struct vars){a->rest, a->pinned}, axis))
            PUSH(cx, inner, axis);
    vars_append(cx, &inner, survey.hottest->loops);
    EACH (var, axis, survey.hottest->stmt->folded)
        vars_add_once(cx, &inner, axis);
    EACH (access, access, survey.hottest->accesses) {
        struct nesting nesting;
        if (access->array != array || !access->operand || !is_index_math(access->offset) ||
            (!plan_nesting(cx, access->operand, access->indices, inner, &nesting) &&
             !plan_nesting(cx, access->read, access->indices, inner, &nesting)) ||
            point_count(nesting.tile->axes) > point_count(inner))
            continue;
        if (needs_widening(survey.hottest, access) && scalar_bytes(nesting.replaced->type) == 1)
            widen_tile(cx, &nesting);
        text_printf(&a->list, "%snest %s", a->list.size ? "; " : "", identifier_from(cx, array->name));
        apply_nesting(cx, a->stmt, &nesting);
    }
}

static void unroll_folds(struct application *a, struct stmt *reduce, int count, int copies)
{
    int end = reduce->folded.count - (dot_width_of(reduce) > 1);
    if (copies > 1) {
        struct var *axis = reduce->folded.at[end - count - 1];
        text_printf(&a->list, "%ssplit %s %d", a->list.size ? "; " : "", identifier_from(a->cx, axis->name),
                    copies);
        split_axis(a->cx, reduce, axis, copies);
        end++;
        count++;
    }
    for (int i = end - count; i < end; i++) {
        reduce->folded.at[i]->role = ROLE_UNROLL;
        text_printf(&a->list, "%sunroll %s", a->list.size ? "; " : "",
                    identifier_from(a->cx, reduce->folded.at[i]->name));
    }
}

void apply_schedule(struct context *cx, const struct target *target, enum level level,
                    const struct survey *survey, const struct schedule *schedule)
{
    struct application a = {cx, survey->stmt, {cx}, survey->pinned};
    int count = a.stmt->axes.count;
    for (int i = 0; i < count; i++)
        a.rest[i] = a.stmt->axes.at[i];
    for (int i = 0; i < count; i++)
        split_block(&a, schedule->order[i], schedule->cuts[schedule->order[i]].block);
    EACH (access, access, schedule->nested)
        nest_reads_of(&a, access->array);
    for (int i = 0; i < count; i++) {
        int position = schedule->order[i];
        struct cut cut = schedule->cuts[position];
        split_tile(&a, position, cut.lanes, ROLE_VECTOR);
        split_tile(&a, position, (int)min64(cut.unroll, extent_of(a.rest[position])), ROLE_UNROLL);
        bool shared = !is_cpu(target) && level == LEVEL_GRID && (!survey->pinned || i < survey->pinned);
        a.rest[position]->role = shared ? ROLE_ITEM : ROLE_SERIAL;
        PUSH(cx, a.outer, a.rest[position]);
    }
    unroll_folds(&a, survey->hottest->stmt, schedule->unrolled_folds, schedule->fold_copies);
    vars_append(cx, &a.outer, a.unrolled);
    vars_append(cx, &a.outer, a.lanes);
    reorder_axes(cx, a.stmt, a.outer);
    drop_unit_axes(cx, a.stmt);
    a.stmt->notes.schedule = a.list.bytes;
}
