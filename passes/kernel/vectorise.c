/* Turns each scalar that varies along a vector axis into a vector. An access that moves by one element a
 * lane is one load or store; other constant patterns are cut from a few loads; the rest go lane by lane.
 * Gives: no use of a vector axis. */
#include "passes/passes.h"

#include "ir/linear.h"
#include "passes/kernel/wide_lanes.h"

struct vectoriser {
    struct context *cx;
    struct table vectors;       /* of expressions */
    struct table registers;     /* the vector register that replaces a varying one */
    bool multiplies_even_lanes; /* into 64 bits, as x86 does; NEON multiplies the lower or upper half */
};

/* An access whose lanes lie at constant distances from one offset. */
struct pattern {
    struct var *array;
    enum scalar type; /* of a lane, which may be a word of several elements */
    int lanes;
    struct expr *base;
    struct expr *guard; /* common to the lanes in use */
    int64_t distances[MAX_LANES];
    bool in_use[MAX_LANES];
};

static struct expr *vectorise(struct vectoriser *v, struct expr *e);

static struct expr *widen(struct vectoriser *v, struct expr *e, int lanes)
{
    return make_broadcast(v->cx, vectorise(v, e), lanes);
}

/* As an offset does whose row comes from data. */
static bool steps_evenly(struct context *cx, struct expr *e, const struct var *axis)
{
    int64_t stride;
    return e->type == TYPE_I32 && stride_along(cx, e, axis, &stride) &&
           !lane_axis_of(substitute(cx, e, axis, make_index(cx, 0)));
}

static struct expr *lane_value(struct vectoriser *v, struct expr *e, int lane)
{
    struct var *axis = lane_axis_of(e);
    if (!axis)
        return e;
    if (is_index_math(e) || steps_evenly(v->cx, e, axis))
        return substitute(v->cx, e, axis, make_index(v->cx, lane));
    return make_lane(v->cx, vectorise(v, e), lane);
}

static bool find_pattern(struct vectoriser *v, struct expr *offset, struct expr *guard, struct pattern *p)
{
    for (int lane = 0; lane < p->lanes; lane++) {
        struct expr *lane_guard = lane_value(v, guard, lane);
        p->in_use[lane] = !is_value(lane_guard, 0);
        if (!p->in_use[lane])
            continue;
        struct expr *base = split_constant(v->cx, lane_value(v, offset, lane), &p->distances[lane]);
        if (p->base && (base != p->base || lane_guard != p->guard))
            return false;
        p->base = base;
        p->guard = lane_guard;
    }
    return p->base != NULL;
}

/* The distances of the lanes in use from `first` up to `end`; empty if there are none. */
static struct interval span_of(const struct pattern *p, int first, int end)
{
    struct interval span = {INT32_MAX, INT32_MIN};
    for (int lane = first; lane < end; lane++)
        if (p->in_use[lane])
            span = (struct interval){min64(span.lo, p->distances[lane]), max64(span.hi, p->distances[lane])};
    return span;
}

static bool is_dense(const struct pattern *p, int first, int end)
{
    for (int lane = first; lane < end; lane++)
        if (!p->in_use[lane] || p->distances[lane] != p->distances[first] + (int64_t)(lane - first) *
                                                                                scalar_bytes(p->type) /
                                                                                scalar_bytes(p->array->type))
            return false;
    return true;
}

static struct expr *offset_at(struct context *cx, const struct pattern *p, int64_t distance)
{
    return simplify(cx, make_binary_int(cx, OP_ADD, p->base, distance));
}

/* No load reaches outside the span of the lanes in use, which is all that is known to be in the array. */
static struct expr *load_lanes(struct context *cx, const struct pattern *p, int first, int end)
{
    struct interval whole = span_of(p, 0, p->lanes);
    struct interval span = span_of(p, first, end);
    struct expr *zero = make_int(cx, p->array->type, 0);
    if (span.lo > span.hi)
        return make_broadcast(cx, zero, end - first);
    int width = 1;
    while (width <= span.hi - span.lo && width <= p->lanes)
        width *= 2;
    if (width > p->lanes || width > whole.hi - whole.lo + 1) {
        struct expr *halves[2];
        halves[0] = load_lanes(cx, p, first, (first + end) / 2);
        halves[1] = load_lanes(cx, p, (first + end) / 2, end);
        return make_concat(cx, (struct exprs){halves, 2});
    }
    int64_t start = min64(span.lo, whole.hi - width + 1);
    int sources[MAX_LANES];
    for (int lane = first; lane < end; lane++)
        sources[lane - first] = (int)((p->in_use[lane] ? p->distances[lane] : span.lo) - start);
    struct expr *window =
        make_load(cx, p->array, width, offset_at(cx, p, start), p->guard, make_broadcast(cx, zero, width));
    return make_swizzle(cx, window, end - first, sources);
}

static struct expr *load_pattern(struct context *cx, const struct pattern *p, struct expr *fallback)
{
    if (is_dense(p, 0, p->lanes))
        return make_load_as(cx, p->type, p->array, p->lanes, offset_at(cx, p, p->distances[0]), p->guard,
                            fallback);
    struct exprs mask = {0};
    for (int lane = 0; lane < p->lanes; lane++)
        PUSH(cx, mask, make_bool(cx, p->in_use[lane]));
    struct expr *loaded = make_select(cx, make_concat(cx, mask), load_lanes(cx, p, 0, p->lanes), fallback);
    return make_select(cx, p->guard, loaded, fallback);
}

static struct expr *vectorise_load(struct vectoriser *v, struct expr *e, int lanes)
{
    struct context *cx = v->cx;
    bool guarded = e->args.count > 1;
    struct expr *offset = e->args.at[LOAD_OFFSET];
    struct expr *guard = guarded ? e->args.at[LOAD_GUARD] : make_bool(cx, true);
    struct expr *fallback = guarded ? e->args.at[LOAD_FALLBACK] : make_int(cx, e->type, 0);
    struct pattern pattern = {e->var, e->type, lanes};
    if (find_pattern(v, offset, guard, &pattern) && (e->type == e->var->type || is_dense(&pattern, 0, lanes)))
        return load_pattern(cx, &pattern, widen(v, fallback, lanes));
    struct exprs parts = {0};
    for (int lane = 0; lane < lanes; lane++) {
        struct expr *lane_offset = lane_value(v, offset, lane);
        struct expr *lane_guard = lane_value(v, guard, lane);
        PUSH(cx, parts,
             make_load_as(cx, e->type, e->var, 1, lane_offset, lane_guard, lane_value(v, fallback, lane)));
    }
    return make_concat(cx, parts);
}

static struct expr *vectorise_node(struct vectoriser *v, struct expr *e, int lanes)
{
    struct context *cx = v->cx;
    if (e->kind == EXPR_LOAD)
        return vectorise_load(v, e, lanes);
    if (e->kind == EXPR_VAR && e->var->kind == VAR_REGISTER)
        return make_var(cx, table_get(&v->registers, e->var));
    struct exprs parts = {0};
    if (is_index_math(e) && e->uses.count == 1) {
        for (int lane = 0; lane < lanes; lane++)
            PUSH(cx, parts, lane_value(v, e, lane));
        return make_concat(cx, parts);
    }
    EACH (expr, arg, e->args) {
        bool may_stay_scalar = e->op == OP_SELECT && !parts.count;
        PUSH(cx, parts, widen(v, arg, may_stay_scalar ? 1 : lanes));
    }
    bool narrows =
        is_op(e, OP_CONVERT) && parts.count && e->type == TYPE_I32 && parts.at[0]->type == TYPE_I64;
    if (v->multiplies_even_lanes && narrows && lanes >= 4)
        return narrow_by_parity(cx, parts.at[0]);
    return remake_expr(cx, e, parts.at);
}

static struct expr *vectorise(struct vectoriser *v, struct expr *e)
{
    const struct var *axis = lane_axis_of(e);
    if (!axis)
        return e;
    struct expr *vector = table_get(&v->vectors, e);
    if (!vector) {
        vector = make_broadcast(v->cx, vectorise_node(v, e, (int)extent_of(axis)), (int)extent_of(axis));
        table_put(&v->vectors, e, vector);
    }
    return vector;
}

static void store_lanes(struct context *cx, const struct pattern *p, struct expr *vector, int first, int end,
                        struct steps *out)
{
    if (is_dense(p, first, end)) {
        int sources[MAX_LANES];
        for (int lane = first; lane < end; lane++)
            sources[lane - first] = lane;
        struct expr *offset = offset_at(cx, p, p->distances[first]);
        PUSH(cx, *out,
             store_step(cx, p->array, offset, make_swizzle(cx, vector, end - first, sources), p->guard));
    } else if (end - first > 1) {
        store_lanes(cx, p, vector, first, (first + end) / 2, out);
        store_lanes(cx, p, vector, (first + end) / 2, end, out);
    }
}

static void vectorise_store(struct vectoriser *v, struct step *store, struct steps *out)
{
    struct context *cx = v->cx;
    const struct var *axis = NULL;
    EACH (expr, arg, store->args)
        axis = axis ? axis : lane_axis_of(arg);
    if (!axis) {
        PUSH(cx, *out, store);
        return;
    }
    struct expr *const *args = store->args.at;
    struct pattern pattern = {store->var, store->var->type, (int)extent_of(axis)};
    struct expr *vector = widen(v, args[STORE_VALUE], pattern.lanes);
    if (find_pattern(v, args[STORE_OFFSET], args[STORE_GUARD], &pattern)) {
        store_lanes(cx, &pattern, vector, 0, pattern.lanes, out);
        return;
    }
    for (int lane = 0; lane < pattern.lanes; lane++) {
        struct expr *guard = lane_value(v, args[STORE_GUARD], lane);
        struct expr *offset = lane_value(v, args[STORE_OFFSET], lane);
        if (!is_value(guard, 0))
            PUSH(cx, *out, store_step(cx, store->var, offset, make_lane(cx, vector, lane), guard));
    }
}

static struct var *vector_register(struct vectoriser *v, const struct var *varying)
{
    struct var *vector = table_get(&v->registers, varying);
    if (!vector) {
        vector = copy_var(v->cx, varying);
        vector->lanes = (int)extent_of(varying->lane);
        vector->lane = NULL;
        table_put(&v->registers, varying, vector);
    }
    return vector;
}

static struct steps vectorise_steps(struct vectoriser *v, struct steps steps)
{
    struct steps out = {0};
    EACH (step, step, steps) {
        if (step->kind == STEP_STORE) {
            vectorise_store(v, step, &out);
            continue;
        }
        if (step->var && step->var->lane) {
            step->var = vector_register(v, step->var);
            step->args = one_expr(v->cx, widen(v, step->args.at[0], step->var->lanes));
        }
        step->body = vectorise_steps(v, step->body);
        step->otherwise = vectorise_steps(v, step->otherwise);
        PUSH(v->cx, out, step);
    }
    return out;
}

void pass_vectorise(struct compilation *c, struct kernel *kernel)
{
    const struct target *target = &c->options.target;
    struct vectoriser vectoriser = {
        c->cx, {c->cx}, {c->cx}, target->machine->computes_in_lanes && is_x86(target)};
    kernel->body = vectorise_steps(&vectoriser, kernel->body);
}
