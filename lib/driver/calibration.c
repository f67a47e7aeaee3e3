#include "lib/driver/calibration.h"

#include "lib/driver/records.h"
#include "passes/machine/price.h"

#include <math.h>
#include <string.h>

static const char KIND[] = "machine";

/* In nanoseconds, and in millions for each second. */
enum { LAUNCH, FLOAT_PRODUCTS, BYTE_PRODUCTS, MEMORY_BYTES, RATE_COUNT };

/* It stands as the record's choice. A driver's rates say nothing of native code on the same CPU. */
static const char *way_of(const clconv_compiler *compiler)
{
    return wants_native(compiler) ? "measured natively" : "measured";
}

struct record *calibration_record(clconv_compiler *compiler, const clconv_rates *rates)
{
    struct context *cx = &compiler->cx;
    const double figures[RATE_COUNT] = {rates->launch_seconds * 1e9, rates->float_products / 1e6,
                                        rates->byte_products / 1e6, rates->memory_bytes / 1e6};
    struct record record = {KIND,
                            KIND,
                            {0},
                            KIND,
                            compiler->options.target.name,
                            compiler->device_name,
                            compiler->driver_name,
                            way_of(compiler),
                            way_of(compiler),
                            1};
    for (int i = 0; i < RATE_COUNT; i++)
        PUSH(cx, record.shape, max64(1, llround(figures[i])));
    return arena_copy(cx, &record, 1, sizeof record);
}

/* The device's own, or else the last for its target. */
static const struct record *find_calibration(const clconv_compiler *compiler)
{
    const struct record *found = NULL;
    EACH (record, record, compiler->records) {
        if (!record->choice || strcmp(record->kind, KIND) != 0 ||
            strcmp(record->choice, way_of(compiler)) != 0 || record->shape.count < RATE_COUNT ||
            strcmp(record->target, compiler->options.target.name) != 0)
            continue;
        if (compiler->device_name && !strcmp(record->device, compiler->device_name))
            return record;
        found = record;
    }
    return found;
}

/* The model's cycle becomes as long as makes its price of a product true, and the other costs are put in such
 * cycles. */
void apply_calibration(clconv_compiler *compiler)
{
    const struct record *record = find_calibration(compiler);
    if (!record)
        return;
    const int64_t *rates = record->shape.at;
    struct target *target = &compiler->options.target;
    struct machine *m = arena_copy(&compiler->cx, target->machine, 1, sizeof *m);
    target->machine = m;
    double vectors = 1e6 * (double)rates[FLOAT_PRODUCTS] / arithmetic_lanes(target, TYPE_F32, MAX_LANES);
    double clock = PRICE(target, {[COST_PRODUCT] = vectors}) / target->cores;
    double byte = clock * target->cores / (1e6 * (double)rates[MEMORY_BYTES]);
    double guessed_byte = m->cycles[COST_MEMORY_BYTE];
    for (enum cost cost = COST_STREAMED_CACHE_BYTE; cost <= COST_MEMORY_BYTE; cost++)
        m->cycles[cost] = m->cycles[cost] == guessed_byte ? byte : m->cycles[cost];
    m->cycles[COST_LAUNCH] = clock * 1e-9 * (double)rates[LAUNCH];
    m->byte_dot_speedup = (double)rates[BYTE_PRODUCTS] / (double)rates[FLOAT_PRODUCTS];
}
