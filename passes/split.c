#include "passes/split.h"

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

static void replace_axis(struct context *cx, struct stmt *stmt, const struct var *axis,
                         struct vars replacements)
{
    struct vars *list = list_holding(stmt, axis);
    struct vars replaced = {0};
    EACH (var, each, *list)
        vars_append(cx, &replaced, each == axis ? replacements : (struct vars){&each, 1});
    *list = replaced;
}

struct split split_axis(struct context *cx, struct stmt *stmt, struct var *axis, int64_t size)
{
    fix_place(cx, stmt);
    struct var *outer = new_axis(cx, axis->name, ceil_div(extent_of(axis), size), ROLE_SERIAL);
    struct var *inner = new_axis(cx, axis->name, size, ROLE_SERIAL);
    struct expr *first = make_binary_int(cx, OP_MUL, make_var(cx, outer), size);
    first = make_binary_int(cx, OP_MIN, first, extent_of(axis) - size);
    struct rewriter rewriter = new_simplifying_rewriter(cx);
    bind_var(&rewriter, axis, simplify(cx, make_binary(cx, OP_ADD, first, make_var(cx, inner))));
    rewrite_stmt(&rewriter, stmt);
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
    bind_vars(&rewriter, pair, unflatten(cx, shape_of_axes(cx, pair), make_var(cx, merged)));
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
