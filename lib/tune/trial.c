/* Both ends of what a trial's worker and its parent say to each other. */
#include "lib/tune/trial.h"

#include <string.h>

/* Returns false if patience ran out. */
static bool expect(struct context *cx, struct reply reply)
{
    if (reply.kind == REPLY_FAILED)
        fail(cx, reply.fault, "%s", reply.cause);
    return reply.kind == REPLY_MESSAGE;
}

static void describe_device(struct context *cx, struct worker *parent, void *argument)
{
    clconv_compiler *compiler = argument;
    struct target target = resolve_target(compiler);
    if (!compiler->device_name)
        identify_device(compiler);
    struct text message = {cx};
    PUT(&message, target);
    put_string(&message, target.name);
    put_string(&message, compiler->device_name);
    put_string(&message, compiler->driver_name);
    send_message(parent, message);
}

bool probe_device(clconv_compiler *compiler, struct patience patience)
{
    struct context *cx = &compiler->cx;
    struct worker worker = start_worker(cx, describe_device, compiler);
    struct reply reply = receive(cx, &worker, patience);
    stop_worker(&worker);
    if (!expect(cx, reply))
        return false;
    TAKE(&reply.message, compiler->options.target);
    compiler->options.target.name = take_string(&reply.message);
    compiler->device_name = take_string(&reply.message);
    compiler->driver_name = take_string(&reply.message);
    return true;
}

static void put_question(struct text *text, const struct question *question)
{
    const char *strings[] = {question->key.subject, question->key.exact, question->key.family,
                             question->kind};
    for (int i = 0; i < COUNT_OF(strings); i++)
        put_string(text, strings[i]);
    PUT(text, question->work);
    PUT(text, question->key.shape.count);
    for (int i = 0; i < question->key.shape.count; i++)
        PUT(text, question->key.shape.at[i]);
    PUT(text, question->count);
    for (int i = 0; i < question->count; i++) {
        put_string(text, question->candidates[i].label);
        PUT(text, question->candidates[i].cost);
    }
}

static struct question *take_question(struct message *message, const char *id)
{
    struct question *question = NEW(message->cx, struct question);
    question->id = id;
    const char **strings[] = {&question->key.subject, &question->key.exact, &question->key.family,
                              &question->kind};
    for (int i = 0; i < COUNT_OF(strings); i++)
        *strings[i] = take_string(message);
    TAKE(message, question->work);
    TAKE(message, question->key.shape.count);
    question->key.shape.at = NEW_ARRAY(message->cx, int64_t, question->key.shape.count);
    for (int i = 0; i < question->key.shape.count; i++)
        TAKE(message, question->key.shape.at[i]);
    TAKE(message, question->count);
    struct candidate *candidates = NEW_ARRAY(message->cx, struct candidate, question->count);
    for (int i = 0; i < question->count; i++) {
        candidates[i].label = take_string(message);
        TAKE(message, candidates[i].cost);
    }
    question->candidates = candidates;
    return question;
}

/* `known` are the questions that the parent has, and need not be sent. */
static void put_outcome(struct text *text, const struct outcome *outcome, struct table *known)
{
    PUT(text, outcome->partner);
    PUT(text, outcome->time);
    PUT(text, outcome->picks.count);
    for (int i = 0; i < outcome->picks.count; i++) {
        struct pick pick = outcome->picks.at[i];
        bool is_new = !table_get(known, pick.question->id);
        put_string(text, pick.question->id);
        PUT(text, pick.candidate);
        PUT(text, is_new);
        if (is_new)
            put_question(text, pick.question);
        table_put(known, pick.question->id, pick.question);
    }
}

static void take_outcome(struct message *message, struct outcome *outcome, struct table *known)
{
    int count;
    TAKE(message, outcome->partner);
    TAKE(message, outcome->time);
    TAKE(message, count);
    for (int i = 0; i < count; i++) {
        const char *id = take_string(message);
        struct pick pick;
        bool is_new;
        TAKE(message, pick.candidate);
        TAKE(message, is_new);
        if (is_new)
            table_put(known, id, take_question(message, id));
        pick.question = table_get(known, id);
        PUSH(message->cx, outcome->picks, pick);
    }
}

/* The speed of the machine drifts, so every time is given as a share of the default's in the same race. */
static struct text report_race(struct context *cx, struct lab *lab, const struct stopwatch *standard,
                               const struct stopwatch *challenger)
{
    const struct batch *batch = challenger->batch;
    int slots = batch->variants * batch->places;
    double total = 0;
    for (int slot = 0; slot < slots; slot++)
        total += standard->slot_ms[slot];
    struct text report = {cx};
    double run_time = challenger->run_ms / standard->run_ms;
    PUT(&report, run_time);
    PUT(&report, standard->run_ms);
    for (int place = 0; place < batch->places; place++) {
        double time = 0;
        for (int slot = place; slot < slots; slot += batch->places)
            time += standard->slot_ms[slot] / total;
        PUT(&report, time);
    }
    for (int slot = 0; slot < slots; slot++) {
        batch->outcomes[slot].time = challenger->slot_ms[slot] * batch->variants / total;
        put_outcome(&report, &batch->outcomes[slot], &lab->questions);
    }
    return report;
}

static void conduct_trial(struct context *cx, struct worker *parent, void *argument)
{
    const struct trial *trial = argument;
    struct lab *lab = trial->lab;
    struct bench bench = open_bench(lab, trial->variants);
    struct stopwatch standard = new_stopwatch(&bench, bench.standard);
    struct text verdict = {cx};
    send_message(parent, verdict);

    struct table questions = {cx, .by_text = true};
    struct batch batch = compile_batch(lab->compiler, &questions, trial->choices, trial->variants);
    int wrong_slot = find_wrong_slot(&bench, &batch);
    struct stopwatch challenger = wrong_slot < 0 ? new_stopwatch(&bench, &batch) : standard;
    PUT(&verdict, wrong_slot);
    send_message(parent, verdict);

    if (wrong_slot >= 0 || receive(cx, parent, (struct patience){0}).kind != REPLY_MESSAGE)
        return;
    race(cx, &standard, &challenger, trial->sampling_seconds);
    send_message(parent, report_race(cx, lab, &standard, &challenger));
}

void start_trial(struct trial *trial)
{
    trial->wrong_slot = -1;
    trial->worker = start_worker(&trial->lab->compiler->cx, conduct_trial, trial);
}

static bool hear(struct trial *trial, struct patience patience, struct message *message)
{
    struct reply reply = receive(&trial->lab->compiler->cx, &trial->worker, patience);
    *message = reply.message;
    trial->fault = reply.fault;
    trial->failure = reply.cause;
    return reply.kind == REPLY_MESSAGE;
}

void await_check(struct trial *trial, struct patience patience)
{
    struct message message;
    double start = seconds_now();
    if (!hear(trial, patience, &message))
        return;
    trial->default_seconds = seconds_now() - start;
    trial->state = TRIAL_TRUSTED;
    if (!hear(trial, patience, &message))
        return;
    TAKE(&message, trial->wrong_slot);
    if (trial->wrong_slot < 0) {
        trial->state = TRIAL_CHECKED;
        return;
    }
    trial->failure = "its result is wrong";
    stop_worker(&trial->worker);
}

void time_trial(struct trial *trial, struct patience patience)
{
    struct context *cx = &trial->lab->compiler->cx;
    struct message report;
    if (trial->state != TRIAL_CHECKED)
        return;
    send_message(&trial->worker, (struct text){cx});
    if (!hear(trial, patience, &report))
        return;
    stop_worker(&trial->worker);
    int places = trial->lab->alone.places;
    TAKE(&report, trial->run_time);
    TAKE(&report, trial->default_ms);
    trial->default_times = NEW_ARRAY(cx, double, places);
    for (int place = 0; place < places; place++)
        TAKE(&report, trial->default_times[place]);
    trial->outcomes = NEW_ARRAY(cx, struct outcome, trial->variants * places);
    for (int slot = 0; slot < trial->variants * places; slot++)
        take_outcome(&report, &trial->outcomes[slot], &trial->lab->questions);
    trial->state = TRIAL_TIMED;
}
