/* Operators on 8-bit tensors, with the arithmetic of TFLite's reference kernels, bit for bit. That includes
 * whether a ratio of scales is taken in f32 or in f64. */
#ifndef LIB_OPS_INTEGER_H
#define LIB_OPS_INTEGER_H

#include "lib/ops/quantise.h"
#include "lib/ops/reduction.h"

/* Integers that stand for `(value - zero) * scale`. */
struct coding {
    enum scalar type;
    float scale;
    int32_t zero;
    struct interval limits; /* of a result: the type's range, or less for a fused activation */
};

struct coded {
    struct var *array;
    struct coding coding;
};

/* `coding` with its limits narrowed to the reals from `least` to `most`. */
struct coding limited(struct coding coding, double least, double most);

struct var *build_decode(const struct layer *layer, struct coded input);
/* From floats. Halves go away from zero. */
struct var *build_encode(const struct layer *layer, struct var *input, struct coding output);
/* Multiplies the steps from the zero point by `factor`, or by `negative_factor` below it. */
struct var *build_rescale(const struct layer *layer, struct coded input, double factor,
                          double negative_factor, struct coding output);

/* `op` is OP_ADD, OP_SUB or OP_MUL. */
struct var *build_coded_binary(const struct layer *layer, enum opcode op, struct coded a, struct coded b,
                               struct coding output);
struct var *build_coded_squared_difference(const struct layer *layer, struct coded a, struct coded b,
                                           struct coding output);
/* Of the real values, rounded to steps of 1/256. */
struct var *build_coded_comparison(const struct layer *layer, enum opcode op, struct coded a, struct coded b);
struct var *build_coded_prelu(const struct layer *layer, struct coded input, struct coded slope,
                              struct coding output);
struct var *build_coded_hard_swish(const struct layer *layer, struct coded input, struct coding output);
struct var *build_coded_sum(const struct layer *layer, struct coded input, struct reduced reduced,
                            bool averages, struct coding output);
/* The output's scale must be 1/128. */
struct var *build_coded_l2_normalised(const struct layer *layer, struct coded input, uint32_t axes,
                                      struct coding output);
/* Any function, through a table of its 256 values. */
struct var *build_coded_function(const struct layer *layer, struct coded input, float (*function)(float),
                                 struct coding output);
/* An input at or below the zero point gives the greatest result. */
struct var *build_coded_rsqrt(const struct layer *layer, struct coded input, struct coding output);
/* The same numbers in another coding, by the float arithmetic of a concatenation. */
struct var *build_recode(const struct layer *layer, struct coded input, struct coding output);
/* i32 `sums` over 2^`bits`, with halves away from zero. */
struct var *build_rounded_shift(const struct layer *layer, struct var *sums, int bits, enum scalar type);

#endif
