#include "passes/rewrite/factor.h"

#include "ir/linear.h"
#include "ir/rewrite.h"
#include "passes/rewrite/split.h"

/* The last part may run this far past the end of its axis. */
enum { MOST_OVERRUN = 1 << 24, LONGEST_DEALT = INT32_MAX - MOST_OVERRUN };

bool can_factor(const struct stmt *fold)
{
    EACH (var, axis, fold->folded)
        if (axis->role != ROLE_SERIAL || extent_of(axis) > LONGEST_DEALT)
            return false;
    return fold->folded.count;
}

/* The innermost axis if parts take turns, else the outermost; with as many neighbours as it takes to give
 * every part a fair share. */
static struct var *axis_to_deal(struct context *cx, struct stmt *fold, struct deal deal)
{
    for (;;) {
        struct vars axes = fold->folded;
        struct var *axis = axes.at[deal.in_turn ? axes.count - 1 : 0];
        int64_t extent = extent_of(axis);
        if (axes.count == 1 || extent % deal.parts == 0 || extent >= (deal.in_turn ? 1 : 4) * deal.parts)
            return axis;
        struct vars pair =
            deal.in_turn ? vars_slice(axes, axes.count - 2, axes.count) : vars_slice(axes, 0, 2);
        if (point_count(pair) > LONGEST_DEALT)
            return axis;
        merge_axes(cx, fold, pair.at[0], pair.at[1]);
    }
}

/* Replaces `axis` by `outer * extent of inner + inner`, and returns whether that is within it. */
static struct expr *count_through(struct context *cx, struct stmt *fold, const struct var *axis,
                                  struct var *outer, struct var *inner)
{
    struct vars digits = {(struct var *[]){outer, inner}, 2};
    struct expr *number = point_number(cx, digits);
    substitute_in(cx, fold, axis, number);
    return simplify(cx, make_binary_int(cx, OP_LT, number, extent_of(axis)));
}

/* Leaves `fold` with the points of one part, and returns the axis that says which. */
static struct var *keep_one_part(struct context *cx, struct stmt *fold, struct deal deal,
                                 struct expr **exists)
{
    struct var *axis = axis_to_deal(cx, fold, deal);
    int64_t granule = deal.in_turn || fold->folded.count > 1 ? 1 : max64(1, deal.granule);
    int64_t length = round_up(ceil_div(extent_of(axis), deal.parts), granule);
    struct var *part =
        new_axis(cx, "part", deal.in_turn ? deal.parts : ceil_div(extent_of(axis), length), ROLE_SERIAL);
    struct var *rest = new_axis(cx, axis->name, length, ROLE_SERIAL);
    *exists =
        deal.in_turn ? count_through(cx, fold, axis, rest, part) : count_through(cx, fold, axis, part, rest);
    struct vars folded = {0};
    EACH (var, each, fold->folded)
        PUSH(cx, folded, each == axis ? rest : each);
    fold->folded = folded;
    return part;
}

static void skip_unless(struct context *cx, struct stmt *stmt, struct expr *exists)
{
    struct exprs place = {0};
    exprs_append(cx, &place, stmt->place);
    place.at[0] = make_select(cx, exists, place.at[0], make_index(cx, -1));
    stmt->place = place;
}

struct stmt *factor_reduce(struct context *cx, struct stmt *reduce, struct deal deal)
{
    struct stmt *share =
        new_reduce(cx, "share", reduce->folded, reduce->combiner, reduce->body, reduce->values);
    struct expr *exists = make_bool(cx, true);
    struct vars parts = deal.whole_axes ? vars_slice(share->folded, 0, deal.whole_axes)
                                        : one_var(cx, keep_one_part(cx, share, deal, &exists));
    share->folded = vars_slice(share->folded, deal.whole_axes, share->folded.count);
    share->notes = reduce->notes;
    for (int i = 0; i < share->values.count; i++)
        share->values.at[i] = make_select(cx, exists, share->values.at[i], reduce->combiner->neutral.at[i]);
    struct stmt *partial =
        new_map(cx, "partial", parts, one_stmt(cx, share), read_results(cx, share, (struct exprs){0}));
    reduce->folded = axes_over(cx, partial->results.at[0]->shape);
    reduce->body = (struct stmts){0};
    reduce->values = read_results(cx, partial, make_vars(cx, reduce->folded));
    return partial;
}

/* A map with the results that `fold` had. The fold gets new ones, and the map's values are left to fill. */
static struct stmt *take_results(struct context *cx, struct stmt *fold, const char *name, struct shape shape)
{
    struct stmt *map = NEW(cx, struct stmt);
    *map = (struct stmt){STMT_MAP, fold->loc, fold->results, axes_over(cx, fold->results.at[0]->shape)};
    map->notes.layer = fold->notes.layer;
    fold->notes.layer = 0;
    fold->results = (struct vars){0};
    add_results(cx, fold, name, shape);
    return map;
}

struct stmt *factor_hist(struct context *cx, struct stmt *hist, struct deal deal)
{
    struct expr *exists;
    struct var *part = keep_one_part(cx, hist, deal, &exists);
    skip_unless(cx, hist, exists);
    int segment = hist->axes.count;
    struct shape old = hist->results.at[0]->shape;
    hist->axes = vars_slice(hist->axes, 0, segment);
    PUSH(cx, hist->axes, part);
    struct shape shape = shape_of_axes(cx, hist->axes);
    for (int d = segment; d < old.count; d++)
        PUSH(cx, shape, old.at[d]);
    struct stmt *merged = take_results(cx, hist, "partial", shape);

    struct vars indices = vars_slice(merged->axes, 0, segment);
    struct vars parts = one_var(cx, copy_var(cx, part));
    vars_append(cx, &indices, parts);
    vars_append(cx, &indices, vars_slice(merged->axes, segment, old.count));
    struct stmt *sum = new_reduce(cx, "merged", parts, hist->combiner, (struct stmts){0},
                                  read_results(cx, hist, make_vars(cx, indices)));
    struct rewriter rewriter = new_simplifying_rewriter(cx);
    bind_vars(&rewriter, vars_slice(hist->axes, 0, segment), make_vars(cx, merged->axes));
    sum->start = rewrite_exprs(&rewriter, hist->start);
    hist->start = (struct exprs){0};
    merged->body = one_stmt(cx, sum);
    merged->values = read_results(cx, sum, (struct exprs){0});
    return merged;
}

/* What a scan computes past its end is never seen, and needs no test if its place falls off the array. */
static bool ends_with_array(struct context *cx, struct stmt *scan)
{
    struct shape shape = scan->results.at[0]->shape;
    struct var *axis = scan->folded.at[0];
    scan->place = stmt_destination(cx, scan);
    return scan->place.at[shape.count - 1]->var == axis && shape.at[shape.count - 1] == extent_of(axis);
}

static struct stmt *totals_of(struct context *cx, const struct stmt *scan, struct vars segment,
                              struct var *part)
{
    struct rewriter cloner = new_simplifying_rewriter(cx);
    struct vars axes = clone_axes(&cloner, segment);
    struct var *earlier = new_axis(cx, "part", extent_of(part) - 1, ROLE_SERIAL);
    bind_var(&cloner, part, make_var(cx, earlier));
    PUSH(cx, axes, earlier);
    struct stmt *total =
        clone_stmt(&cloner, new_reduce(cx, "total", scan->folded, scan->combiner, scan->body, scan->values));
    return new_map(cx, "totals", axes, one_stmt(cx, total), read_results(cx, total, (struct exprs){0}));
}

static struct stmt *scan_of_totals(struct context *cx, const struct stmt *scan, struct vars segment,
                                   const struct stmt *totals)
{
    struct vars space = axes_over(cx, totals->results.at[0]->shape);
    struct rewriter rewriter = new_simplifying_rewriter(cx);
    bind_vars(&rewriter, segment, make_vars(cx, space));
    struct stmt *carried = NEW(cx, struct stmt);
    *carried = (struct stmt){STMT_SCAN,
                             .axes = vars_slice(space, 0, segment.count),
                             vars_slice(space, segment.count, space.count),
                             scan->combiner,
                             rewrite_exprs(&rewriter, scan->start),
                             .values = read_results(cx, totals, make_vars(cx, space))};
    add_results(cx, carried, "carried", totals->results.at[0]->shape);
    return carried;
}

/* A start cannot see the statement's body, so the first value takes it in. */
static void start_in_values(struct context *cx, struct stmt *scan)
{
    struct expr *first = make_binary_int(cx, OP_EQ, make_var(cx, scan->folded.at[0]), 0);
    struct exprs started = apply_combiner(cx, scan->combiner, scan->start, scan->values, &scan->body);
    for (int i = 0; i < started.count; i++)
        started.at[i] = make_select(cx, first, started.at[i], scan->values.at[i]);
    scan->values = started;
    scan->start = (struct exprs){0};
}

struct stmts factor_scan(struct context *cx, struct stmt *scan, struct deal deal, bool inside)
{
    bool falls_off = ends_with_array(cx, scan);
    struct expr *exists;
    struct var *part = keep_one_part(cx, scan, deal, &exists);
    if (!falls_off)
        skip_unless(cx, scan, exists);
    struct vars segment = inside ? (struct vars){0} : scan->axes;
    struct stmts before = one_stmt(cx, totals_of(cx, scan, segment, part));
    struct stmt *carried = scan_of_totals(cx, scan, segment, before.at[0]);
    PUSH(cx, before, carried);

    struct exprs previous = make_vars(cx, segment);
    PUSH(cx, previous, make_binary_int(cx, OP_SUB, make_var(cx, part), 1));
    struct exprs first = scan->start.count ? scan->start : scan->combiner->neutral;
    scan->start = (struct exprs){0};
    for (int i = 0; i < first.count; i++)
        PUSH(cx, scan->start, make_read(cx, carried->results.at[i], previous, first.at[i]));
    scan->axes = vars_slice(scan->axes, 0, scan->axes.count);
    PUSH(cx, scan->axes, part);
    if (inside)
        start_in_values(cx, scan);
    return before;
}

void scan_in_vectors(struct context *cx, struct stmt *scan, int lanes)
{
    bool falls_off = ends_with_array(cx, scan);
    struct expr *exists;
    struct var *lane = keep_one_part(cx, scan, (struct deal){lanes, true}, &exists);
    if (!falls_off)
        skip_unless(cx, scan, exists);
    lane->role = ROLE_VECTOR;
    PUSH(cx, scan->folded, lane);
}

static struct expr *widened(struct context *cx, struct expr *e)
{
    return e->type == TYPE_F16 ? make_convert(cx, TYPE_F32, e) : e;
}

static struct exprs all_widened(struct context *cx, struct exprs exprs)
{
    struct exprs wide = {0};
    EACH (expr, e, exprs)
        PUSH(cx, wide, widened(cx, e));
    return wide;
}

/* Arithmetic on a widened operand is widened too. */
static struct expr *widen_node(struct rewriter *rewriter, struct expr *e)
{
    if (e->kind != EXPR_APPLY || e->op == OP_CONVERT)
        return e;
    return remake_expr(rewriter->cx, e, all_widened(rewriter->cx, e->args).at);
}

static struct vars wide_operands(struct context *cx, struct vars operands, struct exprs *seen_as,
                                 bool narrowed)
{
    struct vars wide = {0};
    EACH (var, operand, operands) {
        struct var *var = new_var(cx, VAR_OPERAND, operand->name, widened(cx, make_var(cx, operand))->type);
        PUSH(cx, wide, var);
        PUSH(cx, *seen_as, make_convert(cx, narrowed ? operand->type : var->type, make_var(cx, var)));
    }
    return wide;
}

static bool reads_an_array(const struct combiner *combiner)
{
    EACH (expr, value, combiner->values)
        EACH (var, var, value->uses)
            if (var->kind != VAR_OPERAND)
                return true;
    return false;
}

/* An operator that has arrays of its own keeps their types, and so still rounds at each step. */
static struct combiner *wide_combiner(struct context *cx, const struct combiner *narrow)
{
    struct combiner *wide = arena_copy(cx, narrow, 1, sizeof *narrow);
    struct exprs left = {0};
    struct exprs right = {0};
    bool narrowed = reads_an_array(narrow);
    wide->left = wide_operands(cx, narrow->left, &left, narrowed);
    wide->right = wide_operands(cx, narrow->right, &right, narrowed);
    struct rewriter rewriter = new_visitor(cx, narrowed ? NULL : widen_node, NULL);
    bind_vars(&rewriter, narrow->left, left);
    bind_vars(&rewriter, narrow->right, right);
    wide->body = narrowed ? clone_stmts(&rewriter, narrow->body) : (struct stmts){0};
    wide->neutral = all_widened(cx, narrow->neutral);
    wide->values = all_widened(cx, rewrite_exprs(&rewriter, narrow->values));
    return wide;
}

struct stmt *widen_fold(struct context *cx, struct stmt *fold, bool whole_words)
{
    struct shape old = fold->results.at[0]->shape;
    struct shape shape = {arena_copy(cx, old.at, (size_t)old.count, sizeof *old.at), old.count};
    int64_t bins = shape_elements(old) / point_count(fold->axes);
    bool has_halves = false;
    EACH (var, result, fold->results) {
        has_halves = has_halves || result->type == TYPE_F16;
        if (whole_words && result->type != TYPE_F16 && bins * scalar_bytes(result->type) % 4)
            shape.at[shape.count - 1] = round_up(shape.at[shape.count - 1], 4);
    }
    if (!has_halves && shapes_equal(shape, old))
        return NULL;
    fold->combiner = has_halves ? wide_combiner(cx, fold->combiner) : fold->combiner;
    fold->start = all_widened(cx, fold->start);
    fold->values = all_widened(cx, fold->values);
    struct stmt *map = take_results(cx, fold, "wide", shape);
    map->values = read_results(cx, fold, make_vars(cx, map->axes));
    for (int i = 0; i < map->values.count; i++)
        map->values.at[i] = make_convert(cx, map->results.at[i]->type, map->values.at[i]);
    return map;
}
