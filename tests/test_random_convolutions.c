/* Seeded random convolutions on PoCL, against the reference. */
#include "tests/support/batch.h"

#include <string.h>

enum { BATCHES = 12, BATCH_SIZE = 25, MOST_SPATIAL = 3, MOST_MACS = 4000000 };
/* Primes above the widest tile: the sweeps below meet every remainder of every tile. */
enum { FILTER_SWEEP = 67, CHANNEL_SWEEP = 37, WIDTH_SWEEP = 31 };

struct window {
    int input, output, kernel, stride, dilation, before, after;
};

struct conv {
    int number;
    int batch, groups, channels, filters; /* the last two in each group */
    int rank;
    struct window windows[MOST_SPATIAL];
    bool channels_first, constant_weights, has_epilogue, feeds_second_layer;
};

static int pick(uint64_t *seed, int least, int most)
{
    return (int)random_between(seed, least, most);
}

static bool one_in(uint64_t *seed, int count)
{
    return pick(seed, 1, count) == 1;
}

static struct window random_window(uint64_t *seed, int output, int kernel, bool plain)
{
    struct window w = {.output = output, .kernel = kernel, .stride = 1, .dilation = 1};
    if (!plain) {
        w.stride = one_in(seed, 2) ? pick(seed, 2, 3) : 1;
        w.dilation = one_in(seed, 3) ? pick(seed, 2, 3) : 1;
    }
    int span = (kernel - 1) * w.dilation + 1;
    int reach = (output - 1) * w.stride + span;
    w.before = plain ? span / 2 : pick(seed, 0, span + 1);
    w.after = plain ? (span - 1) / 2 : pick(seed, 0, span + 1);
    while (reach - w.before - w.after < 1)
        --*(w.before > w.after ? &w.before : &w.after);
    w.input = reach - w.before - w.after + pick(seed, 0, w.stride - 1);
    return w;
}

static int64_t macs_of(const struct conv *c)
{
    int64_t macs = (int64_t)c->batch * c->groups * c->channels * c->filters;
    for (int d = 0; d < c->rank; d++)
        macs *= (int64_t)c->windows[d].output * c->windows[d].kernel;
    return macs;
}

static void choose_channels(uint64_t *seed, struct conv *c)
{
    int form = pick(seed, 0, 9);
    c->groups = 1;
    c->filters = 1 + c->number % FILTER_SWEEP;
    c->channels = 1 + c->number % CHANNEL_SWEEP;
    if (form < 2) { /* depthwise */
        c->groups = c->filters;
        c->channels = 1;
        c->filters = one_in(seed, 3) ? pick(seed, 2, 3) : 1;
    } else if (form < 4) {
        c->groups = pick(seed, 2, 5);
        c->channels = pick(seed, 1, 9);
        c->filters = pick(seed, 1, 18);
    }
}

static struct conv random_conv(int number)
{
    uint64_t seed = (uint64_t)number << 20;
    struct conv c = {number};
    do {
        c.batch = one_in(&seed, 5) ? pick(&seed, 2, 3) : 1;
        c.rank = one_in(&seed, 4) ? pick(&seed, 1, MOST_SPATIAL) : 2;
        choose_channels(&seed, &c);
        bool plain = one_in(&seed, 3);
        int usual_kernel = one_in(&seed, 3) ? 1 : 3;
        for (int d = 0; d < c.rank; d++) {
            int output = d == c.rank - 1 ? 1 + number % WIDTH_SWEEP : pick(&seed, 1, c.rank == 2 ? 15 : 4);
            int kernel = plain ? usual_kernel : pick(&seed, 1, one_in(&seed, 6) ? 7 : 4);
            c.windows[d] = random_window(&seed, output, kernel, plain);
        }
    } while (macs_of(&c) > MOST_MACS);
    c.channels_first = one_in(&seed, 3);
    c.constant_weights = !one_in(&seed, 5);
    c.has_epilogue = one_in(&seed, 2);
    c.feeds_second_layer = number % BATCH_SIZE == 0;
    return c;
}

/* A list of dimensions or indices in the order of the convolution's layout. */
static const char *laid_out(struct context *cx, const struct conv *c, const char *outer, const char *channel,
                            const struct text *spatial)
{
    return format(cx, "%s, %s, %s", outer, c->channels_first ? channel : spatial->bytes,
                  c->channels_first ? spatial->bytes : channel);
}

static const char *number_text(struct context *cx, int number)
{
    return format(cx, "%d", number);
}

static struct piece *write_conv(struct context *cx, const struct conv *c)
{
    struct text sizes = {cx}, kernel = {cx}, axes = {cx}, point = {cx}, taps = {cx}, tap = {cx}, read = {cx};
    for (int d = 0; d < c->rank; d++) {
        const struct window *w = &c->windows[d];
        append_listed(&sizes, number_text(cx, w->input));
        append_listed(&kernel, number_text(cx, w->kernel));
        append_listed(&axes, format(cx, "p%d < %d", d, w->output));
        append_listed(&point, format(cx, "p%d", d));
        append_listed(&taps, format(cx, "r%d < %d", d, w->kernel));
        append_listed(&tap, format(cx, "r%d", d));
        append_listed(&read, format(cx, "p%d * %d + r%d * %d - %d", d, w->stride, d, w->dilation, w->before));
    }
    struct piece *piece = new_piece(cx);
    int id = c->number;
    int filters = c->groups * c->filters;
    const char *space = laid_out(cx, c, format(cx, "n < %d", c->batch), format(cx, "k < %d", filters), &axes);
    const char *at = laid_out(cx, c, "n", "k", &point);
    piece_add_param(piece, format(cx, "x%d: f32[%s]", id,
                                  laid_out(cx, c, number_text(cx, c->batch),
                                           number_text(cx, c->groups * c->channels), &sizes)));
    piece_add_param(piece,
                    format(cx, "%sw%d: f32[%s]", c->constant_weights ? "const " : "", id,
                           laid_out(cx, c, number_text(cx, filters), number_text(cx, c->channels), &kernel)));
    text_line(&piece->lets, 1, "let y%d = reduce(%s; %s, c < %d) with add { (x%d[%s] ?? 0) * w%d[%s] };", id,
              space, taps.bytes, c->channels, id,
              laid_out(cx, c, "n", format(cx, "k / %d * %d + c", c->filters, c->channels), &read), id,
              laid_out(cx, c, "k", "c", &tap));
    if (c->has_epilogue) {
        piece_add_param(piece, format(cx, "const b%d: f32[%d]", id, filters));
        text_line(&piece->lets, 1, "let y%d = map(%s) { max(y%d[%s] + b%d[k], -0.5) };", id, space, id, at,
                  id);
    }
    piece_add_output(piece, format(cx, "y%d", id));
    if (c->feeds_second_layer) {
        /* Two readers keep `a` from being fused, so it lives in the arena. */
        text_line(&piece->lets, 1, "let a%d = reduce(%s; j < 9) with add { y%d[%s] ?? 1 };", id, space, id,
                  laid_out(cx, c, "n", "k + j", &point));
        for (int step = 1; step <= 2; step++) {
            text_line(&piece->lets, 1, "let z%d_%d = reduce(%s; j < 5) with add { a%d[%s] ?? 0 };", id, step,
                      space, id, laid_out(cx, c, "n", format(cx, "k - j * %d", step), &point));
            piece_add_output(piece, format(cx, "z%d_%d", id, step));
        }
    }
    return piece;
}

static struct pieces conv_batch(struct context *cx, int batch)
{
    struct pieces pieces = {0};
    for (int i = 0; i < BATCH_SIZE; i++) {
        struct conv conv = random_conv(batch * BATCH_SIZE + i);
        PUSH(cx, pieces, write_conv(cx, &conv));
    }
    return pieces;
}

static const char *options_of(struct context *cx, int batch)
{
    static const char *const targets[] = {"target=host", "target=cpu-avx2", "target=cpu-neon"};
    return fuzz_options(cx, targets[batch % COUNT_OF(targets)]);
}

START_TEST(agrees_with_the_reference)
{
    struct context cx = {0};
    assert_batch_agrees(&cx, conv_batch(&cx, _i), options_of(&cx, _i));
    context_release(&cx);
}
END_TEST

START_TEST(some_cases_use_the_arena)
{
    struct context cx = {0};
    clconv_compiler *compiler = load_text(batch_source(&cx, conv_batch(&cx, _i)), options_of(&cx, _i));
    const char *report = emitted(compiler, CLCONV_EXPLAIN_JSON);
    ck_assert(strstr(report, "\"arena_bytes\": ") && !strstr(report, "\"arena_bytes\": 0"));
    clconv_destroy(compiler);
    context_release(&cx);
}
END_TEST

START_TEST(the_cases_reach_the_awkward_shapes)
{
    uint64_t filters = 0, channels = 0, widths = 0;
    int even = 0, overhanging = 0, single = 0, depthwise = 0, strided_and_dilated = 0;
    for (int number = 0; number < BATCHES * BATCH_SIZE; number++) {
        struct conv c = random_conv(number);
        const struct window *w = &c.windows[c.rank - 1];
        filters |= UINT64_C(1) << c.groups * c.filters % 64;
        channels |= UINT64_C(1) << c.channels % 32;
        widths |= UINT64_C(1) << w->output % 28;
        even += w->kernel % 2 == 0;
        overhanging += w->before > (w->kernel - 1) * w->dilation + 1;
        single += w->input == 1;
        depthwise += c.groups > 1 && c.channels == 1;
        strided_and_dilated += w->stride > 1 && w->dilation > 1;
    }
    ck_assert_uint_eq(filters, UINT64_MAX);
    ck_assert_uint_eq(channels, UINT32_MAX);
    ck_assert_uint_eq(widths, (1U << 28) - 1);
    ck_assert(even >= 10 && overhanging >= 10 && single >= 10 && depthwise >= 10 &&
              strided_and_dilated >= 10);
}
END_TEST

void add_tests(TCase *tests)
{
    add_sampled_test(tests, agrees_with_the_reference, first_batch(), end_of_batches(BATCHES));
    tcase_add_loop_test(tests, some_cases_use_the_arena, 0, 3);
    tcase_add_test(tests, the_cases_reach_the_awkward_shapes);
}
