/* TFLite's operators that call subgraphs. */
#include "lib/import/tflite/tflite.h"

#include "lib/ops/view.h"

#include <inttypes.h>

static struct vars operands_from(const struct tflite_node *node, int first)
{
    struct vars arrays = {0};
    for (int i = first; i < node->inputs.count; i++)
        PUSH(node->cx, arrays, operand_array(node, i));
    return arrays;
}

static void require_results(const struct tflite_node *node, struct vars results, int expected)
{
    if (results.count != expected || !expected)
        refuse_layer(node->layer, "its subgraph has %d outputs, expected %d", results.count, expected);
}

static struct var *set_results(const struct tflite_node *node, struct vars results)
{
    require_results(node, results, node->outputs.count);
    for (int i = 1; i < results.count; i++)
        set_result(node, i, results.at[i]);
    return results.at[0];
}

static bool is_true(const struct tflite_node *node, struct var *condition)
{
    require_types(node->layer, condition, ON_BOOL);
    return known_element(node, condition).i;
}

/* The variant is the option that names the subgraph. */
static struct var *import_call(const struct tflite_node *node)
{
    return set_results(node, call_graph(node, int_option(node, node->variant, 0), operands_from(node, 0)));
}

static bool are_alike(struct vars a, struct vars b)
{
    for (int i = 0; i < a.count; i++)
        if (!shapes_equal(a.at[i]->shape, b.at[i]->shape))
            return false;
    return true;
}

/* Branches that differ in shape need the condition now, which makes the inputs that it depends on const. */
static struct var *import_if(const struct tflite_node *node)
{
    enum { THEN, ELSE };
    struct var *condition = operand_array(node, 0);
    struct vars arguments = operands_from(node, 1);
    if (!input_behind(&node->importer->known, node->layer, condition))
        return set_results(
            node, call_graph(node, int_option(node, is_true(node, condition) ? THEN : ELSE, 0), arguments));
    struct vars yes = call_graph(node, int_option(node, THEN, 0), arguments);
    struct vars no = call_graph(node, int_option(node, ELSE, 0), arguments);
    require_results(node, yes, node->outputs.count);
    require_results(node, no, node->outputs.count);
    if (!are_alike(yes, no))
        return set_results(node, is_true(node, condition) ? yes : no);
    condition = build_reshape(node->layer, condition, (struct shape){0});
    for (int i = 0; i < yes.count; i++)
        if (yes.at[i] != no.at[i])
            yes.at[i] = build_select(node->layer, condition, yes.at[i], no.at[i]);
    return set_results(node, yes);
}

/* Every round is written out, so the arrays that it carries may change their shapes. */
static struct var *import_while(const struct tflite_node *node)
{
    enum { CONDITION, BODY };
    struct vars carried = operands_from(node, 0);
    for (;;) {
        struct vars verdict = call_graph(node, int_option(node, CONDITION, 0), carried);
        require_results(node, verdict, 1);
        if (!is_true(node, verdict.at[0]))
            return set_results(node, carried);
        carried = call_graph(node, int_option(node, BODY, 0), carried);
        require_results(node, carried, node->inputs.count);
        for (int i = 0; i < carried.count; i++)
            carried.at[i] = settled_integers(node, carried.at[i]);
    }
}

struct shape called_graphs(const struct tflite_step *step)
{
    const struct tflite_node *node = &step->node;
    struct var *(*import)(const struct tflite_node *) = step->op ? step->op->import : NULL;
    int count = import == import_call ? 1 : import == import_if || import == import_while ? 2 : 0;
    struct shape indices = {0};
    for (int i = 0; i < count; i++) {
        PUSH(node->cx, indices, int_option(node, node->variant + i, 0));
        if (indices.at[i] < 0 || indices.at[i] >= node->importer->graphs.count)
            refuse_layer(node->layer, "there is no subgraph %" PRId64, indices.at[i]);
    }
    return indices;
}

const struct tflite_operator tflite_control_operators[] = {
    {"CALL", import_call, 0},          {"IF", import_if},       {"STABLEHLO_COMPOSITE", import_call, 1},
    {"STABLEHLO_WHILE", import_while}, {"WHILE", import_while}, {NULL},
};
