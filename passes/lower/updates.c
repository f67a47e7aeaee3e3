/* What a point stores, and one step of a histogram or a scan. */
#include "passes/lower/lower.h"

#include "ir/linear.h"
#include "passes/analysis/atomics.h"

void store_point(struct lowering *l, const struct stmt *stmt, const struct point *point, struct exprs values,
                 struct steps *out)
{
    struct context *cx = l->cx;
    struct shape shape = stmt->results.at[0]->shape;
    struct exprs indices = rewrite_exprs(point->rewriter, stmt_destination(cx, stmt));
    struct expr *offset = access_offset(cx, shape, indices);
    struct expr *guard = in_bounds(cx, shape, indices);
    for (int i = 0; i < stmt->results.count; i++)
        PUSH(
            cx, *out,
            store_step(cx, rewrite_array(point->rewriter, stmt->results.at[i]), offset, values.at[i], guard));
}

static struct exprs in_registers(struct context *cx, struct exprs values, struct steps *out)
{
    struct exprs held = {0};
    EACH (expr, value, values) {
        struct var *holder = declare_register(cx, out, "value", value);
        PUSH(cx, held, make_var(cx, holder));
    }
    return held;
}

/* Loads a bin from `arrays`, combines `values` into it and stores it. */
static struct steps change_bin(struct lowering *l, const struct point *outer, struct combiner *combiner,
                               struct vars arrays, struct expr *offset, struct exprs values)
{
    struct context *cx = l->cx;
    struct steps steps = {0};
    struct point point = {outer->rewriter};
    EACH (var, array, arrays) {
        struct var *bin = declare_register(cx, &steps, "bin", make_load(cx, array, 1, offset, NULL, NULL));
        PUSH(cx, point.sums, bin);
    }
    struct stmt fold = {STMT_REDUCE, .combiner = combiner, .values = values};
    update_sums(l, &fold, (struct points){(struct point *[]){&point}, 1}, &steps);
    for (int i = 0; i < arrays.count; i++)
        PUSH(cx, steps, store_step(cx, arrays.at[i], offset, make_var(cx, point.sums.at[i]), NULL));
    return steps;
}

static struct steps change_parts(struct lowering *l, const struct stmt *hist, const struct point *point,
                                 struct combiner *parts, struct expr *offset, struct exprs values)
{
    struct context *cx = l->cx;
    struct vars arrays = {0};
    struct exprs operand = {0};
    EACH (var, left, parts->left) {
        int part = vars_find(hist->combiner->left, left);
        PUSH(cx, arrays, rewrite_array(point->rewriter, hist->results.at[part]));
        PUSH(cx, operand, values.at[part]);
    }
    struct steps change = change_bin(l, point, parts, arrays, offset, operand);
    if (!shares_bins(hist) || rewrite_array(point->rewriter, hist->results.at[0])->memory == MEMORY_PRIVATE)
        return change;
    struct exprs args = one_expr(cx, offset);
    exprs_append(cx, &args, operand);
    return one_step(cx, copy_step(cx, (struct step){STEP_UPDATE, .args = args, change, .combiner = parts}));
}

/* In a register, unless that would hide that the lanes' bins lie side by side. */
static struct expr *bin_offset(struct context *cx, struct shape shape, struct exprs indices,
                               struct steps *out)
{
    struct expr *offset = access_offset(cx, shape, indices);
    if (lane_axis_of(offset))
        return offset;
    struct var *held = declare_register(cx, out, "at", flat_offset(cx, shape, indices));
    held->range = (struct interval){0, shape_elements(shape) - 1};
    return make_var(cx, held);
}

void update_bins(struct lowering *l, const struct stmt *hist, struct points points, struct steps *out)
{
    struct context *cx = l->cx;
    struct shape shape = hist->results.at[0]->shape;
    struct combiners independent = independent_parts(cx, hist->combiner);
    EACH (point, point, points) {
        struct exprs indices = rewrite_exprs(point->rewriter, stmt_destination(cx, hist));
        struct steps steps = {0};
        struct expr *offset = bin_offset(cx, shape, indices, &steps);
        struct exprs values = in_registers(cx, rewrite_exprs(point->rewriter, hist->values), &steps);
        EACH (combiner, parts, independent)
            steps_append(cx, &steps, change_parts(l, hist, point, parts, offset, values));
        steps_append(cx, out, steps_if(cx, in_bounds(cx, shape, indices), steps));
    }
}

/* Lanes hear from each other through `vectors`, private arrays that are always stored whole. */
static void publish(struct context *cx, struct vars vectors, struct var *lane, struct exprs values,
                    struct steps *out)
{
    struct exprs held = in_registers(cx, values, out);
    for (int i = 0; i < vectors.count; i++)
        PUSH(cx, *out, store_step(cx, vectors.at[i], make_var(cx, lane), held.at[i], NULL));
}

static struct exprs lanes_at(struct context *cx, struct vars vectors, struct expr *lane)
{
    struct exprs values = {0};
    EACH (var, vector, vectors)
        PUSH(cx, values, make_load(cx, vector, 1, lane, NULL, NULL));
    return values;
}

static struct exprs combined(struct lowering *l, const struct stmt *scan, const struct point *point,
                             struct exprs left, struct exprs right)
{
    struct rewriter *rewriter = new_inner_rewriter(point->rewriter);
    struct exprs values = {0};
    bind_vars(rewriter, scan->combiner->left, left);
    bind_vars(rewriter, scan->combiner->right, right);
    exprs_append(l->cx, &values, rewrite_exprs(rewriter, scan->combiner->values));
    return values;
}

/* In each round a lane takes in the one `distance` before it, and so covers twice as many. */
static void scan_lanes(struct lowering *l, const struct stmt *scan, struct var *lane,
                       const struct point *point, struct steps *out)
{
    struct context *cx = l->cx;
    int64_t lanes = extent_of(lane);
    struct expr *own = make_var(cx, lane);
    struct vars vectors = {0};
    EACH (expr, value, scan->values) {
        struct var *vector = new_array(cx, "lanes", value->type, shape_of_axes(cx, (struct vars){&lane, 1}));
        vector->memory = MEMORY_PRIVATE;
        PUSH(cx, vectors, vector);
    }
    vars_append(cx, &l->kernel->arrays, vectors);
    publish(cx, vectors, lane, rewrite_exprs(point->rewriter, scan->values), out);
    struct exprs prefix = lanes_at(cx, vectors, own);
    for (int64_t distance = 1; distance < lanes; distance *= 2) {
        struct expr *source =
            make_binary_int(cx, OP_MOD, make_binary_int(cx, OP_ADD, own, lanes - distance), lanes);
        struct exprs wider = combined(l, scan, point, lanes_at(cx, vectors, source), prefix);
        for (int i = 0; i < wider.count; i++)
            wider.at[i] =
                make_select(cx, make_binary_int(cx, OP_GE, own, distance), wider.at[i], prefix.at[i]);
        publish(cx, vectors, lane, wider, out);
    }
    struct exprs carried = make_vars(cx, point->sums);
    store_point(l, scan, point, combined(l, scan, point, carried, prefix), out);
    struct exprs total = lanes_at(cx, vectors, make_index(cx, lanes - 1));
    struct exprs next = in_registers(cx, combined(l, scan, point, carried, total), out);
    for (int i = 0; i < next.count; i++)
        PUSH(cx, *out, assign_step(cx, point->sums.at[i], next.at[i]));
}

void update_prefixes(struct lowering *l, const struct stmt *scan, struct points points, struct steps *out)
{
    struct vars lanes = vars_with_role(l->cx, scan->folded, ROLE_VECTOR);
    EACH (point, point, points) {
        if (lanes.count) {
            scan_lanes(l, scan, lanes.at[0], point, out);
            continue;
        }
        update_sums(l, scan, (struct points){&point, 1}, out);
        store_point(l, scan, point, make_vars(l->cx, point->sums), out);
    }
}
