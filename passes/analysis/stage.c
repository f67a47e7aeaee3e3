#include "passes/analysis/stage.h"

#include "ir/linear.h"
#include "ir/work.h"

bool can_be_member(const struct stmt *stmt)
{
    return is_plain_map(stmt) && holds_only_reduces(stmt);
}

struct member new_member(struct context *cx, struct stmt *map)
{
    return (struct member){map, UNCUT, 0, reads_in(cx, map), count_macs(cx, one_stmt(cx, map))};
}

bool holds_all_readers(const struct stage *stage, const struct table *readers, const struct stmt *map)
{
    int64_t reads = 0;
    for (int reader = 0; reader < stage->count; reader++)
        EACH (expr, read, stage->members[reader].reads)
            reads += read->var == map->results.at[0];
    return reads && reads == table_number(readers, map->results.at[0]);
}

/* The reader's cut axis must move one index of the read, forwards, and the same one in every read. */
static bool add_reach(struct context *cx, const struct stage *stage, int reader, const struct expr *read,
                      struct member *member)
{
    const struct var *axis = cut_axis(&stage->members[reader]);
    int dim = UNCUT;
    for (int d = 0; axis && d < read->var->shape.count; d++) {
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

static int frame_of(const struct stage *stage, const struct member *member)
{
    const struct member *first = &stage->members[member->reaches.at[0].reader];
    for (int r = 0; r < member->reaches.count; r++) {
        struct reach reach = member->reaches.at[r];
        if (reach.scale != 1 || reach.offsets.lo || reach.offsets.hi ||
            stage->members[reach.reader].frame != first->frame)
            return stage->count;
    }
    return cut_extent(member) == cut_extent(first) ? first->frame : stage->count;
}

bool carry_cut(struct context *cx, const struct stage *stage, struct member *member)
{
    for (int reader = 0; reader < stage->count; reader++)
        EACH (expr, read, stage->members[reader].reads)
            if (read->var == member->map->results.at[0] && !add_reach(cx, stage, reader, read, member))
                return false;
    member->frame = frame_of(stage, member);
    return true;
}

struct stage find_stage(struct context *cx, struct stmts layers, const struct table *readers, int last,
                        int dim)
{
    struct stage stage = {.count = 0};
    if (!can_be_member(layers.at[last]) || extent_of(layers.at[last]->axes.at[dim]) == 1)
        return stage;
    stage.members[stage.count++] = new_member(cx, layers.at[last]);
    stage.members[0].dim = dim;
    for (int at = last - 1; at >= 0 && stage.count < MOST_MEMBERS; at--) {
        if (!can_be_member(layers.at[at]) || !holds_all_readers(&stage, readers, layers.at[at]))
            break;
        struct member member = new_member(cx, layers.at[at]);
        if (!carry_cut(cx, &stage, &member))
            break;
        stage.members[stage.count++] = member;
    }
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
        needed = member->dim == UNCUT ? (struct interval){0, 0} : needed;
        int64_t end = cut_extent(member) - 1;
        regions[i] = is_fixed
                         ? (struct interval){min64(max64(needed.lo, 0), end), min64(max64(needed.hi, 0), end)}
                         : (struct interval){0, min64(needed.hi - needed.lo, end)};
    }
}
