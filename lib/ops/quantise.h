/* The arithmetic of quantised tensors, as expressions. `channel` is an index, and may be NULL where every
 * parameter has one value. */
#ifndef LIB_OPS_QUANTISE_H
#define LIB_OPS_QUANTISE_H

#include "ir/expr.h"

/* The number multiplier * 2^(shift - 31), with multiplier >= 0 and shift from -31 to 30. */
struct fixed_point {
    int32_t multiplier;
    int shift;
};

/* One for the tensor, or one for each channel. */
struct fixed_points {
    LIST_OF(struct fixed_point);
};

/* How a 32-bit sum becomes an output. It has either `fixed` or `scale`. */
struct requantisation {
    struct fixed_points fixed;
    struct var *scale;      /* f32: one float product, then halves go to even, as in ONNX Runtime */
    struct var *zero_point; /* NULL for 0 */
    enum scalar type;
    struct interval limits; /* within the type's range; narrower for a fused activation */
};

/* A constant of one dimension that needs no statement and no parameter. It copies `values`. */
struct var *literal_vector(struct context *cx, const char *name, enum scalar type, int64_t count,
                           const void *values);
/* The same for one integer. */
struct var *literal_integer(struct context *cx, const char *name, enum scalar type, int64_t value);

/* Fails unless `array` is NULL, or has one value, or is a vector with one for each channel. */
void require_per_channel(struct context *cx, const char *owner, const char *role, const struct var *array,
                         int64_t channels);
/* Whether its elements are known, and all equal. */
bool is_uniform_constant(const struct var *array);
/* Whether the data's zero point, which may be NULL, is best taken off a whole sum of products. Less one that
 * arrives at run time, each byte would be too wide for a dot product. */
bool is_taken_off_later(const struct var *zero_point, const struct var *weights);
/* A channel's value in such an array, converted to `type`: 0 for NULL, and a constant where all are known to
 * be equal. */
struct expr *channel_value(struct context *cx, enum scalar type, struct var *array, struct expr *channel);

/* TFLite's QuantizeMultiplier. Fails unless `scale` is finite and not negative. */
struct fixed_point fixed_point_of(struct context *cx, double scale);
/* TFLite's MultiplyByQuantizedMultiplier of an i32, with both of its roundings. */
struct expr *multiply_fixed(struct context *cx, struct expr *x, struct fixed_point scale);
struct expr *multiply_fixed_channels(struct context *cx, struct expr *x, struct fixed_points scales,
                                     struct expr *channel);

/* `type(clamp(round(real) + zero_point, limits))` for a float `real` and any integer `zero_point`. Halves go
 * to even. The rounding comes before the sum, so a product in `real` cannot contract with it. */
struct expr *round_to_quantised(struct context *cx, struct expr *real, struct expr *zero_point,
                                enum scalar type, struct interval limits);

struct expr *requantise(struct context *cx, struct expr *sum, const struct requantisation *how,
                        struct expr *channel);

#endif
