/* An algorithm may transform its weights, as Winograd does. So that the sizes of a plan can share them, each
 * layer keeps the algorithm that it got in the first size to be compiled. */
#include "lib/driver/compiler.h"

#include "lib/driver/key.h"

#include <string.h>

struct agreement {
    struct decisions decisions;
    struct decisions *advice; /* or NULL */
    struct table *algorithms;
    struct table namesakes; /* how many layers have had each name */
};

static struct answer decide(struct decisions *self, struct context *cx, const struct decision *decision)
{
    struct agreement *agreement = (struct agreement *)self;
    struct decisions *advice = agreement->advice;
    struct answer answer = advice ? advice->decide(advice, cx, decision) : (struct answer){0};
    if (strcmp(decision->kind, "algorithm") != 0)
        return answer;
    const char *name = decision->layer->result->name;
    const char *layer = format(cx, "%d %s", (int)table_add(&agreement->namesakes, name, 1), name);
    const char *agreed = table_get(agreement->algorithms, layer);
    if (!agreed)
        table_put(agreement->algorithms, layer, decision->candidates[answer.candidate].label);
    /* What was measured for this very size comes first. */
    else if (answer.origin != ORIGIN_TUNED && find_candidate(decision, agreed) >= 0)
        answer.candidate = find_candidate(decision, agreed);
    return answer;
}

struct decisions *new_agreement(struct table *algorithms, struct decisions *advice)
{
    enum { EVERY_ALGORITHM = ALGORITHM_WINOGRAD_4 };
    struct context *cx = algorithms->cx;
    struct agreement *agreement = NEW(cx, struct agreement);
    *agreement = (struct agreement){{decide, advice ? advice->most_candidates : EVERY_ALGORITHM},
                                    advice,
                                    algorithms,
                                    {cx, .by_text = true}};
    return &agreement->decisions;
}
