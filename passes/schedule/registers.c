/* Whether a round fits the registers, which are vectors or 32-bit words. The spare ones are what LLVM and
 * Mesa were seen to need. */
#include "passes/schedule/round.h"

#include <stdlib.h>

enum {
    WORD_BYTES = 4,
    POINTER_WORDS = 2,
    BORDER_WORDS = 4,
    CARRY_WORDS = 2,
    CHAIN_WORDS = 4,
    STRIP_WORDS = 4
};

static bool slides_along(const struct round *round, const struct access *access, const struct var *fold)
{
    struct sweeps wider = round->tile;
    add_sweep(&wider, fold, extent_of(fold), 1);
    return footprint(access, &wider) < footprint(access, &round->tile) * extent_of(fold);
}

/* How many of the unrolled steps see the same element of the access. */
static int64_t window_of(const struct round *round, const struct access *access)
{
    int64_t window = 1;
    EACH (var, fold, round->unrolled)
        window *= slides_along(round, access, fold) ? extent_of(fold) : 1;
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
 * around the tile, and spills it. On x86 a product takes an operand from the stack, so a few spills are free.
 */
static bool gets_lifted(const struct round *round)
{
    EACH (access, access, round->site->accesses)
        if (round->lane && !stride_of(access, round->lane) &&
            footprint(access, &round->body) + (is_x86(round->target) ? 0 : points_of(&round->tile)) >
                round->target->registers)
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

static int64_t spare_words(const struct round *round, const struct site *site)
{
    return is_integer(site->stmt->values.at[0]->type) ? round->target->spare_integer_words : 0;
}

/* The steps whose weights wait while the data passes: those from the first axis along which it slides. */
static int64_t held_steps(const struct round *round)
{
    for (int i = 0; i < round->unrolled.count; i++)
        EACH (access, access, round->site->accesses)
            if (slides_along(round, access, round->unrolled.at[i]))
                return point_count(vars_slice(round->unrolled, i, round->unrolled.count));
    return 1;
}

static int64_t value_words(const struct round *round, const struct access *access)
{
    struct runs all = runs_of(round, access, round->body);
    struct runs step = runs_of(round, access, round->tile);
    bool slides = footprint(access, &round->body) <
                  footprint(access, &round->tile) * (points_of(&round->body) / points_of(&round->tile));
    int64_t spare = slides ? spare_words(round, round->site) : 0;
    /* Mesa reorders a plain sum of integers, and loads all its terms first. */
    if (round->site->accesses.count == 1 && is_integer(access->array->type))
        return words_of(all);
    if (all_have_lanes(round))
        return gets_packed(round, access) ? min64(words_of(all), words_of(step) * held_steps(round))
                                          : words_of(step) + 2 * ceil_div(step.bytes, WORD_BYTES) + spare;
    struct runs one_load = {max64(all.rows, step.rows), max64(step.bytes, min64(all.bytes, all.alignment))};
    return words_of(slides ? all : all.bytes > step.bytes ? one_load : step) + spare;
}

/* Beyond one offset. */
static int64_t address_words(const struct round *round, const struct access *access)
{
    int64_t rows = runs_of(round, access, round->body).rows;
    bool chains = round->target->chains_addresses;
    /* A chain keeps its last address and its distance. What is counted for sums of halves covers those. */
    if (gets_packed(round, access))
        return chains && !round->in_halves && rows > 3 ? CHAIN_WORDS : 0;
    if (is_value(access->guard, 1))
        return 0;
    /* Each further direction in which the tile may meet a border keeps a coordinate and its tests. */
    int borders = 0;
    for (int i = 0; i < round->tile.count; i++)
        borders += expr_uses(access->guard, round->tile.at[i].axis);
    int64_t words = BORDER_WORDS * max64(0, borders - 1);
    /* Each row that may be padding has a pointer. Beside two sets of sums, Mesa keeps copies of those.
     * Without them, it needs one more on Valhall to start strided rows. */
    if (is_walked(round, access))
        return words + (round->in_halves ? rows * (2 * POINTER_WORDS + 1)
                                         : (rows + is_strided(round, access)) * POINTER_WORDS);
    /* Beside dot products, it chooses between each load and its padding well ahead. */
    if (dot_width_of(round->site->stmt) > 1)
        return words + rows;
    return words + (chains && round->in_halves && is_strided(round, access) ? CHAIN_WORDS : 0);
}

static bool words_fit(const struct target *target, int64_t words)
{
    return words * WORD_BYTES <= (int64_t)target->registers * target->vector_bytes;
}

static int64_t words_for(const struct round *round)
{
    int64_t bytes = 0;
    EACH (var, result, round->site->stmt->results)
        bytes += max64(WORD_BYTES, scalar_bytes(result->type));
    if (round->in_halves)
        bytes = scalar_bytes(TYPE_F16) + (!has_long_sum(round)              ? 0
                                          : round->trial->carries_in_halves ? scalar_bytes(TYPE_F16)
                                                                            : bytes);
    int64_t words = points_of(&round->tile) * bytes / WORD_BYTES;
    words += round->site->loops.count + round->tile.count; /* counters, and the tile's position */
    words += round->trial->is_nested ? STRIP_WORDS : 0;
    EACH (access, access, round->site->accesses)
        words += value_words(round, access) + 1 + address_words(round, access);
    return words + (round->in_halves ? CARRY_WORDS : 0);
}

/* After the loops, each constant that several points share waits in registers beside the sums. So does what
 * is derived from it, which is much where the arithmetic has 64 bits. */
static int64_t epilogue_words(const struct round *round)
{
    enum { WORDS_FOR_WIDE_CHANNEL = 10, WORDS_FOR_OPERAND = 4 };
    int64_t channels = 0;
    int64_t constants = round->epilogue.numbers;
    int64_t operands = 0;
    EACH (access, access, round->survey->sites.at[0]->accesses)
        if (access->array->constant) {
            channels = max64(channels, footprint(access, &round->tile));
            constants += footprint(access, &round->tile);
        } else if (access->read) {
            operands += WORDS_FOR_OPERAND;
        }
    return operands + (round->epilogue.is_wide ? max64(channels, 2) * WORDS_FOR_WIDE_CHANNEL : constants);
}

bool epilogue_fits(const struct round *round)
{
    int64_t sums = points_of(&round->tile) / (round->trial->in_halves && !round->epilogue.is_wide ? 2 : 1);
    return round->target->machine->computes_in_lanes || points_of(&round->tile) == 1 ||
           words_fit(round->target,
                     sums + epilogue_words(round) + spare_words(round, round->survey->hottest));
}

bool sums_fit(const struct round *round)
{
    const struct target *target = round->target;
    if (target->machine->computes_in_lanes)
        return vectors_for(round) <= target->registers &&
               (round->loop || !round->unrolled.count || !gets_lifted(round));
    int64_t words = words_for(round) + spare_words(round, round->site);
    /* With no loop between them, Mesa loads a requantisation's terms among the products. */
    if (dot_width_of(round->site->stmt) > 1 && !round->loop)
        words += epilogue_words(round) / 2;
    return words_fit(target, words);
}
