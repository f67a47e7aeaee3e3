"""Small graphs for what ONNX's test data lacks: opsets 18 to 21, shape arithmetic and quantised groups."""

import numpy as np

CASES = []


def case(function):
    CASES.append(function)
    return function


@case
def axes_as_inputs(g):
    x = g.input([2, 7, 4])
    g.output(g.op("ReduceMean", x, [-1, 0], keepdims=0), g.op("ReduceMax", x, [1]), g.op("ReduceMax", x))
    g.output(*g.op("Split", x, results=3, axis=1, num_outputs=3))
    g.output(g.op("Pad", x, [1, -1, 2, 3], 0.5, [2, -2]), g.op("Pad", x, [0, 2, 3, 1, 0, 4], mode="wrap"))


@case
def pools(g):
    x = g.input([1, 2, 9, 8])
    window = dict(kernel_shape=[3, 2], strides=[2, 3], pads=[1, 1, 2, 0], ceil_mode=1)
    g.output(
        *(g.op("AveragePool", x, dilations=[2, 1], count_include_pad=count, **window) for count in (0, 1))
    )
    g.output(*g.op("MaxPool", x, results=2, **window))


@case
def resizes(g):
    x = g.input([1, 2, 7, 10])
    for mode in "half_pixel", "half_pixel_symmetric", "pytorch_half_pixel", "asymmetric":
        for kind in "nearest", "linear":
            g.output(g.op("Resize", x, "", [1, 1, 1.7, 0.6], mode=kind, coordinate_transformation_mode=mode))
    g.output(g.op("Resize", x, "", "", [4, 3], axes=[3, 2], mode="linear", antialias=1))
    g.output(g.op("Resize", x, "", "", [14, 14], axes=[2, 3], keep_aspect_ratio_policy="not_smaller"))
    empty = np.zeros(0, "float32")
    corners = dict(mode="linear", coordinate_transformation_mode="align_corners")
    g.output(g.op("Resize", x, empty, empty, [1, 2, 13, 1], **corners))


@case
def shape_arithmetic(g):
    """A channel shuffle and an upsampling, as exporters write them for open dimensions."""
    x = g.input([2, 6, 3, 4], declared=["batch", 6, "height", "width"])
    shape = g.op("Shape", x)
    batch, channels = (g.op("Unsqueeze", g.op("Gather", shape, index), [0]) for index in (0, -3))
    image = g.op("Shape", x, start=2)
    nothing = g.op("Slice", shape, [1], [1])
    split = g.op("Concat", batch, [2], g.op("Div", channels, 2), nothing, image, axis=0)
    shuffled = g.op("Reshape", g.op("Transpose", g.op("Reshape", x, split), perm=[0, 2, 1, 3, 4]), shape)
    scaled = g.op("Floor", g.op("Mul", g.op("Cast", image, to=1), g.op("Constant", value_float=2.0)))
    g.output(
        g.op("Resize", shuffled, "", "", g.op("Concat", batch, channels, g.op("Cast", scaled, to=7), axis=0))
    )
    g.output(g.op("Reshape", x, g.op("Concat", [-1], g.op("ReduceProd", image), axis=0)), shape)


@case
def integer_arithmetic(g):
    x = g.input([40], "int32")
    g.output(g.op("Div", x, np.int32(-7)), g.op("Div", x, np.int32(7)), g.op("Relu", x))


@case
def quantised_blocks(g):
    scale, zero = g.values([3, 3], "float32", 0.01, 0.02), g.values([3, 3], "int8") // 8
    coded = g.op("QuantizeLinear", g.input([3, 10]), scale, zero, axis=1, block_size=4)
    g.output(coded, g.op("DequantizeLinear", coded, scale, zero, axis=1, block_size=4))


# Scales that are powers of two keep float arithmetic exact, so any right way gives the same integers.
def real_input(g, shape):
    return g.op("DequantizeLinear", g.input(shape, "uint8"), 2**-5, np.uint8(117))


def real_weights(g, shape, axis):
    scales = 2.0 ** g.random.randint(-11, -8, shape[axis])
    bias = g.values([shape[axis]], "int32") // 8
    weights = g.op(
        "DequantizeLinear", g.values(shape, "int8"), scales, np.zeros(shape[axis], "int8"), axis=axis
    )
    return weights, g.op("DequantizeLinear", bias, scales * 2**-5, axis=0)


def requantised(g, real):
    coded = g.op("QuantizeLinear", real, 2**-5, np.uint8(100))
    g.output(coded)
    return g.op("DequantizeLinear", coded, 2**-5, np.uint8(100))


@case
def quantised_groups(g):
    x = real_input(g, [1, 4, 8, 8])
    y = requantised(g, g.op("Conv", x, *real_weights(g, [4, 4, 3, 3], 0), pads=[1, 1, 1, 1]))
    y = requantised(g, g.op("Relu", g.op("Add", x, y)))
    y = requantised(g, g.op("ConvTranspose", y, *real_weights(g, [4, 3, 2, 2], 1), strides=[2, 2]))
    y = requantised(g, g.op("MaxPool", y, kernel_shape=[4, 4], strides=[4, 4]))
    y = requantised(g, g.op("Conv", y, real_weights(g, [3, 1, 3, 3], 0)[0], [0.5, -0.25, 1.0], group=3))
    y = requantised(g, g.op("Gemm", g.op("Flatten", y), *real_weights(g, [9, 12], 0), transB=1))
    g.output(g.op("MatMul", y, real_weights(g, [9, 5], 1)[0]))


@case
def runtime_operators(g):
    a = g.input([1, 3, 4, 4], "uint8"), 2**-5, np.uint8(117)
    b = g.input([1, 3, 4, 4], "uint8"), 2**-6, np.uint8(130)
    result = 2**-4, np.uint8(120)
    g.output(*(g.op(f"com.microsoft.QLinear{name}", *a, *b, *result) for name in ("Add", "Mul")))
    g.output(g.op("com.microsoft.QLinearConcat", *result, *a, *b, axis=1))
    g.output(g.op("com.microsoft.QLinearGlobalAveragePool", *a, *result, channels_last=0))


@case
def edges_of_the_specification(g):
    x = g.input([2, 3, 5, 7])
    g.output(
        g.op("Resize", x, "", [1, 1, 1.5, 0.6], mode="linear", coordinate_transformation_mode="align_corners")
    )
    g.output(*(g.op("Pad", x, [0, 0, 2, -3, 0, 0, -1, 2], mode=mode) for mode in ("wrap", "edge", "reflect")))
    g.output(g.op("Slice", x, [-20], [-30], [3], [-2]))
    g.output(g.op("BatchNormalization", g.input([6]), [1.5], [0.25], [-0.5], [2.0]))
    g.output(g.op("AveragePool", x, kernel_shape=[2, 2], strides=[2, 2], auto_pad="SAME_UPPER", ceil_mode=1))


@case
def a_part_joined_twice(g):
    y = g.op("Relu", g.op("Conv", g.input([1, 3, 6, 5]), g.values([8, 3, 2, 2], "float32")))
    g.output(g.op("Concat", y, g.input([1, 8, 5, 4]), y, axis=1))


@case
def quantised_arithmetic(g):
    """Every pair of bytes, with scales at which many sums lie beside a half."""
    a, b = g.input([256, 1], "uint8"), g.input([256], "uint8")
    g.feeds[-2:] = np.arange(256, dtype="uint8")[:, None], np.arange(256, dtype="uint8")
    total = g.op("Add", g.op("DequantizeLinear", a, 0.03, np.uint8(9)), g.op("DequantizeLinear", b, 0.07))
    g.output(g.op("QuantizeLinear", total, 0.1, np.uint8(3)))


@case
def not_a_number(g):
    x, other = g.input([1, 4, 6, 6]), g.input([6])
    g.feeds[-2][0, 1, 2, 2] = g.feeds[-2][0, 3, 0, 4] = g.feeds[-1][1] = np.nan
    g.output(g.op("Relu", x), g.op("Clip", x, -0.5, 0.5), g.op("Max", x, other), g.op("Min", other, x))
