/* The machine model: how a kind of device runs code, and what each thing costs there. */
#ifndef PASSES_MACHINE_MACHINE_H
#define PASSES_MACHINE_MACHINE_H

#include "ir/context.h"

/* What a schedule executes and moves. */
enum cost {
    /* These four overlap, so only the longest counts. */
    COST_OPERATION,
    COST_MOVE,         /* a load or store that is issued beside the arithmetic */
    COST_CHAINED,      /* an operation that waits for the one before */
    COST_LOOP_CHAINED, /* the same in a loop, which never makes up for a late load */
    /* Further instructions. */
    COST_SCALAR_LOAD, /* what a move costs even when arithmetic hides it */
    COST_PACKED_LOAD,
    COST_VECTOR_LOAD,  /* not in reading order, so as a rule from the second cache */
    COST_DISTANT_LOAD, /* on top, from beyond the core's own cache */
    COST_ROUND,        /* of a loop */
    COST_LOOP,
    COST_STRAIGHT, /* a sum or an epilogue that has no loop */
    COST_TILE,
    /* For choices that come before the tile is known. */
    COST_PRODUCT,     /* a vector of them, with its share of the loads */
    COST_WEIGHT_LOAD, /* a vector, for each tile that uses it */
    COST_COPIED_ELEMENT,
    COST_GATHERED_USE, /* what a copy saves for each use of an element that is strided, */
    COST_COMPUTED_USE, /* ... that takes arithmetic, */
    COST_GUARDED_USE,  /* ... that may be padding, or lies far from the last, */
    COST_UNJOINED_USE, /* ... or that a dot product must put into a word */
    COST_TRANSFORMED,  /* from here on they come after the products; these three count vectors of results */
    COST_RESULT,
    COST_REQUANTISED,
    COST_GATHERED_LANE,
    /* From here on, a cost holds up the whole core. Streamed bytes arrive while the above runs. */
    COST_STREAMED_CACHE_BYTE,
    COST_STREAMED_MEMORY_BYTE,
    COST_PREFETCHED_BYTE, /* from beyond the core's own cache, partly hidden by work */
    COST_AWAITED_BYTE,    /* the same with no work to hide it */
    COST_CACHE_BYTE,      /* between cores, or through a copy */
    COST_MEMORY_BYTE,
    COST_GROUP,
    COST_LAUNCH, /* holds up every core */
    COST_COUNT
};

struct machine {
    double cycles[COST_COUNT]; /* for one of each; up to the bytes, in one work-item */

    /* Shares of a time. */
    double exposed_share;      /* of the shorter of arithmetic and streaming */
    double straggling_share;   /* of a group, for which the last ones leave a core idle */
    double code_share;         /* for each instruction of code */
    double row_share;          /* for each doubling of a tile's rows, times that of their distance */
    double plain_code_weight;  /* of an instruction outside any sum, in `code_share` */
    double thrashing_factor;   /* on loads that compete for a set of the first cache */
    double lone_vector_factor; /* on products whose tile is one vector wide, so that each needs a load */
    double byte_dot_speedup;   /* over products of floats */
    double winograd_margin;    /* by which it must win, since it stores more weights and rounds more */
    double copying_margin;     /* for each step from the direct sum to an algorithm that copies more */

    double late_start_cycles;   /* of the other cores, which smaller groups let the first make up for */
    double serial_point_cycles; /* of a point that one work-item runs while the device waits */
    double longest_job_cycles;

    /* In instructions. */
    int load_instructions;
    int address_instructions; /* where no pointer runs along a loop */
    int guard_instructions;
    int masked_instructions;   /* for a vector with spare lanes */
    int gather_instructions;   /* for each lane */
    int scatter_instructions;  /* likewise */
    int most_loop_operations;  /* beyond it the build is slow, or the loop leaves the instruction cache */
    int most_undecided_guards; /* each is a branch, and the build's time grows fast with them */

    /* Of a register tile. */
    int most_copies;
    int most_plain_copies; /* without a sum, where they only hide the loop */
    int most_fold_copies;
    int tile_rows;   /* about as many as one has */
    int tile_points; /* likewise */

    /* In bytes, and shares of a cache. */
    int line_bytes;
    int cache_ways;
    int way_bytes;
    int wasted_run_bytes;    /* before the hardware follows a run of memory */
    int private_bytes;       /* a larger array is better in local memory; 0 for no such limit */
    int64_t unordered_bytes; /* an operand this small is at hand, whatever the order of the loops */
    double usable_share;     /* that one operand can keep while others pass through */
    double resident_share;   /* that stays from one group or tile to the next */
    double unshared_share;   /* from which each core should take whole panels of weights */
    double crowding_share;   /* of scratch that spills when it is just the size of the cache */
    int streaming_caches;    /* a result this many times their size is stored past them */
    int narrowed_elements;   /* from which integers are worth storing narrow and widening at each use */

    /* What it takes to share work, in points. */
    int clear_run_points;    /* of an inner loop, to pay for deciding the borders before it */
    int vector_fold_points;  /* to fold in lanes */
    int serial_fold_points;  /* up to which a fold in a group costs less than a barrier */
    int group_array_points;  /* for a group to share an inner array */
    int staged_item_points;  /* in a block whose input is staged */
    int hist_item_points;    /* in a part of a histogram */
    int reduce_item_points;  /* in a part of a reduce */
    int fold_granule_points; /* so that each part is whole vectors, at aligned addresses */
    int chains_in_flight;    /* running values, or copies of bins, that hide the latency of an operator */
    int latency_groups;      /* that a core must hold to hide the latency of loads */
    int spare_groups;        /* times those that fill the device; more only cost their starts */

    /* How it runs code. */
    bool runs_items;        /* the items of a group run side by side; otherwise a group is one thread */
    bool computes_in_lanes; /* a register is a vector; otherwise a word, and vectors matter only as loads */
    bool computes_halves;
    bool caches_blocks;     /* a group's data stays in its core's cache, from one step to the next */
    bool branches_freely;   /* otherwise the items that run together take turns through the branches */
    bool indexes_registers; /* a small array with a running index is nearly as fast */
    bool optimises_loops;   /* its drivers hoist, reduce strength, and unroll as they are told */
    bool takes_hints;       /* to prefetch */
    bool deals_unevenly;    /* its driver's first thread takes one group too many */
    bool limits_arguments;  /* to what it states */
};

extern const struct machine cpu_machine;
extern const struct machine gpu_machine;

#endif
