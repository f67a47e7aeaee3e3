/* The LSTMs and RNNs. Beside a float input, weights of 8 bits are decoded. A state that the model keeps in a
 * variable starts every run at 0. */
#include "lib/import/tflite/tflite.h"

#include "lib/ops/sequential/integer_lstm.h"
#include "lib/ops/sequential/recurrent.h"
#include "lib/ops/view.h"

#include <math.h>

enum form { FORM_ONE_STEP, FORM_SEQUENCE, FORM_BIDIRECTIONAL };
enum { FUSED_TANH = 4 };
enum {
    LSTM_ACTIVATION,
    LSTM_CELL_CLIP,
    LSTM_PROJECTION_CLIP,
    LSTM_FOURTH_OPTION,
    LSTM_FIFTH_OPTION,
    LSTM_DIAGONAL
};

/* Where the operands of one direction of an LSTM start, counted from its first. */
enum {
    INPUT_WEIGHTS = 0,
    STATE_WEIGHTS = 4,
    PEEPHOLES = 8,
    BIASES = 11,
    PROJECTION = 15,
    PROJECTION_BIAS,
    LSTM_OPERANDS
};

/* Where there is one direction. */
enum { STATES = 1 + LSTM_OPERANDS, NORM_SCALES = STATES + 2 };

/* The file has the gates as input, forget, candidate and output. Here the candidate comes last. */
static const int gate_order[] = {0, 1, 3, 2};

static _Noreturn void refuse_feature(const struct tflite_node *node, const char *feature)
{
    fail_layer(node->layer, FAULT_UNSUPPORTED, "it has %s, which is not supported", feature);
}

/* With a leading dimension for the direction. NULL if it is left out. */
static struct var *optional_reals(const struct tflite_node *node, int index)
{
    if (!optional_operand(node, index))
        return NULL;
    struct tflite_tensor tensor = signed_weights(node, index);
    return build_unsqueeze(node->layer, real_values(node, &tensor), SHAPE(node->cx, 0));
}

static struct var *required_reals(const struct tflite_node *node, int index)
{
    operand(node, index);
    return optional_reals(node, index);
}

/* Joins the operands from `first` on. Those of the input gate are absent where it is coupled. */
static struct var *of_all_gates(const struct tflite_node *node, const struct recurrence *r, int first)
{
    struct vars parts = {0};
    for (int gate = r->gates.input == COUPLED; gate < COUNT_OF(gate_order); gate++)
        PUSH(node->cx, parts, required_reals(node, first + gate_order[gate]));
    return build_concat(node->layer, parts, 1);
}

static struct var *peepholes_from(const struct tflite_node *node, const struct recurrence *r, int first)
{
    enum { GATES_WITH_PEEPHOLES = 3 };
    struct vars parts = {0};
    for (int gate = r->gates.input == COUPLED; gate < GATES_WITH_PEEPHOLES; gate++)
        PUSH(node->cx, parts, required_reals(node, first + gate));
    return build_concat(node->layer, parts, 1);
}

static struct cell_function fused_function(const struct tflite_node *node, int field)
{
    int fused = byte_option(node, field);
    return fused == FUSED_TANH ? tanh_function() : activation_function(fused_clamp(node, fused));
}

/* A sequence goes from the node's layout to [T, B, I] as it goes back. */
static struct var *relaid(const struct tflite_node *node, struct var *sequence, bool is_time_major)
{
    require_rank(node->layer, sequence, 3, 3);
    return is_time_major ? sequence : build_transpose(node->layer, sequence, SHAPE(node->cx, 1, 0, 2));
}

static struct var *input_sequence(const struct tflite_node *node, bool is_time_major)
{
    struct var *input = operand_array(node, 0);
    if (!is_float(input->type))
        refuse_feature(node, "an input of integers");
    if (node->variant == FORM_ONE_STEP)
        return build_unsqueeze(node->layer, input, SHAPE(node->cx, 0));
    return relaid(node, input, is_time_major);
}

static struct var *output_sequence(const struct tflite_node *node, const struct recurrence *r,
                                   bool is_time_major)
{
    bool is_one_step = node->variant == FORM_ONE_STEP;
    struct recurrent_results results = build_recurrence(node->layer, r, !is_one_step);
    if (is_one_step)
        return build_squeeze(node->layer, results.last_state, SHAPE(node->cx, 0));
    return relaid(node, build_squeeze(node->layer, results.states, SHAPE(node->cx, 1)), is_time_major);
}

/* Converters give a state any shape that has its elements. */
static struct var *first_state(const struct tflite_node *node, const struct recurrence *r, int index)
{
    require_rank(node->layer, r->input, 3, 3);
    return build_reshape(node->layer, operand_array(node, index),
                         SHAPE(node->cx, 1, r->input->shape.at[1], -1));
}

/* One direction, whose weights start at operand `first`, and its two states at `states`. */
static struct recurrence read_lstm(const struct tflite_node *node, int first, int states, bool is_time_major)
{
    int coupled = !optional_operand(node, first + INPUT_WEIGHTS);
    struct cell_function function = fused_function(node, LSTM_ACTIVATION);
    struct recurrence r = {
        CELL_LSTM,
        .gate_count = COUNT_OF(gate_order) - coupled,
        {.input = coupled ? COUPLED : 0,
         .forget = 1 - coupled,
         .output = 2 - coupled,
         .candidate = 3 - coupled},
        {{activation_function((struct activation){ACTIVATION_SIGMOID}), function, function}},
        .cell_limit = flat_float(node->options, LSTM_CELL_CLIP),
        .projection_limit = flat_float(node->options, LSTM_PROJECTION_CLIP),
        .input = input_sequence(node, is_time_major)};
    r.input_weights = of_all_gates(node, &r, first + INPUT_WEIGHTS);
    r.state_weights = of_all_gates(node, &r, first + STATE_WEIGHTS);
    r.input_bias = of_all_gates(node, &r, first + BIASES);
    r.peepholes =
        optional_operand(node, first + PEEPHOLES + 1) ? peepholes_from(node, &r, first + PEEPHOLES) : NULL;
    r.projection = optional_reals(node, first + PROJECTION);
    r.projection_bias = optional_reals(node, first + PROJECTION_BIAS);
    r.first_state = first_state(node, &r, states);
    r.first_cell = first_state(node, &r, states + 1);
    return r;
}

/* That of the last of the tensors which only hold a coding for the node's inner values. */
static struct coding inner_coding(const struct tflite_node *node, int index)
{
    enum { NODE_INTERMEDIATES = 8 };
    struct shape tensors = flat_integers(node->table, NODE_INTERMEDIATES, TYPE_I32);
    if (tensors.count != index + 1)
        refuse_feature(node, "an input of integers without five intermediate tensors");
    return coding_of(node, tensor_at(node->importer, tensors.at[index]));
}

static struct integer_weights integer_weights_from(const struct tflite_node *node, int first)
{
    struct integer_weights weights;
    struct vars parts = {0};
    for (int gate = 0; gate < LSTM_GATES; gate++) {
        weights.scales[gate] = coded_operand(node, first + gate).coding.scale;
        PUSH(node->cx, parts, operand_array(node, first + gate));
    }
    weights.array = build_concat(node->layer, parts, 0);
    return weights;
}

static int cell_exponent(const struct tflite_node *node, const struct tflite_tensor *cell)
{
    int exponent;
    if (cell->type != TYPE_I16 || !is_quantised(cell) || frexpf(cell->scales.at[0], &exponent) != 0.5F)
        refuse_layer(node->layer, "'%s' must be i16, with a power of two for its scale", cell->name);
    return exponent - 1;
}

static struct var *import_integer_lstm(const struct tflite_node *node, bool is_time_major)
{
    enum { HIDDEN_CODING = 4 };
    if (!optional_operand(node, 1 + INPUT_WEIGHTS) || optional_operand(node, 1 + PEEPHOLES + 1) ||
        optional_operand(node, 1 + PROJECTION) || optional_operand(node, NORM_SCALES + 1))
        refuse_feature(node, "integers with coupled gates, peepholes, a projection or normalisation");
    struct integer_lstm lstm = {coded_operand(node, 0), coded_operand(node, STATES),
                                operand_array(node, STATES + 1)};
    lstm.input.array = relaid(node, lstm.input.array, is_time_major);
    lstm.input_weights = integer_weights_from(node, 1 + INPUT_WEIGHTS);
    lstm.state_weights = integer_weights_from(node, 1 + STATE_WEIGHTS);
    struct vars biases = {0};
    for (int gate = 0; gate < LSTM_GATES; gate++)
        PUSH(node->cx, biases, operand_array(node, 1 + BIASES + gate));
    lstm.bias = build_concat(node->layer, biases, 0);
    lstm.cell_exponent = cell_exponent(node, operand(node, STATES + 1));
    lstm.cell_limit = flat_float(node->options, LSTM_CELL_CLIP);
    lstm.output = inner_coding(node, HIDDEN_CODING);
    return relaid(node, build_integer_lstm(node->layer, &lstm), is_time_major);
}

static struct var *import_lstm(const struct tflite_node *node)
{
    if (node->variant == FORM_ONE_STEP && byte_option(node, LSTM_FOURTH_OPTION))
        refuse_feature(node, "the basic kernel");
    if (byte_option(node, LSTM_DIAGONAL))
        refuse_feature(node, "diagonal recurrent weights");
    bool is_time_major = byte_option(node, LSTM_FOURTH_OPTION);
    if (node->variant == FORM_SEQUENCE && on_integers(node))
        return import_integer_lstm(node, is_time_major);
    struct recurrence r = read_lstm(node, 1, STATES, is_time_major);
    r.norm_scales = optional_operand(node, NORM_SCALES + 1) ? of_all_gates(node, &r, NORM_SCALES) : NULL;
    return output_sequence(node, &r, is_time_major);
}

/* The directions may differ in size, so each is a loop of its own. */
static struct var *both_outputs(const struct tflite_node *node, struct recurrence *directions,
                                bool is_time_major, bool merges)
{
    directions[1].direction = DIRECTION_REVERSE;
    struct var *forward = output_sequence(node, &directions[0], is_time_major);
    struct var *backward = output_sequence(node, &directions[1], is_time_major);
    if (merges)
        return build_concat(node->layer, ARRAYS(forward, backward), -1);
    set_result(node, 1, backward);
    return forward;
}

static struct var *import_bidirectional_lstm(const struct tflite_node *node)
{
    enum { ALL_STATES = 1 + 2 * LSTM_OPERANDS, SECOND_INPUT = ALL_STATES + 4 };
    if (optional_operand(node, SECOND_INPUT))
        refuse_feature(node, "an auxiliary input");
    bool is_time_major = flat_integer(node->options, LSTM_FIFTH_OPTION, TYPE_U8, true);
    struct recurrence directions[2];
    for (int d = 0; d < 2; d++)
        directions[d] = read_lstm(node, 1 + d * LSTM_OPERANDS, ALL_STATES + 2 * d, is_time_major);
    return both_outputs(node, directions, is_time_major, byte_option(node, LSTM_FOURTH_OPTION));
}

enum { RNN_OPERANDS = 4 };
enum { RNN_TIME_MAJOR, RNN_ACTIVATION, RNN_MERGES };

static struct recurrence read_rnn(const struct tflite_node *node, int first, bool is_time_major)
{
    struct recurrence r = {
        CELL_PLAIN, .gate_count = 1,
        .functions = {{fused_function(node, node->variant == FORM_ONE_STEP ? 0 : RNN_ACTIVATION)}},
        .input = input_sequence(node, is_time_major)};
    r.input_weights = required_reals(node, first);
    r.state_weights = required_reals(node, first + 1);
    r.input_bias = required_reals(node, first + 2);
    r.first_state = first_state(node, &r, first + 3);
    return r;
}

static struct var *import_rnn(const struct tflite_node *node)
{
    bool is_time_major = byte_option(node, RNN_TIME_MAJOR);
    struct recurrence directions[2] = {read_rnn(node, 1, is_time_major)};
    if (node->variant != FORM_BIDIRECTIONAL)
        return output_sequence(node, directions, is_time_major);
    if (optional_operand(node, 1 + 2 * RNN_OPERANDS))
        refuse_feature(node, "an auxiliary input");
    directions[1] = read_rnn(node, 1 + RNN_OPERANDS, is_time_major);
    return both_outputs(node, directions, is_time_major, byte_option(node, RNN_MERGES));
}

const struct tflite_operator tflite_recurrent_operators[] = {
    {"BIDIRECTIONAL_SEQUENCE_LSTM", import_bidirectional_lstm, FORM_BIDIRECTIONAL},
    {"BIDIRECTIONAL_SEQUENCE_RNN", import_rnn, FORM_BIDIRECTIONAL},
    {"LSTM", import_lstm, FORM_ONE_STEP},
    {"RNN", import_rnn, FORM_ONE_STEP},
    {"UNIDIRECTIONAL_SEQUENCE_LSTM", import_lstm, FORM_SEQUENCE},
    {"UNIDIRECTIONAL_SEQUENCE_RNN", import_rnn, FORM_SEQUENCE},
    {NULL},
};
