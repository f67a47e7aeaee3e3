/* A stage is a set of layers that can be computed piece by piece: the last is cut along one dimension, and
 * the intervals of the indices say which part of each earlier one a piece needs. */
#ifndef PASSES_ANALYSIS_STAGE_H
#define PASSES_ANALYSIS_STAGE_H

#include "passes/analysis/readers.h"

enum { MOST_MEMBERS = 16 };
enum { UNCUT = -1 }; /* each piece needs all of such a member */

/* Point `i` of the reader's cut dimension needs `scale * i + offsets` of the member's. */
struct reach {
    int reader;
    int64_t scale;
    struct interval offsets;
};

struct member {
    struct stmt *map;
    int dim;   /* that is cut, or UNCUT */
    int frame; /* the first member whose pieces are just the same ranges */
    struct exprs reads;
    int64_t macs;
    int epilogue; /* instructions for each result; `nest-layers` counts them */
    struct {
        LIST_OF(struct reach);
    } reaches;
};

/* The last layer is member 0, so readers come before what they read. */
struct stage {
    struct member members[MOST_MEMBERS];
    int count;
};

bool can_be_member(const struct stmt *stmt);
/* It is uncut. */
struct member new_member(struct context *cx, struct stmt *map);
bool holds_all_readers(const struct stage *stage, const struct table *readers, const struct stmt *map);
/* Finds how the cut of the stage's members carries over to one that they read. False if it does not. */
bool carry_cut(struct context *cx, const struct stage *stage, struct member *member);

/* The longest stage, of layers in a row, that ends with layer `last` cut along `dim`. Its
 * first members make a stage too. It has none if that layer cannot be cut. */
struct stage find_stage(struct context *cx, struct stmts layers, const struct table *readers, int last,
                        int dim);

static inline struct var *cut_axis(const struct member *member)
{
    return member->dim == UNCUT ? NULL : member->map->axes.at[member->dim];
}

static inline int64_t cut_extent(const struct member *member)
{
    return member->dim == UNCUT ? 1 : extent_of(cut_axis(member));
}

/* A stage in pieces of `step`. Several cuts of the same members, along other dimensions, combine. */
struct stage_cut {
    const struct stage *stage;
    int64_t step;
};

struct stage_cuts {
    LIST_OF(struct stage_cut);
};

static inline int64_t piece_count(struct stage_cut cut)
{
    return ceil_div(cut_extent(&cut.stage->members[0]), cut.step);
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
