#include "lib/import/onnx/defined/terms.h"

#include "ir/rewrite.h"
#include "lib/ops/pointwise.h"

struct term tensor_term(struct context *cx, struct var *tensor)
{
    if (!tensor)
        return (struct term){NULL};
    struct var *element = new_var(cx, VAR_OPERAND, "element", tensor->type);
    return (struct term){make_var(cx, element), one_var(cx, tensor), one_var(cx, element)};
}

struct term integer_term(struct context *cx, int64_t value)
{
    return (struct term){make_int(cx, TYPE_I64, value)};
}

struct term list_term(const struct layer *layer, struct shape values)
{
    struct context *cx = layer->cx;
    return tensor_term(
        cx, values.count ? add_constant(layer, TYPE_I64, SHAPE(cx, values.count), copy_shape(cx, values).at)
                         : empty_array(cx, layer->name, TYPE_I64));
}

struct var *term_tensor(const struct layer *layer, struct term term)
{
    struct context *cx = layer->cx;
    if (!term.value)
        return NULL;
    if (is_number(term)) {
        void *data = NEW(cx, union number);
        store_number(term.value->type, data, 0, term.value->value);
        return add_constant(layer, term.value->type, (struct shape){0}, data);
    }
    if (term.tensors.count == 1 && term.value->kind == EXPR_VAR)
        return term.tensors.at[0];
    struct point point = begin_point(layer, term.tensors);
    struct rewriter rewriter = new_rewriter(cx);
    for (int i = 0; i < term.tensors.count; i++)
        bind_var(&rewriter, term.elements.at[i],
                 read_broadcast(cx, term.tensors.at[i], make_vars(cx, point.axes)));
    return add_map(layer, point.axes, rewrite_expr(&rewriter, term.value));
}

struct term converted_term(struct context *cx, enum scalar type, struct term term)
{
    term.value = term.value ? make_convert(cx, type, term.value) : NULL;
    return term;
}

/* That of the first that is not a number. Among numbers, a float decides. */
static enum scalar common_type(const struct term *terms, int count)
{
    enum scalar type = terms[0].value->type;
    for (int i = 0; i < count; i++) {
        if (!is_number(terms[i]))
            return terms[i].value->type;
        type = is_float(terms[i].value->type) ? terms[i].value->type : type;
    }
    return type;
}

static struct expr *operand_value(const struct layer *layer, struct term term, enum scalar type, int types)
{
    if (is_number(term))
        return make_convert(layer->cx, type, term.value);
    struct var shown = *term.tensors.at[0];
    shown.type = term.value->type;
    require_types(layer, &shown, types);
    if (shown.type != type)
        refuse_layer(layer, "'%s' is %s, expected %s", shown.name, scalar_name(shown.type),
                     scalar_name(type));
    return term.value;
}

struct term apply_to_terms(const struct layer *layer, enum opcode op, const struct term *operands)
{
    struct context *cx = layer->cx;
    int count = opcode_info(op)->operands;
    if (count == 2 && !(operands[0].value && operands[1].value))
        return operands[operands[0].value ? 0 : 1];
    int first = op == OP_SELECT;
    if (!operands[0].value)
        return first ? operands[1] : operands[0];
    enum scalar type = common_type(operands + first, count - first);
    struct term result = {NULL};
    struct expr *values[3] = {NULL};
    for (int i = 0; i < count; i++) {
        values[i] = operand_value(layer, operands[i], i < first ? TYPE_BOOL : type, opcode_info(op)->types);
        for (int at = 0; at < operands[i].tensors.count; at++)
            if (!vars_has(result.elements, operands[i].elements.at[at])) {
                PUSH(cx, result.elements, operands[i].elements.at[at]);
                PUSH(cx, result.tensors, operands[i].tensors.at[at]);
            }
    }
    result.value = count == 1   ? make_unary(cx, op, values[0])
                   : count == 2 ? make_binary(cx, op, values[0], values[1])
                                : make_select(cx, values[0], values[1], values[2]);
    return result;
}
