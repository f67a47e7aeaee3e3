#include "passes/machine/menu.h"

#include <math.h>
#include <string.h>

struct menu *new_menu(struct context *cx, const struct target *target, struct decisions *decisions,
                      const struct layer_record *layer, size_t choice_size)
{
    struct menu *menu = NEW(cx, struct menu);
    *menu = (struct menu){cx,    target,      decisions,
                          layer, choice_size, decisions && layer ? decisions->most_candidates : 1};
    menu->offers = NEW_ARRAY(cx, struct offer, menu->room);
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
            (struct offer){0, INFINITY, arena_alloc(menu->cx, 1, menu->choice_size)};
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
    /* Whoever decides may keep the candidates. */
    struct context *cx = root_of(menu->cx);
    struct candidate *candidates = NEW_ARRAY(cx, struct candidate, menu->count);
    for (int i = 0; i < menu->count; i++)
        candidates[i] = (struct candidate){describe(cx, menu->offers[i].choice), menu->offers[i].cost};
    struct decision decision = {kind, subject, menu->layer, menu->count, candidates};
    return menu->offers[menu->decisions->decide(menu->decisions, cx, &decision).candidate].choice;
}
