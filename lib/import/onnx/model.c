/* An ONNX model as a program: a check that its operators are known, then its inputs, graph and outputs. */
#include "lib/import/empty.h"
#include "lib/import/onnx/control/control.h"
#include "lib/import/onnx/defined/defined.h"
#include "lib/import/onnx/functions.h"
#include "lib/import/onnx/protobuf.h"

#include <string.h>

static const struct onnx_operator *const composite_tables[] = {
    onnx_branch_operators, onnx_loop_operators,        onnx_sequence_operators, onnx_activation_definitions,
    onnx_norm_definitions, onnx_attention_definitions, onnx_state_definitions,  onnx_other_definitions,
};

static const struct onnx_operator *built_in_operator(const char *name)
{
    for (int i = 0; i < COUNT_OF(composite_tables); i++)
        for (const struct onnx_operator *op = composite_tables[i]; op->name; op++)
            if (!strcmp(op->name, name))
                return op;
    return find_onnx_operator(name);
}

static const struct onnx_operator *find_operator(struct importer *im, const Onnx__NodeProto *node)
{
    const struct onnx_operator *op = built_in_operator(operator_name(im->cx, node->domain, node->op_type));
    return op && im->opset >= op->since ? op : called_function(im, node) ? &onnx_call_operator : NULL;
}

/* A search for operators that are not supported. One in a branch matters only if the branch is imported. */
struct survey {
    struct importer *im;
    struct table searched[2]; /* functions, outside branches and inside */
    struct table entered;     /* the functions that are being searched */
    int depth;
    bool is_certain; /* one is missing outside every branch */
};

static void survey_graph(struct survey *survey, const struct outline *outline, bool in_branch);

static void survey_subgraph(struct survey *survey, const Onnx__GraphProto *graph, bool in_branch)
{
    if (graph)
        survey_graph(survey, outline_of(survey->im, &survey->im->walk->outlines, graph), in_branch);
}

static void survey_function(struct survey *survey, const struct function *function, bool in_branch)
{
    struct importer *im = survey->im;
    if (table_number(&survey->entered, function))
        fail(im->cx, FAULT_INPUT, "in %s, the function '%s' calls itself", im->source->text.name,
             function->name);
    if (!table_visit(&survey->searched[in_branch], function))
        return;
    int64_t callers_opset = im->opset;
    im->opset = function->opset;
    table_add(&survey->entered, function, 1);
    survey_subgraph(survey, &function->body, in_branch);
    for (int i = 0; i < function->defaults.count; i++)
        survey_subgraph(survey, function->defaults.at[i]->g, true);
    table_add(&survey->entered, function, -1);
    im->opset = callers_opset;
}

static void note_unsupported(struct importer *im, const Onnx__NodeProto *node)
{
    const char *name = operator_name(im->cx, node->domain, node->op_type);
    const struct onnx_operator *newer = built_in_operator(name);
    note_missing(&im->walk->missing, newer ? format(im->cx, "%s before opset %d", name, newer->since) : name,
                 node_name(node));
}

static void survey_graph(struct survey *survey, const struct outline *outline, bool in_branch)
{
    struct importer *im = survey->im;
    require_graph_depth(im, survey->depth++);
    for (int i = 0; i < outline->nodes.count; i++) {
        const Onnx__NodeProto *node = outline->nodes.at[i];
        const struct onnx_operator *op = find_operator(im, node);
        if (!op)
            note_unsupported(im, node);
        survey->is_certain = survey->is_certain || (!op && !in_branch);
        if (op == &onnx_call_operator)
            survey_function(survey, called_function(im, node), in_branch);
        for (size_t at = 0; at < node->n_attribute; at++)
            survey_subgraph(survey, node->attribute[at]->g, in_branch || op == onnx_branch_operators);
    }
    survey->depth--;
}

static void require_operators(struct importer *im, const struct outline *outline)
{
    struct survey survey = {im, {{im->cx}, {im->cx}}, {im->cx}};
    survey_graph(&survey, outline, false);
    if (survey.is_certain)
        require_none_missing(&im->walk->missing, im->source);
}

static void import_output(struct importer *im, const char *name, struct var *array)
{
    if (!is_tensor(im, array))
        fail(im->cx, FAULT_UNSUPPORTED, "output '%s' is not a tensor", name);
    add_model_output(&(struct layer){im->cx, im->program, .name = name}, array);
}

static const Onnx__ModelProto *unpack_model(struct context *cx, const struct source *source)
{
    const Onnx__ModelProto *model =
        unpack_message(cx, &onnx__model_proto__descriptor, source->bytes, source->size);
    /* The opsets come last in a file, so one that is cut off after its graph has none. */
    if (!model || !model->graph || !model->graph->n_output ||
        (model->ir_version > 2 && !model->n_opset_import))
        fail(cx, FAULT_INPUT, "%s is truncated, or not an ONNX model", source->name);
    return model;
}

void declare_onnx(struct context *cx, const struct source *source, struct declarations *inputs,
                  struct declarations *outputs)
{
    const Onnx__GraphProto *graph = unpack_model(cx, source)->graph;
    struct table initializers = {cx, .by_text = true};
    for (size_t i = 0; i < graph->n_initializer; i++)
        table_visit(&initializers, or_empty(graph->initializer[i]->name));
    for (size_t i = 0; i < graph->n_input; i++)
        if (!table_number(&initializers, or_empty(graph->input[i]->name)))
            PUSH(cx, *inputs, declaration_of(cx, graph->input[i]));
    for (size_t i = 0; i < graph->n_output; i++)
        PUSH(cx, *outputs, declaration_of(cx, graph->output[i]));
}

struct model import_onnx(struct context *cx, const struct model_source *source)
{
    const Onnx__ModelProto *model = unpack_model(cx, &source->text);
    struct graph_walk walk = {find_operator,
                              .outlines = {cx},
                              .closures = {cx},
                              .functions = {cx, .by_text = true},
                              .sequences = {cx},
                              .nothing = empty_array(cx, "nothing", TYPE_F32),
                              .missing = {{cx, .by_text = true}, {cx}}};
    struct importer im = {cx,
                          source,
                          NEW(cx, struct program),
                          .loaded = {cx},
                          .quantised = {cx},
                          .known = {{cx}, {cx}, {cx}},
                          .walk = &walk};
    im.program->name = or_empty(model->graph->name);
    im.opset = standard_opset(&im, model->opset_import, model->n_opset_import, 1);
    declare_functions(&im, model);
    const struct outline *outline = outline_with_outputs(
        &im, &walk.outlines, model->graph, (struct tensor_names){source->outputs.at, source->outputs.count});
    require_operators(&im, outline);
    struct vars inputs = import_inputs(&im, model->graph, &outline->initializers);
    struct vars outputs = import_graph(&im, (struct scope){.outline = outline}, inputs);
    for (int i = 0; i < outputs.count; i++)
        import_output(&im, outline->outputs.at[i], outputs.at[i]);
    drop_unused(cx, im.program);
    return (struct model){im.program, (int)walk.steps};
}
