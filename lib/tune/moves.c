/* Which moves to try next, and what their trials show. */
#include "lib/tune/search.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* A smaller gain is as likely to be noise. */
static const double LEAST_GAIN = 1.02;
/* Of the most promising move of a round. */
static const double LEAST_PROMISE = 0.02;

/* A kind gets tries in proportion to its weight. Those that reshape a layer come first, because they make
 * what was learnt about its tiles void. */
static const struct {
    const char *kind;
    double weight;
    bool costs_are_times;
} kinds[] = {{"algorithm", 3, true}, {"fusion", 2, false},  {"winograd", 1.5, true}, {"tile", 1, true},
             {"nest", 0.8, false},   {"blocks", 0.7, true}, {"group", 0.7, false},   {"order", 0.4, false},
             {"pack", 0.8, true},    {"warp", 0.5, false},  {"share", 0.8, true},    {"weights", 0.7, false},
             {"sum", 0.6, true}};

struct proposal {
    struct move *move;
    int place;
    double promise;
};

struct proposals {
    LIST_OF(struct proposal);
};

/* Once a round has been timed, it is the place's share of the run. Until then its work has to stand in. */
static double stake_of(const struct search *s, int place, const struct question *question)
{
    const struct outcome *timed = &s->lab.alone.outcomes[s->standard[place]->partner];
    return s->summary.timed ? fmax(timed->time, s->lab.alone.outcomes[place].time) : question->work;
}

static double promise_of(const struct search *s, int place, const struct question *question, int candidate)
{
    double promise =
        stake_of(s, place, question) / (double)(1 + table_number(&s->tries, question->key.subject));
    for (int i = 0; i < COUNT_OF(kinds); i++) {
        if (strcmp(kinds[i].kind, question->kind) != 0)
            continue;
        double cost = question->candidates[candidate].cost;
        double odds = kinds[i].costs_are_times && cost > 0 ? question->candidates[0].cost / cost : 1;
        return promise * kinds[i].weight * odds * odds * odds;
    }
    return promise;
}

/* Every shard searches every layer, since a build costs as much for a layer that stays the same. */
static bool is_in_shard(const struct search *s, const struct question *question, int candidate)
{
    uint64_t shards = (uint64_t)max64(1, s->options->shard_count);
    uint64_t turn = strtoull(question->key.subject, NULL, 16) % shards + (uint64_t)candidate;
    return turn % shards == (uint64_t)s->options->shard;
}

/* The model's best candidate that is still to be tried. */
static void propose(struct search *s, int place, struct pick pick, struct proposals *proposals)
{
    const struct question *question = pick.question;
    struct table *moves = table_get(&s->moves, question->key.subject);
    if (!moves) {
        moves = NEW(s->cx, struct table);
        *moves = (struct table){s->cx, .by_text = true};
        table_put(&s->moves, question->key.subject, moves);
    }
    for (int i = 1; i < question->count; i++) {
        const char *label = question->candidates[i].label;
        struct move *move = table_get(moves, label);
        if (i == pick.candidate || !is_in_shard(s, question, i) || (move && move->is_taken))
            continue;
        if (!move) {
            move = NEW(s->cx, struct move);
            *move = (struct move){question, label};
            table_put(moves, label, move);
        }
        PUSH(s->cx, *proposals, (struct proposal){move, place, promise_of(s, place, question, i)});
        return;
    }
}

/* Suspects come first, so that they get batches to themselves. */
static int most_urgent_first(const void *a, const void *b)
{
    const struct proposal *first = a;
    const struct proposal *second = b;
    if (first->move->most_peers != second->move->most_peers)
        return (unsigned)first->move->most_peers - 1 < (unsigned)second->move->most_peers - 1 ? -1 : 1;
    if (first->promise != second->promise)
        return first->promise > second->promise ? -1 : 1;
    return first->place - second->place;
}

static bool asks_about(const struct outcome *outcome, const char *subject)
{
    for (int i = 0; i < outcome->picks.count; i++)
        if (!strcmp(outcome->picks.at[i].question->key.subject, subject))
            return true;
    return false;
}

/* Marks the groups whose time the move would change, unless another move already has one of them. */
static bool claim(const struct search *s, const struct move *move, const int *groups, bool *is_claimed)
{
    bool takes_in_earlier = !strcmp(move->question->kind, "fusion") && strcmp(move->label, "alone") != 0;
    for (int marking = 0; marking < 2; marking++)
        for (int place = 0, earlier = -1; place < s->places; place++) {
            if (asks_about(s->best[place], move->question->key.subject)) {
                int other = takes_in_earlier && earlier >= 0 ? earlier : place;
                if (!marking && (is_claimed[groups[place]] || is_claimed[groups[other]]))
                    return false;
                is_claimed[groups[place]] |= marking;
                is_claimed[groups[other]] |= marking;
            }
            earlier = s->lab.alone.names[place] ? place : earlier;
        }
    return true;
}

static void fill_variant(struct search *s, int index, struct table *choices, struct moves *moves, int *room)
{
    struct proposals proposals = {0};
    for (int place = 0; place < s->places; place++)
        for (int i = 0; i < s->best[place]->picks.count; i++)
            propose(s, place, s->best[place]->picks.at[i], &proposals);
    if (proposals.count)
        qsort(proposals.at, (size_t)proposals.count, sizeof *proposals.at, most_urgent_first);
    const int *groups = group_places(s, &s->best, 1);
    bool *is_claimed = NEW_ARRAY(s->cx, bool, s->places);
    for (int i = 0; i < proposals.count && moves->count < *room; i++) {
        struct move *move = proposals.at[i].move;
        /* It would lengthen the build, for less than the others may gain. Its turn comes when theirs are
         * spent. */
        if (!move->most_peers && proposals.at[i].promise < LEAST_PROMISE * proposals.at[0].promise)
            break;
        if (move->is_taken || (move->most_peers && moves->count >= move->most_peers) ||
            !claim(s, move, groups, is_claimed))
            continue;
        move->is_taken = true;
        *room = move->most_peers ? (int)min64(*room, move->most_peers) : *room;
        table_add(&s->tries, move->question->key.subject, 1);
        table_put(choices, move->question->key.subject, move->label);
        PUSH(s->cx, *moves, (struct placed_move){move, index * s->places + proposals.at[i].place});
    }
}

struct moves plan_moves(struct search *s, struct trial *trial)
{
    struct moves moves = {0};
    struct table *choices = NEW_ARRAY(s->cx, struct table, trial->variants);
    int room = INT32_MAX;
    for (int i = 0; i < trial->variants; i++) {
        choices[i] = choices_of(s, s->best);
        fill_variant(s, i, &choices[i], &moves, &room);
    }
    trial->choices = choices;
    return moves;
}

static const char *describe_move(const struct search *s, struct placed_move placed)
{
    const struct question *question = placed.move->question;
    return format(s->cx, "%s: %s '%s'", s->lab.alone.names[placed.slot % s->places], question->kind,
                  placed.move->label);
}

static void credit_variant(struct search *s, const struct trial *trial, int index, struct moves moves)
{
    variant tried = variant_in(s, trial, index);
    const int *groups = group_places(s, (variant[]){s->best, tried}, 2);
    for (int i = 0; i < moves.count; i++) {
        if (moves.at[i].slot / s->places != index)
            continue;
        int group = groups[moves.at[i].slot % s->places];
        for (int place = 0; place < s->places; place++)
            s->is_searched[place] |= groups[place] == group;
        double gain = time_of(s, s->best, groups, group) / time_of(s, tried, groups, group);
        if (!(gain > LEAST_GAIN) || !answers_differ(s, s->best, tried, groups, group))
            continue;
        adopt(s, s->best, tried, groups, group);
        say(s, format(s->cx, "  %.2fx the best so far, %s", gain, describe_move(s, moves.at[i])));
    }
}

void credit_moves(struct search *s, const struct trial *trial, struct moves moves)
{
    for (int place = 0; place < s->places; place++) {
        double *time = &s->lab.alone.outcomes[place].time;
        *time = *time > 0 ? (2 * *time + trial->default_times[place]) / 3 : trial->default_times[place];
    }
    for (int i = 0; i < trial->variants; i++)
        credit_variant(s, trial, i, moves);
    s->summary.timed += moves.count;
}

/* The move that was made in the launch whose result went wrong, or -1 if that is not just one. */
static int sole_suspect(const struct search *s, const struct trial *trial, struct moves moves)
{
    int suspect = moves.count == 1 ? 0 : -1;
    const int *groups = group_places(s, &s->best, 1);
    for (int i = 0; i < moves.count && trial->wrong_slot >= 0 && suspect < 0; i++) {
        int slot = moves.at[i].slot;
        if (slot / s->places == trial->wrong_slot / s->places &&
            groups[slot % s->places] == groups[trial->wrong_slot % s->places])
            suspect = i;
    }
    return suspect;
}

void blame_moves(struct search *s, const struct trial *trial, struct moves moves)
{
    int culprit = sole_suspect(s, trial, moves);
    int line = (int)strcspn(trial->failure, "\n");
    for (int i = 0; i < moves.count; i++) {
        struct move *move = moves.at[i].move;
        move->is_taken = i == culprit;
        move->most_peers = culprit < 0 ? (moves.count + 1) / 2 : move->most_peers;
        table_add(&s->tries, move->question->key.subject, i == culprit ? 0 : -1);
    }
    s->summary.rejected += culprit >= 0;
    if (culprit >= 0)
        say(s,
            format(s->cx, "  rejected %s: %.*s", describe_move(s, moves.at[culprit]), line, trial->failure));
    else
        say(s, format(s->cx, "  a program of %d candidates will be tried in halves: %.*s", moves.count, line,
                      trial->failure));
}
