/* Many small programs as one function, because each OpenCL build has a high fixed cost. */
#ifndef TESTS_SUPPORT_BATCH_H
#define TESTS_SUPPORT_BATCH_H

#include "tests/support/harness.h"

#include "ir/text.h"

/* The text of one program. Its names must differ from those of the others in its batch. */
struct piece {
    struct text items; /* sizes, operators and defs */
    struct text params;
    struct text outputs;
    struct text lets;
    int output_count;
};

struct pieces {
    LIST_OF(struct piece *);
};

struct piece *new_piece(struct context *cx);
void piece_add_param(struct piece *piece, const char *declaration);
void piece_add_output(struct piece *piece, const char *name);
/* Appends `item` to a list that commas separate. */
void append_listed(struct text *list, const char *item);

const char *batch_source(struct context *cx, struct pieces pieces);
/* Holds PoCL against the reference, and shows each piece that fails as a `.seg` file of its own. */
void assert_batch_agrees(struct context *cx, struct pieces pieces, const char *options);

/* The batches of a random suite. The variables FUZZ_FIRST and FUZZ_BATCHES choose others than the usual. */
int first_batch(void);
int end_of_batches(int usual_count);
/* `options`, and then those in the variable FUZZ_OPTIONS. */
const char *fuzz_options(struct context *cx, const char *options);

#endif
