/* Measures a device's rates with a few small programs, which go through the passes like any other. */
#include "lib/driver/calibration.h"
#include "lib/driver/records.h"
#include "lib/tune/trial.h"

#include <math.h>
#include <string.h>

enum { CHAINED_SCANS = 48, ROWS = 512, TERMS = 256, COLUMNS = 256, COPIED_WORDS = 4 << 20 };

static const double SECONDS_FOR_A_PROBE = 0.5;
static const double PATIENCE_SECONDS = 600;

/* This is run by a worker, which ends right afterwards, so a failure frees nothing. */
static clconvrt_instance *start_probe(clconv_compiler *caller, const clconvrt_device *device,
                                      const char *text, const clconvrt_plan_info **info)
{
    struct context *cx = &caller->cx;
    clconv_compiler *compiler = clconv_create();
    if (!compiler)
        fail(cx, FAULT_MEMORY, "out of memory");
    compiler->target = caller->target;
    compiler->device = caller->device;
    compiler->threads = caller->threads;
    clconvrt_options options = CLCONVRT_OPTIONS_INIT;
    options.threads = caller->threads;
    clconvrt_error error;
    const void *bytes;
    size_t size;
    clconvrt_plan *plan;
    clconvrt_instance *instance;
    require_runtime(cx, clconv_load(compiler, "probe.seg", text, strlen(text), &error), &error);
    require_runtime(cx, clconv_fill_inputs(compiler, 1, &error), &error);
    require_runtime(cx, clconv_emit(compiler, CLCONV_PLAN, &bytes, &size, &error), &error);
    require_runtime(cx, clconvrt_plan_borrow(bytes, size, &plan, &error), &error);
    require_runtime(cx, clconvrt_instance_create(plan, device, &options, &instance, &error), &error);
    const struct var *input = compiler->size->inputs.at[0];
    require_runtime(cx, clconvrt_write_input(instance, 0, input->data, (size_t)array_bytes(input), &error),
                    &error);
    *info = clconvrt_plan_describe(plan);
    return instance;
}

struct timing {
    double seconds; /* for one run, at best */
    int launches;
};

/* Runs are queued several at a time, which spreads the cost of the wait. */
static struct timing time_probe(clconv_compiler *caller, const clconvrt_device *device, const char *text)
{
    enum { QUEUED = 4, LEAST_ROUNDS = 3 };
    const clconvrt_plan_info *info;
    clconvrt_instance *instance = start_probe(caller, device, text, &info);
    struct timing timing = {INFINITY, info->launch_count};
    double end = INFINITY;
    for (int round = 0; round < LEAST_ROUNDS || seconds_now() < end; round++) {
        clconvrt_error error;
        double start = seconds_now();
        for (int run = 0; run < QUEUED; run++)
            require_runtime(&caller->cx, clconvrt_enqueue(instance, &error), &error);
        require_runtime(&caller->cx, clconvrt_wait(instance, &error), &error);
        timing.seconds = fmin(timing.seconds, (seconds_now() - start) / QUEUED);
        end = fmin(end, seconds_now() + SECONDS_FOR_A_PROBE);
    }
    clconvrt_instance_free(instance);
    return timing;
}

/* A scan is never fused, so each is a launch that waits for the one before. */
static const char *chain_of_launches(struct context *cx)
{
    struct text text = {cx};
    text_printf(&text, "fn f(a0: i32[4]) -> (a%d) {\n", CHAINED_SCANS);
    for (int i = 0; i < CHAINED_SCANS; i++)
        text_printf(&text, "let a%d = scan(; i < 4) with add { a%d[i] };\n", i + 1, i);
    text_printf(&text, "}\n");
    return text.bytes;
}

static const char *matrix_product(struct context *cx, const char *stored, const char *summed)
{
    return format(cx,
                  "fn f(x: %s[%d, %d], const w: %s[%d, %d]) -> (y) {\n"
                  "let y = reduce(p < %d, k < %d; c < %d) with add { %s(x[p, c]) * %s(w[k, c]) };\n}\n",
                  stored, ROWS, TERMS, stored, COLUMNS, TERMS, ROWS, COLUMNS, TERMS, summed, summed);
}

/* Noise may make the launches seem to take all of a run. */
static double rate_of(double amount, struct timing timing, double launch_seconds)
{
    return amount / fmax(timing.seconds - timing.launches * launch_seconds, timing.seconds / 4);
}

static void measure_rates(struct context *cx, struct worker *parent, void *argument)
{
    clconv_compiler *compiler = argument;
    clconvrt_device *device;
    clconvrt_error error;
    require_runtime(cx, clconvrt_device_open(compiler->device, &device, &error), &error);
    struct timing chain = time_probe(compiler, device, chain_of_launches(cx));
    double launch = chain.seconds / chain.launches;
    double products = (double)ROWS * TERMS * COLUMNS;
    const char *copy = format(cx, "fn f(x: i32[%d]) -> (y) { let y = map(i < %d) { x[i] + 1 }; }",
                              COPIED_WORDS, COPIED_WORDS);
    clconv_rates rates = {launch};
    rates.float_products =
        rate_of(products, time_probe(compiler, device, matrix_product(cx, "f32", "f32")), launch);
    rates.byte_products =
        rate_of(products, time_probe(compiler, device, matrix_product(cx, "i8", "i32")), launch);
    rates.memory_bytes =
        rate_of(2.0 * sizeof(int32_t) * COPIED_WORDS, time_probe(compiler, device, copy), launch);
    struct text message = {cx};
    PUT(&message, rates);
    send_message(parent, message);
}

static bool is_before(void *deadline)
{
    return seconds_now() < *(const double *)deadline;
}

struct request {
    const char *path;
    const clconv_rates **rates;
};

static void calibrate(clconv_compiler *compiler, void *argument)
{
    const struct request *request = argument;
    struct context *cx = &compiler->cx;
    if (!request->path || !*request->path)
        fail(cx, FAULT_INPUT, "a calibration needs a file to be kept in");
    if (has_compiled(compiler))
        fail(cx, FAULT_INPUT, "a device must be calibrated before anything is compiled for it");
    /* A file that cannot take the findings is better found out now. */
    store_records(cx, request->path, (struct records){0}, NULL);
    struct patience patience = {is_before, &(double){seconds_now() + PATIENCE_SECONDS}};
    struct reply reply = {REPLY_ABANDONED};
    if (probe_device(compiler, patience)) {
        struct worker worker = start_worker(cx, measure_rates, compiler);
        reply = receive(cx, &worker, patience);
        stop_worker(&worker);
    }
    if (reply.kind != REPLY_MESSAGE)
        fail(cx, reply.kind == REPLY_FAILED ? reply.fault : FAULT_DEVICE, "cannot calibrate: %s",
             reply.kind == REPLY_FAILED ? reply.cause : "the device does not answer");
    clconv_rates *rates = NEW(cx, clconv_rates);
    TAKE(&reply.message, *rates);
    struct record *record = calibration_record(compiler, rates);
    struct table superseded = {cx, .by_text = true};
    table_put(&superseded, identity_of(cx, record), record);
    store_records(cx, request->path, (struct records){&record, 1}, &superseded);
    compiler->device_name = compiler->driver_name = NULL;
    if (request->rates)
        *request->rates = rates;
}

clconvrt_status clconv_calibrate(clconv_compiler *compiler, const char *path, const clconv_rates **rates,
                                 clconvrt_error *error)
{
    return compiler_run(compiler, calibrate, &(struct request){path, rates}, error);
}
