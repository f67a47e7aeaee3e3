/* The choices that a cost model makes and a tuner may overrule. A pass lists what is legal and asks which
 * to take, so no stored choice can make a wrong kernel. */
#ifndef PASSES_MACHINE_DECISIONS_H
#define PASSES_MACHINE_DECISIONS_H

#include "ir/program.h"

struct layer_record;

struct candidate {
    const char *label; /* says the whole choice, as "1 7 2x16"; like layers use like labels */
    double cost;       /* in the model; only the order means anything */
};

enum origin { ORIGIN_DEFAULT, ORIGIN_BORROWED, ORIGIN_TUNED };

struct decision {
    /* "fusion", "algorithm", "winograd", "nest", "tile", "order", "blocks", "pack" or "group". A layer's are
     * asked in this order, and an answer changes those that follow. "fusion" also takes in the layers before.
     */
    const char *kind;
    const struct stmt *subject;       /* as it stands when asked; the pass rewrites it afterwards */
    const struct layer_record *layer; /* whose launches the answer changes; see `layer_of` */
    int count;
    const struct candidate *candidates; /* cheapest first; the first is the default */
};

struct answer {
    int candidate;
    enum origin origin;
};

struct decisions {
    struct answer (*decide)(struct decisions *self, struct context *cx, const struct decision *decision);
};

#endif
