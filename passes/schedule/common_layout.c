#include "passes/schedule/common_layout.h"

#include "ir/kernel.h"
#include "ir/linear.h"

/* A dimension of the layout: `index / step % extent`, of dimension `dim` of the source. */
struct digit {
    int dim;
    int64_t step;
    int64_t extent;
};

struct digits {
    LIST_OF(struct digit);
};

/* The one read in `operand`, or NULL. Its fallback, if any, is a number. */
static struct expr *only_read(struct context *cx, struct expr *operand)
{
    struct expr *read = NULL;
    struct exprs nodes = expr_nodes(cx, one_expr(cx, operand));
    EACH (expr, e, nodes) {
        if (e->kind == EXPR_READ && (read || (read_fallback(e) && read_fallback(e)->kind != EXPR_CONST)))
            return NULL;
        read = e->kind == EXPR_READ ? e : read;
    }
    return read;
}

static bool is_summed(const struct stmt *sum, const struct expr *read, int dim)
{
    return expr_uses_any(read->args.at[dim], sum->folded);
}

/* The dimension of the vector's lanes; without any, the one that would be likeliest to have them. Else -1. */
static int channel_dim(const struct stmt *sum, const struct expr *read)
{
    int channel = -1;
    for (int d = 0; d < read->var->shape.count; d++) {
        if (lane_axis_of(read->args.at[d]))
            return is_summed(sum, read, d) ? -1 : d;
        channel = !is_summed(sum, read, d) && read->var->shape.at[d] > 1 ? d : channel;
    }
    return channel;
}

/* The dimension that a dot product's parts lie along, or -1. */
static int word_dim(const struct stmt *sum, const struct expr *read)
{
    for (int d = 0; dot_width_of(sum) > 1 && d < read->var->shape.count; d++)
        if (expr_uses(read->args.at[d], sum->folded.at[sum->folded.count - 1]))
            return d;
    return -1;
}

/* Dimensions that the sum ignores, vectors, those that it walks with the longest innermost, lanes, and parts.
 * A GPU's neighbouring items take neighbouring vectors, so there all the channels count as one vector. */
static struct digits choose_digits(struct context *cx, const struct target *target, const struct stmt *sum,
                                   const struct expr *read, int channel)
{
    struct shape shape = read->var->shape;
    int64_t lanes = vector_lanes(target, read->type);
    lanes = target->machine->computes_in_lanes && shape.at[channel] % lanes == 0 ? lanes : shape.at[channel];
    int word = word_dim(sum, read);
    struct digits digits = {0};
    for (int d = 0; d < shape.count; d++)
        if (d != channel && !is_summed(sum, read, d))
            PUSH(cx, digits, (struct digit){d, 1, shape.at[d]});
    PUSH(cx, digits, (struct digit){channel, lanes, shape.at[channel] / lanes});
    int first_summed = digits.count;
    for (int d = 0; d < shape.count; d++) {
        if (!is_summed(sum, read, d))
            continue;
        int64_t step = d == word ? dot_width_of(sum) : 1;
        struct digit digit = {d, step, ceil_div(shape.at[d], step)};
        PUSH(cx, digits, digit);
        for (int at = digits.count - 1; at > first_summed && digits.at[at - 1].extent > digit.extent; at--) {
            digits.at[at] = digits.at[at - 1];
            digits.at[at - 1] = digit;
        }
    }
    PUSH(cx, digits, (struct digit){channel, 1, lanes});
    if (word >= 0)
        PUSH(cx, digits, (struct digit){word, 1, dot_width_of(sum)});
    return digits;
}

/* A last block that was moved inwards starts at `min(piece * size, last)`. Taking out their common factor
 * shows that it starts at a whole vector. */
static struct expr *factor_start(struct rewriter *rewriter, struct expr *e)
{
    struct context *cx = rewriter->cx;
    if (!is_op(e, OP_MIN) || e->type != TYPE_I32)
        return e;
    struct linear start = linear_of(cx, e->args.at[0]);
    if (start.count != 1 || start.constant || e->args.at[1]->kind != EXPR_CONST)
        return e;
    int64_t factor = gcd(start.at[0].scale, e->args.at[1]->value.i);
    start.at[0].scale /= factor;
    struct expr *least = make_binary_int(cx, OP_MIN, linear_expr(cx, start), e->args.at[1]->value.i / factor);
    return make_binary_int(cx, OP_MUL, least, factor);
}

static bool reads_whole_vectors(struct context *cx, struct shape shape, struct exprs place)
{
    struct expr *offset = flat_offset(cx, shape, place);
    int64_t stride;
    return !lane_axis_of(offset) || stride_along(cx, offset, lane_axis_of(offset), &stride);
}

/* The operand in its `stored` type, with `element` in place of its read. */
static struct expr *stored_form(struct context *cx, struct expr *operand, enum scalar stored,
                                const struct expr *read, struct expr *element)
{
    return make_convert(cx, stored, replace_in(cx, one_expr(cx, operand), read, element).at[0]);
}

bool plan_common_layout(struct context *cx, const struct target *target, const struct stmt *sum,
                        struct expr *operand, enum scalar stored, struct nesting *nesting)
{
    struct expr *read = only_read(cx, operand);
    int channel = read ? channel_dim(sum, read) : -1;
    if (channel < 0)
        return false;
    struct digits digits = choose_digits(cx, target, sum, read, channel);
    struct linear *sums = NEW_ARRAY(cx, struct linear, read->var->shape.count);
    struct vars axes = {0};
    struct exprs place = {0};
    struct rewriter factorer = new_simplifying_visitor(cx, factor_start, NULL);
    for (int i = 0; i < digits.count; i++) {
        struct digit digit = digits.at[i];
        PUSH(cx, axes, new_axis(cx, "i", digit.extent, ROLE_SERIAL));
        linear_add(cx, &sums[digit.dim], make_var(cx, axes.at[i]), digit.step);
        struct expr *steps =
            make_binary_int(cx, OP_DIV, rewrite_expr(&factorer, read->args.at[digit.dim]), digit.step);
        /* A read that falls outside the source must fall outside the layout too. */
        bool is_first = digit.step * digit.extent >= read->var->shape.at[digit.dim];
        bool wraps = !is_first || !read_fallback(read);
        PUSH(cx, place, simplify(cx, wraps ? make_binary_int(cx, OP_MOD, steps, digit.extent) : steps));
    }
    if (!reads_whole_vectors(cx, shape_of_axes(cx, axes), place))
        return false;
    struct exprs source = {0};
    for (int d = 0; d < read->var->shape.count; d++)
        PUSH(cx, source, linear_expr(cx, sums[d]));
    struct expr *value =
        stored_form(cx, operand, stored, read, make_read(cx, read->var, source, read_fallback(read)));
    EACH (var, var, value->uses)
        if (var->kind == VAR_INDEX && !vars_has(axes, var))
            return false;
    nesting->tile = new_map(cx, "packed", axes, (struct stmts){0}, one_expr(cx, value));
    nesting->replaced = operand;
    struct expr *outside =
        read_fallback(read) ? stored_form(cx, operand, stored, read, read_fallback(read)) : NULL;
    nesting->replacement = make_read(cx, nesting->tile->results.at[0], place, outside);
    return true;
}
