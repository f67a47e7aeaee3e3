#include "passes/rewrite/flatten.h"

#include "ir/linear.h"
#include "ir/loop.h"
#include "ir/rewrite.h"

/* What became of an array that was lifted. */
struct lifted {
    struct var *array;
    struct vars axes; /* of the parent, which now index it */
    bool axes_last;
};

static struct expr *read_lifted(struct rewriter *rewriter, struct expr *e)
{
    struct context *cx = rewriter->cx;
    const struct lifted *lifted = e->kind == EXPR_READ ? table_get(rewriter->data, e->var) : NULL;
    if (!lifted)
        return e;
    struct exprs indices = {0};
    exprs_append(cx, &indices, lifted->axes_last ? read_indices(e) : make_vars(cx, lifted->axes));
    exprs_append(cx, &indices, lifted->axes_last ? make_vars(cx, lifted->axes) : read_indices(e));
    return make_read(cx, lifted->array, indices, read_fallback(e));
}

static struct stmt *with_fresh_axes(struct context *cx, const struct stmt *stmt)
{
    struct rewriter cloner = new_simplifying_rewriter(cx);
    return clone_stmt(&cloner, stmt);
}

/* A scatter's base needs a copy for each point of the axes that the scatter takes on. */
static void lift_base(struct rewriter *rewriter, struct stmt *scatter, struct vars axes, struct stmts *out)
{
    struct context *cx = rewriter->cx;
    if (!scatter->base || (!axes.count && !table_get(rewriter->data, scatter->base)))
        return;
    struct stmt *copy = new_copy(cx, scatter->base->name, scatter->base);
    struct vars space = vars_slice(axes, 0, axes.count);
    vars_append(cx, &space, copy->axes);
    copy = with_fresh_axes(
        cx, new_map(cx, scatter->base->name, space, copy->body, rewrite_exprs(rewriter, copy->values)));
    PUSH(cx, *out, copy);
    scatter->base = copy->results.at[0];
}

/* A scatter that stays nested cannot start from an array that has gained dimensions. */
static void copy_moved_bases(struct rewriter *rewriter, struct stmt *stmt)
{
    struct stmts body = {0};
    EACH (stmt, inner, stmt->body) {
        copy_moved_bases(rewriter, inner);
        lift_base(rewriter, inner, (struct vars){0}, &body);
        PUSH(rewriter->cx, body, inner);
    }
    stmt->body = body;
}

static struct stmt *over_axes(struct context *cx, struct stmt *stmt, struct vars axes, bool axes_last)
{
    const char *name = stmt->results.at[0]->name;
    if (stmt->kind == STMT_REDUCE)
        return new_map(cx, name, axes, one_stmt(cx, stmt), read_results(cx, stmt, (struct exprs){0}));
    struct stmt *wider = arena_copy(cx, stmt, 1, sizeof *stmt);
    wider->axes = wider->results = (struct vars){0};
    vars_append(cx, &wider->axes, axes_last ? stmt->axes : axes);
    vars_append(cx, &wider->axes, axes_last ? axes : stmt->axes);
    if (stmt->kind == STMT_LOOP) {
        add_loop_results(cx, wider, name);
        return wider;
    }
    if (stmt->kind != STMT_HIST && stmt->place.count) {
        wider->place = make_vars(cx, axes);
        exprs_append(cx, &wider->place, stmt->place);
    }
    struct shape shape = shape_of_axes(cx, axes_last ? wider->axes : axes);
    for (int d = 0; !axes_last && d < stmt->results.at[0]->shape.count; d++)
        PUSH(cx, shape, stmt->results.at[0]->shape.at[d]);
    add_results(cx, wider, name, shape);
    return wider;
}

static struct vars in_order_of(struct context *cx, struct vars space, struct vars axes)
{
    struct vars ordered = {0};
    EACH (var, axis, space)
        if (vars_has(axes, axis))
            PUSH(cx, ordered, axis);
    return ordered;
}

static struct stmts lift(struct context *cx, struct stmt *parent, int count, bool axes_last)
{
    struct table moved = {cx};
    struct rewriter rewriter = new_simplifying_visitor(cx, read_lifted, &moved);
    const struct vars *dependences = body_dependences(cx, parent);
    struct stmts out = {0};
    for (int i = 0; i < count; i++) {
        struct stmt *stmt = parent->body.at[i];
        struct vars axes = in_order_of(cx, stmt_space(cx, parent), dependences[i]);
        copy_moved_bases(&rewriter, stmt);
        rewrite_stmt(&rewriter, stmt);
        lift_base(&rewriter, stmt, axes, &out);
        struct stmt *outer = with_fresh_axes(cx, over_axes(cx, stmt, axes, axes_last));
        for (int r = 0; r < stmt->results.count; r++) {
            struct lifted lifted = {outer->results.at[r], axes, axes_last};
            table_put(&moved, stmt->results.at[r], arena_copy(cx, &lifted, 1, sizeof lifted));
        }
        PUSH(cx, out, outer);
    }
    parent->body = (struct stmts){parent->body.at + count, parent->body.count - count};
    rewrite_stmt(&rewriter, parent);
    return out;
}

struct stmts lift_body(struct context *cx, struct stmt *parent)
{
    return lift(cx, parent, parent->body.count, false);
}

struct stmt *lift_partial(struct context *cx, struct stmt *parent)
{
    return lift(cx, parent, 1, true).at[0];
}

int64_t lifted_elements(struct context *cx, const struct stmt *parent)
{
    const struct vars *dependences = body_dependences(cx, parent);
    int64_t most = 0;
    for (int i = 0; i < parent->body.count; i++)
        EACH (var, result, parent->body.at[i]->results)
            most = max64(most, saturating_mul(point_count(dependences[i]), shape_elements(result->shape)));
    return most;
}

struct stmt *nest_segments(struct context *cx, struct stmt *hist)
{
    struct shape shape = hist->results.at[0]->shape;
    struct shape bins = {shape.at + hist->axes.count, shape.count - hist->axes.count};
    struct vars bin_axes = axes_over(cx, bins);
    struct stmt *map = NEW(cx, struct stmt);
    *map = (struct stmt){STMT_MAP,
                         hist->loc,
                         hist->results,
                         vars_slice(hist->axes, 0, hist->axes.count),
                         .body = one_stmt(cx, hist),
                         .notes = hist->notes};
    vars_append(cx, &map->axes, bin_axes);
    hist->notes.layer = 0;
    hist->axes = hist->results = (struct vars){0};
    add_results(cx, hist, "bins", bins);
    map->values = read_results(cx, hist, make_vars(cx, bin_axes));
    return map;
}

static bool is_result_read(const struct stmt *writer, const struct expr *e)
{
    return e->kind == EXPR_READ && vars_has(writer->results, e->var);
}

bool reads_in_step(struct context *cx, const struct stmt *reader, const struct stmt *writer)
{
    struct shape shape = writer->results.at[0]->shape;
    if (reader->kind != STMT_MAP || reader->body.count || reader->notes.schedule ||
        point_count(reader->axes) != shape_elements(shape))
        return false;
    struct expr *own = point_number(cx, reader->axes);
    struct exprs nodes = expr_nodes(cx, stmt_exprs(cx, reader));
    EACH (expr, e, nodes)
        if (is_result_read(writer, e) && (read_fallback(e) || flat_offset(cx, shape, read_indices(e)) != own))
            return false;
    return reader->results.at[0]->shape.count;
}

void absorb_reader(struct context *cx, struct stmt *writer, const struct stmt *reader)
{
    struct expr *offset = flat_offset(cx, writer->results.at[0]->shape, stmt_destination(cx, writer));
    struct rewriter rewriter = new_simplifying_rewriter(cx);
    bind_vars(&rewriter, reader->axes, numbered_point(cx, reader->axes, offset));
    struct exprs nodes = expr_nodes(cx, stmt_exprs(cx, reader));
    EACH (expr, e, nodes)
        if (is_result_read(writer, e))
            bind_expr(&rewriter, e, writer->values.at[vars_find(writer->results, e->var)]);
    writer->place = rewrite_exprs(&rewriter, stmt_destination(cx, reader));
    writer->values = rewrite_exprs(&rewriter, reader->values);
    writer->results = reader->results;
    writer->notes.layer = reader->notes.layer;
}
