/* Imports a subgraph's nodes in order. One that is called is written out in place, once for each call. */
#include "lib/import/tflite/tflite.h"

#include "lib/import/empty.h"

enum { MAX_CALL_DEPTH = 64 };

void require_operators(const struct tflite_importer *im)
{
    EACH (tflite_step, step, im->graph->steps)
        if (!step->op)
            require_none_missing(&im->missing, im->source);
}

void import_steps(struct tflite_importer *im)
{
    im->nodes_imported += im->graph->steps.count;
    EACH (tflite_step, step, im->graph->steps) {
        int first = im->program->body.count;
        set_result(&step->node, 0, step->op->import(&step->node));
        if (step->layer.allows_empty)
            clear_empty_work(im->cx, im->program, first);
    }
}

struct var *graph_output(struct tflite_importer *im, int64_t index)
{
    const struct tflite_tensor *tensor = given_tensor(im, index);
    if (!tensor->array)
        fail(im->cx, FAULT_INPUT, "no node of %s makes the output '%s'", im->source->text.name, tensor->name);
    return tensor->array;
}

static void pass_arguments(const struct tflite_node *caller, struct vars arguments)
{
    struct shape inputs = caller->importer->graph->inputs;
    if (arguments.count != inputs.count)
        refuse_layer(caller->layer, "it passes %d values to a subgraph with %d inputs", arguments.count,
                     inputs.count);
    for (int i = 0; i < inputs.count; i++) {
        struct tflite_tensor *input = tensor_at(caller->importer, inputs.at[i]);
        if (input->type != arguments.at[i]->type)
            refuse_layer(caller->layer, "it passes %s to its subgraph's input '%s', which is %s",
                         scalar_name(arguments.at[i]->type), input->name, scalar_name(input->type));
        input->array = arguments.at[i];
    }
}

/* Its weights stay, so every call shares them. */
static void forget_results(const struct tflite_graph *graph)
{
    EACH (tflite_step, step, graph->steps)
        for (int i = 0; i < step->node.outputs.count; i++)
            if (graph->tensors[step->node.outputs.at[i]])
                graph->tensors[step->node.outputs.at[i]]->array = NULL;
}

static void require_room_for_call(const struct tflite_node *caller, const struct tflite_graph *graph)
{
    struct tflite_importer *im = caller->importer;
    if (graph->is_called || graph == im->graphs.at[0])
        fail_layer(caller->layer, FAULT_UNSUPPORTED, "a subgraph that calls itself is not supported");
    if (im->call_depth == MAX_CALL_DEPTH)
        fail_layer(caller->layer, FAULT_UNSUPPORTED, "its calls are over the limit of %d levels",
                   MAX_CALL_DEPTH);
    if (im->nodes_imported + graph->steps.count > MAX_OPERATIONS || ++im->calls > MAX_OPERATIONS)
        fail_layer(caller->layer, FAULT_UNSUPPORTED,
                   "with its loops and calls written out, the model is over the limit of %d nodes",
                   MAX_OPERATIONS);
}

struct vars call_graph(const struct tflite_node *caller, int64_t index, struct vars arguments)
{
    struct tflite_importer *im = caller->importer;
    struct tflite_graph *outer = im->graph;
    struct tflite_graph *graph = im->graphs.at[index];
    require_room_for_call(caller, graph);
    im->graph = graph;
    im->call_depth++;
    graph->is_called = true;
    require_operators(im);
    pass_arguments(caller, arguments);
    import_steps(im);
    struct vars results = {0};
    for (int i = 0; i < graph->outputs.count; i++)
        PUSH(im->cx, results, graph_output(im, graph->outputs.at[i]));
    forget_results(graph);
    graph->is_called = false;
    im->call_depth--;
    im->graph = outer;
    return results;
}
