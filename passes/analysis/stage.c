#include "passes/analysis/stage.h"

#include "ir/linear.h"
#include "ir/work.h"

static bool can_be_member(const struct stmt *stmt)
{
    return is_plain_map(stmt) && holds_only_reduces(stmt);
}

static struct member new_member(struct context *cx, struct stmt *map, int dim)
{
    return (struct member){map, dim, reads_in(cx, map), count_macs(cx, one_stmt(cx, map))};
}

/* The reader's cut axis must move one index of the read, forwards, and the same one in every read. */
static bool add_reach(struct context *cx, const struct stage *stage, int reader, const struct expr *read,
                      struct member *member)
{
    const struct member *from = &stage->members[reader];
    const struct var *axis = from->map->axes.at[from->dim];
    int dim = -1;
    for (int d = 0; d < read->var->shape.count; d++) {
        if (!expr_uses(read->args.at[d], axis))
            continue;
        if (dim >= 0)
            return false;
        dim = d;
    }
    int64_t scale;
    if (dim < 0 || (member->dim >= 0 && member->dim != dim) ||
        !stride_along(cx, read->args.at[dim], axis, &scale) || scale < 1)
        return false;
    member->dim = dim;
    struct interval offsets = substitute(cx, read->args.at[dim], axis, make_index(cx, 0))->range;
    PUSH(cx, member->reaches, (struct reach){reader, scale, offsets});
    return true;
}

/* False unless the stage holds every reader of the map. */
static bool add_member(struct context *cx, struct stage *stage, const struct table *readers, struct stmt *map)
{
    struct member member = new_member(cx, map, -1);
    for (int reader = 0; reader < stage->count; reader++)
        EACH (expr, read, stage->members[reader].reads)
            if (read->var == map->results.at[0] && !add_reach(cx, stage, reader, read, &member))
                return false;
    if (!member.reaches.count || member.reaches.count != table_number(readers, map->results.at[0]))
        return false;
    stage->members[stage->count++] = member;
    return true;
}

struct stage find_stage(struct context *cx, struct stmts layers, const struct table *readers, int last,
                        int dim, int most)
{
    struct stage stage = {.count = 0};
    if (!can_be_member(layers.at[last]) || extent_of(layers.at[last]->axes.at[dim]) == 1)
        return stage;
    stage.members[stage.count++] = new_member(cx, layers.at[last], dim);
    for (int at = last - 1; at >= 0 && stage.count < most; at--)
        if (!can_be_member(layers.at[at]) || !add_member(cx, &stage, readers, layers.at[at]))
            break;
    return stage;
}

void find_regions(const struct stage *stage, int count, int64_t start, int64_t step, bool is_fixed,
                  struct interval *regions)
{
    for (int i = 0; i < count; i++) {
        const struct member *member = &stage->members[i];
        struct interval needed =
            i ? (struct interval){INT64_MAX, INT64_MIN} : (struct interval){start, start + step - 1};
        for (int r = 0; r < member->reaches.count; r++) {
            struct reach reach = member->reaches.at[r];
            needed.lo = min64(needed.lo, reach.scale * regions[reach.reader].lo + reach.offsets.lo);
            needed.hi = max64(needed.hi, reach.scale * regions[reach.reader].hi + reach.offsets.hi);
        }
        int64_t end = cut_extent(member) - 1;
        regions[i] = is_fixed
                         ? (struct interval){min64(max64(needed.lo, 0), end), min64(max64(needed.hi, 0), end)}
                         : (struct interval){0, min64(needed.hi - needed.lo, end)};
    }
}
