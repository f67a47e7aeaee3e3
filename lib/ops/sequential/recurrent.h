/* Recurrent layers, each one loop with a segment for every direction and sequence. The products with the
 * input wait for no step, so they are one matrix product before it. All arrays of numbers have one type, f32
 * or f64.
 *
 * Shapes are given in D directions, T steps, B sequences, H cells, G gates, and O outputs, which is H unless
 * there is a projection. */
#ifndef LIB_OPS_SEQUENTIAL_RECURRENT_H
#define LIB_OPS_SEQUENTIAL_RECURRENT_H

#include "lib/ops/activation.h"
#include "lib/ops/layer.h"

enum cell_kind { CELL_PLAIN, CELL_GRU, CELL_LSTM };
enum direction { DIRECTION_FORWARD, DIRECTION_REVERSE, DIRECTION_BOTH };

/* `scale * f(gain * x) + offset` */
struct cell_function {
    bool is_tanh; /* or else `f` is the activation */
    struct activation activation;
    double gain;
    double scale;
    double offset;
};

struct cell_function tanh_function(void);
struct cell_function activation_function(struct activation activation);

/* A plain cell has only the first, and a GRU the first two. */
enum { FUNCTION_GATE, FUNCTION_CANDIDATE, FUNCTION_OUTPUT, FUNCTION_COUNT };

/* Where an LSTM's gates lie among the G. One of the first two may be COUPLED: 1 less the other. A GRU's are
 * update, reset and candidate. */
struct lstm_gates {
    int input;
    int forget;
    int candidate;
    int output;
};

enum { COUPLED = -1 };

/* Each array after the first three may be NULL, and a limit of 0 is none. */
struct recurrence {
    enum cell_kind kind;
    enum direction direction;
    int gate_count;
    struct lstm_gates gates;
    struct cell_function functions[2][FUNCTION_COUNT]; /* for each direction */
    bool resets_product;                               /* a GRU does so in place of its state */
    double gate_limit;                                 /* before the gate's function */
    double cell_limit;
    double projection_limit;

    struct var *input;         /* [T, B, I] */
    struct var *input_weights; /* [D, G * H, I] */
    struct var *state_weights; /* [D, G * H, O] */
    struct var *input_bias;    /* [D, G * H] */
    struct var *state_bias;    /* [D, G * H] */
    struct var *lengths;       /* [B], integers */
    struct var *first_state;   /* [D, B, O] */
    struct var *first_cell;    /* [D, B, H] */
    struct var *peepholes;     /* [D, (G - 1) * H], for which the candidate must be the last gate */
    struct var *norm_scales;   /* [D, G * H]. Each gate is then normalised, and has `input_bias` added last */
    struct var *projection;    /* [D, O, H] */
    struct var *projection_bias; /* [D, O] */
};

struct recurrent_results {
    struct var *states;     /* [T, D, B, O], with zeros after a sequence's end */
    struct var *last_state; /* [D, B, O]; zeros for a sequence of no steps */
    struct var *last_cell;  /* [D, B, H], of an LSTM */
};

/* Without `wants_states`, those are NULL. */
struct recurrent_results build_recurrence(const struct layer *layer, const struct recurrence *r,
                                          bool wants_states);

#endif
