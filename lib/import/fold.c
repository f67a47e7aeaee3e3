/* A small interpreter of the maps and reduces that operators are written in. Shapes are a few numbers each,
 * and a model may hold hundreds, so a module of the LLVM reference for each would take far longer. */
#include "lib/import/fold.h"

#include "ir/rewrite.h"
#include "lib/import/import.h"

enum { MAX_FOLDED_POINTS = 1 << 18 }; /* in a whole model */

static const void *data_of(const struct known_values *known, const struct var *array)
{
    return array->data ? array->data : table_get(&known->data, array);
}

/* With every index bound, the builders fold all but the reads. */
static struct expr *fold_read(struct rewriter *rewriter, struct expr *e)
{
    if (e->kind != EXPR_READ || !data_of(rewriter->data, e->var))
        return e;
    struct var literal = *e->var;
    literal.kind = VAR_LITERAL;
    literal.data = data_of(rewriter->data, e->var);
    return make_read(rewriter->cx, &literal, read_indices(e), NULL);
}

static struct rewriter *at_point(const struct rewriter *outer, struct vars axes, int64_t point)
{
    struct rewriter *inner = new_inner_rewriter(outer);
    for (int d = axes.count - 1; d >= 0; d--) {
        bind_var(inner, axes.at[d], make_index(outer->cx, point % extent_of(axes.at[d])));
        point /= extent_of(axes.at[d]);
    }
    return inner;
}

static struct expr *fold_reduce(const struct rewriter *outer, const struct stmt *reduce)
{
    struct expr *total = reduce->combiner->neutral.at[0];
    for (int64_t i = 0; i < point_count(reduce->folded); i++)
        total = make_binary(outer->cx, reduce->combiner->values.at[0]->op, total,
                            rewrite_expr(at_point(outer, reduce->folded, i), reduce->values.at[0]));
    return total;
}

static void fold_map(struct known_values *known, struct context *cx, const struct stmt *map)
{
    struct var *result = map->results.at[0];
    void *data = arena_alloc(cx, (size_t)array_bytes(result), 1);
    struct rewriter reader = new_rewriter(cx);
    reader.visit = fold_read;
    reader.data = known;
    for (int64_t i = 0; i < point_count(map->axes); i++) {
        struct rewriter *point = at_point(&reader, map->axes, i);
        EACH (stmt, reduce, map->body)
            bind_var(point, reduce->results.at[0], fold_reduce(point, reduce));
        store_number(result->type, data, i, rewrite_expr(point, map->values.at[0])->value);
    }
    table_put(&known->data, result, data);
}

static int64_t require_small(const struct known_values *known, const struct layer *layer,
                             const struct stmt *map)
{
    int64_t points = point_count(map->axes);
    bool plain = map->kind == STMT_MAP && map->results.count == 1 && !map->place.count;
    EACH (stmt, inner, map->body) {
        points = saturating_mul(points, point_count(inner->folded));
        plain = plain && inner->kind == STMT_REDUCE && inner->combiner->builtin && !inner->body.count;
    }
    if (!plain || points > MAX_FOLDED_POINTS - known->points)
        fail_layer(layer, FAULT_UNSUPPORTED,
                   "a shape depends on '%s', which is too much to compute at import",
                   map->results.at[0]->name);
    return points;
}

static void fix_input(const struct known_values *known, const struct layer *layer, struct var *input)
{
    const struct var *offer = table_get(&known->offers, input);
    if (!offer)
        refuse_layer(layer, "it needs the value of input '%s' at compile time: give that input", input->name);
    input->data = data_for_input(layer->cx, input, offer);
    input->constant = true;
}

const void *known_data(struct known_values *known, const struct layer *layer, struct var *array)
{
    struct context *cx = layer->cx;
    for (struct stmts body = layer->program->body; known->indexed < body.count; known->indexed++)
        table_put(&known->producers, body.at[known->indexed]->results.at[0], body.at[known->indexed]);
    struct vars pending = {0};
    PUSH(cx, pending, array);
    while (pending.count) {
        struct var *next = pending.at[--pending.count];
        const struct stmt *map = table_get(&known->producers, next);
        if (data_of(known, next))
            continue;
        if (!map) {
            fix_input(known, layer, next);
            continue;
        }
        int64_t points = require_small(known, layer, map);
        int waiting = ++pending.count;
        struct vars operands = free_vars(cx, map);
        EACH (var, operand, operands)
            if (!data_of(known, operand))
                PUSH(cx, pending, operand);
        if (pending.count == waiting) {
            fold_map(known, cx, map);
            known->points += points;
        }
    }
    return data_of(known, array);
}

struct shape known_integers(struct known_values *known, const struct layer *layer, struct var *array)
{
    struct shape values = {0};
    require_types(layer, array, ON_INTEGER);
    int64_t count = shape_elements(array->shape);
    if (count > MAX_OPERATIONS)
        fail_layer(layer, FAULT_UNSUPPORTED, "the list '%s' is over the limit of %d numbers", array->name,
                   MAX_OPERATIONS);
    const void *data = count ? known_data(known, layer, array) : NULL;
    for (int64_t i = 0; i < count; i++)
        PUSH(layer->cx, values, load_number(array->type, data, i).i);
    return values;
}

double known_float(struct known_values *known, const struct layer *layer, struct var *array, int64_t index)
{
    return convert_number(TYPE_F64, array->type,
                          load_number(array->type, known_data(known, layer, array), index))
        .f;
}

void drop_unused(struct context *cx, struct program *program)
{
    program->body = live_stmts(cx, program->body, program->outputs);
    struct table used = {cx};
    EACH (stmt, stmt, program->body) {
        struct vars operands = free_vars(cx, stmt);
        EACH (var, operand, operands)
            table_visit(&used, operand);
    }
    struct vars params = {0};
    EACH (var, param, program->params)
        if (!param->built_in || table_number(&used, param))
            PUSH(cx, params, param);
    program->params = params;
}
