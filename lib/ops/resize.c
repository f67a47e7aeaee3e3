/* Resizing, one axis at a time. */
#include "lib/ops/resize.h"

#include "lib/ops/pointwise.h"

#include <inttypes.h>
#include <math.h>

enum { MAX_POSITIONS = 1 << 22, MAX_TAPS = 512 };

double *new_positions(const struct layer *layer, int64_t count)
{
    require_result_shape(layer, (struct shape){&count, 1});
    if (count > MAX_POSITIONS)
        fail_layer(layer, FAULT_UNSUPPORTED, "an axis of %" PRId64 " points is over the limit of %d", count,
                   MAX_POSITIONS);
    return NEW_ARRAY(layer->cx, double, count);
}

static double reach_of(const struct resampling *resampling)
{
    return resampling->sampling == SAMPLE_CUBIC ? 2 * resampling->radius : resampling->radius;
}

/* A triangle or Keys' cubic, at any scale. */
static double filter_at(const struct resampling *resampling, double distance)
{
    if (resampling->sampling == SAMPLE_LINEAR)
        return fmax(0, resampling->radius - distance);
    double x = distance / resampling->radius;
    double a = resampling->slope;
    return x <= 1 ? ((a + 2) * x - (a + 3)) * x * x + 1 : x < 2 ? a * (x - 1) * (x - 2) * (x - 2) : 0;
}

static double sampled(const struct resampling *resampling, double position)
{
    switch (resampling->sampling) {
    case SAMPLE_FLOOR: return floor(position);
    case SAMPLE_CEIL: return ceil(position);
    case SAMPLE_NEAREST_DOWN: return ceil(position - 0.5);
    case SAMPLE_NEAREST_UP: return floor(position + 0.5);
    case SAMPLE_LINEAR:
    case SAMPLE_CUBIC: return floor(position - reach_of(resampling)) + 1;
    }
    return position;
}

/* The first input that each point takes. */
static int32_t *first_taps(struct context *cx, const struct resampling *resampling, int64_t extent)
{
    int32_t *firsts = NEW_ARRAY(cx, int32_t, resampling->count);
    for (int64_t i = 0; i < resampling->count; i++)
        firsts[i] =
            (int32_t)fmin(fmax(sampled(resampling, resampling->positions[i]), -MAX_TAPS), (double)extent);
    return firsts;
}

/* `table[at]`, as `(a * at + b) / c` where that fits, since the passes can reason about arithmetic. */
static struct expr *look_up(const struct layer *layer, const int32_t *table, struct var *at, int64_t extent)
{
    struct context *cx = layer->cx;
    int64_t count = extent_of(at);
    int64_t a = extent / gcd(extent, count);
    int64_t c = count / gcd(extent, count);
    int64_t least = INT64_MIN;
    int64_t most = INT64_MAX;
    for (int64_t i = 0; i < count; i++) {
        least = max64(least, c * table[i] - a * i);
        most = min64(most, c * table[i] - a * i + c - 1);
    }
    if (least > most || a * count + max64(least, -least) > INT32_MAX)
        return make_read(cx, add_constant(layer, TYPE_I32, SHAPE(cx, count), table),
                         one_expr(cx, make_var(cx, at)), NULL);
    struct expr *scaled = make_binary_int(cx, OP_MUL, make_var(cx, at), a);
    return make_binary_int(cx, OP_DIV, make_binary_int(cx, OP_ADD, scaled, least), c);
}

static struct expr *read_clamped(struct context *cx, struct var *input, struct vars axes, int axis,
                                 struct expr *index)
{
    struct exprs indices = make_vars(cx, axes);
    indices.at[axis] = make_clamp(cx, index, make_index(cx, 0), make_index(cx, input->shape.at[axis] - 1));
    return make_read(cx, input, indices, NULL);
}

/* The filter around each position, as [taps, points]. */
static struct var *filter_weights(const struct layer *layer, const struct resampling *resampling,
                                  const int32_t *firsts, int64_t extent, enum scalar type)
{
    if (2 * reach_of(resampling) > MAX_TAPS)
        fail_layer(layer, FAULT_UNSUPPORTED, "the filter is over the limit of %d taps", MAX_TAPS);
    int taps = (int)ceil(2 * reach_of(resampling));
    void *data = arena_alloc(layer->cx, (size_t)(taps * resampling->count), (size_t)scalar_bytes(type));
    for (int64_t i = 0; i < resampling->count; i++) {
        double weights[MAX_TAPS];
        double total = 0;
        for (int tap = 0; tap < taps; tap++) {
            int64_t at = (int64_t)firsts[i] + tap;
            bool dropped = resampling->drops_outside && (at < 0 || at >= extent);
            weights[tap] = dropped ? 0 : filter_at(resampling, fabs((double)at - resampling->positions[i]));
            total += weights[tap];
        }
        for (int tap = 0; tap < taps; tap++) {
            union number weight = {
                .f = ldexp(total != 0 ? weights[tap] / total : !tap, resampling->weight_bits)};
            store_number(type, data, tap * resampling->count + i, convert_number(type, TYPE_F64, weight));
        }
    }
    return add_constant(layer, type, SHAPE(layer->cx, taps, resampling->count), data);
}

static struct expr *is_inside(const struct layer *layer, const struct resampling *resampling, struct var *at,
                              int64_t extent)
{
    struct context *cx = layer->cx;
    bool *inside = NEW_ARRAY(cx, bool, resampling->count);
    for (int64_t i = 0; i < resampling->count; i++)
        inside[i] = resampling->positions[i] >= 0 && resampling->positions[i] <= (double)(extent - 1);
    return make_read(cx, add_constant(layer, TYPE_BOOL, SHAPE(cx, resampling->count), inside),
                     one_expr(cx, make_var(cx, at)), NULL);
}

static bool changes_nothing(const struct resampling *resampling, int64_t extent)
{
    bool same = resampling->count == extent && resampling->radius <= 1;
    for (int64_t i = 0; same && i < extent; i++)
        same = resampling->positions[i] == (double)i;
    return same;
}

struct var *build_resample(const struct layer *layer, struct var *input, const struct resampling *resampling)
{
    struct context *cx = layer->cx;
    int64_t extent = input->shape.at[resampling->axis];
    if (changes_nothing(resampling, extent))
        return input;
    struct shape shape = copy_shape(cx, input->shape);
    shape.at[resampling->axis] = resampling->count;
    struct vars axes = result_axes(layer, shape);
    struct var *at = axes.at[resampling->axis];
    const int32_t *firsts = first_taps(cx, resampling, extent);
    struct expr *first = look_up(layer, firsts, at, extent);
    struct expr *value = read_clamped(cx, input, axes, resampling->axis, first);
    if (resampling->sampling == SAMPLE_LINEAR || resampling->sampling == SAMPLE_CUBIC) {
        enum scalar type = resampling->weight_bits ? TYPE_I32 : input->type == TYPE_F64 ? TYPE_F64 : TYPE_F32;
        struct var *weights = filter_weights(layer, resampling, firsts, extent, type);
        value = make_int(cx, type, 0);
        for (int tap = 0; tap < weights->shape.at[0]; tap++) {
            struct exprs place = one_expr(cx, make_index(cx, tap));
            PUSH(cx, place, make_var(cx, at));
            struct expr *element =
                read_clamped(cx, input, axes, resampling->axis, make_binary_int(cx, OP_ADD, first, tap));
            value = make_binary(cx, OP_ADD, value,
                                make_binary(cx, OP_MUL, make_convert(cx, type, element),
                                            make_read(cx, weights, place, NULL)));
        }
    }
    if (resampling->outside)
        value = make_select(cx, is_inside(layer, resampling, at, extent), value,
                            make_convert(cx, value->type, resampling->outside));
    return add_map(layer, axes, value);
}

struct var *finish_resize(const struct layer *layer, struct var *resampled, enum scalar type)
{
    if (is_float(resampled->type) && !is_float(type))
        resampled = build_unary(layer, OP_ROUND, resampled);
    return build_cast(layer, resampled, type);
}
