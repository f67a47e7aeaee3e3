#include "lib/import/onnx/defined/expansion.h"

#include "lib/ops/pointwise.h"

#include <string.h>

struct expansion {
    struct formulas formulas;
    struct table inputs; /* by name, as they were given */
    const char *outputs; /* the rest of the definition */
};

static void read_input(struct expansion *expansion, size_t index)
{
    struct formulas *f = &expansion->formulas;
    const char *name = read_name(f);
    struct var *input = accept_symbol(f, "?") ? optional_input(f->node, index) : node_input(f->node, index);
    const char *kind = accept_symbol(f, ":") ? read_name(f) : "float";
    table_put(&expansion->inputs, name, input);
    if (input && strcmp(kind, "any") != 0)
        require_types(f->node->layer, input, strcmp(kind, "int") != 0 ? ON_FLOAT : ON_INTEGER);
    bind_tensor(f, name,
                input && input->type == TYPE_F16 ? build_cast(f->node->layer, input, TYPE_F32) : input);
}

static void read_attribute(struct formulas *f)
{
    const char *name = read_name(f);
    expect_symbol(f, "=");
    struct expr *fallback = read_term(f).value;
    if (is_float(fallback->type))
        bind_term(f, name,
                  (struct term){make_float(f->node->cx, TYPE_F64,
                                           float_attribute(f->node, name, (float)fallback->value.f))});
    else
        bind_integer(f, name, int_attribute(f->node, name, fallback->value.i, INT32_MIN));
}

struct formulas *begin_expansion(const struct onnx_node *node)
{
    struct expansion *expansion = NEW(node->cx, struct expansion);
    struct formulas *f = &expansion->formulas;
    *f = (struct formulas){node, {node->cx, .by_text = true}, node->op->definition};
    expansion->inputs = f->terms;
    expect_symbol(f, "(");
    size_t count = 0;
    do
        read_input(expansion, count++);
    while (accept_symbol(f, ","));
    for (; count < (size_t)node->inputs.count; count++)
        if (node->inputs.at[count])
            fail_layer(node->layer, FAULT_UNSUPPORTED, "its input %zu is not supported", count);
    while (accept_symbol(f, ";") || accept_symbol(f, ","))
        read_attribute(f);
    expect_symbol(f, ") -> (");
    expansion->outputs = f->at;
    return f;
}

static void write_output(struct expansion *expansion, size_t index)
{
    struct formulas *f = &expansion->formulas;
    struct var *output = tensor_named(f, read_name(f));
    const char *like = accept_symbol(f, ":") ? read_name(f) : "";
    const struct var *model = table_get(&expansion->inputs, like);
    enum scalar type = (model ? model : node_input(f->node, 0))->type;
    scalar_from_name(like, &type);
    if (output && wants_output(f->node, index))
        set_output(f->node, index,
                   is_float(output->type) && is_float(type) ? build_cast(f->node->layer, output, type)
                                                            : output);
}

void end_expansion(struct formulas *f)
{
    struct expansion *expansion = (struct expansion *)f;
    define(f, "%s", strchr(expansion->outputs, ')') + 1);
    f->at = expansion->outputs;
    size_t index = 0;
    do
        write_output(expansion, index++);
    while (accept_symbol(f, ","));
}

void expand(const struct onnx_node *node)
{
    end_expansion(begin_expansion(node));
}

void expect_shape(struct formulas *f, const char *name, const char *list)
{
    const struct var *tensor = tensor_named(f, name);
    if (!tensor)
        return;
    f->at = list;
    const struct onnx_node *node = f->node;
    struct shape shape =
        known_integers(&node->importer->known, node->layer, term_tensor(node->layer, read_term(f)));
    require_shape(node->layer, name, tensor, shape);
}

void expect_broadcast(const struct formulas *f, const char *name, const char *whole)
{
    const struct var *part = tensor_named(f, name);
    const struct var *target = tensor_named(f, whole);
    if (part && !shapes_equal(broadcast_shapes(f->node->layer, part->shape, target->shape), target->shape))
        refuse_node(f->node, "its %s, %s, does not fit %s", name, array_text(f->node->cx, part),
                    array_text(f->node->cx, target));
}
