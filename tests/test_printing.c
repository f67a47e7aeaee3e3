/* Printed IR is a source: it parses to a program that prints the same and computes the same. Since that
 * holds after every pass on segmented IR, this also names the pass that changes a result. */
#include "tests/support/generate.h"

#include <glob.h>
#include <stdlib.h>
#include <string.h>

enum { BATCHES = 6, BATCH_SIZE = 8, FIRST_PROGRAM = 1000000 };

static const char *const targets[] = {"target=cpu-avx512", "target=generic-gpu", "target=mali-g52"};

/* A schedule is printed as a comment, which parsing drops. */
static const char *without_comments(struct context *cx, const char *text)
{
    struct text kept = {cx};
    for (size_t length; *text; text += length) {
        length = strcspn(text, "\n");
        length += text[length] != 0;
        if (text[strspn(text, " ")] != '#')
            text_append(&kept, text, length);
    }
    return text_string(&kept);
}

static void assert_same_text(const char *got, const char *wanted, const char *stage)
{
    size_t same = 0;
    while (wanted[same] && got[same] == wanted[same])
        same++;
    size_t from = same > 200 ? same - 200 : 0;
    ck_assert_msg(got[same] == wanted[same], "the text after %s changes from\n%.400s\nto\n%.400s", stage,
                  wanted + from, got + from);
}

static void assert_is_source(struct context *cx, const char *printed, const char *stage,
                             clconv_compiler *original, void **wanted)
{
    clconv_compiler *again = load_text(printed, NULL);
    assert_same_text(emitted(again, CLCONV_IR), without_comments(cx, printed), stage);
    void **got = run_on_reference(again);
    assert_same_results(original, got, wanted, format(cx, "after %s:\n%s", stage, printed));
    free_results(again, got);
    clconv_destroy(again);
}

/* The library lists its passes when it is asked for an unknown one. */
static char *pass_names(struct context *cx)
{
    clconvrt_error error;
    clconv_compiler *compiler = clconv_create();
    ck_assert(clconv_set_option(compiler, "dump-after", "none", &error));
    clconv_destroy(compiler);
    return format(cx, "%s", strrchr(error.message, ':') + 1);
}

static void assert_round_trips(struct context *cx, const char *source, const char *options)
{
    clconv_compiler *original = load_text(source, options);
    void **wanted = run_on_reference(original);
    const char *previous = emitted(original, CLCONV_IR);
    assert_is_source(cx, previous, "parsing", original, wanted);
    for (char *pass = strtok(pass_names(cx), ", "); strcmp(pass, "lower") != 0; pass = strtok(NULL, ", ")) {
        clconv_compiler *compiler = load_text(source, format(cx, "%s dump-after=%s", options, pass));
        const char *dump = format(cx, "%s", emitted(compiler, CLCONV_DUMP));
        if (strcmp(dump, previous) != 0)
            assert_is_source(cx, dump, pass, original, wanted);
        previous = dump;
        clconv_destroy(compiler);
    }
    free_results(original, wanted);
    clconv_destroy(original);
}

START_TEST(generated_programs_round_trip)
{
    struct context cx = {0};
    struct tally tally = new_tally(&cx);
    struct pieces pieces = generate_programs(&cx, FIRST_PROGRAM + _i * BATCH_SIZE, BATCH_SIZE, &tally);
    assert_round_trips(&cx, batch_source(&cx, pieces), fuzz_options(&cx, targets[_i % COUNT_OF(targets)]));
    context_release(&cx);
}
END_TEST

static glob_t examples;

START_TEST(examples_round_trip)
{
    struct context cx = {0};
    char *source = read_whole_file(examples.gl_pathv[_i], NULL);
    assert_round_trips(&cx, source, targets[_i % COUNT_OF(targets)]);
    free(source);
    context_release(&cx);
}
END_TEST

void add_tests(TCase *tests)
{
    glob("examples/*.seg", 0, NULL, &examples);
    add_sampled_test(tests, generated_programs_round_trip, first_batch(), end_of_batches(BATCHES));
    add_sampled_test(tests, examples_round_trip, 0, (int)examples.gl_pathc);
}
