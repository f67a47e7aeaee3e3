#include "passes/rewrite/split.h"

#include "ir/linear.h"
#include "ir/rewrite.h"
#include "ir/text.h"

/* Until a statement says where its values go, its axes cannot change. */
static void fix_place(struct context *cx, struct stmt *stmt)
{
    if (stmt->kind == STMT_MAP || stmt->kind == STMT_SCAN)
        stmt->place = stmt_destination(cx, stmt);
}

static struct vars *list_holding(struct stmt *stmt, const struct var *axis)
{
    return vars_has(stmt->axes, axis) ? &stmt->axes : &stmt->folded;
}

void replace_axis(struct context *cx, struct stmt *stmt, const struct var *axis, struct vars replacements)
{
    struct vars *list = list_holding(stmt, axis);
    struct vars replaced = {0};
    EACH (var, each, *list)
        vars_append(cx, &replaced, each == axis ? replacements : (struct vars){&each, 1});
    *list = replaced;
}

struct expr *piece_start(struct context *cx, struct var *piece, int64_t size, int64_t extent)
{
    return make_binary_int(cx, OP_MIN, make_binary_int(cx, OP_MUL, make_var(cx, piece), size), extent - size);
}

static bool implies(const struct expr *tests, const struct expr *condition)
{
    if (is_op(condition, OP_AND))
        return implies(tests, condition->args.at[0]) && implies(tests, condition->args.at[1]);
    if (is_op(tests, OP_AND))
        return implies(tests->args.at[0], condition) || implies(tests->args.at[1], condition);
    return tests == condition || is_value(condition, 1);
}

void write_only_where(struct context *cx, struct stmt *map, struct expr *condition)
{
    if (implies(in_bounds(cx, map->results.at[0]->shape, map->place), condition))
        return;
    struct exprs place = one_expr(cx, make_select(cx, condition, map->place.at[0], make_index(cx, -1)));
    exprs_append(cx, &place, (struct exprs){map->place.at + 1, map->place.count - 1});
    map->place = place;
}

struct var *pad_axis(struct context *cx, struct stmt *map, struct var *axis, int64_t extent)
{
    if (extent == extent_of(axis))
        return axis;
    fix_place(cx, map);
    struct var *padded = new_axis(cx, axis->name, extent, ROLE_SERIAL);
    substitute_in(cx, map, axis, make_var(cx, padded));
    replace_axis(cx, map, axis, (struct vars){&padded, 1});
    write_only_where(cx, map, make_binary_int(cx, OP_LT, make_var(cx, padded), extent_of(axis)));
    return padded;
}

struct split split_axis(struct context *cx, struct stmt *stmt, struct var *axis, int64_t size)
{
    fix_place(cx, stmt);
    struct var *outer = new_axis(cx, axis->name, ceil_div(extent_of(axis), size), ROLE_SERIAL);
    struct var *inner = new_axis(cx, axis->name, size, ROLE_SERIAL);
    struct expr *first = piece_start(cx, outer, size, extent_of(axis));
    substitute_in(cx, stmt, axis, simplify(cx, make_binary(cx, OP_ADD, first, make_var(cx, inner))));
    replace_axis(cx, stmt, axis, (struct vars){(struct var *[]){outer, inner}, 2});
    return (struct split){outer, inner};
}

struct var *merge_axes(struct context *cx, struct stmt *stmt, struct var *outer, struct var *inner)
{
    fix_place(cx, stmt);
    struct vars pair = {(struct var *[]){outer, inner}, 2};
    struct var *merged =
        new_axis(cx, format(cx, "%.12s_%.12s", outer->name, inner->name), point_count(pair), ROLE_SERIAL);
    struct rewriter rewriter = new_simplifying_rewriter(cx);
    bind_vars(&rewriter, pair, numbered_point(cx, pair, make_var(cx, merged)));
    rewrite_stmt(&rewriter, stmt);
    replace_axis(cx, stmt, outer, (struct vars){0});
    replace_axis(cx, stmt, inner, (struct vars){&merged, 1});
    return merged;
}

void drop_unit_axes(struct context *cx, struct stmt *stmt)
{
    struct vars droppable = stmt->kind == STMT_REDUCE ? stmt->folded
                            : stmt->kind == STMT_HIST ? (struct vars){0}
                                                      : stmt->axes;
    EACH (var, axis, droppable)
        if (extent_of(axis) == 1) {
            fix_place(cx, stmt);
            replace_axis(cx, stmt, axis, (struct vars){0});
        }
}

void reorder_axes(struct context *cx, struct stmt *stmt, struct vars axes)
{
    fix_place(cx, stmt);
    stmt->axes = axes;
}

void give_role(struct vars axes, enum role role)
{
    for (int i = 0; i < axes.count && point_count(vars_slice(axes, 0, i + 1)) <= MAX_ELEMENTS; i++)
        axes.at[i]->role = role;
}

void give_groups(struct context *cx, struct stmt *map, int count)
{
    if (!count && map->axes.count) {
        struct vars axes = {0};
        map->place = stmt_destination(cx, map);
        PUSH(cx, axes, new_axis(cx, "group", 1, ROLE_GROUP));
        vars_append(cx, &axes, map->axes);
        map->axes = axes;
    }
    give_role(vars_slice(map->axes, 0, count), ROLE_GROUP);
}
