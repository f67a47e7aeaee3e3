/* Makes the axes of each map and reduce match its accesses. An axis is split where an index divides it,
 * as a group's channel does; axes that every access walks as one are merged, which turns a 1x1 window
 * into a matrix product; and an operator that commutes is folded in the order of memory.
 * Runs before `schedule`, which can then read strides where there were quotients. */
#include "passes/passes.h"

#include "passes/analysis/access.h"
#include "passes/rewrite/divisions.h"
#include "passes/rewrite/split.h"

#include <stdlib.h>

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

/* Finds two neighbours among `axes` that can be one. */
static bool find_pair(const struct survey *survey, struct vars axes, struct var **pair)
{
    for (int i = 1; i < axes.count; i++) {
        pair[0] = axes.at[i - 1];
        pair[1] = axes.at[i];
        if (pair[0]->role == ROLE_SERIAL && pair[1]->role == ROLE_SERIAL &&
            walk_as_one(survey, pair[0], pair[1]))
            return true;
    }
    return false;
}

static bool merge_once(struct context *cx, struct stmt *map)
{
    struct context *scratch = open_scratch(cx);
    struct survey survey = survey_stmt(scratch, map);
    struct var *pair[2];
    struct stmt *owner =
        find_pair(&survey, vars_slice(map->axes, survey.pinned, map->axes.count), pair) ? map : NULL;
    EACH (site, site, survey.sites)
        if (!owner && has_free_folds(site->stmt) && find_pair(&survey, site->stmt->folded, pair))
            owner = site->stmt;
    close_scratch(scratch);
    if (owner)
        merge_axes(cx, owner, pair[0], pair[1]);
    return owner;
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
    if (!has_free_folds(reduce) || !reduce->combiner->commutative)
        return;
    reduce->folded = axes_by_score(cx, site, reduce->folded, outwardness);
}

static void align_map(struct context *cx, struct stmt *map)
{
    if (!map->notes.keeps_accesses)
        split_at_divisions(cx, map);
    struct context *scratch = open_scratch(cx);
    struct survey survey = survey_stmt(scratch, map);
    EACH (site, site, survey.sites)
        order_folded_axes(cx, site);
    close_scratch(scratch);
    while (merge_once(cx, map)) {
    }
}

void pass_align_axes(struct compilation *c)
{
    EACH (stmt, top, c->module.program->body) {
        struct stmts all = is_constant_stmt(top) ? (struct stmts){0} : all_stmts(c->cx, one_stmt(c->cx, top));
        EACH (stmt, stmt, all)
            if (stmt->kind != STMT_LOOP)
                drop_unit_axes(c->cx, stmt);
        EACH (stmt, stmt, all)
            if (has_free_points(stmt) && !stmt->notes.schedule)
                align_map(c->cx, stmt);
    }
}
