/* Every case in ONNX's own test data that holds nothing but `Conv`, `ConvTranspose`, `ConvInteger` or
 * `QLinearConv`. */
#include "tests/support/cases.h"

static const char *const folders[] = {
    ONNX_CASE("node/test_basic_conv_with_padding"),
    ONNX_CASE("node/test_basic_conv_without_padding"),
    ONNX_CASE("node/test_conv_with_autopad_same"),
    ONNX_CASE("node/test_conv_with_strides_and_asymmetric_padding"),
    ONNX_CASE("node/test_conv_with_strides_no_padding"),
    ONNX_CASE("node/test_conv_with_strides_padding"),
    ONNX_CASE("pytorch-converted/test_Conv1d"),
    ONNX_CASE("pytorch-converted/test_Conv1d_dilated"),
    ONNX_CASE("pytorch-converted/test_Conv1d_groups"),
    ONNX_CASE("pytorch-converted/test_Conv1d_pad1"),
    ONNX_CASE("pytorch-converted/test_Conv1d_pad1size1"),
    ONNX_CASE("pytorch-converted/test_Conv1d_pad2"),
    ONNX_CASE("pytorch-converted/test_Conv1d_pad2size1"),
    ONNX_CASE("pytorch-converted/test_Conv1d_stride"),
    ONNX_CASE("pytorch-converted/test_Conv2d"),
    ONNX_CASE("pytorch-converted/test_Conv2d_depthwise"),
    ONNX_CASE("pytorch-converted/test_Conv2d_depthwise_padded"),
    ONNX_CASE("pytorch-converted/test_Conv2d_depthwise_strided"),
    ONNX_CASE("pytorch-converted/test_Conv2d_depthwise_with_multiplier"),
    ONNX_CASE("pytorch-converted/test_Conv2d_dilated"),
    ONNX_CASE("pytorch-converted/test_Conv2d_groups"),
    ONNX_CASE("pytorch-converted/test_Conv2d_groups_thnn"),
    ONNX_CASE("pytorch-converted/test_Conv2d_no_bias"),
    ONNX_CASE("pytorch-converted/test_Conv2d_padding"),
    ONNX_CASE("pytorch-converted/test_Conv2d_strided"),
    ONNX_CASE("pytorch-converted/test_Conv3d"),
    ONNX_CASE("pytorch-converted/test_Conv3d_dilated"),
    ONNX_CASE("pytorch-converted/test_Conv3d_dilated_strided"),
    ONNX_CASE("pytorch-converted/test_Conv3d_groups"),
    ONNX_CASE("pytorch-converted/test_Conv3d_no_bias"),
    ONNX_CASE("pytorch-converted/test_Conv3d_stride"),
    ONNX_CASE("pytorch-converted/test_Conv3d_stride_padding"),
    ONNX_CASE("pytorch-operator/test_operator_conv"),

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
enum { FOLDER_COUNT = sizeof folders / sizeof *folders };

START_TEST(the_reference_gives_the_published_results)
{
    assert_case_passes_on_reference(folders[_i]);
}
END_TEST

START_TEST(the_device_gives_the_published_results)
{
    assert_onnx_cases_pass_on_device(folders, FOLDER_COUNT, NULL);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, the_reference_gives_the_published_results, 0, FOLDER_COUNT);
    tcase_add_test(tests, the_device_gives_the_published_results);
}
