/* The kernel for one statement. Each axis becomes what its role says: a loop, copies of the code, or lanes.
 * A statement in a body is placed after the last loop that it depends on, and the copies of a tile share its
 * loops. Reads become loads with guards. */
#include "passes/lower/lower.h"

#include "ir/linear.h"

/* A statement being lowered. */
struct nest {
    const struct stmt *stmt;
    struct vars space;
    int *depths; /* of each statement in the body */
};

static void lower_level(struct lowering *l, const struct nest *nest, int depth, struct points points,
                        enum level level, struct steps *out);
static void lower_stmt(struct lowering *l, const struct stmt *stmt, struct points points, enum level level,
                       struct steps *out);

static struct expr *lower_read(struct rewriter *rewriter, struct expr *e)
{
    struct context *cx = rewriter->cx;
    if (e->kind != EXPR_READ)
        return without_dot(cx, e);
    struct exprs indices = read_indices(e);
    struct expr *guard = read_fallback(e) ? in_bounds(cx, e->var->shape, indices) : NULL;
    return make_load(cx, e->var, 1, access_offset(cx, e->var->shape, indices), guard, read_fallback(e));
}

static struct point *inner_point(struct context *cx, const struct point *outer)
{
    struct point point = {new_inner_rewriter(outer->rewriter), outer->sums, outer->step};
    return arena_copy(cx, &point, 1, sizeof point);
}

static struct points unroll(struct context *cx, struct points points, const struct var *axis)
{
    struct points copies = {0};
    EACH (point, point, points)
        for (int i = 0; i < extent_of(axis); i++) {
            struct point *copy = inner_point(cx, point);
            bind_var(copy->rewriter, axis, make_index(cx, i));
            copy->step = point->step * (int)extent_of(axis) + i;
            PUSH(cx, copies, copy);
        }
    return copies;
}

static void lower_points(struct lowering *l, const struct stmt *stmt, struct points points, struct steps *out)
{
    switch (stmt->kind) {
    case STMT_REDUCE: update_sums(l, stmt, points, out); break;
    case STMT_SCAN: update_prefixes(l, stmt, points, out); break;
    case STMT_HIST: update_bins(l, stmt, points, out); break;
    case STMT_LOOP: break; /* see `lower_steps` */
    case STMT_MAP:
    case STMT_SCATTER:
        if (stmt->notes.rolls_epilogue && can_roll_epilogue(l->cx, stmt, points))
            roll_epilogue(l, stmt, points, out);
        else
            EACH (point, point, points)
                store_point(l, stmt, point, rewrite_exprs(point->rewriter, stmt->values), out);
    }
}

static void declare_digits(struct context *cx, struct vars axes, struct expr *number, struct steps *out)
{
    struct exprs digits = numbered_point(cx, axes, number);
    for (int i = 0; i < axes.count; i++)
        PUSH(cx, *out, declare_step(cx, axes.at[i], digits.at[i]));
}

/* The consecutive axes from `depth` that have its role. */
static struct vars run_of_axes(const struct nest *nest, int depth)
{
    int end = depth;
    while (end < nest->space.count && nest->space.at[end]->role == nest->space.at[depth]->role)
        end++;
    return vars_slice(nest->space, depth, end);
}

static void lower_body_at(struct lowering *l, const struct nest *nest, int depth, struct points points,
                          enum level level, struct steps *out)
{
    for (int i = 0; i < nest->stmt->body.count; i++)
        if (nest->depths[i] == depth)
            lower_stmt(l, nest->stmt->body.at[i], points, level, out);
}

/* The code for one value of the merged axes from `depth` on, which is `number`. */
static struct steps lower_shared_point(struct lowering *l, const struct nest *nest, int depth,
                                       struct points points, struct expr *number)
{
    struct vars axes = run_of_axes(nest, depth);
    enum level level = axes.at[0]->role == ROLE_GROUP ? group_level(l->target) : LEVEL_ITEM;
    struct steps body = {0};
    declare_digits(l->cx, axes, number, &body);
    for (int passed = 0; passed < axes.count; passed++)
        if (passed || (!depth && nest->stmt == l->kernel->origin))
            lower_body_at(l, nest, depth + passed, points, level, &body);
    lower_level(l, nest, depth + axes.count, points, level, &body);
    return body;
}

static void lower_loop(struct lowering *l, const struct nest *nest, int depth, struct points points,
                       enum level level, struct steps *out)
{
    struct context *cx = l->cx;
    struct var *axis = nest->space.at[depth];
    struct steps body = {0};
    switch (axis->role) {
    case ROLE_DOT:
    case ROLE_UNROLL: lower_level(l, nest, depth + 1, unroll(cx, points, axis), level, out); break;
    case ROLE_VECTOR: lower_level(l, nest, depth + 1, points, level, out); break;
    case ROLE_SERIAL:
        lower_level(l, nest, depth + 1, points, level, &body);
        PUSH(cx, *out, loop_step(cx, axis, body));
        break;
    case ROLE_GROUP:
    case ROLE_ITEM: {
        /* What one item runs alone cannot be shared again. */
        enum role role = level == LEVEL_ITEM ? ROLE_SERIAL : axis->role;
        struct var *counter =
            new_axis(cx, role_name(axis->role), point_count(run_of_axes(nest, depth)), role);
        PUSH(cx, *out,
             loop_step(cx, counter, lower_shared_point(l, nest, depth, points, make_var(cx, counter))));
    }
    }
}

/* One segment of a loop. */
static void lower_steps(struct lowering *l, const struct nest *nest, struct points points, enum level level,
                        struct steps *out)
{
    EACH (point, point, points) {
        struct steps step = {0};
        start_carried(l, nest->stmt, point, level, out);
        lower_body_at(l, nest, nest->space.count, (struct points){&point, 1}, level, &step);
        repeat_step(l, nest->stmt, point, level, step, out);
    }
}

static void lower_inward(struct lowering *l, const struct nest *nest, int depth, struct points points,
                         enum level level, struct steps *out)
{
    const struct stmt *stmt = nest->stmt;
    if ((stmt->kind == STMT_REDUCE || stmt->kind == STMT_SCAN) && depth == stmt->axes.count)
        start_sums(l, stmt, points, out);
    if (stmt->kind == STMT_LOOP && depth == stmt->axes.count)
        lower_steps(l, nest, points, level, out);
    else if (depth < nest->space.count)
        lower_loop(l, nest, depth, points, level, out);
    else
        lower_points(l, stmt, points, out);
}

/* Every item of a group can run a reduce, to have its result, and count a loop's steps; but what is stored
 * must be stored by one. */
static void lower_level(struct lowering *l, const struct nest *nest, int depth, struct points points,
                        enum level level, struct steps *out)
{
    struct context *cx = l->cx;
    lower_body_at(l, nest, depth, points, level, out);
    if (level != LEVEL_GROUP || nest->stmt->kind == STMT_REDUCE || nest->stmt->kind == STMT_LOOP ||
        vars_with_role(cx, vars_slice(nest->space, depth, nest->space.count), ROLE_ITEM).count) {
        lower_inward(l, nest, depth, points, level, out);
        return;
    }
    struct steps body = {0};
    lower_inward(l, nest, depth, points, LEVEL_ITEM, &body);
    PUSH(cx, *out, loop_step(cx, new_axis(cx, "item", 1, ROLE_ITEM), body));
}

static struct nest nest_of(struct context *cx, const struct stmt *stmt)
{
    struct nest nest = {stmt, stmt_space(cx, stmt), NEW_ARRAY(cx, int, stmt->body.count)};
    const struct vars *dependences = body_dependences(cx, stmt);
    for (int i = 0; i < stmt->body.count; i++)
        nest.depths[i] = depth_of(nest.space, dependences[i]);
    return nest;
}

static bool agree_on(struct vars vars, const struct point *a, const struct point *b)
{
    EACH (var, var, vars)
        if (bound_value(a->rewriter, var) != bound_value(b->rewriter, var) ||
            rewrite_array(a->rewriter, var) != rewrite_array(b->rewriter, var))
            return false;
    return true;
}

static void allocate_results(struct lowering *l, const struct stmt *stmt, const struct point *point,
                             enum level level)
{
    EACH (var, result, stmt->results) {
        struct var *array = copy_var(l->cx, result);
        array->memory =
            level == LEVEL_GROUP || result->memory == MEMORY_LOCAL ? MEMORY_LOCAL : MEMORY_PRIVATE;
        bind_array(point->rewriter, result, array);
        PUSH(l->cx, l->kernel->arrays, array);
    }
}

static void bind_results(struct context *cx, const struct stmt *stmt, const struct point *point,
                         const struct point *computed)
{
    for (int i = 0; i < stmt->results.count; i++) {
        struct var *result = stmt->results.at[i];
        if (stmt->kind == STMT_REDUCE)
            bind_var(point->rewriter, result, make_var(cx, computed->sums.at[i]));
        else
            bind_array(point->rewriter, result, rewrite_array(computed->rewriter, result));
    }
}

/* Lowers the statement once for each distinct point, with all the copies sharing its loops. */
static void lower_stmt(struct lowering *l, const struct stmt *stmt, struct points points, enum level level,
                       struct steps *out)
{
    struct context *cx = l->cx;
    struct vars free = free_vars(cx, stmt);
    struct points distinct = {0};
    struct point **twins = NEW_ARRAY(cx, struct point *, points.count);
    for (int i = 0; i < points.count; i++) {
        int at = 0;
        while (at < distinct.count && !agree_on(free, points.at[i], distinct.at[at]))
            at++;
        if (at >= distinct.count)
            PUSH(cx, distinct, inner_point(cx, points.at[i]));
        twins[i] = distinct.at[at];
    }
    if (stmt->kind != STMT_REDUCE)
        EACH (point, point, distinct)
            allocate_results(l, stmt, point, level);
    if (stmt->notes.prologue) {
        struct nest first = nest_of(cx, stmt->notes.prologue);
        lower_level(l, &first, 0, distinct, level, out);
    }
    struct nest nest = nest_of(cx, stmt);
    lower_level(l, &nest, 0, distinct, level, out);
    for (int i = 0; i < points.count; i++)
        bind_results(cx, stmt, points.at[i], twins[i]);
}

/* Items that share nothing are dealt out to groups in order. */
static struct step *lower_items(struct lowering *l, const struct nest *nest, struct points points,
                                int64_t items)
{
    struct context *cx = l->cx;
    struct var *group = new_axis(cx, "group", ceil_div(items, l->kernel->group_size), ROLE_GROUP);
    struct var *item = new_axis(cx, "item", l->kernel->group_size, ROLE_ITEM);
    struct vars both = {(struct var *[]){group, item}, 2};
    struct expr *number = point_number(cx, both);
    struct steps body = lower_shared_point(l, nest, 0, points, number);
    struct step *within = if_step(cx, make_binary_int(cx, OP_LT, number, items), body, (struct steps){0});
    return loop_step(cx, group, one_step(cx, loop_step(cx, item, one_step(cx, within))));
}

void pass_lower(struct compilation *c, struct kernel *kernel)
{
    struct context *cx = c->cx;
    const struct stmt *stmt = kernel->origin;
    struct lowering l = {cx, &c->options.target, kernel, lower_stmt};
    struct rewriter rewriter = new_simplifying_visitor(cx, lower_read, NULL);
    rewriter.outer = &c->homes;
    struct points points = {(struct point *[]){&(struct point){&rewriter}}, 1};
    struct nest nest = nest_of(cx, stmt);
    enum role role = nest.space.count ? nest.space.at[0]->role : ROLE_SERIAL;
    struct steps body = {0};
    kernel->group_size = stmt->notes.group_size;
    if (role == ROLE_ITEM) {
        PUSH(cx, body, lower_items(&l, &nest, points, point_count(run_of_axes(&nest, 0))));
    } else if (role == ROLE_GROUP) {
        lower_loop(&l, &nest, 0, points, LEVEL_GRID, &body);
    } else {
        lower_level(&l, &nest, 0, points, group_level(l.target), &body);
        body = one_step(cx, loop_step(cx, new_axis(cx, "group", 1, ROLE_GROUP), body));
    }
    if (!kernel->group_size)
        kernel->group_size = (int)min64(l.target->group_size,
                                        c->options.group_size ? INT32_MAX : max64(1, most_items(cx, body)));
    struct rewriter tidier = new_rewriter(cx);
    kernel->body = rewrite_steps(&tidier, body);
}
