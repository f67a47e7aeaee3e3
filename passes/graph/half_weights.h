/* Measures constant factors, to tell which can be stored as halves. */
#ifndef PASSES_GRAPH_HALF_WEIGHTS_H
#define PASSES_GRAPH_HALF_WEIGHTS_H

#include "passes/passes.h"

/* Those of the constant `factors` that halves cannot hold, being too large or too small. */
struct table find_unfit_weights(struct compilation *c, struct exprs factors);

#endif
