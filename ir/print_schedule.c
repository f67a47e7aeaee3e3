/* A schedule in words, for `explain` and for the comments in printed IR. */
#include "ir/source.h"

#include <inttypes.h>

static const char *rewrite_text(struct context *cx, const struct rewrite *rewrite)
{
    const char *name = rewrite->var ? identifier_from(cx, rewrite->var->name) : "";
    switch (rewrite->kind) {
    case REWRITE_SPLIT:
        if (rewrite->role == ROLE_SERIAL)
            return format(cx, "split %s %" PRId64, name, rewrite->size);
        return format(cx, "split %s %" PRId64 " %s", name, rewrite->size,
                      rewrite->role == ROLE_GROUP ? "block" : role_name(rewrite->role));
    case REWRITE_UNROLL: return format(cx, "unroll %s", name);
    case REWRITE_NEST: return format(cx, "nest %s", name);
    case REWRITE_LANES: return "lanes";
    case REWRITE_ITEMS: return "items";
    case REWRITE_SHARE_SUM: return format(cx, "share the sum among %" PRId64 " items", rewrite->size);
    case REWRITE_TRANSFORM_DOWN: return "transform down";
    case REWRITE_TRANSFORM_ACROSS: return "transform across";
    case REWRITE_NEST_TRANSFORMS: break;
    }
    return format(cx, "nest the transforms and products of %" PRId64 " tiles by %" PRId64 " channels",
                  rewrite->size, rewrite->channels);
}

const char *schedule_text(struct context *cx, const struct rewrite *last)
{
    const char *own = rewrite_text(cx, last);
    return last->earlier ? format(cx, "%s; %s", schedule_text(cx, last->earlier), own) : own;
}
