/* The algorithms that only change where the data is read from: a whole patch matrix, a patch matrix for
 * each block of pixels, a packed tile with its halo for each block, or the source itself under merged axes.
 */
#include "passes/algorithms/algorithms.h"

#include "ir/text.h"
#include "passes/rewrite/nest.h"
#include "passes/rewrite/split.h"

/* Integers are copied as narrow as they came. */
static struct expr *stored_operand(const struct product *product)
{
    return is_integer(product->data->type) ? product->read : product->data;
}

/* A row for each pixel, holding what the sum reads for it. */
static bool plan_patches(struct context *cx, const struct product *product, struct vars rows,
                         struct nesting *nesting)
{
    struct vars axes = vars_slice(rows, 0, rows.count);
    vars_append(cx, &axes, product->sum->folded);
    struct expr *stored = stored_operand(product);
    return plan_nesting(cx, stored, make_vars(cx, vars_used_by(cx, stored, axes)), axes, nesting);
}

bool apply_im2col(struct context *cx, const struct product *product, struct stmts *before)
{
    struct vars rows = {0};
    struct nesting nesting;
    vars_append(cx, &rows, product->shared);
    vars_append(cx, &rows, product->pixels);
    if (!plan_patches(cx, product, rows, &nesting))
        return false;
    nesting.tile->results.at[0]->name = format(cx, "patches_%s", product->map->results.at[0]->name);
    nesting.tile->notes.holds_operand = true;
    note_if_constant(cx, nesting.tile);
    apply_nesting(cx, product->map, &nesting);
    PUSH(cx, *before, nesting.tile);
    product->map->body = one_stmt(cx, product->sum);
    return true;
}

/* Orders the map's axes as blocks, then the pixels of a block, then channels. Returns the middle ones. */
static struct vars split_into_blocks(struct context *cx, const struct target *target,
                                     const struct product *product)
{
    enum { FEWEST_PIXELS = 8 };
    /* With few channels of its own, as in a depthwise layer, a block needs the shared axes for its vectors.
     */
    bool holds_shared = point_count(product->channels) < vector_lanes(target, product->data->type);
    struct vars held = holds_shared ? product->shared : (struct vars){0};
    int64_t row_bytes = saturating_mul(point_count(product->sum->folded),
                                       point_count(held) * scalar_bytes(product->data->type));
    int64_t share =
        saturating_mul(point_count(product->pixels), point_count(product->shared) / point_count(held)) /
        target->max_groups;
    int64_t room = max64(FEWEST_PIXELS, min64(share, target->local_bytes / 2 / row_bytes));
    struct vars order = {0};
    struct vars inner = {0};
    if (!holds_shared)
        vars_append(cx, &order, product->shared);
    int first_whole = product->pixels.count;
    while (first_whole && extent_of(product->pixels.at[first_whole - 1]) <= room)
        room /= extent_of(product->pixels.at[--first_whole]);
    if (first_whole) {
        struct var *cut = product->pixels.at[first_whole - 1];
        struct split split =
            split_axis(cx, product->map, cut, ceil_div(extent_of(cut), ceil_div(extent_of(cut), room)));
        vars_append(cx, &order, vars_slice(product->pixels, 0, first_whole - 1));
        PUSH(cx, order, split.outer);
        PUSH(cx, inner, split.inner);
    }
    vars_append(cx, &inner, vars_slice(product->pixels, first_whole, product->pixels.count));
    vars_append(cx, &inner, held);
    vars_append(cx, &order, inner);
    vars_append(cx, &order, product->channels);
    reorder_axes(cx, product->map, order);
    return inner;
}

static bool nest_in_blocks(struct context *cx, const struct target *target, const struct product *whole,
                           bool as_patches)
{
    struct vars inner = split_into_blocks(cx, target, whole);
    struct product product;
    struct nesting nesting;
    if (!find_product(cx, whole->map, &product))
        return false;
    struct vars moving = vars_slice(inner, 0, inner.count);
    vars_append(cx, &moving, product.sum->folded);
    /* Where strides leave a block's data no single region, its tile holds each window apart. */
    bool planned = !as_patches &&
                   plan_nesting(cx, stored_operand(&product), read_indices(product.read), moving, &nesting);
    if (!planned && !plan_patches(cx, &product, inner, &nesting))
        return false;
    nesting.tile->results.at[0]->name = as_patches ? "patches" : "tile";
    nesting.tile->notes.holds_operand = true;
    apply_nesting(cx, product.map, &nesting);
    product.map->notes.keeps_nests = true;
    return true;
}

bool apply_tiled_im2col(struct context *cx, const struct target *target, const struct product *product)
{
    return nest_in_blocks(cx, target, product, true);
}

bool apply_spatial_pack(struct context *cx, const struct target *target, const struct product *product)
{
    return nest_in_blocks(cx, target, product, false);
}

static struct var *merge_all(struct context *cx, struct stmt *map, struct vars axes)
{
    struct var *merged = axes.count ? axes.at[0] : NULL;
    for (int i = 1; i < axes.count; i++)
        merged = merge_axes(cx, map, merged, axes.at[i]);
    return merged;
}

void apply_implicit_gemm(struct context *cx, const struct target *target, const struct product *product)
{
    int64_t lanes = vector_lanes(target, product->data->type);
    merge_all(cx, product->map, product->pixels);
    struct var *channel = merge_all(cx, product->map, product->channels);
    if (channel)
        pad_axis(cx, product->map, channel, round_up(extent_of(channel), lanes));
    product->map->notes.keeps_accesses = true;
}
