/* A stage is a run of layers that can be computed piece by piece: the last is cut along one dimension, and
 * the intervals of the indices say which part of each earlier one a piece needs. */
#ifndef PASSES_ANALYSIS_STAGE_H
#define PASSES_ANALYSIS_STAGE_H

#include "passes/analysis/readers.h"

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
 * members make a stage too. It has none if that layer cannot be cut. */
struct stage find_stage(struct context *cx, struct stmts layers, const struct table *readers, int last,
                        int dim, int most);

static inline int64_t cut_extent(const struct member *member)
{
    return extent_of(member->map->axes.at[member->dim]);
}

/* What each of the first `count` members computes for the piece of the last layer from `start` on. A piece
 * that `is_fixed` has its halo clipped, so an index leaves a region exactly when it is padding. Other pieces
 * share their code, and so their sizes: at the ends they move inwards. */
void find_regions(const struct stage *stage, int count, int64_t start, int64_t step, bool is_fixed,
                  struct interval *regions);

/* The share of `whole` that falls to a region of the member. */
static inline int64_t share_of(const struct member *member, struct interval region, int64_t whole)
{
    return whole / cut_extent(member) * (region.hi - region.lo + 1);
}

#endif
