#include "passes/analysis/layers.h"

#include "ir/linear.h"
#include "ir/text.h"
#include "ir/work.h"

#include <stdlib.h>

/* Each piece is a launch, and a level of the expression that joins them. */
enum { MOST_PIECES = 128 };

struct exprs reads_in(struct context *cx, struct stmt *stmt)
{
    struct exprs reads = {0};
    struct stmts all = all_stmts(cx, one_stmt(cx, stmt));
    EACH (stmt, inner, all) {
        struct exprs nodes = expr_nodes(cx, stmt_exprs(cx, inner));
        EACH (expr, e, nodes)
            if (e->kind == EXPR_READ)
                PUSH(cx, reads, e);
    }
    return reads;
}

struct table count_readers(struct context *cx, const struct program *program)
{
    struct table readers = {cx};
    EACH (stmt, stmt, program->body) {
        struct exprs reads = reads_in(cx, stmt);
        EACH (expr, read, reads)
            table_add(&readers, read->var, 1);
    }
    struct stmts all = all_stmts(cx, program->body);
    EACH (stmt, stmt, all)
        if (stmt->base)
            table_add(&readers, stmt->base, 1);
    EACH (var, output, program->outputs)
        table_add(&readers, output, 1);
    return readers;
}

struct table find_producers(struct context *cx, const struct program *program)
{
    struct table producers = {cx};
    EACH (stmt, stmt, program->body)
        EACH (var, result, stmt->results)
            table_put(&producers, result, stmt);
    return producers;
}

bool is_plain_map(const struct stmt *stmt)
{
    return stmt->kind == STMT_MAP && stmt->results.count == 1 && !stmt->place.count &&
           !is_constant_stmt(stmt) && (!stmt->axes.count || stmt->axes.at[0]->role == ROLE_SERIAL);
}

bool holds_only_reduces(struct context *cx, const struct stmt *stmt)
{
    struct stmts all = all_stmts(cx, stmt->body);
    EACH (stmt, inner, all)
        if (inner->kind != STMT_REDUCE)
            return false;
    return true;
}

struct exprs shift_index(struct context *cx, struct exprs indices, int dim, struct expr *amount)
{
    struct exprs shifted = {0};
    exprs_append(cx, &shifted, indices);
    shifted.at[dim] = simplify(cx, make_binary(cx, OP_ADD, indices.at[dim], amount));
    return shifted;
}

struct stmt *slice_map(struct rewriter *rewriter, const struct stmt *map, int dim, struct expr *origin,
                       int64_t size)
{
    struct context *cx = rewriter->cx;
    struct vars axes = {0};
    for (int d = 0; d < map->axes.count; d++)
        PUSH(cx, axes,
             new_axis(cx, map->axes.at[d]->name, d == dim ? size : extent_of(map->axes.at[d]), ROLE_SERIAL));
    bind_vars(rewriter, map->axes, shift_index(cx, make_vars(cx, axes), dim, origin));
    struct stmts body = clone_stmts(rewriter, map->body);
    struct stmt *slice =
        new_map(cx, map->results.at[0]->name, axes, body, rewrite_exprs(rewriter, map->values));
    slice->loc = map->loc;
    slice->notes = map->notes;
    prune_body(cx, slice);
    return slice;
}

/* The axis that `e` compares with a constant to make its choice, or NULL. */
static const struct var *choosing_axis(const struct expr *e)
{
    const struct expr *test = is_op(e, OP_SELECT) ? e->args.at[0] : NULL;
    bool simple = test && (is_op(test, OP_LT) || is_op(test, OP_GE)) && test->args.at[0]->kind == EXPR_VAR &&
                  test->args.at[1]->kind == EXPR_CONST;
    return simple ? test->args.at[0]->var : NULL;
}

static int ascending(const void *a, const void *b)
{
    return (*(const int64_t *)a > *(const int64_t *)b) - (*(const int64_t *)a < *(const int64_t *)b);
}

struct stmts pieces_of(struct context *cx, const struct stmt *map, int *dim)
{
    struct stmts pieces = {0};
    if (!is_plain_map(map) || map->body.count)
        return pieces;
    struct exprs nodes = expr_nodes(cx, map->values);
    const struct var *axis = NULL;
    EACH (expr, e, nodes)
        if (choosing_axis(e) && !is_index_math(e->args.at[1]) && !is_index_math(e->args.at[2]))
            axis = choosing_axis(e);
    *dim = vars_find(map->axes, axis);
    if (!axis || *dim < 0)
        return pieces;
    struct shape ends = {0};
    PUSH(cx, ends, extent_of(axis));
    EACH (expr, e, nodes)
        if (choosing_axis(e) == axis)
            PUSH(cx, ends, min64(e->args.at[0]->args.at[1]->value.i, extent_of(axis)));
    qsort(ends.at, (size_t)ends.count, sizeof *ends.at, ascending);
    for (int64_t i = 0, start = 0; i < ends.count && ends.count <= MOST_PIECES; i++)
        if (ends.at[i] > start) {
            struct rewriter rewriter = new_simplifying_rewriter(cx);
            PUSH(cx, pieces, slice_map(&rewriter, map, *dim, make_index(cx, start), ends.at[i] - start));
            start = ends.at[i];
        }
    return pieces;
}

void join_pieces(struct context *cx, struct stmt *map, int dim, struct stmts pieces)
{
    struct exprs at = make_vars(cx, map->axes);
    struct expr *value = NULL;
    int64_t end = extent_of(map->axes.at[dim]);
    for (int i = pieces.count - 1; i >= 0; i--) {
        struct var *piece = pieces.at[i]->results.at[0];
        int64_t start = end - piece->shape.at[dim];
        struct expr *read = make_read(cx, piece, shift_index(cx, at, dim, make_index(cx, -start)), NULL);
        value = value ? make_select(cx, make_binary_int(cx, OP_LT, at.at[dim], end), read, value) : read;
        end = start;
    }
    map->body = (struct stmts){0};
    map->values = one_expr(cx, value);
}

void write_into(struct context *cx, struct stmt *map, struct var *base, struct var *result, int dim,
                int64_t start)
{
    map->place = shift_index(cx, stmt_destination(cx, map), dim, make_index(cx, start));
    map->kind = base ? STMT_SCATTER : STMT_MAP;
    map->base = base;
    map->results = (struct vars){0};
    PUSH(cx, map->results, result);
}

struct layers *record_layers(struct context *cx, const struct program *program)
{
    struct layers *layers = NEW(cx, struct layers);
    layers->owners.cx = cx;
    EACH (stmt, stmt, program->body) {
        if (is_constant_stmt(stmt))
            continue;
        struct var *result = stmt->results.at[0];
        struct layer_record *layer = NEW(cx, struct layer_record);
        *layer = (struct layer_record){result, result->name, .macs = count_macs(cx, one_stmt(cx, stmt))};
        result->name = format(cx, "%s", result->name);
        table_put(&layers->owners, result->name, layer);
        PUSH(cx, *layers, layer);
    }
    return layers;
}

struct layer_record *layer_of(const struct layers *layers, const struct stmt *stmt)
{
    struct layer_record *kept = table_get(&layers->owners, stmt);
    return kept ? kept : table_get(&layers->owners, stmt->results.at[0]->name);
}

void keep_layer_of(struct layers *layers, const struct stmt *stmt)
{
    table_put(&layers->owners, stmt, layer_of(layers, stmt));
}
