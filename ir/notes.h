/* What the passes decided about a statement, and why. These are facts; the words are the printer's and
 * `explain`'s. Their lists never change, so copies of a statement can share them. */
#ifndef IR_NOTES_H
#define IR_NOTES_H

#include "ir/var.h"

enum algorithm {
    ALGORITHM_AUTO, /* on a statement, none */
    ALGORITHM_DIRECT,
    ALGORITHM_SPATIAL_PACK,
    ALGORITHM_IM2COL,
    ALGORITHM_IM2COL_TILED,
    ALGORITHM_IMPLICIT_GEMM,
    ALGORITHM_WINOGRAD, /* either tile size */
    ALGORITHM_WINOGRAD_2,
    ALGORITHM_WINOGRAD_4,
};
#define ALGORITHM_NAMES                                                                                    \
    "auto", "direct", "spatial-pack", "im2col", "im2col-tiled", "implicit-gemm", "winograd", "winograd-2", \
        "winograd-4"

enum rewrite_kind {
    REWRITE_SPLIT,  /* `var` at `size`, and the inner part has `role`; with ROLE_GROUP the outer part has */
    REWRITE_UNROLL, /* the folded axis `var` */
    REWRITE_NEST,   /* the array `var` */
    REWRITE_LANES,
    REWRITE_ITEMS,
    REWRITE_SHARE_SUM, /* among `size` items */
    REWRITE_TRANSFORM_DOWN,
    REWRITE_TRANSFORM_ACROSS,
    REWRITE_NEST_TRANSFORMS, /* for `size` tiles by `channels` */
};

/* One step of a schedule. */
struct rewrite {
    enum rewrite_kind kind;
    const struct var *var;
    int64_t size;
    enum role role;
    int64_t channels;
    const struct rewrite *earlier;
};

enum reason_kind {
    REASON_NONE,
    /* For an algorithm. */
    REASON_ASKED_FOR,
    REASON_TUNED,
    REASON_COMPARED, /* `algorithm` takes `cycles`, and the direct sum `direct_cycles` */
    REASON_COPIES_LEAST,
    /* Against Winograd. */
    REASON_NO_WINDOW,
    REASON_RULED_OUT,
    REASON_HUGE_NUMBER,
    REASON_FASTER_BYTES,
    REASON_TOO_INEXACT,
    REASON_GROUPED_CHANNELS,
    REASON_CHANGING_WEIGHTS,
    REASON_MEMORY_CAPPED,
    /* Against `algorithm`, which was asked for. */
    REASON_REFUSED_WINDOW,
    REASON_REFUSED_SIZE,
    REASON_REFUSED_NO_PATCHES,
    REASON_REFUSED_REGION,
    /* For a strategy or a schedule. */
    REASON_GROUP_PER_SEGMENT,
    REASON_GROUP_SCANS_VECTORS,
    REASON_GROUP_SHARES_ARRAYS,
    REASON_GROUP_STAGES_INPUT,
    REASON_ITEM_PER_SEGMENT,
    REASON_LANE_PER_SEGMENT,
    REASON_LOCAL_BINS,
    REASON_GLOBAL_BINS,
    REASON_SHARED_BINS,
    REASON_LAYERS_NESTED,
    REASON_FASTEST_TILE, /* at `cycles` */
    /* For a launch that the source does not have. */
    REASON_PARTS_OF_REDUCE,
    REASON_JOINS_PARTS,
    REASON_TOTALS_OF_SCAN,
    REASON_MERGES_BINS,
    REASON_PREPARES_OPERAND,
    REASON_JOINS_ARRAYS,
    REASON_GIVES_FIRST_VALUES,
    REASON_CLEARS_FLAGS,
};

struct reason {
    enum reason_kind kind;
    enum algorithm algorithm;
    double cycles;
    double direct_cycles;
    const struct reason *earlier;
};

struct notes {
    int source; /* the top-level statement of the source that it came from, counting from 1; else 0 */
    int layer;  /* likewise the layer whose result, or a part of it, it gives */
    enum algorithm algorithm;
    const struct rewrite *schedule; /* its last step; NULL while its axes are free */
    const struct reason *reason;    /* the last */
    double cycles;                  /* that the model gives its tiles */
    bool keeps_accesses;            /* the algorithm has fixed the axes and what is copied */
    bool keeps_nests;               /* the arrays in its body were put there on purpose */
    bool holds_layers;              /* some of them are earlier layers, or strips of those */
    bool holds_operand;             /* an algorithm's copy of a factor, which the source never stored */
    bool rolls_epilogue;            /* into a loop over its tile's rows, to keep the code short */
    bool keeps_f32;                 /* whatever the precision of the rest */

    /* What is left to settle just before it is lowered. */
    struct stmt *prologue; /* gives a nested histogram or scatter its first values */
    int group_size;        /* of a launch, unless its longest loop of items gives that */
    bool streams;          /* its results are written in order, and are too large to stay in a cache */
};

const char *algorithm_name(enum algorithm algorithm);
void note_rewrite(struct context *cx, struct notes *notes, struct rewrite rewrite);
void note_reason(struct context *cx, struct notes *notes, struct reason reason);
/* For a reason that has no figures. REASON_NONE is left out. */
void note_why(struct context *cx, struct notes *notes, enum reason_kind kind);

#endif
