/* Checks the segmented operations, and brings them to the IR's normal form. */
#include "ir/check.h"

#include "ir/loop.h"
#include "ir/rewrite.h"
#include "ir/text.h"

#include <string.h>

static struct vars declare_space(struct checker *c, struct space space, bool group)
{
    struct vars axes = {0};
    for (int i = 0; i < space.count; i++) {
        const struct axis *axis = &space.at[i];
        struct var *var =
            new_axis(c->cx, axis->name.text, check_extent(c, axis->bound), group ? ROLE_GROUP : axis->role);
        declare_value(c, axis->name.text, scalar_part(axis->name.loc, make_var(c->cx, var)));
        PUSH(c->cx, axes, var);
    }
    return axes;
}

static struct exprs require_scalars(struct checker *c, struct parts parts)
{
    struct exprs values = {0};
    for (int i = 0; i < parts.count; i++)
        PUSH(c->cx, values, require_scalar(c, parts.at[i]));
    return values;
}

static struct exprs require_operand(struct checker *c, struct parts parts, const struct combiner *combiner)
{
    if (parts.count != combiner->left.count)
        refuse(c, parts.at[0].loc, "expected %d value%s for operator '%s', found %d", combiner->left.count,
               combiner->left.count == 1 ? "" : "s", combiner->name, parts.count);
    for (int i = 0; i < parts.count; i++)
        parts.at[i] = require(c, parts.at[i], combiner->left.at[i]->type, (struct shape){0},
                              format(c->cx, "operator '%s'", combiner->name));
    return require_scalars(c, parts);
}

static void check_combiner(struct checker *c, struct token name, struct parts parts, struct stmt *stmt)
{
    const struct binding *binding = look_up(c, BINDING_OPERATOR, name.text);
    enum opcode op;
    if (binding) {
        stmt->combiner = binding->combiner;
        stmt->values = require_operand(c, parts, stmt->combiner);
    } else if (builtin_combiner_opcode(name.text, &op)) {
        stmt->values = require_scalars(c, parts);
        EACH (expr, value, stmt->values)
            if (!opcode_takes(op, value->type))
                refuse(c, name.loc, "operator '%s' does not take %s", name.text, scalar_name(value->type));
        stmt->combiner = builtin_combiner(c->cx, op, stmt->values);
    } else {
        refuse(
            c, name.loc,
            "unknown operator '%s': expected add, mul, min, max, minimum, maximum, and, or, xor or an `op`",
            name.text);
    }
    if (stmt->kind == STMT_HIST && !stmt->combiner->commutative)
        refuse(c, name.loc, "expected a commutative operator for hist, but '%s' is not declared so",
               name.text);
}

/* A body that gives arrays becomes a map over their elements as well, one map for each shape. */
static struct parts emit_map_of_arrays(struct checker *c, const struct stmt *map, struct parts parts,
                                       struct loc loc)
{
    struct parts results = {0};
    for (int first = 0, end = 0; first < parts.count; first = end) {
        struct shape shape = part_shape(parts.at[first]);
        struct vars inner = axes_over(c->cx, shape);
        struct vars axes = vars_slice(map->axes, 0, map->axes.count);
        struct exprs values = {0};
        vars_append(c->cx, &axes, inner);
        while (end < parts.count && shapes_equal(part_shape(parts.at[end]), shape))
            PUSH(c->cx, values, element_of(c, parts.at[end++], inner));
        struct stmt *stmt = new_map(c->cx, unnamed, axes, map->body, values);
        if (end < parts.count) {
            struct rewriter rewriter = new_rewriter(c->cx);
            stmt = clone_stmt(&rewriter, stmt);
            c->steps += 100 * (int64_t)all_stmts(c->cx, stmt->body).count;
        }
        struct parts made = emit(c, stmt, loc);
        for (int i = 0; i < made.count; i++)
            PUSH(c->cx, results, made.at[i]);
    }
    return results;
}

static struct parts emit_reduce(struct checker *c, struct stmt *reduce, struct loc loc)
{
    struct vars segment = reduce->axes;
    reduce->axes = (struct vars){0};
    reduce->loc = loc;
    add_results(c->cx, reduce, segment.count ? "acc" : unnamed, (struct shape){0});
    if (!segment.count)
        return emit(c, reduce, loc);
    struct exprs values = read_results(c->cx, reduce, (struct exprs){0});
    return emit(c, new_map(c->cx, unnamed, segment, one_stmt(c->cx, reduce), values), loc);
}

static struct shape result_shape(struct checker *c, const struct stmt *stmt, struct shape into)
{
    if (stmt->kind != STMT_HIST)
        return stmt->place.count ? into : shape_of_axes(c->cx, stmt_space(c->cx, stmt));
    struct shape shape = shape_of_axes(c->cx, stmt->axes);
    for (int d = 0; d < into.count; d++)
        PUSH(c->cx, shape, into.at[d]);
    return shape;
}

static struct parts check_start(struct checker *c, const struct block *start)
{
    const struct scope *scope = c->scope;
    check_lets(c, start);
    struct parts parts = check_expr(c, start->value);
    if (c->body->count)
        refuse(c, c->body->at[0]->loc,
               "expected plain expressions after 'from', found a segmented operation");
    c->scope = scope;
    return parts;
}

/* Fills `stmt` but for its results, and returns what its body gives. */
static struct parts check_inside(struct checker *c, const struct node *node, struct stmt *stmt,
                                 struct shape into)
{
    const struct segop *segop = node->segop;
    struct checker inside = *c;
    inside.body = &stmt->body;
    inside.in_group = c->in_group || segop->group;
    stmt->axes = declare_space(&inside, segop->axes, segop->group);
    struct parts start = segop->start.value ? check_start(&inside, &segop->start) : (struct parts){0};
    stmt->folded = declare_space(&inside, segop->folded, false);
    check_lets(&inside, &segop->body);
    stmt->place = check_indices(&inside, segop->body.place, into, node->token.loc);
    struct parts parts = check_expr(&inside, segop->body.value);
    c->steps = inside.steps;
    if (segop->combiner.text)
        check_combiner(c, segop->combiner, parts, stmt);
    if (start.count)
        stmt->start = require_operand(c, start, stmt->combiner);
    return parts;
}

/* A scalar becomes an array of no dimensions. */
static struct var *array_of_part(struct checker *c, struct part part)
{
    if (part.array)
        return part.array;
    struct expr *value = require_scalar(c, part);
    if (value->kind == EXPR_READ && !value->args.count)
        return value->var;
    struct stmt *map = new_map(c->cx, unnamed, (struct vars){0}, (struct stmts){0}, one_expr(c->cx, value));
    emit(c, map, part.loc);
    return map->results.at[0];
}

static void check_carried(struct checker *c, const struct segop *segop, struct stmt *loop)
{
    struct tokens names = segop->carried;
    check_lets(c, &segop->start);
    struct parts firsts = check_expr(c, segop->start.value);
    if (firsts.count != names.count)
        refuse(c, names.at[0].loc, "expected %d name%s after 'carry', one for each first value, found %d",
               firsts.count, firsts.count == 1 ? "" : "s", names.count);
    for (int i = 0; i < names.count; i++) {
        struct var *array = add_carried(c->cx, loop, names.at[i].text, array_of_part(c, firsts.at[i]));
        declare_value(c, array->name, part_of_array(c, names.at[i].loc, array));
        if (segop->condition.text && !strcmp(segop->condition.text, array->name))
            loop->condition = array;
    }
    const struct var *condition = loop->condition;
    if (segop->condition.text && (!condition || condition->type != TYPE_BOOL || condition->shape.count))
        refuse(c, segop->condition.loc, "expected the name of a carried bool after 'while', found '%s'",
               segop->condition.text);
}

static struct vars check_step(struct checker *c, const struct block *step, struct vars carried)
{
    check_lets(c, step);
    struct parts parts = check_expr(c, step->value);
    if (parts.count < carried.count)
        refuse(c, step->value->token.loc, "expected a next value for each of the %d carried names, found %d",
               carried.count, parts.count);
    for (int i = 0; i < carried.count; i++)
        parts.at[i] = require(c, parts.at[i], carried.at[i]->type, carried.at[i]->shape,
                              format(c->cx, "the next value of '%s'", carried.at[i]->name));
    struct vars given = {0};
    for (int i = 0; i < parts.count; i++)
        PUSH(c->cx, given, array_of_part(c, parts.at[i]));
    return given;
}

static struct parts check_loop(struct checker *c, const struct node *node)
{
    const struct segop *segop = node->segop;
    struct stmt *loop = NEW(c->cx, struct stmt);
    struct checker inside = *c;
    inside.body = &loop->body;
    loop->axes = declare_space(&inside, segop->axes, false);
    check_carried(&inside, segop, loop);
    loop->folded = declare_space(&inside, segop->folded, false);
    close_loop(c->cx, loop, unnamed, check_step(&inside, &segop->body, loop->carried));
    c->steps = inside.steps;
    return emit(c, loop, node->token.loc);
}

struct parts check_segop(struct checker *c, const struct node *node)
{
    const struct segop *segop = node->segop;
    struct loc loc = node->token.loc;
    if (segop->kind == STMT_LOOP)
        return check_loop(c, node);
    if (segop->group && c->in_group)
        refuse(c, loc, "a group map may not stand inside another");
    struct stmt *stmt = NEW(c->cx, struct stmt);
    stmt->kind = segop->kind;
    stmt->base = segop->kind == STMT_SCATTER ? look_up_array(c, segop->target) : NULL;
    struct shape into = stmt->base ? stmt->base->shape : check_shape(c, segop->into);
    struct parts parts = check_inside(c, node, stmt, into);
    if (dot_fault(stmt))
        refuse(c, loc, "%s", dot_fault(stmt));

    if (stmt->kind == STMT_REDUCE)
        return emit_reduce(c, stmt, loc);
    if (stmt->kind == STMT_MAP && !stmt->place.count)
        return emit_map_of_arrays(c, stmt, parts, loc);
    if (stmt->base && parts.count != 1)
        refuse(c, parts.at[0].loc, "expected one value to scatter, found a tuple of %d", parts.count);
    if (stmt->base)
        parts.at[0] = require(c, parts.at[0], stmt->base->type, (struct shape){0}, "the scattered value");
    if (!stmt->combiner)
        stmt->values = require_scalars(c, parts);
    add_results(c->cx, stmt, unnamed, result_shape(c, stmt, into));
    return emit(c, stmt, loc);
}
