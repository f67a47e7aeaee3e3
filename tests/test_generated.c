/* Generated programs on PoCL and as native code, against the reference. scripts/fuzz runs further batches of
 * this suite. */
#include "tests/support/generate.h"

#include <inttypes.h>
#include <jansson.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { BATCHES = 12, BATCH_SIZE = 20 };

static const char *const settings[] = {
    "target=host",
    "target=generic-gpu",
    "target=mali-g52",
    "target=generic-gpu atomics=lock max-groups=3 group-size=24",
    "target=host atomics=cas max-groups=2",
    "target=mali-g52 atomics=cas group-size=7",
    "target=cpu-avx2 atomics=prim",
    "target=generic-gpu atomics=prim group-size=100",
    "target=cpu-neon atomics=lock group-size=5",
    "target=mali-g52 atomics=lock max-groups=1",
};

static const char *options_of(struct context *cx, int batch)
{
    return fuzz_options(cx, settings[batch % COUNT_OF(settings)]);
}

START_TEST(agrees_with_the_reference)
{
    struct context cx = {0};
    struct tally tally = new_tally(&cx);
    struct pieces all = generate_programs(&cx, _i * BATCH_SIZE, BATCH_SIZE, &tally);
    assert_batch_agrees(&cx, all, options_of(&cx, _i));
    context_release(&cx);
}
END_TEST

START_TEST(native_code_agrees_with_the_reference)
{
    static const char *const native_settings[] = {
        "device=native", "device=native target=cpu-sse atomics=cas threads=3",
        "device=native target=cpu-avx2 atomics=prim max-groups=2", "device=native atomics=lock group-size=5"};
    struct context cx = {0};
    struct tally tally = new_tally(&cx);
    struct pieces all = generate_programs(&cx, _i * BATCH_SIZE, BATCH_SIZE, &tally);
    assert_batch_agrees(&cx, all, fuzz_options(&cx, native_settings[_i % COUNT_OF(native_settings)]));
    context_release(&cx);
}
END_TEST

/* A reason is a list of clauses. Those that hold a figure are about one tile, and name no strategy. */
static void count_kernel(struct context *cx, const json_t *kernel, struct tally *tally)
{
    char *reason = format(cx, "%s", json_string_value(json_object_get(kernel, "reason")));
    for (char *clause = strtok(reason, ";"); clause; clause = strtok(NULL, ";"))
        if (!strpbrk(clause, "0123456789"))
            tally_add(tally, format(cx, "strategy: %s", clause + strspn(clause, " ")));
    tally_add(tally, format(cx, "atomics: %s", json_string_value(json_object_get(kernel, "atomics"))));
    tally_add(tally, "kernels");
    if (json_integer_value(json_object_get(kernel, "local_bytes")))
        tally_add(tally, "kernels with local memory");
}

static void count_batch(struct context *cx, int batch, struct tally *tally)
{
    const char *source = batch_source(cx, generate_programs(cx, batch * BATCH_SIZE, BATCH_SIZE, tally));
    clconv_compiler *compiler = load_text(source, options_of(cx, batch));
    json_t *report = json_loads(emitted(compiler, CLCONV_EXPLAIN_JSON), 0, NULL);
    const json_t *kernels = json_object_get(report, "kernels");
    for (size_t i = 0; i < json_array_size(kernels); i++)
        count_kernel(cx, json_array_get(kernels, i), tally);
    json_decref(report);
    clconv_destroy(compiler);
}

static int compare_texts(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

static void print_tally(struct tally *tally)
{
    enum { LINE_WIDTH = 80 };
    if (tally->count)
        qsort(tally->at, (size_t)tally->count, sizeof *tally->at, compare_texts);
    for (int i = 0, width = 0; i < tally->count; i++) {
        width += printf("%s %" PRId64 ";", tally->at[i], table_number(&tally->counts, tally->at[i]));
        width = width > LINE_WIDTH || i == tally->count - 1 ? 0 : width;
        putchar(width ? ' ' : '\n');
    }
    fflush(stdout);
}

static void assert_reached(const struct tally *tally, const char *feature)
{
    if (table_number(&tally->counts, feature))
        return;
    for (int i = 0; i < tally->count; i++)
        if (!strncmp(tally->at[i], "strategy", 8) && strstr(tally->at[i], feature))
            return;
    ck_abort_msg("no program reached '%s'", feature);
}

static void assert_all_reached(struct context *cx, const struct tally *tally)
{
    static const char *const forms[] = {"map", "reduce", "scan", "hist", "scatter", "group map"};
    static const char *const features[] = {
        "op that does not commute",
        "op of parts that change together",
        "map that gives an array",
        "hist of many bins",
        "scatter with repeats",
        "atomics: prim",
        "atomics: cas",
        "atomics: lock",
        "an item for each segment",
        "a lane for each segment",
        "a group for each segment",
        "scanned within vectors",
        "a group shares the arrays",
        "parts of a long reduce",
        "totals of the parts of a long scan",
        "bins in local memory",
        "each group has bins in global memory",
        "all groups update bins",
        "merges the bins",
    };
    enum { PLAIN_FORMS = 5 };
    for (int form = 0; form < PLAIN_FORMS; form++) {
        for (int type = 0; type < SCALAR_COUNT; type++)
            assert_reached(tally, format(cx, "%s of %s", forms[form], scalar_name((enum scalar)type)));
        for (int outer = 0; outer < COUNT_OF(forms); outer++)
            assert_reached(tally, format(cx, "%s in %s", forms[form], forms[outer]));
    }
    for (int i = 0; i < COUNT_OF(features); i++)
        assert_reached(tally, features[i]);
    ck_assert_int_eq(2 * table_number(&tally->counts, "nested"), table_number(&tally->counts, "programs"));
}

/* Counts programs for the features of the language, and launches for strategies and atomics. */
START_TEST(the_programs_cover_the_language_and_the_strategies)
{
    struct context cx = {0};
    struct tally tally = new_tally(&cx);
    for (int batch = first_batch(); batch < end_of_batches(BATCHES); batch++)
        count_batch(&cx, batch, &tally);
    print_tally(&tally);
    /* Another choice of batches may miss something by chance. */
    if (first_batch() == 0 && end_of_batches(BATCHES) >= BATCHES)
        assert_all_reached(&cx, &tally);
    context_release(&cx);
}
END_TEST

void add_tests(TCase *tests)
{
    if (!getenv("FUZZ_COUNT_ONLY")) {
        add_sampled_test(tests, agrees_with_the_reference, first_batch(), end_of_batches(BATCHES));
        add_sampled_test(tests, native_code_agrees_with_the_reference, first_batch(),
                         end_of_batches(BATCHES));
    }
    tcase_add_test(tests, the_programs_cover_the_language_and_the_strategies);
}
