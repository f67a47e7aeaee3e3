/* A long epilogue as a loop over a tile's rows, and not a copy for each. Its sums wait in local memory. */
#include "passes/lower/lower.h"

#include "ir/linear.h"

struct roll {
    struct lowering *l;
    struct var *axis;    /* the unrolled one that becomes a loop */
    struct var *counter; /* of that loop */
    struct vars others;  /* the unrolled axes that stay so */
};

static int64_t value_at(const struct point *point, const struct var *axis)
{
    return bound_value(point->rewriter, axis)->value.i;
}

static struct expr *place_of(const struct roll *roll, const struct point *point, struct expr *row,
                             struct var *lane)
{
    struct context *cx = roll->l->cx;
    struct expr *place = row;
    EACH (var, axis, roll->others)
        place = make_binary_int(cx, OP_ADD, make_binary_int(cx, OP_MUL, place, extent_of(axis)),
                                value_at(point, axis));
    if (lane)
        place =
            make_binary(cx, OP_ADD, make_binary_int(cx, OP_MUL, place, extent_of(lane)), make_var(cx, lane));
    return simplify(cx, place);
}

/* Stores the result of each point, and has those of `rolled` read it back. */
static void hand_over(const struct roll *roll, struct var *result, struct points points, struct points rolled,
                      struct steps *out)
{
    struct context *cx = roll->l->cx;
    struct var *lane = lane_axis_of(bound_value(points.at[0]->rewriter, result));
    struct shape shape = {0};
    PUSH(cx, shape, points.count * (lane ? extent_of(lane) : 1));
    struct var *sums = new_array(cx, "sums", result->type, shape);
    sums->memory = MEMORY_LOCAL;
    PUSH(cx, roll->l->kernel->arrays, sums);
    EACH (point, point, points) {
        struct expr *place = place_of(roll, point, make_index(cx, value_at(point, roll->axis)), lane);
        PUSH(cx, *out, store_step(cx, sums, place, bound_value(point->rewriter, result), NULL));
    }
    EACH (point, point, rolled)
        bind_var(
            point->rewriter, result,
            make_load(cx, sums, 1, place_of(roll, point, make_var(cx, roll->counter), lane), NULL, NULL));
}

void roll_epilogue(struct lowering *l, const struct stmt *map, struct points points, struct steps *out)
{
    struct context *cx = l->cx;
    struct vars unrolled = vars_with_role(cx, map->axes, ROLE_UNROLL);
    struct roll roll = {l, unrolled.at[0]};
    EACH (var, axis, unrolled)
        roll.axis = extent_of(axis) > extent_of(roll.axis) ? axis : roll.axis;
    EACH (var, axis, unrolled)
        if (axis != roll.axis)
            PUSH(cx, roll.others, axis);
    roll.counter = new_axis(cx, roll.axis->name, extent_of(roll.axis), ROLE_SERIAL);

    struct points rolled = {0};
    EACH (point, point, points)
        if (!value_at(point, roll.axis)) {
            PUSH(cx, rolled,
                 arena_copy(cx, &(struct point){new_inner_rewriter(point->rewriter)}, 1, sizeof *point));
            bind_var(rolled.at[rolled.count - 1]->rewriter, roll.axis, make_var(cx, roll.counter));
        }
    const struct vars *dependences = body_dependences(cx, map);
    for (int i = 0; i < map->body.count; i++)
        for (int r = 0; r < map->body.at[i]->results.count && vars_has(dependences[i], roll.axis); r++)
            hand_over(&roll, map->body.at[i]->results.at[r], points, rolled, out);
    struct steps body = {0};
    EACH (point, point, rolled)
        store_point(l, map, point, rewrite_exprs(point->rewriter, map->values), &body);
    PUSH(cx, *out, loop_step(cx, roll.counter, body));
}

bool can_roll_epilogue(struct context *cx, const struct stmt *map, struct points points)
{
    struct vars unrolled = vars_with_role(cx, map->axes, ROLE_UNROLL);
    const struct vars *dependences = body_dependences(cx, map);
    for (int i = 0; i < map->body.count; i++)
        EACH (var, axis, unrolled)
            if (vars_has(dependences[i], axis) &&
                (map->body.at[i]->kind != STMT_REDUCE || map->body.at[i]->results.at[0]->type == TYPE_F16))
                return false;
    /* Inside another's tile, there are further copies. */
    return unrolled.count && points.count == point_count(unrolled);
}
