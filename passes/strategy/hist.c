/* A histogram is shared by giving each part bins of its own, which are merged; or by atomics; or by both. */
#include "passes/strategy/strategy.h"

#include "passes/analysis/atomics.h"
#include "passes/rewrite/factor.h"
#include "passes/rewrite/flatten.h"

enum {
    COPIES_IN_FLIGHT = 4, /* so that a run of equal keys does not wait for its own stores */
    MOST_BYTES_IN_FLIGHT = 16 * 1024,
    WORK_OF_CPU_GROUP = 1 << 15,
    MOST_PARTIAL_BYTES = 64 << 20,
};

static int64_t bins_of(const struct stmt *hist)
{
    return shape_elements(hist->results.at[0]->shape) / point_count(hist->axes);
}

static int64_t bytes_of_segment(const struct stmt *hist)
{
    int64_t bytes = 0;
    EACH (var, result, hist->results)
        bytes += bins_of(hist) * scalar_bytes(result->type);
    return bytes;
}

static void give_copies(struct setting setting, struct stmt *hist, int64_t copies, enum role role)
{
    struct stmt *merged = factor_hist(setting.c->cx, hist, (struct deal){copies, true});
    give_role(vars_slice(hist->axes, role == ROLE_UNROLL ? hist->axes.count - 1 : 0, hist->axes.count), role);
    keep_stmt(setting, hist, NULL);
    choose_for(settled(setting), merged);
}

static void share_with_atomics(struct setting setting, struct stmt *hist, const char *reason)
{
    give_role(stmt_space(setting.c->cx, hist), ROLE_ITEM);
    keep_stmt(setting, hist, reason);
}

static void hist_in_item(struct setting setting, struct stmt *hist)
{
    const struct options *options = &setting.c->options;
    if (is_cpu(&options->target) && options->atomics)
        share_with_atomics(setting, hist, NULL);
    else if (is_cpu(&options->target) && !setting.settled && can_factor(hist) &&
             !holds_arrays(setting.c->cx, hist) &&
             COPIES_IN_FLIGHT * bytes_of_segment(hist) <= MOST_BYTES_IN_FLIGHT &&
             point_count(hist->folded) >= (int64_t)16 * COPIES_IN_FLIGHT * bins_of(hist))
        give_copies(setting, hist, COPIES_IN_FLIGHT, ROLE_UNROLL);
    else
        keep_stmt(setting, hist, NULL);
}

static void hist_in_group(struct setting setting, struct stmt *hist)
{
    const struct options *options = &setting.c->options;
    int64_t segments = point_count(hist->axes);
    int64_t copies = options->target.group_size / segments;
    if (!options->atomics && copies < 2) {
        give_role(hist->axes, ROLE_ITEM);
        keep_stmt(setting, hist, NULL);
    } else if (!options->atomics && can_factor(hist) && point_count(hist->folded) >= copies * bins_of(hist) &&
               segments * copies * bytes_of_segment(hist) <= options->target.local_bytes / 4) {
        give_copies(setting, hist, copies, ROLE_ITEM);
    } else {
        share_with_atomics(setting, hist, NULL);
    }
}

/* Each part has more points than bins, since it must clear and merge them all. */
static int64_t parts_across_groups(struct setting setting, const struct stmt *hist)
{
    const struct target *target = &setting.c->options.target;
    int64_t segments = point_count(hist->axes);
    int64_t work = work_of(setting.c->cx, hist) / segments;
    int64_t least = is_cpu(target) ? WORK_OF_CPU_GROUP : 8 * target->group_size;
    int64_t parts = min64(target->max_groups / segments, work / max64(least, 2 * bins_of(hist)));
    parts = min64(parts, MOST_PARTIAL_BYTES / (segments * bytes_of_segment(hist)));
    return max64(1, min64(parts, point_count(hist->folded)));
}

static void give_each_group_bins(struct setting setting, struct stmt *hist, bool fits_locally, bool atomic)
{
    struct context *cx = setting.c->cx;
    if (fits_locally) {
        int segment = hist->axes.count;
        struct stmt *map = nest_segments(cx, hist);
        give_groups(cx, map, segment);
        keep_stmt(setting, map, "each group has bins in local memory");
        return;
    }
    give_role(hist->axes, ROLE_GROUP);
    if (atomic)
        give_role(hist->folded, ROLE_ITEM);
    keep_stmt(setting, hist, "each group has bins in global memory");
}

static void hist_in_launches(struct setting setting, struct stmt *hist)
{
    struct context *cx = setting.c->cx;
    const struct options *options = &setting.c->options;
    const struct target *target = &options->target;
    bool atomic = options->atomics || !is_cpu(target);
    bool fits_locally = bytes_of_segment(hist) <= target->local_bytes / 2;
    bool locks = atomic && needs_lock(cx, options, hist->combiner);
    bool plenty = !options->atomics && !is_cpu(target) && point_count(hist->axes) >= items_to_fill(target);
    if (plenty || (hist->folded.count && !can_factor(hist))) {
        give_role(hist->axes, ROLE_ITEM);
        keep_stmt(setting, hist, "an item for each segment");
        return;
    }
    if (atomic && !fits_locally && !locks) {
        share_with_atomics(setting, hist, "all groups update bins in global memory");
        return;
    }
    /* A lock is a group's own, so bins in global memory that need one must belong to a group. */
    int64_t parts = parts_across_groups(setting, hist);
    bool merges = hist->folded.count && (parts > 1 || (locks && !fits_locally && !hist->axes.count));
    struct stmt *merged =
        merges ? factor_hist(cx, hist, (struct deal){parts, .granule = COPIES_IN_FLIGHT}) : NULL;
    give_each_group_bins(setting, hist, fits_locally, atomic);
    if (merged) {
        merged->notes.reason = "merges the bins of the parts, across groups";
        choose_for(settled(setting), merged);
    }
}

void choose_for_hist(struct setting setting, struct stmt *hist)
{
    const struct options *options = &setting.c->options;
    bool may_be_atomic =
        is_cpu(&options->target) ? options->atomics != ATOMICS_AUTO : setting.level != LEVEL_ITEM;
    struct stmt *narrowing = widen_fold(setting.c->cx, hist, may_be_atomic);
    switch (setting.level) {
    case LEVEL_GRID: hist_in_launches(setting, hist); break;
    case LEVEL_GROUP: hist_in_group(setting, hist); break;
    case LEVEL_ITEM: hist_in_item(setting, hist); break;
    }
    if (narrowing)
        choose_for(setting, narrowing);
}
