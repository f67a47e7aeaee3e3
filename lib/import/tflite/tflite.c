/* A TFLite file as a program: the nodes that its outputs need, in its first subgraph and those it calls. */
#include "lib/import/tflite/tflite.h"

#include "lib/import/empty.h"
#include "lib/import/order.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum { MODEL_VERSION, MODEL_CODES, MODEL_GRAPHS, MODEL_BUFFERS = 4 };
enum { GRAPH_TENSORS, GRAPH_INPUTS, GRAPH_OUTPUTS, GRAPH_NODES, GRAPH_NAME };
enum { NODE_CODE, NODE_INPUTS, NODE_OUTPUTS, NODE_OPTIONS = 4, NODE_CUSTOM, NODE_LATER_OPTIONS = 12 };
enum { CODE_NARROW, CODE_CUSTOM, CODE_WIDE = 3 };
enum { SCHEMA_VERSION = 3, CUSTOM_OPERATOR = 32 };

static const struct family {
    const struct tflite_operator *operators;
    bool allows_empty;
} families[] = {
    {tflite_control_operators, true}, {tflite_detection_operators},   {tflite_indexing_operators, true},
    {tflite_layer_operators},         {tflite_logic_operators, true}, {tflite_math_operators, true},
    {tflite_mediapipe_operators},     {tflite_recurrent_operators},   {tflite_reduction_operators, true},
    {tflite_shape_operators, true},
};

static const struct tflite_operator *find_operator(struct layer *layer)
{
    for (int i = 0; i < COUNT_OF(families); i++)
        for (const struct tflite_operator *op = families[i].operators; op->name; op++)
            if (!strcmp(op->name, layer->kind)) {
                layer->allows_empty = families[i].allows_empty;
                return op;
            }
    return NULL;
}

/* Older files have only the narrow number, which newer ones hold at 127. */
static const char *kind_of(struct context *cx, struct flat_table code)
{
    int64_t number =
        max64(flat_integer(code, CODE_NARROW, TYPE_I8, 0), flat_integer(code, CODE_WIDE, TYPE_I32, 0));
    return number == CUSTOM_OPERATOR ? format(cx, "custom %s", flat_string(code, CODE_CUSTOM))
                                     : tflite_operator_name(cx, number);
}

/* A node has no name of its own, and goes by that of its first output. */
static struct tflite_step *read_step(struct tflite_importer *im, struct flat_vector codes,
                                     struct flat_table node)
{
    struct tflite_step *step = NEW(im->cx, struct tflite_step);
    struct shape outputs = flat_integers(node, NODE_OUTPUTS, TYPE_I32);
    struct flat_table options = flat_child(node, NODE_OPTIONS);
    step->layer = (struct layer){
        im->cx, im->program, kind_of(im->cx, flat_item(codes, flat_integer(node, NODE_CODE, TYPE_U32, 0))),
        outputs.count ? tensor_name(im, outputs.at[0]) : ""};
    step->op = find_operator(&step->layer);
    step->node = (struct tflite_node){im->cx,
                                      im,
                                      &step->layer,
                                      step->op ? step->op->variant : 0,
                                      options.position ? options : flat_child(node, NODE_LATER_OPTIONS),
                                      flat_integers(node, NODE_INPUTS, TYPE_I32),
                                      outputs,
                                      flat_list(node, NODE_CUSTOM, 1),
                                      node};
    return step;
}

static int64_t find_tensor(const struct tflite_importer *im, const char *text)
{
    char *end;
    int count = im->graph->declared.count;
    int64_t index = strtoll(text, &end, 10);
    if (end != text && !*end && index >= 0 && index < count)
        return index;
    for (index = 0; index < count; index++)
        if (!strcmp(tensor_name(im, index), text))
            return index;
    fail(im->cx, FAULT_INPUT, "%s has no tensor '%s': expected a name, or an index below %d",
         im->source->text.name, text, count);
}

/* `makers` holds, for each tensor, one more than the position of the node that makes it. */
static struct shape makers_of(const struct tflite_importer *im, const int *makers, struct shape tensors)
{
    struct shape positions = {0};
    for (int i = 0; i < tensors.count; i++)
        if (tensors.at[i] >= 0 && tensors.at[i] < im->graph->declared.count && makers[tensors.at[i]])
            PUSH(im->cx, positions, makers[tensors.at[i]] - 1);
    return positions;
}

/* The outputs need only the nodes that lead to them, so an unsupported tail can be cut off. */
static void read_needed_steps(struct tflite_importer *im, struct flat_vector codes, struct flat_vector nodes)
{
    struct context *cx = im->cx;
    struct tflite_step **all = NEW_ARRAY(cx, struct tflite_step *, nodes.count);
    int *makers = NEW_ARRAY(cx, int, im->graph->declared.count);
    for (int i = 0; i < nodes.count; i++) {
        struct tflite_step *step = all[i] = read_step(im, codes, flat_item(nodes, i));
        for (int o = 0; o < step->node.outputs.count; o++) {
            int64_t tensor = step->node.outputs.at[o];
            const char *name = tensor_name(im, tensor); /* which also checks the index */
            if (makers[tensor])
                refuse_layer(&step->layer, "its output '%s' is made twice", name);
            makers[tensor] = i + 1;
        }
    }
    struct shape *needs = NEW_ARRAY(cx, struct shape, nodes.count);
    for (int i = 0; i < nodes.count; i++)
        needs[i] = makers_of(im, makers, all[i]->node.inputs);
    struct shape order = order_nodes(cx, needs, nodes.count, makers_of(im, makers, im->graph->outputs));
    for (int i = 0; i < order.count; i++)
        PUSH(cx, im->graph->steps, all[order.at[i]]);
}

/* Makes it the current one. Subgraphs may share their lists, which then count each time. */
static void read_graph(struct tflite_importer *im, struct flat_table model, int64_t index)
{
    struct flat_table table = flat_item(flat_list(model, MODEL_GRAPHS, 4), index);
    struct flat_vector nodes = flat_list(table, GRAPH_NODES, 4);
    struct tflite_graph *graph = im->graph = im->graphs.at[index] = NEW(im->cx, struct tflite_graph);
    im->nodes_read += nodes.count;
    require_model_size(im->cx, im->source, im->nodes_read, flat_list(table, GRAPH_INPUTS, 4).count,
                       flat_list(table, GRAPH_OUTPUTS, 4).count);
    graph->name = flat_string(table, GRAPH_NAME);
    graph->declared = flat_list(table, GRAPH_TENSORS, 4);
    flat_take(table.file, graph->declared.position, 4 * (int64_t)graph->declared.count);
    graph->tensors = NEW_ARRAY(im->cx, struct tflite_tensor *, graph->declared.count);
    graph->inputs = flat_integers(table, GRAPH_INPUTS, TYPE_I32);
    if (index || !im->source->outputs.count)
        graph->outputs = flat_integers(table, GRAPH_OUTPUTS, TYPE_I32);
    for (int i = 0; !index && i < im->source->outputs.count; i++)
        PUSH(im->cx, graph->outputs, find_tensor(im, im->source->outputs.at[i]));
    read_needed_steps(im, flat_list(model, MODEL_CODES, 4), nodes);
}

/* The first and all that it may call, with a note of each operator that they lack. */
static void read_graphs(struct tflite_importer *im, struct flat_table model)
{
    struct shape pending = SHAPE(im->cx, 0);
    im->graphs.count = flat_list(model, MODEL_GRAPHS, 4).count;
    im->graphs.at = NEW_ARRAY(im->cx, struct tflite_graph *, im->graphs.count);
    for (int next = 0; next < pending.count; next++) {
        if (next && im->graphs.at[pending.at[next]])
            continue;
        read_graph(im, model, pending.at[next]);
        EACH (tflite_step, step, im->graph->steps) {
            if (!step->op)
                note_missing(&im->missing, step->layer.kind, step->layer.name);
            struct shape called = called_graphs(step);
            for (int i = 0; i < called.count; i++)
                PUSH(im->cx, pending, called.at[i]);
        }
    }
    im->graph = im->graphs.at[0];
}

static void import_output(struct tflite_importer *im, int64_t index)
{
    struct layer owner = {im->cx, im->program, .name = tensor_name(im, index)};
    add_model_output(&owner, graph_output(im, index));
}

struct model import_tflite(struct context *cx, const struct model_source *source)
{
    const struct flat_file file = {cx, &source->text, &(int64_t){0}};
    if (source->text.size < 8 || memcmp(flat_bytes(&file, 4, 4), "TFL3", 4) != 0)
        fail(cx, FAULT_INPUT, "%s is not a TFLite model", source->text.name);
    struct flat_table model = flat_root(&file);
    flat_item(flat_list(model, MODEL_GRAPHS, 4), 0);
    int64_t version = flat_integer(model, MODEL_VERSION, TYPE_U32, 0);
    if (version != SCHEMA_VERSION)
        fail(cx, FAULT_UNSUPPORTED, "%s has schema version %" PRId64 ", and only %d is supported",
             source->text.name, version, SCHEMA_VERSION);
    struct tflite_importer im = {cx,
                                 source,
                                 NEW(cx, struct program),
                                 flat_list(model, MODEL_BUFFERS, 4),
                                 .known = {{cx}, {cx}, {cx}},
                                 .missing = {{cx, .by_text = true}, {cx}}};
    read_graphs(&im, model);
    im.program->name = im.graph->name;
    if (!im.graph->outputs.count)
        fail(cx, FAULT_INPUT, "%s has no outputs", source->text.name);
    require_operators(&im);
    declare_inputs(&im);
    import_steps(&im);
    for (int i = 0; i < im.graph->outputs.count; i++)
        import_output(&im, im.graph->outputs.at[i]);
    drop_unused(cx, im.program);
    return (struct model){im.program, im.nodes_imported};
}
