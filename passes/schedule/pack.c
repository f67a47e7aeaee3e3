/* Lays each operand that a tile reads from constants out in the order of reading, with any arithmetic on
 * them done ahead. The packing is a new map, evaluated at compile time. An operand that only arrives at run
 * time, and would have to be gathered, is packed by the same map as a kernel.
 * Weights that several layers read get a layout that suits them all, which `share-packings` then keeps once.
 * Needs: schedules. */
#include "passes/passes.h"

#include "ir/linear.h"
#include "passes/analysis/readers.h"
#include "passes/schedule/common_layout.h"
#include "passes/schedule/narrow_weights.h"
#include "passes/schedule/schedule.h"

#include <float.h>
#include <math.h>

/* Tiles that overlap at the end of an axis store some elements twice. */
enum { MOST_GROWTH = 3, FREE_ELEMENTS = 256 };

struct packer {
    struct compilation *c;
    struct table global; /* arrays that exist before the statement runs */
    struct stmts *packings;
    struct table layers; /* how many layers read each array */
    struct table producers;
    const struct stmt *launch;
    const struct stmt *sum; /* the reduce whose values are being packed, or NULL */
    struct vars loops;      /* all the axes around the expression, in reading order */
    bool in_pairs;          /* the expression is a product for a dot product of i16 */
    struct table seen;
    struct rewriter rewriter;
};

/* The elements of the largest array in `e`; 0 unless all of them are global, and constant if so wanted. */
static int64_t source_elements(const struct packer *p, const struct expr *e, bool constant)
{
    int64_t elements = 0;
    EACH (var, var, e->uses) {
        if (var->kind == VAR_INDEX)
            continue;
        if ((var->kind != VAR_LITERAL && !table_number(&p->global, var)) || var->constant != constant)
            return 0;
        elements = max64(elements, shape_elements(var->shape));
    }
    return elements;
}

static bool only_unrolled(struct vars axes)
{
    EACH (var, axis, axes)
        if (axis->role != ROLE_UNROLL && axis->role != ROLE_DOT)
            return false;
    return true;
}

/* Whether `e` is best stored as the i16 that a dot product of pairs takes. */
static bool is_pair_part(const struct packer *p, const struct expr *e)
{
    return p->in_pairs && is_integer(e->type) && interval_within(e->range, scalar_range(TYPE_I16));
}

static bool is_packable_constant(const struct packer *p, const struct expr *e)
{
    int64_t elements = source_elements(p, e, true);
    bool widens = is_op(e, OP_CONVERT) && scalar_bytes(e->type) > scalar_bytes(e->args.at[0]->type);
    if (!elements || (widens && !is_pair_part(p, e)))
        return false;
    struct vars axes = vars_used_by(p->c->cx, e, p->loops);
    bool folds_away = only_unrolled(axes);
    EACH (var, var, e->uses)
        folds_away = folds_away && var->kind != VAR_ARRAY;
    return !folds_away && point_count(axes) <= min64(MAX_ELEMENTS, MOST_GROWTH * elements + FREE_ELEMENTS);
}

static const char *describe_packing(struct context *cx, const void *choice)
{
    (void)cx;
    return *(const bool *)choice ? "packed" : "gathered";
}

static bool is_gathered_often(const struct packer *p, struct expr *e)
{
    struct context *cx = p->c->cx;
    const struct var *lane = lane_axis_of(e);
    int64_t stride;
    if (e->kind != EXPR_READ || !lane || !source_elements(p, e, false))
        return false;
    if (stride_along(cx, access_offset(cx, e->var->shape, read_indices(e)), lane, &stride) && stride == 1)
        return false;
    int64_t packed = point_count(vars_used_by(p->c->cx, e, p->loops));
    if (packed > min64(MAX_ELEMENTS, MOST_GROWTH * shape_elements(e->var->shape)))
        return false;
    struct menu *menu = menu_for(p->c, p->sum ? p->launch : NULL, sizeof(bool));
    offer(menu, 0, PRICE(menu->target, {[COST_COPIED_ELEMENT] = (double)packed, [COST_LAUNCH] = 1}),
          &(bool){true});
    offer(menu, 0, PRICE(menu->target, {[COST_GATHERED_USE] = (double)point_count(p->loops)}),
          &(bool){false});
    return *(const bool *)take_choice(menu, "pack", p->launch, describe_packing);
}

/* The values of a literal are at hand, so a read of one can have a narrower interval than its type. */
static struct interval range_of(const struct expr *e)
{
    if (e->kind != EXPR_READ || e->var->kind != VAR_LITERAL || !is_integer(e->type) || read_fallback(e))
        return e->range;
    struct interval range = {INT64_MAX, INT64_MIN};
    for (int64_t i = 0; i < shape_elements(e->var->shape); i++) {
        int64_t value = load_number(e->type, e->var->data, i).i;
        range = (struct interval){min64(range.lo, value), max64(range.hi, value)};
    }
    return range;
}

static bool reads_only_numbers(const struct expr *e)
{
    if (e->kind != EXPR_READ || !is_float(e->type) || !e->var->data || read_fallback(e))
        return false;
    for (int64_t i = 0, count = shape_elements(e->var->shape); i < count; i++)
        if (isnan(load_number(e->type, e->var->data, i).f))
            return false;
    return true;
}

/* Pruned models hold subnormal weights, by which a CPU multiplies a hundred times more slowly. OpenCL lets
 * any device take them for 0. */
static void flush_subnormal_weights(struct context *cx, const struct stmt *sum, const struct expr *e,
                                    struct stmt *packing)
{
    const struct expr *term = sum->values.at[0];
    struct expr *weight = packing->values.at[0];
    if (weight->type != TYPE_F32 || !combiner_part_is(sum->combiner, 0, OP_ADD) || !is_op(term, OP_MUL) ||
        (term->args.at[0] != e && term->args.at[1] != e))
        return;
    struct expr *is_tiny =
        make_binary(cx, OP_LT, make_unary(cx, OP_ABS, weight), make_float(cx, TYPE_F32, FLT_MIN));
    packing->values = one_expr(cx, make_select(cx, is_tiny, make_int(cx, TYPE_F32, 0), weight));
}

static bool waits_for_weights(const struct packer *p, const struct expr *e)
{
    const struct target *target = &p->c->options.target;
    int64_t weights = point_count(vars_used_by(p->c->cx, e, p->loops));
    return p->sum && p->c->weight_bytes > target->cache_bytes / 2 &&
           weights >= target->machine->narrowed_elements &&
           point_count(p->loops) / weights <= target->machine->narrow_weight_uses;
}

/* Weights that are read about once wait for memory, which serves several streams faster than one. So each
 * vector of their tile gets a stream. */
static struct vars storing_order(const struct packer *p, const struct expr *e, bool constant)
{
    struct context *cx = p->c->cx;
    const struct target *target = &p->c->options.target;
    struct vars axes = vars_used_by(cx, e, p->loops);
    if (!constant || !target->machine->takes_hints || !waits_for_weights(p, e) ||
        p->c->weight_bytes <= target->cache_bytes * target->cores)
        return axes;
    struct vars order = vars_with_role(cx, vars_without(cx, axes, p->sum->folded), ROLE_UNROLL);
    vars_append(cx, &order, vars_without(cx, axes, order));
    return order;
}

static void pack(struct packer *p, struct expr *e, enum scalar stored, bool constant, bool is_compared)
{
    struct context *cx = p->c->cx;
    const struct target *target = &p->c->options.target;
    const struct var *source = e->uses.at[0];
    EACH (var, var, e->uses)
        source = source->kind == VAR_INDEX ? var : source;
    bool is_shared = constant && p->sum &&
                     (p->c->options.shares_weights || table_number(&p->layers, source) > 1) &&
                     shape_elements(source->shape) > FREE_ELEMENTS;
    struct nesting packing;
    if (!is_shared || !plan_common_layout(cx, target, p->sum, e, stored, &packing))
        packing = tabulate(cx, "packed", e, make_convert(cx, stored, e), storing_order(p, e, constant));
    if (constant && p->sum)
        flush_subnormal_weights(cx, p->sum, e, packing.tile);
    struct var *packed = packing.tile->results.at[0];
    packed->name = format(cx, "packed_%s", source->name);
    packed->constant = constant;
    packed->range = target->machine->optimises_loops ? e->range : range_of(e);
    packed->never_nan = constant && is_compared && reads_only_numbers(e);
    if (!constant)
        schedule_stmt(p->c, NULL, packing.tile, LEVEL_GRID);
    PUSH(cx, *p->packings, packing.tile);
    bind_expr(&p->rewriter, e, make_convert(cx, e->type, packing.replacement));
}

/* Large arrays of integers, such as weights less their zero points, are kept as narrow as their interval
 * allows. A small one stays in the cache, where widening it would cost more than it saves. */
static enum scalar stored_type_of(const struct packer *p, const struct expr *e)
{
    static const enum scalar narrow[] = {TYPE_I8, TYPE_U8, TYPE_I16};
    if (is_pair_part(p, e))
        return TYPE_I16;
    bool is_large = is_integer(e->type) && point_count(vars_used_by(p->c->cx, e, p->loops)) >=
                                               p->c->options.target.machine->narrowed_elements;
    for (int i = 0; is_large && i < COUNT_OF(narrow); i++)
        if (scalar_bytes(narrow[i]) < scalar_bytes(e->type) &&
            interval_within(e->range, scalar_range(narrow[i])))
            return narrow[i];
    return e->type;
}

static void find_operands(struct packer *p, struct expr *e, bool is_compared);

/* What does not change along the sum, such as a scale, is packed apart from the narrow part. */
static void pack_around(struct packer *p, struct expr *e, struct expr *stored)
{
    if (e == stored)
        pack(p, e, e->type, true, false);
    else if (!expr_uses_any(e, p->sum->folded))
        find_operands(p, e, false);
    else
        EACH (expr, arg, e->args)
            pack_around(p, arg, stored);
}

static bool pack_narrowly(struct packer *p, struct expr *e)
{
    const struct target *target = &p->c->options.target;
    struct narrow_weights found = find_narrow_weights(p->c->cx, &p->producers, p->sum, e);
    bool widens_halves_slowly = is_x86(target) && vector_lanes(target, TYPE_F32) == 4;
    if (!found.widening || (found.stored->type == TYPE_F16 && widens_halves_slowly))
        return false;
    pack_around(p, found.widening, found.stored);
    bind_expr(&p->rewriter, e, rewrite_expr(&p->rewriter, found.widening));
    return true;
}

static void find_operands(struct packer *p, struct expr *e, bool is_compared)
{
    if (is_index_math(e) || !table_visit(&p->seen, e))
        return;
    bool constant = is_packable_constant(p, e);
    if (constant && e->type == TYPE_F32 && waits_for_weights(p, e) && pack_narrowly(p, e))
        return;
    if (constant || is_gathered_often(p, e))
        pack(p, e, constant ? stored_type_of(p, e) : e->type, constant, is_compared);
    else
        EACH (expr, arg, e->args)
            find_operands(p, arg, e->kind == EXPR_APPLY && is_extreme(e->op));
}

static struct exprs pack_operands(struct packer *p, struct exprs exprs, struct vars loops, struct vars tile)
{
    struct context *cx = p->c->cx;
    p->loops = vars_slice(loops, 0, loops.count);
    vars_append(cx, &p->loops, tile);
    p->seen = (struct table){cx};
    p->rewriter = new_rewriter(cx);
    EACH (expr, e, exprs)
        find_operands(p, e, false);
    return rewrite_exprs(&p->rewriter, exprs);
}

/* Neighbouring items of a GPU take each step together, so what they read in it should lie together. */
static struct vars with_items_last(struct context *cx, struct vars loops)
{
    struct vars items = vars_with_role(cx, loops, ROLE_ITEM);
    if (!items.count)
        return loops;
    struct vars order = {0};
    EACH (var, axis, loops)
        if (axis != items.at[items.count - 1])
            PUSH(cx, order, axis);
    PUSH(cx, order, items.at[items.count - 1]);
    return order;
}

/* The unrolled and vector axes of maps run inside any reduce, and only a dot product's parts inside those. */
static void pack_stmt(struct packer *p, struct stmt *stmt, struct vars outer_loops, struct vars outer_tile)
{
    struct context *cx = p->c->cx;
    struct vars loops = vars_slice(outer_loops, 0, outer_loops.count);
    struct vars tile = vars_slice(outer_tile, 0, outer_tile.count);
    EACH (var, axis, stmt->axes)
        PUSH(cx, *(axis->role == ROLE_UNROLL || axis->role == ROLE_VECTOR ? &tile : &loops), axis);
    stmt->start = pack_operands(p, stmt->start, loops, tile);
    int in_loops = stmt->folded.count - (dot_width_of(stmt) > 1);
    vars_append(cx, &loops, vars_slice(stmt->folded, 0, in_loops));
    vars_append(cx, &tile, vars_slice(stmt->folded, in_loops, stmt->folded.count));
    EACH (stmt, inner, stmt->body)
        pack_stmt(p, inner, loops, tile);
    p->in_pairs = dot_width_of(stmt) == 2;
    p->sum = stmt->kind == STMT_REDUCE ? stmt : NULL;
    stmt->values = pack_operands(p, stmt->values, with_items_last(cx, loops), tile);
    p->in_pairs = false;
    p->sum = NULL;
}

void pass_pack(struct compilation *c)
{
    struct program *program = c->module.program;
    struct stmts body = {0};
    struct packer packer = {c,
                            {c->cx},
                            &body,
                            count_users(c->cx, &(struct program){.body = layers_of(c->cx, program)}),
                            find_producers(c->cx, program)};
    EACH (var, param, program->params)
        table_visit(&packer.global, param);
    EACH (stmt, stmt, program->body) {
        packer.launch = stmt;
        if (!is_constant_stmt(stmt))
            pack_stmt(&packer, stmt, (struct vars){0}, (struct vars){0});
        PUSH(c->cx, body, stmt);
        EACH (var, result, stmt->results)
            table_visit(&packer.global, result);
    }
    program->body = live_stmts(c->cx, body, program->outputs);
}
