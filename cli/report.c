/* Each part of the report is made by a child process, so that a driver's crash becomes a line of it. */
#include "cli/report.h"

#include "cli/timing.h"
#include "cli/tuning.h"

#include <errno.h>
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/utsname.h>
#include <sys/wait.h>
#include <unistd.h>

enum { PATIENCE_SECONDS = 600, NAME_WIDTH = 40 };

#define WINDOW "S * h + r - R / 2, S * v + s - R / 2"

#define DENSE(sizes)                                                                  \
    "size " sizes ", P = (H - 1) / S + 1;\n"                                          \
    "fn dense(x: f32[H, H, C], const w: f32[K, R, R, C], const b: f32[K]) -> (y) {\n" \
    "  let sum = reduce(h < P, v < P, k < K; r < R, s < R, c < C) with add {\n"       \
    "    (x[" WINDOW ", c] ?? 0) * w[k, r, s, c]\n"                                   \
    "  };\n"                                                                          \
    "  let y = map(h < P, v < P, k < K) { max(sum[h, v, k] + b[k], 0) };\n"           \
    "}\n"

static const char depthwise[] = "size H = 56, C = 96, R = 3, S = 1;\n"
                                "fn depthwise(x: f32[H, H, C], const w: f32[R, R, C]) -> (y) {\n"
                                "  let y = reduce(h < H, v < H, c < C; r < R, s < R) with add {\n"
                                "    (x[" WINDOW ", c] ?? 0) * w[r, s, c]\n"
                                "  };\n"
                                "}\n";

static const char quantised[] = "size H = 28, C = 64, R = 3, S = 1;\n"
                                "fn quantised(x: i8[H, H, C], const w: i8[C, R, R, C]) -> (y) {\n"
                                "  let y = map(h < H, v < H, k < C) {\n"
                                "    let sum = reduce(; r < R, s < R, c < C) with add {\n"
                                "      (i32(x[" WINDOW ", c] ?? 3) - 3) * i32(w[k, r, s, c])\n"
                                "    };\n"
                                "    i8(clamp(i32((i64(sum) * 1342177280) >> 42), -128, 127))\n"
                                "  };\n"
                                "}\n";

/* These need barriers and atomics, which no convolution does. */
static const char segmented[] = "size N = 100000;\n"
                                "fn segmented(x: u8[N]) -> (total, running, counts) {\n"
                                "  let total = reduce(; i < N) with add { i32(x[i]) };\n"
                                "  let running = scan(; i < N) with add { i32(x[i]) };\n"
                                "  let counts = hist(; i < N) into [256] with add { [x[i]] => 1 };\n"
                                "}\n";

static const struct layer {
    const char *name;
    const char *source;
} layers[] = {
    {"1x1, 28x28, 128 to 128", DENSE("H = 28, C = 128, K = 128, R = 1, S = 1")},
    {"3x3, 28x28, 64 to 64", DENSE("H = 28, C = 64, K = 64, R = 3, S = 1")},
    {"7x7 with stride 2, 112x112, 3 to 32", DENSE("H = 112, C = 3, K = 32, R = 7, S = 2")},
    {"5x5, 13x13, 19 to 37", DENSE("H = 13, C = 19, K = 37, R = 5, S = 1")},
    {"3x3 depthwise, 56x56, 96", depthwise},
    {"3x3 int8, 28x28, 64 to 64", quantised},
    {"sum, scan and histogram of 100000", segmented},
};

static int describe_device(const struct arguments *arguments, const struct layer *unused)
{
    (void)unused;
    struct utsname system;
    printf("clconvc    %s\n", clconv_version());
    if (!uname(&system))
        printf("system     %s %s, %s\n", system.sysname, system.release, system.machine);
    fflush(stdout);
    clconvrt_device *device;
    clconvrt_error error;
    require(clconvrt_device_open(arguments->settings.device, &device, &error), &error);
    const clconvrt_device_info *info = clconvrt_device_describe(device);
    printf("device     %s\nplatform   %s\nversion    %s\ndriver     %s\nhost is    %s\n", info->name,
           info->platform, info->version, info->driver, clconv_target_of(info));
    printf("limits     %d compute units, %d float lanes, groups of %zu, %" PRIu64 " bytes of local memory\n",
           info->compute_units, info->float_lanes, info->max_group_size, info->local_bytes);
    printf("extensions %s\n\n%-*s %-8s %9s %9s %9s %8s  %s\n", info->extensions, NAME_WIDTH, "layer",
           "result", "error", "allowed", "ms", "GFLOP/s", "schedule");
    clconvrt_device_close(device);
    return EXIT_SUCCESS;
}

/* Of the first output that differs, or else the last. */
static clconv_difference check_layer(const struct arguments *arguments)
{
    int count = clconv_describe(arguments->compiler)->output_count;
    void **wanted = evaluate_reference(arguments);
    void **got = compute_outputs(arguments, true);
    clconv_difference difference = {0};
    for (int i = 0; i < count && !difference.count; i++)
        difference = clconv_compare(arguments->compiler, i, got[i], wanted[i]);
    free_values(got, count);
    free_values(wanted, count);
    return difference;
}

static int try_layer(const struct arguments *arguments, const struct layer *layer)
{
    clconv_compiler *compiler = arguments->compiler;
    clconvrt_error error;
    printf("%-*s ", NAME_WIDTH, layer->name);
    fflush(stdout);
    require(clconv_load(compiler, "report.seg", layer->source, strlen(layer->source), &error), &error);
    require(clconv_fill_inputs(compiler, 1, &error), &error);
    clconv_difference difference = check_layer(arguments);
    printf("%-8s %9.2g %9.2g ", difference.count ? "DIFFERS" : "agrees", difference.largest,
           difference.allowed);
    fflush(stdout);
    struct session session = deploy(arguments, false);
    double ms = time_runs(session).pipelined_ms;
    const clconv_launch *last;
    require(clconv_describe_launch(compiler, session.info->launch_count - 1, &last, &error), &error);
    printf("%9.4f %8.1f  %s, %s\n", ms, 2e-6 * (double)session.info->macs / ms, session.info->target,
           last->algorithm);
    if (difference.count)
        printf("  %" PRId64 " elements differ, first number %" PRId64
               ": the device has %.9g, the reference %.9g\n",
               difference.count, difference.first, difference.got, difference.wanted);
    close_session(session);
    return difference.count ? EXIT_DIFFERENT : EXIT_SUCCESS;
}

static void add_to_report(FILE *report, const char *bytes, size_t size)
{
    fwrite(bytes, 1, size, report);
    fwrite(bytes, 1, size, stdout);
    fflush(stdout);
}

/* All that the part prints, errors too, goes into the report. Returns its exit status. */
static int run_part(FILE *report, int (*part)(const struct arguments *, const struct layer *),
                    const struct arguments *arguments, const struct layer *layer)
{
    int ends[2];
    pid_t child = pipe(ends) ? -1 : fork();
    if (child < 0)
        die(EXIT_UNSUPPORTED, "cannot start a process: %s", strerror(errno));
    if (!child) {
        dup2(ends[1], STDOUT_FILENO);
        dup2(ends[1], STDERR_FILENO);
        alarm(PATIENCE_SECONDS);
        _exit(finish(part(arguments, layer)));
    }
    close(ends[1]);
    char block[BUFSIZ];
    for (ssize_t got; (got = TEMP_FAILURE_RETRY(read(ends[0], block, sizeof block))) > 0;)
        add_to_report(report, block, (size_t)got);
    close(ends[0]);
    int status = 0;
    TEMP_FAILURE_RETRY(waitpid(child, &status, 0));
    if (!WIFSIGNALED(status))
        return WEXITSTATUS(status);
    char *line = WTERMSIG(status) == SIGALRM ? string_printf("HUNG for %d s\n", PATIENCE_SECONDS)
                                             : string_printf("CRASHED (%s)\n", strsignal(WTERMSIG(status)));
    add_to_report(report, line, strlen(line));
    free(line);
    return EXIT_DEVICE;
}

int report_command(const struct arguments *arguments)
{
    enum { LAYER_COUNT = sizeof layers / sizeof *layers };
    if (arguments->source)
        die(EXIT_USAGE, "report has its own layers, and takes no source; to check %s, use check",
            arguments->source);
    if (wants_reference(arguments))
        die(EXIT_USAGE, "report is about an OpenCL device, and the reference is not one");
    if (arguments->settings.json)
        die(EXIT_USAGE, "report writes only text");
    if (arguments->tuning)
        use_tuning(arguments->compiler, arguments->tuning);
    char *text = NULL;
    size_t size = 0;
    FILE *report = open_memstream(&text, &size);
    if (!report)
        die(EXIT_UNSUPPORTED, "out of memory");
    int worst = run_part(report, describe_device, arguments, NULL);
    int passed = 0;
    for (int i = 0, count = worst ? 0 : LAYER_COUNT; i < count; i++) {
        int status = run_part(report, try_layer, arguments, &layers[i]);
        passed += !status;
        worst = status > worst ? status : worst;
    }
    char *total = string_printf("\n%d of %d layers passed\n", passed, LAYER_COUNT);
    add_to_report(report, total, strlen(total));
    free(total);
    if (fclose(report))
        die(EXIT_UNSUPPORTED, "out of memory");
    if (arguments->output && strcmp(arguments->output, "-") != 0)
        write_files(&(struct output_file){arguments->output, {{text, size}}}, 1);
    free(text);
    return worst;
}
