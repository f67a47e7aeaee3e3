#include "lib/tune/measure.h"

#include <math.h>
#include <stdlib.h>

enum { RUNS_PER_TURN = 3, FEWEST_SAMPLES = 9, MOST_SAMPLES = 600 };

static clconvrt_instance *instantiate(const struct bench *bench, const struct batch *batch, bool is_open)
{
    struct context *cx = batch->compilation->cx;
    struct plan_draft draft = is_open ? batch->open_plan : batch->plan;
    clconvrt_options options = CLCONVRT_OPTIONS_INIT;
    options.guard_buffers = is_open;
    options.time_launches = !is_open;
    options.cache_folder = bench->lab->cache_folder;
    options.threads = bench->lab->compiler->threads;
    clconvrt_error error;
    clconvrt_plan *plan;
    clconvrt_instance *instance;
    require_runtime(cx, clconvrt_plan_borrow(draft.bytes, draft.size, &plan, &error), &error);
    require_runtime(cx, clconvrt_instance_create(plan, bench->device, &options, &instance, &error), &error);
    int index = 0;
    EACH (var, input, batch->compilation->module.program->params)
        if (!input->constant)
            require_runtime(
                cx, clconvrt_write_input(instance, index++, input->data, (size_t)array_bytes(input), &error),
                &error);
    return instance;
}

/* Returns the milliseconds that it took. */
static double run(struct context *cx, clconvrt_instance *instance)
{
    clconvrt_error error;
    double start = seconds_now();
    require_runtime(cx, clconvrt_enqueue(instance, &error), &error);
    require_runtime(cx, clconvrt_wait(instance, &error), &error);
    return 1e3 * (seconds_now() - start);
}

static void **compute_layers(const struct bench *bench, const struct batch *batch)
{
    struct context *cx = batch->compilation->cx;
    struct vars outputs = batch->open_program->outputs;
    clconvrt_instance *instance = instantiate(bench, batch, true);
    run(cx, instance);
    void **values = NEW_ARRAY(cx, void *, outputs.count);
    for (int i = 0; i < outputs.count; i++) {
        clconvrt_error error;
        size_t size = outputs.at[i]->empty_shape ? 0 : (size_t)array_bytes(outputs.at[i]);
        values[i] = arena_alloc(cx, size, 1);
        require_runtime(cx, clconvrt_read_output(instance, i, values[i], size, &error), &error);
    }
    clconvrt_instance_free(instance);
    return values;
}

static clconv_difference compare(const struct bench *bench, const struct batch *batch, int output,
                                 const void *got, const void *wanted)
{
    clconv_compiler opened = *bench->lab->compiler;
    opened.program = batch->open_program;
    return clconv_compare(&opened, output, got, wanted);
}

struct bench open_bench(const struct lab *lab, int variants)
{
    struct context *cx = &lab->compiler->cx;
    struct bench bench = {lab, variants == 1 ? &lab->alone : &lab->crowded};
    clconvrt_error error;
    require_runtime(cx, clconvrt_device_open(lab->compiler->device, &bench.device, &error), &error);
    bench.standard_values = compute_layers(&bench, bench.standard);
    struct vars outputs = lab->compiler->program->outputs;
    for (int i = 0; i < outputs.count; i++) {
        clconv_difference difference =
            compare(&bench, bench.standard, i, bench.standard_values[i], lab->wanted[i]);
        /* An integer that was rounded from a float, as by a softmax, may be off by one. */
        if (difference.count && (is_float(outputs.at[i]->type) || difference.largest > 1))
            fail(cx, FAULT_DEVICE, "output '%s' differs from the reference; see clconvc check",
                 outputs.at[i]->name);
    }
    return bench;
}

/* NULL if the default does not store that layer, or stores it in another form. */
static const void *wanted_value(const struct bench *bench, const struct batch *batch, int output)
{
    const struct var *array = batch->open_program->outputs.at[output];
    int own_outputs = bench->lab->compiler->program->outputs.count;
    if (output < own_outputs * batch->variants)
        return is_float(array->type) ? bench->lab->wanted[output % own_outputs]
                                     : bench->standard_values[output];
    struct vars stored = bench->standard->open_program->outputs;
    for (int i = own_outputs * batch->variants; i < stored.count; i++)
        if (bench->standard->output_slots[i] == batch->output_slots[output] &&
            stored.at[i]->type == array->type && shapes_equal(stored.at[i]->shape, array->shape))
            return bench->standard_values[i];
    return NULL;
}

int find_wrong_slot(const struct bench *bench, const struct batch *batch)
{
    void **values = compute_layers(bench, batch);
    int first = -1;
    for (int i = 0; i < batch->open_program->outputs.count; i++) {
        const void *wanted = wanted_value(bench, batch, i);
        if (wanted && (first < 0 || batch->output_slots[i] < first) &&
            compare(bench, batch, i, values[i], wanted).count)
            first = batch->output_slots[i];
    }
    return first;
}

struct stopwatch new_stopwatch(const struct bench *bench, const struct batch *batch)
{
    struct context *cx = batch->compilation->cx;
    struct stopwatch stopwatch = {batch, instantiate(bench, batch, false),
                                  NEW_ARRAY(cx, double, batch->variants * batch->places)};
    /* A driver may finish building in the first run. */
    run(cx, stopwatch.instance);
    return stopwatch;
}

static int launch_count(const struct stopwatch *stopwatch)
{
    return stopwatch->batch->compilation->module.launches.count;
}

typedef double samples[MOST_SAMPLES];

/* There is a row for each launch, and then one for the whole run. */
static void take_turn(struct context *cx, const struct stopwatch *stopwatch, samples *rows, int first)
{
    int launches = launch_count(stopwatch);
    /* The caches hold the other's data. */
    run(cx, stopwatch->instance);
    for (int sample = first; sample < first + RUNS_PER_TURN; sample++) {
        rows[launches][sample] = run(cx, stopwatch->instance);
        for (int i = 0; i < launches; i++) {
            clconvrt_launch_info info;
            clconvrt_error error;
            require_runtime(cx, clconvrt_describe_launch(stopwatch->instance, i, &info, &error), &error);
            rows[i][sample] = (double)info.nanoseconds * 1e-6;
        }
    }
}

static int ascending(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

/* Noise only adds time, but the very least of many samples is luck. So it takes the mean of the lower half.
 */
static double typical(double *row, int count)
{
    qsort(row, (size_t)count, sizeof *row, ascending);
    int kept = (count + 1) / 2;
    double sum = 0;
    for (int i = 0; i < kept; i++)
        sum += row[i];
    return sum / kept;
}

/* Returns the sum over the launches. */
static double settle(struct stopwatch *stopwatch, samples *rows, int count)
{
    double sum = 0;
    for (int i = 0; i < launch_count(stopwatch); i++) {
        stopwatch->slot_ms[stopwatch->batch->launch_slots[i]] += typical(rows[i], count);
        sum += typical(rows[i], count);
    }
    stopwatch->run_ms = typical(rows[launch_count(stopwatch)], count);
    return sum;
}

/* A run's time outside its kernels, for each launch. */
static double gap_ms(const struct stopwatch *stopwatch, samples *rows, int count)
{
    samples gaps;
    int launches = launch_count(stopwatch);
    for (int sample = 0; sample < count; sample++) {
        gaps[sample] = rows[launches][sample];
        for (int i = 0; i < launches; i++)
            gaps[sample] -= rows[i][sample];
    }
    return fmax(0, typical(gaps, count)) / (launches + 1);
}

void race(struct context *cx, struct stopwatch *standard, struct stopwatch *challenger, double seconds)
{
    struct stopwatch *both[] = {standard, challenger};
    samples *rows[] = {NEW_ARRAY(cx, samples, launch_count(standard) + 1),
                       NEW_ARRAY(cx, samples, launch_count(challenger) + 1)};
    int count = 0;
    for (double end = seconds_now() + seconds;
         count < FEWEST_SAMPLES || (count < MOST_SAMPLES && seconds_now() < end); count += RUNS_PER_TURN)
        for (int side = 0; side < 2; side++)
            take_turn(cx, both[side], rows[side], count);
    double gap = gap_ms(standard, rows[0], count);
    for (int side = 0; side < 2; side++) {
        if (settle(both[side], rows[side], count) <= 0)
            fail(cx, FAULT_DEVICE, "the driver does not time launches");
        for (int i = 0; i < launch_count(both[side]); i++)
            both[side]->slot_ms[both[side]->batch->launch_slots[i]] += gap;
    }
}
