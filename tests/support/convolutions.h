/* Described convolutions, and what they must give, worked out by plain loops that share nothing with the
 * library. */
#ifndef TESTS_SUPPORT_CONVOLUTIONS_H
#define TESTS_SUPPORT_CONVOLUTIONS_H

#include "tests/support/harness.h"

/* The start of a description, and an axis padded alike at both ends. */
#define CONVOLUTION .struct_size = sizeof(clconv_convolution)
#define AXIS(size, kernel, stride, pad)   \
    {                                     \
        size, kernel, stride, 1, pad, pad \
    }

/* The values of "algorithm" that force one. Winograd's come last. */
enum { ALGORITHM_COUNT = 7, FIRST_WINOGRAD = 5 };
extern const char *const algorithms[ALGORITHM_COUNT];

/* A compiler with the convolutions loaded and every input seeded. `options` is a format for `compiler_with`.
 */
clconv_compiler *load_convolutions(const clconv_convolution *convolutions, int count, const char *options,
                                   ...) __attribute__((format(printf, 3, 4)));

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
