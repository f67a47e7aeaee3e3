/* What the passes across layers share. A layer is a top-level statement that runs on the device. */
#ifndef PASSES_ANALYSIS_LAYERS_H
#define PASSES_ANALYSIS_LAYERS_H

#include "ir/rewrite.h"

/* For each array, its distinct reads, plus one for each use as a scatter's base or as an output. */
struct table count_readers(struct context *cx, const struct program *program);
/* For each top-level result, its statement. */
struct table find_producers(struct context *cx, const struct program *program);
/* The distinct reads in a statement, at every depth. */
struct exprs reads_in(struct context *cx, struct stmt *stmt);

/* Whether it is a map of one result, written at its axes, whose source asked for no work-groups. */
bool is_plain_map(const struct stmt *stmt);
bool holds_only_reduces(struct context *cx, const struct stmt *stmt);

/* A copy of a plain map over `size` points of dimension `dim`, from `origin` on. The rewriter binds the
 * map's axes, so it serves for one copy. */
struct stmt *slice_map(struct rewriter *rewriter, const struct stmt *map, int dim, struct expr *origin,
                       int64_t size);
/* `indices` with `amount` added to the one at `dim`. */
struct exprs shift_index(struct context *cx, struct exprs indices, int dim, struct expr *amount);

/* The slices of a map that is another expression in each range of one dimension, as a concatenation is.
 * There are none if it is not such a map. */
struct stmts pieces_of(struct context *cx, const struct stmt *map, int *dim);
/* Makes `map` the concatenation of the results of `pieces`. */
void join_pieces(struct context *cx, struct stmt *map, int dim, struct stmts pieces);

/* Makes a map write into `result` from `start` on along `dim`. The rest of `result` is `base`, or is left for
 * later statements if that is NULL. */
void write_into(struct context *cx, struct stmt *map, struct var *base, struct var *result, int dim,
                int64_t start);

/* A cache line, and the unit in which a plan gives offsets. */
static inline int64_t arena_bytes_for(int64_t bytes)
{
    return round_up(bytes, 64);
}

/* A layer as `explain` reports it: after fusion, before it is cut or nested. */
struct layer_record {
    const struct var *result; /* statements that compute it, or a part of it, share its `name` pointer */
    const char *source_name;  /* the pointer that its statement in the source has */
    bool is_transient;        /* never stored whole */
    int64_t macs;
    int64_t recomputed_macs;
    const char *execution; /* NULL if it is computed whole */
};

struct layers {
    LIST_OF(struct layer_record *);
    struct table owners;   /* of a `name` pointer, or of a statement that has lost it */
    int64_t planned_bytes; /* under a memory cap, the most that the layers should hold at once */
    bool cut_to_fit;
};

/* Gives each layer a `name` pointer of its own. */
struct layers *record_layers(struct context *cx, const struct program *program);
/* NULL if the statement was made by a later pass. */
struct layer_record *layer_of(const struct layers *layers, const struct stmt *stmt);
/* Keeps `layer_of` true for a statement that is about to get another result. */
void keep_layer_of(struct layers *layers, const struct stmt *stmt);

#endif
