/* Requantises to a byte without 64-bit products, which cost a GPU some thirty instructions each.
 *
 * The result is a staircase of at most 256 steps over the sum. A rough product gives the step or the one
 * below. The steps' edges lie on a line, and a fraction with a small denominator draws so short a stretch of
 * it exactly, so a test in 32 bits tells which of the two it is. Each edge is checked here, and a layer for
 * which no fraction is found stays as it is. Runs first, on the expressions as `lib/ops` wrote them. */
#include "passes/passes.h"

#include "passes/analysis/rescale.h"

#include <math.h>
#include <stdlib.h>

enum { MOST_STEPS = 256, MOST_TRIES = 2048, ROUGH_BITS = 21 };

/* With x kept from LEAST to MOST, the rough step is j = (x >> DROPPED) * ROUGH >> ROUGH_BITS. The true one is
 * j + 1 if RUN * x - RISE * j is at least EDGE, or for a negative x LOW_EDGE. */
enum { LEAST, MOST, DROPPED, ROUGH, RUN, RISE, EDGE, LOW_EDGE, TERM_COUNT };

struct stairs {
    int64_t first;             /* the lowest step that an i32 can reach within the limits */
    int count;                 /* of edges */
    int64_t edges[MOST_STEPS]; /* the least x of each step above the first */
    double width;
    int64_t terms[TERM_COUNT];
};

static int64_t limited_step(const struct rescale *rescale, int64_t channel, int64_t x)
{
    return min64(max64(rescaled(rescale, channel, x), rescale->limits.lo - rescale->zero),
                 rescale->limits.hi - rescale->zero);
}

static void find_edges(const struct rescale *rescale, int64_t channel, struct stairs *s)
{
    struct factor factor = rescale->factors[channel];
    s->first = limited_step(rescale, channel, INT32_MIN);
    s->count = (int)(limited_step(rescale, channel, INT32_MAX) - s->first);
    s->width = ldexp(1, 31 + factor.shift) / (double)max64(1, factor.multiplier);
    for (int i = 0; i < s->count; i++) {
        int64_t step = s->first + i + 1;
        int64_t x = min64(max64(llround(((double)step - 0.5) * s->width), INT32_MIN), INT32_MAX);
        while (rescaled(rescale, channel, x) >= step)
            x--;
        while (rescaled(rescale, channel, x) < step)
            x++;
        s->edges[i] = x;
    }
}

/* Whether the edges on each side of 0 lie on a line of this slope. */
static bool fits_line(struct stairs *s, int64_t run, int64_t rise)
{
    struct interval spans[2] = {{INT64_MAX, INT64_MIN}, {INT64_MAX, INT64_MIN}};
    for (int i = 0; i < s->count; i++) {
        struct interval *span = &spans[s->first + i < 0];
        int64_t rest = run * s->edges[i] - rise * (s->first + i);
        *span = (struct interval){min64(span->lo, rest), max64(span->hi, rest)};
        if (span->hi - span->lo >= run)
            return false;
    }
    s->terms[RUN] = run;
    s->terms[RISE] = rise;
    s->terms[EDGE] = min64(spans[0].lo, INT32_MAX);
    s->terms[LOW_EDGE] = min64(spans[1].lo, INT32_MAX);
    return true;
}

static int64_t rough_step(const int64_t *terms, int64_t x)
{
    return (x >> terms[DROPPED]) * terms[ROUGH] >> ROUGH_BITS;
}

/* Whether the kernel gives `step` for `x`, and nothing in the test leaves 32 bits. */
static bool gives(const int64_t *terms, int64_t x, int64_t step)
{
    int64_t rough = rough_step(terms, x);
    int64_t rest = terms[RUN] * x - terms[RISE] * rough;
    return llabs(rough) < 1 << (30 - ROUGH_BITS) && llabs(rest) < INT32_MAX &&
           rough + (rest >= terms[x < 0 ? LOW_EDGE : EDGE]) == step;
}

/* The rough step and the test only grow with x, so it is enough to try each step at its ends. */
static bool is_exact(const struct stairs *s)
{
    bool exact = gives(s->terms, s->terms[LEAST], s->first);
    for (int i = 0; i < s->count && exact; i++)
        exact =
            gives(s->terms, s->edges[i] - 1, s->first + i) && gives(s->terms, s->edges[i], s->first + i + 1);
    return exact;
}

static bool fit_stairs(const struct rescale *rescale, int64_t channel, struct stairs *s)
{
    /* With a multiplier of few bits, the edges lie far from where they are sought. */
    if (rescale->factors[channel].multiplier && rescale->factors[channel].multiplier < 1 << 24)
        return false;
    find_edges(rescale, channel, s);
    s->terms[LEAST] = s->count ? s->edges[0] - 1 : 0;
    s->terms[MOST] = s->count ? s->edges[s->count - 1] : 0;
    /* A step stays 512 wide where bits are dropped, and the rough factor keeps 11 bits or more. */
    s->terms[DROPPED] = min64(max64(0, ilogb(s->width) - 9), 31);
    s->terms[ROUGH] = llround(ldexp(1 / s->width, ROUGH_BITS + (int)s->terms[DROPPED]));
    int64_t longest = (int64_t)fmax(1, fmin(0x1p22, 0x1.8p30 / s->width));
    for (int64_t run = longest; run > max64(0, longest - MOST_TRIES); run--)
        if (fits_line(s, run, llround(fmin((double)run * s->width, INT32_MAX))) && is_exact(s))
            return true;
    return false;
}

/* False unless every channel has them. */
static bool find_terms(struct context *cx, const struct rescale *rescale, struct expr **terms)
{
    static const char *const names[] = {"least", "most", "dropped", "rough",
                                        "run",   "rise", "edge",    "low_edge"};
    union number *values = NEW_ARRAY(cx, union number, TERM_COUNT * rescale->count);
    for (int64_t channel = 0; channel < rescale->count; channel++) {
        struct stairs stairs;
        if (!fit_stairs(rescale, channel, &stairs))
            return false;
        for (int term = 0; term < TERM_COUNT; term++)
            values[term * rescale->count + channel].i = stairs.terms[term];
    }
    for (int term = 0; term < TERM_COUNT; term++)
        terms[term] = for_channel(cx, rescale, names[term], TYPE_I32, values + term * rescale->count);
    return true;
}

/* The product's upper word, where the operand is a byte times a power of two, as in a sum of two tensors.
 * That power and the dropped bits cancel in part, and what is left is two products of 32 bits. */
static struct expr *product_in_parts(struct context *cx, struct expr *e)
{
    struct rescale rescale;
    if (!is_op(e, OP_CONVERT) || !find_bare_rescale(cx, e, &rescale) || rescale.channel)
        return e;
    struct expr *small = rescale.x;
    if (!is_op(small, OP_MUL) || small->args.at[1]->kind != EXPR_CONST)
        return e;
    int left = 16;
    while (left < 23 && small->args.at[1]->value.i != 1 << left)
        left++;
    small = small->args.at[0];
    if (left == 23 || !interval_within(small->range, (struct interval){-255, 255}))
        return e;
    int64_t unit = (int64_t)1 << (31 - left);
    int64_t multiplier = rescale.factors[0].multiplier;
    struct expr *low = make_binary_int(cx, OP_MUL, small, multiplier % unit);
    low = make_binary_int(cx, OP_SHR, make_binary_int(cx, OP_ADD, low, unit / 2), 31 - left);
    return make_binary(cx, OP_ADD, make_binary_int(cx, OP_MUL, small, multiplier / unit), low);
}

static struct expr *step_rescale(struct rewriter *rewriter, struct expr *e)
{
    struct context *cx = rewriter->cx;
    struct rescale rescale;
    struct expr *terms[TERM_COUNT];
    if (!find_rescale(cx, e, &rescale) || !find_terms(cx, &rescale, terms))
        return product_in_parts(cx, e);
    struct expr *x = make_clamp(cx, rescale.x, terms[LEAST], terms[MOST]);
    struct expr *rough = make_binary(cx, OP_MUL, make_binary(cx, OP_SHR, x, terms[DROPPED]), terms[ROUGH]);
    rough = make_binary_int(cx, OP_SHR, rough, ROUGH_BITS);
    struct expr *along = make_binary(cx, OP_MUL, x, terms[RUN]);
    struct expr *rest = make_binary(cx, OP_SUB, along, make_binary(cx, OP_MUL, rough, terms[RISE]));
    struct expr *edge = rescale.limits.lo >= rescale.zero
                            ? terms[EDGE]
                            : make_select(cx, make_binary_int(cx, OP_LT, x, 0), terms[LOW_EDGE], terms[EDGE]);
    struct expr *zero = make_select(cx, make_binary(cx, OP_GE, rest, edge), make_index(cx, rescale.zero + 1),
                                    make_index(cx, rescale.zero));
    return make_convert(cx, e->type, make_binary(cx, OP_ADD, rough, zero));
}

void pass_step_rescales(struct compilation *c)
{
    if (!c->options.target.machine->lacks_wide_products)
        return;
    struct rewriter rewriter = new_visitor(c->cx, step_rescale, NULL);
    EACH (stmt, stmt, c->module.program->body)
        if (!is_constant_stmt(stmt))
            rewrite_stmt(&rewriter, stmt);
}
