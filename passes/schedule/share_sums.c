/* Fills a GPU that a launch has too few tiles for. Several items of a group each take a part of a tile's sum,
 * and leave it in local memory, from where one of them adds the parts up. */
#include "passes/schedule/items.h"

#include "ir/linear.h"
#include "passes/analysis/halves.h"
#include "passes/rewrite/split.h"

enum { MOST_PARTS = 8, MOST_ITEMS = 64 };

struct sharing {
    int parts;
    int fold; /* the position of the axis that is cut */
};

static int tiles_in_group(const struct target *target, int parts)
{
    int tiles = target->warp_items;
    while (tiles * parts > MOST_ITEMS)
        tiles /= 2;
    return tiles;
}

/* While a GPU has too few items to hide their waits, a launch takes as long as one of them. */
static double cycles_shared(const struct target *target, const struct stmt *sum, int64_t tiles, int64_t tile,
                            int parts)
{
    const struct machine *m = target->machine;
    double products = (double)tile * (double)point_count(sum->folded) / parts /
                      (is_half_product(sum->values.at[0]) ? 2 : dot_width_of(sum));
    double items = (double)tiles * parts;
    double busy = m->busy_share * target->max_groups * target->group_size;
    return (items > busy ? items : busy) *
           PRICE(target, {[COST_PRODUCT] = products, [COST_TILE] = 1, [COST_SHARED_PART] = parts > 1});
}

static const char *describe_sharing(struct context *cx, const void *choice)
{
    return format(cx, "%d parts", ((const struct sharing *)choice)->parts);
}

static struct sharing choose_sharing(struct compilation *c, const struct stmt *map, int64_t tiles)
{
    const struct target *target = &c->options.target;
    const struct stmt *sum = map->body.at[0];
    int64_t tile = point_count(map->axes) / tiles;
    struct menu *menu = menu_for(c, map, sizeof(struct sharing));
    offer(menu, 1, cycles_shared(target, sum, tiles, tile, 1), &(struct sharing){1});
    for (int fold = 0; fold < sum->folded.count && sum->folded.at[fold]->role == ROLE_SERIAL; fold++)
        for (int parts = 2; parts <= MOST_PARTS; parts++)
            if (extent_of(sum->folded.at[fold]) % parts == 0 &&
                point_count(sum->folded) >= (int64_t)parts * target->machine->shared_part_points &&
                tile * MOST_ITEMS * scalar_bytes(sum->values.at[0]->type) <= target->local_bytes)
                offer(menu, (uint64_t)parts, cycles_shared(target, sum, tiles, tile, parts),
                      &(struct sharing){parts, fold});
    return *(const struct sharing *)take_choice(menu, "share", map, describe_sharing);
}

/* A rewriter that takes the tile at `item` of `group`. Spare items repeat the last tile. */
static struct rewriter tile_at(struct context *cx, struct vars items, struct var *group, struct var *item)
{
    struct rewriter rewriter = new_simplifying_rewriter(cx);
    struct expr *number = point_number(cx, (struct vars){(struct var *[]){group, item}, 2});
    number = make_binary_int(cx, OP_MIN, number, point_count(items) - 1);
    bind_vars(&rewriter, items, numbered_point(cx, items, number));
    return rewriter;
}

/* The order in which the parts are stored, so that neighbouring items have neighbouring vectors. */
static struct vars stored_order(struct context *cx, struct var *part, struct var *item, struct vars tile)
{
    struct vars order = one_var(cx, part);
    vars_append(cx, &order, vars_with_role(cx, tile, ROLE_UNROLL));
    PUSH(cx, order, item);
    vars_append(cx, &order, vars_with_role(cx, tile, ROLE_VECTOR));
    return order;
}

static struct stmt *new_parts(struct context *cx, const struct stmt *map, struct sharing sharing,
                              struct var *group, int64_t tiles)
{
    struct vars items = vars_with_role(cx, map->axes, ROLE_ITEM);
    struct var *part = new_axis(cx, "part", sharing.parts, ROLE_ITEM);
    struct var *item = new_axis(cx, "tile", tiles, ROLE_ITEM);
    struct rewriter rewriter = tile_at(cx, items, group, item);
    struct vars tile = clone_axes(&rewriter, vars_slice(map->axes, items.count, map->axes.count));
    struct stmt *sum = clone_stmt(&rewriter, map->body.at[0]);
    struct var *fold = sum->folded.at[sharing.fold];
    struct split split = split_axis(cx, sum, fold, extent_of(fold) / sharing.parts);
    substitute_in(cx, sum, split.outer, make_var(cx, part));
    replace_axis(cx, sum, split.outer, (struct vars){0});
    drop_unit_axes(cx, sum);
    sum->start = (struct exprs){0};

    struct stmt *parts = new_map(cx, "parts", stored_order(cx, part, item, tile), one_stmt(cx, sum),
                                 read_results(cx, sum, (struct exprs){0}));
    struct vars axes = one_var(cx, part);
    PUSH(cx, axes, item);
    vars_append(cx, &axes, tile);
    reorder_axes(cx, parts, axes);
    return parts;
}

static bool is_one_plain_sum(struct context *cx, const struct stmt *map, struct vars items)
{
    const struct stmt *sum = map->kind == STMT_MAP && map->body.count == 1 ? map->body.at[0] : NULL;
    if (!sum || sum->kind != STMT_REDUCE || sum->body.count || sum->values.count != 1 ||
        !combiner_part_is(sum->combiner, 0, OP_ADD) || scalar_bytes(sum->values.at[0]->type) != 4)
        return false;
    struct vars used = free_vars(cx, sum);
    for (int i = items.count; i < map->axes.count; i++)
        if (map->axes.at[i]->role == ROLE_SERIAL || !vars_has(used, map->axes.at[i]))
            return false;
    return map->place.count;
}

void share_sums(struct compilation *c, struct stmt *map)
{
    struct context *cx = c->cx;
    const struct options *options = &c->options;
    struct vars items = vars_with_role(cx, map->axes, ROLE_ITEM);
    if (options->target.warp_items < 4 || options->group_size || !is_one_plain_sum(cx, map, items))
        return;
    struct sharing sharing = choose_sharing(c, map, point_count(items));
    if (sharing.parts == 1)
        return;
    int tiles = tiles_in_group(&options->target, sharing.parts);
    struct var *group = new_axis(cx, "group", ceil_div(point_count(items), tiles), ROLE_GROUP);
    struct stmt *parts = new_parts(cx, map, sharing, group, tiles);

    struct var *item = new_axis(cx, "tile", tiles, ROLE_ITEM);
    struct vars tile = vars_slice(map->axes, items.count, map->axes.count);
    struct stmt *sum = map->body.at[0];
    sum->folded = one_var(cx, new_axis(cx, "part", sharing.parts, ROLE_SERIAL));
    sum->values = read_results(cx, parts, make_vars(cx, stored_order(cx, sum->folded.at[0], item, tile)));
    struct rewriter rewriter = tile_at(cx, items, group, item);
    rewrite_stmt(&rewriter, map);
    map->axes = one_var(cx, group);
    PUSH(cx, map->axes, item);
    vars_append(cx, &map->axes, tile);
    map->body = one_stmt(cx, parts);
    PUSH(cx, map->body, sum);
    map->notes.group_size = tiles * sharing.parts;
    note_rewrite(cx, &map->notes, (struct rewrite){REWRITE_SHARE_SUM, .size = sharing.parts});
}
