#include "lib/import/onnx/functions.h"

#include "lib/import/onnx/protobuf.h"

#include <string.h>

/* Fields that came with IR versions 9 and 10. */
enum { NODE_OVERLOAD = 8, FUNCTION_DEFAULTS = 11, FUNCTION_OVERLOAD = 13 };

static const char *text_field(struct context *cx, const ProtobufCMessage *message, unsigned number)
{
    struct byte_strings texts = fields_numbered(cx, message, number);
    return texts.count ? format(cx, "%.*s", (int)texts.at[0].len, texts.at[0].data) : "";
}

static const char *function_key(struct context *cx, const char *name, const char *overload)
{
    return format(cx, "%zu %s%s", strlen(name), name, overload);
}

static Onnx__ValueInfoProto **named_values(struct context *cx, char **names, size_t count)
{
    Onnx__ValueInfoProto **values = NEW_ARRAY(cx, Onnx__ValueInfoProto *, count);
    for (size_t i = 0; i < count; i++) {
        values[i] = NEW(cx, Onnx__ValueInfoProto);
        values[i]->name = names[i];
    }
    return values;
}

static struct function *read_function(struct importer *im, const Onnx__FunctionProto *proto)
{
    struct context *cx = im->cx;
    struct function *function = NEW(cx, struct function);
    function->name = operator_name(cx, proto->domain, proto->name);
    function->opset = standard_opset(im, proto->opset_import, proto->n_opset_import, im->opset);
    function->body = (Onnx__GraphProto){.n_node = proto->n_node,
                                        .node = proto->node,
                                        .n_input = proto->n_input,
                                        .input = named_values(cx, proto->input, proto->n_input),
                                        .n_output = proto->n_output,
                                        .output = named_values(cx, proto->output, proto->n_output)};
    Onnx__FunctionProto head = *proto;
    head.n_node = 0;
    function->overload = text_field(cx, &head.base, FUNCTION_OVERLOAD);
    struct byte_strings defaults = fields_numbered(cx, &head.base, FUNCTION_DEFAULTS);
    for (int i = 0; i < defaults.count; i++) {
        Onnx__AttributeProto *value =
            unpack_message(cx, &onnx__attribute_proto__descriptor, defaults.at[i].data, defaults.at[i].len);
        if (!value)
            fail(cx, FAULT_INPUT, "in %s, function '%s' has a damaged attribute", im->source->text.name,
                 function->name);
        PUSH(cx, function->defaults, value);
    }
    return function;
}

void declare_functions(struct importer *im, const Onnx__ModelProto *model)
{
    for (size_t i = 0; i < model->n_functions; i++) {
        const struct function *function = read_function(im, model->functions[i]);
        const char *key = function_key(im->cx, function->name, function->overload);
        if (table_get(&im->walk->functions, key))
            fail(im->cx, FAULT_INPUT, "%s defines the function '%s' twice", im->source->text.name,
                 function->name);
        table_put(&im->walk->functions, key, function);
    }
}

const struct function *called_function(struct importer *im, const Onnx__NodeProto *node)
{
    if (!im->walk->functions.count)
        return NULL;
    Onnx__NodeProto head = *node;
    head.n_attribute = head.n_input = head.n_output = 0;
    return table_get(&im->walk->functions,
                     function_key(im->cx, operator_name(im->cx, node->domain, node->op_type),
                                  text_field(im->cx, &head.base, NODE_OVERLOAD)));
}

/* A graph that is passed goes on seeing the caller's names. */
static const Onnx__AttributeProto *with_closure(struct importer *im, const Onnx__AttributeProto *attribute)
{
    struct graph_walk *walk = im->walk;
    if (!attribute->g || table_get(&walk->closures, attribute->g))
        return attribute;
    Onnx__AttributeProto *copy = arena_copy(im->cx, attribute, 1, sizeof *attribute);
    copy->g = arena_copy(im->cx, attribute->g, 1, sizeof *attribute->g);
    table_put(&walk->outlines, copy->g, outline_of(im, &walk->outlines, attribute->g));
    table_put(&walk->closures, copy->g, walk->scope);
    return copy;
}

static const struct table *call_attributes(const struct onnx_node *node, const struct function *function)
{
    struct table *attributes = NEW(node->cx, struct table);
    *attributes = (struct table){node->cx, .by_text = true};
    take_steps(node->importer, function->defaults.count / NAMES_IN_A_STEP);
    for (int i = 0; i < function->defaults.count; i++)
        table_put(attributes, or_empty(function->defaults.at[i]->name), function->defaults.at[i]);
    for (size_t i = 0; i < node->proto->n_attribute; i++)
        table_put(attributes, or_empty(node->proto->attribute[i]->name),
                  with_closure(node->importer, node->proto->attribute[i]));
    return attributes;
}

static void import_call(const struct onnx_node *node)
{
    struct importer *im = node->importer;
    const struct function *function = called_function(im, node->proto);
    if (node->inputs.count > (int)function->body.n_input)
        refuse_node(node, "it has %d inputs, and its function takes %zu", node->inputs.count,
                    function->body.n_input);
    struct scope scope = {NULL, call_attributes(node, function), node->name,
                          outline_of(im, &im->walk->outlines, &function->body)};
    int64_t callers_opset = im->opset;
    im->opset = function->opset;
    struct vars results = import_graph(im, scope, node->inputs);
    im->opset = callers_opset;
    for (int i = 0; i < min64(results.count, node->outputs.count); i++)
        set_output(node, (size_t)i, results.at[i]);
}

const struct onnx_operator onnx_call_operator = {"a call", import_call, .takes_any_value = true};
