/* Runs case folders, and compares the results with those that the folder holds.
 *
 * A folder holds `program.seg`, `model.onnx` or `model.tflite`. Its `input_N` and `output_N` are `.npy` or
 * ONNX `.pb` files, which lie beside the source or, as in ONNX's own cases, in `test_data_set_0`. */
#ifndef TESTS_SUPPORT_CASES_H
#define TESTS_SUPPORT_CASES_H

#include "tests/support/harness.h"

/* The folder of one of the cases in Debian's libonnx-testdata, such as "node/test_relu". */
#define ONNX_CASE(name) "/usr/share/libonnx-testdata/data/" name

/* Types and shapes must be the folder's, and values within the accuracy that `clconv_compare` holds to. */
void assert_case_passes_on_reference(const char *folder);
/* The same on PoCL, with the cases side by side in one program, since a build costs far more than a kernel.
 * `options` is as for `compiler_with`. */
void assert_onnx_cases_pass_on_device(const char *const *folders, int count, const char *options);

#endif
