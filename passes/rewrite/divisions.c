#include "passes/rewrite/divisions.h"

#include "ir/linear.h"
#include "passes/analysis/access.h"
#include "passes/rewrite/split.h"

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

struct division {
    struct stmt *owner;
    struct var *axis;
    int64_t size;
};

static void find_division(struct context *cx, const struct survey *survey, struct stmt *owner,
                          struct vars axes, struct division *found)
{
    EACH (var, axis, axes)
        EACH (site, site, survey->sites)
            EACH (access, access, site->accesses) {
                if (found->size || axis->role != ROLE_SERIAL)
                    continue;
                int64_t size = dividing_size(cx, access->offset, axis);
                *found = (struct division){owner, axis, size ? size : dividing_size(cx, access->guard, axis)};
            }
}

void split_at_divisions(struct context *cx, struct stmt *map)
{
    for (;;) {
        struct context *scratch = open_scratch(cx);
        struct survey survey = survey_stmt(scratch, map);
        struct division found = {0};
        bool has_room = map->axes.count + survey.hottest->loops.count < MAX_AXES / 4;
        find_division(scratch, &survey, map, vars_slice(map->axes, survey.pinned, map->axes.count), &found);
        EACH (site, site, survey.sites)
            if (has_free_folds(site->stmt))
                find_division(scratch, &survey, site->stmt, site->stmt->folded, &found);
        close_scratch(scratch);
        if (!has_room || !found.size)
            return;
        split_axis(cx, found.owner, found.axis, found.size);
    }
}
