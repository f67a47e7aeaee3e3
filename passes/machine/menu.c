#include "passes/machine/menu.h"

#include <math.h>
#include <string.h>

struct menu *new_menu(struct compilation *c, size_t choice_size, bool worth_tuning)
{
    struct menu *menu = NEW(c->cx, struct menu);
    *menu =
        (struct menu){c, choice_size, worth_tuning && c->options.decisions && c->layer ? MOST_CANDIDATES : 1};
    return menu;
}

void offer(struct menu *menu, uint64_t family, double cost, const void *choice)
{
    if (isinf(cost) || (menu->count == menu->room && cost >= menu->offers[menu->count - 1].cost))
        return;
    int at = 0;
    while (at < menu->count && at < menu->room - 1 && (!family || menu->offers[at].family != family))
        at++;
    if (at == menu->count)
        menu->offers[menu->count++] =
            (struct offer){0, INFINITY, arena_alloc(menu->c->cx, 1, menu->choice_size)};
    if (cost >= menu->offers[at].cost)
        return;
    struct offer kept = {family, cost, memcpy(menu->offers[at].choice, choice, menu->choice_size)};
    for (; at && menu->offers[at - 1].cost > cost; at--)
        menu->offers[at] = menu->offers[at - 1];
    menu->offers[at] = kept;
}

const void *take_choice(struct menu *menu, const char *kind, const struct stmt *subject,
                        describe_choice *describe)
{
    if (menu->count <= 1)
        return menu->offers[0].choice;
    struct compilation *c = menu->c;
    struct candidate *candidates = NEW_ARRAY(c->cx, struct candidate, menu->count);
    for (int i = 0; i < menu->count; i++)
        candidates[i] =
            (struct candidate){describe(c->cx, subject, menu->offers[i].choice), menu->offers[i].cost};
    struct decision decision = {kind, subject, c->layer, menu->count, candidates};
    return menu->offers[c->options.decisions->decide(c->options.decisions, c->cx, &decision).candidate]
        .choice;
}
