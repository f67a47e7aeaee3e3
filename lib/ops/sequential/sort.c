/* Every element finds its own place, by counting those that come before it, so all can work at once. Within a
 * short run it compares itself with each. Sorted runs are merged by a binary search in each of the others.
 * Where only a few are wanted, most elements are first ruled out by the largest of their group. */
#include "lib/ops/sequential/sort.h"

#include "ir/linear.h"
#include "lib/ops/sequential/steps.h"

#include <inttypes.h>
#include <math.h>

enum { LONGEST_RUN = 1024, MOST_MERGED = 8, LEAST_GROUP = 4, LEAST_GROUPED = 64, MOST_SORTED = 1 << 29 };

/* [rows, n]. Larger keys come first, and then lower positions, which are distinct within a row. */
struct entries {
    struct var *keys;
    struct var *positions; /* stored even where it is the index, whose tests would become branches */
};

struct entry {
    struct expr *key;
    struct expr *position;
};

static struct expr *lowest(struct context *cx, enum scalar type)
{
    return make_float(cx, type, -INFINITY);
}

static struct expr *precedes(struct context *cx, struct entry a, struct entry b)
{
    struct expr *wins_tie = make_binary(cx, OP_AND, make_binary(cx, OP_EQ, a.key, b.key),
                                        make_binary(cx, OP_LT, a.position, b.position));
    return make_convert(cx, TYPE_I32, make_binary(cx, OP_OR, make_binary(cx, OP_GT, a.key, b.key), wins_tie));
}

/* Past the end of a row lie entries that follow all the real ones. */
static struct entry entry_at(struct context *cx, struct entries entries, struct expr *row, struct expr *at)
{
    struct expr *key = make_read(cx, entries.keys, EXPRS(row, at), lowest(cx, entries.keys->type));
    return (struct entry){key, make_read(cx, entries.positions, EXPRS(row, at),
                                         make_binary_int(cx, OP_ADD, at, (int64_t)2 * MOST_SORTED))};
}

/* One map gives both arrays. */
static struct entries add_entries(const struct layer *layer, struct stmt map, struct entry entry,
                                  struct shape shape)
{
    struct context *cx = layer->cx;
    require_result_shape(layer, shape);
    struct stmt *stmt = arena_copy(cx, &map, 1, sizeof map);
    exprs_append(cx, &stmt->values, EXPRS(entry.key, entry.position));
    add_results(cx, stmt, layer->name, shape);
    PUSH(cx, layer->program->body, stmt);
    return (struct entries){stmt->results.at[0], stmt->results.at[1]};
}

/* How many of the sorted `length` entries from `first` on precede `own`. */
static struct expr *search(struct context *cx, struct entries entries, struct expr *row, struct expr *first,
                           int64_t length, struct entry own)
{
    struct expr *count = make_index(cx, 0);
    for (int64_t step = (int64_t)1 << ilogb((double)length); step; step /= 2) {
        struct expr *tried = make_binary_int(cx, OP_MIN, make_binary_int(cx, OP_ADD, count, step), length);
        struct expr *last = make_binary(cx, OP_ADD, first, make_binary_int(cx, OP_SUB, tried, 1));
        count =
            make_select(cx, make_convert(cx, TYPE_BOOL, precedes(cx, entry_at(cx, entries, row, last), own)),
                        tried, count);
    }
    return count;
}

/* Each new run is made of `parts` sorted ones of `length` entries, and keeps its first `kept`. */
struct round {
    int64_t runs;
    int64_t parts;
    int64_t length;
    int64_t kept;
};

static struct entries merge_runs(const struct layer *layer, struct entries entries, struct round round)
{
    struct context *cx = layer->cx;
    int64_t rows = entries.keys->shape.at[0];
    int64_t span = round.parts * round.length;
    struct grid p = GRID(layer, rows, round.runs, span);
    struct grid part = GRID(layer, round.parts);
    struct entry own = entry_at(cx, entries, p.at[0], joined_index(cx, p.at[1], span, p.at[2]));
    struct expr *first =
        joined_index(cx, p.at[1], span, make_binary_int(cx, OP_MUL, part.at[0], round.length));
    struct expr *before = round.length > 1 ? search(cx, entries, p.at[0], first, round.length, own)
                                           : precedes(cx, entry_at(cx, entries, p.at[0], first), own);
    struct stmt map = {STMT_MAP, .axes = p.axes};
    struct expr *rank = make_clamp(cx, add_fold(cx, &map.body, OP_ADD, part.axes, before), make_index(cx, 0),
                                   make_index(cx, round.kept));
    struct expr *place = make_select(cx, make_binary_int(cx, OP_LT, rank, round.kept),
                                     joined_index(cx, p.at[1], round.kept, rank), make_index(cx, -1));
    exprs_append(cx, &map.place, EXPRS(p.at[0], place));
    return add_entries(layer, map, own, SHAPE(cx, rows, round.runs * round.kept));
}

static int64_t power(int64_t base, int exponent)
{
    return exponent ? base * power(base, exponent - 1) : 1;
}

static struct entries first_entries(const struct layer *layer, struct entries entries, int64_t count)
{
    int64_t length = entries.keys->shape.at[1];
    int merges = 0;
    int64_t parts = 2;
    while (LONGEST_RUN * power(MOST_MERGED, merges) < length)
        merges++;
    while (LONGEST_RUN * power(parts, merges) < length)
        parts++;
    struct round round = {power(parts, merges), ceil_div(length, power(parts, merges)), 1};
    for (; round.runs; round = (struct round){round.runs / parts, parts, round.kept}) {
        round.kept = min64(count, round.parts * round.length);
        entries = merge_runs(layer, entries, round);
    }
    return entries;
}

/* The first `count` entries lie in the `count` groups whose largest keys come first. */
static struct entries candidates(const struct layer *layer, struct entries all, int64_t count, int64_t size)
{
    struct context *cx = layer->cx;
    int64_t rows = all.keys->shape.at[0];
    struct grid group = GRID(layer, rows, ceil_div(all.keys->shape.at[1], size));
    struct grid member = GRID(layer, size);
    struct stmts body = {0};
    struct expr *largest =
        add_fold(cx, &body, OP_MAX, member.axes,
                 entry_at(cx, all, group.at[0], joined_index(cx, group.at[1], size, member.at[0])).key);
    struct entries maxima = add_entries(layer, (struct stmt){STMT_MAP, .axes = group.axes, .body = body},
                                        (struct entry){largest, group.at[1]}, shape_of_axes(cx, group.axes));
    struct entries best = first_entries(layer, maxima, count);

    struct grid p = GRID(layer, rows, count * size);
    struct expr *chosen = ELEMENT(cx, best.positions, p.at[0], make_binary_int(cx, OP_DIV, p.at[1], size));
    chosen = make_clamp(cx, chosen, make_index(cx, 0), make_index(cx, group.axes.at[1]->range.hi));
    struct expr *at = joined_index(cx, chosen, size, make_binary_int(cx, OP_MOD, p.at[1], size));
    return add_entries(layer, (struct stmt){STMT_MAP, .axes = p.axes}, entry_at(cx, all, p.at[0], at),
                       shape_of_axes(cx, p.axes));
}

static struct expr *key_of(struct context *cx, struct expr *value, bool largest)
{
    if (is_float(value->type)) {
        /* Of a NaN and a number, `min` gives the number. */
        value = widened(cx, value);
        value = make_binary(cx, OP_MIN, value, make_float(cx, value->type, INFINITY));
        return largest ? value : make_unary(cx, OP_NEG, value);
    }
    value = scalar_bytes(value->type) < 4 ? make_convert(cx, TYPE_I32, value) : value;
    return largest ? value : make_unary(cx, OP_INVERT, value);
}

/* `others` with `index` put in at `axis`. */
static struct exprs inserted(struct context *cx, struct exprs others, int axis, struct expr *index)
{
    struct exprs indices = {0};
    for (int d = 0; d <= others.count; d++)
        PUSH(cx, indices, d == axis ? index : others.at[d - (d > axis)]);
    return indices;
}

static struct vars without_axis(struct context *cx, struct vars axes, int axis)
{
    struct vars others = vars_slice(axes, 0, axis);
    vars_append(cx, &others, vars_slice(axes, axis + 1, axes.count));
    return others;
}

static struct entries entries_in_rows(const struct layer *layer, struct var *input, int axis, bool largest)
{
    struct context *cx = layer->cx;
    struct vars others = without_axis(cx, result_axes(layer, input->shape), axis);
    struct grid p = GRID(layer, point_count(others), input->shape.at[axis]);
    struct exprs source = inserted(cx, numbered_point(cx, others, p.at[0]), axis, p.at[1]);
    struct entry entry = {key_of(cx, make_read(cx, input, source, NULL), largest), p.at[1]};
    return add_entries(layer, (struct stmt){STMT_MAP, .axes = p.axes}, entry, shape_of_axes(cx, p.axes));
}

static struct ranking in_source_shape(const struct layer *layer, struct var *input, int axis,
                                      struct var *rows)
{
    struct context *cx = layer->cx;
    struct shape shape = copy_shape(cx, input->shape);
    shape.at[axis] = rows->shape.at[1];
    struct grid p = grid_over(layer, shape);
    struct var *positions = add_map(
        layer, p.axes, ELEMENT(cx, rows, point_number(cx, without_axis(cx, p.axes, axis)), p.at[axis]));
    p = grid_over(layer, shape);
    struct exprs source = make_vars(cx, p.axes);
    source.at[axis] = make_read(cx, positions, make_vars(cx, p.axes), NULL);
    return (struct ranking){add_map(layer, p.axes, make_read(cx, input, source, NULL)), positions};
}

struct ranking build_top(const struct layer *layer, struct var *input, int axis, int64_t count, bool largest)
{
    int64_t length = input->shape.at[axis];
    if (count < 0 || count > length)
        refuse_layer(layer, "it cannot take %" PRId64 " of %" PRId64 " elements", count, length);
    if (length > MOST_SORTED)
        fail_layer(layer, FAULT_UNSUPPORTED, "its axis is over the limit of %d elements", MOST_SORTED);
    if (!count || !shape_elements(input->shape)) {
        struct shape shape = copy_shape(layer->cx, input->shape);
        shape.at[axis] = count;
        return (struct ranking){new_array(layer->cx, layer->name, input->type, shape),
                                new_array(layer->cx, layer->name, TYPE_I32, shape)};
    }
    struct entries entries = entries_in_rows(layer, input, axis, largest);
    int64_t group = (int64_t)sqrt((double)length / (double)count);
    if (group >= LEAST_GROUP && length >= LEAST_GROUPED)
        entries = candidates(layer, entries, count, group);
    return in_source_shape(layer, input, axis, first_entries(layer, entries, count).positions);
}
