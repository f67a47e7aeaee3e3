#include "passes/analysis/stage.h"

#include "ir/linear.h"
#include "ir/work.h"

static bool can_be_member(struct context *cx, const struct stmt *stmt)
{
    return is_plain_map(stmt) && holds_only_reduces(cx, stmt);
}

static struct member new_member(struct context *cx, struct stmt *map, int dim)
{
    return (struct member){map, dim, reads_in(cx, map), count_macs(cx, one_stmt(cx, map))};
}

/* The reader's cut axis must move one index of the read, forwards, and the same one in every read. */
static bool add_reach(struct context *cx, const struct stage *stage, int reader, const struct expr *read,
                      struct member *member)
{
    const struct member *from = &stage->members[reader];
    const struct var *axis = from->map->axes.at[from->dim];
    int dim = -1;
    for (int d = 0; d < read->var->shape.count; d++) {
        if (!expr_uses(read->args.at[d], axis))
            continue;
        if (dim >= 0)
            return false;
        dim = d;
    }
    int64_t scale;
    if (dim < 0 || (member->dim >= 0 && member->dim != dim) ||
        !stride_along(cx, read->args.at[dim], axis, &scale) || scale < 1)
        return false;
    member->dim = dim;
    struct interval offsets = substitute(cx, read->args.at[dim], axis, make_index(cx, 0))->range;
    PUSH(cx, member->reaches, (struct reach){reader, scale, offsets});
    return true;
}

/* False unless the stage holds every reader of the map. */
static bool add_member(struct context *cx, struct stage *stage, const struct table *readers, struct stmt *map)
{
    struct member member = new_member(cx, map, -1);
    for (int reader = 0; reader < stage->count; reader++)
        EACH (expr, read, stage->members[reader].reads)
            if (read->var == map->results.at[0] && !add_reach(cx, stage, reader, read, &member))
                return false;
    if (!member.reaches.count || member.reaches.count != table_number(readers, map->results.at[0]))
        return false;
    stage->members[stage->count++] = member;
    return true;
}

struct stage *find_stage(struct context *cx, struct stmts layers, const struct table *readers, int last,
                         int dim, int most)
{
    if (!can_be_member(cx, layers.at[last]) || extent_of(layers.at[last]->axes.at[dim]) == 1)
        return NULL;
    struct stage *stage = NEW(cx, struct stage);
    stage->members[stage->count++] = new_member(cx, layers.at[last], dim);
    for (int at = last - 1; at >= 0 && stage->count < most; at--)
        if (!can_be_member(cx, layers.at[at]) || !add_member(cx, stage, readers, layers.at[at]))
            break;
    return stage;
}

struct sliced {
    struct var *array;
    int dim;
    struct expr *origin;
};

static struct expr *read_slice(struct rewriter *rewriter, struct expr *e)
{
    struct context *cx = rewriter->cx;
    const struct sliced *slice = e->kind == EXPR_READ ? table_get(rewriter->data, e->var) : NULL;
    if (!slice)
        return e;
    struct expr *back = make_unary(cx, OP_NEG, slice->origin);
    return make_read(cx, slice->array, shift_index(cx, read_indices(e), slice->dim, back), read_fallback(e));
}

struct stmts slice_stage(struct context *cx, const struct stage *stage, int count, const struct part *parts)
{
    struct table sliced = {cx};
    struct stmts slices = {0};
    for (int i = count - 1; i >= 0; i--) {
        const struct member *member = &stage->members[i];
        struct rewriter rewriter = new_simplifying_rewriter(cx);
        rewriter.visit = read_slice;
        rewriter.data = &sliced;
        struct stmt *slice = slice_map(&rewriter, member->map, member->dim, parts[i].origin, parts[i].size);
        struct sliced entry = {slice->results.at[0], member->dim, parts[i].origin};
        table_put(&sliced, member->map->results.at[0], arena_copy(cx, &entry, 1, sizeof entry));
        PUSH(cx, slices, slice);
    }
    return slices;
}

struct stmts layers_of(struct context *cx, const struct program *program)
{
    struct stmts layers = {0};
    EACH (stmt, stmt, program->body)
        if (!is_constant_stmt(stmt))
            PUSH(cx, layers, stmt);
    return layers;
}

void replace_layers(struct context *cx, struct program *program, struct stmts layers)
{
    struct stmts body = {0};
    EACH (stmt, stmt, program->body)
        if (is_constant_stmt(stmt))
            PUSH(cx, body, stmt);
    stmts_append(cx, &body, layers);
    program->body = body;
}
