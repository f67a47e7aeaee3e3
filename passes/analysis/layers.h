/* The record of a program's layers. A layer is a top-level statement that runs on the device. */
#ifndef PASSES_ANALYSIS_LAYERS_H
#define PASSES_ANALYSIS_LAYERS_H

#include "ir/program.h"

/* A cache line, and the unit in which a plan gives offsets. */
static inline int64_t arena_bytes_for(int64_t bytes)
{
    return round_up(bytes, 64);
}

enum execution { EXECUTION_WHOLE, EXECUTION_STRIPS, EXECUTION_PATCHES, EXECUTION_IN_PLACE, EXECUTION_SLICES };

/* A layer as `explain` reports it: after fusion, before it is cut or nested. */
struct layer_record {
    const struct var *result;
    int source; /* see `struct notes` */
    int64_t macs;
    int64_t recomputed_macs;
    bool is_transient; /* never stored whole */
    enum execution execution;
    int stage_size; /* the layers that are cut together with it */
    int dim;        /* negative if each piece computes all of it */
    int64_t pieces;
    int64_t step;
};

struct layers {
    LIST_OF(struct layer_record *);
    int64_t planned_bytes; /* under a memory cap, the most that the layers should hold at once */
    bool cut_to_fit;
};

struct stmts layers_of(struct context *cx, const struct program *program);
/* Gives each layer its number too. */
struct layers *record_layers(struct context *cx, const struct program *program);

/* NULL if the statement was made by a later pass. */
static inline struct layer_record *layer_of(const struct layers *layers, const struct stmt *stmt)
{
    return stmt->notes.layer ? layers->at[stmt->notes.layer - 1] : NULL;
}

#endif
