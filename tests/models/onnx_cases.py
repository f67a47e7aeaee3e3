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
