/* Counts the loads and stores of a round. Reuse shows up as fewer of them: an operand that ignores an axis,
 * or slides along it, is loaded once for many points. */
#include "passes/schedule/round.h"

#include "passes/analysis/halves.h"
#include "passes/rewrite/transpose_stores.h"

#include <math.h>
#include <stdlib.h>

static int64_t lane_stride(const struct round *round, const struct access *access)
{
    return round->lane ? stride_of(access, round->lane) : 0;
}

bool gets_packed(const struct round *round, const struct access *access)
{
    bool is_strided = lane_stride(round, access) && lane_stride(round, access) != 1;
    return (access->array->constant || is_strided) && is_packable(access) &&
           (access->array->constant ||
            copy_pays(round->target, COST_GATHERED_USE, executions_of(round->survey, round->site),
                      whole_footprint(access), 1));
}

bool is_walked(const struct round *round, const struct access *access)
{
    return round->loop && stride_of(access, round->loop) != IRREGULAR &&
           !expr_uses(access->guard, round->loop);
}

static bool continues_run(const struct access *access, struct sweep sweep, int64_t span)
{
    int64_t step = llabs(stride_of(access, sweep.axis)) * sweep.step;
    return step && step <= span + 1 && !expr_uses(access->guard, sweep.axis);
}

struct runs runs_of(const struct round *round, const struct access *access, struct sweeps sweeps)
{
    int64_t span = access->read ? dot_width_of(round->site->stmt) : 1;
    if (gets_packed(round, access)) {
        int64_t in_tile = footprint(access, &round->tile);
        int bytes =
            scalar_bytes(access->operand ? before_widening(access->operand)->type : access->array->type);
        return (struct runs){ceil_div(footprint(access, &sweeps), in_tile), in_tile * span * bytes,
                             gcd(GPU_LOAD_BYTES, in_tile * span * bytes)};
    }
    /* Between the values of each axis at which runs start; 0 if only one does. */
    int64_t spacings[2 * MAX_AXES];
    for (int i = 0; i < access->axes.count; i++)
        spacings[i] = 1;
    for (int i = 0; i < sweeps.count; i++) {
        struct sweep sweep = sweeps.at[i];
        bool is_lanes = sweep.axis == round->lane && sweep.step == 1;
        /* Only lanes are stored together, and only without gaps. */
        if (!continues_run(access, sweep, span) ||
            (!access->read && (!is_lanes || stride_of(access, sweep.axis) != 1)))
            continue;
        span += llabs(stride_of(access, sweep.axis)) * sweep.step * (sweep.count - 1);
        int64_t *spacing = &spacings[vars_find(access->axes, sweep.axis)];
        int64_t covered = sweep.step * sweep.count;
        *spacing = covered == extent_of(sweep.axis)  ? 0
                   : extent_of(sweep.axis) % covered ? *spacing
                                                     : covered;
        sweeps.at[i] = sweeps.at[--sweeps.count];
        i = -1;
    }
    int bytes = scalar_bytes(access->array->type);
    int64_t alignment = GPU_LOAD_BYTES;
    for (int i = 0; i < access->axes.count; i++)
        alignment =
            gcd(alignment, (access->strides[i] == IRREGULAR ? 1 : access->strides[i]) * spacings[i] * bytes);
    return (struct runs){footprint(access, &sweeps), span * bytes, alignment};
}

/* For each of its loads, if the warp lies as a square across the lanes' axis and another. */
static int64_t lines_of_warp(const struct round *round, const struct access *access, struct runs runs,
                             bool is_packed)
{
    enum { SIDE = 4 };
    struct vars axes = round->survey->stmt->axes;
    const struct var *last = round->lane || !axes.count ? round->lane : axes.at[axes.count - 1];
    int64_t rows = 1;
    EACH (var, axis, axes)
        rows = axis != last && stride_of(access, axis) ? SIDE : rows;
    if (!stride_of(access, last))
        return rows;
    return rows * (is_packed || stride_of(access, last) == 1
                       ? min64(SIDE, ceil_div(SIDE * runs.bytes, GPU_LINE_BYTES))
                       : SIDE);
}

/* Where registers are words, any aligned run of up to 128 bits is one load. */
static void add_runs(const struct round *round, const struct access *access, bool is_packed,
                     struct work *work)
{
    const struct machine *m = round->target->machine;
    struct runs runs = runs_of(round, access, round->body);
    int64_t loads = runs.rows * ceil_div(runs.bytes, runs.alignment);
    bool walks = is_walked(round, access);
    bool is_padded = !is_packed && !is_value(access->guard, 1);
    bool chains = round->target->chains_addresses && runs.bytes <= runs.alignment && (is_packed || !walks);
    int64_t links = chains ? loads - 1 : 0;
    work->counts[COST_OPERATION] +=
        (double)((loads - links) * (m->load_instructions + (walks ? 0 : m->address_instructions)) +
                 links * m->link_instructions + (is_padded && !walks ? loads * m->guard_instructions : 0));
    work->counts[COST_MOVE] +=
        (double)(loads * lines_of_warp(round, access, runs, is_packed)) * line_instructions(round->target);
}

bool has_long_epilogue(const struct target *target, const struct survey *survey,
                       const struct schedule *schedule)
{
    int copies = 1;
    for (int i = 0; i < schedule->axes.count; i++)
        copies *= schedule->cuts[i].unroll;
    int operations = survey->sites.at[0]->operations;
    return survey->stmt->kind == STMT_MAP && survey->hottest != survey->sites.at[0] &&
           operations >= target->machine->rolled_operations &&
           operations * copies >= target->machine->rolled_tile_operations;
}

/* How many of the tile's copies lie side by side, if its stores are transposed; else 0. An epilogue that
 * becomes a loop has only one at hand. */
static int64_t transposed_copies(const struct round *round, const struct access *access)
{
    if (access->read || scalar_bytes(access->array->type) != 4 || round->lanes < TRANSPOSED_WORDS ||
        has_long_epilogue(round->target, round->survey, round->trial))
        return 0;
    for (int i = 0; i < round->tile.count; i++)
        if (stride_of(access, round->tile.at[i].axis) == 1 && round->tile.at[i].count >= TRANSPOSED_WORDS)
            return round->tile.at[i].count;
    return 0;
}

/* How many instructions move one vector or scalar of an access that is not packed. */
static int64_t instructions_for(const struct round *round, const struct access *access)
{
    const struct machine *m = round->target->machine;
    int64_t lanes = round->lanes;
    int64_t stride = lane_stride(round, access);
    bool padded = stride && lanes > extent_of(round->lane);
    if (!stride || stride == 1)
        return padded ? m->masked_instructions : 1;
    if (stride == IRREGULAR)
        return is_nested(round->trial, access) ? 1 : m->gather_instructions * lanes;
    int64_t copies = transposed_copies(round, access);
    if (copies)
        return (lanes + TRANSPOSED_WORDS) * ceil_div(copies, TRANSPOSED_WORDS) / copies;
    return access->read ? min64(2 * llabs(stride) - 1 + padded, 2 * lanes) : m->scatter_instructions * lanes;
}

/* Rows a multiple of the way size apart compete for one set of the first cache. */
static bool thrashes(const struct round *round, const struct access *access)
{
    int64_t way = round->target->machine->way_bytes;
    int64_t rivals = 1;
    for (int i = 0; i < round->tile.count; i++) {
        int64_t bytes = llabs(stride_of(access, round->tile.at[i].axis)) * round->tile.at[i].step *
                        scalar_bytes(access->array->type);
        rivals *= bytes ? ceil_div(round->tile.at[i].count * gcd(bytes, way), way) : 1;
    }
    return rivals >= round->target->machine->cache_ways;
}

/* The share of a panel of weights that has left the core's cache when the next tile reads it again. The next
 * panel is on its way in meanwhile. */
static double evicted_share(const struct round *round, const struct access *access)
{
    if (!access->array->constant || executions_of(round->survey, round->site) / whole_footprint(access) <=
                                        round->target->machine->most_copies)
        return 0;
    struct sweeps sum = round->tile;
    add_whole_sweeps(&sum, round->site->loops);
    double panel = (double)footprint(access, &sum) * round->lanes * access->bytes;
    return fmax(0,
                fmin(1, panel / (double)round->target->cache_bytes - round->target->machine->resident_share));
}

/* Where each round of a long loop reads another row: the lines that its scalars may lie in, or the second
 * line of each vector if rows are not whole vectors. */
static double further_lines(const struct round *round, const struct access *access, double loads)
{
    const struct machine *m = round->target->machine;
    int64_t step = round->loop ? llabs(stride_of(access, round->loop)) : 0;
    if (!step || step * access->bytes < m->wasted_run_bytes || extent_of(round->loop) < m->prefetching_steps)
        return 0;
    return !lane_stride(round, access) ? 2 : step % round->lanes ? loads : 0;
}

static void add_vectors(const struct round *round, const struct access *access, bool is_packed,
                        struct work *work)
{
    double count =
        (double)footprint(access, &round->body) * (is_packed ? 1 : (double)instructions_for(round, access));
    bool is_vector = lane_stride(round, access);
    work->counts[COST_MOVE] += access->read ? count : 2 * count;
    work->counts[!is_vector  ? COST_SCALAR_LOAD
                 : is_packed ? COST_PACKED_LOAD
                             : COST_VECTOR_LOAD] +=
        count * (!is_packed && thrashes(round, access) ? round->target->machine->thrashing_factor : 1);
    work->counts[COST_VECTOR_LOAD] += is_packed ? 0 : further_lines(round, access, count);
    work->counts[COST_DISTANT_LOAD] += is_vector ? count * evicted_share(round, access) : 0;
}

void add_moves(const struct round *round, const struct access *access, struct work *work)
{
    const struct machine *m = round->target->machine;
    bool is_packed = gets_packed(round, access);
    int operations =
        access->operations - (m->computes_halves && access->operand && is_widened_half(access->operand));
    if (!is_packed && !is_nested(round->trial, access))
        work->counts[COST_OPERATION] += (double)footprint(access, &round->body) * fmax(0, operations);
    (m->computes_in_lanes ? add_vectors : add_runs)(round, access, is_packed, work);
}
