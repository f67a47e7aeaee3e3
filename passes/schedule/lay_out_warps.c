/* Lays a warp across the last two axes of a launch's items, as across pixels and channels, where it then
 * touches fewer cache lines than along the last alone. */
#include "passes/schedule/items.h"

#include "ir/linear.h"
#include "passes/analysis/access.h"
#include "passes/analysis/levels.h"
#include "passes/analysis/warp.h"
#include "passes/rewrite/split.h"

/* From this many pieces, the rows are cut too, so that what they read is used up while it is in the cache. */
enum { MANY_PIECES = 32 };

/* How many loads or stores of an item the access stands for. Each has up to 128 bits of adjacent elements. */
static double moves_of(struct context *cx, const struct survey *survey, const struct site *site,
                       const struct access *access)
{
    struct vars space = with_folds(cx, survey->stmt->axes, site);
    struct sweeps straight = {.count = 0};
    double rounds = 1;
    int64_t run = 1;
    for (int i = space.count - 1; i >= 0; i--) {
        const struct var *axis = space.at[i];
        if (axis->role == ROLE_SERIAL)
            rounds *= (double)extent_of(axis);
        else if (axis->role != ROLE_ITEM)
            add_sweep(&straight, axis, extent_of(axis), 1);
    }
    for (int pass = 0; pass < 2; pass++)
        for (int i = 0; i < straight.count; i++)
            run *= stride_of(access, straight.at[i].axis) == run ? straight.at[i].count : 1;
    run = min64(run, GPU_LOAD_BYTES / scalar_bytes(access->array->type));
    return rounds * (double)ceil_div(footprint(access, &straight), run);
}

/* As moves of each item, where a warp takes `width` points of the last axis. */
static double lines_of(struct context *cx, const struct target *target, const struct survey *survey,
                       struct vars pair, int64_t width)
{
    struct warp warp = {target, {cx}};
    struct var *item = new_axis(cx, "item", target->warp_items, ROLE_ITEM);
    set_in_warp(&warp, item, 0, 1);
    EACH (site, site, survey->sites) {
        struct vars space = with_folds(cx, survey->stmt->axes, site);
        EACH (var, axis, space)
            set_in_warp(&warp, axis, 0, 0);
    }
    declare_in_warp(&warp, pair.at[0], make_binary_int(cx, OP_DIV, make_var(cx, item), width));
    declare_in_warp(&warp, pair.at[1], make_binary_int(cx, OP_MOD, make_var(cx, item), width));
    double lines = 0;
    EACH (site, site, survey->sites)
        EACH (access, access, site->accesses)
            lines += moves_of(cx, survey, site, access) *
                     (double)lines_touched(&warp, access->array, access->offset, 1);
    return lines * line_instructions(target);
}

static const char *describe_width(struct context *cx, const void *choice)
{
    return format(cx, "%d across", *(const int *)choice);
}

static int choose_width(struct compilation *c, struct stmt *map, struct vars pair)
{
    const struct target *target = &c->options.target;
    struct menu *menu = menu_for(c, map, sizeof(int));
    struct context *scratch = open_scratch(c->cx);
    struct survey survey = survey_stmt(scratch, map);
    int whole = (int)extent_of(pair.at[1]);
    offer(menu, 0, PRICE(target, {[COST_MOVE] = lines_of(scratch, target, &survey, pair, whole)}), &whole);
    double indices = PRICE(target, {[COST_OPERATION] = target->machine->digit_instructions});
    for (int width = 2; width < min64(whole, target->warp_items); width++)
        if (whole % width == 0)
            offer(menu, 0,
                  indices + PRICE(target, {[COST_MOVE] = lines_of(scratch, target, &survey, pair, width)}) /
                                target->machine->warp_margin,
                  &width);
    close_scratch(scratch);
    return *(const int *)take_choice(menu, "warp", map, describe_width);
}

static struct split split_items(struct context *cx, struct stmt *map, struct var *axis, int64_t size)
{
    note_rewrite(cx, &map->notes, (struct rewrite){REWRITE_SPLIT, axis, size, ROLE_ITEM});
    struct split split = split_axis(cx, map, axis, size);
    split.outer->role = split.inner->role = ROLE_ITEM;
    return split;
}

void lay_out_warps(struct compilation *c, struct stmt *map)
{
    struct context *cx = c->cx;
    struct vars items = vars_with_role(cx, map->axes, ROLE_ITEM);
    if (map->kind != STMT_MAP || items.count < 2 || c->options.target.warp_items < 4 || holds_arrays(map))
        return;
    struct vars pair = vars_slice(items, items.count - 2, items.count);
    int width = choose_width(c, map, pair);
    if (width == extent_of(pair.at[1]))
        return;
    struct var *rows = pair.at[0];
    int height = c->options.target.warp_items;
    if (extent_of(rows) >= (int64_t)MANY_PIECES * height)
        rows = split_items(cx, map, rows, height).inner;
    struct var *across = split_items(cx, map, pair.at[1], width).outer;
    replace_axis(cx, map, across, (struct vars){0});
    replace_axis(cx, map, rows, (struct vars){(struct var *[]){across, rows}, 2});
}
