#include "passes/analysis/product.h"

#include "ir/linear.h"

/* The only read in `e` that moves with the sum, or NULL. */
static struct expr *moving_read(struct context *cx, struct expr *e, const struct stmt *sum)
{
    struct exprs nodes = expr_nodes(cx, (struct exprs){&e, 1});
    struct expr *found = NULL;
    EACH (expr, node, nodes) {
        if (node->kind != EXPR_READ || (point_count(sum->folded) > 1 && !expr_uses_any(node, sum->folded)))
            continue;
        if (found && point_count(sum->folded) > 1)
            return NULL;
        found = found ? found : node;
    }
    return found;
}

/* How much an operand looks like the data: it has a window, it arrives at run time, it is large. */
static int64_t likeness_to_data(const struct product *product, const struct expr *read)
{
    if (!read)
        return -1;
    bool has_window = false;
    EACH (expr, index, read->args)
        has_window = has_window ||
                     (expr_uses_any(index, product->map->axes) && expr_uses_any(index, product->sum->folded));
    int64_t points = 1;
    EACH (var, axis, product->map->axes)
        points = expr_uses(read, axis) ? min64(MAX_ELEMENTS, points * extent_of(axis)) : points;
    return (int64_t)has_window << 41 | (int64_t)!read->var->constant << 40 | points;
}

bool find_product(struct context *cx, struct stmt *map, struct product *product)
{
    return map->body.count == 1 && find_last_product(cx, map, product);
}

bool find_last_product(struct context *cx, struct stmt *map, struct product *product)
{
    for (int i = 0; i < map->body.count - 1; i++)
        if (map->body.at[i]->kind != STMT_MAP)
            return false;
    struct stmt *sum = map->kind == STMT_MAP && map->body.count ? map->body.at[map->body.count - 1] : NULL;
    if (!sum || sum->kind != STMT_REDUCE || sum->body.count || sum->start.count || sum->values.count != 1 ||
        !combiner_part_is(sum->combiner, 0, OP_ADD) ||
        (map->axes.count && map->axes.at[0]->role != ROLE_SERIAL))
        return false;
    *product = (struct product){map, sum};
    struct expr *value = sum->values.at[0];
    for (; is_op(value, OP_SELECT) && is_index_math(value->args.at[0]) && is_value(value->args.at[2], 0);
         value = value->args.at[1])
        product->conditional = true;
    if (!is_op(value, OP_MUL))
        return false;
    struct expr *reads[] = {moving_read(cx, value->args.at[0], sum), moving_read(cx, value->args.at[1], sum)};
    int data = likeness_to_data(product, reads[1]) > likeness_to_data(product, reads[0]);
    product->data = value->args.at[data];
    product->weights = value->args.at[!data];
    product->read = reads[data];
    EACH (var, axis, map->axes) {
        bool of_data = expr_uses(product->data, axis);
        PUSH(cx,
             *(!expr_uses(product->weights, axis) ? &product->pixels
               : of_data                          ? &product->shared
                                                  : &product->channels),
             axis);
    }
    return product->read &&
           is_index_math(flat_offset(cx, product->read->var->shape, read_indices(product->read)));
}
