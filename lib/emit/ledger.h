/* What each layer of a compiled program costs in arithmetic and in memory. */
#ifndef LIB_EMIT_LEDGER_H
#define LIB_EMIT_LEDGER_H

#include "passes/analysis/layers.h"
#include "passes/passes.h"

enum figure {
    FIGURE_MACS,
    FIGURE_RECOMPUTED_MACS,
    FIGURE_LAUNCHES,
    FIGURE_WEIGHT_BYTES, /* constants that a sum reads */
    FIGURE_BIAS_BYTES,   /* constants that are added after it */
    FIGURE_SCALE_BYTES,  /* all other constants */
    FIGURE_ACTIVATION_BYTES,
    FIGURE_SCRATCH_BYTES, /* the most that one of its launches writes beside its result */
    FIGURE_COUNT
};

struct account {
    const struct layer_record *layer; /* NULL in the total */
    int64_t figures[FIGURE_COUNT];
};

struct ledger {
    struct account *accounts;
    int count;
    struct account total;
};

struct ledger draw_up_ledger(const struct compilation *compilation);
const char *figure_name(enum figure figure);

#endif
