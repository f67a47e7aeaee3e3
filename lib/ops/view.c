#include "lib/ops/view.h"

#include "ir/linear.h"

#include <inttypes.h>

static struct var *add_view(const struct layer *layer, struct vars axes, struct var *input,
                            struct exprs indices)
{
    return add_map(layer, axes, make_read(layer->cx, input, indices, NULL));
}

/* `scale * e + offset` */
static struct expr *affine(struct context *cx, struct expr *e, int64_t scale, int64_t offset)
{
    return make_binary_int(cx, OP_ADD, make_binary_int(cx, OP_MUL, e, scale), offset);
}

struct var *build_reshape(const struct layer *layer, struct var *input, struct shape shape)
{
    struct context *cx = layer->cx;
    int64_t elements = shape_elements(input->shape);
    struct shape settled = copy_shape(cx, shape);
    int open = -1;
    bool valid = true;
    for (int d = 0; d < shape.count; d++) {
        if (shape.at[d] == -1 && open < 0)
            settled.at[open = d] = 1;
        valid = valid && settled.at[d] >= 0;
    }
    valid = valid && (open < 0 || shape_elements(settled));
    if (valid && open >= 0)
        settled.at[open] = elements / shape_elements(settled);
    if (!valid || shape_elements(settled) != elements)
        refuse_layer(layer, "cannot reshape %s to %s", array_text(cx, input),
                     type_text(cx, input->type, shape));
    if (shapes_equal(settled, input->shape))
        return input;
    struct vars axes = result_axes(layer, settled);
    if (!elements)
        return new_array(cx, layer->name, input->type, settled);
    return add_view(layer, axes, input,
                    unflatten(cx, input->shape, flat_offset(cx, settled, make_vars(cx, axes))));
}

struct var *build_squeeze(const struct layer *layer, struct var *input, struct shape axes)
{
    uint32_t dropped = resolve_axes(layer, axes, input->shape.count);
    struct shape shape = {0};
    for (int d = 0; d < input->shape.count; d++) {
        bool drops = axes.count ? dropped >> d & 1 : input->shape.at[d] == 1;
        if (!drops)
            PUSH(layer->cx, shape, input->shape.at[d]);
        else if (input->shape.at[d] != 1)
            refuse_layer(layer, "axis %d of %s is not 1", d, array_text(layer->cx, input));
    }
    return build_reshape(layer, input, shape);
}

struct var *build_unsqueeze(const struct layer *layer, struct var *input, struct shape axes)
{
    int rank = input->shape.count + axes.count;
    uint32_t added = resolve_axes(layer, axes, rank);
    struct shape shape = {0};
    for (int d = 0, next = 0; d < rank; d++)
        PUSH(layer->cx, shape, added >> d & 1 ? 1 : input->shape.at[next++]);
    return build_reshape(layer, input, shape);
}

struct var *build_aligned(const struct layer *layer, struct var *input, int axis, int rank)
{
    if (shape_elements(input->shape) == 1 && input->shape.count <= rank)
        return input;
    require_rank(layer, input, 0, rank - axis);
    struct shape shape = copy_shape(layer->cx, input->shape);
    while (shape.count < rank - axis)
        PUSH(layer->cx, shape, 1);
    return build_reshape(layer, input, shape);
}

struct var *build_transpose(const struct layer *layer, struct var *input, struct shape order)
{
    struct context *cx = layer->cx;
    int rank = input->shape.count;
    require_rank(layer, input, order.count, order.count);
    resolve_axes(layer, order, rank);
    struct vars axes = {0};
    struct exprs indices = {NEW_ARRAY(cx, struct expr *, rank), rank};
    for (int d = 0; d < rank; d++) {
        int source = resolve_axis(layer, order.at[d], rank);
        PUSH(cx, axes, new_axis(cx, "i", input->shape.at[source], ROLE_SERIAL));
        indices.at[source] = make_var(cx, axes.at[d]);
    }
    return add_view(layer, axes, input, indices);
}

struct var *build_matrix_transpose(const struct layer *layer, struct var *input)
{
    int rank = input->shape.count;
    struct shape order = {0};
    for (int d = 0; d < rank; d++)
        PUSH(layer->cx, order, d < rank - 2 ? d : 2 * rank - 3 - d);
    return build_transpose(layer, input, order);
}

struct var *build_expand(const struct layer *layer, struct var *input, struct shape shape)
{
    struct vars axes = result_axes(layer, broadcast_shapes(layer, input->shape, shape));
    return add_map(layer, axes, read_broadcast(layer->cx, input, make_vars(layer->cx, axes)));
}

struct var *build_tile(const struct layer *layer, struct var *input, struct shape repeats)
{
    struct context *cx = layer->cx;
    require_rank(layer, input, repeats.count, repeats.count);
    struct shape shape = {0};
    for (int d = 0; d < repeats.count; d++)
        PUSH(cx, shape, saturating_mul(input->shape.at[d], max64(repeats.at[d], -1)));
    struct vars axes = result_axes(layer, shape);
    struct exprs indices = make_vars(cx, axes);
    for (int d = 0; d < shape.count; d++)
        indices.at[d] = make_binary_int(cx, OP_MOD, indices.at[d], max64(input->shape.at[d], 1));
    return add_view(layer, axes, input, indices);
}

struct slice *whole_slices(struct context *cx, struct shape shape)
{
    struct slice *slices = NEW_ARRAY(cx, struct slice, shape.count);
    for (int d = 0; d < shape.count; d++)
        slices[d] = (struct slice){0, 1, shape.at[d]};
    return slices;
}

static int64_t clamp64(int64_t value, int64_t least, int64_t most)
{
    return min64(max64(value, least), most);
}

struct slice clamped_slice(const struct layer *layer, int64_t extent, int64_t start, int64_t end,
                           int64_t step)
{
    if (!step)
        refuse_layer(layer, "a step of 0");
    int64_t least = step < 0 ? -1 : 0;
    step = clamp64(step, -MAX_ELEMENTS, MAX_ELEMENTS);
    start = clamp64(start < 0 ? start + extent : start, least, extent + least);
    end = clamp64(end < 0 ? end + extent : end, least, extent + least);
    return (struct slice){start, step, max64(0, -floor_div(start - end, step))};
}

struct var *build_slice(const struct layer *layer, struct var *input, const struct slice *slices)
{
    struct context *cx = layer->cx;
    struct shape shape = {0};
    for (int d = 0; d < input->shape.count; d++)
        PUSH(cx, shape, slices[d].count);
    struct vars axes = result_axes(layer, shape);
    struct exprs indices = make_vars(cx, axes);
    for (int d = 0; d < indices.count; d++)
        indices.at[d] = affine(cx, indices.at[d], slices[d].step, slices[d].start);
    return add_view(layer, axes, input, indices);
}

struct vars build_split(const struct layer *layer, struct var *input, int64_t axis, struct shape sizes)
{
    int along = resolve_axis(layer, axis, input->shape.count);
    int64_t total = 0;
    for (int i = 0; i < sizes.count; i++)
        total = saturating_add(total, sizes.at[i]);
    if (total != input->shape.at[along])
        refuse_layer(layer, "the parts add up to %" PRId64 " along axis %d of %s", total, along,
                     array_text(layer->cx, input));
    struct slice *slices = whole_slices(layer->cx, input->shape);
    struct vars parts = {0};
    for (int i = 0; i < sizes.count; i++) {
        slices[along].count = sizes.at[i];
        PUSH(layer->cx, parts, build_slice(layer, input, slices));
        slices[along].start += sizes.at[i];
    }
    return parts;
}

static struct shape joined_shape(const struct layer *layer, struct vars inputs, int along)
{
    struct var *first = inputs.at[0];
    struct shape shape = copy_shape(layer->cx, first->shape);
    shape.at[along] = 0;
    EACH (var, input, inputs) {
        require_same_type(layer, first, input);
        bool fits = input->shape.count == shape.count;
        for (int d = 0; fits && d < shape.count; d++)
            fits = d == along || input->shape.at[d] == shape.at[d];
        if (!fits)
            refuse_layer(layer, "cannot join %s and %s along axis %d", array_text(layer->cx, first),
                         array_text(layer->cx, input), along);
        shape.at[along] += input->shape.at[along];
    }
    return shape;
}

struct var *build_concat(const struct layer *layer, struct vars inputs, int64_t axis)
{
    struct context *cx = layer->cx;
    if (!inputs.count)
        refuse_layer(layer, "it has no inputs");
    int along = resolve_axis(layer, axis, inputs.at[0]->shape.count);
    struct vars axes = result_axes(layer, joined_shape(layer, inputs, along));
    struct expr *position = make_var(cx, axes.at[along]);
    struct expr *value = NULL;
    int64_t end = extent_of(axes.at[along]);
    for (int i = inputs.count - 1; i >= 0; i--) {
        int64_t start = end - inputs.at[i]->shape.at[along];
        struct exprs indices = make_vars(cx, axes);
        indices.at[along] = make_binary_int(cx, OP_SUB, position, start);
        struct expr *part = make_read(cx, inputs.at[i], indices, NULL);
        value = value ? make_select(cx, make_binary_int(cx, OP_LT, position, end), part, value) : part;
        end = start;
    }
    return add_map(layer, axes, value);
}

struct var *build_gather_batched(const struct layer *layer, struct var *input, struct var *indices,
                                 int64_t axis, int batch_dims)
{
    struct context *cx = layer->cx;
    struct shape data = input->shape;
    int along = resolve_axis(layer, axis, data.count);
    if (batch_dims < 0 || batch_dims > min64(along, indices->shape.count) ||
        !shapes_equal(shape_slice(data, 0, batch_dims), shape_slice(indices->shape, 0, batch_dims)))
        refuse_layer(layer, "%s and the indices %s do not share %d dimensions before axis %d",
                     array_text(cx, input), array_text(cx, indices), batch_dims, along);
    require_indices(layer, indices, shape_slice(data, along, along + 1));
    struct shape leading = joined_dimensions(cx, shape_slice(data, 0, along),
                                             shape_slice(indices->shape, batch_dims, indices->shape.count));
    struct vars axes =
        result_axes(layer, joined_dimensions(cx, leading, shape_slice(data, along + 1, data.count)));

    struct exprs at = make_vars(cx, vars_slice(axes, 0, batch_dims));
    exprs_append(cx, &at, make_vars(cx, vars_slice(axes, along, leading.count)));
    struct exprs source = make_vars(cx, vars_slice(axes, 0, along));
    PUSH(cx, source, counted_index(cx, read_broadcast(cx, indices, at), data.at[along]));
    exprs_append(cx, &source, make_vars(cx, vars_slice(axes, leading.count, axes.count)));
    return add_view(layer, axes, input, source);
}

struct var *build_gather(const struct layer *layer, struct var *input, struct var *indices, int64_t axis)
{
    return build_gather_batched(layer, input, indices, axis, 0);
}

struct expr *padded_source(struct context *cx, enum pad_mode mode, struct expr *at, int64_t extent)
{
    if (mode == PAD_CONSTANT || index_in_range(at, extent))
        return at;
    if (mode == PAD_EDGE || extent == 1)
        return make_clamp(cx, at, make_index(cx, 0), make_index(cx, extent - 1));
    if (mode == PAD_WRAP)
        return make_binary_int(cx, OP_MOD, at, extent);
    int64_t period = mode == PAD_REFLECT ? 2 * extent - 2 : 2 * extent;
    struct expr *phase = make_binary_int(cx, OP_MOD, at, period);
    struct expr *mirrored = affine(cx, phase, -1, mode == PAD_REFLECT ? period : period - 1);
    return make_binary_int(cx, OP_MIN, make_binary(cx, OP_MIN, phase, mirrored), extent - 1);
}

struct var *build_pad(const struct layer *layer, struct var *input, const struct padding *padding)
{
    struct context *cx = layer->cx;
    struct shape shape = copy_shape(cx, input->shape);
    for (int d = 0; d < shape.count; d++) {
        int64_t before = padding->before[d];
        int64_t after = padding->after[d];
        if (min64(before, after) < -MAX_ELEMENTS || max64(before, after) > MAX_ELEMENTS)
            refuse_layer(layer, "the padding of axis %d is out of range", d);
        shape.at[d] += before + after;
    }
    struct vars axes = result_axes(layer, shape);
    struct exprs indices = make_vars(cx, axes);
    for (int d = 0; d < shape.count; d++) {
        /* What is cropped goes first, so a border repeats only what is left. */
        int64_t cropped = max64(0, -padding->before[d]);
        int64_t left = input->shape.at[d] - cropped - max64(0, -padding->after[d]);
        if (left < 1 && padding->mode != PAD_CONSTANT)
            refuse_layer(layer, "cropping axis %d leaves nothing to pad it with", d);
        struct expr *at = affine(cx, indices.at[d], 1, -max64(0, padding->before[d]));
        indices.at[d] = affine(cx, padded_source(cx, padding->mode, at, left), 1, cropped);
    }
    return add_map(layer, axes, make_read(cx, input, indices, padding->value));
}

/* Both directions are a reshape, a transpose and a reshape over the same six axes. */
enum { BATCH, CHANNEL, ROW, BLOCK_ROW, COLUMN, BLOCK_COLUMN, BLOCK_AXES };

static const int *spread_order(struct blocks blocks)
{
    static const int orders[2][BLOCK_AXES] = {{BATCH, CHANNEL, ROW, BLOCK_ROW, COLUMN, BLOCK_COLUMN},
                                              {BATCH, ROW, BLOCK_ROW, COLUMN, BLOCK_COLUMN, CHANNEL}};
    return orders[blocks.channels_last];
}

static const int *packed_order(struct blocks blocks)
{
    static const int orders[2][2][BLOCK_AXES] = {{{BATCH, BLOCK_ROW, BLOCK_COLUMN, CHANNEL, ROW, COLUMN},
                                                  {BATCH, CHANNEL, BLOCK_ROW, BLOCK_COLUMN, ROW, COLUMN}},
                                                 {{BATCH, ROW, COLUMN, BLOCK_ROW, BLOCK_COLUMN, CHANNEL},
                                                  {BATCH, ROW, COLUMN, CHANNEL, BLOCK_ROW, BLOCK_COLUMN}}};
    return orders[blocks.channels_last][blocks.channel_major];
}

static struct var *move_blocks(const struct layer *layer, struct var *input, struct blocks blocks, bool packs)
{
    struct context *cx = layer->cx;
    require_rank(layer, input, 4, 4);
    const int64_t *dims = input->shape.at;
    int64_t size = clamp64(blocks.size, 0, MAX_ELEMENTS);
    int64_t channels = dims[blocks.channels_last ? 3 : 1];
    int64_t rows = dims[blocks.channels_last ? 1 : 2];
    int64_t columns = dims[blocks.channels_last ? 2 : 3];
    if (!size || (packs ? rows % size || columns % size : channels % (size * size)))
        refuse_layer(layer, "blocks of %" PRId64 " do not divide %s", blocks.size, array_text(cx, input));
    int64_t extents[BLOCK_AXES] = {dims[0],
                                   packs ? channels : channels / (size * size),
                                   packs ? rows / size : rows,
                                   size,
                                   packs ? columns / size : columns,
                                   size};
    const int *from = packs ? spread_order(blocks) : packed_order(blocks);
    const int *to = packs ? packed_order(blocks) : spread_order(blocks);
    struct shape split = {0};
    struct shape order = {0};
    int place[BLOCK_AXES];
    for (int d = 0; d < BLOCK_AXES; d++) {
        PUSH(cx, split, extents[from[d]]);
        place[from[d]] = d;
    }
    for (int d = 0; d < BLOCK_AXES; d++)
        PUSH(cx, order, place[to[d]]);
    struct var *moved = build_transpose(layer, build_reshape(layer, input, split), order);
    rows = packs ? rows / size : rows * size;
    columns = packs ? columns / size : columns * size;
    return build_reshape(layer, moved,
                         blocks.channels_last ? SHAPE(cx, dims[0], rows, columns, -1)
                                              : SHAPE(cx, dims[0], -1, rows, columns));
}

struct var *build_depth_to_space(const struct layer *layer, struct var *input, struct blocks blocks)
{
    return move_blocks(layer, input, blocks, false);
}

struct var *build_space_to_depth(const struct layer *layer, struct var *input, struct blocks blocks)
{
    return move_blocks(layer, input, blocks, true);
}

static _Noreturn void refuse_block(const struct layer *layer, const struct var *input, struct shape block)
{
    refuse_layer(layer, "blocks of %s do not divide %s", type_text(layer->cx, input->type, block),
                 array_text(layer->cx, input));
}

struct var *build_space_to_batch(const struct layer *layer, struct var *input, struct shape block)
{
    struct context *cx = layer->cx;
    struct shape shape = copy_shape(cx, input->shape);
    struct shape digits = copy_shape(cx, block);
    PUSH(cx, digits, shape.at[0]);
    shape.at[0] = shape_elements(digits);
    for (int d = 0; d < block.count; d++) {
        if (shape.at[1 + d] % block.at[d])
            refuse_block(layer, input, block);
        shape.at[1 + d] /= block.at[d];
    }
    struct vars axes = result_axes(layer, shape);
    struct exprs indices = make_vars(cx, axes);
    struct exprs within = unflatten(cx, digits, indices.at[0]);
    indices.at[0] = within.at[block.count];
    for (int d = 0; d < block.count; d++)
        indices.at[1 + d] =
            make_binary(cx, OP_ADD, affine(cx, indices.at[1 + d], block.at[d], 0), within.at[d]);
    return add_view(layer, axes, input, indices);
}

struct var *build_batch_to_space(const struct layer *layer, struct var *input, struct shape block)
{
    struct context *cx = layer->cx;
    struct shape shape = copy_shape(cx, input->shape);
    if (shape.at[0] % shape_elements(block))
        refuse_block(layer, input, block);
    shape.at[0] /= shape_elements(block);
    for (int d = 0; d < block.count; d++)
        shape.at[1 + d] *= block.at[d];
    struct vars axes = result_axes(layer, shape);
    struct exprs indices = make_vars(cx, axes);
    struct exprs within = {0};
    for (int d = 0; d < block.count; d++) {
        PUSH(cx, within, make_binary_int(cx, OP_MOD, indices.at[1 + d], block.at[d]));
        indices.at[1 + d] = make_binary_int(cx, OP_DIV, indices.at[1 + d], block.at[d]);
    }
    indices.at[0] =
        make_binary(cx, OP_ADD, affine(cx, flat_offset(cx, block, within), shape.at[0], 0), indices.at[0]);
    return add_view(layer, axes, input, indices);
}
