/* Runs case folders, and compares the results with those that the folder holds.
 *
 * A folder holds `program.seg`, `model.onnx` or `model.tflite`. Its `input_N` and `output_N` are `.npy` or
 * ONNX `.pb` files, which lie beside the source or, as in ONNX's own cases, in `test_data_set_0`. */
#ifndef TESTS_SUPPORT_CASES_H
#define TESTS_SUPPORT_CASES_H

#include "tests/support/harness.h"

/* The folder of one of the cases in Debian's libonnx-testdata, such as "node/test_relu". */
#define ONNX_CASE(name) "/usr/share/libonnx-testdata/data/" name

/* A compiler with the folder's inputs bound and its source loaded. `options` is as for `compiler_with`. */
clconv_compiler *load_case(const char *folder, const char *options);
/* Types and shapes must be the folder's, and values within the accuracy that `clconv_compare` holds to. */
void assert_case_results(const clconv_compiler *compiler, void **results, const char *folder);

/* Both the reference and PoCL must give the folder's results. */
void assert_case_passes(const char *folder, const char *options);
/* The reference alone, which costs no OpenCL build. */
void assert_case_passes_on_reference(const char *folder, const char *options);

#endif
