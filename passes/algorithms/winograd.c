/* Rewrites a product as Y = At [ (G w Gt) . (Bt d B) ] A, with a matrix product over channels for each point
 * of the transformed tile. Each block of tiles does all three steps in one kernel, with scratch that stays in
 * its core's cache. Or the steps are launches of their own, in which each weight is fetched once.
 *
 * The transforms are sums over literal matrices with unrolled axes, so their zeros and ones fold away.
 * Integers take F(2x2) with G doubled, which leaves no fraction and gives exactly four times each sum. */
#include "passes/algorithms/winograd.h"

#include "ir/linear.h"
#include "passes/algorithms/algorithms.h"
#include "passes/rewrite/split.h"

/* For the interpolation points 0, 1, -1 and infinity; and with 2 and -2 as well. */
static const double INPUT_2[4][4] = {{1, 0, -1, 0}, {0, 1, 1, 0}, {0, -1, 1, 0}, {0, 1, 0, -1}};
static const double FILTER_2[4][3] = {{1, 0, 0}, {0.5, 0.5, 0.5}, {0.5, -0.5, 0.5}, {0, 0, 1}};
static const double WHOLE_FILTER_2[4][3] = {{2, 0, 0}, {1, 1, 1}, {1, -1, 1}, {0, 0, 2}};
static const double OUTPUT_2[2][4] = {{1, 1, 1, 0}, {0, 1, -1, -1}};
static const double INPUT_4[6][6] = {{4, 0, -5, 0, 1, 0},  {0, -4, -4, 1, 1, 0}, {0, 4, -4, -1, 1, 0},
                                     {0, -2, -1, 2, 1, 0}, {0, 2, -1, -2, 1, 0}, {0, 4, 0, -5, 0, 1}};
static const double FILTER_4[6][3] = {{1.0 / 4, 0, 0},
                                      {-1.0 / 6, -1.0 / 6, -1.0 / 6},
                                      {-1.0 / 6, 1.0 / 6, -1.0 / 6},
                                      {1.0 / 24, 1.0 / 12, 1.0 / 6},
                                      {1.0 / 24, -1.0 / 12, 1.0 / 6},
                                      {0, 0, 1}};
static const double OUTPUT_4[4][6] = {
    {1, 1, 1, 1, 1, 0}, {0, 1, -1, 2, -2, 0}, {0, 1, 1, 4, 4, 0}, {0, 1, -1, 8, -8, 1}};

struct winograd {
    struct context *cx;
    const struct target *target;
    const struct product *product;
    const struct winograd_plan *plan;
    enum scalar type;        /* never f16, which holds neither the matrices nor what they make */
    int64_t points;          /* along a side of a transformed tile */
    struct vars inputs;      /* the folded axes that are not taps */
    struct expr *first_tile; /* of the block */
    struct expr *first_channel;
};

/* A run of channels as a loop over vectors. Each map that walks them has lanes of its own. */
struct vectors {
    struct var *loop;
    struct expr *first;
    int64_t lanes;
};

#define VARS(...) vars_of(w->cx, (struct var *[]){__VA_ARGS__, NULL})
#define INDICES(...) indices_of(w->cx, (struct expr *[]){__VA_ARGS__, NULL})

static struct vars vars_of(struct context *cx, struct var **items)
{
    struct vars vars = {0};
    while (*items)
        PUSH(cx, vars, *items++);
    return vars;
}

static struct exprs indices_of(struct context *cx, struct expr **items)
{
    struct exprs indices = {0};
    while (*items)
        PUSH(cx, indices, simplify(cx, *items++));
    return indices;
}

static struct expr *at(const struct winograd *w, struct var *axis)
{
    return make_var(w->cx, axis);
}

static struct expr *plus(const struct winograd *w, struct expr *first, struct var *axis)
{
    return simplify(w->cx, make_binary(w->cx, OP_ADD, first, at(w, axis)));
}

static struct var *matrix(const struct winograd *w, const char *name, const void *values, int64_t rows,
                          int64_t columns)
{
    struct var *array =
        new_array(w->cx, name, w->type,
                  (struct shape){arena_copy(w->cx, (int64_t[]){rows, columns}, 2, sizeof rows), 2});
    void *data = arena_alloc(w->cx, (size_t)array_bytes(array), 1);
    for (int64_t i = 0; i < rows * columns; i++)
        store_number(w->type, data, i, convert_number(w->type, TYPE_F64, load_number(TYPE_F64, values, i)));
    return as_literal(array, data);
}

static struct expr *add_sum(const struct winograd *w, struct stmts *body, struct vars folded, struct expr *a,
                            struct expr *b)
{
    struct exprs term = one_expr(w->cx, make_binary(w->cx, OP_MUL, a, b));
    struct stmt *sum =
        new_reduce(w->cx, "acc", folded, builtin_combiner(w->cx, OP_ADD, term), (struct stmts){0}, term);
    PUSH(w->cx, *body, sum);
    return make_scalar_read(w->cx, sum->results.at[0]);
}

/* Row `row` of `transform`, applied to `value` along `column`. */
static struct expr *add_transform(const struct winograd *w, struct stmts *body, struct var *transform,
                                  struct var *row, struct var *column, struct expr *value)
{
    return add_sum(w, body, VARS(column),
                   make_read(w->cx, transform, INDICES(at(w, row), at(w, column)), NULL), value);
}

static struct expr *as_stored(const struct winograd *w, struct expr *transformed)
{
    return make_convert(w->cx, transformed_type(w->type), transformed);
}

static struct var *lane_axis(const struct winograd *w, struct vectors vectors)
{
    return new_axis(w->cx, "lane", vectors.lanes, vectors.lanes > 1 ? ROLE_VECTOR : ROLE_SERIAL);
}

static enum role tile_role(const struct winograd *w)
{
    return w->target->machine->indexes_registers ? ROLE_SERIAL : ROLE_UNROLL;
}

static struct vectors vectors_over(const struct winograd *w, const char *name, int64_t extent)
{
    int64_t lanes = arithmetic_lanes(w->target, w->type, extent);
    struct var *loop = new_axis(w->cx, name, ceil_div(extent, lanes), ROLE_SERIAL);
    return (struct vectors){loop, piece_start(w->cx, loop, lanes, extent), lanes};
}

static void bind_digits(struct rewriter *rewriter, struct vars axes, struct expr *number)
{
    bind_vars(rewriter, axes, numbered_point(rewriter->cx, axes, number));
}

/* Binds the pixel axes to a place within a tile of the block. Returns whether that place is in the map. */
static struct expr *bind_pixel(const struct winograd *w, struct rewriter *rewriter, struct var *tile,
                               struct var *row, struct var *column)
{
    struct context *cx = w->cx;
    struct vars pixels = w->product->pixels;
    struct var *const *positions = w->plan->windows.positions;
    struct shape grid = shape_of_axes(cx, pixels);
    for (int d = 0; d < 2; d++)
        grid.at[vars_find(pixels, positions[d])] = ceil_div(extent_of(positions[d]), w->plan->outputs);
    struct exprs place = unflatten(cx, grid, plus(w, w->first_tile, tile));
    for (int d = 0; d < 2; d++) {
        struct expr **index = &place.at[vars_find(pixels, positions[d])];
        *index = plus(w, make_binary_int(cx, OP_MUL, *index, w->plan->outputs), d ? column : row);
    }
    bind_vars(rewriter, pixels, place);
    return in_bounds(cx, shape_of_axes(cx, pixels), place);
}

static struct stmt *scheduled(struct context *cx, struct stmt *map, enum rewrite_kind kind)
{
    note_rewrite(cx, &map->notes, (struct rewrite){kind});
    return map;
}

/* [shared..., row, column, input, channel] */
static struct var *transform_weights(const struct winograd *w, struct stmts *before)
{
    struct context *cx = w->cx;
    const struct window_pair *windows = &w->plan->windows;
    const void *small_filter = is_float(w->type) ? FILTER_2 : WHOLE_FILTER_2;
    struct var *filter = matrix(w, "g", w->points == 4 ? small_filter : FILTER_4, w->points, 3);
    struct rewriter rewriter = new_simplifying_rewriter(cx);
    struct vars axes = clone_axes(&rewriter, w->product->shared);
    struct vars own = VARS(
        new_axis(cx, "a", w->points, ROLE_SERIAL), new_axis(cx, "b", w->points, ROLE_SERIAL),
        new_axis(cx, "c", w->plan->inputs, ROLE_SERIAL), new_axis(cx, "k", w->plan->channels, ROLE_SERIAL));
    struct vars taps = VARS(new_axis(cx, "r", 3, ROLE_SERIAL), new_axis(cx, "s", 3, ROLE_SERIAL));
    struct expr *scale = make_int(cx, w->type, 1);
    for (int d = 0; d < 2; d++) {
        struct expr *tap = at(w, taps.at[d]);
        bind_var(&rewriter, windows->taps[d],
                 windows->reversed[d] ? make_binary(cx, OP_SUB, make_index(cx, 2), tap) : tap);
        scale = make_binary(cx, OP_MUL, scale, make_read(cx, filter, INDICES(at(w, own.at[d]), tap), NULL));
    }
    bind_digits(&rewriter, w->inputs, at(w, own.at[2]));
    bind_digits(&rewriter, w->product->channels, at(w, own.at[3]));
    struct stmts body = {0};
    struct expr *value = add_sum(w, &body, taps, scale,
                                 make_convert(cx, w->type, rewrite_expr(&rewriter, w->product->weights)));
    vars_append(cx, &axes, own);
    struct stmt *map = new_map(cx, "transformed_weights", axes, body, one_expr(cx, as_stored(w, value)));
    map->notes.keeps_f32 = true;
    note_if_constant(cx, map);
    PUSH(cx, *before, map);
    return map->results.at[0];
}

/* The data at step `along` of dimension `d`'s windows, which run two steps past the last position. */
static struct expr *data_along(const struct winograd *w, struct expr *data, int d, struct var *along)
{
    const struct window_pair *windows = &w->plan->windows;
    struct rewriter rewriter = new_simplifying_rewriter(w->cx);
    bool only_tap_moves = extent_of(windows->positions[d]) == 1;
    bind_var(&rewriter, windows->positions[d], at(w, along));
    bind_var(&rewriter, windows->taps[d],
             only_tap_moves ? at(w, along) : make_index(w->cx, windows->reversed[d] ? 2 : 0));
    return rewrite_expr(&rewriter, data);
}

/* The data of the tiles, by one axis for each dimension. The last tile may reach past every window. What lies
 * there cancels only if it is 0: the source never asked for it, and it may be huge, or no number. */
static struct expr *tiled_data(const struct winograd *w, struct vars *steps)
{
    struct context *cx = w->cx;
    struct expr *data = make_convert(cx, w->type, w->product->data);
    for (int d = 0; d < 2; d++) {
        int64_t positions = extent_of(w->plan->windows.positions[d]);
        struct var *along = new_axis(cx, "along", round_up(positions, w->plan->outputs) + 2, ROLE_SERIAL);
        struct var *spare = copy_var(cx, along);
        spare->range.lo = positions + 2;
        bool is_masked = spare->range.lo <= spare->range.hi && !is_value(data_along(w, data, d, spare), 0);
        data = data_along(w, data, d, along);
        if (is_masked)
            data = make_select(cx, make_binary_int(cx, OP_LT, at(w, along), positions + 2), data,
                               make_int(cx, w->type, 0));
        PUSH(cx, *steps, along);
    }
    return data;
}

/* [row, column, tile, input] */
static struct stmt *transform_inputs(const struct winograd *w)
{
    struct context *cx = w->cx;
    struct var *transform =
        matrix(w, "bt", w->points == 4 ? (const void *)INPUT_2 : INPUT_4, w->points, w->points);
    struct var *tile = new_axis(cx, "tile", w->plan->tiles_per_block, ROLE_SERIAL);
    struct vectors inputs = vectors_over(w, "c", w->plan->inputs);

    struct var *column = new_axis(cx, "s", w->points, tile_role(w));
    struct var *row = new_axis(cx, "r", w->points, ROLE_UNROLL);
    struct var *a = new_axis(cx, "a", w->points, ROLE_UNROLL);
    struct var *lane = lane_axis(w, inputs);
    struct rewriter rewriter = new_simplifying_rewriter(cx);
    bind_pixel(w, &rewriter, tile, row, column);
    bind_digits(&rewriter, w->inputs, plus(w, inputs.first, lane));
    struct vars steps = {0};
    struct expr *data = tiled_data(w, &steps);
    for (int d = 0; d < 2; d++)
        bind_var(&rewriter, steps.at[d], bound_value(&rewriter, w->plan->windows.positions[d]));
    struct stmts down = {0};
    struct expr *value = add_transform(w, &down, transform, a, row, rewrite_expr(&rewriter, data));
    struct stmt *columns = scheduled(
        cx, new_map(cx, "columns", VARS(column, a, lane), down, one_expr(cx, value)), REWRITE_TRANSFORM_DOWN);

    a = new_axis(cx, "a", w->points, tile_role(w));
    column = new_axis(cx, "s", w->points, ROLE_UNROLL);
    struct var *b = new_axis(cx, "b", w->points, ROLE_UNROLL);
    lane = lane_axis(w, inputs);
    struct stmts across = one_stmt(cx, columns);
    value = add_transform(w, &across, transform, b, column,
                          read_results(cx, columns, make_vars(cx, VARS(column, a, lane))).at[0]);
    struct stmt *map = NEW(cx, struct stmt);
    *map = (struct stmt){STMT_MAP, .axes = VARS(tile, inputs.loop, a, b, lane), .body = across,
                         .values = one_expr(cx, as_stored(w, value)),
                         .place = INDICES(at(w, a), at(w, b), at(w, tile), plus(w, inputs.first, lane))};
    struct shape shape = shape_of_axes(cx, VARS(a, b, tile));
    PUSH(cx, shape, w->plan->inputs);
    add_results(cx, map, "transformed_inputs", shape);
    return scheduled(cx, map, REWRITE_TRANSFORM_ACROSS);
}

/* [row, column, tile, channel] */
static struct stmt *multiply(const struct winograd *w, struct var *inputs, struct var *weights)
{
    struct context *cx = w->cx;
    struct vars axes =
        VARS(new_axis(cx, "a", w->points, ROLE_SERIAL), new_axis(cx, "b", w->points, ROLE_SERIAL),
             new_axis(cx, "tile", w->plan->tiles_per_block, ROLE_SERIAL),
             new_axis(cx, "k", w->plan->channels_per_block, ROLE_SERIAL));
    struct var *c = new_axis(cx, "c", w->plan->inputs, ROLE_SERIAL);
    struct exprs weight = make_vars(cx, w->product->shared);
    exprs_append(
        cx, &weight,
        INDICES(at(w, axes.at[0]), at(w, axes.at[1]), at(w, c), plus(w, w->first_channel, axes.at[3])));
    struct expr *input =
        make_read(cx, inputs, make_vars(cx, VARS(axes.at[0], axes.at[1], axes.at[2], c)), NULL);
    struct stmts body = {0};
    struct expr *value = add_sum(w, &body, VARS(c), make_convert(cx, w->type, input),
                                 make_convert(cx, w->type, make_read(cx, weights, weight, NULL)));
    return new_map(cx, "products", axes, body, one_expr(cx, value));
}

/* Turns the product's own map, epilogue and all, into the transform of `products`. Returns its new axes. */
static struct vars transform_outputs(const struct winograd *w, struct var *products, struct stmts *body)
{
    struct context *cx = w->cx;
    int64_t outputs = w->plan->outputs;
    struct var *transform =
        matrix(w, "at", w->points == 4 ? (const void *)OUTPUT_2 : OUTPUT_4, outputs, w->points);
    struct var *tile = new_axis(cx, "tile", w->plan->tiles_per_block, ROLE_SERIAL);
    struct vectors channels = vectors_over(w, "k", w->plan->channels_per_block);

    struct var *b = new_axis(cx, "b", w->points, tile_role(w));
    struct var *a = new_axis(cx, "a", w->points, ROLE_UNROLL);
    struct var *row = new_axis(cx, "i", outputs, ROLE_UNROLL);
    struct var *lane = lane_axis(w, channels);
    struct stmts down = {0};
    struct expr *value = make_read(
        cx, products, INDICES(at(w, a), at(w, b), at(w, tile), plus(w, channels.first, lane)), NULL);
    value = add_transform(w, &down, transform, row, a, value);
    struct stmt *columns = scheduled(
        cx, new_map(cx, "columns", VARS(b, row, lane), down, one_expr(cx, value)), REWRITE_TRANSFORM_DOWN);
    PUSH(cx, *body, columns);

    row = new_axis(cx, "i", outputs, tile_role(w));
    b = new_axis(cx, "b", w->points, ROLE_UNROLL);
    struct var *column = new_axis(cx, "j", outputs, ROLE_UNROLL);
    lane = lane_axis(w, channels);
    value = add_transform(w, body, transform, column, b,
                          read_results(cx, columns, make_vars(cx, VARS(b, row, lane))).at[0]);
    value = is_float(w->type) ? value : make_binary_int(cx, OP_SHR, value, 2);

    struct stmt *map = w->product->map;
    struct rewriter rewriter = new_simplifying_rewriter(cx);
    struct expr *inside = bind_pixel(w, &rewriter, tile, row, column);
    bind_digits(&rewriter, w->product->channels,
                plus(w, make_binary(cx, OP_ADD, w->first_channel, channels.first), lane));
    bind_var(&rewriter, w->product->sum->results.at[0], make_convert(cx, w->product->data->type, value));
    map->place = rewrite_exprs(&rewriter, stmt_destination(cx, map));
    map->values = rewrite_exprs(&rewriter, map->values);
    write_only_where(cx, map, inside);
    return VARS(tile, channels.loop, row, column, lane);
}

/* A transform's first axes are the tile and its vectors of channels. */
static void share_tiles(const struct target *target, struct stmt *transform)
{
    give_role(vars_slice(transform->axes, 0, has_items(target) ? 2 : 1),
              has_items(target) ? ROLE_ITEM : ROLE_GROUP);
}

void apply_winograd(struct context *cx, const struct target *target, const struct product *product,
                    const struct winograd_plan *plan, struct stmts *before)
{
    struct var *tile_block = new_axis(cx, "tiles", ceil_div(plan->tiles, plan->tiles_per_block), ROLE_SERIAL);
    struct var *channel_block =
        new_axis(cx, "channels", ceil_div(plan->channels, plan->channels_per_block), ROLE_SERIAL);
    struct winograd *w = &(struct winograd){
        cx,
        target,
        product,
        plan,
        product->data->type == TYPE_F16 ? TYPE_F32 : product->data->type,
        plan->outputs + 2,
        .first_tile = piece_start(cx, tile_block, plan->tiles_per_block, plan->tiles),
        .first_channel = piece_start(cx, channel_block, plan->channels_per_block, plan->channels)};
    EACH (var, axis, product->sum->folded)
        if (axis != plan->windows.taps[0] && axis != plan->windows.taps[1])
            PUSH(cx, w->inputs, axis);
    struct var *weights = transform_weights(w, before);
    struct stmt *inputs = transform_inputs(w);
    struct stmt *products = multiply(w, inputs->results.at[0], weights);

    use_dot_product(cx, target, products, before);

    struct stmt *map = product->map;
    struct stmts body = {0};
    struct vars axes = {0};
    PUSH(cx, *(plan->in_launches ? before : &body), inputs);
    PUSH(cx, *(plan->in_launches ? before : &body), products);
    if (!plan->in_launches) {
        vars_append(cx, &axes, product->shared);
        vars_append(cx, &axes, VARS(channel_block, tile_block));
    }
    EACH (var, axis, axes)
        axis->role = has_items(target) ? ROLE_ITEM : ROLE_GROUP;
    vars_append(cx, &axes, transform_outputs(w, products->results.at[0], &body));
    map->axes = axes;
    map->body = body;
    note_rewrite(cx, &map->notes,
                 (struct rewrite){REWRITE_NEST_TRANSFORMS, .size = plan->tiles_per_block,
                                  .channels = plan->channels_per_block});
    if (plan->in_launches) {
        inputs->notes.algorithm = products->notes.algorithm = map->notes.algorithm;
        share_tiles(target, inputs);
        share_tiles(target, map);
    }
}
