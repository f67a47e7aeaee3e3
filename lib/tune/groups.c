/* Which places stand or fall together. */
#include "lib/tune/search.h"

#include <string.h>

struct table choices_of(const struct search *s, variant v)
{
    struct table choices = {s->cx, .by_text = true};
    for (int place = 0; place < s->places; place++)
        for (int i = 0; i < v[place]->picks.count; i++) {
            struct pick pick = v[place]->picks.at[i];
            if (pick.candidate)
                table_put(&choices, pick.question->key.subject, label_of(pick));
        }
    return choices;
}

variant variant_in(const struct search *s, const struct trial *trial, int index)
{
    variant v = NEW_ARRAY(s->cx, const struct outcome *, s->places);
    for (int place = 0; place < s->places; place++)
        v[place] = &trial->outcomes[index * s->places + place];
    return v;
}

static int last_of(const int *groups, int place)
{
    while (groups[place] != place)
        place = groups[place];
    return place;
}

static void join(int *groups, int a, int b)
{
    a = last_of(groups, a);
    b = last_of(groups, b);
    groups[min64(a, b)] = (int)max64(a, b);
}

static bool is_disputed(const struct table *choices, int count, const char *subject)
{
    const char *first = table_get(&choices[0], subject);
    for (int i = 1; i < count; i++) {
        const char *other = table_get(&choices[i], subject);
        if (strcmp(first ? first : "", other ? other : "") != 0)
            return true;
    }
    return false;
}

int *group_places(const struct search *s, const variant *variants, int count)
{
    int *groups = NEW_ARRAY(s->cx, int, s->places);
    for (int place = 0; place < s->places; place++)
        groups[place] = place;
    struct table *choices = NEW_ARRAY(s->cx, struct table, count);
    for (int v = 0; v < count; v++)
        choices[v] = choices_of(s, variants[v]);
    /* One answer serves all the places that ask about one subject. */
    struct table first_askers = {s->cx, .by_text = true};
    for (int v = 0; v < count; v++)
        for (int place = 0; place < s->places; place++) {
            const struct outcome *outcome = variants[v][place];
            join(groups, place, outcome->partner);
            for (int i = 0; i < outcome->picks.count; i++) {
                const char *subject = outcome->picks.at[i].question->key.subject;
                if (!is_disputed(choices, count, subject))
                    continue;
                if (!table_number(&first_askers, subject))
                    table_add(&first_askers, subject, place + 1);
                join(groups, place, (int)table_number(&first_askers, subject) - 1);
            }
        }
    for (int place = 0; place < s->places; place++)
        groups[place] = last_of(groups, place);
    return groups;
}

double time_of(const struct search *s, variant v, const int *groups, int group)
{
    double time = 0;
    for (int place = 0; place < s->places; place++)
        time += !groups || groups[place] == group ? v[place]->time : 0;
    return time;
}

static bool picks_differ(const struct outcome *a, const struct outcome *b)
{
    for (int i = 0; i < a->picks.count && a->picks.count == b->picks.count; i++)
        if (strcmp(label_of(a->picks.at[i]), label_of(b->picks.at[i])) != 0)
            return true;
    return a->picks.count != b->picks.count;
}

bool answers_differ(const struct search *s, variant a, variant b, const int *groups, int group)
{
    for (int place = 0; place < s->places; place++)
        if ((!groups || groups[place] == group) && picks_differ(a[place], b[place]))
            return true;
    return false;
}

void adopt(const struct search *s, variant into, variant from, const int *groups, int group)
{
    for (int place = 0; place < s->places; place++)
        if (!groups || groups[place] == group)
            into[place] = from[place];
}
