/* How a pass puts a decision: it offers each legal choice with its cost, and then takes one. A tuner
 * may overrule the model, but only from that list, so no stored choice can make a wrong kernel. */
#ifndef PASSES_MACHINE_MENU_H
#define PASSES_MACHINE_MENU_H

#include "ir/program.h"
#include "passes/machine/price.h"

struct layer_record;

struct candidate {
    const char *label; /* says the whole choice, as "1 7 2x16"; like layers use like labels */
    double cost;       /* in the model; only the order means anything */
};

enum origin { ORIGIN_DEFAULT, ORIGIN_BORROWED, ORIGIN_TUNED };

struct decision {
    /* "fusion", "algorithm", "winograd", "nest", "tile", "order", "blocks", "pack", "group", "warp", "share",
     * "sum" or "weights". A layer's are asked in this order, and an answer changes those that follow.
     * "fusion" also takes in the layers before.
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
    int most_candidates; /* that it wants to see */
};

struct offer {
    uint64_t family;
    double cost;
    void *choice;
};

struct menu {
    struct context *cx;
    const struct target *target;
    struct decisions *decisions;
    const struct layer_record *layer;
    size_t choice_size;
    int room; /* 1 unless somebody may overrule the model */
    int count;
    struct offer *offers; /* cheapest first */
};

/* Without `decisions` or a `layer`, the cheapest is taken. */
struct menu *new_menu(struct context *cx, const struct target *target, struct decisions *decisions,
                      const struct layer_record *layer, size_t choice_size);

/* Copies the choice. Of those in one `family` only the cheapest is kept, so that near twins do not crowd out
 * the rest; 0 is no family. An infinite cost is not legal. */
void offer(struct menu *menu, uint64_t family, double cost, const void *choice);

typedef const char *describe_choice(struct context *cx, const void *choice);

/* NULL if nothing was offered. */
const void *take_choice(struct menu *menu, const char *kind, const struct stmt *subject,
                        describe_choice *describe);

#endif
