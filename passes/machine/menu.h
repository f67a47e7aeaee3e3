/* How a pass puts a decision: it offers each legal choice with its cost, and then takes one. */
#ifndef PASSES_MACHINE_MENU_H
#define PASSES_MACHINE_MENU_H

#include "passes/machine/decisions.h"
#include "passes/machine/price.h"

enum { MOST_CANDIDATES = 48 };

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

typedef const char *describe_choice(struct context *cx, const struct stmt *subject, const void *choice);

/* NULL if nothing was offered. */
const void *take_choice(struct menu *menu, const char *kind, const struct stmt *subject,
                        describe_choice *describe);

#endif
