/* A histogram is shared by giving each part bins of its own, which are merged; or by atomics; or by both. */
#include "passes/strategy/strategies.h"

#include "ir/linear.h"
#include "passes/analysis/atomics.h"
#include "passes/rewrite/factor.h"
#include "passes/rewrite/flatten.h"
#include "passes/rewrite/split.h"

enum { MOST_PARTIAL_BYTES = 64 << 20, GRANULE = 4 };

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
    keep_stmt(setting, hist, REASON_NONE);
    add_task(settled(setting), TASK_OPEN, merged);
}

static void share_with_atomics(struct setting setting, struct stmt *hist, enum reason_kind reason)
{
    give_role(stmt_space(setting.c->cx, hist), ROLE_ITEM);
    keep_stmt(setting, hist, reason);
}

/* Whether each step of the innermost axis goes to the next bin, as when whole rows are added up. */
static bool fills_rows(struct context *cx, const struct stmt *hist)
{
    if (!hist->folded.count || !hist->place.count || hist->combiner->body.count)
        return false;
    const struct var *column = hist->folded.at[hist->folded.count - 1];
    EACH (stmt, inner, hist->body)
        if (vars_has(free_vars(cx, inner), column))
            return false;
    struct shape shape = hist->results.at[0]->shape;
    struct exprs indices = stmt_destination(cx, hist);
    int64_t stride;
    return !expr_uses(in_bounds(cx, shape, indices), column) &&
           stride_along(cx, access_offset(cx, shape, indices), column, &stride) && stride == 1;
}

/* An axis that the place only compares with numbers chooses between whole updates. Copies need no choice. */
static void unroll_choice(struct context *cx, const struct stmt *hist, struct var *axis)
{
    enum { MOST_COPIES = 8 };
    struct exprs nodes = expr_nodes(cx, hist->place);
    EACH (expr, e, nodes)
        if (is_op(e, OP_SELECT) && e->args.at[0]->uses.count == 1 && expr_uses(e->args.at[0], axis) &&
            extent_of(axis) <= MOST_COPIES)
            axis->role = ROLE_UNROLL;
}

/* Lanes never meet in a bin of a row, so one thread can change a vector of them at once. */
static bool update_in_lanes(struct setting setting, struct stmt *hist)
{
    struct context *cx = setting.c->cx;
    if (!setting.target->machine->computes_in_lanes || setting.settled || !fills_rows(cx, hist))
        return false;
    int last = hist->folded.count - 1;
    struct var *column = hist->folded.at[last];
    int lanes = lanes_for(setting.target, hist, gcd(extent_of(column), MAX_LANES));
    if (lanes == 1)
        return false;
    if (last)
        unroll_choice(cx, hist, hist->folded.at[last - 1]);
    split_axis(cx, hist, column, lanes).inner->role = ROLE_VECTOR;
    return true;
}

/* Copies of the bins keep a run of equal keys from waiting for its own stores. */
static void hist_in_item(struct setting setting, struct stmt *hist, bool atomic)
{
    int64_t copies = setting.target->machine->chains_in_flight;
    if (atomic)
        share_with_atomics(setting, hist, REASON_NONE);
    else if (!update_in_lanes(setting, hist) && copies > 1 && !setting.settled && can_factor(hist) &&
             !holds_arrays(hist) &&
             copies * bytes_of_segment(hist) <= setting.target->first_cache_bytes / 2 &&
             point_count(hist->folded) >= setting.target->machine->copied_bin_points * copies * bins_of(hist))
        give_copies(setting, hist, copies, ROLE_UNROLL);
    else
        keep_stmt(setting, hist, REASON_NONE);
}

static void hist_in_group(struct setting setting, struct stmt *hist)
{
    const struct options *options = &setting.c->options;
    int64_t segments = point_count(hist->axes);
    int64_t copies = options->target.group_size / segments;
    if (!options->atomics && copies < 2) {
        give_role(hist->axes, ROLE_ITEM);
        keep_stmt(setting, hist, REASON_NONE);
    } else if (!options->atomics && can_factor(hist) && point_count(hist->folded) >= copies * bins_of(hist) &&
               segments * copies * bytes_of_segment(hist) <= options->target.local_bytes / 4) {
        give_copies(setting, hist, copies, ROLE_ITEM);
    } else {
        share_with_atomics(setting, hist, REASON_NONE);
    }
}

/* Each part has more points than bins, since it must clear and merge them all. */
static int64_t parts_across_groups(struct setting setting, const struct stmt *hist)
{
    const struct target *target = setting.target;
    int64_t segments = point_count(hist->axes);
    bool has_costly_copies = !has_items(target) && bytes_of_segment(hist) > target->local_bytes / 4;
    int64_t wanted = has_costly_copies ? ceil_div(target->cores, segments) : target->max_groups / segments;
    int64_t work = work_of(setting.c->cx, hist) / segments;
    int64_t least = (int64_t)target->machine->hist_item_points * target->group_size;
    int64_t parts = min64(wanted, work / max64(least, 2 * bins_of(hist)));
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
        keep_stmt(setting, map, REASON_LOCAL_BINS);
        return;
    }
    give_role(hist->axes, ROLE_GROUP);
    if (atomic)
        give_role(hist->folded, ROLE_ITEM);
    else
        update_in_lanes(setting, hist);
    keep_stmt(setting, hist, REASON_GLOBAL_BINS);
}

static void hist_in_launches(struct setting setting, struct stmt *hist, bool atomic)
{
    struct context *cx = setting.c->cx;
    const struct options *options = &setting.c->options;
    const struct target *target = &options->target;
    bool fits_locally = bytes_of_segment(hist) <= target->local_bytes / 2;
    bool locks = atomic && needs_lock(cx, target, options->atomics, hist->combiner);
    bool plenty = atomic && !options->atomics && point_count(hist->axes) >= items_to_fill(target);
    if (plenty || (hist->folded.count && !can_factor(hist))) {
        give_role(hist->axes, ROLE_ITEM);
        keep_stmt(setting, hist, REASON_ITEM_PER_SEGMENT);
        return;
    }
    if (atomic && !fits_locally && !locks) {
        share_with_atomics(setting, hist, REASON_SHARED_BINS);
        return;
    }
    /* A lock is a group's own, so bins in global memory that need one must belong to a group. */
    int64_t parts = parts_across_groups(setting, hist);
    bool merges = hist->folded.count && (parts > 1 || (locks && !fits_locally && !hist->axes.count));
    struct stmt *merged = merges ? factor_hist(cx, hist, (struct deal){parts, .granule = GRANULE}) : NULL;
    give_each_group_bins(setting, hist, fits_locally, atomic);
    if (merged) {
        note_why(cx, &merged->notes, REASON_MERGES_BINS);
        add_task(settled(setting), TASK_OPEN, merged);
    }
}

void choose_for_hist(struct setting setting, struct stmt *hist)
{
    const struct options *options = &setting.c->options;
    bool may_be_atomic =
        has_items(setting.target) ? setting.level != LEVEL_ITEM : options->atomics != ATOMICS_AUTO;
    struct stmt *narrowing = widen_fold(setting.c->cx, hist, may_be_atomic);
    switch (setting.level) {
    case LEVEL_GRID: hist_in_launches(setting, hist, may_be_atomic); break;
    case LEVEL_GROUP: hist_in_group(setting, hist); break;
    case LEVEL_ITEM: hist_in_item(setting, hist, may_be_atomic); break;
    }
    if (narrowing)
        add_task(setting, TASK_OPEN, narrowing);
}
