/* The layers that could share a launch with a later one, and the ways to cut them into strips. */
#ifndef PASSES_GRAPH_NEST_STAGES_H
#define PASSES_GRAPH_NEST_STAGES_H

#include "passes/analysis/stage.h"
#include "passes/machine/target.h"

enum { MOST_OUTER_CUTS = 3 };

struct network {
    struct stmts layers;
    struct table readers;
    struct table positions; /* of the layer that gives an array, plus one, if it may be nested */
    struct member *members; /* each such layer, uncut */
    int most_tiled;         /* layers of a stage that reuse their operands */
};

struct network survey_network(struct context *cx, const struct target *target, const struct program *program);
/* Of the layer that gives `array`. Negative if that may not be nested. */
int position_in(const struct network *network, const struct var *array);

/* Any first members of `main` can be nested in the first. Those of an outer cut, which takes one point at a
 * time along a further dimension, can be cut so as well. */
struct candidates {
    struct stage main;
    struct stage outer[MOST_OUTER_CUTS];
    int outer_count;
};

/* For layer `last` cut along `dim`. A layer that the cut does not reach joins only if `takes_uncut`. */
const struct candidates *find_candidates(struct context *cx, const struct network *network, int last, int dim,
                                         bool takes_uncut);

#endif
