/* What a decision is about, in terms that do not depend on names. Tuning files hold these hashes, so a change
 * to how they are made orphans every record. */
#ifndef LIB_DRIVER_KEY_H
#define LIB_DRIVER_KEY_H

#include "ir/table.h"
#include "passes/machine/menu.h"

struct key {
    const char *subject; /* the kind of decision and the computation */
    const char *exact;   /* those, and the answers that were already given about the same statement */
    const char *family;  /* the kind and the nest of loops, whatever their extents */
    struct shape shape;  /* those extents, then the elements that its sums read at run time */
};

/* `answers` is a table of statements, for one compilation; `note_answer` keeps it. */
struct key key_of(struct context *cx, const struct table *answers, const struct decision *decision);
void note_answer(struct table *answers, const struct decision *decision, int candidate);

/* The position of the candidate with this label, or -1. */
int find_candidate(const struct decision *decision, const char *label);

#endif
