/* Every tile of a sum such as a weight gradient reads through two large operands, so neither stays in a
 * cache. Such a sum is cut into parts whose operands do, and a second launch adds the parts up. */
#include "passes/strategy/strategies.h"

#include "passes/analysis/access.h"
#include "passes/rewrite/split.h"

#include <stdlib.h>

static bool moves_every_operand(const struct site *site, const struct var *axis)
{
    EACH (access, access, site->accesses)
        if (!stride_of(access, axis))
            return false;
    return true;
}

/* Of what the tiles share, and so for one point of the axes along which they share nothing. 0 if the sum has
 * weights, or a small operand, which can stay while the other passes through. */
static int64_t shared_bytes(const struct target *target, const struct survey *survey)
{
    struct sweeps sweeps = {.count = 0};
    EACH (var, axis, survey->stmt->axes)
        add_sweep(&sweeps, axis, moves_every_operand(survey->hottest, axis) ? 1 : extent_of(axis), 1);
    if (!sweeps.count)
        return 0;
    add_whole_sweeps(&sweeps, survey->hottest->loops);
    int64_t all = 0;
    int passing = 0;
    EACH (access, access, survey->hottest->accesses) {
        if (!expr_uses_any(access->offset, survey->hottest->loops))
            continue;
        int64_t bytes = footprint(access, &sweeps) * access->bytes;
        if (access->array->constant || stays_in(target, target->cache_bytes, bytes))
            return 0;
        all += bytes;
        passing++;
    }
    return passing > 1 ? all : 0;
}

static int64_t reach_of(const struct site *site, const struct var *axis)
{
    int64_t reach = 0;
    EACH (access, access, site->accesses)
        reach += stride_of(access, axis) == IRREGULAR ? 0 : llabs(stride_of(access, axis));
    return reach;
}

/* Splits an axis, so that the first ones count at least `wanted` parts, or as near as `most` allows. */
static int gather_parts(struct context *cx, struct stmt *reduce, int64_t wanted, int64_t most)
{
    int count = 0;
    for (int64_t parts = 1; parts < wanted && count < reduce->folded.count; count++) {
        int64_t extent = extent_of(reduce->folded.at[count]);
        int64_t pieces = 1;
        for (int64_t tried = 2; tried <= min64(extent, most / parts) && parts * pieces < wanted; tried++)
            pieces = extent % tried ? pieces : tried;
        if (pieces == 1 || (pieces == extent && count + 1 == reduce->folded.count))
            break;
        if (pieces < extent) {
            split_axis(cx, reduce, reduce->folded.at[count], extent / pieces);
            return count + 1;
        }
        parts *= pieces;
    }
    return count;
}

int cut_into_cached_parts(struct setting setting, struct stmt *map, struct stmt *reduce)
{
    struct context *cx = setting.c->cx;
    const struct target *target = setting.target;
    if (!target->machine->caches_blocks || setting.level != LEVEL_GRID || setting.c->options.max_memory ||
        !reduce->combiner->commutative || reduce->body.count)
        return 0;
    struct survey survey = survey_stmt(cx, map);
    int64_t bytes = survey.hottest->stmt == reduce ? shared_bytes(target, &survey) : 0;
    int64_t wanted = (int64_t)((double)bytes / (target->machine->part_share * (double)target->cache_bytes));
    /* Each part stores every result once more. */
    int64_t most = min64(point_count(reduce->folded) / target->machine->cached_part_points,
                         target->machine->most_strip_bytes / scalar_bytes(TYPE_F32) / point_count(map->axes));
    if (wanted < 2 || most < 2)
        return 0;
    reduce->folded = axes_by_score(cx, survey.hottest, survey.hottest->loops, reach_of);
    return gather_parts(cx, reduce, wanted, most);
}
