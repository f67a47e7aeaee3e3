/* Takes the border out of a GPU's inner loop without a copy of the loop. Where the same guard holds or fails
 * for a whole loop, the value that stands in for a load is itself loaded, in step, from a row of such values.
 * The two addresses then differ only in where they start, which `walk-pointers` decides before the loop.
 * Any other guard chooses between an address and that row, so no load needs a branch. Needs: joined loads. */
#include "passes/passes.h"

#include "ir/linear.h"

enum { MOST_PADDING_BYTES = 1 << 16 };

struct redirector {
    struct context *cx;
    struct table rows;  /* for each value and type */
    struct exprs nodes; /* in the innermost loop */
    struct vars loops;  /* those around the loads, innermost first, as far out as each holds no other */
};

static struct var *padding_row(struct redirector *r, const struct expr *load, int64_t elements)
{
    struct context *cx = r->cx;
    struct expr *value = load->args.at[LOAD_FALLBACK];
    const char *key = format(cx, "%u %d", value->id, (int)load->var->type);
    struct var *row = table_get(&r->rows, key);
    if (row && row->shape.at[0] >= elements)
        return row;
    struct shape shape = {0};
    PUSH(cx, shape, elements);
    /* A row grows in place, since every load from it is still right. */
    row = row ? row : new_array(cx, "padding", load->var->type, shape);
    row->shape = shape;
    void *data = arena_alloc(cx, (size_t)array_bytes(row), 1);
    for (int64_t i = 0; i < array_bytes(row) / scalar_bytes(load->type); i++)
        store_number(load->type, data, i, value->value);
    as_literal(row, data);
    table_put(&r->rows, key, row);
    return row;
}

/* How far the load is ahead of the others under its guard. Where the padding keeps these distances, one
 * pointer serves them all. */
static int64_t lead_of(const struct redirector *r, const struct expr *load, int64_t stride)
{
    int64_t own;
    const struct expr *base = split_constant(r->cx, load->args.at[LOAD_OFFSET], &own);
    int64_t lowest = own;
    EACH (expr, e, r->nodes) {
        int64_t constant;
        if (e->kind == EXPR_LOAD && e->var == load->var && e->args.count > 1 &&
            e->args.at[LOAD_GUARD] == load->args.at[LOAD_GUARD] &&
            split_constant(r->cx, e->args.at[LOAD_OFFSET], &constant) == base)
            lowest = min64(lowest, constant);
    }
    return (own - lowest) * scalar_bytes(load->var->type) <= MOST_PADDING_BYTES ? own - lowest
                                                                                : floor_mod(own, stride);
}

static bool is_padded(const struct expr *e)
{
    return e->kind == EXPR_LOAD && e->args.count > 1 && e->var->memory == MEMORY_GLOBAL &&
           e->type != TYPE_BOOL && e->args.at[LOAD_FALLBACK]->kind == EXPR_CONST &&
           is_index_math(e->args.at[LOAD_GUARD]);
}

static struct expr *with_padding_at(struct redirector *r, const struct expr *e, struct expr *offset,
                                    int64_t elements)
{
    struct context *cx = r->cx;
    struct expr *padding =
        make_load_as(cx, e->type, padding_row(r, e, elements), e->lanes, offset, NULL, NULL);
    return make_load_as(cx, e->type, e->var, e->lanes, e->args.at[LOAD_OFFSET], e->args.at[LOAD_GUARD],
                        padding);
}

static struct expr *redirect_once(struct rewriter *rewriter, struct expr *e)
{
    return is_padded(e)
               ? with_padding_at(rewriter->data, e, make_index(rewriter->cx, 0),
                                 (int64_t)e->lanes * scalar_bytes(e->type) / scalar_bytes(e->var->type))
               : e;
}

static struct expr *redirect(struct rewriter *rewriter, struct expr *e)
{
    struct redirector *r = rewriter->data;
    struct context *cx = r->cx;
    if (!is_padded(e))
        return e;
    int unit = scalar_bytes(e->type) / scalar_bytes(e->var->type);
    struct linear walked = {0};
    int64_t elements = (int64_t)e->lanes * unit;
    EACH (var, counter, r->loops) {
        int64_t stride;
        if (expr_uses(e->args.at[LOAD_GUARD], counter) ||
            !stride_along(cx, e->args.at[LOAD_OFFSET], counter, &stride) || stride <= 0 || stride % unit ||
            elements + stride * counter->range.hi > MOST_PADDING_BYTES / scalar_bytes(e->var->type))
            break;
        if (!walked.count) {
            walked.constant = lead_of(r, e, stride) / unit * unit;
            elements += walked.constant;
        }
        linear_add(cx, &walked, make_var(cx, counter), stride);
        elements += stride * counter->range.hi;
    }
    return walked.count ? with_padding_at(r, e, linear_expr(cx, walked), elements) : e;
}

static void redirect_in(struct redirector *r, struct steps steps, struct vars outer_loops)
{
    EACH (step, step, steps) {
        r->loops = (struct vars){0};
        if (is_summing_loop(step)) {
            PUSH(r->cx, r->loops, step->var);
            vars_append(r->cx, &r->loops, outer_loops);
        }
        if (r->loops.count && !inner_loop_of(step)) {
            struct rewriter rewriter = new_visitor(r->cx, redirect, r);
            r->nodes = step_nodes(r->cx, step->body);
            step->body = rewrite_steps(&rewriter, step->body);
            continue;
        }
        redirect_in(r, step->body, r->loops);
        redirect_in(r, step->otherwise, (struct vars){0});
    }
}

void pass_redirect_padding(struct compilation *c, struct kernel *kernel)
{
    if (c->options.target.machine->branches_freely)
        return;
    struct redirector r = {c->cx, {c->cx, .by_text = true}};
    redirect_in(&r, kernel->body, (struct vars){0});
    struct rewriter rewriter = new_visitor(c->cx, redirect_once, &r);
    kernel->body = rewrite_steps(&rewriter, kernel->body);
}
