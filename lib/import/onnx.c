/* An ONNX graph as a program: its inputs, its nodes in order, and its outputs. */
#include "lib/import/onnx.h"

#include "lib/import/protobuf.h"

#include <inttypes.h>
#include <string.h>

static const struct operator_entry {
    const char *name;
    void (*import)(const struct onnx_node *node);
} operators[] = {
    {"Conv", import_conv},
};

static const char *or_empty(const char *text)
{
    return text ? text : "";
}

static const struct operator_entry *find_operator(const Onnx__NodeProto *node)
{
    bool standard = !*or_empty(node->domain) || !strcmp(node->domain, "ai.onnx");
    for (int i = 0; i < COUNT_OF(operators) && standard; i++)
        if (!strcmp(operators[i].name, or_empty(node->op_type)))
            return &operators[i];
    return NULL;
}

static const char *node_name(const Onnx__NodeProto *node)
{
    return *or_empty(node->name) || !node->n_output ? or_empty(node->name) : node->output[0];
}

static void require_operators(struct importer *im, const Onnx__GraphProto *graph)
{
    struct table seen = {im->cx, .by_text = true};
    struct text missing = {im->cx};
    for (size_t i = 0; i < graph->n_node; i++) {
        const Onnx__NodeProto *node = graph->node[i];
        if (!find_operator(node) && table_visit(&seen, or_empty(node->op_type)))
            text_printf(&missing, "%s%.60s (node '%.60s')", missing.size ? ", " : "", or_empty(node->op_type),
                        node_name(node));
    }
    if (missing.size)
        fail(im->cx, FAULT_UNSUPPORTED, "%s uses operators that are not supported: %s", im->source->text.name,
             missing.bytes);
}

static void add_param(struct importer *im, struct var *param)
{
    PUSH(im->cx, im->program->params, param);
    table_put(&im->tensors, param->name, param);
}

/* The values of named dimensions. */
struct dimensions {
    struct table values;
    struct table used;
};

/* An open dimension takes its value from `-D`, or else from the first input that is given with it. */
static int64_t settle_dimension(struct importer *im, struct dimensions *dimensions,
                                const Onnx__ValueInfoProto *input, int position, const struct var *given)
{
    const Onnx__TensorShapeProto *shape = input->type->tensor_type->shape;
    const Onnx__TensorShapeProto__Dimension *dim = shape->dim[position];
    if (dim->value_case == ONNX__TENSOR_SHAPE_PROTO__DIMENSION__VALUE_DIM_VALUE && dim->dim_value > 0)
        return dim->dim_value;
    const char *name =
        dim->value_case == ONNX__TENSOR_SHAPE_PROTO__DIMENSION__VALUE_DIM_PARAM ? dim->dim_param : "";
    table_visit(&dimensions->used, name);
    if (table_number(&dimensions->values, name))
        return table_number(&dimensions->values, name);
    if (given && given->shape.count != (int)shape->n_dim)
        fail(im->cx, FAULT_INPUT, "wrong shape: input '%s' has %zu dimensions, but %s is %s", input->name,
             shape->n_dim, given->name, type_text(im->cx, given->type, given->shape));
    if (given)
        return *name && strcmp(name, "?") != 0
                   ? table_add(&dimensions->values, name, given->shape.at[position])
                   : given->shape.at[position];
    fail(im->cx, FAULT_INPUT, "dimension %d of input '%s' is open: give that input%s", position, input->name,
         *name ? format(im->cx, ", or a value with -D %s=N", name) : "");
}

static struct var *declare_input(struct importer *im, struct dimensions *dimensions,
                                 const Onnx__ValueInfoProto *input, const struct var *given)
{
    struct context *cx = im->cx;
    if (!input->type || input->type->value_case != ONNX__TYPE_PROTO__VALUE_TENSOR_TYPE)
        fail(cx, FAULT_UNSUPPORTED, "input '%s' is not a tensor", input->name);
    const Onnx__TypeProto__Tensor *type = input->type->tensor_type;
    if (!type->shape && !given)
        fail(cx, FAULT_INPUT, "the shape of input '%s' is open: give that input", input->name);
    if (type->shape && type->shape->n_dim > MAX_RANK)
        fail(cx, FAULT_UNSUPPORTED, "input '%s' is over the limit of %d dimensions", input->name, MAX_RANK);
    struct shape shape = type->shape ? (struct shape){0} : given->shape;
    for (int d = 0; type->shape && d < (int)type->shape->n_dim; d++)
        PUSH(cx, shape, settle_dimension(im, dimensions, input, d, given));
    return new_array(cx, input->name, onnx_scalar(cx, type->elem_type, input->name), shape);
}

static struct dimensions defined_dimensions(struct context *cx, struct defines defines)
{
    struct dimensions dimensions = {{cx, .by_text = true}, {cx, .by_text = true}};
    for (int i = defines.count - 1; i >= 0; i--) {
        if (defines.at[i].value < 1)
            fail(cx, FAULT_INPUT, "dimension %s must be at least 1, not %" PRId64, defines.at[i].name,
                 defines.at[i].value);
        if (!table_number(&dimensions.values, defines.at[i].name))
            table_add(&dimensions.values, defines.at[i].name, defines.at[i].value);
    }
    return dimensions;
}

/* Older models list their initializers among the inputs too. */
static void import_inputs(struct importer *im, const Onnx__GraphProto *graph)
{
    struct context *cx = im->cx;
    const Onnx__ValueInfoProto **inputs = NEW_ARRAY(cx, const Onnx__ValueInfoProto *, graph->n_input);
    const char **names = NEW_ARRAY(cx, const char *, graph->n_input);
    int count = 0;
    for (size_t i = 0; i < graph->n_input; i++) {
        if (!graph->input[i]->name)
            fail(cx, FAULT_INPUT, "%s has an input without a name", im->source->text.name);
        if (!table_get(&im->tensors, graph->input[i]->name)) {
            inputs[count] = graph->input[i];
            names[count++] = graph->input[i]->name;
        }
    }
    struct defines defines = im->source->text.defines;
    struct dimensions dimensions = defined_dimensions(cx, defines);
    const struct var **given = match_offers(cx, im->source->offers, names, count);
    for (int i = 0; i < count; i++)
        add_param(im, declare_input(im, &dimensions, inputs[i], given[i]));
    for (int i = 0; i < defines.count; i++)
        if (!table_number(&dimensions.used, defines.at[i].name))
            fail(cx, FAULT_INPUT, "%s has no open dimension named '%s'", im->source->text.name,
                 defines.at[i].name);
}

static void import_output(struct importer *im, const char *name)
{
    struct var *array = table_get(&im->tensors, name);
    if (!array)
        fail(im->cx, FAULT_INPUT, "no node of %s makes the output '%s'", im->source->text.name, name);
    if (vars_has(im->program->params, array) || vars_has(im->program->outputs, array)) {
        struct stmt *copy = new_copy(im->cx, name, array);
        PUSH(im->cx, im->program->body, copy);
        array = copy->results.at[0];
    }
    PUSH(im->cx, im->program->outputs, array);
}

struct program *import_onnx(struct context *cx, const struct model_source *source)
{
    const Onnx__ModelProto *model =
        unpack_message(cx, &onnx__model_proto__descriptor, source->text.bytes, source->text.size);
    if (!model || !model->graph || !model->graph->n_output)
        fail(cx, FAULT_INPUT, "%s is truncated, or not an ONNX model", source->text.name);
    const Onnx__GraphProto *graph = model->graph;
    struct importer im = {cx, source, NEW(cx, struct program), {cx, .by_text = true}};
    im.program->name = or_empty(graph->name);
    require_operators(&im, graph);
    for (size_t i = 0; i < graph->n_initializer; i++) {
        struct var *weights = onnx_array(cx, graph->initializer[i], or_empty(graph->initializer[i]->name));
        weights->constant = weights->built_in = true;
        add_param(&im, weights);
    }
    import_inputs(&im, graph);
    for (size_t i = 0; i < graph->n_node; i++)
        find_operator(graph->node[i])
            ->import(&(struct onnx_node){cx, &im, graph->node[i], node_name(graph->node[i])});
    for (size_t i = 0; i < graph->n_output; i++)
        import_output(&im, or_empty(graph->output[i]->name));
    return im.program;
}
