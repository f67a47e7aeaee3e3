/* Fourier transforms, as products with a matrix. The last dimension of a signal holds its real part, and
 * maybe its imaginary one. */
#ifndef LIB_OPS_PRODUCTS_FOURIER_H
#define LIB_OPS_PRODUCTS_FOURIER_H

#include "lib/ops/layer.h"

struct fourier {
    int axis;
    int64_t length; /* of the signal, which is cut or padded with zeros to it */
    bool inverse;
    bool one_sided; /* the signal is real, so its spectrum is given only up to half the length */
};

struct var *build_fourier(const struct layer *layer, struct var *input, struct fourier fourier);
/* Cuts [batch, time, parts] into [batch, frames, length, parts], each frame times `window` if that is given.
 */
struct var *build_frames(const struct layer *layer, struct var *signal, int64_t length, int64_t step,
                         struct var *window);

struct mel_bands {
    int64_t count;
    int64_t length; /* of the transform */
    double sample_rate;
    double lowest; /* in hertz */
    double highest;
};

/* The constant [frequencies, bands] that takes a one-sided spectrum to triangular bands on the mel scale. */
struct var *build_mel_weights(const struct layer *layer, struct mel_bands bands, enum scalar type);

#endif
