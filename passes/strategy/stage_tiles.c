/* Local staging: the items of a group copy the window that their block reads, padding included, and then
 * read the copy many times. It is a split of each axis into blocks, and a nest. */
#include "passes/strategy/strategies.h"

#include "ir/rewrite.h"
#include "passes/analysis/access.h"
#include "passes/rewrite/nest.h"
#include "passes/rewrite/split.h"

/* A read whose windows overlap, so that neighbouring items would each fetch the same elements. */
static const struct access *overlapping_read(const struct site *site)
{
    EACH (access, access, site->accesses)
        if (access->read && !access->array->constant && is_index_math(access->offset) &&
            !is_packable(access) &&
            (!read_fallback(access->read) || read_fallback(access->read)->kind == EXPR_CONST))
            return access;
    return NULL;
}

static int64_t staged_elements(const struct survey *survey, const struct access *access, struct shape block)
{
    struct sweeps sweeps = {.count = 0};
    for (int i = 0; i < block.count; i++)
        add_sweep(&sweeps, survey->stmt->axes.at[i], block.at[i], 1);
    add_whole_sweeps(&sweeps, survey->hottest->loops);
    return footprint(access, &sweeps);
}

/* Doubles the side of the block that adds least to the copy. False if none can grow. */
static bool grow(const struct survey *survey, const struct access *access, struct shape block,
                 int64_t most_elements)
{
    int best = -1;
    int64_t best_side = 0;
    double best_reuse = 0;
    for (int i = block.count - 1; i >= 0; i--) {
        int64_t side = block.at[i];
        int64_t extent = extent_of(survey->stmt->axes.at[i]);
        block.at[i] = ceil_div(extent, ceil_div(extent, 2 * side));
        int64_t elements = staged_elements(survey, access, block);
        double reuse = (double)shape_elements(block) / (double)elements;
        if (block.at[i] > side && elements <= most_elements && reuse > best_reuse) {
            best = i;
            best_side = block.at[i];
            best_reuse = reuse;
        }
        block.at[i] = side;
    }
    if (best >= 0)
        block.at[best] = best_side;
    return best >= 0;
}

static struct shape choose_block(struct context *cx, const struct target *target, const struct survey *survey,
                                 const struct access *access)
{
    int64_t points = min64((int64_t)target->machine->staged_item_points * target->group_size,
                           point_count(survey->stmt->axes) / target->cores);
    struct shape block = {0};
    while (block.count < survey->stmt->axes.count)
        PUSH(cx, block, 1);
    /* The estimate leaves out the padding, so keep clear of the budget. */
    int64_t most_elements = target->local_bytes * 3 / 4 / scalar_bytes(access->array->type);
    while (2 * shape_elements(block) <= points && grow(survey, access, block, most_elements)) {
    }
    return block;
}

static void split_blocks(struct context *cx, struct stmt *map, struct shape block)
{
    struct vars old = map->axes;
    struct vars axes = {0};
    for (int i = 0; i < old.count; i++)
        if (block.at[i] < extent_of(old.at[i]))
            PUSH(cx, axes, split_axis(cx, map, old.at[i], block.at[i]).outer);
    give_role(axes, ROLE_GROUP);
    vars_append(cx, &axes, vars_with_role(cx, map->axes, ROLE_SERIAL));
    reorder_axes(cx, map, axes);
    drop_unit_axes(cx, map);
}

static bool nest_window(struct context *cx, const struct target *target, struct stmt *map)
{
    struct survey survey = survey_stmt(cx, map);
    const struct access *access = overlapping_read(survey.hottest);
    struct vars inner = with_folds(cx, vars_with_role(cx, map->axes, ROLE_SERIAL), survey.hottest);
    struct nesting nesting;
    if (!access || !group_axes(map).count ||
        !plan_nesting(cx, access->read, access->indices, inner, &nesting) ||
        array_bytes(nesting.tile->results.at[0]) > target->local_bytes)
        return false;
    apply_nesting(cx, map, &nesting);
    return true;
}

bool stage_tiles(struct compilation *c, struct stmt *map)
{
    struct context *cx = c->cx;
    const struct target *target = &c->options.target;
    if (map->kind != STMT_MAP || !map->body.count || map->axes.count > MAX_AXES / 4 || holds_arrays(map))
        return false;
    struct survey survey = survey_stmt(cx, map);
    const struct access *access = overlapping_read(survey.hottest);
    if (!access || !survey.hottest->loops.count)
        return false;
    struct shape block = choose_block(cx, target, &survey, access);
    int64_t reads = saturating_mul(shape_elements(block), point_count(survey.hottest->loops));
    if (shape_elements(block) < target->group_size ||
        !copy_pays(target, COST_GUARDED_USE, reads, staged_elements(&survey, access, block), 0))
        return false;
    /* The nest may turn out impossible, so it is tried on a copy. */
    struct rewriter cloner = new_rewriter(cx);
    struct stmt *trial = clone_stmt(&cloner, map);
    trial->results = map->results;
    split_blocks(cx, trial, block);
    if (!nest_window(cx, target, trial))
        return false;
    *map = *trial;
    return true;
}
