/* Whether a round fits the registers, which are vectors or 32-bit words. The spare ones are what LLVM and
 * Mesa were seen to need. */
#include "passes/schedule/round.h"

#include <stdlib.h>

enum { WORD_BYTES = 4, POINTER_WORDS = 2, BORDER_WORDS = 4, CARRY_WORDS = 2, MOST_DOT_SUMS = 12 };

/* How many of the unrolled steps see the same element of the access. */
static int64_t window_of(const struct round *round, const struct access *access)
{
    int64_t window = 1;
    int64_t alone = footprint(access, &round->tile);
    EACH (var, fold, round->unrolled) {
        struct sweeps wider = round->tile;
        add_sweep(&wider, fold, extent_of(fold), 1);
        if (footprint(access, &wider) < alone * extent_of(fold))
            window *= extent_of(fold);
    }
    return window;
}

/* The operand with the most values streams through one register; the others are held while it does. */
static int64_t vectors_for(const struct round *round)
{
    const struct access *streamed = NULL;
    int64_t most = 0;
    int64_t all = 0;
    EACH (access, access, round->site->accesses) {
        int64_t values = footprint(access, &round->tile);
        all += values;
        if (values > most || (values == most && !access->array->constant)) {
            most = values;
            streamed = access;
        }
    }
    int64_t held = streamed ? (all - most) * window_of(round, streamed) : 0;
    /* One more is for the products of pairs, or for loads that overlap between unrolled steps. */
    bool holds_product = dot_width_of(round->site->stmt) > 1 && round->target->dot_product == DOT_X86_PAIRS;
    return points_of(&round->tile) * round->site->stmt->results.count + held +
           min64(round->site->operations, 4) + (holds_product || round->unrolled.count);
}

/* With no loop left in a sum, the driver's compiler lifts an operand that ignores the lanes out of the loop
 * around the tile, and spills it. */
static bool gets_lifted(const struct round *round)
{
    EACH (access, access, round->site->accesses)
        if (round->lane && !stride_of(access, round->lane) &&
            footprint(access, &round->body) > round->target->registers)
            return true;
    return false;
}

static int64_t words_of(struct runs runs)
{
    return runs.rows * ceil_div(runs.bytes, WORD_BYTES);
}

/* As in a depthwise layer. The data then streams through the registers, and the weights wait in them. */
static bool all_have_lanes(const struct round *round)
{
    EACH (access, access, round->site->accesses)
        if (!round->lane || !stride_of(access, round->lane))
            return false;
    return true;
}

/* Whether the tile's windows lie further apart than the taps of one. */
static bool is_strided(const struct round *round, const struct access *access)
{
    for (int i = 0; i < round->tile.count; i++) {
        bool is_dense = !expr_uses(access->guard, round->tile.at[i].axis);
        EACH (var, loop, round->site->loops)
            is_dense = is_dense ||
                       llabs(stride_of(access, loop)) == llabs(stride_of(access, round->tile.at[i].axis));
        if (!is_dense)
            return true;
    }
    return false;
}

static int64_t operand_words(const struct round *round, const struct access *access)
{
    struct runs all = runs_of(round, access, round->body);
    struct runs step = runs_of(round, access, round->tile);
    bool is_packed = gets_packed(round, access);
    bool slides = footprint(access, &round->body) <
                  footprint(access, &round->tile) * (points_of(&round->body) / points_of(&round->tile));
    struct runs one_load = {all.rows, max64(step.bytes, min64(all.bytes, all.alignment))};
    int64_t values = words_of(slides ? all : all.bytes > step.bytes ? one_load : step);
    if (all_have_lanes(round))
        values = is_packed ? words_of(all) : words_of(step) + 2 * ceil_div(step.bytes, WORD_BYTES);
    /* An offset, and a pointer for each row that may be padding. */
    bool is_padded = is_walked(round, access) && !is_packed && !is_value(access->guard, 1);
    /* Each further direction in which the tile may meet a border keeps a coordinate and its tests. */
    int borders = 0;
    for (int i = 0; i < round->tile.count && !is_packed; i++)
        borders += expr_uses(access->guard, round->tile.at[i].axis);
    /* Beside two sets of sums, Mesa keeps copies of the pointers. */
    int64_t row_words = round->in_halves ? 2 * POINTER_WORDS + 1 : POINTER_WORDS;
    /* Without them, it needs one pointer more on Valhall to start strided rows. */
    bool needs_spare = !round->in_halves && is_strided(round, access);
    int64_t pointers = is_padded ? (all.rows + needs_spare) * row_words : 0;
    return values + 1 + BORDER_WORDS * max64(0, borders - 1) + pointers;
}

static bool words_fit(const struct target *target, int64_t words)
{
    return words * WORD_BYTES <= (int64_t)target->registers * target->vector_bytes;
}

static int64_t words_for(const struct round *round)
{
    int64_t bytes = round->in_halves ? scalar_bytes(TYPE_F16) : 0;
    EACH (var, result, round->site->stmt->results)
        bytes += max64(WORD_BYTES, scalar_bytes(result->type));
    int64_t words = points_of(&round->tile) * bytes / WORD_BYTES;
    words += round->site->loops.count + round->tile.count; /* counters, and the tile's position */
    EACH (access, access, round->site->accesses)
        words += operand_words(round, access);
    return words + (round->in_halves ? CARRY_WORDS : 0);
}

bool sums_fit(const struct round *round)
{
    if (round->target->machine->computes_in_lanes)
        return vectors_for(round) <= round->target->registers &&
               (round->loop || !round->unrolled.count || !gets_lifted(round));
    /* Mesa spills larger tiles of dot products on Bifrost. */
    return (dot_width_of(round->site->stmt) == 1 || points_of(&round->tile) <= MOST_DOT_SUMS) &&
           words_fit(round->target, words_for(round));
}

/* After the loops, each constant that several points share waits in registers beside the sums. So does what
 * is derived from it, which is much where the arithmetic has 64 bits, as in a requantisation. */
bool wide_epilogue_fits(const struct round *round)
{
    enum { WORDS_FOR_WIDE_CHANNEL = 10, WORDS_FOR_WIDE_OPERAND = 4 };
    int64_t channels = 0;
    int64_t words = points_of(&round->tile);
    EACH (access, access, round->survey->sites.at[0]->accesses)
        if (access->array->constant)
            channels = max64(channels, footprint(access, &round->tile));
        else if (access->read)
            words += WORDS_FOR_WIDE_OPERAND;
    words += max64(channels, 2) * WORDS_FOR_WIDE_CHANNEL;
    return round->target->machine->computes_in_lanes || points_of(&round->tile) == 1 ||
           words_fit(round->target, words);
}
