#include "lib/ops/sequential/integer_lstm.h"

#include "lib/ops/sequential/fixed_functions.h"
#include "lib/ops/sequential/steps.h"
#include "lib/ops/view.h"

#include <math.h>

enum { GATE_INPUT, GATE_FORGET, GATE_CANDIDATE, GATE_OUTPUT };
enum { GATE_WHOLE_BITS = 3 };

/* The scale of each row of the products, in steps of a gate's sum. TFLite works it out in f32. */
static struct fixed_points row_scales(struct context *cx, const struct integer_weights *weights,
                                      float operand_scale)
{
    struct fixed_points scales = {0};
    int64_t rows = weights->array->shape.at[0];
    for (int64_t row = 0; row < rows; row++) {
        float product = weights->scales[row / (rows / LSTM_GATES)] * operand_scale;
        PUSH(cx, scales, fixed_point_of(cx, ldexpf(product, FRACTION_BITS - GATE_WHOLE_BITS)));
    }
    return scales;
}

/* Adds to `body` the sum for one row. `at` are the operand's leading indices. */
static struct expr *row_sum(const struct layer *layer, struct stmts *body, struct coded operand,
                            struct exprs at, struct var *weights, struct expr *row)
{
    struct context *cx = layer->cx;
    struct grid k = GRID(layer, weights->shape.at[1]);
    struct exprs indices = {0};
    exprs_append(cx, &indices, at);
    PUSH(cx, indices, k.at[0]);
    struct expr *steps =
        make_binary_int(cx, OP_SUB, make_convert(cx, TYPE_I32, make_read(cx, operand.array, indices, NULL)),
                        operand.coding.zero);
    struct expr *weight = make_convert(cx, TYPE_I32, ELEMENT(cx, weights, row, k.at[0]));
    return add_fold(cx, body, OP_ADD, k.axes, make_binary(cx, OP_MUL, steps, weight));
}

static struct var *add_halfwords(const struct layer *layer, struct grid p, struct stmts body,
                                 struct expr *value)
{
    return add_nest(layer, p.axes, body, make_convert(layer->cx, TYPE_I16, saturated(layer->cx, value)));
}

static struct var *input_sums(const struct layer *layer, const struct integer_lstm *lstm)
{
    struct context *cx = layer->cx;
    const int64_t *shape = lstm->input.array->shape.at;
    struct grid p = GRID(layer, shape[0], shape[1], lstm->bias->shape.at[0]);
    struct stmts body = {0};
    struct expr *sum =
        row_sum(layer, &body, lstm->input, (struct exprs){p.at, 2}, lstm->input_weights.array, p.at[2]);
    sum = make_binary(cx, OP_ADD, sum, ELEMENT(cx, lstm->bias, p.at[2]));
    return add_halfwords(
        layer, p, body,
        multiply_fixed_channels(cx, sum, row_scales(cx, &lstm->input_weights, lstm->input.coding.scale),
                                p.at[2]));
}

static struct var *gate_sums(struct open_loop loop, const struct integer_lstm *lstm, struct var *driven,
                             struct var *state)
{
    struct context *cx = loop.layer->cx;
    struct coding coding = lstm->first_state.coding;
    struct grid p = grid_over(loop.inside, lstm->bias->shape);
    struct stmts body = {0};
    struct expr *sum = row_sum(loop.inside, &body, (struct coded){state, coding}, (struct exprs){0},
                               lstm->state_weights.array, p.at[0]);
    sum = multiply_fixed_channels(cx, sum, row_scales(cx, &lstm->state_weights, coding.scale), p.at[0]);
    struct expr *own = make_convert(cx, TYPE_I32, ELEMENT(cx, driven, loop.step, loop.segment[0], p.at[0]));
    return add_halfwords(loop.inside, p, body, make_binary(cx, OP_ADD, sum, own));
}

static struct expr *gate_at(struct context *cx, struct var *sums, int gate, struct expr *at)
{
    struct expr *row = make_binary_int(cx, OP_ADD, at, gate * (sums->shape.at[0] / LSTM_GATES));
    struct expr *sum = make_convert(cx, TYPE_I32, ELEMENT(cx, sums, row));
    return (gate == GATE_CANDIDATE ? fixed_tanh : fixed_logistic)(cx, sum, GATE_WHOLE_BITS);
}

static struct var *next_cell(const struct layer *inside, const struct integer_lstm *lstm, struct var *sums,
                             struct var *cell)
{
    struct context *cx = inside->cx;
    struct grid p = grid_over(inside, cell->shape);
    struct expr *kept = make_binary(cx, OP_MUL, gate_at(cx, sums, GATE_FORGET, p.at[0]),
                                    make_convert(cx, TYPE_I32, ELEMENT(cx, cell, p.at[0])));
    struct expr *fresh = make_binary(cx, OP_MUL, gate_at(cx, sums, GATE_INPUT, p.at[0]),
                                     gate_at(cx, sums, GATE_CANDIDATE, p.at[0]));
    struct expr *next = make_binary(cx, OP_ADD, shifted_down(cx, kept, FRACTION_BITS),
                                    shifted_down(cx, fresh, 2 * FRACTION_BITS + lstm->cell_exponent));
    int64_t limit =
        lstm->cell_limit > 0 ? (int64_t)fminf(ldexpf(lstm->cell_limit, -lstm->cell_exponent), INT16_MAX) : 0;
    return add_halfwords(inside, p, (struct stmts){0},
                         limit ? make_clamp(cx, next, make_index(cx, -limit), make_index(cx, limit)) : next);
}

static struct var *next_state(const struct layer *inside, const struct integer_lstm *lstm, struct var *sums,
                              struct var *cell)
{
    struct context *cx = inside->cx;
    struct grid p = grid_over(inside, cell->shape);
    struct expr *shown = fixed_tanh(cx, make_convert(cx, TYPE_I32, ELEMENT(cx, cell, p.at[0])),
                                    FRACTION_BITS + lstm->cell_exponent);
    struct fixed_point scale = fixed_point_of(cx, ldexpf(1 / lstm->output.scale, -2 * FRACTION_BITS));
    struct expr *steps =
        multiply_fixed(cx, make_binary(cx, OP_MUL, gate_at(cx, sums, GATE_OUTPUT, p.at[0]), shown), scale);
    struct expr *state = make_clamp(cx, make_binary_int(cx, OP_ADD, steps, lstm->output.zero),
                                    make_index(cx, INT8_MIN), make_index(cx, INT8_MAX));
    return add_map(inside, p.axes, make_convert(cx, TYPE_I8, state));
}

static struct var *carry_row(struct open_loop loop, struct var *first, struct shape shape)
{
    struct grid p = GRID(loop.inside, shape.at[1]);
    struct var *rows = build_reshape(loop.layer, first, shape);
    return carry(loop, add_map(loop.inside, p.axes, ELEMENT(loop.layer->cx, rows, loop.segment[0], p.at[0])));
}

static void require_operands(const struct layer *layer, const struct integer_lstm *lstm)
{
    struct context *cx = layer->cx;
    struct var *const bytes[] = {lstm->input.array, lstm->first_state.array, lstm->input_weights.array,
                                 lstm->state_weights.array};
    for (int i = 0; i < COUNT_OF(bytes); i++)
        if (bytes[i]->type != TYPE_I8)
            refuse_layer(layer, "'%s' is %s, expected i8", bytes[i]->name, scalar_name(bytes[i]->type));
    if (lstm->bias->type != TYPE_I32)
        refuse_layer(layer, "its biases are %s, expected i32", scalar_name(lstm->bias->type));
    require_rank(layer, lstm->state_weights.array, 2, 2);
    int64_t cells = lstm->state_weights.array->shape.at[1];
    require_shape(layer, "recurrent weights", lstm->state_weights.array,
                  SHAPE(cx, LSTM_GATES * cells, cells));
    require_shape(layer, "input weights", lstm->input_weights.array,
                  SHAPE(cx, LSTM_GATES * cells, lstm->input.array->shape.at[2]));
    require_shape(layer, "bias", lstm->bias, SHAPE(cx, LSTM_GATES * cells));
    int whole_bits = FRACTION_BITS + lstm->cell_exponent;
    if (whole_bits < 0 || whole_bits > MOST_WHOLE_BITS)
        refuse_layer(layer, "its cell has the scale 2^%d, expected 2^%d to 2^%d", lstm->cell_exponent,
                     -FRACTION_BITS, MOST_WHOLE_BITS - FRACTION_BITS);
}

struct var *build_integer_lstm(const struct layer *layer, const struct integer_lstm *lstm)
{
    struct context *cx = layer->cx;
    require_operands(layer, lstm);
    const int64_t *input = lstm->input.array->shape.at;
    struct shape rows = SHAPE(cx, input[1], lstm->state_weights.array->shape.at[1]);
    struct var *driven = input_sums(layer, lstm);
    struct open_loop loop = begin_loop(layer, shape_slice(rows, 0, 1), input[0]);
    struct var *sums = gate_sums(loop, lstm, driven, carry_row(loop, lstm->first_state.array, rows));
    struct var *cell = next_cell(loop.inside, lstm, sums, carry_row(loop, lstm->first_cell, rows));
    struct var *state = next_state(loop.inside, lstm, sums, cell);
    struct vars results = end_loop(loop, (struct vars){(struct var *[]){state, cell, state}, 3});
    return build_transpose(layer, results.at[2], SHAPE(cx, 1, 0, 2));
}
