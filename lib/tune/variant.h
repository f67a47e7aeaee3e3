/* A variant is the source compiled with certain choices. Variants are compared place by place, where a place
 * is a top-level statement of the source; fusion leaves some places without a launch. */
#ifndef LIB_TUNE_VARIANT_H
#define LIB_TUNE_VARIANT_H

#include "codegen/plan/plan_writer.h"
#include "lib/driver/advisor.h"

/* A decision that outlives the compilation which asked it. */
struct question {
    const char *id; /* the same for the same key and candidates */
    struct key key;
    const char *kind;
    double work; /* in the subject, roughly in operations */
    int count;
    const struct candidate *candidates;
};

struct pick {
    const struct question *question;
    int candidate;
};

/* What became of one place in one variant. */
struct outcome {
    int partner; /* a place that shares a launch with it, or itself */
    struct {
        LIST_OF(struct pick);
    } picks;
    double time;    /* of the launches that store it, as a share of the default's whole run */
    double speedup; /* over the default, of the places that were confirmed together with it; else 0 */
};

/* Several variants side by side in one program, which the driver builds much sooner than each alone. A slot
 * is a place of one variant: `variant * places + place`. */
struct batch {
    int variants;
    int places;
    struct compilation *compilation;
    struct outcome *outcomes; /* for each slot */
    int *launch_slots;
    const char **names; /* for each place: its layer and shapes, or NULL */
    struct plan_draft plan;
    /* The same kernels, but each slot's stored layer is an output, after those of the program. */
    struct plan_draft open_plan;
    struct program *open_program;
    int *output_slots;
};

/* Each of `choices` maps a key's subject to a label. If `choices` is NULL, they come from the compiler's
 * records. `questions` keeps one question for each id. */
struct batch compile_batch(clconv_compiler *compiler, struct table *questions, const struct table *choices,
                           int variants);

static inline const char *label_of(struct pick pick)
{
    return pick.question->candidates[pick.candidate].label;
}

#endif
