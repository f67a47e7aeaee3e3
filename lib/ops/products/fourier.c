#include "lib/ops/products/fourier.h"

#include "lib/ops/pointwise.h"

#include <inttypes.h>
#include <math.h>

enum { MAX_LENGTH = 16384 }; /* the matrix grows with its square */

static void require_length(const struct layer *layer, int64_t length)
{
    if (length < 1 || length > MAX_LENGTH)
        fail_layer(layer, length < 1 ? FAULT_INPUT : FAULT_UNSUPPORTED,
                   "a length of %" PRId64 " is outside the limits of 1 and %d", length, MAX_LENGTH);
}

/* The rotation by each multiple of a turn over the length, as [multiple, part taken, part given]. */
static struct var *rotations(const struct layer *layer, struct fourier fourier, enum scalar type)
{
    void *data = arena_alloc(layer->cx, (size_t)fourier.length * 4, (size_t)scalar_bytes(type));
    double scale = fourier.inverse ? 1 / (double)fourier.length : 1;
    for (int64_t i = 0; i < fourier.length; i++) {
        double angle = (fourier.inverse ? 2 : -2) * M_PI * (double)i / (double)fourier.length;
        double cosine = 4 * i == fourier.length || 4 * i == 3 * fourier.length ? 0 : cos(angle);
        double sine = 2 * i == fourier.length ? 0 : sin(angle);
        const double rotation[] = {cosine, sine, -sine, cosine};
        for (int part = 0; part < 4; part++)
            store_number(type, data, 4 * i + part,
                         (union number){.f = round_float(type, scale * rotation[part])});
    }
    return add_constant(layer, type, SHAPE(layer->cx, fourier.length, 2, 2), data);
}

/* As [point taken, part taken, point given, part given]. */
static struct var *transform_matrix(const struct layer *layer, const struct var *input,
                                    struct fourier fourier)
{
    struct context *cx = layer->cx;
    int64_t half = fourier.length / 2 + 1;
    bool gives_real = fourier.one_sided && fourier.inverse;
    struct vars axes = result_axes(
        layer, SHAPE(cx, min64(input->shape.at[fourier.axis], gives_real ? half : fourier.length),
                     input->shape.at[input->shape.count - 1],
                     fourier.one_sided && !fourier.inverse ? half : fourier.length, gives_real ? 1 : 2));
    struct expr **at = make_vars(cx, axes).at;
    struct expr *multiple =
        make_binary_int(cx, OP_MOD, make_binary(cx, OP_MUL, at[0], at[2]), fourier.length);
    struct expr *weight = make_read(cx, rotations(layer, fourier, working_type(input->type)),
                                    (struct exprs){(struct expr *[]){multiple, at[1], at[3]}, 3}, NULL);
    if (!gives_real)
        return add_map(layer, axes, weight);
    /* A frequency stands for its mirror image too, unless it is its own. */
    struct expr *twice = make_binary_int(cx, OP_MUL, at[0], 2);
    struct expr *is_alone = make_binary_int(cx, OP_EQ, make_binary_int(cx, OP_MOD, twice, fourier.length), 0);
    return add_map(layer, axes, make_select(cx, is_alone, weight, make_binary_int(cx, OP_MUL, weight, 2)));
}

struct var *build_fourier(const struct layer *layer, struct var *input, struct fourier fourier)
{
    struct context *cx = layer->cx;
    require_types(layer, input, ON_FLOAT);
    require_length(layer, fourier.length);
    int last = input->shape.count - 1;
    if (fourier.axis >= last || input->shape.at[last] > 2)
        refuse_layer(layer, "'%s' is %s, expected a last dimension of 1 or 2 parts after axis %d",
                     input->name, array_text(cx, input), fourier.axis);
    struct var *matrix = transform_matrix(layer, input, fourier);
    struct shape shape = copy_shape(cx, input->shape);
    shape.at[fourier.axis] = matrix->shape.at[2];
    shape.at[last] = matrix->shape.at[3];
    struct vars axes = result_axes(layer, shape);
    struct vars folded = axes_over(cx, shape_slice(matrix->shape, 0, 2));
    struct exprs in_signal = make_vars(cx, axes);
    struct exprs in_matrix = make_vars(cx, folded);
    PUSH(cx, in_matrix, in_signal.at[fourier.axis]);
    PUSH(cx, in_matrix, in_signal.at[last]);
    in_signal.at[fourier.axis] = in_matrix.at[0];
    in_signal.at[last] = in_matrix.at[1];
    struct expr *term = make_binary(cx, OP_MUL, widened(cx, make_read(cx, input, in_signal, NULL)),
                                    make_read(cx, matrix, in_matrix, NULL));
    struct stmts body = {0};
    struct expr *sum = add_fold(cx, &body, OP_ADD, folded, term);
    return add_nest(layer, axes, body, make_convert(cx, input->type, sum));
}

struct var *build_frames(const struct layer *layer, struct var *signal, int64_t length, int64_t step,
                         struct var *window)
{
    struct context *cx = layer->cx;
    require_types(layer, signal, ON_FLOAT);
    require_rank(layer, signal, 3, 3);
    const int64_t *dims = signal->shape.at;
    if (step < 1 || length < 1 || length > dims[1])
        refuse_layer(layer, "frames of %" PRId64 " points in steps of %" PRId64 " do not fit %s", length,
                     step, array_text(cx, signal));
    struct vars axes = result_axes(layer, SHAPE(cx, dims[0], (dims[1] - length) / step + 1, length, dims[2]));
    struct expr **at = make_vars(cx, axes).at;
    struct expr *time = make_binary(cx, OP_ADD, make_binary_int(cx, OP_MUL, at[1], step), at[2]);
    struct expr *value =
        make_read(cx, signal, (struct exprs){(struct expr *[]){at[0], time, at[3]}, 3}, NULL);
    if (!window)
        return add_map(layer, axes, value);
    require_same_type(layer, signal, window);
    require_shape(layer, "the window", window, SHAPE(cx, length));
    struct expr *weight = widened(cx, make_read(cx, window, one_expr(cx, at[2]), NULL));
    return add_map(layer, axes, make_binary(cx, OP_MUL, widened(cx, value), weight));
}

/* The frequency at which band `edge` begins. The next band begins at its peak. */
static double band_edge(struct mel_bands bands, int64_t edge)
{
    const double knee = 700; /* in hertz; the scale is logarithmic above it */
    double lowest = log1p(bands.lowest / knee);
    double step = (log1p(bands.highest / knee) - lowest) / (double)(bands.count + 2);
    return floor((double)(bands.length + 1) * knee * expm1(lowest + (double)edge * step) / bands.sample_rate);
}

struct var *build_mel_weights(const struct layer *layer, struct mel_bands bands, enum scalar type)
{
    require_length(layer, bands.length);
    require_length(layer, bands.count);
    if (!(bands.sample_rate > 0 && bands.lowest >= 0 && bands.highest >= bands.lowest))
        refuse_layer(layer, "bands from %g to %g Hz do not fit a sample rate of %g", bands.lowest,
                     bands.highest, bands.sample_rate);
    struct shape shape = SHAPE(layer->cx, bands.length / 2 + 1, bands.count);
    void *data = arena_alloc(layer->cx, (size_t)shape_elements(shape), (size_t)scalar_bytes(type));
    for (int64_t band = 0; band < bands.count; band++) {
        double first = band_edge(bands, band);
        double peak = band_edge(bands, band + 1);
        double last = band_edge(bands, band + 2);
        for (int64_t i = 0; i < shape.at[0]; i++) {
            double at = (double)i;
            double foot = at < peak ? first : last;
            union number weight = {.f = at == peak                ? 1
                                        : at > first && at < last ? (at - foot) / (peak - foot)
                                                                  : 0};
            store_number(type, data, i * bands.count + band, convert_number(type, TYPE_F64, weight));
        }
    }
    return add_constant(layer, type, shape, data);
}
