#include "lib/ops/sampling/regions.h"

#include "lib/ops/pointwise.h"
#include "lib/ops/sampling/taps.h"

/* One bin of one box, along one axis. All are floats. */
struct bin {
    struct expr *start;
    struct expr *size;
    struct expr *samples;
    double extent; /* of the input */
};

static struct expr *box_side(struct context *cx, const struct regions *regions, struct expr *region, int side)
{
    struct expr *at[] = {region, make_index(cx, side)};
    struct expr *given = widened(cx, make_read(cx, regions->boxes, (struct exprs){at, 2}, NULL));
    return with_number(cx, OP_SUB, with_number(cx, OP_MUL, given, regions->scale),
                       regions->half_pixel ? 0.5 : 0);
}

static struct bin bin_along(struct context *cx, const struct regions *regions, int d, struct expr *region,
                            struct expr *number)
{
    struct expr *first = box_side(cx, regions, region, 1 - d);
    struct expr *span = make_binary(cx, OP_SUB, box_side(cx, regions, region, 3 - d), first);
    struct expr *size = make_binary_int(
        cx, OP_DIV, regions->half_pixel ? span : with_number(cx, OP_MAX, span, 1), regions->bins[d]);
    struct expr *offset = make_binary(cx, OP_MUL, make_convert(cx, size->type, number), size);
    return (struct bin){make_binary(cx, OP_ADD, first, offset), size,
                        regions->samples ? make_int(cx, size->type, regions->samples)
                                         : activated(cx, size, (struct activation){ACTIVATION_CEIL}),
                        (double)regions->input->shape.at[2 + d]};
}

/* A sample that lies up to one element outside the input moves onto its edge. Others do not count. */
struct sample {
    struct expr *position;
    struct expr *counts;
};

static struct sample sample_of(struct context *cx, struct bin bin, struct expr *number)
{
    struct expr *steps = with_number(cx, OP_ADD, make_convert(cx, bin.size->type, number), 0.5);
    struct expr *offset = make_binary(cx, OP_DIV, make_binary(cx, OP_MUL, steps, bin.size), bin.samples);
    struct expr *at = make_binary(cx, OP_ADD, bin.start, offset);
    return (struct sample){
        with_number(cx, OP_MIN, with_number(cx, OP_MAX, at, 0), bin.extent - 1),
        make_binary(cx, OP_AND, with_number(cx, OP_GE, at, -1), with_number(cx, OP_LE, at, bin.extent))};
}

static struct expr *batch_of(struct context *cx, const struct regions *regions, struct expr *region)
{
    return narrowed_index(cx, read_broadcast(cx, regions->batches, one_expr(cx, region)),
                          regions->input->shape.at[0]);
}

static struct vars pooled_axes(const struct layer *layer, const struct regions *regions, int64_t columns)
{
    return result_axes(layer, SHAPE(layer->cx, regions->boxes->shape.at[0], regions->input->shape.at[1],
                                    regions->bins[0], columns));
}

static struct var *pool_samples(const struct layer *layer, const struct regions *regions)
{
    struct context *cx = layer->cx;
    struct vars axes = pooled_axes(layer, regions, regions->bins[1]);
    struct vars folded = result_axes(layer, SHAPE(cx, regions->samples, regions->samples));
    struct expr **at = make_vars(cx, axes).at;
    struct taps taps[2];
    struct expr *counts = make_bool(cx, true);
    for (int d = 0; d < 2; d++) {
        struct sample sample =
            sample_of(cx, bin_along(cx, regions, d, at[0], at[2 + d]), make_var(cx, folded.at[d]));
        taps[d] = taps_around(cx, sample.position, INTERPOLATE_LINEAR);
        counts = make_binary(cx, OP_AND, counts, sample.counts);
    }
    enum opcode op = regions->takes_max ? OP_MAX : OP_ADD;
    struct expr *value = interpolated(layer, op, regions->input, batch_of(cx, regions, at[0]), at[1], taps);
    struct stmts body = {0};
    value = add_fold(cx, &body, op, folded, make_select(cx, counts, value, make_int(cx, value->type, 0)));
    return add_nest(layer, axes, body,
                    make_binary_int(cx, OP_DIV, value, regions->takes_max ? 1 : point_count(folded)));
}

/* The share of each element in each bin's average, as [regions, bins, elements]. A bin's samples lie over
 * half an element apart, so however many it has, only a few come within reach of one element. */
static struct var *element_shares(const struct layer *layer, const struct regions *regions, int d)
{
    enum { NEARBY = 6 };
    struct context *cx = layer->cx;
    struct vars axes = result_axes(
        layer, SHAPE(cx, regions->boxes->shape.at[0], regions->bins[d], regions->input->shape.at[2 + d]));
    struct expr **at = make_vars(cx, axes).at;
    struct bin bin = bin_along(cx, regions, d, at[0], at[1]);
    enum scalar type = bin.size->type;
    struct expr *element = make_convert(cx, type, at[2]);
    struct expr *lead = make_binary(cx, OP_SUB, with_number(cx, OP_SUB, element, 1), bin.start);
    struct expr *passed = make_binary(cx, OP_DIV, make_binary(cx, OP_MUL, lead, bin.samples), bin.size);
    struct expr *first = make_clamp(cx, make_unary(cx, OP_FLOOR, with_number(cx, OP_SUB, passed, 0.5)),
                                    make_int(cx, type, 0), with_number(cx, OP_SUB, bin.samples, 1));
    struct var *step = new_axis(cx, "r", NEARBY, ROLE_SERIAL);
    struct expr *number = make_binary(cx, OP_ADD, with_number(cx, OP_MAX, first, 0),
                                      make_convert(cx, type, make_var(cx, step)));
    struct sample sample = sample_of(cx, bin, number);
    struct expr *distance = make_unary(cx, OP_ABS, make_binary(cx, OP_SUB, sample.position, element));
    struct expr *weight =
        with_number(cx, OP_MAX, make_binary(cx, OP_SUB, make_int(cx, type, 1), distance), 0);
    struct expr *counts = make_binary(cx, OP_AND, sample.counts, make_binary(cx, OP_LT, number, bin.samples));
    struct stmts body = {0};
    struct expr *sum = add_fold(cx, &body, OP_ADD, one_var(cx, step),
                                make_select(cx, counts, weight, make_int(cx, type, 0)));
    return add_nest(layer, axes, body, make_binary(cx, OP_DIV, sum, with_number(cx, OP_MAX, bin.samples, 1)));
}

/* Takes spatial axis `d` of `source` into bins. */
static struct var *pool_axis(const struct layer *layer, const struct regions *regions, struct var *source,
                             int d)
{
    struct context *cx = layer->cx;
    struct var *shares = element_shares(layer, regions, d);
    struct vars axes = pooled_axes(layer, regions, d ? regions->bins[1] : source->shape.at[3]);
    struct var *element = new_axis(cx, "r", source->shape.at[2 + d], ROLE_SERIAL);
    struct exprs at = make_vars(cx, axes);
    struct expr *in_shares[] = {at.at[0], at.at[2 + d], make_var(cx, element)};
    at.at[0] = d ? at.at[0] : batch_of(cx, regions, at.at[0]);
    at.at[2 + d] = make_var(cx, element);
    struct expr *term = make_binary(cx, OP_MUL, widened(cx, make_read(cx, source, at, NULL)),
                                    make_read(cx, shares, (struct exprs){in_shares, 3}, NULL));
    struct stmts body = {0};
    struct expr *sum = add_fold(cx, &body, OP_ADD, one_var(cx, element), term);
    return add_nest(layer, axes, body, sum);
}

struct var *build_roi_align(const struct layer *layer, const struct regions *regions)
{
    struct var *input = regions->input;
    require_types(layer, input, ON_FLOAT);
    require_rank(layer, input, 4, 4);
    require_same_type(layer, input, regions->boxes);
    require_rank(layer, regions->batches, 1, 1);
    require_indices(layer, regions->batches, shape_slice(input->shape, 0, 1));
    require_shape(layer, "the list of boxes", regions->boxes,
                  SHAPE(layer->cx, regions->batches->shape.at[0], 4));
    if (regions->takes_max && !regions->samples)
        fail_layer(layer, FAULT_UNSUPPORTED, "a maximum needs a fixed number of samples in each bin");
    struct var *pooled = regions->samples ? pool_samples(layer, regions)
                                          : pool_axis(layer, regions, pool_axis(layer, regions, input, 0), 1);
    return build_cast(layer, pooled, input->type);
}
