#include "ir/notes.h"

const char *algorithm_name(enum algorithm algorithm)
{
    static const char *const names[] = {ALGORITHM_NAMES};
    return names[algorithm];
}

void note_rewrite(struct context *cx, struct notes *notes, struct rewrite rewrite)
{
    rewrite.earlier = notes->schedule;
    notes->schedule = arena_copy(cx, &rewrite, 1, sizeof rewrite);
}

void note_reason(struct context *cx, struct notes *notes, struct reason reason)
{
    reason.earlier = notes->reason;
    notes->reason = arena_copy(cx, &reason, 1, sizeof reason);
}

void note_why(struct context *cx, struct notes *notes, enum reason_kind kind)
{
    if (kind)
        note_reason(cx, notes, (struct reason){kind});
}
