/* Makes the axes of each map and reduce match its accesses. An axis is split where an index divides it,
 * as a group's channel does; axes that every access walks as one are merged, which turns a 1x1 window
 * into a matrix product; and an operator that commutes is folded in the order of memory.
 * Runs before `schedule`, which can then read strides where there were quotients. */
#include "passes/align_axes.h"

#include "ir/linear.h"
#include "ir/work.h"
#include "passes/analysis/access.h"
#include "passes/passes.h"
#include "passes/rewrite/split.h"

#include <stdlib.h>

/* A size that splits `axis` exactly and helps to remove a quotient or remainder from `e`, or 0. */
static int64_t dividing_size(struct context *cx, struct expr *e, const struct var *axis)
{
    if (!expr_uses(e, axis))
        return 0;
    struct exprs nodes = expr_nodes(cx, (struct exprs){&e, 1});
    EACH (expr, node, nodes) {
        int64_t stride;
        if ((!is_op(node, OP_DIV) && !is_op(node, OP_MOD)) || node->type != TYPE_I32 ||
            node->args.at[1]->kind != EXPR_CONST || node->args.at[1]->value.i < 2 ||
            !stride_along(cx, node->args.at[0], axis, &stride))
            continue;
        int64_t size = node->args.at[1]->value.i / gcd(node->args.at[1]->value.i, stride);
        if (size > 1 && size < extent_of(axis) && extent_of(axis) % size == 0)
            return size;
    }
    return 0;
}

static bool split_at_division(struct context *cx, const struct survey *survey, struct stmt *owner,
                              struct var *axis)
{
    EACH (site, site, survey->sites)
        EACH (access, access, site->accesses) {
            int64_t size = dividing_size(cx, access->offset, axis);
            size = size ? size : dividing_size(cx, access->guard, axis);
            if (size) {
                split_axis(cx, owner, axis, size);
                return true;
            }
        }
    return false;
}

static bool walk_as_one(const struct survey *survey, const struct var *outer, const struct var *inner)
{
    if (vars_has(survey->as_values, outer) || vars_has(survey->as_values, inner) ||
        extent_of(outer) * extent_of(inner) > MAX_ELEMENTS)
        return false;
    EACH (site, site, survey->sites)
        EACH (access, access, site->accesses) {
            int64_t stride = stride_of(access, inner);
            if (stride == IRREGULAR || stride_of(access, outer) != stride * extent_of(inner) ||
                expr_uses(access->guard, outer) || expr_uses(access->guard, inner)) {
                /* Packing gives a constant whatever order the loops have, but cannot drop an axis. */
                bool repacked =
                    access->array->constant && is_packable(access) && stride && stride_of(access, outer);
                if (!repacked)
                    return false;
            }
        }
    return true;
}

/* Makes one change to `axes`, which belong to `owner`, if any helps. */
static bool improve(struct context *cx, const struct survey *survey, struct stmt *owner, struct vars axes,
                    bool may_split)
{
    EACH (var, axis, axes)
        if (may_split && axis->role == ROLE_SERIAL && split_at_division(cx, survey, owner, axis))
            return true;
    for (int i = 1; i < axes.count && !may_split; i++)
        if (axes.at[i - 1]->role == ROLE_SERIAL && axes.at[i]->role == ROLE_SERIAL &&
            walk_as_one(survey, axes.at[i - 1], axes.at[i])) {
            merge_axes(cx, owner, axes.at[i - 1], axes.at[i]);
            return true;
        }
    return false;
}

static bool improve_stmt(struct context *cx, struct stmt *stmt, bool may_split)
{
    struct survey survey = survey_stmt(cx, stmt);
    if (may_split && stmt->axes.count + survey.hottest->loops.count >= MAX_AXES / 4)
        return false;
    if (improve(cx, &survey, stmt, vars_slice(stmt->axes, survey.pinned, stmt->axes.count), may_split))
        return true;
    EACH (site, site, survey.sites)
        if (site->stmt->kind == STMT_REDUCE && !site->stmt->body.count && !site->stmt->notes.dot_width &&
            improve(cx, &survey, site->stmt, site->stmt->folded, may_split))
            return true;
    return false;
}

/* Axes that decide a border go outside, so that the inner loop need not test it. Then long strides do. */
static int64_t outwardness(const struct site *site, const struct var *axis)
{
    int64_t score = 0;
    EACH (access, access, site->accesses) {
        int64_t stride = stride_of(access, axis);
        if (expr_uses(access->guard, axis) || stride == IRREGULAR)
            score += (int64_t)1 << 40;
        if (!access->array->constant)
            score += stride == IRREGULAR ? 0 : llabs(stride);
    }
    return score;
}

static void order_folded_axes(struct context *cx, const struct site *site)
{
    struct stmt *reduce = site->stmt;
    if (reduce->kind != STMT_REDUCE || !reduce->combiner->commutative || reduce->body.count ||
        reduce->notes.dot_width)
        return;
    struct vars sorted = {0};
    EACH (var, axis, reduce->folded) {
        PUSH(cx, sorted, axis);
        for (int at = sorted.count - 1; at && outwardness(site, sorted.at[at - 1]) < outwardness(site, axis);
             at--) {
            sorted.at[at] = sorted.at[at - 1];
            sorted.at[at - 1] = axis;
        }
    }
    reduce->folded = sorted;
}

void split_at_divisions(struct context *cx, struct stmt *map)
{
    while (improve_stmt(cx, map, true)) {
    }
}

static void align_map(struct context *cx, struct stmt *map)
{
    if (!map->notes.keeps_accesses)
        split_at_divisions(cx, map);
    struct survey survey = survey_stmt(cx, map);
    EACH (site, site, survey.sites)
        order_folded_axes(cx, site);
    while (improve_stmt(cx, map, false)) {
    }
}

void pass_align_axes(struct compilation *c)
{
    EACH (stmt, top, c->module.program->body) {
        struct stmts all = is_constant_stmt(top) ? (struct stmts){0} : all_stmts(c->cx, one_stmt(c->cx, top));
        EACH (stmt, stmt, all)
            drop_unit_axes(c->cx, stmt);
        EACH (stmt, stmt, all)
            if (!stmt->combiner && !stmt->notes.schedule)
                align_map(c->cx, stmt);
    }
}
