#include "tests/support/batch.h"

#include <inttypes.h>
#include <stdlib.h>

struct piece *new_piece(struct context *cx)
{
    return arena_copy(cx, &(struct piece){{cx}, {cx}, {cx}, {cx}}, 1, sizeof(struct piece));
}

void append_listed(struct text *list, const char *item)
{
    text_printf(list, "%s%s", list->size && *item ? ", " : "", item);
}

void piece_add_param(struct piece *piece, const char *declaration)
{
    append_listed(&piece->params, declaration);
}

void piece_add_output(struct piece *piece, const char *name)
{
    append_listed(&piece->outputs, name);
    piece->output_count++;
}

const char *batch_source(struct context *cx, struct pieces pieces)
{
    struct piece *all = new_piece(cx);
    EACH (piece, piece, pieces) {
        text_printf(&all->items, "%s", text_string(&piece->items));
        append_listed(&all->params, text_string(&piece->params));
        append_listed(&all->outputs, text_string(&piece->outputs));
        text_printf(&all->lets, "%s", text_string(&piece->lets));
    }
    return format(cx, "%sfn generated(%s) -> (%s) {\n%s}\n", text_string(&all->items),
                  text_string(&all->params), text_string(&all->outputs), text_string(&all->lets));
}

static void report_failure(struct text *report, struct pieces pieces, const char *options, const char *cause)
{
    text_printf(report, "\n# FAILED with %s: %s\n%s# END\n", options, cause,
                batch_source(report->cx, pieces));
}

static void report_differences(struct text *report, const clconv_compiler *compiler, struct pieces pieces,
                               const char *options, void **got, void **wanted)
{
    for (int i = 0, first = 0; i < pieces.count; first += pieces.at[i++]->output_count)
        for (int output = first; output < first + pieces.at[i]->output_count; output++) {
            clconv_difference d = clconv_compare(compiler, output, got[output], wanted[output]);
            if (!d.count)
                continue;
            report_failure(report, (struct pieces){&pieces.at[i], 1}, options,
                           format(report->cx,
                                  "'%s' differs in %" PRId64 " elements, first at %" PRId64 ": %g, wanted %g",
                                  clconv_describe(compiler)->outputs[output].name, d.count, d.first, d.got,
                                  d.wanted));
            break;
        }
}

/* False if the batch did not get as far as results. */
static bool try_batch(struct text *report, struct pieces pieces, const char *options, clconvrt_error *error)
{
    clconv_compiler *compiler = load_text(batch_source(report->cx, pieces), options);
    void **got = allocate_results(compiler);
    void **wanted = allocate_results(compiler);
    bool ran = !clconv_evaluate(compiler, wanted, error) && try_on_device(compiler, NULL, got, error);
    if (ran)
        report_differences(report, compiler, pieces, options, got, wanted);
    free_results(compiler, got);
    free_results(compiler, wanted);
    clconv_destroy(compiler);
    return ran;
}

/* An error does not say which piece caused it, so the halves are tried until one does. */
static void run_batch(struct text *report, struct pieces pieces, const char *options)
{
    clconvrt_error error;
    if (try_batch(report, pieces, options, &error))
        return;
    size_t reported = report->size;
    int half = pieces.count / 2;
    if (half) {
        run_batch(report, (struct pieces){pieces.at, half}, options);
        run_batch(report, (struct pieces){pieces.at + half, pieces.count - half}, options);
    }
    if (report->size == reported)
        report_failure(report, pieces, options, error.message);
}

void assert_batch_agrees(struct context *cx, struct pieces pieces, const char *options)
{
    struct text report = {cx};
    run_batch(&report, pieces, options);
    ck_assert_msg(!report.size, "%s", report.bytes);
}

static int number_from_environment(const char *name, int fallback)
{
    const char *value = getenv(name);
    return value ? (int)strtol(value, NULL, 10) : fallback;
}

int first_batch(void)
{
    return number_from_environment("FUZZ_FIRST", 0);
}

int end_of_batches(int usual_count)
{
    return first_batch() + number_from_environment("FUZZ_BATCHES", usual_count);
}

const char *fuzz_options(struct context *cx, const char *options)
{
    const char *more = getenv("FUZZ_OPTIONS");
    return more ? format(cx, "%s %s", options, more) : options;
}
