/* An ONNX graph as a program: its inputs, its nodes in order, and its outputs. */
#include "lib/import/onnx/onnx.h"

#include "lib/import/onnx/protobuf.h"
#include "lib/import/order.h"

#include <inttypes.h>
#include <string.h>

enum { NEWEST_OPSET = 29 };

struct nodes {
    LIST_OF(const Onnx__NodeProto *);
};

static const char *or_empty(const char *text)
{
    return text ? text : "";
}

static bool is_standard(const char *domain)
{
    return !*or_empty(domain) || !strcmp(domain, "ai.onnx");
}

static const char *operator_name(struct context *cx, const Onnx__NodeProto *node)
{
    return is_standard(node->domain) ? or_empty(node->op_type)
                                     : format(cx, "%s.%s", node->domain, or_empty(node->op_type));
}

static const char *node_name(const Onnx__NodeProto *node)
{
    return *or_empty(node->name) || !node->n_output ? or_empty(node->name) : node->output[0];
}

static int64_t opset_of(const Onnx__ModelProto *model)
{
    for (size_t i = 0; i < model->n_opset_import; i++)
        if (is_standard(model->opset_import[i]->domain))
            return model->opset_import[i]->version;
    return 0;
}

static void require_operators(struct importer *im, struct nodes nodes)
{
    struct missing_operators missing = {{im->cx, .by_text = true}, {im->cx}};
    for (int i = 0; i < nodes.count; i++) {
        const char *name = operator_name(im->cx, nodes.at[i]);
        const struct onnx_operator *op = find_onnx_operator(name);
        if (op && im->opset < op->since)
            name = format(im->cx, "%s before opset %d", name, op->since);
        if (!op || im->opset < op->since)
            note_missing(&missing, name, node_name(nodes.at[i]));
    }
    require_none_missing(&missing, im->source);
    if (im->opset > NEWEST_OPSET)
        fail(im->cx, FAULT_UNSUPPORTED, "%s uses opset %" PRId64 ", and the newest that is supported is %d",
             im->source->text.name, im->opset, NEWEST_OPSET);
}

static void add_maker(struct shape *positions, const struct table *makers, const char *tensor)
{
    if (table_number(makers, tensor))
        PUSH(makers->cx, *positions, table_number(makers, tensor) - 1);
}

/* The outputs need only the nodes that lead to them, so an unsupported tail can be cut off. */
static struct nodes needed_nodes(const struct importer *im, const Onnx__GraphProto *graph)
{
    struct context *cx = im->cx;
    int count = (int)graph->n_node;
    struct table makers = {cx, .by_text = true};
    for (int i = 0; i < count; i++)
        for (size_t o = 0; o < graph->node[i]->n_output; o++) {
            const char *name = graph->node[i]->output[o];
            if (*name && table_add(&makers, name, i + 1) != i + 1)
                fail(cx, FAULT_INPUT, "in %s, the tensor '%s' is made twice", im->source->text.name, name);
        }
    struct shape *needs = NEW_ARRAY(cx, struct shape, count);
    for (int i = 0; i < count; i++)
        for (size_t at = 0; at < graph->node[i]->n_input; at++)
            add_maker(&needs[i], &makers, graph->node[i]->input[at]);
    struct shape wanted = {0};
    for (int i = 0; i < im->source->outputs.count; i++)
        add_maker(&wanted, &makers, im->source->outputs.at[i]);
    for (size_t i = 0; i < graph->n_output && !im->source->outputs.count; i++)
        add_maker(&wanted, &makers, or_empty(graph->output[i]->name));
    struct shape order = order_nodes(cx, needs, count, wanted);
    struct nodes nodes = {0};
    for (int i = 0; i < order.count; i++)
        PUSH(cx, nodes, graph->node[order.at[i]]);
    return nodes;
}

/* NULL if nothing has made it. */
static struct var *find_tensor(struct importer *im, const char *name)
{
    const Onnx__TensorProto *initializer = table_get(&im->initializers, name);
    if (initializer && !table_get(&im->tensors, name))
        table_put(&im->tensors, name, onnx_constant(im, initializer, name));
    return table_get(&im->tensors, name);
}

static struct vars find_inputs(struct importer *im, const struct layer *layer, const Onnx__NodeProto *proto)
{
    struct vars inputs = {0};
    for (size_t i = 0; i < proto->n_input; i++) {
        struct var *input = *proto->input[i] ? find_tensor(im, proto->input[i]) : NULL;
        if (*proto->input[i] && !input)
            refuse_layer(layer,
                         "nothing before it makes its input '%s': that is missing, or the graph has a cycle",
                         proto->input[i]);
        PUSH(im->cx, inputs, input);
    }
    return inputs;
}

static void import_node(struct importer *im, const Onnx__NodeProto *proto)
{
    struct context *cx = im->cx;
    const struct onnx_operator *op = find_onnx_operator(operator_name(cx, proto));
    struct layer layer = {cx, im->program, proto->op_type, node_name(proto)};
    struct onnx_node node = {cx,
                             im,
                             proto,
                             layer.name,
                             &layer,
                             op->variant,
                             find_inputs(im, &layer, proto),
                             {NEW_ARRAY(cx, struct var *, proto->n_output), (int)proto->n_output}};
    uint32_t last_older = cx->var_count;
    if (!op->on_integers || !op->on_integers(&node, op->import))
        op->import(&node);
    for (int i = 0; i < node.outputs.count; i++) {
        const char *name = proto->output[i];
        struct var *output = node.outputs.at[i];
        if (!*name)
            continue;
        if (!output)
            refuse_layer(&layer, "it has no output %d", i);
        if (table_get(&im->tensors, name) || table_get(&im->initializers, name))
            refuse_layer(&layer, "its output '%s' is made twice", name);
        if (output->id > last_older)
            output->name = name;
        table_put(&im->tensors, name, output);
    }
}

static void import_output(struct importer *im, const char *name)
{
    struct var *array = find_tensor(im, name);
    if (!array)
        fail(im->cx, FAULT_INPUT, "no node of %s makes the output '%s'", im->source->text.name, name);
    if (!shape_elements(array->shape))
        fail(im->cx, FAULT_UNSUPPORTED, "output '%s' is empty, and empty tensors are not supported", name);
    add_output(&(struct layer){im->cx, im->program, .name = name}, array);
}

struct model import_onnx(struct context *cx, const struct model_source *source)
{
    const Onnx__ModelProto *model =
        unpack_message(cx, &onnx__model_proto__descriptor, source->text.bytes, source->text.size);
    /* The opsets come last in a file, so one that is cut off after its graph has none. */
    if (!model || !model->graph || !model->graph->n_output ||
        (model->ir_version > 2 && !model->n_opset_import))
        fail(cx, FAULT_INPUT, "%s is truncated, or not an ONNX model", source->text.name);
    const Onnx__GraphProto *graph = model->graph;
    require_model_size(cx, source, (int64_t)graph->n_node, (int64_t)graph->n_input, (int64_t)graph->n_output);
    struct importer im = {cx,
                          source,
                          NEW(cx, struct program),
                          max64(1, opset_of(model)),
                          {cx, .by_text = true},
                          {cx, .by_text = true},
                          {cx},
                          {{cx}, {cx}, {cx}}};
    im.program->name = or_empty(graph->name);
    struct nodes nodes = needed_nodes(&im, graph);
    require_operators(&im, nodes);
    for (size_t i = 0; i < graph->n_sparse_initializer; i++) {
        const Onnx__TensorProto *dense = expand_sparse(&im, graph->sparse_initializer[i]);
        table_put(&im.initializers, or_empty(dense->name), dense);
    }
    for (size_t i = 0; i < graph->n_initializer; i++)
        table_put(&im.initializers, or_empty(graph->initializer[i]->name), graph->initializer[i]);
    import_inputs(&im, graph);
    for (int i = 0; i < nodes.count; i++)
        import_node(&im, nodes.at[i]);
    for (int i = 0; i < source->outputs.count; i++)
        import_output(&im, source->outputs.at[i]);
    for (size_t i = 0; i < graph->n_output && !source->outputs.count; i++)
        import_output(&im, or_empty(graph->output[i]->name));
    drop_unused(cx, im.program);
    return (struct model){im.program, nodes.count};
}
