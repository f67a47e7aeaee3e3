#include "lib/ops/products/einsum.h"

#include "ir/text.h"
#include "lib/ops/pointwise.h"

#include <inttypes.h>
#include <string.h>

/* A label is a letter's code. Those below MAX_RANK are an ellipsis's dimensions, which end at the last. */
enum { LABELS = 128 };

struct factor {
    struct var *array;
    struct shape labels;
};

struct einsum {
    const struct layer *layer;
    const char *equation;
    const char *next;        /* in the equation */
    int64_t extents[LABELS]; /* after broadcasting */
    int uses[LABELS];        /* by the result, and the factors that are still to be multiplied */
};

static _Noreturn void refuse_equation(const struct einsum *sum, const char *cause)
{
    refuse_layer(sum->layer, "the equation '%.200s' %s", sum->equation, cause);
}

static bool is_letter(char c)
{
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z');
}

static bool skip(struct einsum *sum, const char *text)
{
    sum->next += strspn(sum->next, " ");
    bool found = !strncmp(sum->next, text, strlen(text));
    sum->next += found ? strlen(text) : 0;
    return found;
}

static struct shape read_letters(struct einsum *sum)
{
    struct shape letters = {0};
    while (skip(sum, "") && is_letter(*sum->next))
        PUSH(sum->layer->cx, letters, (unsigned char)*sum->next++);
    return letters;
}

/* An ellipsis takes what the letters leave of `rank`; or, if that is negative, all that the operands' took.
 */
static struct shape read_labels(struct einsum *sum, int rank)
{
    struct shape labels = read_letters(sum);
    if (!skip(sum, "..."))
        return labels;
    struct shape after = read_letters(sum);
    for (int label = 0; label < MAX_RANK; label++)
        if (rank < 0 ? sum->uses[label] : MAX_RANK - label <= rank - labels.count - after.count)
            PUSH(sum->layer->cx, labels, label);
    return joined_dimensions(sum->layer->cx, labels, after);
}

static void count_uses(struct einsum *sum, struct shape labels, int change)
{
    for (int d = 0; d < labels.count; d++)
        sum->uses[labels.at[d]] += change;
}

static struct factor read_factor(struct einsum *sum, struct var *array)
{
    struct context *cx = sum->layer->cx;
    struct factor factor = {array, read_labels(sum, array->shape.count)};
    if (factor.labels.count != array->shape.count)
        refuse_equation(sum, format(cx, "does not name the dimensions of %s", array_text(cx, array)));
    for (int d = 0; d < array->shape.count; d++) {
        int64_t *extent = &sum->extents[factor.labels.at[d]];
        if (!sum->uses[factor.labels.at[d]]++ || *extent == 1)
            *extent = array->shape.at[d];
        else if (array->shape.at[d] != 1 && array->shape.at[d] != *extent)
            refuse_equation(sum, format(cx, "pairs a dimension of %" PRId64 " with one of %" PRId64, *extent,
                                        array->shape.at[d]));
    }
    return factor;
}

/* Without an arrow, it has the ellipsis and then the letters that stand once, in order. */
static struct shape read_result(struct einsum *sum)
{
    bool is_given = skip(sum, "->");
    struct shape labels = is_given ? read_labels(sum, -1) : (struct shape){0};
    for (int label = 0; label < LABELS && !is_given; label++)
        if (label < MAX_RANK ? sum->uses[label] : sum->uses[label] == 1)
            PUSH(sum->layer->cx, labels, label);
    if (*sum->next)
        refuse_equation(sum, format(sum->layer->cx, "has an unexpected '%.20s'", sum->next));
    bool seen[LABELS] = {false};
    for (int d = 0; d < labels.count; d++) {
        if (seen[labels.at[d]] || !sum->uses[labels.at[d]])
            refuse_equation(sum, "gives its result a letter twice, or one that no operand has");
        seen[labels.at[d]] = true;
    }
    return labels;
}

/* The product of `factors`, summed along the labels that `kept` lacks. It is widened. */
static struct factor contract(struct einsum *sum, const struct factor *factors, int count, struct shape kept)
{
    struct context *cx = sum->layer->cx;
    struct shape shape = {0};
    for (int d = 0; d < kept.count; d++)
        PUSH(cx, shape, sum->extents[kept.at[d]]);
    struct vars axes = result_axes(sum->layer, shape);
    struct var *axis_of[LABELS] = {NULL};
    for (int d = 0; d < kept.count; d++)
        axis_of[kept.at[d]] = axes.at[d];
    struct vars folded = {0};
    struct expr *product = NULL;
    for (int i = 0; i < count; i++) {
        struct exprs indices = {0};
        for (int d = 0; d < factors[i].labels.count; d++) {
            int64_t label = factors[i].labels.at[d];
            if (!axis_of[label])
                PUSH(cx, folded, axis_of[label] = new_axis(cx, "k", sum->extents[label], ROLE_SERIAL));
            PUSH(cx, indices, make_var(cx, axis_of[label]));
        }
        struct expr *element = widened(cx, read_broadcast(cx, factors[i].array, indices));
        product = product ? make_binary(cx, OP_MUL, product, element) : element;
    }
    if (point_count(folded) > MAX_ELEMENTS)
        fail_layer(sum->layer, FAULT_UNSUPPORTED, "a sum is over the limit of %" PRId64 " terms",
                   MAX_ELEMENTS);
    struct stmts body = {0};
    struct expr *total = add_fold(cx, &body, OP_ADD, folded, product);
    return (struct factor){add_nest(sum->layer, axes, body, total), kept};
}

/* Those of `labels` that something besides them needs, each once. */
static struct shape needed_elsewhere(struct einsum *sum, struct shape labels)
{
    struct shape needed = {0};
    bool seen[LABELS] = {false};
    count_uses(sum, labels, -1);
    for (int d = 0; d < labels.count; d++) {
        if (sum->uses[labels.at[d]] && !seen[labels.at[d]])
            PUSH(sum->layer->cx, needed, labels.at[d]);
        seen[labels.at[d]] = true;
    }
    count_uses(sum, needed, 1);
    return needed;
}

/* What a factor can sum alone need not be multiplied. */
static struct factor summed_alone(struct einsum *sum, struct factor factor)
{
    struct shape needed = needed_elsewhere(sum, factor.labels);
    return needed.count < factor.labels.count ? contract(sum, &factor, 1, needed) : factor;
}

struct var *build_einsum(const struct layer *layer, const char *equation, struct vars operands)
{
    struct einsum sum = {layer, equation, equation};
    struct factor *factors = NEW_ARRAY(layer->cx, struct factor, operands.count);
    require_types(layer, operands.at[0], ON_NUMBER);
    for (int i = 0; i < operands.count; i++) {
        require_same_type(layer, operands.at[0], operands.at[i]);
        if (i && !skip(&sum, ","))
            refuse_equation(&sum, format(layer->cx, "does not list %d operands", operands.count));
        factors[i] = read_factor(&sum, operands.at[i]);
    }
    struct shape result = read_result(&sum);
    count_uses(&sum, result, 1);
    struct factor product =
        operands.count > 1 ? summed_alone(&sum, factors[0]) : contract(&sum, factors, 1, result);
    for (int i = 1; i < operands.count; i++) {
        struct factor pair[] = {product, summed_alone(&sum, factors[i])};
        struct shape needed =
            needed_elsewhere(&sum, joined_dimensions(layer->cx, pair[0].labels, pair[1].labels));
        product = contract(&sum, pair, 2, i + 1 < operands.count ? needed : result);
    }
    return build_cast(layer, product.array, operands.at[0]->type);
}
