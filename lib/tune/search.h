/* A greedy search. A move changes one answer of the best variant so far. Places that share no launch are
 * timed apart, so one variant holds a move for each group of places, and each group keeps the faster side. */
#ifndef LIB_TUNE_SEARCH_H
#define LIB_TUNE_SEARCH_H

#include "lib/tune/trial.h"

struct move {
    const struct question *question;
    const char *label;
    bool is_taken;  /* tried, or on trial */
    int most_peers; /* after a failure, the most moves of a batch that it may be in; else 0 */
};

struct placed_move {
    struct move *move;
    int slot;
};

struct moves {
    LIST_OF(struct placed_move);
};

/* A variant is an outcome for each place. */
typedef const struct outcome **variant;

struct search {
    struct context *cx;
    struct lab lab;
    const clconv_tune_options *options;
    int places;
    variant standard;    /* the default */
    variant best;        /* which may owe something to luck */
    variant confirmed;   /* what has beaten the default in a second, longer race */
    bool *is_searched;   /* for each place */
    struct table moves;  /* by subject and label */
    struct table tries;  /* of each subject */
    struct table stored; /* by identity: the records in the file that this search knows better than */
    clconv_tune_summary summary;
    bool is_stopping; /* the caller has asked */
};

static inline void say(struct search *s, const char *line)
{
    if (s->options->progress && s->options->progress(s->options->data, line))
        s->is_stopping = true;
}

/* groups.c */
/* The variant's answers that are not the default, as `compile_batch` takes them. */
struct table choices_of(const struct search *s, variant v);
variant variant_in(const struct search *s, const struct trial *trial, int index);
/* Numbers the places so that those of one number can be taken from any of the variants, whatever becomes of
 * the others. The number is that of the group's last place. */
int *group_places(const struct search *s, const variant *variants, int count);
/* In these three, NULL for `groups` stands for all the places. */
double time_of(const struct search *s, variant v, const int *groups, int group);
bool answers_differ(const struct search *s, variant a, variant b, const int *groups, int group);
void adopt(const struct search *s, variant into, variant from, const int *groups, int group);

/* moves.c */
/* Fills in the trial's choices, and returns the moves in them; none if the search is over. */
struct moves plan_moves(struct search *s, struct trial *trial);
void credit_moves(struct search *s, const struct trial *trial, struct moves moves);
/* For a trial that failed: rejects the move at fault, or arranges to find it. */
void blame_moves(struct search *s, const struct trial *trial, struct moves moves);

/* findings.c */
/* Takes a trial of `s->best`, or of the file's records, and keeps what has beaten the default again. */
void confirm(struct search *s, const struct trial *trial);
void save_findings(struct search *s);
void list_findings(struct search *s);

#endif
