/* What the search has found: confirmed against the default, stored and listed. */
#include "lib/tune/search.h"

#include <math.h>
#include <string.h>

static const double LEAST_GAIN = 1.02;

static void mark_speedup(const struct search *s, const struct trial *trial, const int *groups, int group,
                         double speedup, double scale)
{
    for (int place = 0; place < s->places; place++)
        if (groups[place] == group) {
            trial->outcomes[place].speedup = round(1000 * speedup) / 1000;
            trial->outcomes[place].time *= scale;
        }
}

/* Returns the variant that the group should come from. */
static variant judge_group(struct search *s, const struct trial *trial, variant timed, const int *groups,
                           int group)
{
    if (!answers_differ(s, timed, s->standard, groups, group))
        return s->confirmed;
    double standard = 0;
    for (int place = 0; place < s->places; place++) {
        standard += groups[place] == group ? trial->default_times[place] : 0;
        s->is_searched[place] |= groups[place] == group;
    }
    double time = time_of(s, timed, groups, group);
    double speedup = standard / time;
    double before = time_of(s, s->standard, groups, group) / time_of(s, s->confirmed, groups, group);
    bool is_new = answers_differ(s, timed, s->confirmed, groups, group);
    if (is_new && !(speedup > LEAST_GAIN && speedup > before))
        return s->confirmed;
    speedup = is_new ? speedup : (speedup + before) / 2;
    if (!(speedup > 1))
        return s->standard;
    mark_speedup(s, trial, groups, group, speedup, time_of(s, s->standard, groups, group) / speedup / time);
    return timed;
}

void confirm(struct search *s, const struct trial *trial)
{
    if (trial->state != TRIAL_TIMED) {
        say(s, format(s->cx, "  the best choices together were dropped: %s", trial->failure));
        adopt(s, s->best, s->confirmed, NULL, 0);
        return;
    }
    for (int place = 0; place < s->places; place++)
        if (!s->standard[place]->time)
            s->lab.alone.outcomes[place].time = trial->default_times[place];
    variant timed = variant_in(s, trial, 0);
    variant kept = NEW_ARRAY(s->cx, const struct outcome *, s->places);
    const int *groups = group_places(s, (variant[]){s->standard, s->confirmed, timed}, 3);
    double run_time = trial->run_time;
    for (int group = 0; group < s->places; group++) {
        if (groups[group] != group)
            continue;
        variant winner = judge_group(s, trial, timed, groups, group);
        adopt(s, kept, winner, groups, group);
        if (answers_differ(s, timed, winner, groups, group))
            run_time += time_of(s, winner, groups, group) - time_of(s, timed, groups, group);
    }
    adopt(s, s->best, kept, NULL, 0);
    /* A gain in a launch can be paid for outside it, so the whole run has the last word. */
    if (answers_differ(s, kept, s->standard, NULL, 0) && !(run_time < 1)) {
        say(s, "  the whole run was no faster, so nothing new is kept yet");
        return;
    }
    adopt(s, s->confirmed, kept, NULL, 0);
    /* Two clocks give the gain, and luck can favour either, so the lesser counts. */
    double by_launches = time_of(s, s->standard, NULL, 0) / time_of(s, kept, NULL, 0);
    s->summary.speedup = fmax(1, fmin(by_launches, 1 / run_time));
    save_findings(s);
    say(s, format(s->cx, "  saved: the whole run is %.3fx as fast as the default's %.4g ms",
                  s->summary.speedup, trial->default_ms));
}

static struct record *record_of(const struct search *s, const struct outcome *outcome, struct pick pick)
{
    const clconv_compiler *compiler = s->lab.compiler;
    const struct question *question = pick.question;
    struct record *record = NEW(s->cx, struct record);
    *record = (struct record){.key = question->key.exact,
                              .family = question->key.family,
                              .shape = question->key.shape,
                              .kind = question->kind,
                              .target = compiler->options.target.name,
                              .device = compiler->device_name,
                              .driver = compiler->driver_name,
                              .choice = label_of(pick),
                              .default_choice = question->candidates[0].label,
                              .speedup = fmax(1, outcome->speedup)};
    return record;
}

void save_findings(struct search *s)
{
    struct table choices = choices_of(s, s->confirmed);
    struct table positions = {s->cx, .by_text = true};
    struct records records = {0};
    for (int place = 0; place < s->places; place++)
        for (int i = 0; s->is_searched[place] && i < s->confirmed[place]->picks.count; i++) {
            struct pick pick = s->confirmed[place]->picks.at[i];
            const struct key *key = &pick.question->key;
            /* Where places with one key disagree, the choice was not open to the one that has the default. */
            bool is_overruled = !pick.candidate && table_get(&choices, key->subject);
            if (!is_overruled && table_visit(&positions, key->exact))
                PUSH(s->cx, records, record_of(s, s->confirmed[place], pick));
        }
    store_records(s->cx, s->options->file, records, &s->stored);
    EACH (record, record, records)
        table_put(&s->stored, identity_of(s->cx, record), record);
    s->summary.records = records.count;
}

void list_findings(struct search *s)
{
    struct table listed = {s->cx, .by_text = true};
    for (int place = 0; place < s->places; place++) {
        const struct outcome *outcome = s->confirmed[place];
        struct text changes = {s->cx};
        for (int i = 0; i < outcome->picks.count; i++) {
            struct pick pick = outcome->picks.at[i];
            if (pick.candidate && table_visit(&listed, pick.question->key.exact))
                text_printf(&changes, "%s%s '%s' over '%s'", changes.size ? "; " : "", pick.question->kind,
                            label_of(pick), pick.question->candidates[0].label);
        }
        if (changes.size)
            say(s, format(s->cx, "%.2fx %s: %s", outcome->speedup, s->lab.alone.names[place], changes.bytes));
    }
}
