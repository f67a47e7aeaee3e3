/* A small interpreter of the statements that operators are written in. Shapes are a few numbers each,
 * and a model may hold hundreds, so a module of the LLVM reference for each would take far longer. */
#include "lib/import/fold.h"

#include "ir/rewrite.h"
#include "lib/import/import.h"

#include <string.h>

enum { MAX_FOLDED_POINTS = 1 << 18 }; /* in a whole model */

static const void *data_of(const struct known_values *known, const struct var *array)
{
    return !shape_elements(array->shape) ? "" : array->data ? array->data : table_get(&known->data, array);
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

/* The results as they stand before the first point. */
static void **begin_results(struct known_values *known, struct context *cx, const struct stmt *stmt)
{
    void **data = NEW_ARRAY(cx, void *, stmt->results.count);
    for (int r = 0; r < stmt->results.count; r++) {
        const struct var *result = stmt->results.at[r];
        data[r] = arena_alloc(cx, (size_t)array_bytes(result), 1);
        if (stmt->base)
            memcpy(data[r], data_of(known, stmt->base), (size_t)array_bytes(result));
        for (int64_t i = 0; stmt->kind == STMT_HIST && i < shape_elements(result->shape); i++)
            store_number(result->type, data[r], i, stmt->combiner->neutral.at[r]->value);
        table_put(&known->data, result, data[r]);
    }
    return data;
}

/* A place out of range is skipped. */
static void store_values(const struct stmt *stmt, void **data, struct exprs place, struct exprs values)
{
    struct shape shape = stmt->results.at[0]->shape;
    int64_t offset = 0;
    for (int d = 0; d < place.count; d++) {
        if (!index_in_range(place.at[d], shape.at[d]))
            return;
        offset = offset * shape.at[d] + place.at[d]->value.i;
    }
    for (int r = 0; r < values.count; r++)
        store_number(values.at[r]->type, data[r], offset, values.at[r]->value);
}

static void fold_stmt(const struct rewriter *outer, const struct stmt *stmt)
{
    struct context *cx = outer->cx;
    void **data = begin_results(outer->data, cx, stmt);
    struct exprs destination = stmt_destination(cx, stmt);
    for (int64_t i = 0; i < point_count(stmt->axes); i++) {
        struct rewriter *segment = at_point(outer, stmt->axes, i);
        struct exprs total = stmt->combiner ? stmt->combiner->neutral : (struct exprs){0};
        if (stmt->start.count)
            total = rewrite_exprs(segment, stmt->start);
        for (int64_t j = 0; j < point_count(stmt->folded); j++) {
            struct rewriter *point = stmt->folded.count ? at_point(segment, stmt->folded, j) : segment;
            EACH (stmt, inner, stmt->body)
                fold_stmt(point, inner);
            struct exprs place = rewrite_exprs(point, destination);
            struct exprs values = rewrite_exprs(point, stmt->values);
            if (stmt->kind == STMT_HIST)
                total = rewrite_exprs(point, read_results(cx, stmt, place));
            if (stmt->combiner)
                values = total = apply_combiner(cx, stmt->combiner, total, values, &(struct stmts){0});
            store_values(stmt, data, place, values);
        }
    }
}

/* INT64_MAX for a statement that `fold_stmt` cannot run. */
static int64_t count_points(const struct stmt *stmt)
{
    if (stmt->kind > STMT_SCATTER || (stmt->combiner && stmt->combiner->body.count))
        return INT64_MAX;
    int64_t inner_points = 0;
    EACH (stmt, inner, stmt->body)
        inner_points = saturating_add(inner_points, count_points(inner));
    int64_t points = saturating_mul(point_count(stmt->axes), point_count(stmt->folded));
    return max64(saturating_mul(points, max64(1, inner_points)), shape_elements(stmt->results.at[0]->shape));
}

static int64_t require_small(const struct known_values *known, const struct layer *layer,
                             const struct stmt *stmt)
{
    int64_t points = count_points(stmt);
    if (points > MAX_FOLDED_POINTS - known->points)
        fail_layer(layer, FAULT_UNSUPPORTED,
                   "a shape or a condition depends on '%s', which is too much to compute at import",
                   stmt->results.at[0]->name);
    return points;
}

static void fix_input(struct known_values *known, const struct layer *layer, struct var *input)
{
    const struct var *offer = table_get(&known->offers, input);
    if (!offer)
        refuse_layer(layer, "it needs the value of input '%s' at compile time: give that input", input->name);
    input->data = data_for_input(layer->cx, input, offer);
    input->constant = true;
    known->traced = 0;
}

const void *known_data(struct known_values *known, const struct layer *layer, struct var *array)
{
    struct context *cx = layer->cx;
    for (struct stmts body = layer->program->body; known->indexed < body.count; known->indexed++)
        EACH (var, result, body.at[known->indexed]->results)
            table_put(&known->producers, result, body.at[known->indexed]);
    struct rewriter reader = new_visitor(cx, fold_read, known);
    struct vars pending = {0};
    PUSH(cx, pending, array);
    while (pending.count) {
        struct var *next = pending.at[--pending.count];
        const struct stmt *stmt = table_get(&known->producers, next);
        if (data_of(known, next))
            continue;
        if (!stmt) {
            fix_input(known, layer, next);
            continue;
        }
        int64_t points = require_small(known, layer, stmt);
        int waiting = ++pending.count;
        struct vars operands = free_vars(cx, stmt);
        EACH (var, operand, operands)
            if (!data_of(known, operand))
                PUSH(cx, pending, operand);
        if (pending.count == waiting) {
            fold_stmt(&reader, stmt);
            known->points += points;
        }
    }
    return data_of(known, array);
}

static struct var *traced_input(const struct known_values *known, const struct var *array)
{
    struct var *input = table_get(&known->inputs, array);
    return input && !input->constant ? input : NULL;
}

struct var *input_behind(struct known_values *known, const struct layer *layer, const struct var *array)
{
    const struct program *program = layer->program;
    if (!known->traced) {
        known->inputs.cx = layer->cx;
        EACH (var, param, program->params)
            table_put(&known->inputs, param, param);
    }
    for (; known->traced < program->body.count; known->traced++) {
        const struct stmt *stmt = program->body.at[known->traced];
        struct vars operands = free_vars(layer->cx, stmt);
        const struct var *input = NULL;
        EACH (var, operand, operands)
            input = input ? input : traced_input(known, operand);
        EACH (var, result, stmt->results)
            table_put(&known->inputs, result, input);
    }
    return traced_input(known, array);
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
