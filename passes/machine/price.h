/* The one function that prices a choice. */
#ifndef PASSES_MACHINE_PRICE_H
#define PASSES_MACHINE_PRICE_H

#include "passes/machine/target.h"

struct work {
    double counts[COST_COUNT];
    double cycles; /* of parts that are priced already */
    double groups; /* if not 0, all but the launches is what each of this many groups does */
    double code;   /* instructions */
    double rows;   /* see `row_share` */
};

/* In cycles, summed over the cores. */
double price(const struct target *target, const struct work *work);
#define PRICE(target, ...) price(target, &(struct work){__VA_ARGS__})

/* Whether a copy of `elements`, made by `launches` of its own, costs no more than it saves in its `uses`. */
bool copy_pays(const struct target *target, enum cost use, int64_t uses, int64_t elements, int launches);
/* The points that one work-item runs in the time of a launch. */
int64_t points_in_launch(const struct target *target);

#endif
