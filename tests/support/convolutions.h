/* Described convolutions, and what they must give, worked out by plain loops that share nothing with the
 * library. */
#ifndef TESTS_SUPPORT_CONVOLUTIONS_H
#define TESTS_SUPPORT_CONVOLUTIONS_H

#include "tests/support/harness.h"

/* Pieces of a description. */
#define CONVOLUTION .struct_size = sizeof(clconv_convolution)
#define AXIS(size, kernel, stride, pad)   \
    {                                     \
        size, kernel, stride, 1, pad, pad \
    }

#define CHANNELS(inputs, outputs) .input_channels = (inputs), .output_channels = (outputs)
#define IMAGE(height, width, kernel, stride, pad) \
    .rank = 2, .axes = {AXIS(height, kernel, stride, pad), AXIS(width, kernel, stride, pad)}
#define LAYER(title) CONVOLUTION, title, .batch = 1, .const_weights = true
#define NHWC .channels_last = true, .weight_layout = CLCONV_WEIGHTS_OSI

/* The values of "algorithm" that force one. Winograd's come last. */
enum { ALGORITHM_COUNT = 7, FIRST_WINOGRAD = 5 };
extern const char *const algorithms[ALGORITHM_COUNT];

/* A compiler with the convolutions loaded and every input seeded. `options` is a format for `compiler_with`.
 */
clconv_compiler *load_convolutions(const clconv_convolution *convolutions, int count, const char *options,
                                   ...) __attribute__((format(printf, 3, 4)));

/* The same, where input `i` has the value of input `sources[i]` of `other`. */
clconv_compiler *load_sharing_inputs(const clconv_convolution *convolutions, int count,
                                     const clconv_compiler *other, const int *sources, int input_count);

/* `results`, from the inputs that `compiler` holds, must be those of the plain loops. */
void assert_convolution_results(const clconv_compiler *compiler, const clconv_convolution *convolutions,
                                void **results, const char *context);
/* Runs them on PoCL, checks the results as above, and destroys the compiler. */
void assert_convolutions_run(clconv_compiler *compiler, const clconv_convolution *convolutions,
                             const char *context);

/* Whether a forced algorithm has to be used for this convolution. */
bool algorithm_applies(int algorithm, const clconv_convolution *convolution);
int64_t output_size(const clconv_convolution *convolution, int axis);
double element_of_tensor(clconvrt_type type, const void *data, int64_t index);

#endif
