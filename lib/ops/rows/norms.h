/* Operators that measure whole rows, or that rescale a row by such a measure. */
#ifndef LIB_OPS_ROWS_NORMS_H
#define LIB_OPS_ROWS_NORMS_H

#include "lib/ops/reduction.h"

/* `abs(x)` to the power `p`, and its inverse. Both results are widened. */
struct var *build_absolute_power(const struct layer *layer, struct var *input, int64_t p);
struct var *build_root(const struct layer *layer, struct var *input, int64_t p);

struct var *build_sum_of_squares(const struct layer *layer, struct var *input, struct reduced reduced);
/* The root of the sum of the `p`th powers. */
struct var *build_norm(const struct layer *layer, struct var *input, struct reduced reduced, int64_t p);
struct var *build_log_sum(const struct layer *layer, struct var *input, struct reduced reduced);
struct var *build_log_sum_exp(const struct layer *layer, struct var *input, struct reduced reduced);

/* `x / max(norm, least_norm)`. A row of zeros stays as it is. */
struct var *build_lp_normalised(const struct layer *layer, struct var *input, uint32_t axes, int64_t p,
                                double least_norm);
struct var *build_log_softmax(const struct layer *layer, struct var *input, uint32_t axes);
/* 1 at the first largest element along `axis`, and else 0. */
struct var *build_hardmax(const struct layer *layer, struct var *input, int axis);

/* `x / (bias + alpha * sum)^beta`, where the sum is of the squares in a window along one axis. */
struct local_response {
    int axis;
    int64_t before; /* the window's reach */
    int64_t after;
    double bias;
    double alpha;
    double beta;
};

struct var *build_local_response_norm(const struct layer *layer, struct var *input,
                                      struct local_response norm);

#endif
