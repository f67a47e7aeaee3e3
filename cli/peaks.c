/* Measures what a device can do, with sources that go through the same passes as any other. */
#include "cli/profile.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { PROBE_RUNS = 100, STREAMS = 4 };
static const uint64_t LEAST_STREAMED = (uint64_t)4 << 20;
static const uint64_t MOST_STREAMED = (uint64_t)64 << 20;

static const struct {
    const char *name;
    const char *sum_type;
} arithmetics[] = {
    [ARITHMETIC_F32] = {"f32", "f32"}, [ARITHMETIC_F16] = {"f16", "f16"}, [ARITHMETIC_I8] = {"i8", "i32"}};

/* A product of matrices that stay in the cache, in sizes that every usual tile divides. */
static const char product[] = "fn product(x: %1$s[1440, 192], const w: %1$s[192, 192]) -> (y) {\n"
                              "  let y = reduce(i < 1440, j < 192; k < 192) with add {\n"
                              "    %2$s(x[i, k]) * %2$s(w[k, j])\n"
                              "  };\n"
                              "}\n";

/* Networks read far more than they write. */
static const char stream[] = "fn stream(x: f32[%1$d, %2$" PRIu64 "]) -> (y) {\n"
                             "  let y = map(i < %2$" PRIu64 ") { x[0, i] + x[1, i] + x[2, i] + x[3, i] };\n"
                             "}\n";

enum arithmetic arithmetic_of(clconvrt_type type)
{
    if (type == CLCONVRT_F16)
        return ARITHMETIC_F16;
    return type == CLCONVRT_I8 ? ARITHMETIC_I8 : ARITHMETIC_F32;
}

const char *arithmetic_name(enum arithmetic arithmetic)
{
    return arithmetics[arithmetic].name;
}

struct rates {
    double gflops;
    double gbps;
};

static void keep_best_rates(struct session session, clconv_compiler *compiler, struct rates *best)
{
    clconvrt_error error;
    for (int i = 0; i < session.info->launch_count; i++) {
        clconvrt_launch_info info;
        const clconv_launch *work;
        require(clconvrt_describe_launch(session.instance, i, &info, &error), &error);
        require(clconv_describe_launch(compiler, i, &work, &error), &error);
        double nanoseconds = (double)info.nanoseconds;
        if (nanoseconds > 0 && 2 * (double)work->macs / nanoseconds > best->gflops)
            best->gflops = 2 * (double)work->macs / nanoseconds;
        if (nanoseconds > 0 && (double)work->bytes / nanoseconds > best->gbps)
            best->gbps = (double)work->bytes / nanoseconds;
    }
}

/* Frees the source. */
static struct rates probe(const struct arguments *arguments, char *source)
{
    struct arguments own = {new_compiler(), .settings = {.device = arguments->settings.device,
                                                         .threads = arguments->settings.threads,
                                                         .no_cache = arguments->settings.no_cache,
                                                         .time_launches = true}};
    clconvrt_error error;
    if (own.settings.device)
        require(clconv_set_option(own.compiler, "device", own.settings.device, &error), &error);
    use_cache(&own);
    require(clconv_load(own.compiler, "peak.seg", source, strlen(source), &error), &error);
    require(clconv_fill_inputs(own.compiler, 1, &error), &error);
    struct session session = deploy(&own, false);
    struct rates best = {0};
    for (int run = 0; run < PROBE_RUNS; run++) {
        require(clconvrt_enqueue(session.instance, &error), &error);
        require(clconvrt_wait(session.instance, &error), &error);
        keep_best_rates(session, own.compiler, &best);
    }
    close_session(session);
    clconv_destroy(own.compiler);
    free(source);
    return best;
}

struct peaks measure_peaks(const struct arguments *arguments, unsigned wanted, uint64_t working_bytes)
{
    /* Few sizes mean few programs for the driver to build. */
    struct peaks peaks = {.streamed_bytes = LEAST_STREAMED};
    while (peaks.streamed_bytes < MOST_STREAMED && peaks.streamed_bytes * 2 <= working_bytes)
        peaks.streamed_bytes *= 2;
    uint64_t elements = peaks.streamed_bytes / sizeof(float) / (STREAMS + 1) / 1024 * 1024;
    peaks.gbps = probe(arguments, string_printf(stream, STREAMS, elements)).gbps;
    for (int i = 0; i < ARITHMETIC_COUNT; i++)
        if (wanted >> i & 1)
            peaks.gflops[i] =
                probe(arguments, string_printf(product, arithmetics[i].name, arithmetics[i].sum_type)).gflops;
    return peaks;
}
