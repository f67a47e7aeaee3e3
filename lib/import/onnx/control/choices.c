/* If, and conditions that are known only at run time. Both outcomes are then computed, and one is selected.
 */
#include "lib/import/onnx/control/control.h"

#include "lib/ops/pointwise.h"

static const char *value_text(const struct onnx_node *node, const struct var *value)
{
    const struct vars *tensors = sequence_behind(node->importer, value);
    if (tensors)
        return format(node->cx, "a sequence of %d tensors", tensors->count);
    return is_tensor(node->importer, value) ? array_text(node->cx, value) : "no value";
}

struct var *select_value(const struct onnx_node *node, struct var *condition, struct var *yes, struct var *no)
{
    struct context *cx = node->cx;
    const struct vars *yeses = sequence_behind(node->importer, yes);
    const struct vars *noes = sequence_behind(node->importer, no);
    if (yes == no)
        return yes;
    if (yeses && noes && yeses->count == noes->count) {
        struct vars chosen = {0};
        take_steps(node->importer, yeses->count);
        for (int i = 0; i < yeses->count; i++)
            PUSH(cx, chosen, select_value(node, condition, yeses->at[i], noes->at[i]));
        return new_sequence(node, chosen);
    }
    if (!is_tensor(node->importer, yes) || !is_tensor(node->importer, no) || yes->type != no->type ||
        !shapes_equal(yes->shape, no->shape))
        fail_layer(node->layer, FAULT_UNSUPPORTED,
                   "a condition known only at run time chooses between %s and %s", value_text(node, yes),
                   value_text(node, no));
    require_types(node->layer, as_tensor(node, condition), ON_BOOL);
    struct point point = begin_point(node->layer, ARRAYS(yes, no));
    return end_point(
        node->layer, point,
        make_select(cx, read_only_element(node->layer, condition), point.operands[0], point.operands[1]));
}

struct attempt {
    const struct onnx_node *node;
    void (*import)(const struct onnx_node *node, const void *state);
    const void *state;
};

static void run_attempt(struct context *cx, void *argument)
{
    (void)cx;
    const struct attempt *attempt = argument;
    attempt->import(attempt->node, attempt->state);
}

/* What a failed attempt has written leads to no output. */
bool imports_for_run_time(const struct onnx_node *node, const struct var *input,
                          void (*import)(const struct onnx_node *node, const void *state), const void *state)
{
    struct importer *im = node->importer;
    const struct scope *scope = im->walk->scope;
    int64_t opset = im->opset;
    enum fault fault = context_run(node->cx, run_attempt, &(struct attempt){node, import, state});
    if (!fault)
        return true;
    if (im->walk->is_refused || (fault != FAULT_INPUT && fault != FAULT_UNSUPPORTED))
        fail_again(node->cx);
    if (!table_get(&im->known.offers, input))
        fail(node->cx, fault, "%.700s. Give input '%.200s', to settle %s node '%.200s' at compile time",
             node->cx->message, input->name, node->layer->kind, node->name);
    node->cx->fault = FAULT_NONE;
    im->walk->scope = scope;
    im->opset = opset;
    return false;
}

static struct vars import_branch(const struct onnx_node *node, bool taken)
{
    const char *name = taken ? "then_branch" : "else_branch";
    struct vars results = import_subgraph(node, name, (struct vars){0});
    if (results.count != node->outputs.count)
        refuse_node(node, "it has %d outputs, and '%s' has %d", node->outputs.count, name, results.count);
    return results;
}

static void select_branch(const struct onnx_node *node, const void *state)
{
    (void)state;
    struct vars yes = import_branch(node, true);
    struct vars no = import_branch(node, false);
    for (int i = 0; i < yes.count; i++)
        set_output(node, (size_t)i, select_value(node, node_input(node, 0), yes.at[i], no.at[i]));
}

/* One integer, such as a sample rate, that is given at compile time is a setting: reading it now saves a
 * branch on every run. Returns an input that is left, or NULL. */
static const struct var *read_settings(const struct onnx_node *node)
{
    struct known_values *known = &node->importer->known;
    struct var *input;
    while ((input = input_behind(known, node->layer, node_input(node, 0))) && is_integer(input->type) &&
           shape_elements(input->shape) == 1 && table_get(&known->offers, input))
        known_data(known, node->layer, input);
    return input;
}

static void import_if(const struct onnx_node *node)
{
    const struct var *input = read_settings(node);
    if (input && imports_for_run_time(node, input, select_branch, NULL))
        return;
    struct vars results = import_branch(node, known_truth(node, node_input(node, 0)));
    for (int i = 0; i < results.count; i++)
        set_output(node, (size_t)i, results.at[i]);
}

const struct onnx_operator onnx_branch_operators[] = {
    {"If", import_if, .takes_any_value = true},
    {NULL},
};
