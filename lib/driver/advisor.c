#include "lib/driver/advisor.h"

#include <math.h>
#include <string.h>

/* The default, by a record that says that nothing beat it. */
enum { ORIGIN_CONFIRMED = ORIGIN_TUNED + 1 };

struct refusal {
    const struct record *record;
    const char *layer;
};

/* Among records of one shape, the device's own comes first. */
static const double OTHER_DEVICE = 1e-3;

static bool is_for_device(const clconv_compiler *compiler, const struct record *record)
{
    return !compiler->device_name ||
           (!strcmp(record->device, compiler->device_name) && !strcmp(record->driver, compiler->driver_name));
}

const struct record *find_record(const struct advisor *advisor, const char *key)
{
    const struct records *records = table_get(&advisor->by_key, key);
    const struct record *best = NULL;
    for (int i = 0; records && i < records->count; i++) {
        const struct record *record = records->at[i];
        if (!record->choice)
            best = best ? best : record;
        else if (is_for_device(advisor->compiler, record))
            best = best && best->choice && !is_better(record, best) ? best : record;
    }
    return best;
}

int candidate_of(const struct record *record, const struct decision *decision)
{
    if (!record->choice)
        return -1;
    return strcmp(record->choice, record->default_choice) != 0 ? find_candidate(decision, record->choice) : 0;
}

static double distance_between(struct shape a, struct shape b)
{
    double distance = a.count == b.count ? 0 : INFINITY;
    for (int i = 0; i < a.count && a.count == b.count; i++)
        distance += fabs(log((double)a.at[i] / (double)b.at[i]));
    return distance;
}

static struct answer borrow(const struct advisor *advisor, struct key key, const struct decision *decision)
{
    const struct records *records = table_get(&advisor->by_family, key.family);
    const struct record *nearest = NULL;
    double least = INFINITY;
    for (int i = 0; records && i < records->count; i++) {
        const struct record *record = records->at[i];
        double distance = distance_between(key.shape, record->shape) +
                          (is_for_device(advisor->compiler, record) ? 0 : OTHER_DEVICE);
        bool is_nearer = distance < least || (nearest && distance == least && is_better(record, nearest));
        int candidate = is_nearer ? candidate_of(record, decision) : -1;
        if (candidate >= 0 && candidate < SEARCHED_CANDIDATES) {
            nearest = record;
            least = distance;
        }
    }
    int candidate = nearest ? candidate_of(nearest, decision) : 0;
    return (struct answer){candidate, candidate ? ORIGIN_BORROWED : ORIGIN_DEFAULT};
}

static struct answer follow(struct advisor *advisor, const struct record *record,
                            const struct decision *decision)
{
    struct context *cx = &advisor->compiler->cx;
    int candidate = candidate_of(record, decision);
    if (candidate >= 0) {
        table_visit(&advisor->followed, record);
        return (struct answer){candidate, ORIGIN_TUNED};
    }
    /* The statement's later records were measured with this choice, so they are of no use either. */
    table_visit(&advisor->spoiled, decision->subject);
    struct refusal *refusal = NEW(cx, struct refusal);
    *refusal = (struct refusal){record, decision->layer->result->name};
    PUSH(cx, advisor->refusals, refusal);
    return (struct answer){0, ORIGIN_DEFAULT};
}

static struct answer decide(struct decisions *self, struct context *cx, const struct decision *decision)
{
    struct advisor *advisor = (struct advisor *)self;
    struct answer answer = {0, ORIGIN_DEFAULT};
    if (table_number(&advisor->spoiled, decision->subject))
        return answer;
    struct key key = key_of(cx, &advisor->answers, decision);
    const struct record *record = find_record(advisor, key.exact);
    answer = record ? follow(advisor, record, decision) : borrow(advisor, key, decision);
    note_answer(&advisor->answers, decision, answer.candidate);
    bool confirms =
        record && answer.origin == ORIGIN_TUNED && !strcmp(record->choice, record->default_choice);
    int origin = confirms ? ORIGIN_CONFIRMED : (int)answer.origin;
    int64_t marks = table_number(&advisor->origins, decision->layer);
    table_add(&advisor->origins, decision->layer, (marks | 1 << origin) - marks);
    return answer;
}

static void index_record(struct context *cx, struct table *index, const char *key, struct record *record)
{
    struct records *records = table_get(index, key);
    if (!records) {
        records = NEW(cx, struct records);
        table_put(index, key, records);
    }
    PUSH(cx, *records, record);
}

struct advisor *new_advisor(clconv_compiler *compiler)
{
    struct context *cx = &compiler->cx;
    struct advisor *advisor = NEW(cx, struct advisor);
    *advisor = (struct advisor){{decide, RECORDED_CANDIDATES},
                                compiler,
                                {cx, .by_text = true},
                                {cx, .by_text = true},
                                {cx},
                                {cx},
                                {cx},
                                {cx}};
    EACH (record, record, compiler->records) {
        if (record->choice && strcmp(record->target, compiler->options.target.name) != 0)
            continue;
        index_record(cx, &advisor->by_key, record->key, record);
        if (record->choice)
            index_record(cx, &advisor->by_family, record->family, record);
    }
    return advisor;
}

void warn_of_refusals(const struct advisor *advisor)
{
    clconv_compiler *compiler = advisor->compiler;
    struct context *cx = &compiler->cx;
    struct table warned = {cx};
    EACH (refusal, refusal, advisor->refusals) {
        const struct record *record = refusal->record;
        if (record->choice && !table_number(&advisor->followed, record) && table_visit(&warned, record))
            warn(compiler, format(cx, "%s: the tuned %s '%s' is no longer legal, so the default is used",
                                  refusal->layer, record->kind, record->choice));
    }
    if (!advisor->by_family.count && !advisor->refusals.count)
        warn(compiler, format(cx, "no tuning record is for the target %s", compiler->options.target.name));
}

const char *origin_of_layers(const struct advisor *advisor, struct layer_list layers)
{
    int64_t marks = 0;
    EACH (layer_record, layer, layers)
        marks |= advisor ? table_number(&advisor->origins, layer) : 0;
    if (marks & 1 << ORIGIN_BORROWED)
        return "borrowed";
    bool is_confirmed = marks & 1 << ORIGIN_CONFIRMED && !(marks & 1 << ORIGIN_DEFAULT);
    return marks & 1 << ORIGIN_TUNED || is_confirmed ? "tuned" : "default";
}
