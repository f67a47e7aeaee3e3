/* TFLite's LSTM in integers, bit for bit: i8 inputs, weights and states, and i16 gates and cells. */
#ifndef LIB_OPS_SEQUENTIAL_INTEGER_LSTM_H
#define LIB_OPS_SEQUENTIAL_INTEGER_LSTM_H

#include "lib/ops/integer.h"

enum { LSTM_GATES = 4 }; /* input, forget, candidate and output */

struct integer_weights {
    struct var *array; /* the rows of each gate in turn */
    float scales[LSTM_GATES];
};

/* For T steps, B sequences and H cells. */
struct integer_lstm {
    struct coded input;       /* [T, B, I] */
    struct coded first_state; /* B * H elements */
    struct var *first_cell;   /* likewise */
    struct integer_weights input_weights;
    struct integer_weights state_weights;
    struct var *bias;  /* i32, added to the products with the input */
    int cell_exponent; /* of the cell's scale */
    float cell_limit;  /* 0 for none */
    struct coding output;
};

/* The states, [T, B, H]. */
struct var *build_integer_lstm(const struct layer *layer, const struct integer_lstm *lstm);

#endif
