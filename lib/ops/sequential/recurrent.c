#include "lib/ops/sequential/recurrent.h"

#include "lib/ops/pointwise.h"
#include "lib/ops/sequential/steps.h"

/* One step being written. */
struct cell {
    struct context *cx;
    const struct recurrence *r;
    const struct layer *inside;
    int64_t cells;
    struct expr *direction;
    struct expr *sequence;
    struct expr *time;
    struct expr *runs;  /* whether the sequence has this step */
    struct var *driven; /* the products with the input, [D, T, B, G * H] */
    struct var *state;
};

struct cell_function tanh_function(void)
{
    return (struct cell_function){true, .gain = 1, .scale = 1};
}

struct cell_function activation_function(struct activation activation)
{
    return (struct cell_function){false, activation, .gain = 1, .scale = 1};
}

static struct expr *applied(struct context *cx, struct cell_function f, struct expr *x)
{
    x = with_number(cx, OP_MUL, x, f.gain);
    x = with_number(cx, OP_MUL, f.is_tanh ? make_unary(cx, OP_TANH, x) : activated(cx, x, f.activation),
                    f.scale);
    return f.offset != 0 ? with_number(cx, OP_ADD, x, f.offset) : x;
}

static struct expr *within(struct context *cx, struct expr *x, double limit)
{
    return limit > 0 ? activated(cx, x, (struct activation){ACTIVATION_CLAMP, -limit, limit}) : x;
}

/* Equal functions give one expression, and so no choice. */
static struct expr *cell_function_of(const struct cell *c, int function, struct expr *x)
{
    struct context *cx = c->cx;
    x = function == FUNCTION_OUTPUT ? x : within(cx, x, c->r->gate_limit);
    struct expr *first = applied(cx, c->r->functions[0][function], x);
    if (c->r->direction != DIRECTION_BOTH)
        return first;
    return make_select(cx, make_binary_int(cx, OP_EQ, c->direction, 0), first,
                       applied(cx, c->r->functions[1][function], x));
}

static struct expr *plus_element(struct context *cx, struct expr *x, struct var *array,
                                 struct expr *direction, struct expr *at)
{
    return array ? make_binary(cx, OP_ADD, x, ELEMENT(cx, array, direction, at)) : x;
}

/* 1 - x */
static struct expr *complement(struct context *cx, struct expr *x)
{
    return make_binary(cx, OP_SUB, make_int(cx, x->type, 1), x);
}

static struct var *input_products(const struct layer *layer, const struct recurrence *r)
{
    struct context *cx = layer->cx;
    const int64_t *weights = r->input_weights->shape.at;
    struct grid p = GRID(layer, weights[0], r->input->shape.at[0], r->input->shape.at[1], weights[1]);
    struct grid k = GRID(layer, weights[2]);
    struct stmts body = {0};
    struct expr *sum = add_fold(cx, &body, OP_ADD, k.axes,
                                make_binary(cx, OP_MUL, ELEMENT(cx, r->input, p.at[1], p.at[2], k.at[0]),
                                            ELEMENT(cx, r->input_weights, p.at[0], p.at[3], k.at[0])));
    return add_nest(layer, p.axes, body,
                    plus_element(cx, sum, r->norm_scales ? NULL : r->input_bias, p.at[0], p.at[3]));
}

static struct expr *driven_at(const struct cell *c, struct expr *row)
{
    return ELEMENT(c->cx, c->driven, c->direction, c->time, c->sequence, row);
}

/* `count` rows of `weights`, from `first` on, times `vector`, plus the same rows of `bias`. */
static struct var *times_vector(const struct cell *c, struct var *weights, struct var *bias,
                                struct var *vector, int64_t first, int64_t count)
{
    struct context *cx = c->cx;
    struct grid p = GRID(c->inside, count);
    struct grid k = grid_over(c->inside, vector->shape);
    struct expr *row = make_binary_int(cx, OP_ADD, p.at[0], first);
    struct stmts body = {0};
    struct expr *sum = add_fold(cx, &body, OP_ADD, k.axes,
                                make_binary(cx, OP_MUL, ELEMENT(cx, vector, k.at[0]),
                                            ELEMENT(cx, weights, c->direction, row, k.at[0])));
    return add_nest(c->inside, p.axes, body, plus_element(cx, sum, bias, c->direction, row));
}

static struct var *state_products(const struct cell *c, struct var *vector, int first_gate, int gates)
{
    return times_vector(c, c->r->state_weights, c->r->state_bias, vector, first_gate * c->cells,
                        gates * c->cells);
}

static struct expr *row_of(const struct cell *c, int gate, struct expr *at)
{
    return make_binary_int(c->cx, OP_ADD, at, gate * c->cells);
}

static struct expr *gate_sum(const struct cell *c, struct var *products, int gate, struct expr *at)
{
    struct expr *row = row_of(c, gate, at);
    return make_binary(c->cx, OP_ADD, driven_at(c, row), ELEMENT(c->cx, products, row));
}

/* After a sequence's end, a carried array stays as it is. */
static struct var *next_value(const struct cell *c, struct var *carried, struct grid p, struct expr *value)
{
    return add_map(c->inside, p.axes, make_select(c->cx, c->runs, value, ELEMENT(c->cx, carried, p.at[0])));
}

static struct var *plain_step(const struct cell *c)
{
    struct var *products = state_products(c, c->state, 0, 1);
    struct grid p = GRID(c->inside, c->cells);
    return next_value(c, c->state, p, cell_function_of(c, FUNCTION_GATE, gate_sum(c, products, 0, p.at[0])));
}

enum { GRU_UPDATE, GRU_RESET, GRU_CANDIDATE };

static struct expr *gru_gate(const struct cell *c, struct var *products, int gate, struct expr *at)
{
    return cell_function_of(c, FUNCTION_GATE, gate_sum(c, products, gate, at));
}

/* What the state adds to the candidate's sum. */
static struct expr *reset_product(const struct cell *c, struct var *products, struct expr *at)
{
    struct context *cx = c->cx;
    if (c->r->resets_product)
        return make_binary(cx, OP_MUL, gru_gate(c, products, GRU_RESET, at),
                           ELEMENT(cx, products, row_of(c, GRU_CANDIDATE, at)));
    struct grid p = GRID(c->inside, c->cells);
    struct var *reset = add_map(
        c->inside, p.axes,
        make_binary(cx, OP_MUL, gru_gate(c, products, GRU_RESET, p.at[0]), ELEMENT(cx, c->state, p.at[0])));
    return ELEMENT(cx, state_products(c, reset, GRU_CANDIDATE, 1), at);
}

static struct var *gru_step(const struct cell *c)
{
    struct context *cx = c->cx;
    struct var *products = state_products(c, c->state, 0, GRU_CANDIDATE + c->r->resets_product);
    struct grid p = GRID(c->inside, c->cells);
    struct expr *at = p.at[0];
    struct expr *sum =
        make_binary(cx, OP_ADD, driven_at(c, row_of(c, GRU_CANDIDATE, at)), reset_product(c, products, at));
    struct expr *update = gru_gate(c, products, GRU_UPDATE, at);
    struct expr *fresh =
        make_binary(cx, OP_MUL, complement(cx, update), cell_function_of(c, FUNCTION_CANDIDATE, sum));
    return next_value(
        c, c->state, p,
        make_binary(cx, OP_ADD, fresh, make_binary(cx, OP_MUL, update, ELEMENT(cx, c->state, at))));
}

/* `sums` at `at`, less their mean, over their deviation. */
static struct expr *standardised(const struct cell *c, struct var *sums, struct expr *at)
{
    const double epsilon = 1e-8;
    struct context *cx = c->cx;
    struct stmts *body = &c->inside->program->body;
    struct grid i = GRID(c->inside, c->cells);
    struct grid j = GRID(c->inside, c->cells);
    struct expr *mean =
        make_binary_int(cx, OP_DIV, add_fold(cx, body, OP_ADD, i.axes, ELEMENT(cx, sums, i.at[0])), c->cells);
    struct expr *gap = make_binary(cx, OP_SUB, ELEMENT(cx, sums, j.at[0]), mean);
    struct expr *variance = make_binary_int(
        cx, OP_DIV, add_fold(cx, body, OP_ADD, j.axes, make_binary(cx, OP_MUL, gap, gap)), c->cells);
    return make_binary(cx, OP_DIV, make_binary(cx, OP_SUB, ELEMENT(cx, sums, at), mean),
                       make_unary(cx, OP_SQRT, with_number(cx, OP_ADD, variance, epsilon)));
}

/* `seen` is the cell that a peephole shows, and NULL for the candidate. */
static struct expr *lstm_gate(const struct cell *c, struct var *products, int gate, struct var *seen,
                              struct expr *at)
{
    struct context *cx = c->cx;
    const struct recurrence *r = c->r;
    struct grid all = GRID(c->inside, c->cells);
    struct expr *own = r->norm_scales ? all.at[0] : at;
    struct expr *sum = gate_sum(c, products, gate, own);
    if (seen && r->peepholes)
        sum =
            make_binary(cx, OP_ADD, sum,
                        make_binary(cx, OP_MUL, ELEMENT(cx, r->peepholes, c->direction, row_of(c, gate, own)),
                                    ELEMENT(cx, seen, own)));
    if (r->norm_scales) {
        struct expr *row = row_of(c, gate, at);
        sum = make_binary(cx, OP_MUL, standardised(c, add_map(c->inside, all.axes, sum), at),
                          ELEMENT(cx, r->norm_scales, c->direction, row));
        sum = plus_element(cx, sum, r->input_bias, c->direction, row);
    }
    return cell_function_of(c, seen ? FUNCTION_GATE : FUNCTION_CANDIDATE, sum);
}

static struct var *next_memory(const struct cell *c, struct var *products, struct var *memory)
{
    struct context *cx = c->cx;
    struct lstm_gates gates = c->r->gates;
    struct grid p = GRID(c->inside, c->cells);
    struct expr *input = gates.input == COUPLED ? NULL : lstm_gate(c, products, gates.input, memory, p.at[0]);
    struct expr *forget = gates.forget == COUPLED && input
                              ? complement(cx, input)
                              : lstm_gate(c, products, gates.forget, memory, p.at[0]);
    struct expr *kept = make_binary(cx, OP_MUL, forget, ELEMENT(cx, memory, p.at[0]));
    struct expr *fresh = make_binary(cx, OP_MUL, input ? input : complement(cx, forget),
                                     lstm_gate(c, products, gates.candidate, NULL, p.at[0]));
    return next_value(c, memory, p, within(cx, make_binary(cx, OP_ADD, kept, fresh), c->r->cell_limit));
}

/* Replaces `*memory`, the carried cell, with its next value. */
static struct var *lstm_step(const struct cell *c, struct var **memory)
{
    struct context *cx = c->cx;
    const struct recurrence *r = c->r;
    struct var *products = state_products(c, c->state, 0, r->gate_count);
    *memory = next_memory(c, products, *memory);
    struct grid p = GRID(c->inside, c->cells);
    struct expr *shown = make_binary(cx, OP_MUL, lstm_gate(c, products, r->gates.output, *memory, p.at[0]),
                                     cell_function_of(c, FUNCTION_OUTPUT, ELEMENT(cx, *memory, p.at[0])));
    if (!r->projection)
        return next_value(c, c->state, p, shown);
    struct grid o = grid_over(c->inside, c->state->shape);
    struct var *projected = times_vector(c, r->projection, r->projection_bias,
                                         add_map(c->inside, p.axes, shown), 0, c->state->shape.at[0]);
    return next_value(c, c->state, o, within(cx, ELEMENT(cx, projected, o.at[0]), r->projection_limit));
}

static struct expr *length_of(struct context *cx, const struct recurrence *r, struct expr *sequence)
{
    struct expr *steps = make_index(cx, r->input->shape.at[0]);
    if (!r->lengths)
        return steps;
    struct expr *length = narrowed_index(cx, ELEMENT(cx, r->lengths, sequence), r->input->shape.at[0]);
    return make_clamp(cx, length, make_index(cx, 0), steps);
}

/* The time of a step, or the step of a time. */
static struct expr *in_direction(struct context *cx, const struct recurrence *r, struct expr *direction,
                                 struct expr *length, struct expr *at)
{
    struct expr *backwards = make_binary(cx, OP_SUB, make_binary_int(cx, OP_SUB, length, 1), at);
    struct expr *is_reversed = r->direction == DIRECTION_BOTH
                                   ? make_binary_int(cx, OP_EQ, direction, 1)
                                   : make_bool(cx, r->direction == DIRECTION_REVERSE);
    return make_select(cx, is_reversed, make_binary_int(cx, OP_MAX, backwards, 0), at);
}

static struct var *in_time_order(const struct layer *layer, const struct recurrence *r, struct var *stack)
{
    struct context *cx = layer->cx;
    const int64_t *shape = stack->shape.at;
    struct grid p = GRID(layer, shape[2], shape[0], shape[1], shape[3]);
    struct expr *length = length_of(cx, r, p.at[2]);
    struct expr *state =
        ELEMENT(cx, stack, p.at[1], p.at[2], in_direction(cx, r, p.at[1], length, p.at[0]), p.at[3]);
    return add_map(
        layer, p.axes,
        make_select(cx, make_binary(cx, OP_LT, p.at[0], length), state, make_int(cx, stack->type, 0)));
}

static struct var *carry_from(struct open_loop loop, const struct recurrence *r, struct var *first,
                              int64_t extent)
{
    struct context *cx = loop.layer->cx;
    struct grid p = GRID(loop.inside, extent);
    struct expr *zero = make_int(cx, r->input->type, 0);
    struct expr *value = first ? ELEMENT(cx, first, loop.segment[0], loop.segment[1], p.at[0]) : zero;
    struct expr *has_steps = make_binary_int(cx, OP_GT, length_of(cx, r, loop.segment[1]), 0);
    return carry(loop, add_map(loop.inside, p.axes, make_select(cx, has_steps, value, zero)));
}

static void require_operand(const struct layer *layer, const struct recurrence *r, const char *role,
                            const struct var *array, struct shape shape)
{
    if (!array)
        return;
    require_shape(layer, role, array, shape);
    require_same_type(layer, r->input, array);
}

static void require_operands(const struct layer *layer, const struct recurrence *r)
{
    struct context *cx = layer->cx;
    require_types(layer, r->input, ON_FLOAT);
    require_rank(layer, r->input, 3, 3);
    require_rank(layer, r->state_weights, 3, 3);
    int64_t directions = r->direction == DIRECTION_BOTH ? 2 : 1;
    int64_t batch = r->input->shape.at[1];
    int64_t cells = ceil_div(r->state_weights->shape.at[1], r->gate_count);
    int64_t rows = r->gate_count * cells;
    int64_t outputs = r->projection ? r->state_weights->shape.at[2] : cells;
    require_operand(layer, r, "recurrent weights", r->state_weights, SHAPE(cx, directions, rows, outputs));
    require_operand(layer, r, "input weights", r->input_weights,
                    SHAPE(cx, directions, rows, r->input->shape.at[2]));
    require_operand(layer, r, "bias", r->input_bias, SHAPE(cx, directions, rows));
    require_operand(layer, r, "recurrent bias", r->state_bias, SHAPE(cx, directions, rows));
    require_operand(layer, r, "first state", r->first_state, SHAPE(cx, directions, batch, outputs));
    require_operand(layer, r, "first cell state", r->first_cell, SHAPE(cx, directions, batch, cells));
    require_operand(layer, r, "peepholes", r->peepholes, SHAPE(cx, directions, rows - cells));
    require_operand(layer, r, "normalisation's scales", r->norm_scales, SHAPE(cx, directions, rows));
    require_operand(layer, r, "projection", r->projection, SHAPE(cx, directions, outputs, cells));
    require_operand(layer, r, "projection's bias", r->projection_bias, SHAPE(cx, directions, outputs));
    if (!r->lengths)
        return;
    require_types(layer, r->lengths, ON_INTEGER);
    require_shape(layer, "sequence lengths", r->lengths, SHAPE(cx, batch));
}

struct recurrent_results build_recurrence(const struct layer *layer, const struct recurrence *r,
                                          bool wants_states)
{
    struct context *cx = layer->cx;
    require_operands(layer, r);
    const int64_t *weights = r->state_weights->shape.at;
    struct var *driven = input_products(layer, r);
    struct open_loop loop =
        begin_loop(layer, SHAPE(cx, weights[0], r->input->shape.at[1]), r->input->shape.at[0]);
    struct expr *length = length_of(cx, r, loop.segment[1]);
    struct cell c = {cx,
                     r,
                     loop.inside,
                     weights[1] / r->gate_count,
                     loop.segment[0],
                     loop.segment[1],
                     in_direction(cx, r, loop.segment[0], length, loop.step),
                     make_binary(cx, OP_LT, loop.step, length),
                     driven,
                     carry_from(loop, r, r->first_state, weights[2])};
    struct var *memory = r->kind == CELL_LSTM ? carry_from(loop, r, r->first_cell, c.cells) : NULL;
    struct var *state = memory ? lstm_step(&c, &memory) : r->kind == CELL_GRU ? gru_step(&c) : plain_step(&c);
    struct vars given = one_var(cx, state);
    if (memory)
        PUSH(cx, given, memory);
    if (wants_states)
        PUSH(cx, given, state);
    struct vars results = end_loop(loop, given);
    return (struct recurrent_results){wants_states ? in_time_order(layer, r, results.at[results.count - 1])
                                                   : NULL,
                                      results.at[0], memory ? results.at[1] : NULL};
}
