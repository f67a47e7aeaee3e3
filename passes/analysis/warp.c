#include "passes/analysis/warp.h"

void set_in_warp(struct warp *warp, const struct var *var, int64_t first, int64_t step)
{
    int64_t *values = NEW_ARRAY(warp->values.cx, int64_t, warp->target->warp_items);
    for (int item = 0; item < warp->target->warp_items; item++)
        values[item] = min64(first + step * item, var->range.hi);
    table_put(&warp->values, var, values);
}

static int64_t value_for(const struct expr *e, const int64_t *const *args, int item)
{
    if (e->kind == EXPR_CONST)
        return e->value.i;
    if (e->op == OP_SELECT)
        return args[args[0][item] ? 1 : 2][item];
    union number first = {.i = args[0][item]};
    enum scalar type = e->args.at[0]->type;
    return e->op == OP_CONVERT
               ? convert_number(e->type, type, first).i
               : evaluate_opcode(e->op, type, first, (union number){.i = args[e->args.count - 1][item]}).i;
}

/* NULL if they are not known. Those of the arguments have been looked for. */
static const int64_t *evaluate(const struct warp *warp, const struct expr *e)
{
    if (e->kind == EXPR_VAR)
        return table_get(&warp->values, e->var);
    if (is_float(e->type) || e->lanes > 1 || e->var ||
        (e->kind == EXPR_APPLY && (opcode_info(e->op)->notation == NOTATION_KERNEL || e->op == OP_DOT)))
        return NULL;
    const int64_t *args[3] = {0};
    for (int i = 0; i < e->args.count; i++) {
        args[i] = table_get(&warp->values, e->args.at[i]);
        if (!args[i])
            return NULL;
    }
    int64_t *values = NEW_ARRAY(warp->values.cx, int64_t, warp->target->warp_items);
    for (int item = 0; item < warp->target->warp_items; item++)
        values[item] = value_for(e, args, item);
    return values;
}

static const int64_t *values_of(struct warp *warp, struct expr *e)
{
    struct exprs nodes = expr_nodes(warp->values.cx, (struct exprs){&e, 1});
    EACH (expr, node, nodes)
        if (!table_get(&warp->values, node))
            table_put(&warp->values, node, evaluate(warp, node));
    return table_get(&warp->values, e);
}

void declare_in_warp(struct warp *warp, const struct var *var, struct expr *e)
{
    if (!is_float(e->type) && e->lanes == 1)
        table_put(&warp->values, var, values_of(warp, e));
}

int64_t lines_touched(struct warp *warp, const struct var *array, struct expr *offset, int bytes)
{
    const int64_t *offsets = values_of(warp, offset);
    int items = warp->target->warp_items;
    int size = scalar_bytes(array->type);
    int64_t lines = 0;
    for (int part = 0; part < bytes; part += GPU_LOAD_BYTES)
        for (int item = 0; item < items; item++) {
            int other = offsets ? 0 : item;
            while (other < item && floor_div(offsets[other] * size + part, GPU_LINE_BYTES) !=
                                       floor_div(offsets[item] * size + part, GPU_LINE_BYTES))
                other++;
            lines += other == item;
        }
    return lines;
}
