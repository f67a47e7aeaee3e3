/* Tells the caller how much of each output is real, where its length depends on the data. A dimension ends in
 * a filler if a map walks it in step with one that does, so the detector's gathers after a suppression do. */
#include "lib/import/endings.h"

#include "ir/table.h"
#include "lib/clconv.h"
#include "lib/ops/layer.h"

/* For each dimension of an array, the vector that counts its real entries, or NULL. */
static struct var *counter_of(const struct table *counters, struct var *array, int dim)
{
    struct var *const *dims = table_get(counters, array);
    return array->ends_in_filler ? array : dims ? dims[dim] : NULL;
}

/* A longer axis, as in a concatenation, has more than the filler after the real entries. */
static void follow_read(const struct table *counters, const struct stmt *map, const struct expr *read,
                        struct var **dims)
{
    for (int d = 0; d < read->var->shape.count; d++) {
        const struct expr *index = read->args.at[d];
        int at = index->kind == EXPR_VAR ? vars_find(map->axes, index->var) : -1;
        if (index->kind == EXPR_VAR && at >= 0 && !dims[at] &&
            extent_of(index->var) <= read->var->shape.at[d])
            dims[at] = counter_of(counters, read->var, d);
    }
}

static struct table find_counters(struct context *cx, const struct program *program)
{
    struct table counters = {cx};
    EACH (stmt, map, program->body) {
        if (map->kind != STMT_MAP || map->place.count)
            continue;
        struct var **dims = NEW_ARRAY(cx, struct var *, map->axes.count);
        struct stmts all = all_stmts(cx, one_stmt(cx, map));
        EACH (stmt, stmt, all) {
            struct exprs nodes = expr_nodes(cx, stmt->values);
            EACH (expr, e, nodes)
                if (e->kind == EXPR_READ)
                    follow_read(&counters, map, e, dims);
        }
        EACH (var, result, map->results)
            table_put(&counters, result, dims);
    }
    return counters;
}

/* Among the first `extent` entries. */
static struct expr *real_entries(const struct layer *layer, struct var *counter, int64_t extent)
{
    struct context *cx = layer->cx;
    struct vars axes = axes_over(cx, SHAPE(cx, extent));
    struct expr *is_real = make_binary_int(cx, OP_GE, make_read(cx, counter, make_vars(cx, axes), NULL), 0);
    struct stmts body = {0};
    struct expr *count = add_fold(cx, &body, OP_ADD, axes, make_convert(cx, TYPE_I32, is_real));
    return make_scalar_read(cx, add_nest(layer, (struct vars){0}, body, count));
}

void add_true_shapes(struct context *cx, struct program *program)
{
    struct table counters = find_counters(cx, program);
    struct vars outputs = vars_slice(program->outputs, 0, program->outputs.count);
    EACH (var, output, outputs) {
        struct layer layer = {cx, program, "shape", format(cx, CLCONVRT_SHAPE_PREFIX "%s", output->name)};
        struct vars dim = axes_over(cx, SHAPE(cx, max64(1, output->shape.count)));
        struct expr *size = make_index(cx, 0);
        bool is_filled = false;
        for (int d = 0; d < output->shape.count; d++) {
            struct var *counter = counter_of(&counters, output, d);
            int64_t extent = output->shape.at[d];
            size =
                make_select(cx, make_binary_int(cx, OP_EQ, make_var(cx, dim.at[0]), d),
                            counter ? real_entries(&layer, counter, extent) : make_index(cx, extent), size);
            is_filled = is_filled || counter;
        }
        if (is_filled)
            add_output(&layer, add_map(&layer, dim, make_convert(cx, TYPE_I64, size)));
    }
}
