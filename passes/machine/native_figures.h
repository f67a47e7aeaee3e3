/* Where native code departs from the CPU's column of figures.h. It is a table, so it has no include guard. */

/* On any CPU. These are fitted to timings on x86. */
NATIVE(cycles[COST_LAUNCH], 1500)
NATIVE(cycles[COST_GROUP], 60)
NATIVE(late_start_cycles, 1500)
NATIVE(straggling_share, 0.25) /* boards mix big and little cores */
NATIVE(code_share, 1.0 / 6000)
NATIVE(deals_unevenly, false)

/* On a microcontroller: one core without vectors, whose code must fit its flash. None was timed. */
BARE(cycles[COST_LAUNCH], 100)
BARE(late_start_cycles, 0)
BARE(straggling_share, 0)
BARE(code_share, 1.0 / 1000)
BARE(most_border_nodes, 0)
BARE(narrowed_elements, 1)
BARE(takes_hints, false)

#undef NATIVE
#undef BARE
