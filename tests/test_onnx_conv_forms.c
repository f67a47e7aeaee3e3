/* ONNX's own cases for ConvTranspose, ConvInteger and QLinearConv. */
#include "tests/support/cases.h"

static const char *const folders[] = {
    ONNX_CASE("node/test_basic_convinteger"),
    ONNX_CASE("node/test_convinteger_with_padding"),
    ONNX_CASE("node/test_convinteger_without_padding"),
    ONNX_CASE("node/test_convtranspose"),
    ONNX_CASE("node/test_convtranspose_1d"),
    ONNX_CASE("node/test_convtranspose_3d"),
    ONNX_CASE("node/test_convtranspose_autopad_same"),
    ONNX_CASE("node/test_convtranspose_dilations"),
    ONNX_CASE("node/test_convtranspose_kernel_shape"),
    ONNX_CASE("node/test_convtranspose_output_shape"),
    ONNX_CASE("node/test_convtranspose_pad"),
    ONNX_CASE("node/test_convtranspose_pads"),
    ONNX_CASE("node/test_convtranspose_with_kernel"),
    ONNX_CASE("node/test_qlinearconv"),
    ONNX_CASE("pytorch-converted/test_ConvTranspose2d"),
    ONNX_CASE("pytorch-converted/test_ConvTranspose2d_no_bias"),
    ONNX_CASE("pytorch-operator/test_operator_convtranspose"),
};

START_TEST(gives_the_published_results)
{
    assert_case_passes(folders[_i], NULL);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, gives_the_published_results, 0, sizeof folders / sizeof *folders);
}
