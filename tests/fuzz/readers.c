/* A libFuzzer target for each reader of files; the variable READER picks one. See scripts/fuzz-readers. */
#include "runtime/plan_format.h"
#include "tests/fuzz/command_stubs.h"
#include "tests/fuzz/onnx_mutator.h"

#include <clconv.h>
#include <stdio.h>
#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);
size_t LLVMFuzzerCustomMutator(uint8_t *bytes, size_t size, size_t capacity, unsigned seed);

static clconvrt_error error;

static void expect(bool holds, const char *promise)
{
    if (holds)
        return;
    fprintf(stderr, "broken promise: %s\n%s\n", promise, error.message);
    abort();
}

static bool is_taken(clconvrt_status status)
{
    expect(!status || status == CLCONVRT_BAD_INPUT || status == CLCONVRT_UNSUPPORTED,
           "a file is read, or refused as bad or unsupported");
    expect(!status || *error.message, "a refusal has a message");
    return !status;
}

/* What a reader accepts prints as a program, which may be over a limit but is never invalid. */
static void read_source(const char *name, const uint8_t *bytes, size_t size)
{
    clconv_compiler *compiler = clconv_create();
    const void *text;
    size_t length;
    if (is_taken(clconv_load(compiler, name, bytes, size, &error)) &&
        is_taken(clconv_emit(compiler, CLCONV_IR, &text, &length, &error))) {
        clconv_compiler *again = clconv_create();
        clconvrt_status status = clconv_load(again, "printed.seg", text, length, &error);
        expect(!status || status == CLCONVRT_UNSUPPORTED, "printed IR can be read back");
        clconv_destroy(again);
    }
    clconv_destroy(compiler);
}

static void read_seg(const uint8_t *bytes, size_t size)
{
    read_source("fuzzed.seg", bytes, size);
}

static void read_onnx(const uint8_t *bytes, size_t size)
{
    read_source("seeds/fuzzed.onnx", bytes, size);
}

static void read_tflite(const uint8_t *bytes, size_t size)
{
    read_source("fuzzed.tflite", bytes, size);
}

/* The library's readers of .npy and .pb, with its conversions, and then that of clconv-run. */
static void read_tensor(const uint8_t *bytes, size_t size)
{
    static const char *const sources[] = {"fn f(x: i32[2, 3]) -> (x) {}", "fn f(x: f16[2, 3]) -> (x) {}",
                                          "fn f(x: u8[2, 3]) -> (x) {}", "fn f(x: i64) -> (x) {}"};
    const char *name = size && *bytes == 0x93 ? "fuzzed.npy" : "fuzzed.pb";
    for (size_t i = 0; i < sizeof sources / sizeof *sources; i++) {
        clconv_compiler *compiler = clconv_create();
        bool is_tensor = is_taken(clconv_bind_file(compiler, NULL, name, bytes, size, &error));
        if (is_tensor)
            is_taken(clconv_load(compiler, "f.seg", sources[i], strlen(sources[i]), &error));
        clconv_destroy(compiler);
        if (!is_tensor)
            break;
    }
    read_as_clconv_run(bytes, size, &(clconvrt_tensor){"x", CLCONVRT_I32, 2, {2, 3}});
}

/* Once as it is, and once with a right size and checksum, which mutation would never find. */
static void read_plan(const uint8_t *bytes, size_t size)
{
    clconvrt_plan *plan;
    is_taken(clconvrt_plan_load(bytes, size, &plan, &error));
    clconvrt_plan_free(plan);
    if (size < sizeof(struct plan_header))
        return;
    struct plan_header *header = memcpy(malloc(size), bytes, size);
    header->size = size;
    header->checksum = plan_checksum(header, size);
    if (is_taken(clconvrt_plan_borrow(header, size, &plan, &error))) {
        expect(strlen(clconvrt_plan_describe(plan)->target) < size, "a string lies within its plan");
        clconv_compiler *compiler = clconv_create();
        const char *texts[2];
        if (is_taken(clconv_load(compiler, "fuzzed.plan", header, size, &error)))
            is_taken(clconv_emit_c(compiler, "fuzzed", &texts[0], &texts[1], &error));
        clconv_destroy(compiler);
    }
    clconvrt_plan_free(plan);
    free(header);
}

/* The seed is tuned for this source, so its records apply. Whatever they say, the source still compiles. */
static void read_tuning(const uint8_t *bytes, size_t size)
{
    static char source[4096];
    if (!*source) {
        FILE *file = fopen(SOURCE_DIR "/tests/fuzz/tuned.seg", "r");
        expect(file && fread(source, 1, sizeof source - 1, file) && !fclose(file), "tuned.seg can be read");
    }
    clconv_compiler *compiler = clconv_create();
    const void *text;
    size_t length;
    expect(!clconv_set_option(compiler, "target", "cpu-avx2", &error) &&
               !clconv_load(compiler, "tuned.seg", source, strlen(source), &error) &&
               !clconv_add_tuning(compiler, "fuzzed.json", bytes, size, &error) &&
               !clconv_emit(compiler, CLCONV_EXPLAIN_JSON, &text, &length, &error),
           "a tuning file never stops a compilation");
    clconv_destroy(compiler);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    static const struct {
        const char *name;
        void (*read)(const uint8_t *bytes, size_t size);
    } readers[] = {{"seg", read_seg},       {"tensor", read_tensor}, {"onnx", read_onnx},
                   {"tflite", read_tflite}, {"plan", read_plan},     {"tuning", read_tuning}};
    const char *wanted = getenv("READER");
    for (size_t i = 0; wanted && i < sizeof readers / sizeof *readers; i++)
        if (!strcmp(readers[i].name, wanted)) {
            readers[i].read(bytes, size);
            return 0;
        }
    fputs("set READER to seg, tensor, onnx, tflite, plan or tuning\n", stderr);
    exit(EXIT_FAILURE);
}

size_t LLVMFuzzerCustomMutator(uint8_t *bytes, size_t size, size_t capacity, unsigned seed)
{
    const char *reader = getenv("READER");
    return reader && !strcmp(reader, "onnx") ? mutate_onnx(bytes, size, capacity, seed)
                                             : LLVMFuzzerMutate(bytes, size, capacity);
}
