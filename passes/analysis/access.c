#include "passes/analysis/access.h"

#include "ir/linear.h"
#include "ir/table.h"
#include "ir/work.h"
#include "passes/analysis/levels.h"

#include <stdlib.h>

struct surveyor {
    struct context *cx;
    struct survey *survey;
    struct table varies_with; /* for the result of an inner reduce, the axes behind it */
};

static struct access *new_access(struct surveyor *s, struct site *site, struct var *array,
                                 struct exprs indices)
{
    struct context *cx = s->cx;
    struct access *access = NEW(cx, struct access);
    *access = (struct access){NULL,
                              array,
                              indices,
                              access_offset(cx, array->shape, indices),
                              in_bounds(cx, array->shape, indices),
                              .bytes = scalar_bytes(array->type)};
    struct vars space = vars_slice(s->survey->stmt->axes, 0, s->survey->stmt->axes.count);
    vars_append(cx, &space, site->loops);
    access->strides = NEW_ARRAY(cx, int64_t, space.count);
    EACH (var, axis, space) {
        bool through_result = false;
        EACH (var, var, access->offset->uses) {
            const struct vars *behind = table_get(&s->varies_with, var);
            through_result = through_result || (behind && vars_has(*behind, axis));
        }
        int64_t stride = 0;
        if (through_result || !stride_along(cx, access->offset, axis, &stride))
            stride = IRREGULAR;
        if (stride) {
            access->strides[access->axes.count] = stride;
            PUSH(cx, access->axes, axis);
        }
    }
    PUSH(cx, site->accesses, access);
    return access;
}

bool needs_widening(const struct site *site, const struct access *access)
{
    return dot_width_of(site->stmt) == 2 && access->operand && scalar_bytes(access->operand->type) == 1;
}

static int count_reads(const struct expr *e, int most)
{
    int reads = e->kind == EXPR_READ || (e->kind == EXPR_VAR && e->var->kind != VAR_INDEX);
    for (int i = 0; i < e->args.count && reads <= most && !is_index_math(e); i++)
        reads += count_reads(e->args.at[i], most - reads);
    return reads;
}

/* A choice by index is a border, which is decided outside the loop. */
static bool is_operation(const struct expr *e)
{
    return e->kind == EXPR_APPLY && !is_index_math(e) &&
           !(e->op == OP_SELECT && is_index_math(e->args.at[0]));
}

static void note_operand(struct context *cx, struct site *site, struct expr *operand)
{
    struct exprs nodes = expr_nodes(cx, (struct exprs){&operand, 1});
    int operations = 0;
    EACH (expr, node, nodes)
        operations += is_operation(node);
    EACH (expr, node, nodes)
        EACH (access, access, site->accesses)
            if (access->read == node) {
                access->operand = operand;
                access->operations = operations;
                access->bytes =
                    dot_width_of(site->stmt) > 1 ? scalar_bytes(TYPE_I32) : scalar_bytes(operand->type);
                operations = 0;
            }
    site->operations += operations;
}

/* Sorts the arithmetic into operands and the rest. An integer is best kept narrow, and widened as it is
 * loaded. */
static void find_operands(struct site *site, struct table *seen, struct expr *e)
{
    enum { DEEPEST_OPERAND = 24 };
    if (is_index_math(e) || !table_visit(seen, e))
        return;
    bool is_operand = e->depth <= DEEPEST_OPERAND && count_reads(e, 1) == 1;
    bool widens = is_op(e, OP_CONVERT) && is_integer(e->type) &&
                  scalar_bytes(e->type) > scalar_bytes(e->args.at[0]->type);
    if (is_operand && !widens) {
        note_operand(seen->cx, site, e);
        return;
    }
    site->operations += is_operation(e) && !is_operand;
    EACH (expr, arg, e->args)
        find_operands(site, seen, arg);
}

static void survey_values(struct surveyor *s, struct site *site, struct table *seen, struct expr *e)
{
    if (!table_visit(seen, e))
        return;
    if (is_index_math(e)) {
        EACH (var, axis, e->uses)
            vars_add_once(s->cx, &s->survey->as_values, axis);
        return;
    }
    if (e->kind == EXPR_READ && !table_get(&s->varies_with, e->var))
        new_access(s, site, e->var, read_indices(e))->read = e;
    for (int i = 0; i < e->args.count; i++)
        if (e->kind != EXPR_READ || i >= e->var->shape.count || !is_index_math(e->args.at[i]))
            survey_values(s, site, seen, e->args.at[i]);
}

static void survey_site(struct surveyor *s, struct stmt *stmt, struct vars outer_loops)
{
    struct context *cx = s->cx;
    struct site *site = NEW(cx, struct site);
    site->stmt = stmt;
    vars_append(cx, &site->loops, outer_loops);
    vars_append(cx, &site->loops, vars_slice(stmt->folded, 0, stmt->folded.count - (dot_width_of(stmt) > 1)));
    PUSH(cx, s->survey->sites, site);
    if (!s->survey->hottest || point_count(site->loops) > point_count(s->survey->hottest->loops))
        s->survey->hottest = site;

    EACH (stmt, inner, stmt->body) {
        if (inner->kind != STMT_REDUCE || site->loops.count + inner->folded.count > MAX_AXES / 2)
            continue;
        survey_site(s, inner, site->loops);
        struct vars *behind = NEW(cx, struct vars);
        struct vars free = free_vars(cx, inner);
        EACH (var, var, free) {
            const struct vars *indirect = table_get(&s->varies_with, var);
            struct vars sources = indirect ? *indirect : (struct vars){&var, 1};
            EACH (var, source, sources)
                if (source->kind == VAR_INDEX)
                    vars_add_once(cx, behind, source);
        }
        EACH (var, result, inner->results)
            table_put(&s->varies_with, result, behind);
    }

    struct table seen = {cx};
    struct exprs exprs = stmt_exprs(cx, stmt);
    for (int i = 0; i < exprs.count; i++) {
        bool is_place = i >= stmt->start.count && i < stmt->start.count + stmt->place.count;
        if (!is_place || !is_index_math(exprs.at[i]))
            survey_values(s, site, &seen, exprs.at[i]);
    }
    struct table visited = {cx};
    EACH (expr, value, stmt->values)
        find_operands(site, &visited, value);

    for (int i = 0; stmt->combiner && i < stmt->values.count; i++)
        if (!combiner_part_is(stmt->combiner, i, OP_ADD) || !is_product(stmt->values.at[i]))
            site->operations++;
    if (stmt == s->survey->stmt)
        EACH (var, result, stmt->results)
            new_access(s, site, result, stmt_destination(cx, stmt));
}

struct survey survey_stmt(struct context *cx, struct stmt *stmt)
{
    struct survey survey = {stmt};
    struct surveyor surveyor = {cx, &survey, {cx}};
    survey_site(&surveyor, stmt, (struct vars){0});
    survey.pinned = pinned_axes(cx, stmt);
    if (stmt->combiner && stmt->combiner->body.count)
        survey.pinned = stmt->axes.count;
    return survey;
}

const struct access *write_of(const struct survey *survey)
{
    struct accesses own = survey->sites.at[0]->accesses;
    return own.at[own.count - 1];
}

int64_t executions_of(const struct survey *survey, const struct site *site)
{
    return saturating_mul(point_count(survey->stmt->axes), point_count(site->loops));
}

struct vars with_folds(struct context *cx, struct vars axes, const struct site *site)
{
    axes = vars_slice(axes, 0, axes.count);
    vars_append(cx, &axes, site->loops);
    EACH (var, axis, site->stmt->folded)
        vars_add_once(cx, &axes, axis);
    return axes;
}

int64_t stride_of(const struct access *access, const struct var *axis)
{
    int position = vars_find(access->axes, axis);
    return position < 0 ? 0 : access->strides[position];
}

void add_sweep(struct sweeps *sweeps, const struct var *axis, int64_t count, int64_t step)
{
    if (count > 1 && sweeps->count < COUNT_OF(sweeps->at))
        sweeps->at[sweeps->count++] = (struct sweep){axis, count, step};
}

void add_whole_sweeps(struct sweeps *sweeps, struct vars axes)
{
    EACH (var, axis, axes)
        add_sweep(sweeps, axis, extent_of(axis), 1);
}

int64_t points_of(const struct sweeps *sweeps)
{
    int64_t points = 1;
    for (int i = 0; i < sweeps->count; i++)
        points *= sweeps->at[i].count;
    return points;
}

/* The sweeps that move the access, with their steps in elements, shortest first. Returns how many. */
static int moving_sweeps(const struct access *access, const struct sweeps *sweeps, struct sweep *moving,
                         int64_t *irregular)
{
    int count = 0;
    for (int i = 0; i < sweeps->count; i++) {
        struct sweep sweep = sweeps->at[i];
        int64_t stride = stride_of(access, sweep.axis);
        if (stride == IRREGULAR)
            *irregular = saturating_mul(*irregular, sweep.count);
        if (!stride || stride == IRREGULAR)
            continue;
        sweep.step *= llabs(stride);
        int at = count++;
        for (; at && moving[at - 1].step > sweep.step; at--)
            moving[at] = moving[at - 1];
        moving[at] = sweep;
    }
    return count;
}

int64_t footprint(const struct access *access, const struct sweeps *sweeps)
{
    struct sweep moving[COUNT_OF(sweeps->at)];
    int64_t total = 1;
    int count = moving_sweeps(access, sweeps, moving, &total);
    /* A run of sweeps, each starting inside the span of those before, is one window. */
    for (int i = 0; i < count;) {
        int64_t points = 1;
        int64_t span = 0;
        int64_t grain = moving[i].step;
        do {
            points = saturating_mul(points, moving[i].count);
            span = saturating_add(span, saturating_mul(moving[i].step, moving[i].count - 1));
            grain = gcd(grain, moving[i].step);
        } while (++i < count && moving[i].step <= span);
        total = saturating_mul(total, min64(points, span / grain + 1));
    }
    return min64(total, shape_elements(access->array->shape));
}

int64_t whole_footprint(const struct access *access)
{
    struct sweeps sweeps = {.count = 0};
    add_whole_sweeps(&sweeps, access->axes);
    return footprint(access, &sweeps);
}

bool is_packable(const struct access *access)
{
    return access->read && is_index_math(access->offset) &&
           point_count(access->axes) <= whole_footprint(access);
}

struct vars axes_by_score(struct context *cx, const struct site *site, struct vars axes, axis_score *score)
{
    struct vars sorted = {0};
    EACH (var, axis, axes) {
        PUSH(cx, sorted, axis);
        for (int at = sorted.count - 1; at && score(site, sorted.at[at - 1]) < score(site, axis); at--) {
            sorted.at[at] = sorted.at[at - 1];
            sorted.at[at - 1] = axis;
        }
    }
    return sorted;
}
