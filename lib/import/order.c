#include "lib/import/order.h"

struct walk {
    struct context *cx;
    const struct shape *needs;
    int *followed; /* for each node that has been reached, one more than the needs that have been followed */
    struct shape order;
};

/* Depth first, with a stack of its own, since a chain of nodes may be very long. */
static void visit(struct walk *w, int64_t start)
{
    struct shape stack = {0};
    if (!w->followed[start]) {
        w->followed[start] = 1;
        PUSH(w->cx, stack, start);
    }
    while (stack.count) {
        int64_t node = stack.at[stack.count - 1];
        if (w->followed[node] > w->needs[node].count) {
            stack.count--;
            PUSH(w->cx, w->order, node);
            continue;
        }
        int64_t needed = w->needs[node].at[w->followed[node]++ - 1];
        if (!w->followed[needed]) {
            w->followed[needed] = 1;
            PUSH(w->cx, stack, needed);
        }
    }
}

struct shape order_nodes(struct context *cx, const struct shape *needs, int count, struct shape wanted)
{
    struct walk reached = {cx, needs, NEW_ARRAY(cx, int, count)};
    for (int i = 0; i < wanted.count; i++)
        visit(&reached, wanted.at[i]);
    struct walk sorted = {cx, needs, NEW_ARRAY(cx, int, count)};
    for (int node = 0; node < count; node++)
        if (reached.followed[node])
            visit(&sorted, node);
    return sorted.order;
}
