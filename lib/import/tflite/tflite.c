/* The first subgraph of a TFLite file as a program: its inputs, its nodes in order, and its outputs. */
#include "lib/import/tflite/tflite.h"

#include "lib/import/order.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum { MODEL_VERSION, MODEL_CODES, MODEL_GRAPHS, MODEL_BUFFERS = 4 };
enum { GRAPH_TENSORS, GRAPH_INPUTS, GRAPH_OUTPUTS, GRAPH_NODES, GRAPH_NAME };
enum { NODE_CODE, NODE_INPUTS, NODE_OUTPUTS, NODE_OPTIONS = 4 };
enum { CODE_NARROW, CODE_CUSTOM, CODE_WIDE = 3 };
enum { SCHEMA_VERSION = 3, CUSTOM_OPERATOR = 32 };

struct step {
    const struct tflite_operator *op;
    struct layer layer;
    struct tflite_node node;
};

struct steps {
    LIST_OF(struct step *);
};

static const struct tflite_operator *find_operator(const char *name)
{
    const struct tflite_operator *const tables[] = {tflite_detection_operators, tflite_layer_operators,
                                                    tflite_math_operators, tflite_recurrent_operators,
                                                    tflite_shape_operators};
    for (int i = 0; i < COUNT_OF(tables); i++)
        for (const struct tflite_operator *op = tables[i]; op->name; op++)
            if (!strcmp(op->name, name))
                return op;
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
static struct step *read_step(struct tflite_importer *im, struct flat_vector codes, struct flat_table node)
{
    struct step *step = NEW(im->cx, struct step);
    struct shape outputs = flat_integers(node, NODE_OUTPUTS, TYPE_I32);
    step->layer = (struct layer){
        im->cx, im->program, kind_of(im->cx, flat_item(codes, flat_integer(node, NODE_CODE, TYPE_U32, 0))),
        outputs.count ? tensor_name(im, outputs.at[0]) : ""};
    step->op = find_operator(step->layer.kind);
    step->node = (struct tflite_node){im->cx,
                                      im,
                                      &step->layer,
                                      step->op ? step->op->variant : 0,
                                      flat_child(node, NODE_OPTIONS),
                                      flat_integers(node, NODE_INPUTS, TYPE_I32),
                                      outputs};
    return step;
}

static int64_t find_tensor(const struct tflite_importer *im, const char *text)
{
    char *end;
    int64_t index = strtoll(text, &end, 10);
    if (end != text && !*end && index >= 0 && index < im->declared.count)
        return index;
    for (index = 0; index < im->declared.count; index++)
        if (!strcmp(tensor_name(im, index), text))
            return index;
    fail(im->cx, FAULT_INPUT, "%s has no tensor '%s': expected a name, or an index below %d",
         im->source->text.name, text, im->declared.count);
}

/* `makers` holds, for each tensor, one more than the position of the node that makes it. */
static struct shape makers_of(const struct tflite_importer *im, const int *makers, struct shape tensors)
{
    struct shape positions = {0};
    for (int i = 0; i < tensors.count; i++)
        if (tensors.at[i] >= 0 && tensors.at[i] < im->declared.count && makers[tensors.at[i]])
            PUSH(im->cx, positions, makers[tensors.at[i]] - 1);
    return positions;
}

/* The outputs need only the nodes that lead to them, so an unsupported tail can be cut off. */
static struct steps needed_steps(struct tflite_importer *im, struct flat_vector codes,
                                 struct flat_vector nodes, struct shape outputs)
{
    struct context *cx = im->cx;
    struct steps all = {NEW_ARRAY(cx, struct step *, nodes.count), nodes.count};
    int *makers = NEW_ARRAY(cx, int, im->declared.count);
    for (int i = 0; i < nodes.count; i++) {
        struct step *step = read_step(im, codes, flat_item(nodes, i));
        all.at[i] = step;
        for (int o = 0; o < step->node.outputs.count; o++) {
            int64_t tensor = step->node.outputs.at[o];
            const char *name = tensor_name(im, tensor); /* which also checks the index */
            if (makers[tensor])
                refuse_layer(&step->layer, "its output '%s' is made twice", name);
            makers[tensor] = i + 1;
        }
    }
    struct shape *needs = NEW_ARRAY(cx, struct shape, all.count);
    for (int i = 0; i < all.count; i++)
        needs[i] = makers_of(im, makers, all.at[i]->node.inputs);
    struct shape order = order_nodes(cx, needs, all.count, makers_of(im, makers, outputs));
    struct steps needed = {0};
    for (int i = 0; i < order.count; i++)
        PUSH(cx, needed, all.at[order.at[i]]);
    return needed;
}

static void require_operators(const struct tflite_importer *im, struct steps steps)
{
    struct missing_operators missing = {{im->cx, .by_text = true}, {im->cx}};
    EACH (step, step, steps)
        if (!step->op)
            note_missing(&missing, step->layer.kind, step->layer.name);
    require_none_missing(&missing, im->source);
}

static void import_output(struct tflite_importer *im, int64_t index)
{
    const struct tflite_tensor *tensor = tensor_at(im, index);
    if (!tensor->array || !shape_elements(tensor->array->shape))
        fail(im->cx, FAULT_INPUT, "no node of %s makes the output '%s'", im->source->text.name, tensor->name);
    add_output(&(struct layer){im->cx, im->program, .name = tensor->name}, tensor->array);
}

struct model import_tflite(struct context *cx, const struct model_source *source)
{
    const struct flat_file file = {cx, &source->text, &(int64_t){0}};
    if (source->text.size < 8 || memcmp(flat_bytes(&file, 4, 4), "TFL3", 4) != 0)
        fail(cx, FAULT_INPUT, "%s is not a TFLite model", source->text.name);
    struct flat_table model = flat_root(&file);
    struct flat_table graph = flat_item(flat_list(model, MODEL_GRAPHS, 4), 0);
    int64_t version = flat_integer(model, MODEL_VERSION, TYPE_U32, 0);
    if (version != SCHEMA_VERSION)
        fail(cx, FAULT_UNSUPPORTED, "%s has schema version %" PRId64 ", and only %d is supported",
             source->text.name, version, SCHEMA_VERSION);
    require_model_size(cx, source, flat_list(graph, GRAPH_NODES, 4).count,
                       flat_list(graph, GRAPH_INPUTS, 4).count, flat_list(graph, GRAPH_OUTPUTS, 4).count);
    struct tflite_importer im = {cx,
                                 source,
                                 NEW(cx, struct program),
                                 flat_list(model, MODEL_BUFFERS, 4),
                                 flat_list(graph, GRAPH_TENSORS, 4),
                                 .known = {{cx}, {cx}, {cx}}};
    im.tensors = NEW_ARRAY(cx, struct tflite_tensor *, im.declared.count);
    im.program->name = flat_string(graph, GRAPH_NAME);
    struct shape outputs =
        source->outputs.count ? (struct shape){0} : flat_integers(graph, GRAPH_OUTPUTS, TYPE_I32);
    for (int i = 0; i < source->outputs.count; i++)
        PUSH(cx, outputs, find_tensor(&im, source->outputs.at[i]));
    if (!outputs.count)
        fail(cx, FAULT_INPUT, "%s has no outputs", source->text.name);
    struct steps steps =
        needed_steps(&im, flat_list(model, MODEL_CODES, 4), flat_list(graph, GRAPH_NODES, 4), outputs);
    require_operators(&im, steps);
    declare_inputs(&im, flat_integers(graph, GRAPH_INPUTS, TYPE_I32));
    EACH (step, step, steps)
        set_result(&step->node, 0, step->op->import(&step->node));
    for (int i = 0; i < outputs.count; i++)
        import_output(&im, outputs.at[i]);
    drop_unused(cx, im.program);
    return (struct model){im.program, steps.count};
}
