#include "lib/import/onnx/graph.h"

#include "lib/import/empty.h"

#include <string.h>

void take_steps(struct importer *im, int64_t steps)
{
    im->walk->steps = saturating_add(im->walk->steps, steps);
    if (im->walk->steps <= MAX_OPERATIONS)
        return;
    im->walk->is_refused = true;
    fail(im->cx, FAULT_UNSUPPORTED, "%s is over the limit of %d nodes, with its loops and functions expanded",
         im->source->text.name, MAX_OPERATIONS);
}

void require_graph_depth(struct importer *im, int depth)
{
    if (depth > MAX_GRAPH_DEPTH)
        fail(im->cx, FAULT_UNSUPPORTED, "the subgraphs and functions of %s nest over the limit of %d levels",
             im->source->text.name, MAX_GRAPH_DEPTH);
}

static bool passes_on_other_value(const struct onnx_node *node)
{
    return !strcmp(node->op->name, "Identity") && node->proto->n_input == 1 && *node->proto->input[0] &&
           !is_tensor(node->importer, node->inputs.at[0]);
}

static void run_operator(const struct onnx_node *node)
{
    if (passes_on_other_value(node)) {
        set_output(node, 0, node->inputs.at[0] ? node->inputs.at[0] : node->importer->walk->nothing);
        return;
    }
    EACH (var, input, node->inputs)
        if (!node->op->takes_any_value && sequence_behind(node->importer, input))
            refuse_node(node, "'%s' is a sequence, expected a tensor", input->name);
    if (!node->op->on_integers || !node->op->on_integers(node, node->op->import))
        node->op->import(node);
}

static struct vars apply_operator(struct importer *im, struct layer layer, const Onnx__NodeProto *proto,
                                  struct vars inputs)
{
    struct context *cx = im->cx;
    const struct onnx_operator *op = im->walk->find_operator(im, proto);
    if (!op)
        fail_layer(&layer, FAULT_UNSUPPORTED, "it needs %.60s, which is not supported",
                   or_empty(proto->op_type));
    layer.allows_empty = op->takes_any_value || op->definition || takes_empty_tensors(op->name);
    struct vars outputs = {NEW_ARRAY(cx, struct var *, proto->n_output), (int)proto->n_output};
    int first = im->program->body.count;
    run_operator(&(struct onnx_node){cx, im, proto, layer.name, &layer, op->variant, inputs, outputs, op});
    if (layer.allows_empty)
        clear_empty_work(cx, im->program, first);
    return outputs;
}

struct vars apply_for_node(const struct onnx_node *node, Onnx__NodeProto proto, struct vars inputs,
                           int output_count)
{
    proto.base.descriptor = &onnx__node_proto__descriptor;
    proto.n_input = 0;
    proto.n_output = (size_t)output_count;
    proto.output = NEW_ARRAY(node->cx, char *, output_count);
    for (int i = 0; i < output_count; i++)
        proto.output[i] = "wanted";
    return apply_operator(node->importer, *node->layer, &proto, inputs);
}

/* NULL if nothing has made it. */
static struct var *find_tensor(struct importer *im, const struct scope *scope, const char *name,
                               bool is_quantised)
{
    for (; scope; scope = scope->outer) {
        struct var *tensor = table_get(&scope->tensors, name);
        const Onnx__TensorProto *initializer = table_get(&scope->outline->initializers, name);
        if (tensor || initializer)
            return tensor ? tensor
                          : (is_quantised ? onnx_quantised_constant : onnx_constant)(im, initializer, name);
    }
    return NULL;
}

static struct vars find_inputs(struct importer *im, const struct layer *layer, const Onnx__NodeProto *proto)
{
    struct vars inputs = {0};
    bool dequantises = !strcmp(layer->kind, "DequantizeLinear");
    for (size_t i = 0; i < proto->n_input; i++) {
        struct var *input =
            *proto->input[i] ? find_tensor(im, im->walk->scope, proto->input[i], dequantises) : NULL;
        if (*proto->input[i] && !input)
            refuse_layer(layer,
                         "nothing before it makes its input '%s': that is missing, or the graph has a cycle",
                         proto->input[i]);
        PUSH(im->cx, inputs, input == im->walk->nothing ? NULL : input);
    }
    return inputs;
}

/* An attribute that refers to one of the call takes its value, and is left out if the call has none. */
static const Onnx__NodeProto *with_references_resolved(struct importer *im, const struct scope *scope,
                                                       const Onnx__NodeProto *proto)
{
    if (!scope->attributes)
        return proto;
    Onnx__NodeProto *copy = arena_copy(im->cx, proto, 1, sizeof *proto);
    copy->attribute = NEW_ARRAY(im->cx, Onnx__AttributeProto *, proto->n_attribute);
    copy->n_attribute = 0;
    for (size_t i = 0; i < proto->n_attribute; i++) {
        const Onnx__AttributeProto *own = proto->attribute[i];
        const Onnx__AttributeProto *value =
            *or_empty(own->ref_attr_name) ? table_get(scope->attributes, own->ref_attr_name) : own;
        if (!value)
            continue;
        copy->attribute[copy->n_attribute] = arena_copy(im->cx, value, 1, sizeof *value);
        copy->attribute[copy->n_attribute++]->name = own->name;
    }
    return copy;
}

static const char *prefixed(struct context *cx, const struct scope *scope, const char *name)
{
    return scope->prefix ? format(cx, "%.200s/%.200s", scope->prefix, name) : name;
}

static void import_node(struct importer *im, struct scope *scope, const Onnx__NodeProto *proto)
{
    struct context *cx = im->cx;
    if (!im->walk->find_operator(im, proto)) {
        im->walk->is_refused = true;
        require_none_missing(&im->walk->missing, im->source);
    }
    take_steps(im, 1 + (int64_t)(proto->n_input + proto->n_output + proto->n_attribute) / NAMES_IN_A_STEP);
    struct layer layer = {cx, im->program, or_empty(proto->op_type), prefixed(cx, scope, node_name(proto))};
    struct vars inputs = find_inputs(im, &layer, proto);
    uint32_t last_older = root_of(cx)->var_count;
    struct vars outputs = apply_operator(im, layer, with_references_resolved(im, scope, proto), inputs);
    for (int i = 0; i < outputs.count; i++) {
        const char *name = proto->output[i];
        if (!*name)
            continue;
        if (!outputs.at[i])
            refuse_layer(&layer, "it has no output %d", i);
        if (table_get(&scope->tensors, name) || table_get(&scope->outline->initializers, name))
            refuse_layer(&layer, "its output '%s' is made twice", name);
        if (outputs.at[i]->id > last_older)
            outputs.at[i]->name = prefixed(cx, scope, name);
        table_put(&scope->tensors, name, outputs.at[i]);
    }
}

struct vars import_graph(struct importer *im, struct scope scope, struct vars arguments)
{
    const struct outline *outline = scope.outline;
    const struct scope *before = im->walk->scope;
    scope.tensors = (struct table){im->cx, .by_text = true};
    scope.depth = before ? before->depth + 1 : 0;
    require_graph_depth(im, scope.depth);
    if (before)
        take_steps(im, 1 + ((int64_t)outline->graph->n_input + outline->outputs.count) / NAMES_IN_A_STEP);
    for (int i = 0; i < (int)outline->graph->n_input; i++) {
        const char *name = or_empty(outline->graph->input[i]->name);
        struct var *argument = i < arguments.count ? arguments.at[i] : NULL;
        if (argument || !table_get(&outline->initializers, name))
            table_put(&scope.tensors, name, argument ? argument : im->walk->nothing);
    }
    struct scope *own = arena_copy(im->cx, &scope, 1, sizeof scope);
    im->walk->scope = own;
    for (int i = 0; i < outline->nodes.count; i++)
        import_node(im, own, outline->nodes.at[i]);
    im->walk->scope = before;
    struct vars outputs = {0};
    for (int i = 0; i < outline->outputs.count; i++) {
        PUSH(im->cx, outputs, find_tensor(im, own, outline->outputs.at[i], false));
        if (!outputs.at[i])
            fail(im->cx, FAULT_INPUT, "no node of %s makes the output '%s'", im->source->text.name,
                 outline->outputs.at[i]);
    }
    return outputs;
}

const Onnx__GraphProto *graph_attribute(const struct onnx_node *node, const char *name)
{
    const Onnx__AttributeProto *attribute = ATTRIBUTE(node, name, GRAPH);
    if (!attribute || !attribute->g)
        refuse_node(node, "'%s' is missing", name);
    return attribute->g;
}

struct vars import_subgraph(const struct onnx_node *node, const char *attribute, struct vars arguments)
{
    struct importer *im = node->importer;
    const Onnx__GraphProto *graph = graph_attribute(node, attribute);
    const struct outline *outline = outline_of(im, &im->walk->outlines, graph);
    int needed = (int)graph->n_input;
    while (needed > arguments.count &&
           table_get(&outline->initializers, or_empty(graph->input[needed - 1]->name)))
        needed--;
    if (needed != arguments.count)
        refuse_node(node, "'%s' has %d inputs, expected %d", attribute, needed, arguments.count);
    const struct scope *outer = table_get(&im->walk->closures, graph);
    outer = outer ? outer : im->walk->scope;
    return import_graph(im, (struct scope){outer, outer->attributes, outer->prefix, outline}, arguments);
}
