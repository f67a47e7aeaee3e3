#include "lib/import/onnx/outline.h"

#include "lib/import/order.h"

/* Its inputs, and what its subgraphs borrow. */
static struct tensor_names names_read_by(struct importer *im, struct table *outlines,
                                         const Onnx__NodeProto *node)
{
    struct tensor_names names = {0};
    for (size_t i = 0; i < node->n_input; i++)
        PUSH(im->cx, names, node->input[i]);
    for (size_t i = 0; i < node->n_attribute; i++) {
        const struct outline *inner =
            node->attribute[i]->g ? outline_of(im, outlines, node->attribute[i]->g) : NULL;
        for (int at = 0; inner && at < inner->borrowed.count; at++)
            PUSH(im->cx, names, inner->borrowed.at[at]);
    }
    return names;
}

/* One more than the position of the node that makes each tensor. */
static struct table find_makers(const struct importer *im, const Onnx__GraphProto *graph)
{
    struct table makers = {im->cx, .by_text = true};
    for (int i = 0; i < (int)graph->n_node; i++)
        for (size_t o = 0; o < graph->node[i]->n_output; o++) {
            const char *name = graph->node[i]->output[o];
            if (*name && table_add(&makers, name, i + 1) != i + 1)
                fail(im->cx, FAULT_INPUT, "in %s, the tensor '%s' is made twice", im->source->text.name,
                     name);
        }
    return makers;
}

static struct shape makers_of(const struct table *makers, struct tensor_names names)
{
    struct shape positions = {0};
    for (int i = 0; i < names.count; i++)
        if (table_number(makers, names.at[i]))
            PUSH(makers->cx, positions, table_number(makers, names.at[i]) - 1);
    return positions;
}

static struct table list_initializers(struct importer *im, const Onnx__GraphProto *graph)
{
    struct table initializers = {im->cx, .by_text = true};
    for (size_t i = 0; i < graph->n_sparse_initializer; i++) {
        const Onnx__TensorProto *dense = expand_sparse(im, graph->sparse_initializer[i]);
        table_put(&initializers, or_empty(dense->name), dense);
    }
    for (size_t i = 0; i < graph->n_initializer; i++)
        table_put(&initializers, or_empty(graph->initializer[i]->name), graph->initializer[i]);
    return initializers;
}

static void borrow_others(struct outline *outline, struct table *own, struct tensor_names names)
{
    for (int i = 0; i < names.count; i++)
        if (!table_get(&outline->initializers, names.at[i]) && table_visit(own, names.at[i]))
            PUSH(own->cx, outline->borrowed, names.at[i]);
}

/* The outputs need only the nodes that lead to them, so an unsupported tail can be cut off. */
struct outline *outline_with_outputs(struct importer *im, struct table *outlines,
                                     const Onnx__GraphProto *graph, struct tensor_names outputs)
{
    struct context *cx = im->cx;
    require_model_size(cx, im->source, (int64_t)graph->n_node, (int64_t)graph->n_input,
                       (int64_t)graph->n_output);
    struct outline *outline = NEW(cx, struct outline);
    *outline = (struct outline){graph, .outputs = outputs, .initializers = list_initializers(im, graph)};
    for (size_t i = 0; i < graph->n_output && !outputs.count; i++)
        PUSH(cx, outline->outputs, or_empty(graph->output[i]->name));
    int count = (int)graph->n_node;
    struct table makers = find_makers(im, graph);
    struct tensor_names *reads = NEW_ARRAY(cx, struct tensor_names, count);
    struct shape *needs = NEW_ARRAY(cx, struct shape, count);
    for (int i = 0; i < count; i++) {
        reads[i] = names_read_by(im, outlines, graph->node[i]);
        needs[i] = makers_of(&makers, reads[i]);
    }
    struct shape order = order_nodes(cx, needs, count, makers_of(&makers, outline->outputs));
    struct table *own = &makers;
    for (size_t i = 0; i < graph->n_input; i++)
        table_visit(own, or_empty(graph->input[i]->name));
    for (int i = 0; i < order.count; i++) {
        PUSH(cx, outline->nodes, graph->node[order.at[i]]);
        borrow_others(outline, own, reads[order.at[i]]);
    }
    borrow_others(outline, own, outline->outputs);
    return outline;
}

const struct outline *outline_of(struct importer *im, struct table *outlines, const Onnx__GraphProto *graph)
{
    if (!table_get(outlines, graph))
        table_put(outlines, graph, outline_with_outputs(im, outlines, graph, (struct tensor_names){0}));
    return table_get(outlines, graph);
}
