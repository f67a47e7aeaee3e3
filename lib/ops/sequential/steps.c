#include "lib/ops/sequential/steps.h"

#include "ir/loop.h"

struct open_loop begin_loop(const struct layer *layer, struct shape segments, int64_t count)
{
    struct context *cx = layer->cx;
    struct layer *inside = arena_copy(cx, layer, 1, sizeof *layer);
    inside->program = NEW(cx, struct program);
    struct stmt *stmt = NEW(cx, struct stmt);
    stmt->axes = result_axes(layer, segments);
    stmt->folded = one_var(cx, new_axis(cx, "step", count, ROLE_SERIAL));
    return (struct open_loop){layer, inside, stmt, make_vars(cx, stmt->axes).at,
                              make_var(cx, stmt->folded.at[0])};
}

struct var *carry(struct open_loop loop, struct var *first)
{
    return add_carried(loop.layer->cx, loop.stmt, "state", first);
}

struct vars end_loop(struct open_loop loop, struct vars given)
{
    struct context *cx = loop.layer->cx;
    loop.stmt->body = loop.inside->program->body;
    close_loop(cx, loop.stmt, loop.layer->name, given);
    PUSH(cx, loop.layer->program->body, loop.stmt);
    return loop.stmt->results;
}

struct grid grid_over(const struct layer *layer, struct shape shape)
{
    struct vars axes = result_axes(layer, shape);
    return (struct grid){axes, make_vars(layer->cx, axes).at};
}

struct expr *joined_index(struct context *cx, struct expr *major, int64_t extent, struct expr *minor)
{
    return make_binary(cx, OP_ADD, make_binary_int(cx, OP_MUL, major, extent), minor);
}
