/* RNN, GRU and LSTM, and ONNX Runtime's LSTM with 8-bit weights. */
#include "lib/import/onnx/operators/operators.h"

#include "lib/ops/pointwise.h"
#include "lib/ops/sequential/recurrent.h"
#include "lib/ops/sequential/steps.h"
#include "lib/ops/view.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>
#include <strings.h>

enum { INPUT, WEIGHTS, RECURRENCE, BIAS, LENGTHS, FIRST_STATE, FIRST_CELL, PEEPHOLES, CODINGS };

static const struct {
    int gates;
    int functions;
    const char *defaults[FUNCTION_COUNT];
} cells[] = {[CELL_PLAIN] = {1, 1, {"Tanh"}},
             [CELL_GRU] = {3, 2, {"Sigmoid", "Tanh"}},
             [CELL_LSTM] = {4, 3, {"Sigmoid", "Tanh", "Tanh"}}};

/* The functions take the numbers that they need from two lists, in turn. */
struct parameters {
    const Onnx__AttributeProto *list;
    size_t taken;
};

static double next_parameter(struct parameters *p, double fallback)
{
    return p->list && p->taken < p->list->n_floats ? p->list->floats[p->taken++] : fallback;
}

static struct cell_function function_named(const struct onnx_node *node, const char *name,
                                           struct parameters *alphas, struct parameters *betas)
{
    static const struct {
        const char *name;
        struct activation activation;
        int parameters;
    } known[] = {{"Sigmoid", {ACTIVATION_SIGMOID}},
                 {"Relu", {ACTIVATION_CLAMP, 0, INFINITY}},
                 {"Softsign", {ACTIVATION_SOFTSIGN}},
                 {"Softplus", {ACTIVATION_SOFTPLUS}},
                 {"LeakyRelu", {ACTIVATION_LEAKY, 0.01F}, 1},
                 {"ThresholdedRelu", {ACTIVATION_THRESHOLD, 1}, 1},
                 {"Elu", {ACTIVATION_ELU, 1, 1}, 1},
                 {"HardSigmoid", {ACTIVATION_HARD_SIGMOID, 0.2F, 0.5}, 2}};
    for (int i = 0; i < COUNT_OF(known); i++) {
        if (strcasecmp(name, known[i].name) != 0)
            continue;
        struct activation activation = known[i].activation;
        activation.a = known[i].parameters > 0 ? next_parameter(alphas, activation.a) : activation.a;
        activation.b = known[i].parameters > 1 ? next_parameter(betas, activation.b) : activation.b;
        return activation_function(activation);
    }
    struct cell_function function = tanh_function();
    if (!strcasecmp(name, "ScaledTanh")) {
        function.scale = next_parameter(alphas, 1);
        function.gain = next_parameter(betas, 1);
    } else if (!strcasecmp(name, "Affine")) {
        function = activation_function((struct activation){ACTIVATION_CLAMP, -INFINITY, INFINITY});
        function.scale = next_parameter(alphas, 1);
        function.offset = next_parameter(betas, 0);
    } else if (strcasecmp(name, "Tanh") != 0) {
        refuse_node(node, "'activations' holds '%.60s', which is no activation of a recurrent layer", name);
    }
    return function;
}

static void read_functions(const struct onnx_node *node, struct recurrence *r)
{
    const Onnx__AttributeProto *names = ATTRIBUTE(node, "activations", STRINGS);
    struct parameters alphas = {ATTRIBUTE(node, "activation_alpha", FLOATS)};
    struct parameters betas = {ATTRIBUTE(node, "activation_beta", FLOATS)};
    int each = cells[r->kind].functions;
    int count = r->direction == DIRECTION_BOTH ? 2 * each : each;
    bool given = names && names->n_strings;
    /* An RNN's default lists two, whatever its direction. */
    if (given && (names->n_strings < (size_t)count || names->n_strings > 2 * (size_t)each))
        refuse_node(node, "'activations' has %zu names, expected %d", names->n_strings, count);
    for (int i = 0; i < count; i++) {
        const char *name = given ? format(node->cx, "%.*s", (int)names->strings[i].len,
                                          names->strings[i].len ? (const char *)names->strings[i].data : "")
                                 : cells[r->kind].defaults[i % each];
        r->functions[i / each][i % each] = function_named(node, name, &alphas, &betas);
    }
}

static struct recurrence read_attributes(const struct onnx_node *node)
{
    static const char *const directions[] = {"forward", "reverse", "bidirectional", NULL};
    enum cell_kind kind = (enum cell_kind)node->variant;
    struct recurrence r = {kind,
                           (enum direction)choice_attribute(node, "direction", directions),
                           cells[kind].gates,
                           {.input = 0,
                            .output = 1,
                            .forget = int_attribute(node, "input_forget", 0, 0) ? COUPLED : 2,
                            .candidate = 3},
                           .resets_product = int_attribute(node, "linear_before_reset", 0, 0),
                           .gate_limit = float_attribute(node, "clip", 0)};
    read_functions(node, &r);
    return r;
}

/* In the type that it is computed in. NULL if it is left out. */
static struct var *real_input(const struct onnx_node *node, size_t index)
{
    struct var *array = optional_input(node, index);
    return array ? build_cast(node->layer, array, working_type(array->type)) : NULL;
}

static bool has_batch_first(const struct onnx_node *node)
{
    return int_attribute(node, "layout", 0, 0);
}

/* Turns the node's layout into the usual one, and back. */
static struct var *relaid(const struct onnx_node *node, struct var *array)
{
    if (!array || !has_batch_first(node))
        return array;
    require_rank(node->layer, array, 3, 3);
    return build_transpose(node->layer, array, SHAPE(node->cx, 1, 0, 2));
}

static void read_biases(const struct onnx_node *node, struct recurrence *r)
{
    struct var *both = real_input(node, BIAS);
    if (!both)
        return;
    int64_t rows = r->state_weights->shape.at[1];
    require_shape(node->layer, "bias", both, SHAPE(node->cx, r->state_weights->shape.at[0], 2 * rows));
    struct vars halves = build_split(node->layer, both, 1, SHAPE(node->cx, rows, rows));
    r->input_bias = halves.at[0];
    r->state_bias = halves.at[1];
}

static void set_results(const struct onnx_node *node, struct recurrent_results results)
{
    const struct layer *layer = node->layer;
    if (results.states && has_batch_first(node))
        results.states = build_transpose(layer, results.states, SHAPE(node->cx, 2, 0, 1, 3));
    struct var *arrays[] = {results.states, relaid(node, results.last_state),
                            relaid(node, results.last_cell)};
    for (size_t i = 0; i < COUNT_OF(arrays); i++)
        if (arrays[i] && wants_output(node, i))
            set_output(node, i, build_cast(layer, arrays[i], node_input(node, INPUT)->type));
}

static void import_with_weights(const struct onnx_node *node, struct var *weights, struct var *recurrence)
{
    struct recurrence r = read_attributes(node);
    require_rank(node->layer, recurrence, 3, 3);
    int64_t hidden = int_attribute(node, "hidden_size", recurrence->shape.at[2], 1);
    if (hidden != recurrence->shape.at[2])
        refuse_node(node, "'hidden_size' is %" PRId64 " where the recurrent weights are %s", hidden,
                    array_text(node->cx, recurrence));
    node_input(node, INPUT);
    r.input = relaid(node, real_input(node, INPUT));
    r.input_weights = build_cast(node->layer, weights, working_type(weights->type));
    r.state_weights = build_cast(node->layer, recurrence, working_type(recurrence->type));
    read_biases(node, &r);
    r.lengths = optional_input(node, LENGTHS);
    r.first_state = relaid(node, real_input(node, FIRST_STATE));
    if (r.kind == CELL_LSTM) {
        r.first_cell = relaid(node, real_input(node, FIRST_CELL));
        r.peepholes = real_input(node, PEEPHOLES);
    }
    set_results(node, build_recurrence(node->layer, &r, wants_output(node, 0)));
}

static void import_recurrent(const struct onnx_node *node)
{
    import_with_weights(node, node_input(node, WEIGHTS), node_input(node, RECURRENCE));
}

/* They are stored transposed, with a scale and a zero point for each direction or for each of its rows. */
static struct var *real_weights(const struct onnx_node *node, size_t index, size_t coding)
{
    struct context *cx = node->cx;
    struct var *steps = node_input(node, index);
    require_types(node->layer, steps, ON_INTEGER);
    require_rank(node->layer, steps, 3, 3);
    struct shape shape = SHAPE(cx, steps->shape.at[0], steps->shape.at[2], steps->shape.at[1]);
    struct grid p = grid_over(node->layer, shape);
    struct expr *scale_and_zero[2];
    for (size_t i = 0; i < 2; i++) {
        struct var *array = node_input(node, coding + i);
        int rank = array->shape.count > 1 ? 2 : 1;
        require_shape(node->layer, i ? "zero point" : "scale", array, shape_slice(shape, 0, rank));
        scale_and_zero[i] =
            make_convert(cx, TYPE_F32, make_read(cx, array, (struct exprs){p.at, rank}, NULL));
    }
    struct expr *step = make_convert(cx, TYPE_F32, ELEMENT(cx, steps, p.at[0], p.at[2], p.at[1]));
    return add_map(
        node->layer, p.axes,
        make_binary(cx, OP_MUL, make_binary(cx, OP_SUB, step, scale_and_zero[1]), scale_and_zero[0]));
}

static void import_quantised_lstm(const struct onnx_node *node)
{
    struct var *weights = real_weights(node, WEIGHTS, CODINGS);
    import_with_weights(node, weights, real_weights(node, RECURRENCE, CODINGS + 2));
}

const struct onnx_operator onnx_recurrent_operators[] = {
    {"GRU", import_recurrent, CELL_GRU},
    {"LSTM", import_recurrent, CELL_LSTM},
    {"RNN", import_recurrent, CELL_PLAIN},
    {"com.microsoft.DynamicQuantizeLSTM", import_quantised_lstm, CELL_LSTM},
    {NULL},
};
