/* Arranges a sum of products of small integers for the target's dot product. The intervals say how narrow
 * each operand is. A zero point that keeps the data from fitting a byte is multiplied out, into a term that
 * depends on the weights alone. */
#include "passes/algorithms/algorithms.h"

#include "ir/linear.h"
#include "passes/rewrite/nest.h"
#include "passes/rewrite/split.h"

struct dot_form {
    int width;
    enum scalar data_type;
    enum scalar weight_type;
    int64_t offset; /* taken off the data, to fit its type */
};

static bool choose_form(const struct target *target, const struct product *product, struct dot_form *form)
{
    struct interval data = product->data->range;
    struct interval weights = product->weights->range;
    bool on_x86 = is_x86(target);
    bool bytes = interval_within(weights, scalar_range(TYPE_I8)) && data.hi - data.lo <= UINT8_MAX;
    enum scalar type = on_x86 ? TYPE_U8 : TYPE_I8;
    *form = (struct dot_form){
        4, type, TYPE_I8, interval_within(data, scalar_range(type)) ? 0 : data.lo - scalar_range(type).lo};
    if (bytes && target->dot_product != DOT_NONE && target->dot_product != DOT_X86_PAIRS &&
        (!form->offset || all_constant(product->weights)))
        return true;
    *form = (struct dot_form){2, TYPE_I16, TYPE_I16};
    return on_x86 && interval_within(data, scalar_range(TYPE_I16)) &&
           interval_within(weights, scalar_range(TYPE_I16));
}

/* The folded axis along which the data lies closest together, if it is no part of a window. */
static struct var *channel_axis(struct context *cx, const struct product *product)
{
    struct var *channel = NULL;
    EACH (expr, index, product->read->args)
        EACH (var, axis, product->sum->folded) {
            int64_t stride;
            if (index->type == TYPE_I32 && stride_along(cx, index, axis, &stride) && stride == 1 &&
                !expr_uses_any(index, product->pixels))
                channel = axis;
        }
    return channel;
}

/* The sum of the weights for each result, as a statement of its own. Returns the read of it. */
static struct expr *sum_weights(struct context *cx, const struct product *product, struct stmts *before)
{
    struct vars used = {0};
    EACH (var, var, product->weights->uses)
        if (var->kind == VAR_INDEX && !vars_has(product->sum->folded, var))
            PUSH(cx, used, var);
    struct rewriter cloner = new_rewriter(cx);
    struct vars axes = clone_axes(&cloner, used);
    struct vars folded = clone_axes(&cloner, product->sum->folded);
    struct exprs weight = one_expr(cx, rewrite_expr(&cloner, product->weights));
    struct stmt *total = new_reduce(cx, "total", folded, product->sum->combiner, (struct stmts){0}, weight);
    struct stmt *totals =
        new_map(cx, "weight_sums", axes, one_stmt(cx, total), read_results(cx, total, (struct exprs){0}));
    note_if_constant(cx, totals);
    PUSH(cx, *before, totals);
    return read_results(cx, totals, make_vars(cx, used)).at[0];
}

static void add_to_result(struct context *cx, const struct product *product, struct expr *term)
{
    struct expr *sum = make_scalar_read(cx, product->sum->results.at[0]);
    struct rewriter rewriter = new_rewriter(cx);
    bind_expr(&rewriter, sum, make_binary(cx, OP_ADD, sum, term));
    rewrite_stmt(&rewriter, product->map);
}

/* `e - offset` in a narrow type, where the constants in it are joined, and may cancel. */
static struct expr *narrowed(struct context *cx, struct expr *e, int64_t offset, enum scalar type)
{
    return make_convert(cx, type, simplify(cx, make_binary_int(cx, OP_SUB, e, offset)));
}

/* The axis, if any, along which both operands move and the data lies side by side, in whole words. */
static struct var *shared_channel(struct context *cx, const struct product *product, int width)
{
    struct exprs indices = read_indices(product->read);
    int64_t stride;
    EACH (var, axis, product->shared) {
        bool has_words = indices.count && extent_of(axis) % width == 0;
        for (int d = 0; d < indices.count && has_words; d++)
            has_words = d < indices.count - 1 ? !expr_uses(indices.at[d], axis)
                                              : stride_along(cx, indices.at[d], axis, &stride) && stride == 1;
        if (has_words)
            return axis;
    }
    return NULL;
}

/* A Mali multiplies integers at a quarter of the rate of its dot products. So where no channels are summed,
 * as in a depthwise layer, each result sums a word of them all the same, and its weight stands alone in its
 * byte. */
static bool spread_weights(struct context *cx, struct product *product, int width, struct stmts *before)
{
    struct var *shared = shared_channel(cx, product, width);
    if (!shared || !all_constant(product->weights) ||
        point_count(indices_used_by(cx, product->weights)) > MAX_ELEMENTS / width)
        return false;
    struct var *own = split_axis(cx, product->map, shared, width).inner;
    if (!find_last_product(cx, product->map, product))
        return false;
    struct var *byte = new_axis(cx, shared->name, width, ROLE_SERIAL);
    struct expr *weight = make_select(cx, make_binary(cx, OP_EQ, make_var(cx, byte), make_var(cx, own)),
                                      make_convert(cx, TYPE_I8, product->weights), make_int(cx, TYPE_I8, 0));
    struct nesting spread = tabulate(cx, "spread_weights", weight, weight, indices_used_by(cx, weight));
    note_if_constant(cx, spread.tile);
    PUSH(cx, *before, spread.tile);
    PUSH(cx, product->sum->folded, byte);
    product->sum->values =
        one_expr(cx, make_binary(cx, OP_MUL, substitute(cx, product->data, own, make_var(cx, byte)),
                                 make_convert(cx, TYPE_I32, spread.replacement)));
    return find_last_product(cx, product->map, product);
}

void use_dot_product(struct context *cx, const struct target *target, struct stmt *map, struct stmts *before)
{
    struct product product;
    struct dot_form form;
    if (!find_last_product(cx, map, &product) || product.data->type != TYPE_I32 || product.conditional ||
        !choose_form(target, &product, &form))
        return;
    if (!product.channels.count && (!target->multiplies_slowly || channel_axis(cx, &product) ||
                                    !spread_weights(cx, &product, form.width, before)))
        return;
    struct var *channel = channel_axis(cx, &product);
    if (!channel)
        return;
    if (form.offset)
        add_to_result(cx, &product,
                      make_binary_int(cx, OP_MUL, sum_weights(cx, &product, before), form.offset));

    /* Channels past the last have a weight of 0. */
    struct stmt *sum = product.sum;
    struct var *padded = new_axis(cx, channel->name, round_up(extent_of(channel), form.width), ROLE_SERIAL);
    struct expr *data = narrowed(cx, substitute(cx, product.data, channel, make_var(cx, padded)), form.offset,
                                 form.data_type);
    struct expr *weight =
        narrowed(cx, substitute(cx, product.weights, channel, make_var(cx, padded)), 0, form.weight_type);
    weight = make_select(cx, make_binary_int(cx, OP_LT, make_var(cx, padded), extent_of(channel)), weight,
                         make_int(cx, weight->type, 0));
    sum->values = one_expr(cx, make_dot(cx, data, weight));
    replace_axis(cx, sum, channel, (struct vars){0});
    PUSH(cx, sum->folded, padded);
    split_axis(cx, sum, padded, form.width).inner->role = ROLE_DOT;
}
