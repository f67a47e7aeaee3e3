/* Formulas are run as they are read, by recursive descent. They are this library's own text, so a mistake in
 * one is a bug. */
#include "lib/import/onnx/defined/formula.h"

#include "ir/syntax.h"
#include "lib/import/onnx/graph.h"

#include <ctype.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { FORMULA_OPSET = 23, MAX_FORMULA_BYTES = 2048 };

void bind_term(struct formulas *f, const char *name, struct term term)
{
    table_put(&f->terms, name, arena_copy(f->node->cx, &term, 1, sizeof term));
}

void bind_tensor(struct formulas *f, const char *name, struct var *tensor)
{
    bind_term(f, name, tensor_term(f->node->cx, tensor));
}

void bind_integer(struct formulas *f, const char *name, int64_t value)
{
    bind_term(f, name, integer_term(f->node->cx, value));
}

void bind_list(struct formulas *f, const char *name, struct shape values)
{
    bind_term(f, name, list_term(f->node->layer, values));
}

struct var *tensor_named(const struct formulas *f, const char *name)
{
    const struct term *term = table_get(&f->terms, name);
    return term ? term_tensor(f->node->layer, *term) : NULL;
}

static _Noreturn void refuse_formula(const struct formulas *f, const char *fault)
{
    fail_layer(f->node->layer, FAULT_BUG, "its definition has %s before '%.40s'", fault, f->at);
}

static const char *skip_blanks(struct formulas *f)
{
    return f->at += strspn(f->at, " ");
}

bool accept_symbol(struct formulas *f, const char *symbol)
{
    bool found = !strncmp(skip_blanks(f), symbol, strlen(symbol));
    f->at += found ? strlen(symbol) : 0;
    return found;
}

void expect_symbol(struct formulas *f, const char *symbol)
{
    if (!accept_symbol(f, symbol))
        refuse_formula(f, format(f->node->cx, "no '%s'", symbol));
}

const char *read_name(struct formulas *f)
{
    const char *start = skip_blanks(f);
    while (isalnum(*f->at) || *f->at == '_')
        f->at++;
    if (f->at == start)
        refuse_formula(f, "no name");
    return format(f->node->cx, "%.*s", (int)(f->at - start), start);
}

/* The name before the `=` of an attribute, or NULL. */
static const char *read_label(struct formulas *f)
{
    const char *start = skip_blanks(f);
    const char *name = islower(*start) ? read_name(f) : NULL;
    if (name && accept_symbol(f, "= "))
        return name;
    f->at = start;
    return NULL;
}

static Onnx__AttributeProto *attribute_of(const struct formulas *f, const char *name, struct term term)
{
    Onnx__AttributeProto *attribute = NEW(f->node->cx, Onnx__AttributeProto);
    attribute->name = (char *)name;
    if (is_number(term)) {
        attribute->i = make_convert(f->node->cx, TYPE_I64, term.value)->value.i;
        attribute->f = (float)make_convert(f->node->cx, TYPE_F32, term.value)->value.f;
        return attribute;
    }
    struct shape list =
        known_integers(&f->node->importer->known, f->node->layer, term_tensor(f->node->layer, term));
    attribute->ints = list.at;
    attribute->n_ints = (size_t)list.count;
    return attribute;
}

static struct vars call_operator(struct formulas *f, const char *name, int output_count)
{
    const struct onnx_node *node = f->node;
    struct vars inputs = {0};
    struct {
        LIST_OF(Onnx__AttributeProto *);
    } attributes = {0};
    do {
        const char *label = read_label(f);
        struct term term = read_term(f);
        if (label)
            PUSH(node->cx, attributes, attribute_of(f, label, term));
        else
            PUSH(node->cx, inputs, term_tensor(node->layer, term));
    } while (accept_symbol(f, ","));
    expect_symbol(f, ")");
    Onnx__NodeProto proto = {
        .op_type = (char *)name, .n_attribute = (size_t)attributes.count, .attribute = attributes.at};
    int64_t models_opset = node->importer->opset;
    node->importer->opset = FORMULA_OPSET;
    struct vars outputs = apply_for_node(node, proto, inputs, output_count);
    node->importer->opset = models_opset;
    return outputs;
}

static struct terms read_terms(struct formulas *f, const char *end)
{
    struct terms terms = {0};
    do {
        struct term term = read_term(f);
        PUSH(f->node->cx, terms, term);
    } while (accept_symbol(f, ","));
    expect_symbol(f, end);
    return terms;
}

static struct term call_function(struct formulas *f, const char *name)
{
    const struct layer *layer = f->node->layer;
    struct context *cx = layer->cx;
    const struct term *operands = read_terms(f, ")").at;
    enum opcode op = OP_SELECT;
    enum scalar type;
    if (!strcmp(name, "where") || opcode_find(name, NOTATION_CALL, &op))
        return apply_to_terms(layer, op, operands);
    if (scalar_from_name(name, &type))
        return converted_term(cx, type, operands[0]);
    if (!strcmp(name, "like"))
        return converted_term(cx, operands[1].value->type, operands[0]);
    if (!strcmp(name, "iota")) {
        struct vars axes = result_axes(layer, SHAPE(cx, operands[0].value->value.i));
        return tensor_term(cx, add_map(layer, axes, make_var(cx, axes.at[0])));
    }
    struct shape shape = term_tensor(layer, operands[0])->shape;
    if (!strcmp(name, "size"))
        return integer_term(cx, shape.at[resolve_axis(layer, operands[1].value->value.i, shape.count)]);
    if (strcmp(name, "rank") != 0)
        refuse_formula(f, "an unknown function");
    return integer_term(cx, shape.count);
}

static struct term read_list(struct formulas *f)
{
    struct terms items = read_terms(f, "]");
    struct shape values = {0};
    for (int i = 0; i < items.count; i++)
        PUSH(f->node->cx, values, items.at[i].value->value.i);
    return list_term(f->node->layer, values);
}

static struct term read_number(struct formulas *f)
{
    char *integer_end;
    char *end;
    int64_t integer = strtoll(f->at, &integer_end, 10);
    double real = strtod(f->at, &end);
    f->at = end;
    return end == integer_end ? integer_term(f->node->cx, integer)
                              : (struct term){make_float(f->node->cx, TYPE_F64, real)};
}

static struct term read_operand(struct formulas *f)
{
    struct context *cx = f->node->cx;
    if (accept_symbol(f, "-")) {
        struct term operand = read_operand(f);
        return apply_to_terms(f->node->layer, OP_NEG, &operand);
    }
    if (accept_symbol(f, "("))
        return read_terms(f, ")").at[0];
    if (accept_symbol(f, "["))
        return read_list(f);
    if (isdigit(*f->at))
        return read_number(f);
    const char *name = read_name(f);
    if (accept_symbol(f, "("))
        return isupper(*name) ? tensor_term(cx, call_operator(f, name, 1).at[0]) : call_function(f, name);
    if (table_get(&f->terms, name))
        return *(const struct term *)table_get(&f->terms, name);
    if (!strcmp(name, "inf"))
        return (struct term){make_float(cx, TYPE_F64, INFINITY)};
    if (strcmp(name, "none") != 0)
        refuse_formula(f, "an unknown name");
    return (struct term){NULL};
}

/* A blank follows each infix operator. */
static struct term read_infix(struct formulas *f, int least_precedence)
{
    struct term operands[2] = {read_operand(f)};
    for (;;) {
        int length = (int)strcspn(skip_blanks(f), " ");
        enum opcode op;
        int precedence = infix_precedence(format(f->node->cx, "%.*s", length, f->at), &op);
        if (precedence < least_precedence)
            return operands[0];
        f->at += length;
        operands[1] = read_infix(f, precedence + 1);
        operands[0] = apply_to_terms(f->node->layer, op, operands);
    }
}

struct term read_term(struct formulas *f)
{
    return read_infix(f, 1);
}

static void run_assignment(struct formulas *f)
{
    struct tensor_names names = {0};
    do
        PUSH(f->node->cx, names, read_name(f));
    while (accept_symbol(f, ","));
    expect_symbol(f, "=");
    if (names.count > 1) {
        const char *name = read_name(f);
        expect_symbol(f, "(");
        struct vars outputs = call_operator(f, name, names.count);
        for (int i = 0; i < names.count; i++)
            bind_tensor(f, names.at[i], outputs.at[i]);
    } else {
        struct term term = read_term(f);
        bind_term(f, names.at[0],
                  is_number(term) ? term : tensor_term(f->node->cx, term_tensor(f->node->layer, term)));
    }
    expect_symbol(f, ";");
}

void define(struct formulas *f, const char *format, ...)
{
    char *text = arena_alloc(f->node->cx, MAX_FORMULA_BYTES, 1);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, MAX_FORMULA_BYTES, format, arguments);
    va_end(arguments);
    for (f->at = text; *skip_blanks(f);)
        run_assignment(f);
}
