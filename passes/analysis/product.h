/* A map around one sum of products, as its accesses show it. Every algorithm starts from this. */
#ifndef PASSES_ANALYSIS_PRODUCT_H
#define PASSES_ANALYSIS_PRODUCT_H

#include "passes/analysis/readers.h"

struct product {
    struct stmt *map;
    struct stmt *sum;
    struct expr *data;    /* the operand that windows slide over */
    struct expr *weights; /* the other */
    struct expr *read;    /* the one read in `data` that moves with the sum */
    bool conditional;     /* the product counts only where a test of indices holds */

    /* The map's axes, in order, by who uses them. */
    struct vars pixels;   /* not the weights */
    struct vars channels; /* only the weights */
    struct vars shared;   /* both, as with groups */

    int64_t other_weight_bytes; /* in the rest of the program, for cost models; `find_product` leaves it 0 */
};

bool find_product(struct context *cx, struct stmt *map, struct product *product);
/* The same where arrays come before the sum, as those of nested layers do. */
bool find_last_product(struct context *cx, struct stmt *map, struct product *product);

#endif
