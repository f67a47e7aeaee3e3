/* Answers the passes' decisions from a compiler's tuning records. */
#ifndef LIB_DRIVER_ADVISOR_H
#define LIB_DRIVER_ADVISOR_H

#include "lib/driver/key.h"
#include "lib/driver/launches.h"
#include "lib/driver/records.h"

/* A search tries only the model's best, and so does a choice that is borrowed. But a record's own choice is
 * looked for further down, since another release's model may have ranked it higher. */
enum { SEARCHED_CANDIDATES = 48, RECORDED_CANDIDATES = 512 };

struct advisor {
    struct decisions decisions;
    clconv_compiler *compiler;
    struct table by_key; /* these two hold lists of the records for the target */
    struct table by_family;
    struct table answers;  /* see key.h */
    struct table spoiled;  /* statements that had a record which could not be used */
    struct table origins;  /* of each layer, a bit for each origin among its answers */
    struct table followed; /* records whose choice was legal somewhere */
    struct {
        LIST_OF(struct refusal *);
    } refusals;
};

/* The compiler's target must be resolved. */
struct advisor *new_advisor(clconv_compiler *compiler);
/* The best record for just this key on the compiler's device, or on any if it has none. Perhaps damaged. */
const struct record *find_record(const struct advisor *advisor, const char *key);
/* The candidate that the record stands for, or -1 if it is not legal. */
int candidate_of(const struct record *record, const struct decision *decision);

/* After a compilation: warns of the records that were never legal. */
void warn_of_refusals(const struct advisor *advisor);
/* "tuned", "borrowed" or "default". `advisor` may be NULL. */
const char *origin_of_layers(const struct advisor *advisor, struct layer_list layers);

#endif
