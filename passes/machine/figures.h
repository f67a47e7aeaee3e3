/* The machine model, for a CPU and then for a GPU. It is a table, so it has no include guard.
 *
 * A CPU's figures are fitted to timings through PoCL on x86. A GPU's follow from Mesa's listings for Malis
 * and from published rates; none was timed. A COST is the cycles for one of a thing that a schedule executes
 * or moves; up to the bytes, those of one work-item. */

/* These four overlap, so only the longest counts. */
COST(OPERATION, 0.5, 1)
COST(MOVE, 0.5, 1)         /* a load or store beside the arithmetic; on a GPU, see `line_instructions` */
COST(CHAINED, 4, 0)        /* an operation that waits for the one before */
COST(LOOP_CHAINED, 4.8, 0) /* the same in a loop, which never makes up for a late load */

/* Further instructions. */
COST(SCALAR_LOAD, 0.15, 0) /* what a move costs even when arithmetic hides it */
COST(PACKED_LOAD, 0.25, 0)
COST(VECTOR_LOAD, 0.65, 0)         /* not in reading order, so as a rule from the second cache */
COST(DISTANT_LOAD, 4, 0)           /* on top, from beyond the core's own cache */
COST(UNBLOCKED_BYTE, 1.0 / 512, 0) /* of weights that leave the first cache between two tiles */
COST(PARKED_SUM, 2.5, 0)           /* a vector that waits in memory for the next block of its sum */
COST(ROUND, 0.5, 12)               /* of a loop */
COST(LOOP, 6, 0)
COST(STRAIGHT, 0.5, 0) /* a sum or an epilogue that has no loop */
COST(TILE, 0, 50)
COST(SHARED_PART, 0, 200) /* of a sum that items share: its way through local memory, and a barrier */

/* For choices that come before the tile is known. */
COST(PRODUCT, 0.53, 1.4)  /* a vector of them, with its share of the loads */
COST(WEIGHT_LOAD, 0.6, 0) /* a vector, for each tile that uses it */
COST(COPIED_ELEMENT, 3, 80)
COST(GATHERED_USE, 3.0 / 8, 10)  /* what a copy saves for each use of an element that is strided, */
COST(COMPUTED_USE, 1.0 / 8, 2.5) /* ... that takes arithmetic, */
COST(GUARDED_USE, 3.0 / 128, 5)  /* ... that may be padding, or lies far from the last, */
COST(UNJOINED_USE, 1.5, 0)       /* ... or that a dot product must put into a word */
COST(TRANSFORMED, 6, 20) /* from here on they come after the products; these three count vectors of results */
COST(RESULT, 3, 0)
COST(REQUANTISED, 12, 0)
COST(GATHERED_LANE, 1.5, 0)

/* From here on, a cost holds up the whole core. Streamed bytes arrive while the above runs. */
COST(STREAMED_CACHE_BYTE, 1.0 / 8, 0)
COST(STREAMED_MEMORY_BYTE, 1 / 4.5, 1.0 / 6)
COST(PREFETCHED_BYTE, 1.0 / 32, 0)  /* from beyond the core's own cache, partly hidden by work */
COST(AWAITED_BYTE, 1.0 / 8, 0)      /* the same with no work to hide it */
COST(CACHE_BYTE, 1.0 / 16, 1.0 / 6) /* between cores, or through a copy */
COST(MEMORY_BYTE, 1 / 4.5, 1.0 / 6)
COST(STRIP_STEP, 60, 40) /* from one nested layer to the next: its loops, or a barrier */
COST(GROUP, 300, 0)
COST(LAUNCH, 70000, 20000) /* holds up every core */

/* Shares of a time. */
FIGURE(double, filling_share, 0, 0.5)    /* of the most groups, below which a launch takes no less time */
FIGURE(double, busy_share, 0, 0.25)      /* of their items, below which it is worth sharing a sum */
FIGURE(double, exposed_share, 0.25, 1)   /* of the shorter of arithmetic and streaming */
FIGURE(double, straggling_share, 0.1, 0) /* of a group, for which the last ones leave a core idle */
FIGURE(double, code_share, 1.0 / 3000, 1.0 / 8000) /* for each instruction of code */
FIGURE(double, row_share, 0.0002, 0) /* for each doubling of a tile's rows, times that of their distance */
FIGURE(double, plain_code_weight, 0.3, 1)  /* of an instruction outside any sum, in `code_share` */
FIGURE(double, thrashing_factor, 4, 0)     /* on loads that compete for a set of the first cache */
FIGURE(double, eviction_factor, 8, 0)      /* on weights whose block is as large as the second cache */
FIGURE(double, spilling_factor, 1, 1e6)    /* puts a tile that outgrows the registers behind all others */
FIGURE(double, lone_vector_factor, 1.2, 1) /* on products in a tile that is one vector wide */
FIGURE(double, chained_layer_factor, 1, 4) /* on the work of a strip with several layers that have weights */
FIGURE(double, byte_dot_speedup, 3, 1)     /* over products of floats */
FIGURE(double, integer_transform_share, 0.5, 1) /* of its cost; a direct sum widens its bytes too */
FIGURE(double, winograd_margin, 1.15, 1.15)     /* to win by, since it stores and rounds more */
FIGURE(double, nesting_margin, 0.95, 0.9)       /* for strips that repeat nothing, since they store less */
FIGURE(double, packing_margin, 1.1, 1)   /* against a launch that packs an operand, for the same reason */
FIGURE(double, warp_margin, 1, 0.9)      /* on the lines of a warp that lies across two axes */
FIGURE(double, image_margin, 1, 1.01)    /* leaves images to the tuner */
FIGURE(double, copying_margin, 0.2, 0.2) /* for each step to an algorithm that copies more */
FIGURE(double, overflow_factor, 100, 1)  /* on the traffic of a block whose copies do not fit local memory */
FIGURE(double, late_start_cycles, 70000, 0)   /* of the other cores; small groups make up for it */
FIGURE(double, serial_point_cycles, 0.14, 10) /* of a point that one work-item runs while the device waits */
FIGURE(double, longest_job_cycles, 0, 2e7)    /* 100 ms at 600 MHz, with a third of the arithmetic busy */

/* In instructions. */
FIGURE(int, load_instructions, 0, 4)
FIGURE(int, digit_instructions, 0, 8)     /* to take one more index out of an item's number */
FIGURE(int, link_instructions, 0, 1)      /* for a load that steps from the one before */
FIGURE(int, point_instructions, 4, 8)     /* of a layer that is no product, before its schedule is known */
FIGURE(int, function_instructions, 20, 8) /* a division, a root, an exponential or the like */
FIGURE(int, address_instructions, 0, 1)   /* where no pointer runs along a loop */
FIGURE(int, guard_instructions, 0, 3)
FIGURE(int, masked_instructions, 3, 0)       /* for a vector with spare lanes */
FIGURE(int, gather_instructions, 6, 0)       /* for each lane */
FIGURE(int, scatter_instructions, 3, 0)      /* likewise */
FIGURE(int, most_loop_operations, 200, 256)  /* for the build's time, or the instruction cache */
FIGURE(int, rolled_operations, 8, INT32_MAX) /* of an epilogue that hide the way of its sum through memory */
FIGURE(int, rolled_tile_operations, 100, 0)  /* in all its copies, from which it is a loop */
FIGURE(int, most_undecided_guards, 14, 0)    /* each is a branch, and the build's time grows fast with them */
FIGURE(int, most_tiled_layers, 3, 3)     /* in one launch, since their tiles are most of the build's time */
FIGURE(int, most_border_nodes, 10000, 0) /* in all the copies that decide a block's borders */

/* Of a register tile. */
FIGURE(int, most_copies, 28, 8)
FIGURE(int, most_plain_copies, 4, 1) /* without a sum, where they only hide the loop */
FIGURE(int, most_fold_copies, 1, 32)
FIGURE(int, tile_rows, 10, 4) /* about as many as one has */
FIGURE(int, thin_strip_rows, 48, 8)
FIGURE(int, tile_points, 256, 8) /* likewise */

/* In bytes, and shares of a cache. */
FIGURE(int, line_bytes, 64, 0)
FIGURE(int, cache_ways, 8, 0)
FIGURE(int, way_bytes, 4096, 0)
FIGURE(int, wasted_run_bytes, 384, 0)        /* before the hardware follows a run of memory */
FIGURE(int, prefetched_panel_bytes, 2048, 0) /* from which fetching the next panel of weights pays */
FIGURE(int, near_prefetch_bytes, 3072, 0)    /* by which weights are fetched ahead into the first cache */
FIGURE(int, prefetching_passes, 32, 0)       /* over a panel, beyond which its fetch no longer counts */
FIGURE(int, prefetched_lines, 32, 0)         /* that can be under way at once */
FIGURE(int64_t, prefetched_rows, 16, 0)      /* steps of a sum that cover a fetch from the shared cache */
FIGURE(int, prefetched_row_lines, 8, 0)      /* at most, in one such step */
FIGURE(int, prefetching_steps, 32, 0)        /* of a sum, from which fetching its rows pays */
FIGURE(int, long_sum_steps, 128, 0)          /* below which they are fetched for the next sum instead */
FIGURE(int, most_scratch_bytes, 256 << 20, 256 << 20) /* for all the groups of a launch */
FIGURE(int, most_strip_bytes, 16 << 20, 16 << 20) /* the same for layers, which are nested to store less */
FIGURE(int, private_bytes, 256, 0) /* a larger array is better in local memory; 0 for no such limit */
FIGURE(int64_t, unordered_bytes, 65536, INT64_MAX) /* at hand, whatever the order of the loops */
FIGURE(double, usable_share, 5.0 / 8, 0)           /* that one operand can keep while others pass through */
FIGURE(double, resident_share, 0.5, 0)             /* that stays from one group or tile to the next */
FIGURE(double, part_share, 0.5, 0)                 /* for the operands of a part of a long sum */
FIGURE(double, unshared_share, 0.4, 0)  /* from which each core should take whole panels of weights */
FIGURE(double, crowding_share, 0.25, 1) /* of scratch that spills when it is just the size of the cache */
FIGURE(int, streaming_caches, 16, 0)    /* a result this many times their size is stored past them */
FIGURE(int, narrowed_elements, 16384, 16384) /* from which integers are worth storing narrow */
FIGURE(int, narrow_weight_uses, 4, 0)        /* up to which a float weight is worth storing narrow */

/* What it takes to share work, in points. */
FIGURE(int, clear_run_points, 16, 8)    /* of an inner loop, to pay for deciding the borders before it */
FIGURE(int, vector_fold_points, 8, 0)   /* to fold in lanes */
FIGURE(int, serial_fold_points, 0, 12)  /* up to which a fold in a group costs less than a barrier */
FIGURE(int, group_array_points, 0, 16)  /* for a group to share an inner array */
FIGURE(int, staged_item_points, 0, 32)  /* in a block whose input is staged */
FIGURE(int, hist_item_points, 32768, 8) /* in a part of a histogram */
FIGURE(int, copied_bin_points, 16, 0)   /* for each bin of a copy within one item */
FIGURE(int, reduce_item_points, 0, 32)  /* in a part of a reduce or scan */
FIGURE(int, shared_part_points, 0, 64)  /* likewise, of a tile's sum */
FIGURE(int, cached_part_points, 192, 0) /* and of one that is cut to fit a cache */
FIGURE(int, fold_granule_points, 64, 1) /* so that each part is whole vectors, at aligned addresses */
FIGURE(int, chains_in_flight, 4, 1)     /* sums, or copies of bins, that hide an operator's latency */
FIGURE(int, latency_groups, 0, 2)       /* that a core must hold to hide the latency of loads */
FIGURE(int, spare_groups, 32, 0)        /* times those that fill the device; more only cost their starts */

/* How it runs code. */
FIGURE(bool, runs_items, false, true)        /* side by side; otherwise a group is one thread */
FIGURE(bool, computes_in_lanes, true, false) /* otherwise a register is a word, and vectors only load */
FIGURE(bool, computes_halves, false, true)
FIGURE(bool, lacks_wide_products, false, true) /* of two i32 in 64 bits */
FIGURE(bool, caches_blocks, true, false)       /* a group's data stays in its core's cache */
FIGURE(bool, branches_freely, true, false)     /* otherwise items take turns through the branches */
FIGURE(bool, indexes_registers, true, false)   /* a small array with a running index is nearly as fast */
FIGURE(bool, optimises_loops, true, false)     /* its drivers hoist, and unroll as they are told */
FIGURE(bool, takes_hints, true, false)         /* to prefetch */
FIGURE(bool, deals_unevenly, true, false)      /* its driver's first thread takes one group too many */
FIGURE(bool, limits_arguments, false, true)    /* to what it states */

#undef COST
#undef FIGURE
