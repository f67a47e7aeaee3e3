/* A stage is a run of layers that can be computed piece by piece: the last is cut along one dimension, and
 * the intervals of the indices say which part of each earlier one a piece needs. */
#ifndef PASSES_ANALYSIS_STAGE_H
#define PASSES_ANALYSIS_STAGE_H

#include "passes/analysis/layers.h"

enum { MOST_MEMBERS = 16 };

/* Point `i` of the reader's cut dimension needs `scale * i + offsets` of the member's. */
struct reach {
    int reader;
    int64_t scale;
    struct interval offsets;
};

struct member {
    struct stmt *map;
    int dim; /* that is cut */
    struct exprs reads;
    int64_t macs;
    struct {
        LIST_OF(struct reach);
    } reaches;
};

/* The last layer is member 0, so readers come before what they read. */
struct stage {
    struct member members[MOST_MEMBERS];
    int count;
};

/* The longest stage, of at most `most` members, that ends with layer `last` cut along `dim`. Its first
 * members make a stage too. NULL if that layer cannot be cut. */
struct stage *find_stage(struct context *cx, struct stmts layers, const struct table *readers, int last,
                         int dim, int most);

static inline int64_t cut_extent(const struct member *member)
{
    return extent_of(member->map->axes.at[member->dim]);
}

/* A part of a member along its cut dimension. */
struct part {
    struct expr *origin;
    int64_t size;
};

/* One slice for each of the first `count` members, in running order, each reading the slices before it.
 * A part must hold every element of the member that the later parts read; the rest is padding. */
struct stmts slice_stage(struct context *cx, const struct stage *stage, int count, const struct part *parts);

struct stmts layers_of(struct context *cx, const struct program *program);
/* Keeps the constant statements, and puts `layers` after them. */
void replace_layers(struct context *cx, struct program *program, struct stmts layers);

#endif
