/* Runs the search in rounds, within its budget. This process never opens a device; see worker.h. */
#include "lib/driver/calibration.h"
#include "lib/struct_size.h"
#include "lib/tune/search.h"

#include <ftw.h>
#include <math.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    MOST_WORKERS = 4,
    KERNELS_PER_BATCH = 8, /* below this, what any build costs outweighs what its kernels do */
    TRIALS_PER_CHECKPOINT = 8,
    CLOSING_SHARE = 3, /* a confirming race is this much longer */
};
static const int64_t BATCH_BYTES = (int64_t)256 << 20;
static const int64_t WORKERS_BYTES = (int64_t)1 << 30; /* of plans; a worker holds several copies of one */
/* A short budget gets smaller batches, so that it still holds a few rounds. */
static const double BUDGET_PER_KERNEL = 5;
static const double SAMPLING_SECONDS = 1;
/* A round has hung once it takes ten times as long as the one before, and this share of the budget on top. */
static const double PATIENCE_SHARE = 0.1;
static const double MOST_PATIENCE = 120;

struct tuner {
    struct search search;
    clconv_tune_options options;
    double start;
    double round_start;
    double round_seconds; /* of the latest that ran to its end */
    bool is_closing;      /* a request to stop has been heeded, and the last race is on */
    bool has_run_default;
    int workers;
    int trials_to_checkpoint;
    struct trial trials[MOST_WORKERS];
    char *cache_folder;
};

static double seconds_left(const struct tuner *t)
{
    return t->start + t->options.budget - seconds_now();
}

static bool is_cut_short(const struct tuner *t)
{
    return seconds_left(t) <= 0 || (t->search.is_stopping && !t->is_closing);
}

static bool keep_waiting(void *data)
{
    struct tuner *t = data;
    say(&t->search, NULL);
    /* Until a round has ended, the default's own build is the measure. */
    double usual = t->round_seconds ? t->round_seconds : t->trials[0].default_seconds;
    bool has_hung = usual && seconds_now() - t->round_start >
                                 fmin(MOST_PATIENCE, PATIENCE_SHARE * t->options.budget) + 10 * usual;
    return !is_cut_short(t) && !has_hung;
}

static struct trial new_trial(struct tuner *t, int variants, double length)
{
    return (struct trial){&t->search.lab, NULL, variants,
                          length * fmin(SAMPLING_SECONDS, t->options.budget / 60)};
}

/* With `from_file`, it is of the records that the search starts from. */
static struct trial confirming_trial(struct tuner *t, bool from_file)
{
    struct trial trial = new_trial(t, 1, CLOSING_SHARE);
    struct table *choices = NEW(t->search.cx, struct table);
    *choices = choices_of(&t->search, t->search.best);
    trial.choices = from_file ? NULL : choices;
    return trial;
}

static void run_trials(struct tuner *t, int count)
{
    struct patience patience = {keep_waiting, t};
    t->round_start = seconds_now();
    for (int i = 0; i < count; i++)
        start_trial(&t->trials[i]);
    for (int i = 0; i < count; i++)
        await_check(&t->trials[i], patience);
    bool is_whole = true;
    for (int i = 0; i < count; i++) {
        struct trial *trial = &t->trials[i];
        /* One that hung has used up the round's patience, but the others are not to blame. */
        double waited = seconds_now() - t->round_start;
        t->round_start += waited;
        time_trial(trial, patience);
        t->round_start -= waited;
        t->has_run_default |= trial->state >= TRIAL_TRUSTED;
        is_whole &= trial->state == TRIAL_TIMED;
    }
    if (!t->has_run_default && !is_cut_short(t))
        fail(t->search.cx, t->trials[0].fault, "cannot tune, because the default schedule fails: %s",
             t->trials[0].failure);
    /* The first round also builds the default, which later ones find in a cache. */
    double once = t->round_seconds ? 0 : t->trials[0].default_seconds / 2;
    if (is_whole || !t->round_seconds)
        t->round_seconds = seconds_now() - t->round_start - once;
}

/* A trial that the budget or the caller ended says nothing about its candidates. */
static bool has_verdict(const struct tuner *t, const struct trial *trial)
{
    return trial->state == TRIAL_TIMED || trial->wrong_slot >= 0 || !is_cut_short(t);
}

static void run_confirmation(struct tuner *t, bool from_file)
{
    t->trials[0] = confirming_trial(t, from_file);
    run_trials(t, 1);
    if (has_verdict(t, &t->trials[0]))
        confirm(&t->search, &t->trials[0]);
}

static bool has_news(const struct search *s)
{
    return answers_differ(s, s->best, s->confirmed, NULL, 0);
}

/* Returns false if there was nothing left to try. */
static bool run_round(struct tuner *t, int number)
{
    struct search *s = &t->search;
    struct moves moves[MOST_WORKERS];
    int first = has_news(s) && t->trials_to_checkpoint <= 0;
    if (first) {
        t->trials[0] = confirming_trial(t, false);
        t->trials_to_checkpoint = TRIALS_PER_CHECKPOINT;
    }
    int count = first;
    int candidates = 0;
    for (; count < t->workers; count++) {
        t->trials[count] = new_trial(t, s->lab.crowded.variants, 1);
        moves[count] = plan_moves(s, &t->trials[count]);
        if (!moves[count].count)
            break;
        candidates += moves[count].count;
        t->trials_to_checkpoint--;
    }
    if (!count)
        return false;
    say(s, format(s->cx, "round %d, at %.0f of %.0f s: %d candidates%s", number, seconds_now() - t->start,
                  t->options.budget, candidates, first ? ", and the best so far against the default" : ""));
    run_trials(t, count);
    for (int i = 0; i < count; i++) {
        const struct trial *trial = &t->trials[i];
        if (!has_verdict(t, trial))
            continue;
        if (i < first)
            confirm(s, trial);
        else if (trial->state == TRIAL_TIMED)
            credit_moves(s, trial, moves[i]);
        else
            blame_moves(s, trial, moves[i]);
    }
    return true;
}

static int count_cores(void)
{
    cpu_set_t cores;
    return sched_getaffinity(0, sizeof cores, &cores) ? 1 : CPU_COUNT(&cores);
}

static void compile_defaults(struct tuner *t)
{
    struct lab *lab = &t->search.lab;
    clconv_compiler *compiler = lab->compiler;
    struct context *cx = &compiler->cx;
    struct table none[KERNELS_PER_BATCH];
    for (int i = 0; i < KERNELS_PER_BATCH; i++)
        none[i] = (struct table){cx, .by_text = true};
    lab->crowded = lab->alone = compile_batch(compiler, &lab->questions, none, 1);
    const struct module *module = &lab->alone.compilation->module;
    int64_t bytes = 1 + module->constant_bytes + module->arena_bytes;
    EACH (var, array, lab->alone.open_program->outputs)
        bytes += array_bytes(array);
    EACH (var, array, compiler->program->params)
        bytes += array->constant ? 0 : array_bytes(array);
    int64_t kernels = (int64_t)fmin(KERNELS_PER_BATCH, t->options.budget / BUDGET_PER_KERNEL);
    int variants = (int)min64(kernels / max64(1, module->launches.count), BATCH_BYTES / bytes);
    /* Under a memory cap, copies would compete for it. */
    if (variants > 1 && !compiler->options.max_memory)
        lab->crowded = compile_batch(compiler, &lab->questions, none, variants);
    t->workers = (int)max64(1, min64(min64(count_cores(), MOST_WORKERS), WORKERS_BYTES / bytes));
}

static void evaluate_wanted(struct lab *lab)
{
    struct context *cx = &lab->compiler->cx;
    struct vars outputs = lab->compiler->program->outputs;
    lab->wanted = NEW_ARRAY(cx, void *, outputs.count);
    for (int i = 0; i < outputs.count; i++)
        lab->wanted[i] = arena_alloc(cx, (size_t)array_bytes(outputs.at[i]), 1);
    clconvrt_error error;
    require_runtime(cx, clconv_evaluate(lab->compiler, lab->wanted, &error), &error);
}

static void start_from_default(struct search *s)
{
    s->places = s->lab.alone.places;
    s->is_searched = NEW_ARRAY(s->cx, bool, s->places);
    struct trial standard = {.outcomes = s->lab.alone.outcomes};
    s->standard = variant_in(s, &standard, 0);
    s->best = variant_in(s, &standard, 0);
    s->confirmed = variant_in(s, &standard, 0);
}

/* Returns whether they overrule the default of this source. */
static bool note_stored_records(struct search *s)
{
    clconv_compiler *compiler = s->lab.compiler;
    EACH (record, record, compiler->records)
        if (record->choice)
            table_put(&s->stored, identity_of(s->cx, record), record);
    const struct advisor *advisor = new_advisor(compiler);
    for (int place = 0; place < s->places; place++)
        for (int i = 0; i < s->standard[place]->picks.count; i++) {
            const struct record *record =
                find_record(advisor, s->standard[place]->picks.at[i].question->key.exact);
            if (record && record->choice && strcmp(record->choice, record->default_choice) != 0)
                return true;
        }
    return false;
}

/* Each worker needs the default, and each batch twice. A CPU's driver keeps what it has built anyway. Native
 * code is kept by the kernel, so a round builds only those that it changes. */
static void make_cache_folder(struct tuner *t)
{
    const char *base = getenv("TMPDIR");
    char *name = format(t->search.cx, "%s/clconv-tune-XXXXXX", base && *base ? base : P_tmpdir);
    struct options *options = &t->search.lab.compiler->options;
    if (has_items(&options->target) || options->target.is_native)
        options->cache_folder = t->search.lab.cache_folder = t->cache_folder = mkdtemp(name);
}

/* Returns false if the time is up already. */
static bool prepare(struct tuner *t)
{
    struct search *s = &t->search;
    clconv_compiler *compiler = s->lab.compiler;
    EACH (var, input, compiler->size->inputs)
        if (!input->data)
            fail(s->cx, FAULT_INPUT, "input '%s' has no value, and the search checks results", input->name);
    /* A file that cannot take the findings is better found out now. */
    store_records(s->cx, t->options.file, (struct records){0}, NULL);
    struct text file = read_whole_file(s->cx, t->options.file);
    load_records(compiler, t->options.file, file.bytes, file.size);
    if (!probe_device(compiler, (struct patience){keep_waiting, t}))
        return false;
    apply_calibration(compiler);
    say(s, format(s->cx, "tuning for %s on %s", compiler->options.target.name, compiler->device_name));
    make_cache_folder(t);
    compile_defaults(t);
    start_from_default(s);
    if (!keep_waiting(t))
        return false;
    evaluate_wanted(&s->lab);
    return keep_waiting(t);
}

static void search_in_rounds(struct context *cx, void *argument)
{
    struct tuner *t = argument;
    struct search *s = &t->search;
    if (!prepare(t))
        return;
    if (note_stored_records(s)) {
        say(s, format(cx, "timing the records in %s against the default", t->options.file));
        run_confirmation(t, true);
    }
    /* Time is kept back for a last race, which has a program to build like any round. */
    for (int number = 1; keep_waiting(t) && !s->summary.is_complete; number++) {
        if (seconds_left(t) < 2.2 * t->round_seconds)
            break;
        s->summary.is_complete = !run_round(t, number);
        t->round_start = seconds_now();
    }
    t->is_closing = true;
    if (has_news(s) && seconds_left(t) > 0) {
        say(s, "timing the best so far against the default");
        run_confirmation(t, false);
    }
    save_findings(s);
    list_findings(s);
}

static int remove_entry(const char *path, const struct stat *about, int type, struct FTW *walk)
{
    (void)about;
    (void)type;
    (void)walk;
    return remove(path);
}

static clconv_tune_options checked_options(struct context *cx, const clconv_tune_options *given)
{
    require_struct_size(cx, given, sizeof *given, "clconv_tune_options");
    clconv_tune_options options = *given;
    if (!options.file || !*options.file)
        fail(cx, FAULT_INPUT, "the search needs a file to keep its records in");
    if (!(options.budget >= 0))
        fail(cx, FAULT_INPUT, "the budget must be a number of seconds, and not negative");
    if (options.shard < 0 || options.shard >= max64(1, options.shard_count) || options.shard_count < 0)
        fail(cx, FAULT_INPUT, "there is no shard %d among %d", options.shard, options.shard_count);
    options.budget = options.budget ? options.budget : CLCONV_DEFAULT_BUDGET;
    return options;
}

struct request {
    const clconv_tune_options *options;
    const clconv_tune_summary **summary;
};

static void tune(clconv_compiler *compiler, void *argument)
{
    const struct request *request = argument;
    struct context *cx = &compiler->cx;
    require_source(compiler);
    if (has_compiled(compiler))
        fail(cx, FAULT_INPUT, "a source must be tuned before anything is made from it");
    struct tuner *t = NEW(cx, struct tuner);
    struct table by_text = {cx, .by_text = true};
    t->options = checked_options(cx, request->options);
    t->search = (struct search){cx,
                                {compiler, by_text},
                                &t->options,
                                .moves = by_text,
                                .tries = by_text,
                                .stored = by_text,
                                .summary.speedup = 1};
    t->start = seconds_now();
    t->trials_to_checkpoint = 1;
    struct records given = compiler->records;
    const char *own_cache = compiler->options.cache_folder;
    compiler->records = (struct records){0};
    enum fault fault = context_run(cx, search_in_rounds, t);
    for (int i = 0; i < MOST_WORKERS; i++)
        stop_worker(&t->trials[i].worker);
    if (t->cache_folder)
        nftw(t->cache_folder, remove_entry, 1, FTW_DEPTH | FTW_PHYS);
    compiler->records = given;
    compiler->options.cache_folder = own_cache;
    compiler->device_name = compiler->driver_name = NULL;
    if (fault)
        fail_again(cx);
    t->search.summary.seconds = seconds_now() - t->start;
    if (request->summary)
        *request->summary = &t->search.summary;
}

clconvrt_status clconv_tune(clconv_compiler *compiler, const clconv_tune_options *options,
                            const clconv_tune_summary **summary, clconvrt_error *error)
{
    return compiler_run(compiler, tune, &(struct request){options, summary}, error);
}
