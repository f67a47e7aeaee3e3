/* Segmented operations, their blocks, and whole programs. */
#include "tests/support/generate.h"

#include <inttypes.h>

enum { USUAL_POINTS = 6000, MANY_POINTS = 300000, MANY_BINS = 70000, MOST_AXES_IN_SCOPE = 9 };
enum form { FORM_MAP, FORM_REDUCE, FORM_SCAN, FORM_HIST, FORM_SCATTER, FORM_GROUP_MAP, FORM_COUNT };
static const char *const form_names[] = {"map", "reduce", "scan", "hist", "scatter", "group map"};

/* An operation being written. */
struct operation {
    enum form form;
    int nesting; /* how many levels may still go inside */
    struct text text;
    struct shape shape;
    struct values inner; /* results in its body, which the value must use to keep them alive */
    struct value results[MOST_PARTS];
    int parts;
};

static struct values generate_operation(struct generator *g, struct text *out, const struct operation *outer,
                                        int nesting);

static int64_t points_in_scope(struct generator *g)
{
    struct values axes = axes_in_scope(g);
    int64_t points = 1;
    EACH (value, axis, axes)
        points *= axis->extent;
    return points;
}

static int64_t pick_extent(struct generator *g, bool leaves_room)
{
    static const int64_t round_sizes[] = {1, 2, 4, 8, 16, 32, 64, 256};
    int64_t room = max64(1, g->most_points / points_in_scope(g) / (leaves_room ? 24 : 1));
    int64_t kind = pick(g, 0, 9);
    if (kind < 2 || (g->most_points == MANY_POINTS && !leaves_room && kind < 7))
        return pick(g, ceil_div(room, 4), room);
    int64_t extent = kind < 4 ? PICK_FROM(g, round_sizes) : kind < 7 ? pick(g, 2, 9) : pick(g, 10, 70);
    return min64(extent, room);
}

/* Writes `count` axes, and brings them into scope. Returns their extents. */
static struct shape write_space(struct generator *g, struct operation *o, int64_t count, bool more_follow)
{
    struct shape shape = {0};
    for (int i = 0; i < count && (!i || axes_in_scope(g).count < MOST_AXES_IN_SCOPE); i++) {
        int64_t extent = pick_extent(g, more_follow || o->nesting || i < count - 1);
        const char *name = fresh_name(g, "i");
        text_printf(&o->text, "%s%s < %" PRId64, i ? ", " : "", name, extent);
        add_to_scope(g, (struct value){name, TYPE_I32, .extent = extent});
        PUSH(g->cx, shape, extent);
    }
    return shape;
}

static void extend_shape(struct generator *g, struct operation *o, struct shape more)
{
    for (int d = 0; d < more.count; d++)
        PUSH(g->cx, o->shape, more.at[d]);
}

static void write_scalar_let(struct generator *g, struct text *out)
{
    enum scalar type = pick_type(g);
    struct value value = {fresh_name(g, "v"), type, .bound = 100};
    struct text elements = {g->cx};
    int64_t count = one_in(g, 2) ? 1 : pick(g, 2, 5);
    for (int i = 0; i < count; i++)
        append_listed(&elements, generate_expr(g, type, value.bound, count == 1 ? 2 : 0));
    if (count > 1) {
        PUSH(g->cx, value.shape, count);
        note_feature(g, "array literal");
    }
    text_line(out, g->depth, count > 1 ? "let %s = [%s];" : "let %s = %s;", value.name, elements.bytes);
    add_to_scope(g, value);
}

static void open_block(struct generator *g, struct operation *o)
{
    text_printf(&o->text, " {\n");
    g->depth++;
    if (one_in(g, 4))
        write_scalar_let(g, &o->text);
    for (int64_t count = !o->nesting                                    ? 0
                         : one_in(g, o->form == FORM_GROUP_MAP ? 2 : 5) ? 2
                                                                        : 1;
         count; count--) {
        struct values results = generate_operation(g, &o->text, o, o->nesting - 1);
        EACH (value, result, results)
            PUSH(g->cx, o->inner, result);
    }
}

static void close_block(struct generator *g, struct operation *o, const char *place, const char *value)
{
    text_line(&o->text, g->depth--, "%s%s", place ? format(g->cx, "[%s] => ", place) : "", value);
    text_printf(&o->text, "%*s}", 2 * g->depth, "");
}

/* A value that depends on every axis, and on each of `uses`. */
static const char *generate_value(struct generator *g, struct values uses, enum scalar type, int64_t limit)
{
    bool has_extra = one_in(g, 2);
    int64_t share = limit / (1 + uses.count + has_extra);
    const char *join = type == TYPE_BOOL ? "(%s ^ %s)" : share ? "(%s + %s)" : "max(%s, -%s)";
    share = share ? share : limit;
    const char *value = generate_spanning_read(g, type, share);
    EACH (value, use, uses)
        value = format(g->cx, join, value, generate_use(g, use, type, share));
    return has_extra ? format(g->cx, join, value, generate_expr(g, type, share, (int)pick(g, 1, 2))) : value;
}

static const char *tuple_of(struct generator *g, const struct text *parts, int count)
{
    return count > 1 ? format(g->cx, "(%s)", parts->bytes) : parts->bytes;
}

static void write_map(struct generator *g, struct operation *o)
{
    struct text values = {g->cx};
    bool in_group = g->in_group;
    text_printf(&o->text, "%s(", form_names[o->form]);
    extend_shape(g, o, write_space(g, o, one_in(g, 20) ? 0 : pick(g, 1, o->nesting ? 2 : 3), false));
    text_printf(&o->text, ")");
    g->in_group = in_group || o->form == FORM_GROUP_MAP;
    open_block(g, o);
    g->in_group = in_group;
    const struct value *last = o->inner.count ? o->inner.at[o->inner.count - 1] : NULL;
    if (last && last->shape.count && shape_elements(last->shape) * points_in_scope(g) <= MANY_POINTS &&
        one_in(g, 2)) {
        note_feature(g, "map that gives an array");
        o->results[o->parts++] = *last;
        extend_shape(g, o, last->shape);
        close_block(g, o, NULL, last->name);
        return;
    }
    for (int64_t parts = one_in(g, 4) ? 2 : 1; o->parts < parts; o->parts++) {
        enum scalar type = pick_type(g);
        o->results[o->parts] = (struct value){NULL, type, .bound = exact_limit(type)};
        append_listed(&values, generate_value(g, o->inner, type, exact_limit(type)));
    }
    close_block(g, o, NULL, tuple_of(g, &values, o->parts));
}

static struct shape pick_bins(struct generator *g, struct operation *o)
{
    struct shape bins = {0};
    bool has_room = g->depth == 1 && shape_elements(o->shape) <= 4;
    bool many = has_room && one_in(g, 3);
    PUSH(g->cx, bins, many ? MANY_BINS : pick(g, 1, has_room && one_in(g, 2) ? 300 : 12));
    if (!many && one_in(g, 4))
        PUSH(g->cx, bins, pick(g, 1, 5));
    if (many)
        note_feature(g, "hist of many bins");
    return bins;
}

static const char *generate_places(struct generator *g, struct shape shape)
{
    struct text places = {g->cx};
    for (int d = 0; d < shape.count; d++)
        append_listed(&places, generate_place(g, shape.at[d]));
    return places.bytes;
}

static void write_fold(struct generator *g, struct operation *o)
{
    text_printf(&o->text, "%s(", form_names[o->form]);
    extend_shape(g, o, write_space(g, o, one_in(g, 2) ? 0 : pick(g, 1, 2), true));
    text_printf(&o->text, "; ");
    struct shape folded = write_space(g, o, o->form != FORM_SCAN && one_in(g, 3) ? 2 : 1, false);
    struct shape bins = o->form == FORM_HIST ? pick_bins(g, o) : (struct shape){0};
    extend_shape(g, o, o->form == FORM_SCAN ? folded : bins);
    struct operator_choice op = generate_operator(g, shape_elements(folded), o->form == FORM_HIST);
    text_printf(&o->text, ")%s with %s", bins.count ? format(g->cx, " into [%s]", shape_list(g, bins)) : "",
                op.name);
    open_block(g, o);
    struct text values = {g->cx};
    for (; o->parts < op.parts; o->parts++) {
        enum scalar type = op.types[o->parts];
        const char *value = generate_value(g, o->inner, type, op.limits[o->parts]);
        if (op.wants_odd && !o->parts)
            value = format(g->cx, is_float(type) ? "if %s < 0 then %s(-1) else 1" : "%s | %s(1)", value,
                           scalar_name(type));
        append_listed(&values, value);
        o->results[o->parts] = (struct value){NULL, type, .bound = op.bounds[o->parts]};
    }
    close_block(g, o, generate_places(g, bins), tuple_of(g, &values, o->parts));
}

/* Each point has a place of its own. Returns the places. */
static const char *distinct_places(struct generator *g, struct values axes)
{
    struct text places = {g->cx};
    EACH (value, axis, axes) {
        int64_t stride = pick(g, 1, 2);
        append_listed(&places, one_in(g, 3)
                                   ? format(g->cx, "%" PRId64 " - %s", axis->extent - stride, axis->name)
                                   : format(g->cx, "%s * %" PRId64 " - 1", axis->name, stride));
    }
    return places.bytes;
}

/* Any of several writes to a place may win, so with such places the value depends on nothing else. */
static void write_scatter(struct generator *g, struct operation *o, const struct value *base)
{
    int outside = g->scope.count;
    extend_shape(g, o, base->shape);
    o->results[o->parts++] =
        (struct value){NULL, base->type, .bound = max64(base->bound, exact_limit(base->type))};
    text_printf(&o->text, "scatter(");
    struct shape space = write_space(g, o, base->shape.count, false);
    struct values axes = {arena_copy(g->cx, g->scope.at + outside, (size_t)space.count, sizeof *axes.at),
                          space.count};
    text_printf(&o->text, ") into %s", base->name);
    open_block(g, o);
    if (space.count == base->shape.count && (o->nesting || one_in(g, 2))) {
        const char *places = distinct_places(g, axes);
        close_block(g, o, places, generate_value(g, o->inner, base->type, exact_limit(base->type)));
        return;
    }
    note_feature(g, "scatter with repeats");
    struct text places = {g->cx};
    struct value place = {0};
    for (int d = 0; d < base->shape.count; d++) {
        place = (struct value){fresh_name(g, "v"), TYPE_I64};
        text_line(&o->text, g->depth, "let %s = i64(%s);", place.name, generate_place(g, base->shape.at[d]));
        append_listed(&places, place.name);
    }
    g->scope.count = outside;
    close_block(g, o, places.bytes, generate_use(g, &place, base->type, 100));
}

/* An array in scope, or else a new map. */
static const struct value *scatter_base(struct generator *g, struct text *out)
{
    EACH (value, value, g->scope)
        if (value->shape.count && value->shape.count <= 2 &&
            shape_elements(value->shape) * points_in_scope(g) <= MANY_POINTS && one_in(g, 2))
            return value;
    enum scalar type = pick_type(g);
    struct operation o = {FORM_MAP, .text = {g->cx}};
    int outside = g->scope.count;
    struct shape shape = write_space(g, &o, pick(g, 1, 2), false);
    const char *value = generate_spanning_read(g, type, exact_limit(type));
    g->scope.count = outside;
    const char *name = fresh_name(g, "a");
    text_line(out, g->depth, "let %s = map(%s) { %s };", name, o.text.bytes, value);
    return add_to_scope(g, (struct value){name, type, shape, exact_limit(type)});
}

/* Successive nested programs go through every pair of an outer and an inner form. */
static enum form pick_form(struct generator *g, const struct operation *outer, int nesting)
{
    static const enum form forms[] = {FORM_MAP,  FORM_MAP,  FORM_REDUCE, FORM_REDUCE, FORM_REDUCE,
                                      FORM_SCAN, FORM_SCAN, FORM_HIST,   FORM_HIST,   FORM_SCATTER};
    int turn = g->number / 2;
    if (!outer && nesting)
        return (enum form)(turn % FORM_COUNT);
    if (outer && !g->inner_operations++)
        return (enum form)(turn / FORM_COUNT % FORM_GROUP_MAP);
    return !g->in_group && one_in(g, nesting ? 4 : 30) ? FORM_GROUP_MAP : PICK_FROM(g, forms);
}

/* Writes a `let` of one operation, and returns its results, which are then in scope. */
static struct values generate_operation(struct generator *g, struct text *out, const struct operation *outer,
                                        int nesting)
{
    struct operation o = {pick_form(g, outer, nesting), nesting, {g->cx}};
    const struct value *base = o.form == FORM_SCATTER ? scatter_base(g, out) : NULL;
    int outside = g->scope.count;
    if (!outer && outside)
        PUSH(g->cx, o.inner, g->scope.at[outside - 1]);
    if (base)
        write_scatter(g, &o, base);
    else if (o.form == FORM_MAP || o.form == FORM_GROUP_MAP)
        write_map(g, &o);
    else
        write_fold(g, &o);
    g->scope.count = outside;

    struct values results = {0};
    struct text names = {g->cx};
    for (int part = 0; part < o.parts; part++) {
        struct value result = {fresh_name(g, "a"), o.results[part].type, o.shape, o.results[part].bound};
        append_listed(&names, result.name);
        PUSH(g->cx, results, add_to_scope(g, result));
        note_feature(g, format(g->cx, "%s of %s", form_names[o.form], scalar_name(result.type)));
    }
    text_line(out, g->depth, "let %s = %s;", names.bytes, o.text.bytes);
    note_feature(g, form_names[o.form]);
    if (outer) {
        note_feature(g, "nested");
        note_feature(g, format(g->cx, "%s in %s", form_names[o.form], form_names[outer->form]));
    }
    return results;
}

/* Functions that round are only ever the last step, where a small error stays small. */
static void write_inexact_output(struct generator *g, const struct value *source)
{
    static const char *const patterns[] = {"2 + sin(%s)",       "2 + cos(%s)",          "2 + tanh(%s / 8)",
                                           "2 + erf(%s / 8)",   "exp(%s / 16)",         "log(abs(%s) + 3)",
                                           "sqrt(abs(%s) + 1)", "pow(abs(%s) + 1, 0.7)"};
    enum scalar type = (enum scalar)pick(g, TYPE_F16, TYPE_F64);
    struct operation o = {FORM_MAP, .text = {g->cx}};
    write_space(g, &o, 1, true);
    const char *operand = generate_use(g, source, type, 30);
    const char *name = fresh_name(g, "a");
    text_line(&g->piece->lets, 1, "let %s = map(%s) { %s };", name, o.text.bytes,
              format(g->cx, PICK_FROM(g, patterns), operand));
    piece_add_output(g->piece, name);
    note_feature(g, "inexact function");
}

static struct piece *generate_program(struct context *cx, int number, struct tally *tally)
{
    struct generator g = {cx,
                          new_piece(cx),
                          number,
                          .seed = (uint64_t)number << 24,
                          .depth = 1,
                          .tally = tally,
                          .features = {cx, .by_text = true}};
    g.most_points = one_in(&g, 4) ? MANY_POINTS : USUAL_POINTS;
    note_feature(&g, "programs");
    struct values results = {0};
    for (int left = one_in(&g, 3); left >= 0; left--) {
        int nesting = number % 2 && !left ? 1 + one_in(&g, 4) : 0;
        results = generate_operation(&g, &g.piece->lets, NULL, nesting);
        EACH (value, result, results)
            if (!left || one_in(&g, 3))
                piece_add_output(g.piece, result->name);
    }
    if (one_in(&g, 10))
        write_inexact_output(&g, results.at[0]);
    return g.piece;
}

struct pieces generate_programs(struct context *cx, int first, int count, struct tally *tally)
{
    struct pieces pieces = {0};
    for (int number = first; number < first + count; number++)
        PUSH(cx, pieces, generate_program(cx, number, tally));
    return pieces;
}

struct tally new_tally(struct context *cx)
{
    return (struct tally){{cx, .by_text = true}};
}

void tally_add(struct tally *tally, const char *feature)
{
    if (table_add(&tally->counts, feature, 1) == 1)
        PUSH(tally->counts.cx, *tally, feature);
}
