#include "ir/loop.h"

#include "ir/table.h"

struct var *add_carried(struct context *cx, struct stmt *loop, const char *name, struct var *first)
{
    struct var *array = new_array(cx, name, first->type, first->shape);
    PUSH(cx, loop->carried, array);
    PUSH(cx, loop->start, make_var(cx, first));
    return array;
}

/* The result of a reduce is never stored. */
static struct table arrays_stored_by(struct context *cx, struct stmts stmts)
{
    struct table stored = {cx};
    EACH (stmt, stmt, stmts)
        EACH (var, result, stmt->results)
            table_add(&stored, result, stmt->kind != STMT_REDUCE);
    return stored;
}

static struct exprs in_own_body(struct context *cx, struct stmt *loop, struct exprs wholes)
{
    struct table stored = arrays_stored_by(cx, loop->body);
    struct exprs own = {0};
    EACH (expr, whole, wholes) {
        struct var *array = whole->var;
        if (!table_number(&stored, array)) {
            struct stmt *copy = new_copy(cx, array->name, array);
            PUSH(cx, loop->body, copy);
            array = copy->results.at[0];
        }
        PUSH(cx, own, make_var(cx, array));
    }
    return own;
}

void copy_outer_arrays(struct context *cx, struct stmt *loop)
{
    loop->start = in_own_body(cx, loop, loop->start);
    loop->values = in_own_body(cx, loop, loop->values);
}

static struct shape result_shape(struct context *cx, const struct stmt *loop, int position)
{
    struct shape shape =
        shape_of_axes(cx, position < loop->carried.count ? loop->axes : stmt_space(cx, loop));
    struct shape part = given_array(loop, position)->shape;
    for (int d = 0; d < part.count; d++)
        PUSH(cx, shape, part.at[d]);
    return shape;
}

void add_loop_results(struct context *cx, struct stmt *loop, const char *name)
{
    for (int i = 0; i < loop->values.count; i++)
        PUSH(cx, loop->results, new_array(cx, name, given_array(loop, i)->type, result_shape(cx, loop, i)));
}

void close_loop(struct context *cx, struct stmt *loop, const char *name, struct vars given)
{
    loop->kind = STMT_LOOP;
    loop->values = make_vars(cx, given);
    /* The rounding of halves would build up from step to step. */
    loop->notes.keeps_f32 = true;
    copy_outer_arrays(cx, loop);
    add_loop_results(cx, loop, name);
}

struct loop_body split_loop_body(struct context *cx, const struct stmt *loop)
{
    struct loop_body body = {0};
    const struct vars *dependences = body_dependences(cx, loop);
    for (int i = 0; i < loop->body.count; i++)
        PUSH(cx, *(vars_has(dependences[i], loop->folded.at[0]) ? &body.step : &body.before),
             loop->body.at[i]);
    return body;
}

static bool are_stored_by(struct context *cx, struct exprs wholes, struct stmts stmts)
{
    struct table stored = arrays_stored_by(cx, stmts);
    EACH (expr, whole, wholes)
        if (whole->kind != EXPR_VAR || !table_number(&stored, whole->var))
            return false;
    return true;
}

static bool holds(const struct var *array, enum scalar type, struct shape shape)
{
    return array->type == type && shapes_equal(array->shape, shape);
}

const char *loop_fault(struct context *cx, const struct stmt *loop)
{
    struct vars carried = loop->carried;
    if (loop->folded.count != 1 || loop->combiner || loop->base || loop->place.count || !carried.count ||
        loop->start.count != carried.count || loop->values.count < carried.count ||
        loop->values.count != loop->results.count)
        return "a loop of the wrong form";
    if (!are_stored_by(cx, loop->start, split_loop_body(cx, loop).before) ||
        !are_stored_by(cx, loop->values, loop->body))
        return "a loop takes an array that its body has not stored";
    if (loop->condition &&
        (!vars_has(carried, loop->condition) || !holds(loop->condition, TYPE_BOOL, (struct shape){0})))
        return "a loop's condition is no carried bool";
    for (int i = 0; i < carried.count; i++)
        if (!holds(first_array(loop, i), carried.at[i]->type, carried.at[i]->shape) ||
            !holds(given_array(loop, i), carried.at[i]->type, carried.at[i]->shape))
            return "a carried array changes its type";
    for (int i = 0; i < loop->results.count; i++)
        if (!holds(loop->results.at[i], given_array(loop, i)->type, result_shape(cx, loop, i)))
            return "values do not match the results";
    return NULL;
}
